"""What an owner does to notes by hand: add, edit, revise, pin, keep and restore them."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from bide.errors import Conflict, NotFound
from bide.memory import arguments
from bide.memory.compaction.planning import NEEDED_BY
from bide.memory.embedded import resolve
from bide.memory.lifecycle import tiers, undo
from bide.memory.lifecycle.apply import is_known_fact
from bide.memory.lifecycle.budget import refuse_overfull
from bide.memory.lifecycle.reading import reading_of
from bide.memory.lifecycle.tiers import displace, just_now, reinstate_turns, retire_echoes, retired
from bide.memory.notes import OWNER, ChangeKind, Tier
from bide.memory.proposals import ALWAYS, Fact, Mention, Proposal, Withdrawal
from bide.memory.settings import expiry
from bide.memory.store import tables
from bide.memory.store.records import FOUNDING, Claim, Exit, NoteRecord, Pin, Said, new_id, oldest_first
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, View, chunks, key_starts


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
            displace(tx, old, note.said, note)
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
    return displace(tx, note, just_now(tx))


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
        displace(tx, current, note.said, note)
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


def proposals_for(scope: Scope, note: NoteRecord) -> Sequence[Proposal]:
    """It runs the reader, so it is called outside any transaction."""
    with scope.read() as view:
        reading = reading_of(scope, view, note)
    return resolve(reading, note.content, note.content)


def add_resolved(
    tx: Transaction, note: NoteRecord, proposals: Sequence[Proposal], *, undated: bool, keyed: bool
) -> NoteRecord:
    """`keyed` says that the caller chose the note's key. Another origin reaches only its own notes."""

    def reached(*ids: str) -> list[NoteRecord]:
        known = filter(is_known_fact, tx.notes_by_id(ids))
        return [old for old in known if note.origin == OWNER or (old.origin == note.origin and not old.fixed)]

    fact = next((one for one in proposals if isinstance(one, Fact)), None)
    ended = reached(*(one.note_id for one in proposals if isinstance(one, Withdrawal)))
    rivals = reached(*fact.replaces) if fact else []
    for mention in (one for one in proposals if isinstance(one, Mention) and not keyed):
        for old in reached(mention.note_id):
            # The reader takes it for more than a repeat if it also bears on a note that is out of reach.
            if mention.restated or (old.content == note.content and old.live and not rivals):
                return _repeat(tx, old, note)
    if fact:
        note = replace(note, follows=[old.id for old in reached(*fact.touches)])
        if fact.importance >= ALWAYS and note.origin == OWNER:
            note = tiers.pinned(replace(note, importance=max(note.importance, ALWAYS)), Pin.ALWAYS)
    if not keyed and rivals and rivals[0].live:
        note = replace(note, key=rivals[0].key)
    elif not keyed and fact:
        note = replace(note, key=tx.free_key(fact.key))
    note = add(tx, note, undated=undated)
    for old in reached(*(old.id for old in rivals + ended)):
        if note.live and old.id != note.id and not old.said.after(note.said):
            heir = note if old in rivals else None
            displace(tx, old, note.said, heir)
            tx.update_notes([note := tiers.succeeding(note, old) if heir else note])
    return note


def _repeat(tx: Transaction, old: NoteRecord, again: NoteRecord) -> NoteRecord:
    """The known note takes what the caller attached. The owner's second mention pins it."""
    old = restore(tx, old.id)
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


def revise(tx: Transaction, key: str, content: str | None, turn_id: str, span: str) -> NoteRecord:
    """Returns the corrected note, or without `content` the retracted one as it stands in the bin.

    `span` is the passage of the turn that asks for it, which no compactor then reads a second way. Where the
    turn does not hold it, the whole turn stands for it.
    """
    old = follow(tx, find(tx, key))
    if Tier.STANDING in (old.tier, old.left_from):
        raise Conflict(f"{old.key!r} is a standing instruction.", "Edit it to change it.", value=key)
    if not (old.live or old.lapsed):
        raise Conflict("That note has been replaced or withdrawn already.", "Leave it as it is.", value=key)
    if (turn := tx.turn(turn_id)) is None or turn.off_record:
        raise NotFound("No turn on the record has that id.", "Name the turn that corrects it.", value=turn_id)
    if content == old.content:
        return old
    # It counts as said after the turn, so that the compactor's own reading of the turn cannot overrule it.
    said = just_now(tx)
    if content is None:
        note = displace(tx, old, said, None, turn_id)
    else:
        note = replace(_corrected(tx, old, content, said), sources=[turn_id], position=turn.seq)
        displace(tx, old, said, note, turn_id)
        [note] = tx.insert_notes([replace(note, key=tx.free_key(note.key))])
        tx.report(ChangeKind.NOTED, note, turn_id)
    [turn] = tx.turns_by_id([turn_id])
    claim = Claim(note.id, span if span.strip() and span in turn.text else turn.text)
    tx.update_turns([replace(turn, claims=(*turn.claims, claim))])
    undo.record(tx, undo.batch_of(turn_id), older_only=True)
    return note


def _corrected(tx: Transaction, old: NoteRecord, content: str, said: Said) -> NoteRecord:
    """The new note keeps the old one's tier and origin, and a timer starts afresh."""
    return replace(
        tiers.revived(replace(old, left_from=old.left_from or old.tier), tx.settings, tx.now),
        id=new_id(),
        seq=0,
        content=content,
        created_at=said.at,
        updated_at=said.at,
        said_at=said.at,
        arrival=said.arrival,
        related_memory_ids=[],
        gist=False,
        asked="",
        import_id=None,
        unmatched=True,
    )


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
