"""The days that a query names: "on 3 May", "in 2024", "last week"."""

import re
from calendar import monthrange
from collections.abc import Callable
from datetime import date, timedelta

Period = tuple[date, date]
"""The first day and the last."""

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")
_NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "few": 3}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_YEARS_BACK = 5
_MOST_PERIODS = 20

_MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"


def named_periods(text: str, today: date) -> tuple[list[Period], str]:
    """The periods, and the text without the words that name them."""
    periods: list[Period] = []
    for pattern, read in _FORMS:
        for match in re.finditer(rf"\b(?:{pattern})(?!\w)", text, re.IGNORECASE | re.ASCII):
            if found := read(match, today):
                periods += found
                text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    return periods[:_MOST_PERIODS], text


def _one_day(day: date) -> list[Period]:
    return [(day, day)]


def _calendar(year: int, month: int, day: int | None) -> list[Period]:
    if not 1 <= month <= 12:
        return []
    last = monthrange(year, month)[1]
    if day is None:
        return [(date(year, month, 1), date(year, month, last))]
    return _one_day(date(year, month, day)) if 1 <= day <= last else []


def _written(match: re.Match[str], today: date) -> list[Period]:
    """Without its year, a date may be that of any recent one."""
    parts = match.groupdict()
    month = int(name) if (name := parts["month"]).isdigit() else _MONTHS.index(name[:3].casefold()) + 1
    day = int(parts["day"]) if parts.get("day") else None
    years = [int(parts["year"])] if parts.get("year") else range(today.year - _YEARS_BACK, today.year + 1)
    return [period for year in years for period in _calendar(year, month, day)]


def _in_figures(match: re.Match[str], today: date) -> list[Period]:
    """3/4/2025 is read both ways; with full stops the day comes first, unless it cannot."""
    first, second, year = int(match[1]), int(match[3]), int(match["year"])
    day_first, month_first = _calendar(year, second, first), _calendar(year, first, second)
    return day_first if day_first and match[2] == "." else day_first + month_first


def _year(match: re.Match[str], today: date) -> list[Period]:
    return [(date(int(match["year"]), 1, 1), date(int(match["year"]), 12, 31))]


def _near_day(match: re.Match[str], today: date) -> list[Period]:
    return _one_day(today + timedelta(days=bool(match[2]) - bool(match[1])))


def _ago(match: re.Match[str], today: date) -> list[Period]:
    unit = _UNIT_DAYS[match[2].lower()]
    middle = today - timedelta(days=unit * (_NUMBERS.get(match[1].lower()) or int(match[1])))
    return [(middle - timedelta(days=unit // 2), middle + timedelta(days=unit // 2))]


def _this_or_last(match: re.Match[str], today: date) -> list[Period]:
    back, unit = match[1].lower() == "last", match[2].lower()
    if unit == "year":
        return [(date(today.year - back, 1, 1), date(today.year - back, 12, 31))]
    if unit == "month":
        inside = today.replace(day=1) - timedelta(days=back)
        return _calendar(inside.year, inside.month, None)
    monday = today - timedelta(days=today.weekday() + 7 * back)
    return [(monday + timedelta(days=5 if unit == "weekend" else 0), monday + timedelta(days=6))]


def _weekday(match: re.Match[str], today: date) -> list[Period]:
    return _one_day(today - timedelta(days=(today.weekday() - _WEEKDAYS.index(match[1].lower())) % 7 or 7))


# The most exact form comes first, and takes its words out of the text.
_FORMS: list[tuple[str, Callable[[re.Match[str], date], list[Period]]]] = [
    (rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)", _written),
    (rf"(\d\d?)([./-])(\d\d?)\2{_YEAR}", _in_figures),
    (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _written),
    (rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _written),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _written),
    # On their own, May and April may be a verb and a friend.
    (rf"(?:in|during|of|last|this|since|early|late|mid)[ -]{_MONTH}", _written),
    (rf"(?:in|during|of|since|summer|winter|spring|autumn|fall) {_YEAR}", _year),
    (r"(yesterday|last night)|(tomorrow)|today|this (?:morning|afternoon|evening)", _near_day),
    (rf"(\d\d?|{'|'.join(_NUMBERS)}) (day|week|month|year)s? ago", _ago),
    (r"(this|last) (weekend|week|month|year)", _this_or_last),
    (rf"(?:last|on) ({'|'.join(_WEEKDAYS)})day", _weekday),
]
