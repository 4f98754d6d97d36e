"""What a process keeps of each scope, for searches and windows. It is brought up to date before each use."""

import json
import threading
from collections import OrderedDict
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from bide.memory.embedder import Vectors
from bide.memory.notes import Note, Tier, Turn
from bide.memory.recall import Entry, Index
from bide.memory.store import tables
from bide.memory.store.records import (
    LAPSED,
    NOTE_COLUMNS,
    TURN_COLUMNS,
    Pin,
    Stage,
    note_of,
    turn_of,
    vector_of,
)
from bide.memory.store.transaction import RECENT
from bide.memory.store.view import IDS, NOTE, SCOPE, TURN, View, chunks

MOST_INDEXES = 128
MOST_ENTRIES = 250_000

_NOTES = sa.select(*NOTE_COLUMNS, NOTE.vector).where(NOTE.scope == SCOPE)
_TURNS = sa.select(*TURN_COLUMNS, TURN.vector).where(TURN.scope == SCOPE)
_SOME_NOTES = _NOTES.where(NOTE.id.in_(IDS))
_SOME_TURNS = _TURNS.where(TURN.id.in_(IDS))
_JOURNAL = sa.select(tables.journal.c.note_ids, tables.journal.c.turn_ids).where(
    tables.journal.c.scope == SCOPE, tables.journal.c.revision > sa.bindparam("since")
)


class Follower:
    """An index of a scope's live and lapsed notes and recent turns, or the bin's turns as well.

    It also keeps what every window needs, so that a turn reads only what has changed since the last.
    """

    def __init__(self, with_bin: bool) -> None:
        self.lock = threading.RLock()
        self.index = Index()
        self.given: tuple[list[Note], list[Note]] | None = None
        """The standing and the always-remembered notes, until one changes that bears on them."""
        self.derived: dict[str, Any] = {}
        """What a caller has made of the recent turns, until something is erased."""
        self._recent: dict[str, tuple[tuple[int, int], Turn]] = {}
        self._bearing: set[str] = set()
        """The notes that are standing, always remembered, or linked to an earlier one."""
        self._erasures: int = 0
        self._stages = (*RECENT, Stage.BINNED) if with_bin else RECENT
        self._epoch: str | None = None
        self._revision = 0
        self._uncommitted: tuple[set[str], set[str]] = (set(), set())

    def recent(self) -> list[Turn]:
        """The finished turns that are not condensed yet, in order."""
        return [turn for _, turn in sorted(self._recent.values(), key=itemgetter(0))]

    def catch_up(self, view: View, committed: bool) -> None:
        """Makes the index show what `view` sees.

        What an open transaction wrote may yet be rolled back, so it is read again the next time.
        """
        state = view.state
        behind = state.revision - self._revision
        journal = view.run(_JOURNAL, since=self._revision).all() if behind and self._epoch else ()
        # Unset while it changes, so that an index which an error left half done is built anew.
        epoch, self._epoch = self._epoch, None
        if epoch != state.epoch or len(journal) != behind:
            self._rebuild(view)
            if not committed:
                return
        else:
            note_ids, turn_ids = self._uncommitted
            for notes, turns in journal:
                note_ids.update(json.loads(notes))
                turn_ids.update(json.loads(turns))
            self._refresh(view, note_ids, turn_ids)
        if state.erasures != self._erasures:
            self.derived, self._erasures = {}, state.erasures
        self._epoch = state.epoch
        if committed:
            self._revision, self._uncommitted = state.revision, (set(), set())

    def _rebuild(self, view: View) -> None:
        self.index, self.given, self.derived, self._recent = Index(), None, {}, {}
        shown = sa.or_(NOTE.left_at.is_(None), NOTE.exit.in_([str(exit) for exit in LAPSED]))
        notes = _NOTES.where(shown).order_by(NOTE.seq)
        turns = _TURNS.where(TURN.stage.in_([str(stage) for stage in self._stages])).order_by(TURN.seq)
        for entries in (self._note_entries(view.run(notes)), self._turn_entries(view.run(turns))):
            for entry, vector in entries:
                self.index.put(entry, vector)

    def _refresh(self, view: View, note_ids: Collection[str], turn_ids: Collection[str]) -> None:
        missing = {*note_ids, *turn_ids}
        if not self._bearing.isdisjoint(note_ids):
            self.given = None
            self._bearing.difference_update(note_ids)
        for id in turn_ids:
            self._recent.pop(id, None)
        for ids, statement, entries in (
            (note_ids, _SOME_NOTES, self._note_entries),
            (turn_ids, _SOME_TURNS, self._turn_entries),
        ):
            rows = [row for chunk in chunks(ids) for row in view.run(statement, ids=chunk)]
            for entry, vector in entries(iter(sorted(rows, key=lambda row: row.seq))):
                self.index.put(entry, vector)
                missing.discard(entry.id)
        for id in missing:
            self.index.drop(id)

    def _note_entries(self, rows: Iterator[Any]) -> Iterator[tuple[Entry, Vectors | None]]:
        for row in rows:
            note = note_of(row)
            if note.tier == Tier.STANDING or note.pin == Pin.ALWAYS or note.follows:
                self.given = None
                self._bearing.add(note.id)
            if (note.live or note.lapsed) and note.tier != Tier.STANDING:
                yield note.entry(), vector_of(row.vector)

    def _turn_entries(self, rows: Iterator[Any]) -> Iterator[tuple[Entry, Vectors | None]]:
        for row in rows:
            turn = turn_of(row)
            if turn.stage in RECENT and not turn.cleared:
                self._recent[turn.id] = (turn.exchange, turn.seq), turn.public()
            if turn.stage in self._stages and (entry := turn.entry()).text:
                yield entry, vector_of(row.vector)


class Indexes:
    """Keeps the most recently used ones, up to a number of indexes and of entries."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._followers: OrderedDict[tuple[str, bool], Follower] = OrderedDict()

    @contextmanager
    def current(self, view: View, *, with_bin: bool, committed: bool) -> Generator[Follower]:
        """`view` must not have read yet: a snapshot older than the lock could be older than the index."""
        name = (view.scope, with_bin)
        with self._lock:
            follower = self._followers[name] = self._followers.pop(name, None) or Follower(with_bin)
        with follower.lock:
            follower.catch_up(view, committed)
            yield follower
        with self._lock:
            entries = sum(len(kept.index) for kept in self._followers.values())
            while len(self._followers) > (1 if entries > MOST_ENTRIES else MOST_INDEXES):
                entries -= len(self._followers.popitem(last=False)[1].index)

    def discard(self, scope: str | None = None) -> None:
        """Lets go of one scope's indexes, or of all."""
        with self._lock:
            for name in [name for name in self._followers if scope in (None, name[0])]:
                del self._followers[name]
