"""The engine runs all durable work: DBOS, its lanes, and one sweep that queues whatever has come due.

DBOS's delays and schedules cannot stand in for the sweep. A delay is not written in the transaction that
makes the work due, and is in no backup. A schedule replays every tick that a sleeping laptop has missed.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer
from sqlalchemy import event

from bide.clock import Clock
from bide.database import BUSY_SECONDS, Database, postgres_engine
from bide.errors import Unavailable
from bide.work.lane import POLL_SECONDS, Due, Lane, logging_failure

# By default this is a hash of the source, and any upgrade would strand the workflows that are pending.
VERSION = "1"
SCHEMA = "bide_engine"
SWEEP_SECONDS = 1
HEAD_START_SECONDS = 0.15
"""Enough for a message to get from the socket to its route."""
RUSH_MESSAGES, RUSH_SECONDS = 10, 1
"""So many messages in that time are a rush, which is not over until none has come for as long."""
FEW_MESSAGES = 4
"""With this many in that time, long work no longer stops for each of them in the middle of a step."""


class Engine:
    """A process can have one at a time. `worker` names this process among those on the same database."""

    def __init__(self, database: Database, file: Path, worker: str, clock: Clock) -> None:
        config: DBOSConfig = {
            "name": "bide",
            "application_version": VERSION,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
            "enable_otlp": False,
            "use_listen_notify": False,
            "scheduler_polling_interval_sec": 3600,
            # Stopping waits out one of these. With nobody listening, a poll touches no database.
            "notification_listener_polling_interval_sec": 0.1,
        }
        if database.is_sqlite:
            self._connections = _sqlite_engine(file)
        else:
            self._connections = postgres_engine(database.url, worker)
            config["dbos_system_schema"] = SCHEMA
            config["executor_id"] = worker
        config["system_database_url"] = self._connections.url.render_as_string(hide_password=False)
        config["system_database_engine"] = self._connections
        _slow_unused_polls(DBOS(config=config), database)
        self._database = database
        self._clock = clock
        self._lanes: dict[Lane, Due] = {}
        self._queries: dict[tuple[Lane, ...], sa.Executable] = {}
        self._threads: list[threading.Thread] = []
        self._wanted = threading.Event()
        self._halted = threading.Event()
        self._quiet_until = 0.0
        self._arrivals = deque([-float(RUSH_SECONDS)] * RUSH_MESSAGES, maxlen=RUSH_MESSAGES)

    def lane(
        self, name: str, work: Callable[[str], object], due: Due, *, concurrency: int | None = None
    ) -> Lane:
        """Defines a lane, before the engine starts. A worker runs at most `concurrency` keys at once."""
        lane = Lane(name, work, concurrency, self._wanted.set)
        self._lanes[lane] = due
        return lane

    # Start and stop

    def start(self) -> None:
        with self._database.explained():
            DBOS.launch()
            for lane in self._lanes:
                lane.start()
            self._wake_unfinished()

    def start_sweeping(self) -> None:
        self.in_thread("sweep", self._keep_sweeping)

    def in_thread(self, name: str, job: Callable[[], object]) -> None:
        """Runs what only this process needs, such as loading a model. `stop` waits for it."""
        logged = logging_failure(f"The {name}")(job)
        self._threads.append(threading.Thread(target=logged, name=name, daemon=True))
        self._threads[-1].start()

    def halt(self) -> None:
        """Starts no more work, and has long work end at its next `give_way`."""
        self._halted.set()
        self._wanted.set()
        for lane in self._lanes:
            lane.stop()

    def stop(self) -> None:
        """Waits for the work in progress, which should have been told to end."""
        self.halt()
        for thread in self._threads:
            thread.join()
        # Asked to wait, DBOS sleeps a second before it first looks.
        deadline = time.monotonic() + 10
        while any(lane.running for lane in self._lanes) and time.monotonic() < deadline:
            time.sleep(0.03)
        # A queue that is in the middle of a poll would report an error, though its workflow stays stored.
        logging.getLogger("dbos").setLevel(logging.CRITICAL)
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=0)
        self._connections.dispose()

    # Messages come first

    def make_way(self) -> None:
        """A message has come in. Python runs one thread at a time, so it is quickest if the others sleep."""
        self._arrivals.append(now := time.monotonic())
        pause = RUSH_SECONDS if now - self._arrivals[0] < RUSH_SECONDS else HEAD_START_SECONDS
        self._quiet_until = max(self._quiet_until, now + pause)

    def give_way(self, most: float = HEAD_START_SECONDS) -> bool:
        """Long work calls this between its steps. Says whether messages are still coming in.

        It waits for a pause between messages, but only for `most` seconds, so the work never starves.
        """
        deadline = time.monotonic() + most
        while not self._halted.wait(max(0, min(self._quiet_until, deadline) - time.monotonic())):
            if (now := time.monotonic()) >= min(self._quiet_until, deadline):
                return now < self._quiet_until
        raise Unavailable("The daemon is stopping.", "Start it and try again.")

    def step_aside(self) -> None:
        """Waits out a message's head start in the middle of a step, unless that would hold up more.

        It would with a write open, and among so many messages that no step would ever end.
        """
        now = time.monotonic()
        if not self._database.writing and now - self._arrivals[-FEW_MESSAGES] > RUSH_SECONDS:
            self._halted.wait(self._arrivals[-1] + HEAD_START_SECONDS - now)

    # Other workers, and old records

    def busy_workers(self) -> set[str]:
        found = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {workflow.executor_id for workflow in found if workflow.executor_id}

    def take_over(self, workers: Collection[str]) -> None:
        """Queues again what they had in hand."""
        DBOS.recover_workflows([*workers])
        self._wake_unfinished()

    def _wake_unfinished(self) -> None:
        found = DBOS.list_queued_workflows(load_input=False, load_output=False)
        queues = {workflow.queue_name for workflow in found}
        for lane in self._lanes:
            if lane.queue in queues:
                lane.wake()

    def prune(self) -> None:
        """Deletes the records of workflows that have ended."""
        ended = ["SUCCESS", "ERROR", "CANCELLED"]
        while found := DBOS.list_workflows(status=ended, limit=500, load_input=False, load_output=False):
            DBOS.delete_workflows([workflow.workflow_id for workflow in found])

    # The sweep

    def sweep(self, *lanes: Lane) -> None:
        """Queues what has come due in these lanes, or what a crash or a full disk has left undone."""
        if lanes not in self._queries:
            keys = (self._lanes[lane].keys.subquery() for lane in lanes)
            parts = [sa.select(sa.literal(number), *each.c) for number, each in enumerate(keys)]
            self._queries[lanes] = sa.union_all(*parts)
        with self._database.read() as connection:
            found = connection.execute(self._queries[lanes], {"now": self._clock()}).all()
        for number, lane in enumerate(lanes):
            unless = self._lanes[lane].unless
            lane.ensure([key for of_lane, key in {*found} if of_lane == number and not unless(key)])

    def _keep_sweeping(self) -> None:
        next_look = dict.fromkeys(self._lanes, 0.0)
        next_sweep = 0.0
        while not self._halted.is_set():
            with logging_failure("The sweep"):
                if (now := time.monotonic()) >= next_sweep:
                    next_sweep = now + SWEEP_SECONDS
                    lanes = [lane for lane, at in next_look.items() if at <= now]
                    next_look |= {lane: now + self._lanes[lane].every for lane in lanes}
                    if lanes:
                        self.sweep(*lanes)
                if self._wanted.is_set():
                    self.give_way(max(HEAD_START_SECONDS, next_sweep - time.monotonic()))
                    self._wanted.clear()
                    for lane in self._lanes:
                        lane.ensure(())
            self._wanted.wait(next_sweep - time.monotonic())


def _slow_unused_polls(dbos: Any, database: Database) -> None:
    """Each second DBOS looks for delayed, timed-out and scheduled workflows, of which bide has none.

    That is a third of an idle daemon's CPU time, and has no public setting. A test shows that this works.
    """
    commands: Any = import_module("dbos._workflow_commands")
    # On PostgreSQL one worker does it for all, under a lock that it would lose by resting longer.
    commands._BACKGROUND_JOBS_INTERVAL_SEC = POLL_SECONDS if database.is_sqlite else 1
    dbos._registry.get_internal_queue()._polling_interval_sec = POLL_SECONDS


def _sqlite_engine(file: Path) -> sa.Engine:
    arguments = {"check_same_thread": False, "timeout": BUSY_SECONDS, "isolation_level": "IMMEDIATE"}
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)), connect_args=arguments, max_overflow=-1
    )

    def configure(connection: Any, _record: object) -> None:
        # A power cut may lose the last commits here. The work is safe elsewhere, and is queued again.
        for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    event.listen(engine, "connect", configure)
    return engine
