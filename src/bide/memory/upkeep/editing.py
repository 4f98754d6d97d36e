"""What an owner does to notes by hand."""

from dataclasses import replace

import sqlalchemy as sa

from bide.errors import Conflict, NotFound
from bide.memory.changes import ChangeKind
from bide.memory.notes import OWNER, Tier
from bide.memory.settings import expiry
from bide.memory.store import tables
from bide.memory.store.records import FOUNDING, Exit, NoteRecord, Pin, Said, new_id, oldest_first
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, View, chunks, key_starts
from bide.memory.upkeep import tiers
from bide.memory.upkeep.budget import refuse_overfull
from bide.memory.upkeep.retiring import reinstate_turns, retire, retire_echoes, retired


def find(view: View, key: str, *, retired_too: bool = False) -> NoteRecord:
    """The note with this id, or else the key's live note, or else its latest in the bin."""
    if note := view.holder(key) or view.note(key):
        return note
    under = view.under(key)
    binned = [note for note in under if note.lapsed or note.exit == Exit.MERGED or retired_too]
    if not binned:
        fix = "Its earlier values are in its history." if under else "List the notes to see their keys."
        raise NotFound(f"No note has the key or id {key!r}.", fix, value=key)
    return binned[-1]


def follow(view: View, note: NoteRecord) -> NoteRecord:
    """The note that it was merged into, if it was."""
    while note.exit == Exit.MERGED and (merged := note.successor and view.note(note.successor)):
        note = merged
    return note


def lineage(view: View, notes: list[NoteRecord]) -> list[NoteRecord]:
    """The notes, and all that they replaced or were merged from, oldest first."""
    found = {note.id: note for note in notes}
    frontier = list(found)
    while frontier:
        earlier = [n for ids in chunks(frontier) for n in view.notes(NOTE.successor.in_(ids), order=())]
        frontier = [note.id for note in earlier if note.id not in found]
        found |= {note.id: note for note in earlier}
    return sorted(oldest_first(found.values()), key=lambda note: note.live)


def history(view: View, key: str) -> list[NoteRecord]:
    note = find(view, key, retired_too=True)
    return lineage(view, [note, *view.under(note.key)])


def add(tx: Transaction, note: NoteRecord, *, undated: bool) -> NoteRecord:
    """A note replaces the one that holds its key, unless that one was said later.

    One that may not replace it stands beside it, in place of the last from the same origin.
    """
    note = replace(note, arrival=tx.next_seq() if undated else None)
    old = tx.holder(note.key)
    if note.key == FOUNDING or (old and old.tier == Tier.STANDING):
        raise Conflict(
            f"The key {note.key!r} belongs to a standing instruction.",
            "Edit it, or use another key.",
            value=note.key,
        )
    if old and note.origin != OWNER and (old.origin == OWNER or old.fixed):
        beside = tx.notes(key_starts(f"{note.key}~"), NOTE.left_at.is_(None), NOTE.origin == note.origin)
        old = next((other for other in beside if not other.fixed), None)
        note = replace(note, key=old.key if old else tx.free_key(note.key))
    if old and old.said.after(note.said):
        return tx.insert_notes([retired(note, Said(old.said_at, None), tx.now, old)])[0]
    if old:
        note = tiers.succeeding(note, old)
    if old and old.content == note.content:
        kept = {name: getattr(old, name) for name in ("id", "seq", "created_at", "sources", "mentions")}
        tx.update_notes([note := replace(note, **kept, related_memory_ids=old.related_memory_ids)])
    else:
        if old:
            tx.report(ChangeKind.REPLACED, retire(tx, old, note.said, note))
        [note] = tx.insert_notes([note])
    tx.report(ChangeKind.PINNED if note.tier == Tier.PINNED else ChangeKind.NOTED, note)
    return note


def add_standing(tx: Transaction, note: NoteRecord) -> NoteRecord:
    if note.key == FOUNDING and tx.holder(FOUNDING):
        raise Conflict(
            "There is a founding instruction already.", f"Edit the note {FOUNDING!r} to change it."
        )
    [note] = tx.insert_notes([note])
    tx.report(ChangeKind.NOTED, note)
    return note


def remove_standing(tx: Transaction, key: str) -> NoteRecord:
    note = find(tx, key)
    if note.tier != Tier.STANDING:
        raise NotFound(f"{key!r} is not a standing instruction.", "List them to see their keys.", value=key)
    if note.key == FOUNDING:
        raise Conflict("The founding instruction cannot be removed.", "Edit it to change it.", value=key)
    gone = retire(tx, note, _just_now(tx))
    tx.report(ChangeKind.WITHDRAWN, gone)
    return gone


def edit(tx: Transaction, key: str, content: str) -> NoteRecord:
    """The note keeps its id, and a copy with the old words goes into its history."""
    old = _live(tx, key, "edit")
    if content == old.content:
        return old
    note = replace(
        old,
        content=content,
        updated_at=tx.now,
        said_at=tx.now,
        arrival=tx.next_seq(),
        timer_from=max(old.timer_from, tx.now),
        origin=OWNER,
        role="user",
        gist=False,
        sources=[],
        asked="",
        position=None,
        import_id=None,
        imported_from=None,
        unmatched=True,
    )
    if note.tier == Tier.FADING:
        note = tiers.one_off(note, tx.settings)
    tx.update_notes([note])
    tx.insert_notes([retired(replace(old, id=new_id()), note.said, tx.now, note)])
    retire_echoes(tx, old, content)
    tx.report(ChangeKind.EDITED, note)
    return note


def pin(tx: Transaction, key: str) -> NoteRecord:
    """A note in the bin comes back pinned."""
    old = follow(tx, find(tx, key))
    if Tier.STANDING in (old.tier, old.left_from):
        raise _standing(old, "pinned")
    if not old.live:
        old = restore(tx, old.id)
    note = replace(tiers.pinned(old, Pin.ASKED), gist=False, import_id=None)
    if note != old:
        tx.update_notes([note])
        tx.report(ChangeKind.PINNED, note)
    return note


def unpin(tx: Transaction, key: str) -> NoteRecord:
    """A note from a turn fades again, with a fresh timer. One that was added is steady."""
    old = _live(tx, key, "unpin")
    if old.tier == Tier.STANDING:
        raise _standing(old, "unpinned")
    if old.tier != Tier.PINNED:
        return old
    note = replace(old, timer_from=max(old.timer_from, tx.now))
    note = tiers.one_off(note, tx.settings) if old.sources else tiers.steady(note)
    tx.update_notes([note])
    tx.report(ChangeKind.UNPINNED, note)
    return note


def restore(tx: Transaction, key: str) -> NoteRecord:
    """A replaced value takes its place back. Any other note that finds its key taken gets a suffix."""
    old = find(tx, key, retired_too=True)
    if old.live:
        return old
    note = replace(tiers.revived(old, tx.settings, tx.now), unmatched=False)
    if old.exit in (Exit.REPLACED, Exit.WITHDRAWN):
        note = replace(note, said_at=max(note.said_at, tx.now), arrival=tx.next_seq())
    if old.exit == Exit.REPLACED and (current := _in_its_place(tx, old)):
        tx.report(ChangeKind.REPLACED, retire(tx, current, note.said, note))
        note = tiers.succeeding(note, current)
    if note.key != FOUNDING:
        note = replace(note, key=tx.free_key(note.key))
    tx.update_notes([note])
    reinstate_turns(tx, note)
    tx.report(ChangeKind.RESTORED, note)
    return note


def configure(tx: Transaction, settings_text: str) -> None:
    """Running timers take on a new `fade_days`."""
    fade_days = tx.settings.fade_days
    tx.state.settings = settings_text
    refuse_overfull(tx)
    if tx.settings.fade_days != fade_days:
        fading = tx.notes(NOTE.tier == Tier.FADING.value, order=())
        tx.update_notes([replace(note, expires_at=expiry(tx.settings, note.timer_from)) for note in fading])


def wipe(tx: Transaction) -> None:
    """It leaves no marks, so the notes of an export or another store can be imported afresh."""
    tx.delete_notes(tx.notes(NOTE.tier != Tier.STANDING.value, order=()), marking=False)
    tx.run(sa.delete(tables.undo).where(tables.undo.c.scope == tx.scope))
    tx.state.erasures += 1


def _just_now(tx: Transaction) -> Said:
    return Said(tx.now, tx.next_seq())


def _in_its_place(view: View, note: NoteRecord) -> NoteRecord | None:
    passed = {note.id}
    while note.successor and note.successor not in passed and (later := view.note(note.successor)):
        passed.add(later.id)
        note = later
    return note if note.live else view.holder(note.key)


def _live(view: View, key: str, verb: str) -> NoteRecord:
    note = follow(view, find(view, key))
    if not note.live:
        raise Conflict(f"The note {key!r} is in the bin.", f"Restore it before you {verb} it.", value=key)
    return note


def _standing(note: NoteRecord, participle: str) -> Conflict:
    return Conflict(
        f"{note.key!r} is a standing instruction, which cannot be {participle}.",
        "It is in every window already. Edit it to change it.",
        value=note.key,
    )
