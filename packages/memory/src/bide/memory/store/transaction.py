"""Writing one scope. Every write passes through here, so the counters, links and journal stay true."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib import import_module
from typing import Any

import sqlalchemy as sa

from bide.memory.notes import Change, ChangeKind, Tier
from bide.memory.store import tables
from bide.memory.store.records import (
    Embeddings,
    NoteRecord,
    Stage,
    TurnRecord,
    encode,
    note_row,
    turn_row,
    turn_tokens,
)
from bide.memory.store.view import NOTE, SCOPE, STATE, TURN, UNMATCHED, State, View, chunks

JOURNAL_LENGTH = 2_000
RECENT = (Stage.UNREAD, Stage.READ)

_AT_ONCE = datetime(1970, 1, 1, tzinfo=UTC)
_LOCKED_STATE = STATE.with_for_update()
_INSERT = {table: sa.insert(table) for table in tables.ALL}
_UPDATE_STATE = sa.update(tables.scopes).where(tables.scopes.c.scope == SCOPE)
_UPDATE_NOTE = sa.update(tables.notes).where(NOTE.scope == SCOPE, NOTE.id == sa.bindparam("of_id"))
_UPDATE_TURN = sa.update(tables.turns).where(TURN.scope == SCOPE, TURN.id == sa.bindparam("of_id"))
_UNMATCHED_NOTES = (
    sa.select(NOTE.id, NOTE.fingerprint)
    .where(NOTE.scope == SCOPE, UNMATCHED)
    .order_by(NOTE.seq)
    .limit(sa.bindparam("limit"))
)
_UNLINK = sa.delete(tables.sources).where(*(c == sa.bindparam(c.name) for c in tables.sources.c))


class Transaction(View):
    """Holds the scope's lock from the start, so what it reads stays true until it ends."""

    def __init__(
        self,
        connection: sa.Connection,
        scope: str,
        first_settings: str,
        now: datetime,
        embeddings: Embeddings,
    ) -> None:
        super().__init__(connection, scope, first_settings)
        self.now = now
        self.changes: list[Change] = []
        self.originals: dict[str, NoteRecord | None] = {}
        """Each note that was written, as it was at the start: None if it is new."""
        self._embeddings = embeddings
        self._read_notes: dict[str, NoteRecord] = {}
        self._read_turns: dict[str, TurnRecord] = {}
        self._written_turns: set[str] = set()
        while (row := self.run(_LOCKED_STATE).first()) is None:
            self.insert_missing(tables.scopes, [asdict(State(settings=first_settings))])
        self.state = State(*row)
        self._state_at_start = replace(self.state)

    @property
    def has_erased(self) -> bool:
        return self.state.erasures != self._state_at_start.erasures

    def written(self) -> list[NoteRecord]:
        """Each note that was written and still exists, as it is now."""
        return [self._read_notes[id] for id in self.originals if id in self._read_notes]

    def current(self, note: NoteRecord) -> NoteRecord:
        """The note as this transaction last read or wrote it."""
        return self._read_notes.get(note.id, note)

    def next_seq(self) -> int:
        self.state.last_seq += 1
        return self.state.last_seq

    def report(self, kind: ChangeKind, note: NoteRecord, turn_id: str | None = None) -> None:
        if not note.gist:
            self.changes.append(Change(kind, note.id, note.tier, turn_id))

    def insert_notes(self, notes: Iterable[NoteRecord]) -> list[NoteRecord]:
        """Returns them as stored. A live note's key must be free."""
        stored = [note if note.seq else replace(note, seq=self.next_seq()) for note in notes]
        for chunk in chunks(stored):
            self._insert(tables.notes, [note_row(note) | {"vector": self._vector(note)} for note in chunk])
        self._account([(None, note) for note in stored])
        return stored

    def update_notes(self, notes: Sequence[NoteRecord]) -> None:
        self.notes_by_id(note.id for note in notes if note.id not in self._read_notes)
        pairs = [(old, note) for note in notes if (old := self._read_notes[note.id]) != note]
        # Those that leave go first, since another may take their key.
        for chunk in chunks(sorted(pairs, key=lambda pair: pair[1].live)):
            self._update(_UPDATE_NOTE, [note_row(note) for _, note in chunk])
        self.embed_notes(
            note for old, note in pairs if (old.content, old.asked) != (note.content, note.asked)
        )
        self._account(pairs)

    def embed_notes(self, notes: Iterable[NoteRecord]) -> None:
        for chunk in chunks(notes):
            self._update(_UPDATE_NOTE, [{"id": note.id, "vector": self._vector(note)} for note in chunk])
            for note in chunk:
                self.originals.setdefault(note.id, self._read_notes.get(note.id, note))

    def take_unmatched(self, limit: int) -> list[int]:
        """The twin hashes of notes not yet searched for duplicates, which count as searched from now on.

        Nobody sees the flag, so this makes no revision, and no preview stale.
        """
        rows = self.run(_UNMATCHED_NOTES, limit=limit).all()
        if rows:
            self._update(_UPDATE_NOTE, [{"id": id, "unmatched": False} for id, _ in rows])
        for id, _ in rows:
            self._read_notes.pop(id, None)
        return [hashed for _, hashed in rows]

    def delete_notes(self, notes: Sequence[NoteRecord], *, marking: bool = True) -> None:
        """With `marking`, imported ones are not imported again."""
        stored = self.notes_by_id(note.id for note in notes)
        self._delete(tables.notes, [note.id for note in stored])
        self.mark((note.id, note.import_id) for note in stored if note.import_id and marking)
        self._account([(note, None) for note in stored])

    def insert_turns(self, turns: Sequence[TurnRecord]) -> None:
        for chunk in chunks(turns):
            self._insert(
                tables.turns, [turn_row(turn) | {"vector": self._turn_vector(turn)} for turn in chunk]
            )
        for turn in turns:
            self._account_turn(None, turn)

    def update_turns(self, turns: Sequence[TurnRecord]) -> None:
        self.turns_by_id(turn.id for turn in turns if turn.id not in self._read_turns)
        for turn in turns:
            if (old := self._read_turns[turn.id]) == turn:
                continue
            row = turn_row(turn)
            if _embedded(old) != _embedded(turn):
                row["vector"] = self._turn_vector(turn)
            self._update(_UPDATE_TURN, [row])
            self._account_turn(old, turn)

    def delete_turns(self, turns: Sequence[TurnRecord]) -> None:
        stored = self.turns_by_id(turn.id for turn in turns)
        self._delete(tables.turns, [turn.id for turn in stored])
        self.mark((turn.id, turn.import_id) for turn in stored)
        for turn in stored:
            self.state.bin_tokens -= _bin_tokens(turn)
            self._written_turns.add(turn.id)
            del self._read_turns[turn.id]

    def mark(self, marks: Iterable[tuple[str, str | None]]) -> None:
        """Makes each id `seen`: until the import beside it is undone, or for good."""
        for chunk in chunks(marks):
            self.insert_missing(tables.marks, [{"id": id, "import_id": by} for id, by in chunk])

    def insert_missing(self, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
        # The connection has loaded its own dialect already, and the other one is slow to load.
        insert = import_module(f"sqlalchemy.dialects.{self.connection.dialect.name}").insert
        self.connection.execute(
            insert(table).on_conflict_do_nothing(), [row | {"scope": self.scope} for row in rows]
        )

    def close(self) -> None:
        """Stores the counters, and the journal entry that tells every index what to read again."""
        state = self.state
        notes_changed = bool(self.originals) or state.settings != self._state_at_start.settings
        if notes_changed or self._written_turns:
            state.revision += 1
            entry = {"note_ids": encode([*self.originals]), "turn_ids": encode([*self._written_turns])}
            self._insert(tables.journal, [entry | {"revision": state.revision}])
            if state.revision % 100 == 0:
                old = tables.journal.c.revision <= state.revision - JOURNAL_LENGTH
                self.run(sa.delete(tables.journal).where(tables.journal.c.scope == SCOPE, old))
        if notes_changed:
            state.notes_revision = state.revision
        if state != self._state_at_start:
            if state.due_at == self._state_at_start.due_at:
                state.due_at = _AT_ONCE
            self.run(_UPDATE_STATE, **asdict(state))

    def _notes(self, statement: sa.Executable, **values: object) -> list[NoteRecord]:
        found = super()._notes(statement, **values)
        self._read_notes.update((note.id, note) for note in found)
        return found

    def _turns(self, statement: sa.Executable, **values: object) -> list[TurnRecord]:
        found = super()._turns(statement, **values)
        self._read_turns.update((turn.id, turn) for turn in found)
        return found

    def _vector(self, note: NoteRecord) -> bytes | None:
        """Empty for a standing instruction, which is never searched. NULL means that one is still owed."""
        if Tier.STANDING in (note.tier, note.left_from):
            return b""
        return self._embeddings.of(note.entry()) if note.live or note.lapsed else None

    def _turn_vector(self, turn: TurnRecord) -> bytes | None:
        return self._embeddings.of(turn.entry()) if turn.stage in RECENT else None

    def _account(self, pairs: Sequence[tuple[NoteRecord | None, NoteRecord | None]]) -> None:
        before: set[tuple[str, str]] = set()
        after: set[tuple[str, str]] = set()
        for old, new in pairs:
            if old:
                self._count(old, -1)
                before.update((source, old.id) for source in old.sources)
                self.originals.setdefault(old.id, old)
                self._read_notes.pop(old.id, None)
            if new:
                self._count(new, 1)
                after.update((source, new.id) for source in new.sources)
                self.originals.setdefault(new.id, None)
                self._read_notes[new.id] = new
        if gone := before - after:
            self.connection.execute(
                _UNLINK, [{"scope": self.scope, "turn_id": t, "note_id": n} for t, n in gone]
            )
        self._insert(tables.sources, [{"turn_id": t, "note_id": n} for t, n in after - before])

    def _count(self, note: NoteRecord, sign: int) -> None:
        tokens = sign * note.tokens
        self.state.live_tokens += tokens * note.live
        self.state.fixed_tokens += tokens * note.fixed
        self.state.bin_tokens += tokens * (not note.live)

    def _account_turn(self, old: TurnRecord | None, new: TurnRecord) -> None:
        self.state.bin_tokens += _bin_tokens(new) - (_bin_tokens(old) if old else 0)
        self._read_turns[new.id] = new
        if old is None and new.stage == Stage.OPEN:  # No index shows it yet.
            return
        if old is None or _followed(old) != _followed(new):
            self._written_turns.add(new.id)

    def _insert(self, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            self.connection.execute(_INSERT[table], [row | {"scope": self.scope} for row in rows])

    def _update(self, statement: sa.Update, rows: Sequence[dict[str, Any]]) -> None:
        for row in rows:
            row.update(of_scope=self.scope, of_id=row.pop("id"))
        self.connection.execute(statement, rows)

    def _delete(self, table: sa.Table, ids: Sequence[str]) -> None:
        for chunk in chunks(ids):
            self.run(sa.delete(table).where(table.c.scope == SCOPE, table.c.id.in_(chunk)))


def _bin_tokens(turn: TurnRecord) -> int:
    return turn_tokens(turn) if turn.stage == Stage.BINNED else 0


def _followed(turn: TurnRecord) -> tuple[object, ...]:
    """All that an index and the kept thread show of it."""
    return turn.entry(), turn.public(), turn.stage in RECENT, turn.cleared, turn.exchange


def _embedded(turn: TurnRecord) -> tuple[str, str] | None:
    return (turn.standing_text, turn.asked) if turn.stage in RECENT else None
