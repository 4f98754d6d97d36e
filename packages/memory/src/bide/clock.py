"""Time. Everything that depends on it takes a `Clock`, so that a test can move it."""

from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bide.errors import InvalidRequest

Clock = Callable[[], datetime]
stepping_aside: ContextVar[Callable[[], object] | None] = ContextVar("stepping_aside", default=None)
"""Background work sets this to a function that waits for as long as something is more urgent."""


def utc_now() -> datetime:
    return datetime.now(UTC)


def as_utc(moment: object, name: str) -> datetime:
    """Refuses anything but an aware datetime. `name` says in the error which argument it was."""
    if not isinstance(moment, datetime):
        raise InvalidRequest(f"{name} must be a datetime, not {type(moment).__name__}.", value=moment)
    if moment.utcoffset() is None:
        raise InvalidRequest(
            f"{name} is a naive datetime: {moment.isoformat()} has no time zone.",
            "Pass an aware one, such as datetime.now(UTC).",
            value=moment.isoformat(),
        )
    return moment.astimezone(UTC)


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidRequest(
            f"{name!r} is not a time zone.", "Use an IANA name, such as Europe/Lisbon or UTC.", value=name
        ) from None


def spelled(length: timedelta) -> str:
    """Gives a length of time in words, such as "5 days 19 hours"."""
    left, pieces = int(length.total_seconds()), list[str]()
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1)):
        count, left = divmod(left, size)
        if count:
            pieces.append(f"{count:,} {unit}{'s' * (count != 1)}")
    return " ".join(pieces) or "0 seconds"


def stamp(moment: datetime) -> str:
    """RFC 3339, in UTC, to the second."""
    return f"{moment.astimezone(UTC).isoformat()[:19]}Z"


def let_others_pass() -> None:
    """Comes before each slow piece of work. It waits only in a thread that has set `stepping_aside`."""
    if wait := stepping_aside.get():
        wait()
