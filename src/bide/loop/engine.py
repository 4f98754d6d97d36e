"""DBOS: a durable queue that runs one workflow at a time for each presence, and resumes it after a crash.

A workflow carries a presence's id and nothing else. What a turn has done so far is in its `Journal`, where
`forget` can reach it.
"""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID
from dbos import error as engine_errors
from sqlalchemy import event
from sqlalchemy.exc import DBAPIError

from bide.database import BUSY_SECONDS, Database

QUEUE = "bide_turns"
# By default this is a hash of the source, and any upgrade would strand the workflows that are pending.
VERSION = "1"

log = logging.getLogger(__name__)


class Engine:
    """A process can have one at a time."""

    def __init__(self, database: Database, file: Path, drain: Callable[[str], None]) -> None:
        config: DBOSConfig = {
            "name": "bide",
            "application_version": VERSION,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
            "enable_otlp": False,
            # Stopping waits out one of these. With nobody listening, a poll touches no database.
            "notification_listener_polling_interval_sec": 0.2,
        }
        if database.is_sqlite:
            config["system_database_url"] = f"sqlite:///{file}"
            config["system_database_engine"] = _sqlite_engine(file)
        else:
            config["system_database_url"] = database.url.render_as_string(hide_password=False)
            config["dbos_system_schema"] = "bide_engine"
        DBOS(config=config)
        self._running: set[threading.Thread] = set()

        # The limit on attempts is kept for each stimulus, where running out can be explained to the owner.
        @DBOS.workflow(name="bide_drain", max_recovery_attempts=None)
        def workflow(presence_id: str) -> None:
            self._running.add(threading.current_thread())
            try:
                drain(presence_id)
            finally:
                self._running.discard(threading.current_thread())
                _wake_once_finished()

        self._workflow = workflow

    def start(self) -> None:
        DBOS.launch()
        DBOS.register_queue(QUEUE, partition_concurrency=1, on_conflict="always_update")

    def submit(self, presence_id: str) -> None:
        """Has the presence's waiting stimuli handled. They are stored, so a failure here only delays them."""
        try:
            # SQLite before 3.42 orders a queue by id within each second.
            id = f"{time.time_ns():x}-{uuid4().hex[:8]}"
            with SetWorkflowID(id), SetEnqueueOptions(queue_partition_key=presence_id):
                DBOS.enqueue_workflow(QUEUE, self._workflow, presence_id)
        except DBAPIError as error:
            log.error("The engine could not queue a turn: %s", error.orig)
        else:
            DBOS.wake_queue(QUEUE)

    def prune(self) -> None:
        """Deletes the records of workflows that have ended."""
        ended = ["SUCCESS", "ERROR", "CANCELLED"]
        while found := DBOS.list_workflows(status=ended, limit=500, load_input=False, load_output=False):
            DBOS.delete_workflows([workflow.workflow_id for workflow in found])

    def stop(self) -> None:
        """Waits for the workflows in progress, which should have been told to end."""
        # Asked to wait, DBOS sleeps a second before it first looks.
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=10 if self._running else 0)


def _wake_once_finished() -> None:
    """The presence's next workflow can start once this one is marked done. Unwoken, it waits a second."""

    def wake() -> None:
        for pause in (0.005, 0.015, 0.08):
            time.sleep(pause)
            try:
                DBOS.wake_queue(QUEUE)
            except engine_errors.DBOSException:  # The engine has stopped meanwhile.
                return

    threading.Thread(target=wake, daemon=True).start()


def _sqlite_engine(file: Path) -> sa.Engine:
    arguments = {"check_same_thread": False, "timeout": BUSY_SECONDS, "isolation_level": "IMMEDIATE"}
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)), connect_args=arguments, max_overflow=-1
    )

    def configure(connection: Any, _record: object) -> None:
        # A power cut may lose the last commits here. The stimuli are safe elsewhere, and are queued again.
        for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    event.listen(engine, "connect", configure)
    return engine
