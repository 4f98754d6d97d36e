"""A memory that keeps what its owner comes back to, and lets the rest go."""

from importlib import import_module
from typing import TYPE_CHECKING

from bide.memory.browse import MemoryStats
from bide.memory.compaction.planning import (
    CompactionDecision,
    CompactionDecisionType,
    CompactionDiff,
    CompactionPolicy,
    CompactionStats,
)
from bide.memory.library import Memory
from bide.memory.lifecycle.age import Losses
from bide.memory.lifecycle.forget import ForgetPreview, Forgotten, Listed
from bide.memory.lifecycle.undo import Effect, Effects
from bide.memory.notes import Change, ChangeKind, MemoryType, Note, Tier, Turn
from bide.memory.proposals import Compactor, Fact, Known, Mention, OffRecord, Reading, Withdrawal
from bide.memory.recall import Context, Item
from bide.memory.settings import MemorySettings
from bide.memory.thread import Opened, Thread
from bide.memory.transfer import ImportReport, PastImport, SeveralUsers
from bide.text.secrets import mask

if TYPE_CHECKING:
    from bide.memory.model_compactor import ModelCompactor

__all__ = [
    "Change",
    "ChangeKind",
    "CompactionDecision",
    "CompactionDecisionType",
    "CompactionDiff",
    "CompactionPolicy",
    "CompactionStats",
    "Compactor",
    "Context",
    "Effect",
    "Effects",
    "Fact",
    "ForgetPreview",
    "Forgotten",
    "ImportReport",
    "Item",
    "Known",
    "Listed",
    "Losses",
    "Memory",
    "MemorySettings",
    "MemoryStats",
    "MemoryType",
    "Mention",
    "ModelCompactor",
    "Note",
    "OffRecord",
    "Opened",
    "PastImport",
    "Reading",
    "SeveralUsers",
    "Thread",
    "Tier",
    "Turn",
    "Withdrawal",
    "mask",
]


def __getattr__(name: str) -> object:
    # Loaded on use, since pydantic would add a tenth to the time until the first recall.
    if name == "ModelCompactor":
        return import_module("bide.memory.model_compactor").ModelCompactor
    raise AttributeError(f"module 'bide.memory' has no attribute {name!r}")
