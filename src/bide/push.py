"""The owner's push services, which Apprise knows, and the events that wait for each.

A URL holds its service's token, so no row, error or log line has one. Nor do the rows hold any message.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from bide.database import Database, Moment, belongs_to, metadata, presence_column
from bide.errors import InvalidRequest, ScopeMissing

if TYPE_CHECKING:
    from apprise import NotifyBase

SEND_SECONDS = 30

_STATUS = re.compile(r"error=(\d{3})\b")
_FIX = "Write it like ntfys://ntfy.sh/TOPIC or tgram://BOT_TOKEN/CHAT_ID: docs/notifications.md has more."


def service_of(url: str, *, may_read_files: bool) -> str:
    """The service's name, if Apprise can use the URL. Nothing is sent."""
    service = _service(url)
    if service is None:
        raise InvalidRequest("That is not a push URL, or a part of it is missing.", _FIX)
    attachments = _apprise().AppriseAttachment
    if not may_read_files and any(
        isinstance(value, attachments) and value for value in vars(service).values()
    ):
        raise ScopeMissing(
            "That URL names a file, which would be read on the daemon's machine.",
            "Only the operator's key may add it.",
        )
    return str(service.service_name)


def send(url: str, title: str, body: str) -> str | None:
    """None if the service took it. Otherwise why not, as a clause."""
    if (service := _service(url)) is None:
        return "its URL can no longer be used"
    # A service without titles gets the title as a first line, which a split would send all by itself.
    if service.title_maxlen <= 0 and len(f"{title}\r\n{body}") > service.body_maxlen:
        title = ""
    apprise = _apprise()
    sender = apprise.Apprise(service)
    options = {
        "body_format": apprise.NotifyFormat.TEXT,
        "timeout": SEND_SECONDS,
        "log_level": logging.WARNING,
    }
    with sender.notify(body=body, title=title, **options) as result:
        if result:
            return None
        logged = " ".join(str(entry.message) for entry in result.logs())
    if status := _STATUS.search(logged):
        return f"it answered with HTTP status {status[1]}"
    if result.timeout_count or "connection" in logged.lower():
        return "it could not be reached"
    return "it turned the message down"


def _service(url: str) -> "NotifyBase | None":
    apprise = _apprise()
    # With no image, no service is sent off to fetch Apprise's logo.
    options: dict[str, Any] = {
        "app_id": "bide",
        "app_desc": "bide",
        "image_url_mask": "",
        "image_url_logo": "",
    }
    try:
        if (parsed := apprise.plugins.url_to_dict(url)) is None:
            return None
        # Left alone, Apprise sends a long message whole, and the service refuses or cuts it.
        settings = {"overflow": apprise.OverflowMode.SPLIT, **parsed}
        return apprise.Apprise.instantiate(settings, asset=apprise.AppriseAsset(**options))
    except (ValueError, TypeError, LookupError, AttributeError):  # Each service parses its own URLs.
        return None


@cache
def _apprise() -> ModuleType:
    import apprise

    logging.getLogger("apprise").propagate = False
    return apprise


RETRIES = [timedelta(minutes=minutes) for minutes in (1, 2, 10, 30, 60, 120, 240, 480)]
"""The waits between attempts. The first is longer than an attempt can last, so that two never overlap."""
MOST_WAITING = 200

targets = sa.Table(
    "bide_push_targets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    presence_column(),
    sa.Column("service", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("brief", sa.Boolean, nullable=False),
    sa.Column("last_event", sa.BigInteger, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("sent_at", Moment),
    sa.Column("error", sa.Text),
    sa.Column("reported", sa.Boolean, nullable=False),
    sa.Index(None, "presence_id"),
)

deliveries = sa.Table(
    "bide_push_deliveries",
    metadata,
    belongs_to("bide_push_targets", "target_id", primary_key=True),
    sa.Column("event", sa.BigInteger, primary_key=True),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", Moment, nullable=False),
    sa.Column("in_hand", sa.Boolean, nullable=False),
)


@dataclass(frozen=True, kw_only=True)
class Target:
    id: str
    presence_id: str
    service: str
    name: str | None
    brief: bool
    """It is told that there is a message, and not what it says."""
    last_event: int
    """The presence's events up to this one have been looked at."""
    created_at: datetime
    sent_at: datetime | None = None
    error: str | None = None
    reported: bool = False
    """The owner has been told of the present outage."""


@dataclass(frozen=True)
class Attempt:
    target_id: str
    event: int
    number: int

    @property
    def is_last(self) -> bool:
        return self.number > len(RETRIES)


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, target: Target) -> None:
        self._database.execute(targets.insert().values(vars(target)))

    def change(self, id: str, **values: object) -> None:
        self._database.execute(targets.update().where(targets.c.id == id), values)

    def remove(self, id: str) -> None:
        self._database.execute(targets.delete().where(targets.c.id == id))

    def targets(self, condition: sa.ColumnElement[bool]) -> list[Target]:
        query = targets.select().where(condition).order_by(targets.c.created_at, targets.c.id)
        with self._database.read() as connection:
            return [Target(**row) for row in connection.execute(query).mappings()]

    def of(self, presence_id: str) -> list[Target]:
        return self.targets(targets.c.presence_id == presence_id)

    def get(self, id: str) -> Target | None:
        return next(iter(self.targets(targets.c.id == id)), None)

    def waiting(self, id: str) -> int:
        return self._database.scalar(sa.select(sa.func.count()).where(deliveries.c.target_id == id))

    def queue(self, target: Target, events: Sequence[int], last_event: int, now: datetime) -> None:
        """Does nothing if another worker has looked at these events first. A full queue loses its oldest."""
        own = deliveries.c.target_id == target.id
        unmoved = (targets.c.id == target.id) & (targets.c.last_event == target.last_event)
        with self._database.write() as connection:
            moved = connection.execute(targets.update().where(unmoved).values(last_event=last_event)).rowcount
            if moved and events:
                row = {"target_id": target.id, "attempts": 0, "due_at": now, "in_hand": False}
                connection.execute(deliveries.insert(), [{**row, "event": event} for event in events])
                newest = sa.select(deliveries.c.event).where(own).order_by(deliveries.c.event.desc())
                kept = deliveries.c.event.in_(newest.limit(MOST_WAITING))
                connection.execute(deliveries.delete().where(own, ~kept))

    def claim(self, id: str, now: datetime) -> Attempt | None:
        """The oldest event that is due. Its retry is booked first, in case this worker dies."""
        query = deliveries.select().where(deliveries.c.target_id == id, deliveries.c.due_at <= now)
        with self._database.write() as connection:
            row = connection.execute(query.order_by(deliveries.c.event).limit(1).with_for_update()).first()
            if row is None:
                return None
            attempt = Attempt(id, row.event, row.attempts + 1)
            retry_at = now + RETRIES[0 if attempt.is_last else row.attempts]
            booked = {"attempts": attempt.number, "due_at": retry_at, "in_hand": True}
            connection.execute(deliveries.update().where(_of(attempt)).values(booked))
            return attempt

    def drop(self, attempt: Attempt) -> None:
        self._database.execute(deliveries.delete().where(_of(attempt)))

    def put_back(self, attempt: Attempt) -> None:
        self._database.execute(deliveries.update().where(_of(attempt)).values(in_hand=False))

    def worked(self, id: str, now: datetime) -> None:
        """Whatever waits out an outage is due at once."""
        with self._database.write():
            self.change(id, sent_at=now, error=None, reported=False)
            put_off = (deliveries.c.target_id == id) & ~deliveries.c.in_hand
            self._database.execute(deliveries.update().where(put_off).values(due_at=now))

    def claim_report(self, id: str) -> bool:
        """True once for each outage."""
        unreported = targets.update().where(targets.c.id == id, ~targets.c.reported)
        return bool(self._database.execute(unreported.values(reported=True)))


def _of(attempt: Attempt) -> sa.ColumnElement[bool]:
    return (deliveries.c.target_id == attempt.target_id) & (deliveries.c.event == attempt.event)
