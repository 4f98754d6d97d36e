"""Notes and turns with the bookkeeping that callers never see, and their form as rows and as JSON."""

import json
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from bide.clock import let_others_pass
from bide.memory.compaction.merging import fingerprint
from bide.memory.embedder import Vectors, shared_embedder
from bide.memory.notes import MemoryType, Note, Role, Tier, Turn
from bide.memory.recall import Entry, embedded_text
from bide.memory.store import tables
from bide.tokens import count_tokens

FOUNDING = "founding"
"""The key of the founding instruction."""
THREAD = ""
"""The conversation of every turn that was not imported."""
ERASED = "[forgotten]"
"""The text of a turn that `forget` left nothing of."""
Silence = Literal["off_record", "private", "undone"]
"""Why a turn is off the record. It stands in a claim in place of a note's id."""
_SILENCES: dict[str, Silence] = {why.replace("_", "-"): why for why in get_args(Silence)}


def new_id() -> str:
    return uuid.uuid4().hex


class Pin(StrEnum):
    EARNED = "earned"
    ASKED = "asked"
    ALWAYS = "always"
    """By the `always_remember` list."""


class Exit(StrEnum):
    EXPIRED = "expired"
    DISCARDED = "discarded"
    EVICTED = "evicted"
    MERGED = "merged"
    REPLACED = "replaced"
    WITHDRAWN = "withdrawn"


LAPSED = (Exit.EXPIRED, Exit.DISCARDED, Exit.EVICTED)
"""The exits of a note that may well be true still."""


class Stage(StrEnum):
    """A turn passes through these in order. An imported one is stored only once it is BINNED."""

    OPEN = "open"
    UNREAD = "unread"
    READ = "read"
    BINNED = "binned"


class Said(NamedTuple):
    """When something was said. Of two values, the one said later stands."""

    at: datetime
    arrival: int | None
    """Its place among all that reached memory, or None if the caller gave its time."""

    def after(self, other: "Said") -> bool:
        """A clock can be set back, so the order of arrival decides where both have one."""
        if self.arrival is None or other.arrival is None:
            return self.at > other.at
        return self.arrival > other.arrival


@dataclass(frozen=True, slots=True, kw_only=True)
class NoteRecord(Note):
    said_at: datetime
    """When its value was last stated."""
    arrival: int | None = None
    """The `Said.arrival` of the last words that stated or ended it."""
    timer_from: datetime
    """When its timer starts, should it be fading."""
    seq: int = 0
    pin: Pin | None = None
    role: Role = "user"
    asked: str = ""
    position: int | None = None
    left_at: datetime | None = None
    left_from: Tier | None = None
    exit: Exit | None = None
    ended_at: datetime | None = None
    """When it was said to hold no longer."""
    successor: str | None = None
    """The note that replaced it, or that it was merged into."""
    import_id: str | None = None
    unmatched: bool = True
    """`settle` has not looked for its duplicates yet."""
    unjudged: bool = False
    """It was made before memory knew what lasts, and `settle` has yet to read it again."""

    @property
    def live(self) -> bool:
        return self.tier != Tier.FADED

    @property
    def said(self) -> Said:
        """When it was last stated, or else said to hold no longer."""
        return Said(self.ended_at or self.said_at, self.arrival)

    @property
    def lapsed(self) -> bool:
        return self.exit in LAPSED

    @property
    def fixed(self) -> bool:
        """The budget cannot remove it."""
        return self.tier == Tier.STANDING or (self.tier == Tier.PINNED and self.pin != Pin.EARNED)

    @property
    def tokens(self) -> int:
        return count_tokens(self.content)

    def public(self) -> Note:
        shown = {name: getattr(self, name) for name in _NOTE_FIELDS}
        shown["deliberate"] = self.tier == Tier.PINNED and self.fixed
        return Note(**shown)

    def binned(self, exit: Exit, reason: str, now: datetime, successor: str | None = None) -> "NoteRecord":
        return replace(
            self,
            tier=Tier.FADED,
            left_from=self.left_from or self.tier,
            left_at=now,
            exit=exit,
            reason=reason,
            successor=successor,
            expires_at=None,
            unmatched=False,
        )

    def entry(self) -> Entry:
        return Entry(
            id=self.id,
            text=self.content,
            kind="gist" if self.gist else "fact",
            key=self.key,
            tier=self.tier,
            at=self.said_at,
            role=self.role,
            speaker=self.speaker,
            origin=self.origin,
            sources=self.sources,
            tags=self.tags,
            metadata=self.metadata,
            importance=self.importance,
            position=self.position,
            asked=self.asked,
            expired=self.lapsed,
            taste=self.memory_type == MemoryType.PREFERENCE,
            follows=self.follows,
            imported=self.imported_from is not None,
        )


class Claim(NamedTuple):
    """A passage of a turn that a note took up, so that no gist repeats it."""

    note_id: str
    span: str
    retired: bool = False
    """What it says was replaced or withdrawn, so recall leaves it out."""


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnRecord(Turn):
    stage: Stage
    stored_at: datetime
    seq: int
    exchange: int
    """The `seq` of the message that began the exchange. Turns are in order of (exchange, seq)."""
    undated: bool | None = None
    """Its time is the clock's, since the caller gave none."""
    conversation: str = THREAD
    asked: str = ""
    claims: tuple[Claim, ...] = ()
    left_at: datetime | None = None
    cleared: bool = False
    """The thread was cleared before the compactor had read it. It is deleted then."""
    crashes: int = 0
    """How often a compactor has raised an unforeseen error on it."""
    import_id: str | None = None
    imported_from: str | None = None

    def public(self) -> Turn:
        shown = {name: getattr(self, name) for name in _TURN_FIELDS}
        shown["finished"] = self.stage != Stage.OPEN
        shown["private"] = self.silence == "private"
        return Turn(**shown)

    @property
    def said(self) -> Said:
        return Said(self.at, self.seq if self.undated else None)

    @property
    def silence(self) -> Silence | None:
        return next((_SILENCES[claim.note_id] for claim in self.claims if claim.note_id in _SILENCES), None)

    @property
    def off_record(self) -> bool:
        """No compactor reads it, and recall does not find it."""
        return self.silence is not None

    def struck(self, why: Silence = "off_record") -> "TurnRecord":
        """The same turn, off the record."""
        return replace(self, claims=(Claim(why.replace("_", "-"), ""),))

    @property
    def standing_text(self) -> str:
        """The text without what was retired since."""
        text = "" if self.text == ERASED or self.off_record else self.text
        for span in sorted({claim.span for claim in self.claims if claim.retired}, key=len, reverse=True):
            text = text.replace(span, "")
        return text.strip() if text == self.text or any(map(str.isalnum, text)) else ""

    def entry(self) -> Entry:
        return Entry(
            id=self.id,
            text=self.standing_text,
            kind="turn",
            tier=Tier.FADED if self.stage == Stage.BINNED else Tier.RECENT,
            at=self.at,
            role=self.role,
            speaker=self.speaker,
            origin=self.origin,
            sources=(self.id,),
            metadata=self.metadata,
            position=self.seq,
            asked=self.asked,
            imported=self.imported_from is not None,
        )


def oldest_first(notes: Iterable[NoteRecord]) -> list[NoteRecord]:
    """By time, and then those that have an order of arrival swap places to follow it."""
    found = sorted(notes, key=lambda note: (note.said_at, note.left_at or note.said_at, note.seq))
    arrived = iter(sorted((note for note in found if note.arrival), key=lambda n: (n.arrival, n.live)))
    return [next(arrived) if note.arrival else note for note in found]


_NOTE_FIELDS = [field.name for field in fields(Note)]
_TURN_FIELDS = [field.name for field in fields(Turn)]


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
            let_others_pass()
            embedder = shared_embedder()
            self._made[text] = embedder and embedder.embed([text])[0].astype(_STORED).tobytes()
        return self._made[text]


def vector_of(stored: bytes | None) -> Vectors | None:
    return np.frombuffer(stored, _STORED).astype(np.float32) if stored else None
