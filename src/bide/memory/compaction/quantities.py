"""One spelling for each number, unit, date and time of day. No value is ever rounded or converted."""

import re
from collections.abc import Sequence

from bide.memory.compaction.lexing import word_set

DATE = "date:"
CURRENCIES = word_set("$ € £ ¥")
WEEKDAYS = word_set("monday tuesday wednesday thursday friday saturday sunday")


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + n * step for n, word in enumerate(words.split())}


_TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, step=10)
_VALUES = _TENS | _numbered(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen",
    0,
)
_ORDINALS = _numbered("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth", 1)
_SCALES = {"hundred": 100, "thousand": 1_000, "million": 1_000_000}
NUMBER_WORDS = frozenset([*_VALUES, *_ORDINALS, *_SCALES])

_MONTHS = _numbered(
    "january february march april may june july august september october november december", 1
)
_MONTH_NUMBERS = _MONTHS | {month[:3]: number for month, number in _MONTHS.items()} | {"sept": 9}
MONTHS = frozenset(_MONTHS)

_UNIT_SPELLINGS = {
    "kg": "kilogram kilograms kilo kilos kgs",
    "g": "gram grams",
    "mg": "milligram milligrams",
    "km": "kilometre kilometres kilometer kilometers",
    "metres": "metre meter meters",
    "cm": "centimetre centimetres centimeter centimeters",
    "mm": "millimetre millimetres millimeter millimeters",
    "ml": "millilitre millilitres milliliter milliliters",
    "litres": "litre liter liters",
    "lb": "lbs",
    "minutes": "minute min mins",
    "hours": "hour hr hrs",
    "%": "percent",
    "$": "dollar dollars",
    "€": "euro euros eur",
}
_UNITS = {spelling: unit for unit, spellings in _UNIT_SPELLINGS.items() for spelling in spellings.split()}

_MONTH = f"(?P<month>{'|'.join(_MONTH_NUMBERS)})"
_DAY = r"(?P<day>[0-3]?[0-9])(?:th)?"
_YEAR = r"(?: (?P<year>[12][0-9]{3}))?"
_DATES = (
    rf"(?<!\S){_DAY} (?:of )?{_MONTH}{_YEAR}(?!\S)",
    rf"(?<!\S){_MONTH} (?:the )?{_DAY}{_YEAR}(?!\S)",
)
_ISO_DATE = r"(?<!\S)([12][0-9]{3}) - ([01][0-9]) - ([0-3][0-9])(?!\S)"
_TIME = r"(?<!\S)(1[0-2]|0?[1-9])(?::([0-5][0-9]))? ([ap]) ?m(?!\S)"
_AMOUNT = r"(?<!\S)([$€£¥]) ([0-9][0-9.,]*)(?!\S)"


def with_digits(words: Sequence[str]) -> list[str]:
    """Spells "two hundred and five" as 205. "one two" stays two numbers, and "no one" is nobody."""
    result: list[str] = []
    # A number under way can still take a value below `room`: 100 after "two hundred", 10 after "twenty".
    room = 0
    for n, word in enumerate(words):
        value = _VALUES.get(word)
        if value and value < room:
            result[-1] = str(int(result[-1]) + value)
            room = 10 if word in _TENS else 0
        elif value is not None and (word != "one" or result[-1:] != ["no"]):
            result.append(str(value))
            room = 10 if word in _TENS else 0
        elif word in _SCALES and result and re.fullmatch("[1-9][0-9]{0,8}", result[-1]):
            room = _SCALES[word]
            result[-1] = str(_scaled(int(result[-1]), room, spelled=words[n - 1] in NUMBER_WORDS))
        elif word != "and" or room < 100 or not _VALUES.keys() & words[n + 1 : n + 2]:
            result.append(f"{_ORDINALS[word]}th" if word in _ORDINALS else word)
            room = 0
    return result


def _scaled(number: int, scale: int, *, spelled: bool) -> int:
    """In "two thousand five hundred", the hundred scales only the five."""
    part = number % (1_000 if scale == 100 else 1_000 * scale) if spelled else number
    return number - part + part * scale if part else number * scale


def with_plain_quantities(words: Sequence[str]) -> list[str]:
    spelled = list(words)
    if not _UNITS.keys().isdisjoint(words):
        for n in range(1, len(words)):
            if words[n] in _UNITS and words[n - 1][-1].isdecimal():
                spelled[n] = _UNITS[words[n]]
    text = " ".join(spelled)
    if not _MONTH_NUMBERS.keys().isdisjoint(spelled):
        for pattern in _DATES:
            text = re.sub(pattern, _date, text)
    if "-" in spelled:
        text = re.sub(_ISO_DATE, rf"{DATE}\1-\2-\3", text)
    if not {"am", "pm", "m"}.isdisjoint(spelled):
        text = re.sub(_TIME, _time, text)
    if not CURRENCIES.isdisjoint(spelled):
        text = re.sub(_AMOUNT, lambda amount: f"{amount[2]} {amount[1]}", text)
    return text.split()


def _date(match: re.Match[str]) -> str:
    year = f"{match['year']}-" if match["year"] else ""
    return f"{DATE}{year}{_MONTH_NUMBERS[match['month']]:02}-{int(match['day']):02}"


def _time(match: re.Match[str]) -> str:
    # "6:30" may be either half of the day, so a morning time keeps its mark.
    hour, minutes = int(match[1]) % 12, match[2] or "00"
    return f"{hour + 12}:{minutes}" if match[3] == "p" and hour else f"{hour}:{minutes}{match[3]}m"
