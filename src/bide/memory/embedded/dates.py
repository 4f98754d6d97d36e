"""Giving relative dates their absolute date, and finding the future date that a statement is about."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from bide.memory.embedded.english import calendar
from bide.memory.embedded.english.vocabulary import MONTHS, NUMBER_WORDS, WEEKDAYS
from bide.memory.embedded.spelling import DAY_AND_MONTH, month_number, pattern
from bide.memory.words import fold

STAMP = r" ?\((?:week of )?(\d{4}(?:-\d\d){0,2})\)"
"""What `stamp` adds after a relative date."""

_COUNT = r"(?:\d{1,3}|an?|one|a couple of|" + "|".join(NUMBER_WORDS) + ")"
_UNIT = "(?:day|week|fortnight|month|year)"
_NEAR_DAY = "|".join(sorted(calendar.NEAR_DAYS, key=len, reverse=True))
_RELATIVE = rf"""
    (?<![a-z])(?:
        (?P<near>{_NEAR_DAY})
        | (?:(?P<side>next|last|this past|this coming|this) )?(?P<weekday>{"|".join(WEEKDAYS)})
        | (?<!\bthe )(?P<step>next|last|this) (?P<period>weekend|week|month|year)
        | in (?P<ahead>{_COUNT}) (?P<ahead_unit>{_UNIT})s?
        | (?P<count>{_COUNT}) (?P<unit>{_UNIT})s? (?P<way>ago|from now|from today)
    )(?![a-z'’])(?!{STAMP})
"""
_MONTH_ALONE = rf"""
    \b(?:in|until|by|for|to|next|this) (?:early |late |mid.)?({"|".join(MONTHS)})\b(?! \d\d?(?!\d))
      (?: (\d{{4}}))?
"""


def stamp(text: str, said: datetime, *, past: bool, habitual: bool) -> tuple[str, datetime | None]:
    """The text with an absolute date after each relative one, and the end of the last future day it names.

    `said` is in the owner's time zone. A bare weekday is the one before if `past`, and none if `habitual`.
    """
    today = said.date()
    named: list[date] = []

    def add_date(found: re.Match[str]) -> str:
        if found["weekday"] and not found["side"] and (habitual or pattern(DAY_AND_MONTH).search(text)):
            return found[0]
        if (found["ahead"] and past) or pattern(calendar.NOT_A_DATE).search(text[: found.end()]):
            return found[0]
        label, last_day = _resolve(found, today, past)
        named.append(last_day)
        return f"{found[0]} ({label})"

    try:
        stamped = pattern(_RELATIVE).sub(add_date, text)
        latest = max([*named, *_calendar_dates(text, today, past)], default=today)
    except (OverflowError, ValueError):  # A date beyond the calendar's ends.
        return text, None
    return stamped, datetime.combine(latest, time(23, 59), said.tzinfo) if latest > today else None


def unstamped(text: str) -> tuple[str, frozenset[str]]:
    """The text as it was said, and the absolute dates that it had gained."""
    return pattern(STAMP).sub("", text), frozenset(pattern(STAMP).findall(text))


def _resolve(found: re.Match[str], today: date, past: bool) -> tuple[str, date]:
    if found["near"]:
        return _label("day", today + timedelta(calendar.NEAR_DAYS.get(found["near"].lower(), 0)))
    if found["weekday"]:
        side = (found["side"] or "").lower()
        ahead = (WEEKDAYS.index(fold(found["weekday"])) - today.weekday()) % 7
        if side in ("last", "this past") or (past and side not in ("next", "this coming")):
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
        steps = int(word) if word.isdigit() else int(NUMBER_WORDS.get(word, 2 if "couple" in word else 1))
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
    for iso in pattern(r"\b\d{4}-\d\d-\d\d\b").findall(text):
        with suppress(ValueError):
            dates.append(date.fromisoformat(iso))
    for found in pattern(DAY_AND_MONTH).finditer(text):
        year = pattern(r",? (\d{4})\b").match(text, found.end())
        month, day = month_number(found["month"] or found["month_first"]), found["day"] or found["day_last"]
        if int(day) and (year or not past):
            dates.append(_next(today, year[1] if year else "", month, int(day)))
    for name, year in pattern(_MONTH_ALONE).findall(text):
        if year or not past:
            dates.append(_next(today, year, month_number(name), 31))
    return dates


def _next(today: date, year: str, month: int, day: int) -> date:
    found = today + relativedelta(year=int(year) if year else None, month=month, day=day)
    return found if year or found >= today else found + relativedelta(years=1)
