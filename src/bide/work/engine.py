"""DBOS: durable queues that run one workflow at a time for each key, and resume it after a crash.

A workflow carries an id and nothing else. What it is to do, and has done so far, is in our own tables, where
`forget` can reach it.
"""

import contextvars
import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from dbos import (
    DBOS,
    DBOSConfig,
    DBOSPortableJSONSerializer,
    SetEnqueueOptions,
    SetWorkflowID,
    WorkflowStatus,
)
from dbos import error as engine_errors
from sqlalchemy import event
from sqlalchemy.exc import DBAPIError

from bide.database import BUSY_SECONDS, Database, postgres_engine

# By default this is a hash of the source, and any upgrade would strand the workflows that are pending.
VERSION = "1"
SCHEMA = "bide_engine"
EngineStopped = engine_errors.DBOSException
STRANDED_SECONDS = 2
_WAKE_AFTER = (0.005, 0.015, 0.08)

log = logging.getLogger(__name__)


class Lane:
    """Call it with a key to have the lane's work done for that key, by whichever worker is free."""

    def __init__(
        self, name: str, work: Callable[[str], object], concurrency: int | None, poll: float
    ) -> None:
        self._poll = poll
        self._queue = f"bide_{name}"
        self._concurrency = concurrency
        self._finished = threading.Event()
        self._stopped = False
        self._idle_since: dict[str, float] = {}
        self.running: list[str | None] = []
        """Workflow ids. One that was taken away and came back may be there twice."""

        # A limit on attempts belongs with the work, where running out can be explained to the owner.
        @DBOS.workflow(name=self._queue, max_recovery_attempts=None)
        def workflow(key: str) -> None:
            self.running.append(id := DBOS.workflow_id)
            try:
                # Seen from the workflow's context, what the work queues would be steps to replay in order.
                contextvars.Context().run(work, key)
            except Exception:
                # DBOS would store the exception's words.
                log.exception("Work in the lane %s failed, and waits for its next round.", name)
            finally:
                self.running.remove(id)
                self._finished.set()

        self._workflow = workflow

    def __call__(self, key: str) -> None:
        """The work itself is stored elsewhere, so a failure here only delays it."""
        try:
            # SQLite before 3.42 orders a queue by id within each second.
            id = f"{time.time_ns():x}-{uuid4().hex[:8]}"
            with SetWorkflowID(id), SetEnqueueOptions(queue_partition_key=key):
                DBOS.enqueue_workflow(self._queue, self._workflow, key)
            DBOS.wake_queue(self._queue)
        except (DBAPIError, EngineStopped):
            if not self._stopped:
                log.exception("The engine could not queue work.")

    def ensure(self, keys: Collection[str]) -> None:
        """Queues those of the keys that no worker has queued or in hand."""
        if not keys:
            self._idle_since = {}
            return
        found = DBOS.list_queued_workflows(queue_name=self._queue, load_input=False, load_output=False)
        dropped = self._drop_stranded(found)
        queued = {w.queue_partition_key for w in found if w.workflow_id not in dropped}
        for key in keys:
            if key not in queued:
                self(key)
        if any(workflow.status == "ENQUEUED" for workflow in found):
            DBOS.wake_queue(self._queue)

    def _drop_stranded(self, found: Sequence[WorkflowStatus]) -> list[str]:
        """One whose end could not be recorded, as on a full disk, would hold up its key until a restart."""
        now = time.monotonic()
        ours = (w.workflow_id for w in found if w.status == "PENDING" and w.executor_id == DBOS.executor_id)
        idle = self._idle_since = {id: self._idle_since.get(id, now) for id in ours if id not in self.running}
        if stranded := [id for id, since in idle.items() if now - since > STRANDED_SECONDS]:
            DBOS.delete_workflows(stranded)
        return stranded

    def start(self) -> None:
        DBOS.register_queue(
            self._queue,
            partition_concurrency=1,
            worker_concurrency=self._concurrency,
            polling_interval_sec=self._poll,
            on_conflict="always_update",
        )
        threading.Thread(target=self._wake_after_each, name="lane", daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        self._finished.set()

    def _wake_after_each(self) -> None:
        """A key's next workflow can start once this one is marked done. Unwoken, it waits for a poll."""
        while self._finished.wait() and not self._stopped:
            self._finished.clear()
            for pause in _WAKE_AFTER:
                time.sleep(pause)
                try:
                    DBOS.wake_queue(self._queue)
                except EngineStopped:
                    return


class Engine:
    """A process can have one at a time. `worker` names this process among those on the same database."""

    def __init__(self, database: Database, file: Path, worker: str) -> None:
        config: DBOSConfig = {
            "name": "bide",
            "application_version": VERSION,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
            "enable_otlp": False,
            "use_listen_notify": False,
            # Due times are rows of ours, so there are no schedules of its own to look for.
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
        DBOS(config=config)
        self._database = database
        self._lanes: list[Lane] = []

    def lane(
        self,
        name: str,
        work: Callable[[str], object],
        *,
        concurrency: int | None = None,
        poll_seconds: float = 10,
    ) -> Lane:
        """Defined before the engine starts. A worker runs at most `concurrency` of its keys at once.

        Queueing and `ensure` wake a lane. Its polls are a fallback, and most of what an idle daemon does.
        """
        self._lanes.append(Lane(name, work, concurrency, poll_seconds))
        return self._lanes[-1]

    def start(self) -> None:
        with self._database.explained():
            DBOS.launch()
            for lane in self._lanes:
                lane.start()

    def busy_workers(self) -> set[str]:
        found = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {workflow.executor_id for workflow in found if workflow.executor_id}

    def take_over(self, workers: Collection[str]) -> None:
        """Queues again what they had in hand."""
        DBOS.recover_workflows([*workers])

    def prune(self) -> None:
        """Deletes the records of workflows that have ended."""
        ended = ["SUCCESS", "ERROR", "CANCELLED"]
        while found := DBOS.list_workflows(status=ended, limit=500, load_input=False, load_output=False):
            DBOS.delete_workflows([workflow.workflow_id for workflow in found])

    def stop(self) -> None:
        """Waits for the workflows in progress, which should have been told to end."""
        for lane in self._lanes:
            lane.stop()
        # Asked to wait, DBOS sleeps a second before it first looks.
        deadline = time.monotonic() + 0.5
        while any(lane.running for lane in self._lanes) and time.monotonic() < deadline:
            time.sleep(0.03)
        busy = any(lane.running for lane in self._lanes)
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=10 if busy else 0)
        self._connections.dispose()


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
