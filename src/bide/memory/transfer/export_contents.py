"""What of a scope goes into each format."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import Any

import sqlalchemy as sa

from bide.clock import zone
from bide.errors import Conflict
from bide.memory.notes import OWNER, Note
from bide.memory.store import tables
from bide.memory.store.records import ERASED, NoteRecord, TurnRecord
from bide.memory.store.rows import NOTE_COLUMNS, TURN_COLUMNS, note_json, note_of, turn_of
from bide.memory.store.view import IN_ORDER, NOTE, TURN, View
from bide.memory.transfer import export_shapes as shapes
from bide.memory.transfer.documents import OWN_FORMAT, OWN_VERSION

_CHATS = {"messages": shapes.messages, "chatgpt": shapes.chatgpt, "claude": shapes.claude}


def contents(view: View, format: str, now: datetime) -> Iterator[str]:
    if format == "bide":
        return _everything(view, now)
    if format in _CHATS:
        return _CHATS[format](_spoken(view, format))
    notes = _listed(view, format)
    if format == "markdown":
        return shapes.markdown(notes, zone(view.settings.timezone))
    return shapes.mem0(notes, view.scope) if format == "mem0" else shapes.mneno(notes, now)


def _everything(view: View, now: datetime) -> Iterator[str]:
    head = {
        "format": OWN_FORMAT,
        "version": OWN_VERSION,
        "exported_at": now.isoformat(),
        "settings": view.settings.to_json(),
    }
    lists = {
        "notes": (_portable(note_json(note)) for note in _notes(view)),
        "turns": map(_turn_json, _turns(view)),
        "forgotten": _marks(view),
    }
    return shapes.json_object(head, lists)


def _listed(view: View, format: str) -> list[Note]:
    """Only Mneno has a place for the bin. Each note is dated by when it was said."""
    notes = [replace(n, updated_at=n.said_at).public() for n in _notes(view) if n.live or format == "mneno"]
    if not notes:
        raise Conflict(f"There are no notes, and {format} holds nothing else.", "Export it as bide.")
    return notes


def _spoken(view: View, format: str) -> Iterator[TurnRecord]:
    """Without wake-ups and others' messages, which these formats would pass off as the owner's."""
    turns = (
        turn
        for turn in _turns(view)
        if turn.text.strip() not in ("", ERASED) and (turn.origin == OWNER or turn.role == "assistant")
    )
    if (first := next(turns, None)) is None:
        raise Conflict(f"There are no turns, and {format} holds no notes.", "Export it as bide or markdown.")
    return chain([first], turns)


def _notes(view: View) -> Iterator[NoteRecord]:
    yield from map(
        note_of,
        view.run(sa.select(*NOTE_COLUMNS).where(NOTE.scope == view.scope).order_by(NOTE.seq, NOTE.id)),
    )


def _turns(view: View) -> Iterator[TurnRecord]:
    rows = sa.select(*TURN_COLUMNS).where(TURN.scope == view.scope, ~TURN.cleared)
    yield from map(turn_of, view.run(rows.order_by(TURN.conversation, *IN_ORDER)))


def _marks(view: View) -> Iterator[str]:
    marks = tables.marks.c
    is_bookmark = marks.import_id.is_not(None) & marks.id.startswith(marks.import_id + ":")
    yield from view.run(
        sa.select(marks.id).where(marks.scope == view.scope, ~is_bookmark).order_by(marks.id)
    ).scalars()


def _turn_json(turn: TurnRecord) -> dict[str, Any]:
    values = {column.name: getattr(turn, column.name) for column in TURN_COLUMNS}
    moments = {name: value.isoformat() for name, value in values.items() if isinstance(value, datetime)}
    return _portable(values | moments)


def _portable(row: dict[str, Any]) -> dict[str, Any]:
    """In another store the rows belong to the import that brings them, and are ordered by their times."""
    return {name: value for name, value in row.items() if name not in ("import_id", "arrival", "undated")}
