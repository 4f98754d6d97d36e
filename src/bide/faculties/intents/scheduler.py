"""Starts the runs that are due. Each due time is claimed by the write that moves `next_at` past it."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cache

from bide.clock import Clock
from bide.errors import (
    BideError,
    ChainFailed,
    Conflict,
    DownloadFailed,
    InvalidRequest,
    NotFound,
    StorageFailed,
    Unavailable,
)
from bide.faculties.intents.host import Host
from bide.faculties.intents.steps import NOTE_CHANGED, NOTE_GONE, Steps, count_quiet, digest, notice
from bide.intents.store import Intent, Run, Store
from bide.intents.watches import Subject, Verdict, Watch
from bide.memory.embedder import embed_ahead

ROUND = 2_000
"""Intents that share their readings."""
_SAVED_TOGETHER = 100
_TRIES = 3
"""After so many failures in a row, a node is not waited for again in this round."""
_DOWN = "The daemon was not running, or was too busy."
_OVERLAP = "The run before it was still going."

Value = Decimal | str | BideError | None
"""The figure or the page that a watch read, why it could not, or None where there is no watch."""

log = logging.getLogger(__name__)


class Readings:
    """Holds the values from the chain that the watches of one round share."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[str, str], str] = {}
        self._values: dict[tuple[str, Subject, str], Decimal | BideError] = {}
        self._failures: dict[str, list[ChainFailed]] = {}

    def node(self, host: Host, network: str) -> str:
        if (host.id, network) not in self._nodes:
            self._nodes[host.id, network] = host.node(network)
        return self._nodes[host.id, network]

    def value(self, host: Host, subject: Subject, network: str) -> Decimal | BideError:
        node = self.node(host, network)
        key = (node, subject, "" if subject.public else host.id)
        if key not in self._values:
            self._values[key] = self._read(host, subject, network, self._failures.setdefault(node, []))
        return self._values[key]

    def _read(
        self, host: Host, subject: Subject, network: str, failures: list[ChainFailed]
    ) -> Decimal | BideError:
        if len(failures) >= _TRIES:
            return failures[-1]
        try:
            value = host.read(subject, network)
        except (StorageFailed, Unavailable):
            raise
        except BideError as error:
            failures += [error] if isinstance(error, ChainFailed) else []
            return error
        failures.clear()
        return value


@dataclass(frozen=True)
class Scheduler:
    store: Store
    clock: Clock
    host: Callable[[str], Host]
    carry_out: Callable[[str], object]
    """Queues an intent's script or spend, by the intent's id."""
    give_way: Callable[[], object]

    def start_due(self, lane: str) -> None:
        host, readings = cache(self.host), Readings()
        due = self.store.due(lane, self.clock(), ROUND)
        for first in range(0, len(due), _SAVED_TOGETHER):
            quiet: list[Intent] = []
            for intent in due[first : first + _SAVED_TOGETHER]:
                self.give_way()
                # It, or its presence, may have been deleted since.
                with suppress(NotFound):
                    if self._take(host(intent.presence_id), intent, readings):
                        quiet.append(intent)
            self.store.save_quiet(quiet)

    def start_now(self, host: Host, seen: Intent) -> Run:
        """Beside its schedule, which stays as it is."""
        value = _value(host, seen, Readings())
        with host.changing(seen.id) as intent:
            if self.store.open_run(intent.id) or intent.edition != seen.edition:
                raise Conflict(f"“{intent.name}” is running already.", "See `bide intents log`.")
            intent.lane = seen.lane
            return self._begin(Steps(host, intent), value, None)

    def _take(self, host: Host, seen: Intent, readings: Readings) -> bool:
        """True for a quiet run, which is left for the caller to save."""
        try:
            value = _value(host, seen, readings)
            if isinstance(value, Decimal) and self._quiet(host, seen, value):
                return True
            if seen.plan.notify and not seen.plan.checks:
                embed_ahead(notice(seen, "", seen.next_at, self.clock()))
            self._claim(host, seen, value)
        except (StorageFailed, Unavailable, NotFound):
            raise
        except Exception:
            # Left due, an intent that hits a bug would be first in every round, and block the rest.
            log.exception("An intent could not be started.")
            self._fail(host, seen)
        return False

    def _fail(self, host: Host, seen: Intent) -> None:
        """Pauses one that cannot even be moved to its next time, as when this machine lacks its time zone."""
        fault = BideError("That is a fault in bide itself.", "The daemon's log has the details.")
        try:
            self._claim(host, seen, fault)
        except (StorageFailed, Unavailable, NotFound):
            raise
        except Exception as error:
            log.exception("An intent could not be moved to its next time.")
            reason = f"It cannot be run. {error if isinstance(error, BideError) else fault}"
            with host.changing(seen.id) as intent:
                Steps(host, intent).pause(reason)

    def _quiet(self, host: Host, intent: Intent, value: Decimal) -> bool:
        """Judges without a lock or a write. Anything out of the ordinary is left to `_claim`."""
        watch, now = intent.plan.watched, self.clock()
        if watch is None or intent.next_at is None:
            return False
        following = intent.schedule.next(intent.next_at, intent.zone)
        if following is None or following <= now:
            return False
        try:
            watch = host.threshold(watch)
        except (NotFound, InvalidRequest):
            return False
        if watch.note and intent.notes.get(watch.note) != digest(str(watch)):
            return False
        if (verdict := judged(watch, value, intent)).fired:
            return False
        intent.state, intent.next_at, intent.last_at = verdict.state, following, now
        intent.runs += 1
        count_quiet(intent, verdict.finding)
        return True

    def _claim(self, host: Host, seen: Intent, value: Value) -> None:
        with host.changing(seen.id) as intent:
            steps = Steps(host, intent)
            due, now = intent.next_at, steps.now
            if due is None or (intent.status, due, intent.edition) != ("active", seen.next_at, seen.edition):
                return
            if missed := intent.schedule.passed(due, now, intent.zone):
                steps.miss(missed, _DOWN)
            intent.lane, intent.next_at = seen.lane, intent.schedule.next(max(due, now), intent.zone)
            if self.store.open_run(intent.id):
                steps.miss(1, _OVERLAP)
            else:
                self._begin(steps, value, due)
            if intent.next_at is None:
                intent.status, intent.last_at = "done", now

    def _begin(self, steps: Steps, value: Value, due: datetime | None) -> Run:
        intent = steps.intent
        intent.runs += 1
        run = Run.of(intent, str(intent.runs), "waiting", steps.now, due_at=due)
        verdict = _verdict(steps, value) if isinstance(value, Decimal | str) else value
        if isinstance(verdict, Verdict):
            intent.state, run.detail = verdict.state, verdict.finding
        if isinstance(verdict, Verdict) and not verdict.fired and due:
            count_quiet(intent, verdict.finding)
        else:
            self.store.log(intent, run)
            self._proceed(steps, run, verdict)
        intent.last_at = steps.now
        return run

    def _proceed(self, steps: Steps, run: Run, verdict: Verdict | BideError | None) -> None:
        if isinstance(verdict, BideError):
            # Where the check has paused the intent, that notice is the only one.
            steps.intent.noticed |= steps.intent.status == "paused"
            steps.fail(run, verdict)
        elif verdict and not verdict.fired:
            steps.end_quietly(run)
        else:
            if not steps.intent.plan.script:
                steps.act(run)
            if run.status == "waiting":
                self.store.database.after_commit(lambda: self.carry_out(run.intent_id))


def judged(watch: Watch, value: Decimal, intent: Intent) -> Verdict:
    """What was seen on another network is no measure for this one."""
    network = intent.lane.partition(":")[0]
    verdict = watch.judge(value, intent.state if intent.state.get("network") == network else {})
    return Verdict(verdict.fired, verdict.finding, {**verdict.state, "network": network})


def _value(host: Host, intent: Intent, readings: Readings) -> Value:
    if page := intent.plan.page:
        try:
            return host.web.read_watched(host.id, page.url)
        except (DownloadFailed, InvalidRequest, Conflict) as error:
            return error
    if (watch := intent.plan.watched) is None:
        return None
    try:
        intent.lane = readings.node(host, intent.plan.network)
    except (ChainFailed, InvalidRequest) as error:
        return error
    return readings.value(host, watch.subject, intent.plan.network)


def _verdict(steps: Steps, value: Decimal | str) -> Verdict | BideError:
    intent, watch = steps.intent, steps.intent.plan.watched
    if isinstance(value, str):
        assert intent.plan.page
        return intent.plan.page.judge(value, intent.state)
    assert watch
    if key := watch.note:
        if (text := steps.host.keep(intent.id, key)) is None:
            steps.pause(NOTE_GONE)
            return Conflict(NOTE_GONE)
        try:
            watch = watch.with_threshold_from(text)
        except InvalidRequest as error:
            return error
        if not steps.rely_on(key, str(watch)):
            return Conflict(NOTE_CHANGED)
    return judged(watch, value, intent)
