"""Chooses what of a memory each format can hold, and writes it to a file or a stream, whole or not at all."""

import io
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from itertools import chain, groupby
from pathlib import Path
from typing import IO, Any, cast

import sqlalchemy as sa

from bide.clock import zone
from bide.errors import Conflict, InvalidRequest, StorageFailed
from bide.memory import arguments
from bide.memory.notes import OWNER, MemoryType, Note, Tier
from bide.memory.store import tables
from bide.memory.store.records import (
    ERASED,
    NOTE_COLUMNS,
    TURN_COLUMNS,
    NoteRecord,
    TurnRecord,
    note_of,
    turn_of,
)
from bide.memory.store.scope import Scope
from bide.memory.store.view import IN_ORDER, NOTE, TURN, View
from bide.memory.transfer import native, stores
from bide.memory.transfer.files import local_path

FORMATS = ("bide", "markdown", "mem0", "mneno", "messages", "chatgpt", "claude")

_LOCAL_COLUMNS = ("import_id", "arrival", "undated")
"""In another store the rows belong to the import that brings them, and are ordered by their times."""
_SILENCE = timedelta(hours=6)
_MARKUP = re.compile(r"[\\`*~<\[]|(?<![^\W_])_|_(?![^\W_])|^[#>+-]")
_NUMBERING = re.compile(r"^(\d+)([.)] )")


def export_to(
    scope: Scope, target: str | os.PathLike[str] | IO[bytes] | IO[str], format: str = "bide"
) -> None:
    """Writes one moment's memory as UTF-8. A file is replaced at a stroke, and only its owner may read it."""
    format = arguments.instance("format", format, str).lower()
    if format not in FORMATS:
        raise arguments.refusal("format", f"one of {', '.join(FORMATS)}", format)
    if hasattr(target, "write"):
        _to_stream(scope, cast("IO[bytes]", target), format)
        return
    path = local_path(cast(str, target)).resolve()
    try:
        _refuse_to_replace(scope, path)
        _to_file(scope, path, format)
    except OSError as error:
        raise StorageFailed(
            f"The export cannot be written to {str(path)!r}: {error.strerror}.",
            "Choose a folder that exists, has space and may be written to.",
        ) from error


def _refuse_to_replace(scope: Scope, path: Path) -> None:
    database = scope.store.database
    own = Path(database.url.database or ":memory:").resolve()
    is_store = database.is_sqlite and str(path) in (str(own), f"{own}-wal", f"{own}-shm")
    if is_store or (path.exists() and not path.is_file()):
        what = "this memory's own database" if is_store else "a folder or a device"
        raise InvalidRequest(f"{str(path)!r} is {what}.", "Name a file to export to.", value=str(path))


def _to_file(scope: Scope, path: Path, format: str) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".bide-export-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            _write(scope, file, format)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _to_stream(scope: Scope, stream: IO[bytes], format: str) -> None:
    # A slow reader must not keep the database's snapshot open: `forget` waits for it to close.
    with tempfile.TemporaryFile() as draft:
        _write(scope, draft, format)
        draft.seek(0)
        if isinstance(stream, io.TextIOBase):
            cast("IO[str]", stream).writelines(line.decode() for line in draft)
        else:
            shutil.copyfileobj(draft, stream)


def _write(scope: Scope, file: IO[bytes], format: str) -> None:
    with scope.read() as view:
        file.writelines(piece.encode() for piece in _pieces(view, format, scope.store.now()))


def _pieces(view: View, format: str, now: datetime) -> Iterator[str]:
    match format:
        case "bide":
            return _as_bide(view, now)
        case "markdown":
            return as_markdown(_listed(view, format), zone(view.settings.timezone))
        case "mem0":
            return _as_mem0(_listed(view, format), view.scope)
        case "mneno":
            return _as_mneno(_listed(view, format), now)
        case "messages":
            return _json_array(map(_message, _spoken(view, format)))
        case _:
            shaped = _chatgpt_chat if format == "chatgpt" else _claude_chat
            return _json_array(map(shaped, _conversations(_spoken(view, format))))


def _listed(view: View, format: str) -> list[Note]:
    """Only Mneno has a place for the bin. Each note is dated by when it was said."""
    notes = [
        replace(n, updated_at=n.said_at).public() for n in _all_notes(view) if n.live or format == "mneno"
    ]
    if not notes:
        raise Conflict(f"There are no notes, and {format} holds nothing else.", "Export it as bide.")
    return notes


def _spoken(view: View, format: str) -> Iterator[TurnRecord]:
    """These formats cannot mark a turn, so whatever reads them takes notes of every one, as the owner's.

    That leaves out wake-ups, others' messages, and what is private, off the record or undone.
    """
    turns = (
        turn
        for turn in _all_turns(view)
        if turn.text.strip() not in ("", ERASED) and not turn.off_record
        if turn.origin == OWNER or turn.role == "assistant"
    )
    if (first := next(turns, None)) is None:
        raise Conflict(
            f"There are no turns for {format}, and it holds no notes.", "Export it as bide or markdown."
        )
    return chain([first], turns)


def _all_notes(view: View) -> Iterator[NoteRecord]:
    rows = sa.select(*NOTE_COLUMNS).where(NOTE.scope == view.scope)
    yield from map(note_of, view.run(rows.order_by(NOTE.seq, NOTE.id)))


def _all_turns(view: View) -> Iterator[TurnRecord]:
    rows = sa.select(*TURN_COLUMNS).where(TURN.scope == view.scope, ~TURN.cleared)
    yield from map(turn_of, view.run(rows.order_by(TURN.conversation, *IN_ORDER)))


def _marks(view: View) -> Iterator[str]:
    marks = tables.marks.c
    is_bookmark = marks.import_id.is_not(None) & marks.id.startswith(marks.import_id + ":")
    ids = sa.select(marks.id).where(marks.scope == view.scope, ~is_bookmark)
    yield from view.run(ids.order_by(marks.id)).scalars()


def _as_bide(view: View, now: datetime) -> Iterator[str]:
    head = {"format": native.FORMAT, "version": native.VERSION, "exported_at": now}
    lists = {
        "notes": (_row(note, NOTE_COLUMNS) for note in _all_notes(view)),
        "turns": (_row(turn, TURN_COLUMNS) for turn in _all_turns(view)),
        "forgotten": _marks(view),
    }
    return _json_object(head | {"settings": view.settings.to_json()}, lists)


def _row(record: NoteRecord | TurnRecord, columns: Iterable[sa.ColumnClause[Any]]) -> dict[str, Any]:
    return {c.name: getattr(record, c.name) for c in columns if c.name not in _LOCAL_COLUMNS}


def as_markdown(notes: Sequence[Note], zone: tzinfo) -> Iterator[str]:
    """Each note ends with its id, so that an import can tell if it has been forgotten since."""
    yield "# Memory\n"
    in_order = sorted(notes, key=lambda note: note.updated_at)
    for day, group in groupby(in_order, lambda note: note.updated_at.astimezone(zone).date()):
        yield f"\n## {day}\n\n"
        for note in group:
            line = _MARKUP.sub(r"\\\g<0>", " ".join(_attributed(note).split()))
            yield "- " + _NUMBERING.sub(r"\1\\\2", line) + f" <!-- bide:{note.id} -->\n"


def _as_mem0(notes: Sequence[Note], user: str) -> Iterator[str]:
    results = (
        {
            "id": note.id,
            "memory": _attributed(note),
            "user_id": user,
            "categories": note.tags,
            "metadata": dict(note.metadata),
            "created_at": note.created_at,
            "updated_at": note.updated_at,
        }
        for note in notes
    )
    return _json_object({"count": len(notes), "next": None, "previous": None}, {"results": results})


def _as_mneno(notes: Sequence[Note], now: datetime) -> Iterator[str]:
    memories = (
        {
            "id": note.id,
            "content": _attributed(note),
            # Mneno has no procedural type.
            "memory_type": "operational" if note.memory_type is MemoryType.PROCEDURAL else note.memory_type,
            "importance": note.importance,
            "tags": note.tags,
            "metadata": dict(note.metadata),
            "status": "archived" if note.tier is Tier.FADED else "active",
            "superseded_by": None,
            "created_at": note.created_at,
            "updated_at": note.updated_at,
        }
        for note in notes
    )
    head = {"format": stores.MNENO, "version": stores.MNENO_VERSION, "exported_at": now}
    return _json_object(head | {"memory_count": len(notes)}, {"memories": memories})


def _message(turn: TurnRecord) -> dict[str, Any]:
    speaker = {"name": turn.speaker} if turn.speaker else {}
    return {"id": turn.id, "role": turn.role, "content": turn.text, "created_at": turn.at, **speaker}


def _chatgpt_chat(turns: list[TurnRecord]) -> dict[str, Any]:
    root = _conversation_id(turns)
    last: dict[str, Any] = {"id": root, "message": None, "parent": None, "children": []}
    mapping = {root: last}
    for turn in turns:
        message: dict[str, Any] = {
            "id": turn.id,
            "author": {"role": turn.role, "name": turn.speaker, "metadata": {}},
            "create_time": turn.at.timestamp(),
            "content": {"content_type": "text", "parts": [turn.text]},
            "status": "finished_successfully",
            "metadata": {},
            "recipient": "all",
        }
        last["children"].append(turn.id)
        last = mapping[turn.id] = {"id": turn.id, "message": message, "parent": last["id"], "children": []}
    return {
        "id": root,
        "conversation_id": root,
        "title": f"{turns[0].at:%Y-%m-%d}",
        "create_time": turns[0].at.timestamp(),
        "update_time": turns[-1].at.timestamp(),
        "mapping": mapping,
        "current_node": last["id"],
    }


def _claude_chat(turns: list[TurnRecord]) -> dict[str, Any]:
    return {
        "uuid": _conversation_id(turns),
        "name": f"{turns[0].at:%Y-%m-%d}",
        "created_at": turns[0].at,
        "updated_at": turns[-1].at,
        "chat_messages": [
            {
                "uuid": turn.id,
                "sender": "human" if turn.role == "user" else "assistant",
                "text": turn.text,
                "content": [{"type": "text", "text": turn.text}],
                "created_at": turn.at,
                "updated_at": turn.at,
                "attachments": [],
                "files": [],
            }
            | ({"speaker": turn.speaker} if turn.speaker else {})
            for turn in turns
        ],
    }


def _conversations(turns: Iterable[TurnRecord]) -> Iterator[list[TurnRecord]]:
    """The thread has no conversations of its own, so a long silence ends one."""
    held: list[TurnRecord] = []
    for turn in turns:
        if held and (turn.conversation != held[-1].conversation or turn.at - held[-1].at >= _SILENCE):
            yield held
            held = []
        held.append(turn)
    if held:
        yield held


def _conversation_id(turns: list[TurnRecord]) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"bide:root of {turns[0].id}"))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=datetime.isoformat)


def _json_array(items: Iterable[object]) -> Iterator[str]:
    yield "["
    for index, item in enumerate(items):
        yield ("\n" if index == 0 else ",\n") + _json(item)
    yield "\n]"


def _json_object(head: Mapping[str, object], lists: Mapping[str, Iterable[object]]) -> Iterator[str]:
    yield _json(head)[:-1]
    for name, items in lists.items():
        yield f',\n"{name}": '
        yield from _json_array(items)
    yield "}\n"


def _attributed(note: Note) -> str:
    """For formats with no field for the speaker, without whom "I" would be the wrong person."""
    return f"{note.speaker}: {note.content}" if note.speaker else note.content
