"""Two daemons on one PostgreSQL database: one in this process, and one to kill or pause."""

import signal
import threading

import pytest

from support.daemon import DaemonProcess, eventually
from support.scripted import Call, Reply

pytestmark = pytest.mark.database("postgresql")


@pytest.fixture
def other(home):
    """Alone at first, so that it is the one to take a turn that is begun before `daemon` starts."""
    with DaemonProcess(home) as started:
        yield started


@pytest.fixture
def midstream(other, model, request):
    """A reply that `other` is in the middle of, and a client of the worker that joined since."""
    gate = threading.Event()
    model.key = "dummy-route-key"
    model.script(Reply("First try", gate=gate))
    events = other.raise_presence(model, api_key=model.key).stream("My locker is 318.")
    id = next(events).data["id"]
    assert next(event for event in events if event.type == "token").data["text"] == "First"
    return request.getfixturevalue("daemon").client(), id, gate


def texts(client):
    return [turn["text"] for turn in client.thread()]


def test_either_worker_takes_any_request_and_streams_what_the_other_does(midstream, other, model):
    ada, id, gate = midstream
    assert len(ada.status()["workers"]) == 2
    assert all(worker["same_folder"] for worker in ada.status()["workers"])
    long = ["é" * 9000, " and more"]
    model.script(Reply(long))
    notices = ada.events(after=0)

    # The first worker has the presence in hand, so it goes on to this message too.
    second = ada.stream("And then?")
    next(second)
    assert len(model.requests) == 1
    gate.set()

    assert [event.data["text"] for event in second if event.type == "token"] == long
    assert next(event for event in notices if event.type == "reply").data["id"] == id
    assert texts(other.client()) == ["My locker is 318.", "First try", "And then?", "".join(long)]


def test_a_reply_is_stopped_through_another_worker(midstream):
    ada, id, _ = midstream

    result = ada.stop(id)

    assert (result["status"], result["reply"]) == ("stopped", "First")


def test_what_is_forgotten_on_one_worker_leaves_the_turn_of_another(midstream, model):
    ada, id, gate = midstream
    ada.add_note("The safe opens with 7741.", key="safe")
    model.script("Second try")

    ada.forget("safe")
    gate.set()

    assert ada.message(id, wait=True)["reply"] == "Second try"


def test_a_killed_workers_turn_is_taken_over(midstream, other, model):
    ada, id, _ = midstream
    model.script("Second try")

    other.kill()

    assert ada.message(id, wait=True)["reply"] == "Second try"
    assert texts(ada) == ["My locker is 318.", "Second try"]
    assert len(ada.status()["workers"]) == 1


def test_a_worker_back_from_a_pause_does_not_act_again(other, model, request, monkeypatch):
    monkeypatch.setattr("bide.work.cluster.SILENT_SECONDS", 2)
    gate = threading.Event()
    late = Reply("Too late", calls=[Call("remember", {"text": "I promised to water the fern."})], gate=gate)
    model.script(late, "In time")
    events = other.raise_presence(model).stream("Hello.")
    id = next(events).data["id"]
    next(event for event in events if event.type == "token")
    ada = request.getfixturevalue("daemon").client()

    other.process.send_signal(signal.SIGSTOP)
    try:
        assert ada.message(id, wait=True)["reply"] == "In time"
        gate.set()
    finally:
        other.process.send_signal(signal.SIGCONT)

    eventually(lambda: len(ada.status()["workers"]) == 2)
    assert other.client().say("Still there?")["reply"] == "Noted."
    assert texts(ada) == ["Hello.", "In time", "Still there?", "Noted."]
    assert ada.memory()["steady"] == []


def test_workers_with_different_folders_are_told_so(other, tmp_path, model):
    with DaemonProcess(tmp_path / "elsewhere") as stranger:
        assert sorted(worker["same_folder"] for worker in stranger.client().status()["workers"]) == [
            False,
            True,
        ]
