"""A turn while it runs: what it has said so far, and the ways in which it can be reached."""

import threading
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

from bide.work.bus import Bus
from bide.work.inbox import Stimulus
from bide.work.journal import Scrub

T = TypeVar("T")


class Interrupted(Exception):
    """The owner stopped the reply, or the daemon is shutting down."""


class Progress:
    """Listeners on the stimulus's id get the reply. Its tokens, joined, are always the reply so far."""

    def __init__(self, stimulus: Stimulus, bus: Bus) -> None:
        self.stimulus = stimulus
        self.reply = ""
        self.scrubs: list[Scrub] = []
        """For what was forgotten since the turn began: its window may still hold the words."""
        self.superseded = False
        self._settled = ""
        self._bus = bus
        self._interrupted = False
        self._awaited: Future[Any] | None = None
        self._lock = threading.Lock()

    def obey(self, order: str, data: dict[str, Any]) -> None:
        """Listens for "stop", and for "claimed", which says that there is a newer lease."""
        if order == "claimed" and data["lease"] > self.stimulus.lease:
            self.superseded = True
        if order == "stop" or self.superseded:
            self.interrupt()

    def tell(self, type: str, **data: Any) -> None:
        if not self.superseded:
            self._bus.publish(self.stimulus.id, type, data)

    def token(self, text: str) -> None:
        if self._settled and self.reply == self._settled:
            text = f"\n\n{text}"
        self.reply += text
        self.tell("token", text=text)

    def settle(self) -> None:
        """Ends one answer of the model: a reset goes back no further than this."""
        self._settled = self.reply

    def reset(self) -> None:
        self.reply = self._settled
        self.tell("reset", text=self.reply)

    def scrub(self, value: Any) -> Any:
        for scrub in self.scrubs:
            value = scrub(value)
        return value

    def interrupt(self) -> None:
        with self._lock:
            self._interrupted = True
            if self._awaited:
                self._awaited.cancel()

    def check(self) -> None:
        if self._interrupted:
            raise Interrupted

    def wait(self, future: Future[T]) -> T:
        """The future's result, unless the turn is interrupted first, which cancels it."""
        with self._lock:
            self._awaited = future
            if self._interrupted:
                future.cancel()
        try:
            return future.result()
        except CancelledError:
            raise Interrupted from None
