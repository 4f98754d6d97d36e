"""A daemon whose PostgreSQL goes away, breaks off its work, or has other users."""

import os
import signal
import threading

import psycopg
import pytest

from bide.errors import BideError
from bide.work.cluster import new_worker_id
from bide.work.inbox import Inbox
from bide.work.journal import scrub_steps
from support.daemon import DaemonProcess, eventually
from support.scripted import Call, Reply

pytestmark = pytest.mark.database("postgresql")

END_SESSIONS = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE 'bide-%'"


def connect(**options):
    return psycopg.connect(os.environ["BIDE_DATABASE_URL"], **{"autocommit": True, **options})


@pytest.fixture
def sql():
    with connect() as connection:
        yield connection


def test_a_daemon_stops_while_the_database_is_away_and_loses_nothing(home, model, postgres, sql):
    name = sql.info.dbname
    model.script(Reply("Never finished", gate=threading.Event()), "Afterwards.")
    with DaemonProcess(home, prelude="import bide.server.daemon as d; d.STOP_SECONDS = 1") as daemon:
        ada = daemon.raise_presence(model)
        events = ada.stream("Hello.")
        id = next(events).data["id"]
        next(event for event in events if event.type == "token")
        postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        sql.execute(f"{END_SESSIONS} AND datname = current_database()")
        with pytest.raises(BideError, match="database"):
            ada.say("Refused.")

        daemon.process.send_signal(signal.SIGTERM)
        try:
            assert daemon.process.wait(60) == 0
        finally:
            postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        daemon.start()

        assert ada.message(id, wait=True)["reply"] == "Afterwards."
        assert [turn["text"] for turn in ada.thread()] == ["Hello.", "Afterwards."]


def test_a_session_that_is_ended_under_a_reply_is_no_error_for_the_client(ada, model, sql, monkeypatch):
    close = Inbox.close

    def cut_off(self, stimulus):
        monkeypatch.setattr(Inbox, "close", close)
        with self._database.write() as connection:
            pid = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        sql.execute("SELECT pg_terminate_backend(%s, 30000)", [pid])
        close(self, stimulus)

    monkeypatch.setattr(Inbox, "close", cut_off)
    model.script("First try", "Second try")

    assert ada.say("Hello.")["reply"] == "Second try"
    assert len(ada.thread()) == 2


def test_the_heartbeat_outlasts_an_error_that_is_not_an_outage(daemon, sql, caplog):
    sql.execute("ALTER TABLE bide_workers RENAME TO elsewhere")
    eventually(lambda: "heartbeat failed" in caplog.text)
    sql.execute("DELETE FROM elsewhere; ALTER TABLE elsewhere RENAME TO bide_workers")

    eventually(lambda: daemon.client().status()["workers"])


def test_a_worker_that_was_paused_before_its_first_beat_loses_its_locks(ada, sql, monkeypatch):
    monkeypatch.setattr("bide.work.cluster.SILENT_SECONDS", 0.5)
    other_program = connect(application_name="bide-report", autocommit=False)
    other_program.execute("SELECT 1")
    paused = connect(application_name=new_worker_id(), autocommit=False)
    paused.execute("SELECT FROM bide_presences FOR UPDATE")
    try:
        eventually(lambda: sql.execute("SELECT id FROM bide_presences FOR UPDATE SKIP LOCKED").fetchall())
        other_program.execute("SELECT 1")
    finally:
        paused.close()
        other_program.close()


def test_strange_notifications_do_not_end_the_relay(daemon, sql):
    heard = threading.Event()
    with daemon.runtime.bus.listening("topic", lambda *_: heard.set()):
        for payload in ("", "a 0 5", "b 0 [1]", "c 9 half", 'd 0 [["topic", "type", {}]]'):
            sql.execute("SELECT pg_notify('bide', %s)", [payload])

        assert heard.wait(60)


def test_no_step_of_another_workers_turn_is_stored_behind_the_back_of_forget(daemon, ada, model, monkeypatch):
    gate = threading.Event()
    ada.add_note("The safe opens with 7741.", key="safe")
    model.script(Reply("The safe opens with 7741.", calls=[Call("recall", {"query": "x"})], gate=gate))
    events = ada.stream("Hello.")
    id = next(events).data["id"]
    next(event for event in events if event.type == "token")
    # As another worker sees it.
    daemon.runtime.worker.running.clear()

    def scrub_and_let_it_go_on(*arguments):
        scrub_steps(*arguments)
        gate.set()
        with connect() as sql:
            blocked_or_stored = "SELECT 1 FROM pg_locks WHERE NOT granted UNION SELECT 1 FROM bide_steps"
            eventually(lambda: len(model.requests) > 1 or sql.execute(blocked_or_stored).fetchall())

    monkeypatch.setattr("bide.presence.presence.scrub_steps", scrub_and_let_it_go_on)
    ada.forget("safe")

    assert ada.message(id, wait=True)["reply"] == "Noted."
