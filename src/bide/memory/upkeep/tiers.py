"""Moving a note from one tier to another, as pure functions."""

from dataclasses import replace
from datetime import datetime

from bide.memory.compaction import NEEDED_BY, is_protected
from bide.memory.notes import GUEST, Tier
from bide.memory.settings import MemorySettings, expiry
from bide.memory.store.records import NoteRecord, Pin

_FIRMNESS = [None, Pin.EARNED, Pin.ASKED, Pin.ALWAYS]
_LASTING_IMPORTANCE = 0.6
"""At this importance a note of any age scores enough for the default policy to keep it."""


def firmest(*pins: Pin | None) -> Pin | None:
    return max(pins, key=_FIRMNESS.index)


def pinned(note: NoteRecord, pin: Pin) -> NoteRecord:
    return replace(note, tier=Tier.PINNED, pin=firmest(note.pin, pin), expires_at=None)


def steady(note: NoteRecord) -> NoteRecord:
    return replace(note, tier=Tier.STEADY, pin=None, expires_at=None)


def lasting(note: NoteRecord) -> NoteRecord:
    return replace(note, lasting=True, importance=max(note.importance, _LASTING_IMPORTANCE))


def one_off(note: NoteRecord, settings: MemorySettings) -> NoteRecord:
    """Fading, unless it is lasting or the policy preserves it. Nothing of a guest's is kept so."""
    fading = replace(note, tier=Tier.FADING, pin=None, expires_at=expiry(settings, note.timer_from))
    preserved = (note.lasting or is_protected(fading, settings.policy)) and not note.origin.startswith(GUEST)
    return steady(fading) if preserved else fading


def succeeding(note: NoteRecord, old: NoteRecord) -> NoteRecord:
    """A key's new value is pinned, and needed, as the old one was."""
    needs = [tag for tag in old.tags if tag.startswith(NEEDED_BY) and tag not in note.tags]
    note = replace(note, tags=[*note.tags, *needs])
    if old.pin:
        return pinned(note, old.pin)
    return steady(note) if needs and note.tier == Tier.FADING else note


def revived(note: NoteRecord, settings: MemorySettings, now: datetime) -> NoteRecord:
    """Out of the bin and back in its tier, with a fresh timer. Its key may be taken."""
    back = replace(
        note,
        tier=note.left_from or Tier.STEADY,
        updated_at=max(note.updated_at, now),
        timer_from=max(note.timer_from, now),
        left_at=None,
        left_from=None,
        exit=None,
        reason=None,
        ended_at=None,
        successor=None,
    )
    return one_off(back, settings) if back.tier == Tier.FADING else back
