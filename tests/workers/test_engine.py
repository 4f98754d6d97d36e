"""The lanes and their sweep."""

import json
import sqlite3
import threading
from contextlib import ExitStack, closing
from operator import length_hint
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import sqlalchemy as sa
from dbos import DBOS

from bide import migrations
from bide.database import Database
from bide.memory import Memory
from bide.memory.store.upgrading import copy_rows
from bide.runtime.runtime import COMPACTORS
from bide.settings import Home
from bide.work.engine import FEW_MESSAGES, HEAD_START_SECONDS, RUSH_MESSAGES, RUSH_SECONDS, Engine
from bide.work.lane import Due
from support.daemon import DaemonThread, eventually

RELEASE = Path(__file__).parent / "release"
"""The databases of a home of version 0.1.0, as they stood in the middle of a reply."""


class Gated:
    """A lane whose one key is always due, and whose work waits at a gate."""

    def __init__(self, engine):
        self.gate, self.begun = threading.Event(), []
        self.lane = engine.lane("test", self.work, Due(sa.select(sa.literal("key")), every=1))

    def work(self, key):
        self.begun.append(key)
        self.gate.wait(60)

    def workflows(self):
        return sorted(each.status for each in DBOS.list_workflows(queue_name="bide_test"))


@pytest.fixture
def gated(database_url, tmp_path, clock):
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(database_url)))
        engine = Engine(database, tmp_path / "engine.db", "bide-test", clock)
        stack.callback(engine.stop)
        gated = Gated(engine)
        stack.callback(gated.gate.set)
        engine.start()
        yield engine, gated


def test_a_due_key_is_queued_once_and_a_call_during_its_work_brings_one_more_run(gated, monkeypatch, caplog):
    engine, gated = gated
    with monkeypatch.context() as patch:
        # As when several workers sweep at the same moment.
        patch.setattr(DBOS, "list_queued_workflows", lambda **_: [])
        for _ in range(3):
            engine.sweep(gated.lane)
    eventually(lambda: gated.begun)
    engine.sweep(gated.lane)
    assert gated.workflows() == ["PENDING"]

    for _ in range(3):
        gated.lane.soon("key")
        engine.sweep(gated.lane)
    assert gated.workflows() == ["ENQUEUED", "PENDING"]

    gated.gate.set()
    eventually(lambda: gated.workflows() == ["SUCCESS"] * 2)
    assert gated.begun == ["key"] * 2
    assert "could not queue" not in caplog.text


def test_a_queue_with_nothing_waiting_is_not_polled_after_its_work(gated, monkeypatch):
    engine, gated = gated
    engine.sweep(gated.lane)
    eventually(lambda: gated.begun and not gated.lane._waiting)
    monkeypatch.setattr(DBOS, "wake_queue", wake := Mock())
    monkeypatch.setattr("bide.work.lane._WAKE_AFTER", pauses := iter([0, 0]))

    gated.gate.set()
    eventually(lambda: gated.workflows() == ["SUCCESS"] and not length_hint(pauses))

    wake.assert_not_called()


def test_only_a_queue_that_holds_work_is_woken_after_a_takeover(gated, monkeypatch):
    engine, gated = gated
    monkeypatch.setattr(gated.lane, "wake", wake := Mock())

    engine.take_over(["another"])
    wake.assert_not_called()

    gated.lane("key")
    engine.take_over(["another"])
    wake.assert_called_once()


def test_long_work_waits_for_a_pause_between_messages_but_not_for_ever(gated):
    (engine, _), now, arriving_until = gated, [0.0], [1.0]

    def wait(seconds):
        now[0] += seconds
        if now[0] < arriving_until[0]:
            engine.make_way()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bide.work.engine.time", SimpleNamespace(monotonic=lambda: now[0]))
        patch.setattr(engine, "_halted", SimpleNamespace(wait=wait))
        engine.make_way()
        assert engine.give_way(5) is False
        assert 1 <= now[0] < 1.2

        start = now[0]
        for _ in range(RUSH_MESSAGES):
            engine.make_way()
        assert engine.give_way(5) is False
        assert now[0] == pytest.approx(start + RUSH_SECONDS)

        arriving_until[0], start = 100, now[0]
        engine.make_way()
        assert engine.give_way(5) is True
        assert now[0] == pytest.approx(start + 5)


def test_a_step_waits_for_a_message_but_not_in_a_write_or_among_many(gated, monkeypatch):
    engine, waits = gated[0], []
    with monkeypatch.context() as patch:
        patch.setattr("bide.work.engine.time", SimpleNamespace(monotonic=lambda: 100))
        patch.setattr(engine, "_halted", SimpleNamespace(wait=waits.append))
        engine.make_way()
        engine.step_aside()
        with engine._database.write():
            engine.step_aside()
        for _ in range(FEW_MESSAGES):
            engine.make_way()
        engine.step_aside()

    assert waits == [pytest.approx(HEAD_START_SECONDS)]


@pytest.mark.database("sqlite")
def test_the_compactor_and_an_import_step_aside_while_they_read(daemon, model, monkeypatch):
    threads = set()
    monkeypatch.setattr(
        Engine, "step_aside", lambda _: threads.add(threading.current_thread().name.partition("_")[0])
    )
    daemon.restart()
    ada = daemon.raise_presence(model)

    ada.say("My locker at the Zvolen baths is number 4417.")
    eventually(lambda: not ada.me()["memory"]["backlog"])
    chat = json.dumps([{"role": "user", "content": "My tandem is parked in Zvolen."}])
    [*ada.import_memory([chat.encode()], "chat.json")]

    assert threads == {"dbos-executor-", "import"}


@pytest.mark.database("sqlite")
def test_the_compactor_stays_with_a_conversation_but_leaves_room_for_others(daemon, model, monkeypatch):
    monkeypatch.setattr("bide.work.lane.STAY_SECONDS", 600)
    ada = daemon.raise_presence(model)

    def have_read(client):
        client.say("I live in Porto.")
        eventually(lambda: not client.me()["memory"]["backlog"])

    for _ in range(3):
        have_read(ada)
    assert [each.status for each in DBOS.list_workflows(queue_name="bide_compactor")].count("SUCCESS") == 0

    for number in range(COMPACTORS - 2):
        have_read(daemon.raise_presence(model, f"Bo{number}"))
    settle, begun, gate = Memory.settle, threading.Event(), threading.Event()

    def sometimes_slow(memory, **options):
        if any("slow" in turn.text for turn in memory.thread.page()):
            begun.set()
            gate.wait(120)
        return settle(memory, **options)

    monkeypatch.setattr(Memory, "settle", sometimes_slow)
    with ExitStack() as stack:
        stack.callback(gate.set)
        daemon.raise_presence(model, "Cy").say("My compactor is slow.")
        assert begun.wait(60)
        have_read(daemon.raise_presence(model, "Di"))


@pytest.mark.database("sqlite")
def test_an_idle_daemon_does_little_but_sweep(daemon, clock):
    """It also guards the private settings with which DBOS's unused polls are slowed."""
    sweeps, statements = [], []
    with closing(Memory(daemon.runtime.database, clock=clock)) as library:
        library.scope("not a presence").add("This scope has work, and is no business of the daemon's.")

    def wait_for_sweeps(count):
        sweeps.clear()
        eventually(lambda: len(sweeps) >= count)

    def count(_connection, _cursor, statement, *_):
        (sweeps if "UNION ALL" in statement else statements).append(statement)

    sa.event.listen(daemon.runtime.database.engine, "before_cursor_execute", count)
    eventually(lambda: DBOS.list_workflows(queue_name="bide_upkeep", status="SUCCESS"))
    wait_for_sweeps(3)
    sa.event.listen(daemon.runtime.engine._connections, "before_cursor_execute", count)
    statements.clear()
    wait_for_sweeps(3)

    assert [statement for statement in statements if "workflow_status" in statement] == []
    assert DBOS.list_workflows(queue_name="bide_compactor") == []


def test_a_home_of_the_release_carries_on_with_its_messages_its_hold_and_its_intent(
    home, clock, model, tmp_path
):
    place = Home(home)
    place.create()
    store = tmp_path / "old.db" if place.on_postgres else place.database
    for name, file in (("bide", store), ("engine", place.engine_file)):
        dump = (RELEASE / f"{name}.sql").read_text("utf-8")
        with closing(sqlite3.connect(file)) as old:
            old.executescript(dump.replace("http://model.invalid/v1", model.url))
    if place.on_postgres:
        # The rows come without the engine's, as they do from a backup.
        with closing(Database(store)) as old, closing(Database(place.database)) as new:
            migrations.upgrade(old)
            with old.read() as source, new.write() as target:
                copy_rows(source, target)
    model.script("One.", "Two.")
    clock.advance(minutes=1)

    with DaemonThread(home, clock) as daemon:
        ada = daemon.client("Ada")
        eventually(lambda: ada.intents.log("stretch") and not ada.me()["waiting_messages"])
        [hold] = ada.holds.list()
        assert hold["amount"] == "60 USDC"
        clock.advance(hours=1)
        eventually(lambda: ada.wallet.payment(hold["id"])["status"] == "expired")
        eventually(lambda: not ada.me()["memory"]["backlog"])
        said = [turn["text"] for turn in ada.thread()]

    talk = ["first", "One.", "second", "Two."]
    assert [text for text in said if text in talk] == talk
    assert (said.count("Stretch."), len(model.requests)) == (1, 2)
