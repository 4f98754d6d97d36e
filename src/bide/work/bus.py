"""What happens right now, for whoever is listening. Nothing here is stored."""

import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import Any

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
