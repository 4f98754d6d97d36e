"""What `on_change` is told. A change holds no words, so it may be stored where `forget` cannot reach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bide.memory.notes import Tier


class ChangeKind(StrEnum):
    NOTED = "noted"
    PINNED = "pinned"
    UNPINNED = "unpinned"
    REPEATED = "repeated"
    EDITED = "edited"
    REPLACED = "replaced"
    WITHDRAWN = "withdrawn"
    MERGED = "merged"
    FADED = "faded"
    RESTORED = "restored"
    FORGOTTEN = "forgotten"
    PIN_REPLACED = "pin_replaced"
    """A turn contradicted or withdrew a deliberate pin."""
    PIN_REFUSED = "pin_refused"
    """The owner asked for a pin, but deliberate pins fill the budget."""
    EVICTED = "evicted"
    """A preserved note or an earned pin left for the budget."""


@dataclass(frozen=True, slots=True)
class Change:
    kind: ChangeKind
    note_id: str
    tier: Tier
    """Where the note is now. A forgotten note is nowhere, and has FADED."""
    turn_id: str | None = None
    """The turn that caused it, if one did."""


OnChange = Callable[[str, Sequence[Change]], object]
