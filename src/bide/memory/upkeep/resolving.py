"""Adding a note as if it had been said: it repeats, replaces or is linked to the notes that it bears on."""

from collections.abc import Sequence
from dataclasses import replace

from bide.memory.changes import ChangeKind
from bide.memory.embedded import resolve
from bide.memory.notes import OWNER, Tier
from bide.memory.proposals import ALWAYS, Fact, Mention, Proposal, Withdrawal
from bide.memory.store.records import NoteRecord, Pin
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.upkeep import editing, tiers
from bide.memory.upkeep.applying import is_known_fact
from bide.memory.upkeep.known import reading_of
from bide.memory.upkeep.retiring import retire


def proposals_for(scope: Scope, note: NoteRecord) -> Sequence[Proposal]:
    """It runs the reader, so it is called outside any transaction."""
    with scope.read() as view:
        reading = reading_of(scope, view, note)
    return resolve(reading, note.content, note.content)


def add(
    tx: Transaction, note: NoteRecord, proposals: Sequence[Proposal], *, undated: bool, keyed: bool
) -> NoteRecord:
    """`keyed` says that the caller chose the note's key. Another origin reaches only its own notes."""

    def reached(*ids: str) -> list[NoteRecord]:
        known = filter(is_known_fact, tx.notes_by_id(ids))
        return [old for old in known if note.origin == OWNER or (old.origin == note.origin and not old.fixed)]

    fact = next((one for one in proposals if isinstance(one, Fact)), None)
    repeated = reached(*(one.note_id for one in proposals if isinstance(one, Mention) and one.restated))
    if repeated and not keyed:
        return _repeat(tx, repeated[0], note)
    ended = reached(*(one.note_id for one in proposals if isinstance(one, Withdrawal)))
    rivals = reached(*fact.replaces) if fact else []
    if fact:
        note = replace(note, follows=[old.id for old in reached(*fact.touches)])
        if fact.importance >= ALWAYS and note.origin == OWNER:
            note = tiers.pinned(replace(note, importance=max(note.importance, ALWAYS)), Pin.ALWAYS)
    if not keyed and rivals and rivals[0].live:
        note = replace(note, key=rivals[0].key)
    elif not keyed and fact:
        note = replace(note, key=tx.free_key(fact.key))
    note = editing.add(tx, note, undated=undated)
    for old in reached(*(old.id for old in rivals + ended)):
        if note.live and old.id != note.id and not old.said.after(note.said):
            heir = note if old in rivals else None
            tx.report(ChangeKind.REPLACED if heir else ChangeKind.WITHDRAWN, retire(tx, old, note.said, heir))
            tx.update_notes([note := tiers.succeeding(note, old) if heir else note])
    return note


def _repeat(tx: Transaction, old: NoteRecord, again: NoteRecord) -> NoteRecord:
    """The known note takes what the caller attached. The owner's second mention pins it."""
    old = editing.restore(tx, old.id)
    counts = again.origin == old.origin == OWNER
    note = replace(
        old,
        origin=again.origin,
        tags=list(dict.fromkeys([*old.tags, *again.tags])),
        metadata={**old.metadata, **again.metadata},
        importance=max(old.importance, again.importance),
        mentions=old.mentions + counts,
        updated_at=max(old.updated_at, again.updated_at),
    )
    pin = tiers.firmest(note.pin, again.pin, Pin.EARNED if counts else None)
    tx.update_notes([note := tiers.pinned(note, pin) if pin else tiers.steady(note)])
    tx.report(ChangeKind.PINNED if note.tier == Tier.PINNED != old.tier else ChangeKind.REPEATED, note)
    return note
