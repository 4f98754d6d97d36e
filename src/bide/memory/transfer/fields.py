"""A record's values, however its writer spelled the keys, the times and the text."""

import functools
import json
import re
import unicodedata
from datetime import UTC, datetime, tzinfo
from typing import Any, cast

from dateutil import parser as dates

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]")
_COLOURS = re.compile(r"\x1b\[[0-9;]{0,32}m")
_NUMERIC_DATE = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d\d")
_EARLIEST = datetime(1980, 1, 1, tzinfo=UTC)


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


def clean(text: str) -> str:
    """Without control characters, which PostgreSQL refuses and terminals obey, and with accents composed."""
    text = _COLOURS.sub("", text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " "))
    return unicodedata.normalize("NFC", _CONTROLS.sub("", text)).strip()


def read_time(value: object, zone: tzinfo) -> datetime | None:
    """None for what is no time, or could be two (01/02/2024). A time without a zone is in `zone`."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        moment = _written(value.strip()) if isinstance(value, str) else _since_epoch(value)
        if moment is None:
            return None
        moment = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, ArithmeticError, OSError):
        return None
    return moment if moment >= _EARLIEST else None


def _since_epoch(number: float) -> datetime:
    # Seconds, milliseconds, microseconds or nanoseconds: only one of them gives a date in our time.
    scale = next((scale for scale in (1, 10**3, 10**6) if number < 10**11 * scale), 10**9)
    return datetime.fromtimestamp(number / scale, UTC)


def _written(text: str) -> datetime | None:
    if len(text) > 64:
        return None
    if re.fullmatch(r"\d{9,}(\.\d+)?", text):
        return _since_epoch(float(text))
    if re.fullmatch(r"\d{4}-?\d\d-?\d\d([T ][\d:.,]+(Z|[+-][\d:]+)?)?", text):
        return datetime.fromisoformat(text)
    if (pair := _NUMERIC_DATE.match(text)) and 12 >= int(pair[1]) != int(pair[2]) <= 12:
        return None
    # In GMT+1, as JavaScript writes it, dateutil would turn the sign round.
    text = re.sub(r"(GMT|UTC)(?=[+-])|\(.*\)", "", text)
    day_first = re.match(r"\d\d?\.", text) is not None
    first, second = (
        dates.parse(text, default=default.replace(tzinfo=None), dayfirst=day_first, tzinfos=_offset)
        for default in (_EARLIEST, _EARLIEST.replace(year=1981, month=3, day=3))
    )
    return first if first == second else None


def _offset(_name: str | None, seconds: int | None) -> int | None:
    """Abbreviations such as CST name several zones, so only an offset counts."""
    return seconds
