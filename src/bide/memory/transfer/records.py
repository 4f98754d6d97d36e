"""What the readers find, in one shape for every format, and where it waits until all is read."""

import hashlib
import json
import re
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from bide.errors import StorageFailed, TooLarge
from bide.memory.notes import MemoryType, Role
from bide.memory.transfer import limits
from bide.memory.transfer.fields import clean, read_time
from bide.tokens import count_tokens

OWN_ID = re.compile("[0-9a-f]{32}")


class Skipped(Exception):
    """A record is passed over. The argument is the cause, in words that hold nothing from the file."""


class Item(NamedTuple):
    """A turn or a note without its words, which stay in the spool."""

    id: str
    tokens: int
    place: int
    at: datetime | None
    conversation: str = ""
    live: bool = False
    """It does not go to the bin."""


@dataclass(frozen=True, slots=True)
class Conversation:
    messages: list[Item]
    at: datetime | None = None
    """When it began, for messages that do not say."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """A note of another store."""

    format: str
    content: str
    source_id: str = ""
    created_at: datetime | None = None
    updated_at: datetime | None = None
    memory_type: MemoryType = MemoryType.SEMANTIC
    importance: float = 0.5
    tags: list[str] = field(default_factory=list[str])
    metadata: dict[str, Any] = field(default_factory=dict[str, Any])
    retired: str = ""
    """Why its store no longer counted it, if so: superseded, archived or expired."""
    user: str = ""


class Kept(NamedTuple):
    at: datetime | None
    retired: bool
    user: str
    place: int


@dataclass(slots=True)
class Findings:
    formats: set[str] = field(default_factory=set[str])
    conversations: list[Conversation] = field(default_factory=list[Conversation])
    loose: list[Item] = field(default_factory=list[Item])
    """Messages whose conversation has not ended yet."""
    entries: list[Kept] = field(default_factory=list[Kept])
    own: list[dict[str, Any]] = field(default_factory=list[dict[str, Any]])
    """The head of each bide export, with spool places for its rows."""
    skipped: Counter[str] = field(default_factory=Counter[str])
    warnings: list[str] = field(default_factory=list[str])

    def absorb(self, other: "Findings") -> None:
        self.formats |= other.formats
        self.conversations += other.conversations
        self.loose += other.loose
        self.entries += other.entries
        self.own += other.own
        self.skipped.update(other.skipped)
        self.warnings += other.warnings

    def end_conversation(self, at: datetime | None = None) -> None:
        if self.loose:
            self.conversations.append(Conversation(self.loose, at))
            self.loose = []


class Spool:
    """Holds records in a private file without a name, which is gone when it closes or the process dies."""

    def __init__(self, zone: tzinfo, now: datetime) -> None:
        self.zone = zone
        self.now = now
        self.unclear_times = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._end = 0
        self._records = 0

    def close(self) -> None:
        self._file.close()

    def time(self, value: object) -> datetime | None:
        """A time in the future is no time: it would outrank all that the owner says until then."""
        moment = read_time(value, self.zone)
        if moment is not None and moment <= self.now:
            return moment
        self.unclear_times += value not in (None, "", 0)
        return None

    def put(self, value: object) -> int:
        self._records += 1
        if self._records > limits.RECORDS:
            raise TooLarge(
                f"There are more than {limits.RECORDS:,} messages and notes.", "Import it in parts."
            )
        line = json.dumps(value, ensure_ascii=False).encode() + b"\n"
        try:
            self._file.write(line)
        except OSError as error:
            raise StorageFailed(
                f"The temporary folder cannot hold the import: {error.strerror}.",
                "Free some space there, or set TMPDIR to another folder.",
            ) from error
        self._end += len(line)
        return self._end - len(line)

    def get(self, place: int) -> Any:
        """Only once everything has been put."""
        self._file.seek(place)
        return json.loads(self._file.readline())

    def message(self, role: Role, text: str, time: object, source_id: str, speaker: str = "") -> Item:
        if len(text) > limits.MESSAGE_CHARS:
            raise Skipped(f"message of more than {limits.MESSAGE_CHARS:,} characters")
        if not (text := clean(text)):
            raise Skipped("message without text")
        at = self.time(time)
        # bide's own ids come back from its exports, and are what its marks of the forgotten go by.
        id = source_id if OWN_ID.fullmatch(source_id) else fingerprint(source_id, role, text, at)
        return Item(id, count_tokens(text), self.put([role, text, clean(speaker)[:100]]), at)

    def keep(self, entry: Entry) -> Kept:
        if len(entry.content) > limits.NOTE_CHARS:
            raise Skipped(f"note of more than {limits.NOTE_CHARS:,} characters")
        if not (content := clean(entry.content)):
            raise Skipped("note without text")
        values: dict[str, Any] = {name: getattr(entry, name) for name in Entry.__slots__}
        values["content"] = content
        for name in ("created_at", "updated_at"):
            values[name] = values[name] and values[name].isoformat()
        return Kept(entry.updated_at or entry.created_at, bool(entry.retired), entry.user, self.put(values))

    def entry(self, place: int) -> Entry:
        values = self.get(place)
        for name in ("created_at", "updated_at"):
            values[name] = values[name] and datetime.fromisoformat(values[name])
        values["memory_type"] = MemoryType(values["memory_type"])
        return Entry(**values)


def fingerprint(*parts: object) -> str:
    """An id that is the same whenever the same record is imported."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]
