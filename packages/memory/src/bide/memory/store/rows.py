"""Records as rows and as JSON, and back."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

import numpy as np

from bide.memory.compaction.merging import fingerprint
from bide.memory.embedder import Vectors, shared_embedder
from bide.memory.notes import MemoryType, Note, Tier
from bide.memory.recall import Entry, embedded_text
from bide.memory.store import tables
from bide.memory.store.records import Claim, Exit, NoteRecord, Pin, Stage, TurnRecord
from bide.tokens import count_tokens

_NOTE_NAMES = [field.name for field in fields(NoteRecord) if field.name in tables.notes.c]
_TURN_NAMES = [field.name for field in fields(TurnRecord) if field.name in tables.turns.c]
NOTE_COLUMNS = [tables.notes.c[name] for name in _NOTE_NAMES]
TURN_COLUMNS = [tables.turns.c[name] for name in _TURN_NAMES]

_PUBLIC_NOTE_NAMES = [field.name for field in fields(Note) if field.name in tables.notes.c]
PUBLIC_NOTE_COLUMNS = [tables.notes.c[name] for name in (*_PUBLIC_NOTE_NAMES, "pin")]

_JSON = ("tags", "metadata", "sources", "related_memory_ids", "follows")
_ENUMS = {"tier": Tier, "left_from": Tier, "memory_type": MemoryType, "pin": Pin, "exit": Exit}
_MOMENTS = ("created_at", "updated_at", "said_at", "timer_from", "expires_at", "left_at", "ended_at")

_STORED = np.dtype("<f2")


def encode(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _twin_hash(note: NoteRecord) -> int:
    """Equal for any two notes that may merge."""
    return int(fingerprint(note.content)[:15], 16)


def note_row(note: NoteRecord) -> dict[str, Any]:
    row = {name: getattr(note, name) for name in _NOTE_NAMES}
    row |= {name: encode(row[name]) for name in _JSON}
    row |= {name: str(row[name]) for name in _ENUMS if row[name] is not None}
    return row | {"tokens": note.tokens, "fingerprint": _twin_hash(note) if note.live else None}


def note_of(row: Sequence[Any]) -> NoteRecord:
    """`row` starts with NOTE_COLUMNS."""
    return _typed(_parsed(_NOTE_NAMES, row))


def public_note_of(row: Sequence[Any]) -> Note:
    """From PUBLIC_NOTE_COLUMNS. A long listing is several times quicker without records in between."""
    values = _parsed(_PUBLIC_NOTE_NAMES, row)
    values["tier"], values["memory_type"] = Tier(values["tier"]), MemoryType(values["memory_type"])
    return Note(**values, deliberate=values["tier"] == Tier.PINNED and row[-1] != Pin.EARNED)


def _parsed(names: Sequence[str], row: Sequence[Any]) -> dict[str, Any]:
    values = dict(zip(names, row, strict=False))
    for name in _JSON:
        text = values[name]
        values[name] = [] if text == "[]" else {} if text == "{}" else json.loads(text)
    return values


def note_json(note: NoteRecord) -> dict[str, Any]:
    values = {name: getattr(note, name) for name in _NOTE_NAMES}
    return values | {name: values[name].isoformat() for name in _MOMENTS if values[name]}


def note_from_json(values: dict[str, Any]) -> NoteRecord:
    return _typed(values | {name: datetime.fromisoformat(values[name]) for name in _MOMENTS if values[name]})


def _typed(values: dict[str, Any]) -> NoteRecord:
    for name, kind in _ENUMS.items():
        if values[name] is not None:
            values[name] = kind(values[name])
    return NoteRecord(**values)


def turn_tokens(turn: TurnRecord) -> int:
    return count_tokens(turn.text) + (0 if turn.payload is None else count_tokens(encode(turn.payload)))


def turn_row(turn: TurnRecord) -> dict[str, Any]:
    return {name: getattr(turn, name) for name in _TURN_NAMES} | {
        "stage": str(turn.stage),
        "claims": encode(turn.claims),
        "payload": encode(turn.payload),
        "metadata": encode(turn.metadata),
        "tokens": turn_tokens(turn),
    }


def turn_of(row: Sequence[Any]) -> TurnRecord:
    """`row` starts with TURN_COLUMNS."""
    values = dict(zip(_TURN_NAMES, row, strict=False))
    values["stage"] = Stage(values["stage"])
    values["claims"] = tuple(Claim(*claim) for claim in json.loads(values["claims"]))
    values["payload"], values["metadata"] = json.loads(values["payload"]), json.loads(values["metadata"])
    return TurnRecord(**values)


class Embeddings:
    """Embeds each text once. Made before a transaction, it keeps the slow part outside of it."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._made: dict[str, bytes | None] = {}
        for entry in entries:
            self.of(entry)

    def of(self, entry: Entry) -> bytes | None:
        """None without the embedding model."""
        return self.of_text(embedded_text(entry)) if entry.text else None

    def of_text(self, text: str) -> bytes | None:
        if text not in self._made:
            embedder = shared_embedder()
            self._made[text] = embedder and embedder.embed([text])[0].astype(_STORED).tobytes()
        return self._made[text]


def vector_of(stored: bytes | None) -> Vectors | None:
    return np.frombuffer(stored, _STORED).astype(np.float32) if stored else None
