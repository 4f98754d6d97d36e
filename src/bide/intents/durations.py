"""Lengths of time, read from words and put into words. Pure."""

import re
from datetime import timedelta

from bide.errors import InvalidRequest

LONGEST = timedelta(days=3660)

_UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_SMALL = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: n for n, word in enumerate(_SMALL.split(), 1)} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_SPELLED = re.compile(
    rf"\b(?:({_TENS.replace(' ', '|')})[ -]({'|'.join(_SMALL.split()[:9])})|({'|'.join(_NUMBERS)}))\b"
)
_UNIT = r"(?:w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_PIECE = rf"(\d{{1,9}}(?:\.\d{{1,3}})?) ?({_UNIT})"
_WHOLE = re.compile(rf"{_PIECE}(?:,? ?(?:and )?{_PIECE}){{0,3}}", re.A)
_IDIOMS = (
    (r"\b(?:a )?half(?: an?)?[ -]hour\b", "30 minutes"),
    (r"\b(?:a )?quarter(?: of an)? hour\b", "15 minutes"),
    (r"\ban hour and a half\b", "90 minutes"),
    (r"\b(?:a )?fortnight\b", "2 weeks"),
    (r"^(?:a couple of|other) ", "2 "),
    (r"^(?:an? )?(?=(?:week|day|hour|minute|second)\b)", "1 "),
)


def in_digits(text: str) -> str:
    """Lower-case text with its numbers from one to ninety-nine in digits."""
    return _SPELLED.sub(lambda found: str(sum(_NUMBERS[word] for word in found.groups() if word)), text)


def duration_in(text: str) -> timedelta | None:
    """None unless the whole text is one, such as `90s`, `1h 30m` or `half an hour`."""
    text = in_digits(" ".join(text.lower().split()))
    for idiom, meaning in _IDIOMS:
        text = re.sub(idiom, meaning, text)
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
