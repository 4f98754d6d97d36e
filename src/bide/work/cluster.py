"""The workers on one PostgreSQL database: each shows that it lives, and takes over from those that do not.

Taking over from one that does live costs work done twice and nothing else, since every effect is fenced where
it commits. Times are the database server's, so the workers' clocks need not agree.
"""

import logging
import os
import secrets
import socket
import threading
from contextlib import suppress

import psycopg
from sqlalchemy.exc import DBAPIError

from bide.database import Database, postgres_session
from bide.errors import StorageFailed
from bide.shapes import WorkerInfo
from bide.work.engine import Engine
from bide.work.lane import EngineStopped

BEAT_SECONDS = 1
SILENT_SECONDS = 12
"""For this long a worker may be paused or cut off, and keep its work."""
GONE_SECONDS = 2
"""The same for one that has no session left on the server, as when it was killed."""

_BEAT = """
    INSERT INTO bide_workers (id, host, pid, shared, seen) VALUES (%s, %s, %s, %s, extract(epoch FROM now()))
    ON CONFLICT (id) DO UPDATE SET seen = excluded.seen
"""
# After the server's own restart, everyone gets the full time to come back.
_LOST = """
    SELECT id FROM bide_workers
    WHERE now() - pg_postmaster_start_time() > make_interval(secs => %(silent)s)
          AND extract(epoch FROM now()) - seen > %(silent)s
       OR seen > extract(epoch FROM pg_postmaster_start_time())
          AND extract(epoch FROM now()) - seen > %(gone)s
          AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = id)
"""
# A paused worker may be in the middle of a transaction, and would hold its locks for good. It need not be
# listed: it may have been paused again before its first beat.
_CUT_OFF = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND (
        application_name = ANY(%(lost)s)
        OR application_name ~ '^bide-[0-9a-f]{12}$' AND application_name NOT IN (SELECT id FROM bide_workers)
           AND xact_start IS NOT NULL AND now() - state_change > make_interval(secs => %(silent)s)
    )
"""

log = logging.getLogger(__name__)


def new_worker_id() -> str:
    """Also the name of the worker's sessions on the server."""
    return f"bide-{secrets.token_hex(6)}"


class Cluster:
    """`shared` tells this worker's shared folder from any other."""

    def __init__(self, database: Database, engine: Engine, worker: str, shared: str) -> None:
        self._database = database
        self._engine = engine
        self._worker = worker
        self._identity = [worker, socket.gethostname(), os.getpid(), shared]
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="cluster", daemon=True)
        self._taking: threading.Thread | None = None

    def join(self) -> None:
        """Before the engine starts: work in the hands of an unknown worker is taken from it."""
        with self._database.write() as connection:
            connection.exec_driver_sql(_BEAT, tuple(self._identity))
        if not all(worker["same_folder"] for worker in self.members()):
            log.warning(
                "Workers differ in BIDE_SHARED, so keys and spaces made on one are missing on another."
            )

    def start(self) -> None:
        self._thread.start()

    def leave(self) -> None:
        """Once the engine has stopped."""
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join(5)
        with suppress(psycopg.Error), postgres_session(self._database.url, "bide") as session:
            session.execute("DELETE FROM bide_workers WHERE id = %s", [self._worker])

    def members(self) -> list[WorkerInfo]:
        with self._database.read() as connection:
            rows = connection.exec_driver_sql("SELECT host, pid, shared FROM bide_workers ORDER BY host, pid")
            return [
                {"host": r.host, "pid": r.pid, "same_folder": r.shared == self._identity[3]} for r in rows
            ]

    def _watch(self) -> None:
        failing = False
        while not self._stopped.is_set():
            try:
                with postgres_session(self._database.url, self._worker) as session:
                    session.execute("SET statement_timeout = '5s'")
                    session.execute(_BEAT, self._identity)
                    failing = False
                    while not self._stopped.wait(BEAT_SECONDS):
                        self._beat(session)
            except psycopg.Error as error:
                if not failing:
                    log.warning("The heartbeat failed, and is tried again. %s", error)
                failing = True
            self._stopped.wait(BEAT_SECONDS / 2)

    def _beat(self, session: psycopg.Connection) -> None:
        session.execute(_BEAT, self._identity)
        limits = {"silent": SILENT_SECONDS, "gone": GONE_SECONDS}
        lost = [id for (id,) in session.execute(_LOST, limits) if id != self._worker]
        session.execute(_CUT_OFF, {**limits, "lost": lost})
        if lost:
            log.warning("Taking over from %s.", ", ".join(lost))
            session.execute("DELETE FROM bide_workers WHERE id = ANY(%s)", [lost])
        # The engine retries for as long as the database is away, and the beat must not wait.
        if not (self._taking and self._taking.is_alive()):
            self._taking = threading.Thread(target=self._adopt_orphans, name="cluster", daemon=True)
            self._taking.start()

    def _adopt_orphans(self) -> None:
        with suppress(DBAPIError, StorageFailed, EngineStopped):
            if busy := self._engine.busy_workers() - {self._worker}:
                with self._database.read() as connection:
                    living = connection.exec_driver_sql("SELECT id FROM bide_workers").scalars().all()
                if orphaning := busy - {*living}:
                    self._engine.take_over(orphaning)
