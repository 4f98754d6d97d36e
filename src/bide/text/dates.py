"""Giving relative dates their absolute date, and finding the future date that a statement is about."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache

from dateutil.relativedelta import relativedelta

from bide.text.words import fold

_STAMP = r" ?\((?:week of )?(\d{4}(?:-\d\d){0,2})\)"
"""What `stamp` adds after a relative date."""

_MONTH_LIST = "january february march april may june july august september october november december"
_WEEKDAY_LIST = "monday tuesday wednesday thursday friday saturday sunday"
_NUMBER_LIST = "two three four five six seven eight nine ten eleven twelve"
_MONTHS = _MONTH_LIST.split()
_WEEKDAYS: dict[str, int] = {name: number for number, name in enumerate(_WEEKDAY_LIST.split())}
_NUMBER_WORDS = {word: number for number, word in enumerate(_NUMBER_LIST.split(), 2)}
_NEAR = {
    -2: "the day before yesterday, vorgestern, anteayer, avant-hier, позавчера, 一昨日",
    -1: "yesterday, last night, gestern, ayer, ieri, ontem, gisteren, вчера, 昨天, 昨日, 어제",
    0: "today, tonight, this morning, this afternoon, this evening, heute, hoy, aujourd'hui, oggi, hoje, "
    "vandaag, сегодня, 今天, 오늘",
    1: "tomorrow, tmrw, morgen, mañana, demain, domani, amanhã, завтра, 明天, 明日, 내일",
    2: "the day after tomorrow, übermorgen, pasado mañana, après-demain, dopodomani, "
    "послезавтра, 后天, 明後日",
}
_NEAR_DAYS = {name: offset for offset, names in _NEAR.items() for name in names.split(", ")}

# Text that ends so names a morning, a habit or a title, and no day.
_NOT_A_DATE = r"""
    (?:(?:jeden|guten|am|heute|la|esta|cada|elke|goede) (?:morgen|mañana)
      |(?:every|each|other|black|good|easter|first|second|third|fourth|the last) \w+day
      |(?:of|than) (?:today|tomorrow))$
"""

_MONTH = "|".join(_MONTHS) + "|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
_DAY_AND_MONTH = rf"""
    (?<![\d:.,])\b(?P<day>[0-3]?\d)(?:st|nd|rd|th|\.)? (?:of )?(?P<month>{_MONTH})\b
    | \b(?P<month_first>{_MONTH})\.? (?:the )?(?P<day_last>[0-3]?\d)(?:st|nd|rd|th)?\b(?![:.,]\d)
"""
_COUNT = r"(?:\d{1,3}|an?|one|a couple of|" + "|".join(_NUMBER_WORDS) + ")"
_UNIT = "(?:day|week|fortnight|month|year)"
_NEAR_DAY = "|".join(sorted(_NEAR_DAYS, key=len, reverse=True))
_RELATIVE = rf"""
    (?<![a-z])(?:
        (?P<near>{_NEAR_DAY})
        | (?:(?P<side>next|last|this past|this coming|this) )?(?P<weekday>{"|".join(_WEEKDAYS)})
        | (?<!\bthe )(?P<step>next|last|this) (?P<period>weekend|week|month|year)
        | in (?P<ahead>{_COUNT}) (?P<ahead_unit>{_UNIT})s?
        | (?P<count>{_COUNT}) (?P<unit>{_UNIT})s? (?P<way>ago|from now|from today)
    )(?![a-z'’])(?!{_STAMP})
"""
_MONTH_ALONE = rf"""
    \b(?:in|until|by|for|to|next|this) (?:early |late |mid.)?({"|".join(_MONTHS)})\b(?! \d\d?(?!\d))
      (?: (\d{{4}}))?
"""


def stamp(text: str, said: datetime, *, ahead: bool, past: bool) -> tuple[str, datetime | None]:
    """The text with an absolute date after each relative one, and the end of the last future day it names.

    `said` is in the owner's time zone. A bare weekday, or "in two weeks", gets a date only if `ahead`.
    """
    today = said.date()
    named: list[date] = []

    def add_date(found: re.Match[str]) -> str:
        if found["weekday"] and not found["side"] and (not ahead or _pattern(_DAY_AND_MONTH).search(text)):
            return found[0]
        if (found["ahead"] and not ahead) or _pattern(_NOT_A_DATE).search(text[: found.end()]):
            return found[0]
        label, last_day = _resolve(found, today, past)
        named.append(last_day)
        return f"{found[0]} ({label})"

    try:
        stamped = _pattern(_RELATIVE).sub(add_date, text)
        latest = max([*named, *_calendar_dates(text, today, past)], default=today)
    except (OverflowError, ValueError):  # A date beyond the calendar's ends.
        return text, None
    return stamped, datetime.combine(latest, time(23, 59), said.tzinfo) if latest > today else None


def unstamped(text: str) -> tuple[str, frozenset[str]]:
    """The text as it was said, and the absolute dates that it had gained."""
    return _pattern(_STAMP).sub("", text), frozenset(_pattern(_STAMP).findall(text))


def _resolve(found: re.Match[str], today: date, past: bool) -> tuple[str, date]:
    if found["near"]:
        return _label("day", today + timedelta(_NEAR_DAYS.get(found["near"].lower(), 0)))
    if found["weekday"]:
        side = (found["side"] or "").lower()
        ahead = (_WEEKDAYS[fold(found["weekday"])] - today.weekday()) % 7
        if side in ("last", "this past") or (past and side == "this"):
            return _label("day", today + timedelta(ahead - 7 if ahead or side == "last" else 0))
        return _label("day", today + timedelta(ahead or (0 if side == "this" else 7)))
    if found["period"]:
        unit, steps = found["period"].lower(), {"next": 1, "last": -1, "this": 0}[found["step"].lower()]
        if unit == "weekend":
            steps = -1 if past and steps == 0 and today.weekday() < 5 else steps
            return _label("day", today + timedelta(5 - today.weekday() + 7 * steps))
    else:
        word, unit = (
            (found["ahead"] or found["count"]).lower(),
            (found["ahead_unit"] or found["unit"]).lower(),
        )
        steps = int(word) if word.isdigit() else int(_NUMBER_WORDS.get(word, 2 if "couple" in word else 1))
        steps *= -1 if (found["way"] or "").lower() == "ago" else 1
        if unit in ("week", "fortnight"):
            unit, steps = "day", steps * (7 if unit == "week" else 14)
    days = steps * {"day": 1, "week": 7}.get(unit, 0)
    return _label(
        unit, today + relativedelta(days=days, months=steps * {"month": 1, "year": 12}.get(unit, 0)), steps
    )


def _label(unit: str, day: date, steps: int = 1) -> tuple[str, date]:
    """How a period is written, and the day until which something in it may still lie ahead."""
    if unit == "week":
        monday = day - timedelta(day.weekday())
        return f"week of {monday}", monday + timedelta(6) if steps else day
    if unit == "month":
        return f"{day:%Y-%m}", day + relativedelta(day=31) if steps else day
    return str(day.year) if unit == "year" else day.isoformat(), day


def _calendar_dates(text: str, today: date, past: bool) -> list[date]:
    dates: list[date] = []
    for iso in _pattern(r"\b\d{4}-\d\d-\d\d\b").findall(text):
        with suppress(ValueError):
            dates.append(date.fromisoformat(iso))
    for found in _pattern(_DAY_AND_MONTH).finditer(text):
        year = _pattern(r",? (\d{4})\b").match(text, found.end())
        month, day = _month_number(found["month"] or found["month_first"]), found["day"] or found["day_last"]
        if int(day) and (year or not past):
            dates.append(_next(today, year[1] if year else "", month, int(day)))
    for name, year in _pattern(_MONTH_ALONE).findall(text):
        if year or not past:
            dates.append(_next(today, year, _month_number(name), 31))
    return dates


def _next(today: date, year: str, month: int, day: int) -> date:
    found = today + relativedelta(year=int(year) if year else None, month=month, day=day)
    return found if year or found >= today else found + relativedelta(years=1)


def _month_number(name: str) -> int:
    return [month[:3] for month in _MONTHS].index(name[:3].lower()) + 1


@cache
def _pattern(source: str) -> re.Pattern[str]:
    """A pattern that ignores case, compiled when it is first needed.

    A space stands for itself, except in the layout: around a line break, and on both sides of a bar.
    """
    return re.compile(re.sub(r"\s*\n\s*", "", re.sub(r"\s+\| ", "|", source)), re.IGNORECASE)
