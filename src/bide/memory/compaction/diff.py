"""What a compaction does, note by note."""

from dataclasses import dataclass, field
from enum import StrEnum

from bide.memory.notes import Note


class CompactionDecisionType(StrEnum):
    KEPT = "kept"
    MERGED = "merged"
    DISCARDED = "discarded"


@dataclass(frozen=True, slots=True, kw_only=True)
class CompactionDecision:
    memory_id: str
    key: str
    content: str
    decision: CompactionDecisionType
    reason: str
    score_before: float
    related_memory_ids: list[str] = field(default_factory=list[str])
    """The note's duplicates: the first 20, when there are more."""
    resulting_memory_id: str | None = None
    """For a merged note, the created or pinned note that now holds what it said."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CompactionStats:
    before_count: int
    after_count: int
    kept_count: int
    merged_count: int
    discarded_count: int
    created_count: int
    estimated_reduction_ratio: float
    """The share by which the number of notes falls, from 0 to 1."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CompactionDiff:
    """Applying it moves `merged` and `discarded` to the bin, inserts `created` and overwrites `updated`."""

    id: str
    summary: str
    stats: CompactionStats
    kept: list[CompactionDecision]
    merged: list[CompactionDecision]
    discarded: list[CompactionDecision]
    created: list[Note]
    """Each takes over the key of one of the notes that it was merged from."""
    updated: list[Note]
    """Kept pinned notes, as they stand once their duplicates have folded into them."""
    basis: str = ""
    """Set by the store, to recognise the state that the plan was made for."""
