"""A real daemon process, killed or starved of disk at the worst moment."""

import resource
import subprocess
import sys
import threading

import pytest

from bide.errors import StorageFailed, Unavailable
from support.daemon import DaemonProcess, eventually
from support.scripted import Call, Reply

pytestmark = pytest.mark.usefixtures("prepared_home")

DIE_AFTER = """
import os, pathlib, signal
from {module} import {cls} as Class
original, mark = Class.{method}, pathlib.Path({mark!r})
def dying(*args, **kwargs):
    result = original(*args, **kwargs)
    if not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return result
Class.{method} = dying
"""


def die_after(target, tmp_path):
    module, cls, method = target.rsplit(".", 2)
    return DIE_AFTER.format(module=module, cls=cls, method=method, mark=str(tmp_path / "died"))


def send_until_cut_off(client, text):
    with pytest.raises(Unavailable):
        client.say(text)


def answered(client):
    eventually(lambda: client.me()["waiting_messages"] == 0)
    return [turn["text"] for turn in client.thread()]


@pytest.mark.parametrize(
    "moment",
    [
        pytest.param("bide.presence.Presence._store", id="stored, and not yet queued"),
        pytest.param("bide.work.journal.Journal.record", id="the model's calls are recorded"),
        pytest.param("bide.work.inbox.Inbox.close", id="the reply is written, and not yet committed"),
        pytest.param("bide.loop.turn.remember", id="the reply is committed"),
    ],
)
@pytest.mark.database("sqlite")
def test_an_accepted_message_is_answered_once_wherever_the_daemon_dies(home, model, tmp_path, moment):
    calling = Reply(calls=[Call("remember", {"text": "I promised to water the fern."})])
    model.default = lambda request: "Will do." if request.messages[-1]["role"] == "tool" else calling
    # Otherwise the client could hear of a committed reply in the instant before the daemon dies.
    silent = "from bide.work.bus import Bus; Bus.publish = lambda *_: None"
    with DaemonProcess(home, prelude=die_after(moment, tmp_path) + silent) as daemon:
        ada = daemon.raise_presence(model)
        send_until_cut_off(ada, "Hello.")
        daemon.restart()

        assert answered(ada) == ["Hello.", "Will do."]
        assert len(ada.memory()["steady"]) == 1
        assert sum(request.messages[-1]["role"] == "user" for request in model.requests) == 1


def test_a_call_that_was_cut_off_is_not_run_again(home, model, tmp_path):
    model.script(Reply(calls=[Call("remember", {"text": "I promised to water the fern."})]), "I think so.")
    with DaemonProcess(home, prelude=die_after("bide.memory.Memory.add", tmp_path)) as daemon:
        ada = daemon.raise_presence(model)
        send_until_cut_off(ada, "Hello.")
        daemon.restart()

        assert answered(ada) == ["Hello.", "I think so."]
        assert "outcome is unknown" in model.requests[-1].last
        assert len(ada.memory()["steady"]) == 1


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_reply_in_midstream_and_the_queue_behind_it_outlast_the_daemon(home, model, ending):
    model.key = "dummy-route-key"
    model.script(Reply("Never finished", gate=threading.Event()), "One.", "Two.")
    with DaemonProcess(home) as daemon:
        ada = daemon.raise_presence(model, api_key=model.key)
        first, second = ada.stream("first"), ada.stream("second")
        ids = [next(first).data["id"], next(second).data["id"]]
        assert next(event for event in first if event.type == "token")
        getattr(daemon, ending)()
        with pytest.raises(Unavailable):
            list(first)
        daemon.start()

        assert [ada.message(id, wait=True)["reply"] for id in ids] == ["One.", "Two."]
        assert len(ada.thread()) == 4


@pytest.mark.database("sqlite")
def test_a_full_disk_is_explained_and_loses_nothing(home, model):
    gate = threading.Event()
    model.script("Before.", Reply("Cut off", gate=gate), "After.")
    with DaemonProcess(home) as daemon:
        ada = daemon.raise_presence(model)
        ada.say("one")
        events = ada.stream("two")
        next(event for event in events if event.type == "token")
        # No file may grow or be written past its first byte.
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        with pytest.raises(StorageFailed, match="Free some space"):
            ada.say("refused")
        gate.set()
        with pytest.raises(StorageFailed, match="Your message is kept"):
            list(events)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

        assert answered(ada) == ["one", "Before.", "two", "After."]


@pytest.mark.database("sqlite")
def test_a_second_daemon_on_the_same_home_is_refused(daemon, ada):
    second = subprocess.run(
        [sys.executable, "-m", "bide", "serve"], capture_output=True, text=True, timeout=120
    )

    assert second.returncode != 0
    assert "already running" in second.stderr
    assert "Traceback" not in second.stderr
    assert ada.say("Still there?")["reply"] == "Noted."
