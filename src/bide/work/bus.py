"""What happens right now, for whoever is listening on any worker. Nothing here is stored."""

import json
import logging
import queue
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from bide.database import Database, postgres_session

CHANNEL = "bide"
PIECE = 7_000
"""Characters. A notification holds less than 8,000 bytes."""
MAX_UNSENT = 10_000
RECONNECT_SECONDS = 0.5

log = logging.getLogger(__name__)
Message = tuple[str, str, dict[str, Any]]
Listener = Callable[[str, dict[str, Any]], object]
"""Takes an event's type and data, on the publisher's thread, and must not block."""


class Bus:
    def __init__(self) -> None:
        self._listeners: dict[str, list[Listener]] = {}
        self._lock = threading.Lock()
        self.stopping = False
        """For a listener that comes too late to hear it."""
        self.forward: Callable[[str, str, dict[str, Any]], object] | None = None
        """The way to other workers, where there can be any."""

    @contextmanager
    def listening(self, topic: str, listener: Listener) -> Generator[None]:
        with self._lock:
            self._listeners.setdefault(topic, []).append(listener)
        try:
            yield
        finally:
            with self._lock:
                self._listeners[topic].remove(listener)
                if not self._listeners[topic]:
                    del self._listeners[topic]

    def publish(self, topic: str, type: str, data: dict[str, Any] | None = None) -> None:
        self.deliver(topic, type, data)
        if forward := self.forward:
            forward(topic, type, data or {})

    def deliver(self, topic: str, type: str, data: dict[str, Any] | None = None) -> None:
        """In this process only."""
        with self._lock:
            listeners = [*self._listeners.get(topic, ())]
        for listener in listeners:
            listener(type, data or {})


class Relay:
    """Carries the bus's messages between the workers on one PostgreSQL database, by NOTIFY.

    Delivery is not promised: whoever waits for one also looks in the database from time to time.
    """

    def __init__(self, database: Database, bus: Bus, worker: str) -> None:
        self._url = database.url
        self._bus = bus
        self._worker = worker
        self._unsent: queue.Queue[Message | None] = queue.Queue(MAX_UNSENT)
        self._stopped = threading.Event()
        self._listening = threading.Event()
        self._threads = [
            threading.Thread(target=job, name="relay", daemon=True) for job in (self._send, self._receive)
        ]

    def start(self) -> None:
        self._bus.forward = self._post
        for thread in self._threads:
            thread.start()
        self._listening.wait(5)

    def stop(self) -> None:
        self._bus.forward = None
        self._stopped.set()
        with suppress(queue.Full):
            self._unsent.put_nowait(None)
        for thread in self._threads:
            if thread.is_alive():
                thread.join(2)

    def _post(self, topic: str, type: str, data: dict[str, Any]) -> None:
        with suppress(queue.Full):
            self._unsent.put_nowait((topic, type, data))

    def _send(self) -> None:
        while not self._stopped.is_set():
            with suppress(psycopg.Error), postgres_session(self._url, self._worker) as session:
                while batch := self._next_batch():
                    # One statement, so that the pieces arrive together and in order.
                    session.execute(
                        "SELECT pg_notify(%s, piece) FROM unnest(%s::text[]) AS piece",
                        [CHANNEL, self._pieces(batch)],
                    )
            self._stopped.wait(RECONNECT_SECONDS)

    def _next_batch(self) -> list[Message]:
        """All that waits. Empty once the relay has been stopped."""
        if self._stopped.is_set() and self._unsent.empty():
            return []
        batch = [self._unsent.get(), *(self._unsent.get() for _ in range(self._unsent.qsize()))]
        return [message for message in batch if message]

    def _pieces(self, batch: list[Message]) -> list[str]:
        text = json.dumps(batch)
        starts = range(0, len(text), PIECE)
        return [f"{self._worker} {starts[-1] - start} {text[start : start + PIECE]}" for start in starts]

    def _receive(self) -> None:
        while not self._stopped.is_set():
            try:
                with postgres_session(self._url, self._worker) as session:
                    session.execute("LISTEN bide")
                    self._listening.set()
                    self._deliver(session)
            except psycopg.Error:
                self._stopped.wait(RECONNECT_SECONDS)

    def _deliver(self, session: psycopg.Connection) -> None:
        text, last_sender = "", ""
        while not self._stopped.is_set():
            for notice in session.notifies(timeout=0.25):
                try:
                    sender, remaining, piece = notice.payload.split(" ", 2)
                    text, last_sender = text + piece if sender == last_sender else piece, sender
                    if remaining == "0":
                        whole, text = text, ""
                        for topic, type, data in json.loads(whole) if sender != self._worker else ():
                            self._bus.deliver(topic, type, data)
                except (ValueError, TypeError, LookupError):
                    log.warning("Another program sends on the PostgreSQL channel %r.", CHANNEL)
