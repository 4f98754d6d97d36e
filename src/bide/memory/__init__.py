"""A memory that keeps what its owner comes back to, and lets the rest go."""

from bide.memory.changes import Change, ChangeKind
from bide.memory.compaction import (
    CompactionDecision,
    CompactionDecisionType,
    CompactionDiff,
    CompactionPolicy,
    CompactionStats,
)
from bide.memory.library import Memory
from bide.memory.model_compactor import ModelCompactor
from bide.memory.notes import MemoryType, Note, Tier, Turn
from bide.memory.proposals import Compactor, Fact, Known, Mention, OffRecord, Reading, Withdrawal
from bide.memory.recall import Context, Item
from bide.memory.secrets import mask
from bide.memory.settings import MemorySettings
from bide.memory.stats import MemoryStats
from bide.memory.thread import Opened, Thread
from bide.memory.transfer import ImportReport, PastImport, SeveralUsers
from bide.memory.upkeep.effects import Effect, Effects
from bide.memory.upkeep.forgetting import Forgotten
from bide.memory.upkeep.losses import Losses
from bide.memory.upkeep.tickets import ForgetPreview, Listed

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
