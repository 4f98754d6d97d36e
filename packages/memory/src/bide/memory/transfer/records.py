"""What the readers find, in one shape for every format, and where it waits until all is read."""

import hashlib
import json
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, WrapValidator
from pydantic_core import PydanticUseDefault

from bide.clock import let_others_pass
from bide.errors import StorageFailed, TooLarge
from bide.memory.arguments import storable
from bide.memory.notes import MemoryType, Role
from bide.memory.transfer import ID_PREFIX
from bide.memory.transfer.cleaning import clean
from bide.memory.transfer.json_stream import as_list, as_object
from bide.text.dates import read_time
from bide.text.secrets import mask
from bide.tokens import count_tokens

RECORDS = 2_000_000
MESSAGE_CHARS = 100_000
NOTE_CHARS = 8_000

ORIGIN = "import"
"""The origin of notes that another tool wrote. They never pin or replace anything of the owner's."""
OWN_ID = re.compile("[0-9a-f]{32}")

Tick = Callable[[], object]
"""Long work calls it often, outside any transaction."""


class Skipped(Exception):
    """A record is passed over. The argument is the cause, in words that hold nothing from the file."""


class Item(NamedTuple):
    """A turn or a note without its words, which stay in the spool. An entry's id and size are found later."""

    id: str
    tokens: int
    place: int
    at: datetime | None
    conversation: str = ""
    live: bool = False
    """It does not go to the bin."""
    file: str = ""


@dataclass(frozen=True, slots=True)
class Conversation:
    messages: list[Item]
    at: datetime | None = None
    """When it began, for messages that do not say."""


def _or_default(value: object, validate: Callable[[object], object]) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise PydanticUseDefault from None


def _tags(value: object) -> list[str]:
    return list(dict.fromkeys(filter(None, (clean(tag) for tag in as_list(value) if isinstance(tag, str)))))


class Entry(BaseModel, defer_build=True):
    """A note of another store. A detail that makes no sense gets its default, so that the note is kept."""

    format: str
    content: Annotated[str, BeforeValidator(clean)]
    without_lead_in: str = ""
    """What it says under its two nearest subjects alone, if that is less. Earlier imports stored it so."""
    source_id: str = ""
    created_at: datetime | None = None
    updated_at: datetime | None = None
    memory_type: Annotated[MemoryType, WrapValidator(_or_default)] = MemoryType.SEMANTIC
    importance: Annotated[float, Field(ge=0, le=1), WrapValidator(_or_default)] = 0.5
    tags: Annotated[list[str], BeforeValidator(_tags)] = []
    metadata: Annotated[dict[str, Any], BeforeValidator(as_object)] = {}
    retired: str = ""
    """Why its store no longer counted it, if so: superseded, merged, archived, deleted or expired."""
    user: str = ""


@dataclass(slots=True)
class Findings:
    formats: set[str] = field(default_factory=set[str])
    conversations: list[Conversation] = field(default_factory=list[Conversation])
    loose: list[Item] = field(default_factory=list[Item])
    """Messages whose conversation has not ended yet."""
    entries: list[Item] = field(default_factory=list[Item])
    own: list[dict[str, Any]] = field(default_factory=list[dict[str, Any]])
    """The head of each bide export, with spool places for its rows."""
    users: set[str] = field(default_factory=set[str])
    """Whose notes a mem0 dump holds."""
    skipped: Counter[str] = field(default_factory=Counter[str])
    warnings: list[str] = field(default_factory=list[str])

    def absorb(self, other: "Findings") -> None:
        self.formats |= other.formats
        self.conversations += other.conversations
        self.loose += other.loose
        self.entries += other.entries
        self.own += other.own
        self.users |= other.users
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
        self.file = ""
        """The name of the file that is being read."""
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
        let_others_pass()
        self._records += 1
        if self._records > RECORDS:
            raise TooLarge(f"There are more than {RECORDS:,} messages and notes.", "Import it in parts.")
        line = json.dumps(value, ensure_ascii=False, default=str).encode() + b"\n"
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

    def message(
        self, role: Role, text: str, time: object, source_id: str, speaker: str = "", as_written: str = ""
    ) -> Item:
        """`as_written` is the text with its envelope. The id goes by it, and so outlasts a better reader."""
        if len(text) > MESSAGE_CHARS:
            raise Skipped(f"message of more than {MESSAGE_CHARS:,} characters")
        if not (text := clean(text)):
            raise Skipped("message without text")
        at = self.time(time)
        # bide's own ids come back from its exports, and are what its marks of the forgotten go by.
        own = OWN_ID.fullmatch(source_id)
        id = source_id if own else fingerprint(source_id, role, clean(as_written) or text, at)
        return Item(id, count_tokens(text), self.put([role, text, clean(speaker)[:100]]), at, file=self.file)

    def keep(self, entry: Entry) -> Item:
        if len(entry.content) > NOTE_CHARS:
            raise Skipped(f"note of more than {NOTE_CHARS:,} characters")
        if not entry.content:
            raise Skipped("note without text")
        at = entry.updated_at or entry.created_at
        return Item("", 0, self.put(dict(entry)), at, live=not entry.retired, file=self.file)

    def entry(self, place: int) -> Entry:
        return Entry.model_validate(self.get(place))


def file_name(name: str) -> str:
    """A file's name as it is stored and shown. Of a long one, the end says most."""
    return mask(" ".join(clean(storable(name)).split())).text[-200:]


def import_id(items: Iterable[Item]) -> str:
    """The same records give the same id, so a run that finishes an interrupted one is the same import."""
    return ID_PREFIX + hashlib.sha256("".join(item.id for item in items).encode()).hexdigest()[:16]


def distinct(items: Iterable[Item]) -> list[Item]:
    """The first of each id."""
    found: dict[str, Item] = {}
    for item in items:
        found.setdefault(item.id, item)
    return list(found.values())


def fingerprint(*parts: object) -> str:
    """An id that is the same whenever the same record is imported."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]
