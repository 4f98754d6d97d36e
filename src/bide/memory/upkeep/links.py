"""Linked notes. A note that `follows` an older one lives as long as that one, whatever happens to either."""

from collections.abc import Iterable
from dataclasses import replace

from bide.memory.notes import Tier
from bide.memory.store.records import Exit, NoteRecord
from bide.memory.store.transaction import Transaction
from bide.memory.upkeep import tiers


def outliving(tx: Transaction, note: NoteRecord, older: Iterable[NoteRecord]) -> NoteRecord:
    """The note, with a tier and a timer that take it no sooner than any of the live older ones."""
    for old in (old for old in older if old.live):
        if not note.live:
            note = replace(tiers.revived(note, tx.settings, tx.now), key=tx.free_key(note.key))
        if note.tier == Tier.FADING and old.tier == Tier.FADING:
            later = max(note.timer_from, old.timer_from)
            importance = max(note.importance, old.importance)
            note = tiers.one_off(replace(note, timer_from=later, importance=importance), tx.settings)
        elif note.tier == Tier.FADING:
            note = tiers.steady(note)
    return note


def uphold(tx: Transaction) -> None:
    """Mends the links of every note that this transaction has changed."""
    pending = [(tx.originals[note.id], note) for note in tx.written()]
    while pending:
        was, note = pending.pop()
        note = tx.current(note)
        mended = _mended(tx, was, note)
        changes = [(old, new) for new in mended if (old := tx.current(new)) != new]
        tx.update_notes([new for _, new in changes])
        pending += changes


def _mended(tx: Transaction, was: NoteRecord | None, note: NoteRecord) -> list[NoteRecord]:
    if was and was.exit != note.exit and note.exit in (Exit.REPLACED, Exit.MERGED):
        return _handed_on(tx, note)
    if not note.live:
        return []
    if note.follows and (longer := outliving(tx, note, tx.notes_by_id(note.follows))) != note:
        return [longer]
    if was and (was.tier, was.expires_at) != (note.tier, note.expires_at):
        return [outliving(tx, follower, [note]) for follower in tx.followers(note.id)]
    return []


def _handed_on(tx: Transaction, gone: NoteRecord) -> list[NoteRecord]:
    """A note that takes another's place takes its links. A new value also follows the old one's sequels."""
    if not (heir := gone.successor and tx.note(gone.successor)) or not heir.live:
        return []
    followers = [note for note in tx.followers(gone.id) if note.id != heir.id]
    if gone.exit == Exit.MERGED:
        return [_following(heir, gone.follows), *(_following(note, [heir.id]) for note in followers)]
    return [_following(heir, [*gone.follows, *(note.id for note in followers)])]


def _following(note: NoteRecord, ids: Iterable[str]) -> NoteRecord:
    return replace(note, follows=[id for id in dict.fromkeys([*note.follows, *ids]) if id != note.id])
