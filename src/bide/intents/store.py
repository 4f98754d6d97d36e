"""An intent and a run as they are stored, with their tables, reads and writes."""

import re
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, get_args
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from bide.clock import zone
from bide.database import Database, Moment, belongs_to, metadata, presence_column
from bide.errors import NotFound
from bide.intents import schedule_parser
from bide.intents.plans import Plan, covers, folded
from bide.intents.schedules import Schedule, brief, duration_in
from bide.memory.arguments import storable
from bide.shapes import Scope
from bide.shapes.intents import IntentStatus, OpenStatus, RunStatus
from bide.text.secrets import mask

JUST_CAME = timedelta(hours=12)
"""For this long after a run, a snooze is about that run and not about the next."""
OPEN: tuple[OpenStatus, ...] = get_args(OpenStatus)
CLOCK = "clock"
"""The lane of intents that ask no node."""


@dataclass(kw_only=True)
class Intent:
    id: str
    presence_id: str
    plan: Plan
    schedule: Schedule
    timezone: str
    """The plan's, or the owner's as it was last seen."""
    scopes: list[Scope]
    created_at: datetime
    next_at: datetime | None
    key_ids: dict[str, str | None] = field(default_factory=dict[str, str | None])
    """The ids of the API keys that "created" it, last "edited" it, and "wrote" its task or script.

    The operator's is left out, and a revoked one is None until the intent is resumed.
    """
    status: IntentStatus = "active"
    reason: str | None = None
    lane: str = CLOCK
    """Intents of one lane are taken up together. Each node has its own, so a slow one delays no others."""
    revision: int = 0
    """Rises with each write."""
    edition: int = 0
    """Rises when the plan changes."""
    state: dict[str, Any] = field(default_factory=dict[str, Any])
    """The watch's or the script's."""
    notes: dict[str, str] = field(default_factory=dict[str, str])
    """The key of each note that it reads, with a digest of what it read there."""
    runs: int = 0
    missed: int = 0
    failures: int = 0
    noticed: bool = False
    """The owner has been told of the present row of failures."""
    quiet: int = 0
    """Quiet runs since the last entry in the log. They cost no row of their own."""
    quiet_detail: str = ""
    last_at: datetime | None = None

    @property
    def is_a_guests(self) -> bool:
        """The owner's intents from the first release lack the scope too, but record no key."""
        return bool(self.key_ids) and not covers(self.scopes, ["memory:write"])

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def zone(self) -> ZoneInfo:
        return zone(self.timezone)

    def count_left(self, now: datetime) -> int:
        """The count that sets up the rest of its series. Once that is over, it is the one given."""
        return self.plan.count and (self.schedule.left(now, self.zone) or self.plan.count)

    def has_the_times_of(self, old: "Intent") -> bool:
        """Ignores where a series ends, and the seconds between two requests for "in ten minutes"."""
        if self.schedule.period and (self.schedule.text, self.timezone) == (old.schedule.text, old.timezone):
            return True
        endless = (replace(each.schedule, end=None).after(self.created_at, each.zone) for each in (self, old))
        ours, theirs = ([*islice(times, 40)] for times in endless)
        return len(ours) == len(theirs) and all(
            abs(a - b) < schedule_parser.SHORTEST_PERIOD for a, b in zip(ours, theirs, strict=True)
        )

    def snooze(self, words: str, now: datetime) -> None:
        """Moves only its next run, by a length of time or to a time. A series then goes on as before."""
        words = re.sub(r"(?i)^(?:for|until) ", "", words)
        if wait := duration_in(words):
            came = not self.schedule.once and self.last_at and now - self.last_at <= JUST_CAME
            at = (now if came else max(self.next_at or now, now)) + wait
        elif (at := schedule_parser.moment(words, now, self.zone, "model")) <= now:
            raise schedule_parser.never_fires(words, "that time has passed", now, self.zone)
        self.status, self.next_at = "active", at
        if self.schedule.once:
            self.schedule = replace(self.schedule, first=at)
            self.plan = replace(self.plan, schedule=f"{at.astimezone(self.zone):%Y-%m-%d %H:%M}")

    def move_to(self, timezone: str, now: datetime) -> None:
        """Keeps its clock times and its count of runs. What is due already, or snoozed, keeps its moment."""
        old, before = self.schedule, self.zone
        self.timezone = timezone
        if old.first and old.keeps_clock_time:
            self.schedule = replace(old, first=old.first.astimezone(before).replace(tzinfo=self.zone))
        if old.end and self.plan.until:
            self.schedule = replace(self.schedule, end=old.end.astimezone(before).replace(tzinfo=self.zone))
        elif left := old.left(now, before):
            self.schedule = self.schedule.ending_after(left, now, self.zone)
        if self.next_at and self.next_at == old.next(now, before):
            self.next_at = self.schedule.next(now, self.zone)
            if self.next_at is None:
                self.status, self.last_at = "done", self.last_at or now


@dataclass(kw_only=True)
class Run:
    id: str
    presence_id: str
    intent_id: str
    edition: int
    status: RunStatus
    at: datetime
    due_at: datetime | None = None
    """None when the owner asked for it."""
    number: int = 0
    """Its place in its intent's log."""
    count: int = 1
    detail: str = ""
    """What its check found, and then what it did."""
    task: str = ""
    """What it is to think about."""

    @classmethod
    def of(cls, intent: Intent, suffix: str, status: RunStatus, at: datetime, **more: Any) -> "Run":
        return cls(
            id=f"{intent.id}-{suffix}",
            presence_id=intent.presence_id,
            intent_id=intent.id,
            edition=intent.edition,
            status=status,
            at=at,
            **more,
        )


def quiet_runs(intent: Intent) -> Run | None:
    """The entry that stands for those since the last one in the log."""
    if not (intent.quiet and intent.last_at):
        return None
    details = {"count": intent.quiet, "detail": intent.quiet_detail}
    return Run.of(intent, f"quiet{intent.revision}", "quiet", intent.last_at, **details)


def lateness(intent: Intent, run: Run, now: datetime) -> str | None:
    """Why a spend of this run has to wait for the owner, if it has."""
    if run.due_at is None or now - run.due_at <= intent.plan.latest:
        return None
    late = timedelta(minutes=(now - run.due_at) // timedelta(minutes=1))
    return f"It is {brief(late)} late, and the intent's grace is {brief(intent.plan.latest)}."


RUNS_KEPT = 100
"""Entries in the log of each intent."""
MAX_DETAIL = 2_000

intents = sa.Table(
    "bide_intents",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    presence_column(),
    sa.Column("folded_name", sa.Text, nullable=False),
    sa.Column("plan", sa.JSON, nullable=False),
    sa.Column("schedule", sa.JSON, nullable=False),
    sa.Column("timezone", sa.Text, nullable=False),
    sa.Column("scopes", sa.JSON, nullable=False),
    sa.Column("key_ids", sa.JSON, nullable=False, server_default="{}"),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("reason", sa.Text),
    sa.Column("lane", sa.Text, nullable=False),
    sa.Column("next_at", Moment),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("edition", sa.Integer, nullable=False),
    sa.Column("state", sa.JSON, nullable=False),
    sa.Column("notes", sa.JSON, nullable=False),
    sa.Column("runs", sa.BigInteger, nullable=False),
    sa.Column("missed", sa.BigInteger, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("noticed", sa.Boolean, nullable=False),
    sa.Column("quiet", sa.BigInteger, nullable=False),
    sa.Column("quiet_detail", sa.Text, nullable=False),
    sa.Column("last_at", Moment),
    sa.Column("created_at", Moment, nullable=False),
    sa.UniqueConstraint("presence_id", "folded_name"),
    sa.Index(None, "status", "next_at"),
)

runs = sa.Table(
    "bide_intent_runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    presence_column(),
    belongs_to("bide_intents", "intent_id"),
    sa.Column("number", sa.BigInteger, nullable=False),
    sa.Column("edition", sa.Integer, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("due_at", Moment),
    sa.Column("at", Moment, nullable=False),
    sa.Column("count", sa.BigInteger, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Index(None, "intent_id", "number"),
    sa.Index(None, "presence_id", "at"),
    sa.Index(None, "status"),
)

# Apart from the intents, so that removing one does not lower the count.
misses = sa.Table(
    "bide_intent_misses",
    metadata,
    presence_column(primary_key=True),
    sa.Column("missed", sa.BigInteger, nullable=False),
)

_QUIET = ("lane", "next_at", "state", "runs", "failures", "noticed", "quiet", "quiet_detail", "last_at")
_SAVE_QUIET = (
    intents.update()
    .where(intents.c.id == sa.bindparam("of_id"), intents.c.revision == sa.bindparam("of_revision"))
    .values(revision=intents.c.revision + 1)
)
_LATEST_RUNS = runs.select().order_by(runs.c.at.desc(), runs.c.number.desc())
_RUNS_SINCE = _LATEST_RUNS.where(
    runs.c.presence_id == sa.bindparam("presence"), runs.c.at >= sa.bindparam("since")
).limit(sa.bindparam("limit"))
_DUE = (intents.c.status == "active") & (intents.c.next_at <= sa.bindparam("now"))
LANES_DUE = sa.select(intents.c.lane).where(_DUE).distinct()
"""The lanes in which an intent has come due by `now`."""
UNDER_WAY = sa.select(runs.c.intent_id).where(runs.c.status.in_(["waiting", "checking", "spending"]))
"""The intents with a script or a spend to carry out."""


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, intent: Intent) -> None:
        self.database.execute(intents.insert(), _row(intent))

    def get(self, id: str) -> Intent | None:
        return next(iter(self._intents(intents.select().where(intents.c.id == id))), None)

    def all(self, presence_id: str) -> list[Intent]:
        query = intents.select().where(intents.c.presence_id == presence_id)
        return self._intents(query.order_by(intents.c.created_at, intents.c.folded_name))

    def due(self, lane: str, now: datetime, limit: int) -> list[Intent]:
        query = intents.select().where(_DUE, intents.c.lane == lane).order_by(intents.c.next_at).limit(limit)
        return self._intents(query, now=now)

    @contextmanager
    def changing(self, id: str) -> Generator[Intent]:
        """A write in which the intent is locked, and at whose end it is saved."""
        with self.database.write() as connection:
            found = self._intents(intents.select().where(intents.c.id == id).with_for_update())
            if not found:
                raise NotFound("That intent has been removed.")
            yield (intent := deepcopy(found[0]))
            if intent != found[0]:
                intent.revision += 1
                connection.execute(intents.update().where(intents.c.id == id).values(_row(intent)))

    def save_quiet(self, checked: Sequence[Intent]) -> None:
        """One statement for many quiet runs. An intent that was written since it was read stays as it is."""
        rows = [
            {"of_id": each.id, "of_revision": each.revision, **{name: getattr(each, name) for name in _QUIET}}
            for each in checked
        ]
        if rows:
            self.database.execute(_SAVE_QUIET, rows)

    def delete(self, id: str) -> None:
        self.database.execute(intents.delete().where(intents.c.id == id))

    def timezones(self) -> Sequence[tuple[str, str]]:
        """Each presence that has intents, with each zone that they are in."""
        query = sa.select(intents.c.presence_id, intents.c.timezone).distinct()
        return [(row.presence_id, row.timezone) for row in self.database.rows(query)]

    def done_before(self, moment: datetime) -> list[Intent]:
        return self._intents(intents.select().where(intents.c.status == "done", intents.c.last_at < moment))

    def count_active(self, presence_id: str | None = None) -> int:
        whose = sa.true() if presence_id is None else intents.c.presence_id == presence_id
        return self.database.scalar(sa.select(sa.func.count()).where(intents.c.status == "active", whose))

    # Runs

    def log(self, intent: Intent, run: Run) -> None:
        """Inside `changing`: appends the run, after the quiet ones that came before it."""
        with self.database.write() as connection:
            latest = sa.select(sa.func.max(runs.c.number)).where(runs.c.intent_id == intent.id)
            number = connection.scalar(latest) or 0
            for entry in filter(None, (quiet_runs(intent), run)):
                entry.number = number = number + 1
                connection.execute(runs.insert(), _entry(entry))
            old = (runs.c.intent_id == intent.id) & (runs.c.number <= number - RUNS_KEPT)
            connection.execute(runs.delete().where(old, runs.c.status.not_in(OPEN)))
        intent.quiet, intent.quiet_detail = 0, ""

    def save_run(self, run: Run) -> None:
        self.database.execute(runs.update().where(runs.c.id == run.id).values(_entry(run)))

    def unlog(self, intent: Intent, run: Run) -> None:
        """Undoes `log`, for a run that has turned out quiet."""
        before = (
            (runs.c.intent_id == intent.id) & (runs.c.number == run.number - 1) & (runs.c.status == "quiet")
        )
        with self.database.write() as connection:
            connection.execute(runs.delete().where(runs.c.id == run.id))
            intent.quiet += connection.scalar(runs.delete().where(before).returning(runs.c["count"])) or 0

    def run(self, id: str) -> Run | None:
        return next(iter(self._runs(runs.c.id == id)), None)

    def open_run(self, intent_id: str) -> Run | None:
        return next(iter(self._runs(runs.c.intent_id == intent_id, runs.c.status.in_(OPEN))), None)

    def runs_of(self, intent_ids: Sequence[str], limit: int | None = None) -> list[Run]:
        """The latest first."""
        return self._runs(runs.c.intent_id.in_(intent_ids), limit=limit)

    def runs_since(self, presence_id: str, moment: datetime, limit: int) -> list[Run]:
        rows = self.database.rows(_RUNS_SINCE, {"presence": presence_id, "since": moment, "limit": limit})
        return [Run(**dict(zip(runs.c.keys(), row, strict=True))) for row in rows]

    def count_missed(self, presence_id: str, count: int) -> None:
        more = {"missed": misses.c.missed + count}
        upsert = self.database.insert(misses).on_conflict_do_update(index_elements=["presence_id"], set_=more)
        self.database.execute(upsert, {"presence_id": presence_id, "missed": count})

    def missed(self) -> int:
        return int(self.database.scalar(sa.select(sa.func.sum(misses.c.missed))) or 0)

    def _intents(self, query: sa.Executable, **values: object) -> list[Intent]:
        with self.database.read() as connection:
            return [_intent({**row}) for row in connection.execute(query, values).mappings()]

    def _runs(self, *where: sa.ColumnElement[bool], limit: int | None = None) -> list[Run]:
        query = _LATEST_RUNS.where(*where).limit(limit)
        with self.database.read() as connection:
            return [Run(**row) for row in connection.execute(query).mappings()]


def loggable(text: str) -> str:
    text = mask(storable(text[: 4 * MAX_DETAIL])).text.strip()
    return text if len(text) <= MAX_DETAIL else f"{text[: MAX_DETAIL - 1]}…"


def _entry(run: Run) -> dict[str, Any]:
    return {**vars(run), "detail": loggable(run.detail)}


def _row(intent: Intent) -> dict[str, Any]:
    return {
        **vars(intent),
        "folded_name": folded(intent.name),
        "plan": {name: text for name, text in asdict(intent.plan).items() if text},
        "schedule": intent.schedule.to_json(),
    }


def _intent(row: dict[str, Any]) -> Intent:
    del row["folded_name"]
    row.update(plan=Plan(**row["plan"]), schedule=Schedule.from_json(row["schedule"]))
    return Intent(**row)
