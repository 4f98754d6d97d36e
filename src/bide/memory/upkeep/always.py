"""The notes that are given in every window."""

from bide.memory.notes import MemoryType
from bide.memory.store.records import NoteRecord, Pin
from bide.memory.store.view import LINKED, NOTE, View

MOST_TOKENS = 1_500
_MOST_SEQUELS = 8
"""A long chain of later remarks must not crowd the allergy or the medicine itself out."""


def always_given(view: View) -> list[NoteRecord]:
    """Each comes with the later notes linked to it. Past the bound, the oldest are left to recall."""
    pins = [note for note in view.notes(NOTE.pin == Pin.ALWAYS.value, order=()) if note.live]
    linked = view.notes(LINKED, NOTE.left_at.is_(None)) if pins else []
    given: dict[str, NoteRecord] = {}
    for pin in sorted(pins, key=lambda note: (_is_rule(note), -note.seq)):
        group = {pin.id: pin}
        while later := [n for n in linked if n.id not in group and not group.keys().isdisjoint(n.follows)]:
            group |= {note.id: note for note in later}
        latest = sorted(group.values(), key=lambda note: note.seq)[-_MOST_SEQUELS:]
        group = {note.id: note for note in (pin, *latest)}
        if sum(note.tokens for note in (given | group).values()) <= MOST_TOKENS:
            given |= group
    return sorted(given.values(), key=lambda note: note.seq)


def _is_rule(note: NoteRecord) -> bool:
    """Rules on how to reply give way before a name, an allergy or a medicine does."""
    return note.memory_type == MemoryType.PREFERENCE
