"""What an owner's policy lets compaction do, and the plan that follows: one decision for each live note."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from itertools import islice
from typing import Any, cast

from bide.clock import as_utc, zone
from bide.memory import arguments
from bide.memory.compaction.merging import Merge, digest, find_merges
from bide.memory.notes import MemoryType, Note, Tier

NEEDED_BY = "needed-by:"
"""A tag that starts so protects its note under every policy."""

_HALF_LIFE_DAYS = 60
_DAYS_AGED_UNDER_A_TIMER = 7.0

_MOST_RELATED = 20
_STALE_UNDER_IMPORTANCE = 0.5


@dataclass(frozen=True, init=False)
class CompactionPolicy:
    """`None` switches `max_memories` or `stale_after_days` off. Tags match in any letter case.

    Code written for Mneno may also pass `discard_stale=False`, which is `stale_after_days=None`, and
    `explain`, which changes nothing: every decision has its reason.
    """

    max_memories: int | None
    min_score_to_keep: float
    merge_duplicates: bool
    stale_after_days: int | None
    preserve_memory_types: list[MemoryType]
    preserve_tags: list[str]

    def __init__(
        self,
        /,
        *,
        max_memories: int | None = None,
        min_score_to_keep: float = 0.20,
        merge_duplicates: bool = True,
        stale_after_days: int | None = 180,
        preserve_memory_types: Iterable[MemoryType | str] = (MemoryType.OPERATIONAL, MemoryType.PREFERENCE),
        preserve_tags: Iterable[str] = (),
        **others: object,
    ) -> None:
        arguments.instance("explain", others.pop("explain", True), bool)
        discard_stale = arguments.instance("discard_stale", others.pop("discard_stale", True), bool)
        arguments.settings("A compaction policy", others, [field.name for field in fields(self)])
        stale_after_days = _limit("stale_after_days", stale_after_days)
        vars(self).update(
            max_memories=_limit("max_memories", max_memories),
            min_score_to_keep=float(arguments.number("min_score_to_keep", min_score_to_keep, 0, 1)),
            merge_duplicates=arguments.instance("merge_duplicates", merge_duplicates, bool),
            stale_after_days=stale_after_days if discard_stale else None,
            preserve_memory_types=[
                arguments.member("An item of preserve_memory_types", name, MemoryType)
                for name in _names("preserve_memory_types", preserve_memory_types)
            ],
            preserve_tags=_names("preserve_tags", preserve_tags),
        )

    def __hash__(self) -> int:
        return hash(repr(self))

    @classmethod
    def from_json(cls, data: object) -> "CompactionPolicy":
        """From parsed JSON. Settings that it leaves out keep their defaults."""
        given = data
        if not isinstance(data, Mapping):
            raise arguments.refusal("A compaction policy", "an object of settings", given)
        return cls(**{str(name): value for name, value in cast(Mapping[Any, Any], data).items()})

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "preserve_memory_types": [kind.value for kind in self.preserve_memory_types],
            "preserve_tags": list(self.preserve_tags),
        }


def is_protected(note: Note, policy: CompactionPolicy) -> bool:
    """Whether the policy may never discard this note."""
    return protection(note, policy) is not None


def protection(note: Note, policy: CompactionPolicy) -> str | None:
    """Why the note is protected, in plain words."""
    if note.tier == Tier.STANDING:
        return "It is a standing instruction."
    if note.tier == Tier.PINNED:
        return "It is pinned."
    if note.follows and note.tier == Tier.STEADY:
        return "It updates an older note."
    if note.memory_type in policy.preserve_memory_types:
        return f"The policy preserves {note.memory_type} notes."
    for tag in note.tags:
        if tag.startswith(NEEDED_BY):
            return f"It is needed by {tag.removeprefix(NEEDED_BY)}."
    if note.tags and policy.preserve_tags:
        held = {tag.strip().casefold() for tag in note.tags}
        for tag in policy.preserve_tags:
            if tag.casefold() in held:
                return f"The policy preserves the tag {tag!r}."
    return None


def _limit(name: str, value: object) -> int | None:
    return None if value is None else arguments.count(name, value, 1, math.inf)


def _names(name: str, value: object) -> list[str]:
    return [*dict.fromkeys(map(str.strip, arguments.strings(name, value, arguments.LONGEST_NOTE)))]


def score(note: Note, now: datetime) -> float:
    """From 0 to 1: 0.35 x importance + 0.45 x recency + 0.20 x repetition."""
    recency = 0.5 ** (age_in_days(note, now) / _HALF_LIFE_DAYS)
    repetition = 1 - 1 / max(note.mentions, 1)
    return round(0.35 * note.importance + 0.45 * recency + 0.20 * repetition, 6)


def age_in_days(note: Note, now: datetime) -> float:
    """Since the last update. A note that waits for a date months away does not grow old meanwhile."""
    days = max((now - note.updated_at).total_seconds() / 86_400, 0.0)
    if note.expires_at is not None and note.expires_at > now:
        return min(days, _DAYS_AGED_UNDER_A_TIMER)
    return days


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


def plan(
    notes: Iterable[Note], policy: CompactionPolicy, now: datetime, *, timezone: str = "UTC"
) -> CompactionDiff:
    """What compacting these notes would do. Their order does not matter, and faded ones are ignored.

    Duplicates are judged as the note that they would become, so planning again on the outcome changes
    nothing. `timezone` says where one day ends, for telling two events apart.
    """
    now = as_utc(now, "now")
    live = _live(notes)
    discards = {note.id: reason for note in live if (reason := _expired(note, policy, now))}
    running = [note for note in live if note.id not in discards]
    merges = _merges(running, policy, timezone)
    absorbed = {note.id for merge in merges for note in merge.absorbed}
    outcome = [note for note in running if note.id not in absorbed]
    outcome += [merge.result for merge in merges if merge.host is None]

    unprotected = [note for note in outcome if not is_protected(note, policy)]
    protected = len(outcome) - len(unprotected)
    discards |= {note.id: reason for note in unprotected if (reason := _unworthy(note, policy, now))}
    remark = ""
    if (limit := policy.max_memories) is not None:
        discards |= _beyond(limit, protected, [n for n in unprotected if n.id not in discards], now)
        if protected > limit:
            remark = f" The {protected} protected notes alone exceed max_memories ({limit})."

    for merge in merges:
        if reason := discards.get(merge.result.id):
            discards |= {note.id: f"{reason} Its duplicates go with it." for note in merge.absorbed}
    merges = [merge for merge in merges if merge.result.id not in discards]
    return _diff(live, merges, discards, policy, now, remark)


def plan_merges(
    notes: Iterable[Note], policy: CompactionPolicy, now: datetime, *, timezone: str = "UTC"
) -> CompactionDiff:
    """The merges of `plan` alone: nothing is discarded.

    It is enough to pass the notes that share a `fingerprint` with one that has changed.
    """
    now = as_utc(now, "now")
    live = _live(notes)
    running = [note for note in live if not _expired(note, policy, now)]
    merges = _merges(running, policy, timezone)
    return _diff(live, merges, {}, policy, now, "")


def _merges(notes: Iterable[Note], policy: CompactionPolicy, timezone: str) -> list[Merge]:
    return find_merges(notes, policy.preserve_memory_types, zone(timezone)) if policy.merge_duplicates else []


def _live(notes: Iterable[Note]) -> list[Note]:
    return sorted((note for note in notes if note.tier != Tier.FADED), key=lambda n: (n.created_at, n.id))


def _expired(note: Note, policy: CompactionPolicy, now: datetime) -> str | None:
    if note.expires_at is None or note.expires_at > now or is_protected(note, policy):
        return None
    return f"It expired on {note.expires_at:%Y-%m-%d} without being mentioned again."


def _unworthy(note: Note, policy: CompactionPolicy, now: datetime) -> str | None:
    if (stale_after := policy.stale_after_days) and note.importance < _STALE_UNDER_IMPORTANCE:
        days = age_in_days(note, now)
        if days > stale_after:
            return (
                f"It is stale: of low importance ({note.importance:g}) and not updated for {days:.0f} days, "
                f"where stale_after_days is {stale_after}."
            )
    if (worth := score(note, now)) < policy.min_score_to_keep:
        shown = f"{worth:.2f}" if round(worth, 2) < policy.min_score_to_keep else f"{worth:g}"
        return f"Its score of {shown} is under min_score_to_keep ({policy.min_score_to_keep:g})."
    return None


def _beyond(limit: int, protected: int, contenders: Sequence[Note], now: datetime) -> dict[str, str]:
    """Protected notes take their places first. Of equal scores, the newer note stays."""
    room = max(limit - protected, 0)
    if len(contenders) <= room:
        return {}
    ranked = sorted(((score(note, now), note.updated_at, note.id) for note in contenders), reverse=True)
    cause = "Higher-scoring or newer notes" if room else "Protected notes"
    return {
        note_id: f"{cause} fill max_memories ({limit}); its score is {worth:.2f}."
        for worth, _, note_id in ranked[room:]
    }


def _diff(
    live: Sequence[Note],
    merges: Sequence[Merge],
    discards: dict[str, str],
    policy: CompactionPolicy,
    now: datetime,
    remark: str,
) -> CompactionDiff:
    merge_of = {note.id: merge for merge in merges for note in merge.absorbed}
    merge_of |= {merge.host.id: merge for merge in merges if merge.host}
    decisions = [_decide(note, merge_of.get(note.id), discards.get(note.id), policy, now) for note in live]
    kept, merged, discarded = (
        [decision for decision in decisions if decision.decision is kind] for kind in CompactionDecisionType
    )
    created = [merge.result for merge in merges if merge.host is None]
    before, after = len(live), len(kept) + len(created)
    return CompactionDiff(
        id=digest([now.isoformat(), *(f"{d.memory_id} {d.decision}" for d in decisions)]),
        summary=(
            f"{before} {'note' if before == 1 else 'notes'} before, {after} after: {len(kept)} kept, "
            f"{len(merged)} merged, {len(discarded)} discarded, {len(created)} created.{remark}"
        ),
        stats=CompactionStats(
            before_count=before,
            after_count=after,
            kept_count=len(kept),
            merged_count=len(merged),
            discarded_count=len(discarded),
            created_count=len(created),
            estimated_reduction_ratio=(before - after) / before if before else 0.0,
        ),
        kept=kept,
        merged=merged,
        discarded=discarded,
        created=created,
        updated=[merge.result for merge in merges if merge.host],
    )


def _decide(
    note: Note, merge: Merge | None, discard: str | None, policy: CompactionPolicy, now: datetime
) -> CompactionDecision:
    worth = score(note, now)
    kind, related, resulting = CompactionDecisionType.KEPT, list[str](), None
    if discard:
        kind, reason = CompactionDecisionType.DISCARDED, discard
    elif merge is None:
        reason = protection(note, policy) or f"It scores {worth:.2f}, and nothing in the policy removes it."
    else:
        related = list(islice((other.id for other in merge.absorbed if other is not note), _MOST_RELATED))
        if merge.host is note:
            reason = "It is pinned. Its duplicates fold into it, and its words stay as they are."
        elif merge.host:
            kind, resulting = CompactionDecisionType.MERGED, merge.host.id
            related = [merge.host.id, *related[: _MOST_RELATED - 1]]
            reason = "It is a duplicate of a pinned note, and folds into it."
        else:
            kind, resulting = CompactionDecisionType.MERGED, merge.result.id
            reason = f"It is one of {len(merge.absorbed)} duplicates, which are merged into one note."
    return CompactionDecision(
        memory_id=note.id,
        key=note.key,
        content=note.content,
        decision=kind,
        reason=reason,
        score_before=worth,
        related_memory_ids=related,
        resulting_memory_id=resulting,
    )
