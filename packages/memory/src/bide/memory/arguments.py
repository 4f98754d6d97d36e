"""Reads and checks what callers pass, chat messages included, and masks its secrets before it is stored."""

import difflib
import math
import re
import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar, cast

from bide.clock import as_utc
from bide.errors import InvalidRequest, TooLarge
from bide.memory.notes import Role
from bide.memory.proposals import Compactor
from bide.text.secrets import IsPublic, Masked, mask

LONGEST_TURN = 1_000_000
LONGEST_NOTE = 100_000
LONGEST_NAME = 200
MOST_TAGS = 100
LARGEST_METADATA = 100_000
LARGEST_PAYLOAD = 10_000_000
DEEPEST_JSON = 64

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_EARLIEST, _LATEST = datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
_ROLES: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_PASSED_OVER = ("system", "developer", "tool", "function")
_TEXT_PARTS = ("text", "input_text", "output_text")

T = TypeVar("T")
E = TypeVar("E", bound=StrEnum)


def refusal(name: str, wanted: str, value: object) -> InvalidRequest:
    shown = reprlib.repr(value)
    return InvalidRequest(f"{name} must be {wanted}, not {shown}.", value=shown)


def string(name: str, value: object, longest: int) -> str:
    """Text that both databases can hold. It may be empty."""
    if not isinstance(value, str):
        raise InvalidRequest(f"{name} must be a string, not {type(value).__name__}.")
    if len(value) > longest:
        raise TooLarge(
            f"{name} has {len(value):,} characters, and the limit is {longest:,}.", "Shorten it or split it."
        )
    if found := UNSTORABLE.search(value):
        what = "a NUL character" if found[0] == "\x00" else "a lone surrogate, which is not valid Unicode,"
        raise InvalidRequest(
            f"{name} has {what} at position {found.start()}.", "Check the encoding that it was read with."
        )
    return value


def storable(value: str) -> str:
    """For text that cannot be sent back to its author, such as a model's."""
    return UNSTORABLE.sub("\ufffd", value)


def filled(name: str, value: object, longest: int = LONGEST_NAME) -> str:
    checked = string(name, value, longest)
    if not checked.strip():
        raise InvalidRequest(f"{name} is empty.", "Give it some text.")
    return checked


def label(name: str, value: object) -> str:
    """A short name that is stored beside the text, and so is masked too."""
    return mask(filled(name, value)).text


def text(name: str, value: object, longest: int, is_public: IsPublic | None = None) -> Masked:
    return mask(filled(name, value, longest), is_public)


def key(value: object) -> str:
    """A suffix or a mask can make a stored key longer than the one that was given."""
    return filled("key", value, 2 * LONGEST_NAME)


def query(value: object) -> str:
    """Any text will do, since none of it is stored."""
    return storable(instance("query", value, str)[:LONGEST_TURN])


def instance(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise InvalidRequest(f"{name} must be a {kind.__name__}, not {type(value).__name__}.")
    return value


def compactor(value: Compactor | None) -> Compactor | None:
    if value is not None and not all(callable(getattr(value, job, None)) for job in ("extract", "condense")):
        raise refusal("compactor", "an object with extract and condense methods", value)
    return value


def role(value: object) -> Role:
    if value == "user":
        return "user"
    if value == "assistant":
        return "assistant"
    raise refusal("role", '"user" or "assistant"', value)


def member(name: str, value: object, kind: type[E]) -> E:
    try:
        return kind(value.lower() if isinstance(value, str) else "")
    except ValueError:
        raise refusal(name, f"one of {', '.join(kind)}", value) from None


def moment(name: str, value: object) -> datetime:
    if isinstance(value, datetime) and value.utcoffset() is not None and not _EARLIEST <= value < _LATEST:
        raise refusal(name, "between the years 1000 and 9000", value.isoformat())
    return as_utc(value, name)


def number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise refusal(name, f"a number from {low:,} to {high:,}", value)
    return value


def count(name: str, value: object, low: int = 0, high: float = 10**15) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value < high:
        raise refusal(name, f"a whole number of {low} or more", value)
    return value


def strings(name: str, value: object, longest: int = LONGEST_NAME) -> list[str]:
    given = value
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise refusal(name, "a list of strings", given)
    items = cast(Iterable[object], value)
    return list(dict.fromkeys(filled(f"An item of {name}", item, longest) for item in items))


def labels(name: str, value: object) -> list[str]:
    items = strings(name, value)
    if len(items) > MOST_TAGS:
        raise TooLarge(f"{name} has {len(items):,} items, and the limit is {MOST_TAGS}.", "Use fewer.")
    return list(dict.fromkeys(mask(item).text for item in items))


def settings(whose: str, value: object, names: Collection[str]) -> dict[str, Any]:
    """Parsed JSON that has only settings of these names."""
    given = value
    if not isinstance(value, Mapping):
        raise refusal(f"The settings of {whose.lower()}", "an object", given)
    found = {str(name): item for name, item in cast(Mapping[object, Any], value).items()}
    for name in found:
        if name not in names:
            close = difflib.get_close_matches(name[:100], [*names], n=1)
            fix = f"Did you mean {close[0]}?" if close else f"Its settings are {', '.join(names)}."
            raise InvalidRequest(f"{whose} has no setting {name[:100]!r}.", fix, value=name)
    return found


def metadata(value: object) -> dict[str, Any]:
    given = value
    if not isinstance(value, Mapping):
        raise refusal("metadata", "a mapping of JSON values", given)
    return _Json("metadata", LARGEST_METADATA).copy(given)


def payload(value: object, is_public: IsPublic | None = None) -> Any:
    return _Json("payload", LARGEST_PAYLOAD, is_public).copy(value)


class _Json:
    def __init__(self, name: str, largest: int, is_public: IsPublic | None = None) -> None:
        self._name = name
        self._is_public = is_public
        self._largest = largest
        self._size = 0

    def copy(self, value: object, depth: int = 0, under: str = "") -> Any:
        self._size += len(value) + 2 if isinstance(value, str) else 4
        if self._size > self._largest:
            raise TooLarge(f"{self._name} is over its limit of {self._largest:,} characters.", "Store less.")
        if depth > DEEPEST_JSON:
            raise TooLarge(
                f"{self._name} is nested over {DEEPEST_JSON} deep, or holds itself.", "Flatten it."
            )
        if isinstance(value, str):
            return self._masked(value, under)
        if isinstance(value, list | tuple):
            return [self.copy(item, depth + 1, under) for item in cast(Iterable[object], value)]
        if isinstance(value, Mapping):
            pairs = cast(Mapping[object, object], value).items()
            return {self._key(key): self.copy(item, depth + 1, str(key)) for key, item in pairs}
        if value is None or (isinstance(value, int) and value.bit_length() <= 1024):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        kind = str(value) if isinstance(value, float) else f"a value of type {type(value).__name__}"
        raise InvalidRequest(
            f"{self._name} holds {kind}, which JSON cannot.",
            "Use strings, finite numbers, booleans, None, lists and mappings.",
        )

    def _key(self, key: object) -> str:
        return self.copy(string(f"A key of {self._name}", key, self._largest))

    def _masked(self, value: str, under: str) -> str:
        # The field's name tells a transaction's hash from a private key.
        heading = f"{under[:LONGEST_NAME]}: " if under else ""
        masked = mask(
            heading + string(f"A string in {self._name}", value, self._largest), self._is_public
        ).text
        return masked.removeprefix(heading) if masked.startswith(heading) else mask(value).text


class Message(NamedTuple):
    place: int
    """In the list that was given."""
    role: Role
    text: str
    name: str | None


def spoken(messages: object) -> Iterator[Message]:
    """The users' and assistants' messages that have any text. Each is a mapping or an object."""
    given = messages
    if isinstance(messages, bytes) or not isinstance(messages, Iterable):
        kind = type(given).__name__
        raise InvalidRequest(f"The turn's text must be a string or a list of chat messages, not {kind}.")
    listed = [given] if isinstance(messages, Mapping) else cast(Iterable[object], messages)
    for place, message in enumerate(listed):
        role, kind = _field(message, "role"), _field(message, "type")
        if role is None and not isinstance(kind, str):
            raise InvalidRequest(
                f"Message {place} has no role.", 'Write it as {"role": "user", "content": "..."}.'
            )
        if role is not None and role not in (*_ROLES, *_PASSED_OVER):
            raise refusal(f"The role of message {place}", '"user", "assistant", "system" or "tool"', role)
        # Without a role, the type names one or else is that of a tool call, its result or reasoning.
        if (said_by := _ROLES.get(str(role or kind))) and (text := _text(place, _field(message, "content"))):
            name = _field(message, "name")
            yield Message(place, said_by, text, name if isinstance(name, str) else None)


def _text(place: int, content: object) -> str:
    parts = cast(Iterable[object], content) if isinstance(content, list | tuple) else [content]
    texts = list[str]()
    for part in parts:
        kind = _field(part, "type")
        if kind is None or kind in _TEXT_PARTS:
            text = part if kind is None else _field(part, "text")
            if not isinstance(text, str | None):
                raise refusal(f"The content of message {place}", "a string or a list of typed parts", part)
            texts += [text] if text and text.strip() else []
    return "\n".join(texts)


def _field(value: object, name: str) -> object:
    if isinstance(value, Mapping):
        return cast(Mapping[str, object], value).get(name)
    return getattr(value, name, None)
