"""Reading one scope, as one transaction sees it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property
from itertools import islice
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

import sqlalchemy as sa

from bide.memory.notes import Note
from bide.memory.settings import MemorySettings, settings_of
from bide.memory.store import tables
from bide.memory.store.records import (
    FOUNDING,
    NOTE_COLUMNS,
    PUBLIC_NOTE_COLUMNS,
    TURN_COLUMNS,
    NoteRecord,
    Stage,
    TurnRecord,
    new_id,
    note_of,
    oldest_first,
    public_note_of,
    turn_of,
)

T = TypeVar("T")
Condition = sa.ColumnElement[bool]
NOTE, TURN = tables.notes.c, tables.turns.c
# Spelled as their partial indexes are, or SQLite would not use those.
UNJUDGED = sa.literal_column("unjudged", sa.Boolean()) == sa.literal_column("TRUE", sa.Boolean())
UNMATCHED = sa.literal_column("unmatched", sa.Boolean()) == sa.literal_column("TRUE", sa.Boolean())
LINKED = sa.literal_column("follows", sa.Text()) != sa.literal_column("'[]'", sa.Text())
UNEMBEDDED = sa.and_(NOTE.vector.is_(None), NOTE.left_at.is_(None))
IN_ORDER = (TURN.exchange, TURN.seq)
NEWEST_FIRST = (TURN.exchange.desc(), TURN.seq.desc())


@dataclass(slots=True)
class State:
    """A scope's own row."""

    settings: str
    epoch: str = field(default_factory=new_id)
    """Tells a scope from an erased one of the same name."""
    revision: int = 0
    notes_revision: int = 0
    """The last revision that changed a note or the settings."""
    erasures: int = 0
    """Counts forgets and wipes. What a compactor read before one is not applied after it."""
    last_seq: int = 0
    live_tokens: int = 0
    fixed_tokens: int = 0
    bin_tokens: int = 0
    failures: int = 0
    retry_at: datetime | None = None
    last_error: str | None = None
    due_at: datetime | None = None
    """Until then, `settle` has nothing to do."""


SCOPE = sa.bindparam("of_scope", type_=sa.Text)
IDS = sa.bindparam("ids", type_=sa.Text, expanding=True)
STATE = sa.select(*(tables.scopes.c[field.name] for field in fields(State))).where(
    tables.scopes.c.scope == SCOPE
)
_NOTES = sa.select(*NOTE_COLUMNS).where(NOTE.scope == SCOPE)
_TURNS = sa.select(*TURN_COLUMNS).where(TURN.scope == SCOPE)
_NOTES_BY_ID = _NOTES.where(NOTE.id.in_(IDS))
_TURNS_BY_ID = _TURNS.where(TURN.id.in_(IDS))
_TURN_BY_ID = _TURNS.where(TURN.id == sa.bindparam("id"))
_UNDER_KEY = _NOTES.where(NOTE.key == sa.bindparam("key"))
_HOLDER = _UNDER_KEY.where(NOTE.left_at.is_(None))
_CITING = sa.select(tables.sources.c.note_id).where(
    tables.sources.c.scope == SCOPE, tables.sources.c.turn_id == sa.bindparam("turn_id")
)
_SEEN = sa.union_all(
    *(
        sa.select(table.c.id).where(table.c.scope == SCOPE, table.c.id.in_(IDS))
        for table in (tables.turns, tables.marks)
    )
)
_FIRST_UNREAD = _TURNS.where(TURN.stage == Stage.UNREAD.value).order_by(*IN_ORDER).limit(1)
_CONVERSATION = _TURNS.where(TURN.conversation == sa.bindparam("conversation"))
_EXCHANGE = _CONVERSATION.where(TURN.exchange == sa.bindparam("exchange")).order_by(TURN.seq)
_BEFORE = (
    _CONVERSATION.where(
        sa.tuple_(*IN_ORDER) < sa.tuple_(sa.bindparam("exchange"), sa.bindparam("seq")),
        TURN.stage != Stage.OPEN.value,
    )
    .order_by(*NEWEST_FIRST)
    .limit(sa.bindparam("limit"))
)


_ITSELF = tables.turns.alias()
_ITS = {
    name: sa.select(_ITSELF.c[name])
    .where(_ITSELF.c.scope == SCOPE, _ITSELF.c.id == sa.bindparam("id"))
    .scalar_subquery()
    for name in ("conversation", "exchange", "seq")
}
_UP_TO = (
    _TURNS.where(
        TURN.conversation == _ITS["conversation"],
        sa.tuple_(*IN_ORDER) <= sa.tuple_(_ITS["exchange"], _ITS["seq"]),
        (TURN.stage != Stage.OPEN.value) | (TURN.id == sa.bindparam("id")),
    )
    .order_by(*NEWEST_FIRST)
    .limit(sa.bindparam("limit"))
)


def key_starts(prefix: str) -> Condition:
    """A range, which uses the index on both databases where LIKE would not."""
    return (NOTE.key >= prefix) & (NOTE.key <= f"{prefix}\U0010ffff")


def chunks(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


class View:
    def __init__(self, connection: sa.Connection, scope: str, first_settings: str) -> None:
        self.connection = connection
        self.scope = scope
        self._first_settings = first_settings

    @cached_property
    def state(self) -> State:
        row = self.run(STATE).first()
        return State(*row) if row else State(self._first_settings, epoch="")

    @property
    def settings(self) -> MemorySettings:
        return settings_of(self.state.settings)

    def run(self, statement: sa.Executable, **values: object) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, {"of_scope": self.scope, **values})

    def notes(
        self, *where: Condition, order: Sequence[Any] = (NOTE.seq,), limit: int | None = None
    ) -> list[NoteRecord]:
        return self._notes(_NOTES.where(*where).order_by(*order).limit(limit))

    def public_notes(self, *where: Condition) -> list[Note]:
        """Oldest first, facts before gists."""
        # Sorted here: asked for an order, SQLite would pass over the index that serves the condition.
        rows = self.run(sa.select(*PUBLIC_NOTE_COLUMNS, NOTE.seq).where(NOTE.scope == SCOPE, *where)).all()
        notes = [public_note_of(row[:-1]) for row in sorted(rows, key=itemgetter(-1))]
        return sorted(notes, key=attrgetter("gist"))

    def notes_by_id(self, ids: Iterable[str]) -> list[NoteRecord]:
        """In the order asked, without those that do not exist."""
        wanted = list(dict.fromkeys(ids))
        found = {note.id: note for chunk in chunks(wanted) for note in self._notes(_NOTES_BY_ID, ids=chunk)}
        return [found[id] for id in wanted if id in found]

    def note(self, id: str) -> NoteRecord | None:
        return next(iter(self.notes_by_id([id])), None)

    def under(self, key: str) -> list[NoteRecord]:
        """Every note with this key, the bin included, oldest first."""
        return oldest_first(self._notes(_UNDER_KEY, key=key))

    def holder(self, key: str) -> NoteRecord | None:
        return next(iter(self._notes(_HOLDER, key=key)), None)

    def free_key(self, key: str) -> str:
        """The key, with a suffix if a live note holds it."""
        if key != FOUNDING and self.holder(key) is None:
            return key
        held = key_starts(f"{key}~"), NOTE.left_at.is_(None)
        taken = set(self.run(sa.select(NOTE.key).where(NOTE.scope == SCOPE, *held)).scalars())
        return next(free for n in range(2, len(taken) + 3) if (free := f"{key}~{n}") not in taken)

    def followers(self, id: str) -> list[NoteRecord]:
        """The notes that are linked to this one and come after it, unless they were replaced or withdrawn."""
        linked = self.notes(LINKED, NOTE.follows.contains(id, autoescape=True))
        return [note for note in linked if id in note.follows and (note.live or note.lapsed)]

    def citing(self, turn_id: str) -> list[NoteRecord]:
        ids = self.run(_CITING, turn_id=turn_id).scalars().all()
        return sorted(self.notes_by_id(ids), key=lambda note: note.seq)

    def turns(
        self, *where: Condition, order: Sequence[Any] = IN_ORDER, limit: int | None = None
    ) -> list[TurnRecord]:
        return self._turns(_TURNS.where(*where).order_by(*order).limit(limit))

    def turns_by_id(self, ids: Iterable[str]) -> list[TurnRecord]:
        wanted = list(dict.fromkeys(ids))
        found = {turn.id: turn for chunk in chunks(wanted) for turn in self._turns(_TURNS_BY_ID, ids=chunk)}
        return [found[id] for id in wanted if id in found]

    def turn(self, id: str) -> TurnRecord | None:
        return next(iter(self._turns(_TURN_BY_ID, id=id)), None)

    def first_unread(self) -> TurnRecord | None:
        return next(iter(self._turns(_FIRST_UNREAD)), None)

    def exchange(self, turn: TurnRecord) -> list[TurnRecord]:
        """The message that began the turn's exchange, and the replies to it."""
        return self._turns(_EXCHANGE, conversation=turn.conversation, exchange=turn.exchange)

    def with_replies(self, turn: TurnRecord) -> list[TurnRecord]:
        return [said for said in self.exchange(turn) if turn.id in (said.id, said.reply_to)]

    def before(self, conversation: str, exchange: int, seq: int, limit: int) -> list[TurnRecord]:
        """The finished turns that lead up to this place, oldest first."""
        return self._turns(_BEFORE, conversation=conversation, exchange=exchange, seq=seq, limit=limit)[::-1]

    def with_before(self, id: str, limit: int) -> tuple[TurnRecord | None, list[TurnRecord]]:
        """The turn, and what `before` gives for its place, in one statement."""
        found = self._turns(_UP_TO, id=id, limit=limit + 1)
        return next(iter(found), None), found[:0:-1]

    def seen(self, ids: Iterable[str]) -> set[str]:
        """Those that are a turn's, or were erased: a turn's, or an imported or forgotten note's."""
        return {id for chunk in chunks(ids) for id in self.run(_SEEN, ids=chunk).scalars()}

    def _notes(self, statement: sa.Executable, **values: object) -> list[NoteRecord]:
        return [note_of(row) for row in self.run(statement, **values)]

    def _turns(self, statement: sa.Executable, **values: object) -> list[TurnRecord]:
        return [turn_of(row) for row in self.run(statement, **values)]
