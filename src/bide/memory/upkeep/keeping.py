"""Notes that something else depends on. A tag says what, so listings and exports show it."""

from dataclasses import replace

from bide.memory import arguments
from bide.memory.compaction import NEEDED_BY
from bide.memory.notes import Tier
from bide.memory.store.records import NoteRecord
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE
from bide.memory.upkeep import tiers
from bide.memory.upkeep.editing import find, follow, restore


def _tag(needed_by: str) -> str:
    name = arguments.filled("needed_by", needed_by, arguments.LONGEST_NAME - len(NEEDED_BY))
    return arguments.label("needed_by", NEEDED_BY + name)


def keep(tx: Transaction, key: str, needed_by: str) -> NoteRecord:
    """A note in the bin comes back."""
    note = follow(tx, find(tx, key))
    if not note.live:
        note = restore(tx, note.id)
    note = replace(note, tags=list(dict.fromkeys([*note.tags, _tag(needed_by)])))
    tx.update_notes([note := tiers.steady(note) if note.tier == Tier.FADING else note])
    return note


def release(tx: Transaction, needed_by: str) -> None:
    """A one-off from a turn fades again, with a fresh timer."""
    tag = _tag(needed_by)
    for old in tx.notes(NOTE.tags.contains(NEEDED_BY), order=()):
        if tag in old.tags:
            note = replace(old, tags=[other for other in old.tags if other != tag])
            if note.tier == Tier.STEADY and note.sources and note.mentions == 1 and not note.import_id:
                note = tiers.one_off(replace(note, timer_from=max(note.timer_from, tx.now)), tx.settings)
            tx.update_notes([note])
