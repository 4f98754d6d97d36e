"""Readers that drop out, fall behind or stop reading."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from bide.errors import NotFound, Unavailable
from bide.server import streams
from bide.server.api import events as route
from support.daemon import eventually
from support.scripted import Reply


def test_a_reply_is_joined_midway_unnoticed_by_its_first_reader(ada, model, http):
    model.script(Reply(["Once", " upon"], gate=(gate := threading.Event())))
    first = ada.stream("Tell a story.")
    id = next(first).data["id"]
    assert next(event for event in first if event.type == "token").data == {"text": "Once"}

    with http.stream("GET", f"/messages/{id}?stream=true") as joined:
        lines = filter(None, joined.iter_lines())
        assert [*islice(lines, 2, 4)] == ["event: reset", 'data: {"text": "Once"}']
        gate.set()
        assert [*lines][:3] == ["event: token", 'data: {"text": " upon"}', "event: done"]
    assert [event.type for event in first] == ["token", "done"]


def tell(daemon, *texts):
    presence = daemon.runtime.named("Ada")
    with presence.database.write():
        for text in texts:
            presence.tell(text, "intent")


def listeners(daemon):
    return daemon.runtime.bus._listeners.get(daemon.runtime.named("Ada").id, [])


def test_a_stream_that_drops_before_its_first_event_misses_nothing(ada, daemon):
    tell(daemon, "Before anyone listened.")
    with ThreadPoolExecutor(2) as pool:
        resumed = pool.submit(lambda: [e.data["text"] for e in islice(ada.events(resume_for=120), 2)])
        plain = pool.submit(list, ada.events())
        eventually(lambda: len(listeners(daemon)) == 2)
        daemon.stop()
        with pytest.raises(Unavailable):
            plain.result()
        daemon.start()
        tell(daemon, "One.", "Two.")

        assert resumed.result() == ["One.", "Two."]


def test_a_reader_is_told_of_events_that_are_no_longer_kept(ada, daemon, monkeypatch):
    monkeypatch.setattr("bide.work.events.KEPT", 2)
    start = ada.me()["last_event"]
    tell(daemon, "One.", "Two.", "Three.", "Four.", "Five.")

    gap, *kept = ada.events(after=start, follow=False)

    assert (gap.type, gap.data, gap.id) == ("gap", {"missed": 3}, start + 3)
    assert [event.data["text"] for event in kept] == ["Four.", "Five."]
    assert list(ada.events(after=gap.id, follow=False)) == kept

    monkeypatch.setattr(streams, "QUIET_SECONDS", 0.05)
    following = ada.events(after=kept[0].id)
    next(following)
    daemon.client().delete_presence("Ada")
    with pytest.raises(NotFound):
        next(following)


def test_a_reader_that_stops_reading_holds_up_nobody_and_is_read_no_further_for(ada, daemon, monkeypatch):
    read, lock = [], threading.Lock()

    def counted(services, presence, secret, cursor, original=route._read):
        batch = original(services, presence, secret, cursor)
        if batch and secret == stalling:
            with lock:
                read.append(len(batch[1]))
        return batch

    stalling = ada.create_key(["talk"])["secret"]
    monkeypatch.setattr(route, "_read", counted)
    tell(daemon, "word " * 18_000)
    presence = daemon.runtime.named("Ada")
    (long,) = presence.events.of_types(presence.id, "message")
    with socket.socket() as reader:
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        reader.connect(("127.0.0.1", daemon.port))
        reader.sendall(
            f"GET /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {stalling}\r\n\r\n".encode()
        )
        eventually(lambda: listeners(daemon))
        # 27 MB, of which the kernel's buffers take a few.
        presence.events.append(presence.id, [("message", long.data)] * 300)

        assert sum(event.type == "message" for event in ada.events(after=long.number, follow=False)) == 300
        assert ada.say("Hello.")["reply"] == "Noted."
        assert 0 < len(read) < 150
        assert max(read) < 100_000
    eventually(lambda: not listeners(daemon))


def test_the_tokens_that_wait_for_a_slow_reader_are_joined():
    async def read_late():
        mailbox = streams.Mailbox(nudges=False)
        for number in range(5000):
            mailbox.post("token", {"text": f"{number} "})
        mailbox.post("closed", {})
        texts = []
        while (event := await mailbox.next())[0] == "token":
            texts.append(event[1]["text"])
        return texts

    texts = asyncio.run(read_late())

    assert len(texts) == streams.MOST_WAITING
    assert "".join(texts) == "".join(f"{number} " for number in range(5000))
