"""Lengths of time, read from words and put into words. Pure."""

import re
from datetime import timedelta

from bide.errors import InvalidRequest
from bide.text.numerals import in_digits

LONGEST = timedelta(days=3660)

_UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_UNIT = r"(?:w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_PIECE = rf"(\d{{1,9}}(?:\.\d{{1,3}})?) ?({_UNIT})"
_WHOLE = re.compile(rf"{_PIECE}(?:,? ?(?:and )?{_PIECE}){{0,3}}", re.A)


def duration_in(text: str) -> timedelta | None:
    """None unless the whole text is one, such as `90s`, `1h 30m` or `half an hour`."""
    text = in_digits(" ".join(text.lower().split())).replace("half an hour", "30 minutes")
    text = re.sub(r"^(?:an? )?(?=(?:week|day|hour|minute|second)\b)", "1 ", text)
    if not _WHOLE.fullmatch(text):
        return None
    seconds = round(sum(float(count) * _UNITS[unit[0]] for count, unit in re.findall(_PIECE, text)))
    if seconds > LONGEST.total_seconds():
        raise InvalidRequest(f"{text!r} is longer than ten years.", "Choose a shorter time.", value=text)
    return timedelta(seconds=seconds)


def duration(text: str) -> timedelta:
    if (found := duration_in(text)) is None:
        raise InvalidRequest(
            f"{text!r} is not a length of time.", "Write it like 30m, 12h or 7d.", value=text
        )
    return found


def brief(length: timedelta) -> str:
    """Such as `1h 30m`, which `duration` reads back."""
    left, pieces = round(length.total_seconds()), list[str]()
    for unit in "dhms":
        count, left = divmod(left, _UNITS[unit])
        pieces += [f"{count}{unit}"] if count else []
    return " ".join(pieces) or "0s"
