"""A worker stays with a presence for a while after a turn, since a conversation tends to go on.

The next message then needs no round through the engine's queue, which costs a quarter of a turn's time, and
finds its recall index in the same process.
"""

import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager

from bide.work.bus import Bus

STAY_SECONDS = 30
MOST_STAYING = 256
"""Each takes a thread."""


class Standby:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._bells: dict[str, threading.Event] = {}
        self._lock = threading.Lock()
        self._ended = False

    def ring(self, presence_id: str) -> bool:
        """True if this process attends to it, and will look at its stimuli again."""
        with self._lock:
            if bell := self._bells.get(presence_id):
                bell.set()
                return True
        self._bus.publish(_topic(presence_id), "ring")
        return False

    def end(self) -> None:
        with self._lock:
            self._ended = True
            for bell in self._bells.values():
                bell.set()

    @contextmanager
    def attending(self, presence_id: str) -> Generator[Callable[[bool], bool]]:
        """Gives `called(stay)`, which says whether there was a ring. After a no, rings go unanswered."""
        bell = threading.Event()

        def leave() -> None:
            if self._bells.get(presence_id) is bell:
                del self._bells[presence_id]

        def called(stay: bool) -> bool:
            if stay and not self._ended and len(self._bells) <= MOST_STAYING:
                bell.wait(STAY_SECONDS)
            with self._lock:
                if not (rung := bell.is_set()):
                    leave()
                bell.clear()
            return rung

        with self._lock:
            self._bells[presence_id] = bell
        try:
            with self._bus.listening(_topic(presence_id), lambda _type, _data: bell.set()):
                yield called
        finally:
            with self._lock:
                leave()


def _topic(presence_id: str) -> str:
    return f"{presence_id} bell"
