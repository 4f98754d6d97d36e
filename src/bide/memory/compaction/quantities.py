"""One spelling for each number, unit, date and time of day. No value is ever rounded or converted."""

import re
from collections.abc import Sequence

DATE = "date:"

_SMALL = {
    word: value
    for value, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "  # noqa: SIM905
        "fifteen sixteen seventeen eighteen nineteen".split()
    )
}
_TENS = {
    word: 10 * value
    for value, word in enumerate("twenty thirty forty fifty sixty seventy eighty ninety".split(), 2)  # noqa: SIM905
}
_ORDINALS = {
    word: f"{value}th"
    for value, word in enumerate(
        "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split(),  # noqa: SIM905
        1,
    )
}
_SCALES = {"hundred": "00", "thousand": "000", "million": "000000"}
NUMBER_WORDS = frozenset([*_SMALL, *_TENS, *_ORDINALS, *_SCALES])

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name: n for n, month in enumerate(MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}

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
    """ "twenty one" is 21, but "one two" stays two numbers."""
    result: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        if before in _TENS and 0 < _SMALL.get(word, 0) < 10:
            result[-1] = str(_TENS[before] + _SMALL[word])
        elif word in _SMALL or word in _TENS:
            result.append(str(_SMALL.get(word, _TENS.get(word))))
        elif word in _SCALES and result and result[-1].isdecimal():
            result[-1] += _SCALES[word]
        else:
            result.append(_ORDINALS.get(word, word))
    return result


def with_plain_quantities(words: Sequence[str]) -> list[str]:
    spelled = [
        _UNITS.get(word, word) if before[-1:].isdecimal() else word
        for before, word in zip(["", *words], words, strict=False)
    ]
    text = " ".join(spelled)
    if not _MONTH_NUMBERS.keys().isdisjoint(spelled):
        for pattern in _DATES:
            text = re.sub(pattern, _date, text)
    if "-" in spelled:
        text = re.sub(_ISO_DATE, rf"{DATE}\1-\2-\3", text)
    if not {"am", "pm", "m"}.isdisjoint(spelled):
        text = re.sub(_TIME, _time, text)
    if not {"$", "€", "£", "¥"}.isdisjoint(spelled):
        text = re.sub(_AMOUNT, r"\2 \1", text)
    return text.split()


def _date(match: re.Match[str]) -> str:
    year = f"{match['year']}-" if match["year"] else ""
    return f"{DATE}{year}{_MONTH_NUMBERS[match['month']]:02}-{int(match['day']):02}"


def _time(match: re.Match[str]) -> str:
    # "6:30" may be either half of the day, so a morning time keeps its mark.
    hour, minutes = int(match[1]) % 12, match[2] or "00"
    return f"{hour + 12}:{minutes}" if match[3] == "p" and hour else f"{hour}:{minutes}{match[3]}m"
