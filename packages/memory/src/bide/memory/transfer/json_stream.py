"""Reads JSON a value at a time, so that a file of any size takes little memory."""

import functools
import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, cast

import ijson

from bide.errors import InvalidRequest, TooLarge
from bide.memory.transfer.files import BLOCK, MB

RECORD_CHARS = 16 * MB
"""One message or note as it stands in the file, with all its fields."""
NESTING = 100

Event = tuple[str, Any]

# Exports hold halves of emoji that were cut in two, and the parser takes only whole ones.
_ESCAPES = re.compile(
    r"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<unfinished>.{0,10}\Z)|\\|(?P<half>u[dD][89a-fA-F]\w\w))"
)

_SLIPS = re.compile(r'("(?:[^"\\]|\\.)*+"?)|(NaN|-?Infinity)|,(?=\s*+(?:[\]}]|\Z))|^```\w*$', re.MULTILINE)

_MOST_DIGITS = 2000
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)
_ENDLESS = re.compile(rb'(?<![\w"])\d{%d,}' % _MOST_DIGITS)


class Damaged(InvalidRequest):
    """The text is not JSON, or stops before its end."""


class JsonStream:
    """The values of one text. Whoever is handed an opening event must read on to the end of that value."""

    def __init__(self, name: str, read: Callable[[int], str]) -> None:
        self._name = name
        self._read = read
        self._record_chars = 0
        self._events = self._parse()

    def items(self) -> Iterator[Event]:
        """The opening event of each item of the array that has just been opened, or of the text."""
        for event in self._events:
            if event[0] == "end_array":
                return
            self._record_chars = 0
            yield event

    def fields(self) -> Iterator[tuple[str, Event]]:
        """Each key of the object that has just been opened, with its value's opening event."""
        for kind, key in self._events:
            if kind == "end_map":
                return
            yield key, next(self._events)

    def record(self, opening: Event) -> Any:
        """A whole value that counts by itself against the limit on size."""
        self._record_chars = 0
        return self.value(opening)

    def value(self, opening: Event, depth: int = 0) -> Any:
        kind, value = opening
        if kind == "start_map":
            self.check_depth(depth)
            return {key: self.value(event, depth + 1) for key, event in self.fields()}
        if kind == "start_array":
            self.check_depth(depth)
            values: list[Any] = []
            while (event := next(self._events))[0] != "end_array":
                values.append(self.value(event, depth + 1))
            return values
        return float(value) if isinstance(value, Decimal) else value

    def check_depth(self, depth: int) -> None:
        if depth >= NESTING:
            raise TooLarge(f"{self._name!r} is nested more than {NESTING} levels deep.", "No real export is.")

    def _parse(self) -> Iterator[Event]:
        library = cast(Any, ijson)
        events: list[Event] = library.sendable_list()
        parser = library.basic_parse_coro(events, multiple_values=True, allow_comments=True)
        size, unfinished, lines = BLOCK, "", 1
        while block := self._read(size):
            self._grow(len(block))
            block, unfinished = _mend(unfinished + block)
            try:
                if block:
                    parser.send(_without_endless_numbers(block.encode()))
            except (library.JSONError, ValueError, ArithmeticError) as error:
                yield from events
                raise self._damaged(error, lines, lines + block.count("\n", 0, -1)) from None
            lines += block.count("\n")
            # The parser starts a long string again with each block, so give it ever larger ones.
            size = BLOCK if events else min(2 * size, MB)
            yield from events
            events.clear()
        try:
            parser.send(_mend(unfinished + " " * 12)[0].encode())
            parser.close()
        except (library.JSONError, ValueError):
            yield from events
            raise Damaged(
                f"{self._name!r} is truncated: its JSON is cut short at line {lines:,}.",
                "Download or copy it again.",
            ) from None
        yield from events

    def _grow(self, chars: int) -> None:
        self._record_chars += chars
        if self._record_chars > RECORD_CHARS:
            raise TooLarge(
                f"{self._name!r} has a record of more than {RECORD_CHARS // MB} MB.",
                "Remove that message or note from the file.",
            )

    def _damaged(self, error: Exception, first: int, last: int) -> Damaged:
        # The lines after the first quote the file, whose words must stay out of logs.
        detail = error.args[0] if error.args else ""
        words = detail.decode(errors="replace") if isinstance(detail, bytes) else str(detail)
        reason = words.partition("\n")[0].partition("error: ")[2].rstrip(". ") or "a value cannot be read"
        place = f"in line {first:,}" if first == last else f"between lines {first:,} and {last:,}"
        return Damaged(
            f"{self._name!r} is damaged: it is not valid JSON {place} ({reason}).",
            "Export it again, or mend it: `python -m json.tool FILE` shows the place.",
        )


def without_slips(text: str) -> str:
    """Mends what JSON forbids but has one meaning: Python's NaN, a trailing comma, a Markdown fence."""
    return _SLIPS.sub(lambda slip: slip[1] or ("null" if slip[2] else ""), text)


def _without_endless_numbers(block: bytes) -> bytes:
    """ijson's C backend crashes on an integer too long for Python. Parted by spaces, it is a syntax error."""
    if b"0" * _MOST_DIGITS not in block.translate(_DIGITS_ALIKE):
        return block
    return _ENDLESS.sub(lambda run: re.sub(rb"(\d{%d})" % _MOST_DIGITS, rb"\1 ", run[0]), block)


def _mend(block: str) -> tuple[str, str]:
    """The block without lone surrogates, and an escape at its end that the next block may complete."""
    unfinished = ""

    def mended(escape: re.Match[str]) -> str:
        nonlocal unfinished
        if escape.lastgroup == "unfinished":
            unfinished = escape[0]
            return ""
        return "\ufffd" if escape.lastgroup == "half" else escape[0]

    return _ESCAPES.sub(mended, block), unfinished


@functools.lru_cache(maxsize=1024)
def fold(key: str) -> str:
    """One spelling for created_at, createdAt and "Created At"."""
    return re.sub(r"[\s_-]", "", key[:64]).lower()


class Fields:
    """Each getter takes the first of its keys that has a value of the right kind. Nothing is required."""

    def __init__(self, record: object) -> None:
        self._values = {fold(key): value for key, value in as_object(record).items() if value is not None}

    def has(self, *keys: str) -> bool:
        return any(fold(key) in self._values for key in keys)

    def get(self, *keys: str) -> Any:
        return next((value for key in keys if (value := self._values.get(fold(key), "")) != ""), None)

    def inner(self, key: str) -> "Fields":
        return Fields(self.get(key))

    def text(self, *keys: str) -> str:
        values = (self._values.get(fold(key)) for key in keys)
        return next((str(value).strip() for value in values if type(value) in (str, int) and value != ""), "")

    def word(self, *keys: str) -> str:
        return unicodedata.normalize("NFKC", self.text(*keys)[:64]).lower().rstrip(".:")

    def as_json(self) -> str:
        return json.dumps(self._values)

    def flag(self, key: str) -> bool:
        return str(self.get(key)).lower() in ("true", "1")


def as_object(value: object) -> dict[str, Any]:
    return cast("dict[str, Any]", value) if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    """A lone value counts as a list of one."""
    if isinstance(value, list):
        return cast("list[Any]", value)
    return [] if value is None else [value]
