"""Notes and turns as other tools write them. Each function yields the text of one file, piece by piece."""

import json
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import groupby
from typing import Any

from bide.memory.notes import MemoryType, Note, Tier
from bide.memory.store.records import TurnRecord
from bide.memory.transfer.markdown import id_comment
from bide.memory.transfer.stores import MNENO_FORMAT, MNENO_VERSION

SITTING_GAP = timedelta(hours=6)
"""The thread has no conversations of its own. A silence this long ends one."""

_MARKUP = re.compile(r"[\\`*~<\[]|(?<![^\W_])_|_(?![^\W_])|^[#>+-]")
_NUMBERING = re.compile(r"^(\d+)([.)] )")


def json_array(items: Iterable[object]) -> Iterator[str]:
    yield "["
    for index, item in enumerate(items):
        yield ("\n" if index == 0 else ",\n") + json.dumps(item, ensure_ascii=False)
    yield "\n]"


def json_object(head: Mapping[str, object], lists: Mapping[str, Iterable[object]]) -> Iterator[str]:
    yield json.dumps(head, ensure_ascii=False)[:-1]
    for name, items in lists.items():
        yield f',\n"{name}": '
        yield from json_array(items)
    yield "}\n"


def markdown(notes: Sequence[Note], zone: tzinfo) -> Iterator[str]:
    yield "# Memory\n"
    in_order = sorted(notes, key=lambda note: note.updated_at)
    for day, group in groupby(in_order, lambda note: note.updated_at.astimezone(zone).date()):
        yield f"\n## {day}\n\n"
        for note in group:
            line = _MARKUP.sub(r"\\\g<0>", " ".join(_attributed(note).split()))
            yield "- " + _NUMBERING.sub(r"\1\\\2", line) + f" {id_comment(note.id)}\n"


def mem0(notes: Sequence[Note], user: str) -> Iterator[str]:
    results = (
        {
            "id": note.id,
            "memory": _attributed(note),
            "user_id": user,
            "categories": note.tags,
            "metadata": dict(note.metadata),
            "created_at": note.created_at.isoformat(),
            "updated_at": note.updated_at.isoformat(),
        }
        for note in notes
    )
    return json_object({"count": len(notes), "next": None, "previous": None}, {"results": results})


def mneno(notes: Sequence[Note], now: datetime) -> Iterator[str]:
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
            "created_at": note.created_at.isoformat(),
            "updated_at": note.updated_at.isoformat(),
        }
        for note in notes
    )
    head = {"format": MNENO_FORMAT, "version": MNENO_VERSION, "exported_at": now.isoformat()}
    return json_object(head | {"memory_count": len(notes)}, {"memories": memories})


def messages(turns: Iterable[TurnRecord]) -> Iterator[str]:
    return json_array(
        {"id": turn.id, "role": turn.role, "content": turn.text, "created_at": turn.at.isoformat()}
        | ({"name": turn.speaker} if turn.speaker else {})
        for turn in turns
    )


def chatgpt(turns: Iterable[TurnRecord]) -> Iterator[str]:
    return json_array(map(_chatgpt_conversation, _sittings(turns)))


def claude(turns: Iterable[TurnRecord]) -> Iterator[str]:
    return json_array(map(_claude_conversation, _sittings(turns)))


def _chatgpt_conversation(turns: list[TurnRecord]) -> dict[str, Any]:
    root = _uuid(f"root of {turns[0].id}")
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


def _claude_conversation(turns: list[TurnRecord]) -> dict[str, Any]:
    return {
        "uuid": _uuid(f"root of {turns[0].id}"),
        "name": f"{turns[0].at:%Y-%m-%d}",
        "created_at": turns[0].at.isoformat(),
        "updated_at": turns[-1].at.isoformat(),
        "chat_messages": [
            {
                "uuid": turn.id,
                "sender": "human" if turn.role == "user" else "assistant",
                "text": turn.text,
                "content": [{"type": "text", "text": turn.text}],
                "created_at": turn.at.isoformat(),
                "updated_at": turn.at.isoformat(),
                "attachments": [],
                "files": [],
            }
            | ({"speaker": turn.speaker} if turn.speaker else {})
            for turn in turns
        ],
    }


def _sittings(turns: Iterable[TurnRecord]) -> Iterator[list[TurnRecord]]:
    sitting: list[TurnRecord] = []
    for turn in turns:
        last = sitting[-1] if sitting else turn
        if turn.conversation != last.conversation or turn.at - last.at >= SITTING_GAP:
            yield sitting
            sitting = []
        sitting.append(turn)
    if sitting:
        yield sitting


def _attributed(note: Note) -> str:
    """These formats have no field for the speaker, without whom "I" would be the wrong person."""
    return f"{note.speaker}: {note.content}" if note.speaker else note.content


def _uuid(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"bide:{name}"))
