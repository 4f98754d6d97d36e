"""Records what a compaction, an import or a turn did, so that it can be shown and undone.

Each of those is a batch. Its undo records hold every note that it changed, as it was before and after.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import sqlalchemy as sa

from bide.errors import Conflict, NotFound
from bide.memory.lifecycle.tiers import displace, just_now, reinstate_turns, uphold
from bide.memory.notes import ChangeKind, Note, Tier
from bide.memory.store import tables
from bide.memory.store.records import (
    Exit,
    NoteRecord,
    Pin,
    Stage,
    TurnRecord,
    encode,
    note_from_json,
    note_json,
)
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, SCOPE, TURN, Condition, View, chunks

_UNDO = tables.undo.c
_OWN = _UNDO.scope == SCOPE
_RECORDS = sa.select(_UNDO.batch_id, _UNDO.note_id, _UNDO.before, _UNDO.after).where(_OWN)
_DELETE = sa.delete(tables.undo).where(_OWN)

_Step = tuple[str, NoteRecord | None, NoteRecord | None]
_Change = tuple[NoteRecord, NoteRecord]


def record(tx: Transaction, batch_id: str, *, older_only: bool = False) -> None:
    """Adds what this transaction has done so far.

    With `older_only`, new notes get no record. An import's and a turn's need none: they carry its id.
    """
    uphold(tx)
    if tx.settings.bin_days == 0:
        return
    now = {note.id: note for note in tx.notes_by_id(tx.originals)}
    steps = {
        id: (before, now.get(id))
        for id, before in tx.originals.items()
        if not (older_only and (before is None or before.import_id == batch_id))
    }
    if steps:
        for id, first, _ in _steps(tx, batch_id, steps):
            steps[id] = (first, steps[id][1])
        _remove(tx, batch_id, steps)
    rows = [{"note_id": id, "before": _text(old), "after": _text(new)} for id, (old, new) in steps.items()]
    if not older_only:
        # A compaction that changed nothing can be undone too.
        rows.append({"note_id": "", "before": None, "after": None})
    for chunk in chunks(rows):
        tx.insert_missing(tables.undo, [row | {"batch_id": batch_id, "at": tx.now} for row in chunk])


def undo_compaction(tx: Transaction, batch_id: str) -> None:
    steps = _steps(tx, batch_id)
    if not steps:
        raise NotFound(
            f"There is no compaction {batch_id!r} to undo.",
            "It was undone already, or is older than bin_days.",
            value=batch_id,
        )
    current = {note.id: note for note in tx.notes_by_id(id for id, _, _ in steps)}
    for id, _, after in steps:
        if after and after.live and not _same(current.get(id), after):
            raise Conflict(
                f"The note {after.key!r}, which this compaction merged into, has changed since.",
                "Undo later compactions first, or bring single notes back with restore.",
                value=after.key,
            )
    tx.delete_notes([current[id] for id, before, _ in steps if before is None and id in current])
    _put_back(tx, batch_id, steps)


def undo_import(tx: Transaction, import_id: str) -> None:
    """Erases what the import brought, and takes back what it did to other notes, unless changed since."""
    notes, turns = tx.notes(NOTE.import_id == import_id), tx.turns(TURN.import_id == import_id)
    tx.delete_notes(notes)
    tx.delete_turns(turns)
    take_back(tx, import_id)
    drop_notes(tx, [note.id for note in notes])
    marks = tables.marks.c
    tx.run(sa.delete(tables.marks).where(marks.scope == tx.scope, marks.import_id == import_id))


def drop_notes(tx: Transaction, note_ids: Collection[str]) -> None:
    """No undo brings these back."""
    for chunk in chunks(note_ids):
        tx.run(_DELETE.where(_UNDO.note_id.in_(chunk)))


def rewrite(tx: Transaction, change: Callable[[NoteRecord], NoteRecord | None]) -> None:
    """Passes every recorded note through `change`. Where it gives None, the note's record goes."""
    for batch_id, note_id, *texts in tx.run(_RECORDS).all():
        old = [_note(text) for text in texts]
        new = [note and change(note) for note in old]
        this = _OWN, _UNDO.batch_id == batch_id, _UNDO.note_id == note_id
        if new.count(None) > old.count(None):
            tx.run(sa.delete(tables.undo).where(*this))
        elif new != old:
            tx.run(sa.update(tables.undo).where(*this).values(before=_text(new[0]), after=_text(new[1])))


def take_back(tx: Transaction, batch_id: str) -> None:
    """Puts the notes that the batch changed back as they were, unless they have changed since."""
    _put_back(tx, batch_id, _steps(tx, batch_id))


def _put_back(tx: Transaction, batch_id: str, steps: list[_Step]) -> None:
    _remove(tx, batch_id)
    current = {note.id: note for note in tx.notes_by_id(id for id, _, _ in steps)}
    for id, before, after in steps:
        found = current.get(id)
        # A note that has only been erased from the bin since comes back too.
        if before is None or not (_same(found, after) or (found is None and not (after and after.live))):
            continue
        back = replace(before, unmatched=False)
        if back.live and not (found and found.live and found.key == back.key):
            back = replace(back, key=tx.free_key(back.key))
        if found:
            tx.update_notes([back])
        else:
            tx.insert_notes([back])
        if back.live and not (found and found.live):
            reinstate_turns(tx, back)
            tx.report(ChangeKind.RESTORED, back)


def _same(one: NoteRecord | None, other: NoteRecord | None) -> bool:
    return (one and replace(one, unmatched=False)) == (other and replace(other, unmatched=False))


def _steps(view: View, batch_id: str, only: Collection[str] | None = None) -> list[_Step]:
    rows = (row for part in _parts(batch_id, only) for row in view.run(_RECORDS.where(part)))
    return [(id, _note(before), _note(after)) for _, id, before, after in rows]


def _remove(tx: Transaction, batch_id: str, only: Collection[str] | None = None) -> None:
    for part in _parts(batch_id, only):
        tx.run(_DELETE.where(part))


def _parts(batch_id: str, only: Collection[str] | None) -> list[Condition]:
    """Picks the batch's records, or those of some of its notes, in parts that fit a statement."""
    batch = _UNDO.batch_id == batch_id
    return [batch] if only is None else [batch & _UNDO.note_id.in_(chunk) for chunk in chunks(only)]


def _text(note: NoteRecord | None) -> str | None:
    return note and encode(note_json(note))


def _note(text: str | None) -> NoteRecord | None:
    return note_from_json(json.loads(text)) if text else None


def batch_of(turn_id: str) -> str:
    """The id under which a turn's changes to older notes are recorded."""
    return f"turn:{turn_id}"


def undo_turn(tx: Transaction, turn_id: str) -> None:
    """Moves the turn's notes to the bin, and puts the notes that it changed back as they were.

    The turn goes off the record, so no compactor notes it later, whether or not one has read it yet.
    """
    made = [note for note in tx.citing(turn_id) if note.sources[0] == turn_id and not note.gist]
    own = {note.id for note in made}
    succeeded = (note for note in made if note.exit in (Exit.REPLACED, Exit.MERGED))
    if overtaken := next((note for note in succeeded if note.successor not in own), None):
        raise Conflict(
            "A later message has changed what this one noted.",
            "Undo that message first, or edit the note.",
            value=overtaken.key,
        )
    for note in (note for note in made if note.live or note.lapsed):
        displace(tx, note, just_now(tx), None, turn_id)
    take_back(tx, batch_of(turn_id))
    if (turn := tx.turn(turn_id)) and turn.silence != "private":
        tx.update_turns([said.struck("undone") for said in tx.with_replies(turn)])


def strike(tx: Transaction, turn: TurnRecord) -> None:
    """Puts the turn and its replies off the record. Their words stay in the thread alone."""
    exchange = tx.with_replies(turn)
    own = [note for said in exchange for note in tx.citing(said.id) if note.sources == [said.id]]
    for note in own:
        tx.report(ChangeKind.FORGOTTEN, replace(note, tier=Tier.FADED), turn.id)
    tx.delete_notes(own)
    drop_notes(tx, [note.id for note in own])
    take_back(tx, batch_of(turn.id))
    tx.update_turns([said.struck() for said in tx.turns_by_id(said.id for said in exchange)])


@dataclass(frozen=True, slots=True, kw_only=True)
class Effect:
    kind: Literal["noted", "repeated", "withdrawn"]
    note: Note
    """The note as it is now."""
    always: bool
    """The note is given in every window."""
    replaced: Sequence[Note] = ()
    follows: Sequence[Note] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Effects:
    state: Literal["unread", "read", "private", "off_record", "undone"]
    changes: Sequence[Effect] = ()


def effects_of(view: View, turn_ids: Iterable[str]) -> dict[str, Effects]:
    """Leaves out the ids that no turn has. A page of turns costs a few statements."""
    turns = view.turns_by_id(turn_ids)
    cited, steps = defaultdict[str, list[str]](list), defaultdict[str, list[_Change]](list)
    sources = tables.sources.c
    for ids in chunks(turn.id for turn in turns if not turn.off_record):
        citing = sa.select(sources.turn_id, sources.note_id).where(sources.scope == view.scope)
        for turn_id, note_id in view.run(citing.where(sources.turn_id.in_(ids))):
            cited[turn_id].append(note_id)
        for batch, _, before, after in view.run(_RECORDS.where(_UNDO.batch_id.in_([*map(batch_of, ids)]))):
            if (old := _note(before)) and (new := _note(after)):
                steps[batch].append((old, new))
    wanted = [id for ids in cited.values() for id in ids] + [n.id for b in steps.values() for n, _ in b]
    notes = {note.id: note for note in view.notes_by_id(wanted)}
    notes |= {note.id: note for note in view.notes_by_id(id for n in notes.values() for id in n.follows)}
    return {turn.id: _of_turn(turn, cited[turn.id], steps[batch_of(turn.id)], notes) for turn in turns}


def _of_turn(
    turn: TurnRecord, cited: list[str], steps: list[_Change], notes: dict[str, NoteRecord]
) -> Effects:
    if turn.silence:
        return Effects(state=turn.silence)
    facts = {id: note for id, note in notes.items() if id in cited and not note.gist}
    steps = [(before, after) for before, after in steps if after.id in notes and not after.gist]
    ended = [after for before, after in steps if before.exit != after.exit and not after.live]
    # A value that the same turn went on to replace was never in force.
    made = [note for note in facts.values() if note.sources[0] == turn.id and note.successor not in facts]
    repeated = {id for id, note in facts.items() if note.sources[0] != turn.id} | {
        after.id
        for before, after in steps
        if after.id not in facts and (after.mentions > before.mentions or after.pin != before.pin)
    }

    def effect(kind: Literal["noted", "repeated", "withdrawn"], note: NoteRecord) -> Effect:
        return Effect(
            kind=kind,
            note=note.public(),
            always=note.live and note.pin == Pin.ALWAYS,
            replaced=[notes[old.id].public() for old in ended if old.successor == note.id],
            follows=[notes[id].public() for id in note.follows if id in notes and kind == "noted"],
        )

    changes = [
        *(effect("noted", note) for note in sorted(made, key=lambda note: note.seq)),
        *(effect("repeated", notes[id]) for id in sorted(repeated, key=lambda id: notes[id].seq)),
        *(effect("withdrawn", notes[old.id]) for old in ended if old.exit == Exit.WITHDRAWN),
    ]
    return Effects(state="unread" if turn.stage in (Stage.OPEN, Stage.UNREAD) else "read", changes=changes)
