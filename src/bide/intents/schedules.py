"""When an intent is due, and the lengths of time that it is given. Pure."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, pairwise
from typing import Any, Self

from cronsim import CronSim

from bide.errors import InvalidRequest
from bide.text.numerals import in_digits

DAY = timedelta(days=1)
MOST_COUNTED = 20_000
"""Missed times of a clock schedule are counted one by one, and no further than this."""
_LONGEST_BACKOFF = timedelta(hours=12)
LONGEST = timedelta(days=3660)
_UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_UNIT = r"(?:w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_PIECE = rf"(\d{{1,9}}(?:\.\d{{1,3}})?) ?({_UNIT})"
_WHOLE = re.compile(rf"{_PIECE}(?:,? ?(?:and )?{_PIECE}){{0,3}}", re.A)


@dataclass(frozen=True)
class Schedule:
    """Cron lines, or a first time with an optional period. `text` is how it is shown."""

    text: str
    crons: tuple[str, ...] = ()
    first: datetime | None = None
    period: timedelta | None = None
    end: datetime | None = None
    """A series is never due later than this."""

    @property
    def once(self) -> bool:
        return not self.crons and self.period is None

    @property
    def keeps_clock_time(self) -> bool:
        return bool(self.crons or (self.period and not self.period % DAY))

    def after(self, moment: datetime, zone: tzinfo) -> Iterator[datetime]:
        """The due times later than the moment, in UTC, each once.

        A clock time that a change of the clocks skips is due at the change; one that it repeats, the first
        time. A period of whole days keeps its clock time, and a shorter one its length.
        """
        for due in self._candidates(moment, zone):
            if self.end and due > self.end:
                return
            if due > moment:
                yield (moment := due)

    def next(self, moment: datetime, zone: tzinfo) -> datetime | None:
        return next(self.after(moment, zone), None)

    def passed(self, due: datetime, now: datetime, zone: tzinfo) -> int:
        """How many more times it came due after `due`, up to now."""
        if self.period and self.period % DAY:
            return max((min(now, self.end or now) - due) // self.period, 0)
        count = 0
        for later in islice(self.after(due, zone), MOST_COUNTED):
            if later > now:
                break
            count += 1
        return count

    def left(self, now: datetime, zone: tzinfo) -> int:
        """Counts the due times that a series with an end has left."""
        coming = self.next(now, zone)
        return 1 + self.passed(coming, self.end, zone) if coming and self.end else 0

    def ending_after(self, count: int, now: datetime, zone: tzinfo) -> Self:
        return replace(self, end=max(islice(replace(self, end=None).after(now, zone), count)))

    def shortest_gap(self, moment: datetime, zone: tzinfo) -> timedelta | None:
        """Among the coming runs, as if the series had no end."""
        times = [*islice(replace(self, end=None).after(moment, zone), 16)]
        return min((later - earlier for earlier, later in pairwise(times)), default=None)

    def backed_off(self, now: datetime, zone: tzinfo, failures: int) -> datetime | None:
        """Each failure after the first doubles the wait, up to 16 gaps or 12 hours."""
        gap = self.shortest_gap(now, zone) or timedelta()
        skipped = gap * (2 ** min(failures - 1, 4) - 1)
        return self.next(now + min(skipped, _LONGEST_BACKOFF), zone)

    def to_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "crons": [*self.crons],
            "first": self.first and self.first.isoformat(),
            "seconds": self.period and self.period.total_seconds(),
            "end": self.end and self.end.isoformat(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        first, seconds, end = stored["first"], stored["seconds"], stored.get("end")
        return cls(
            stored["text"],
            tuple(stored["crons"]),
            datetime.fromisoformat(first) if first else None,
            timedelta(seconds=seconds) if seconds else None,
            datetime.fromisoformat(end) if end else None,
        )

    def _candidates(self, moment: datetime, zone: tzinfo) -> Iterator[datetime]:
        if self.first is None:
            local = moment.astimezone(zone)
            yield from heapq.merge(*((due.astimezone(UTC) for due in CronSim(c, local)) for c in self.crons))
        elif self.period is None:
            yield self.first.astimezone(UTC)
        else:
            # Adding to a time in a zone moves its clock face, and adding to one in UTC moves the instant.
            first = self.first.astimezone(UTC if self.period % DAY else zone)
            number = max((moment - self.first) // self.period - 1, 0)
            while True:
                yield (first + number * self.period).astimezone(UTC)
                number += 1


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
