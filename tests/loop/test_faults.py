"""Faults of bide's own, and of its engine, hold nothing up and give nothing away."""

import sqlite3
import threading
from functools import partial

import pytest
from dbos import DBOS
from dbos._sys_db import SystemDatabase

from bide.errors import BideError
from bide.memory.thread import Thread
from support.daemon import DaemonProcess, eventually, files_holding
from support.scripted import Call, Reply

pytestmark = pytest.mark.database("sqlite")

# Each fault quotes the marker, which stands in no line of source that a stack could show.
PLANTED = """
import logging, os, threading, warnings
from bide.loop import turn
from bide.work import worker
from bide.presence import Presence
from bide.runtime import Runtime
from bide.server import logs
logs.MOST_BYTES = 20_000
marker = os.environ["MARKER"]
def fail(*_, **__):
    try:
        {}[marker]
    except KeyError as error:
        raise ExceptionGroup(marker, [ValueError(marker)]) from error
def everywhere(*_):
    worker.Worker.close = Runtime._settle = fail
    threading.Thread(target=fail).start()
    warnings.warn(f"Serializing:\\n{marker}")
    logging.getLogger("dbos").error(ValueError(marker))
    fail()
def flood(*_):
    for _ in range(100):
        logging.getLogger("dbos").warning("x" * 1000)
turn._answer, Presence.rename, Presence.wipe_memory = everywhere, fail, flood
"""


def test_no_fault_leaves_its_words_in_the_log_or_the_engine(home, model, tmp_path):
    errors = tmp_path / "stderr"
    prelude = f"{PLANTED}\nos.dup2(os.open({str(errors)!r}, os.O_WRONLY | os.O_CREAT), 2)"
    expected = [
        "Exception in ASGI application",
        "A turn failed.",
        "A turn could not be begun or stored.",
        "Work in the lane turns failed",
        "A thread died.",
        "Serializing:",
        "dbos: ValueError",
        "in everywhere",
        "KeyError",
    ]

    def logged():
        return "".join(file.read_text() for file in home.glob("daemon.log*"))

    with DaemonProcess(home, prelude=prelude, environment={"MARKER": "Zvolenovice"}) as daemon:
        ada = daemon.raise_presence(model)
        with pytest.raises(BideError, match="fault of its own"):
            ada.rename("Oda")
        eventually(lambda: expected[0] in logged())
        next(ada.stream("Hello."))
        eventually(lambda: all(line in logged() for line in expected))
        assert files_holding(tmp_path, "Zvolenovice") == []

        daemon.client("Ada").wipe_memory()
    assert sorted(file.suffix for file in home.glob("daemon.log*")) == [".1", ".2", ".log"]
    assert errors.read_text() == ""


@pytest.mark.database("sqlite", "postgresql")
def test_nul_and_deep_nesting_from_the_model_do_not_cost_the_reply(ada, model):
    calls = [Call("re\0call", {"query": "te\0a"}), Call("recall", '{"a":' * 100 + "1" + "}" * 100)]
    model.script(Reply(calls=calls), "Before\0after")

    assert ada.say("Hello.")["reply"] == "Before?after"


def test_a_reply_that_cannot_be_stored_is_asked_for_once_and_fails_alone(ada, model, monkeypatch):
    finish = Thread.finish

    def choosy(self, id, reply=None, **more):
        assert reply != "Unfit"
        return finish(self, id, reply, **more)

    monkeypatch.setattr(Thread, "finish", choosy)
    model.script("Unfit")

    with pytest.raises(BideError, match="fault in bide itself"):
        ada.say("one")
    assert ada.say("two")["reply"] == "Noted."
    assert len(model.requests) == 2


def test_a_workflow_whose_end_was_not_recorded_does_not_hold_up_the_next(daemon, ada, monkeypatch):
    record, refused = SystemDatabase.update_workflow_outcome, threading.Event()

    def on_a_full_disk(store, id, *arguments, **options):
        if not refused.is_set() and store.get_workflow_status(id)["name"] == "bide_turns":
            refused.set()
            raise sqlite3.OperationalError("database or disk is full")
        return record(store, id, *arguments, **options)

    monkeypatch.setattr(SystemDatabase, "update_workflow_outcome", on_a_full_disk)
    monkeypatch.setattr("bide.work.lane.STRANDED_SECONDS", 0)
    monkeypatch.setattr("bide.work.lane.STAY_SECONDS", 0)
    ada.say("one")
    assert refused.wait(60)

    id = next(ada.stream("two")).data["id"]

    sweep = partial(daemon.runtime.engine.sweep, daemon.runtime.worker.lane)
    assert eventually(lambda: sweep() or ada.message(id)["reply"]) == "Noted."


def test_work_runs_outside_the_workflow_so_that_what_it_queues_is_never_replayed(daemon, ada, monkeypatch):
    seen = []
    monkeypatch.setattr(daemon.runtime.worker, "on_remembered", lambda _: seen.append(DBOS.workflow_id))

    ada.say("Hello.")

    assert eventually(lambda: seen) == [None]
