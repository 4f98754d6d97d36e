"""A turn while it runs: what it has said so far, and the ways in which it can be reached."""

import logging
import threading
from collections.abc import Generator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from bide.errors import BideError, StorageFailed, problem_from_error
from bide.work.bus import Bus
from bide.work.inbox import LeaseLost, Stimulus
from bide.work.journal import Scrub

OWN_FAULT = ("The reply failed on a fault in bide itself.", "The daemon's log has the details.")

log = logging.getLogger(__name__)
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
        self._halted = False
        self._settled = ""
        self._bus = bus
        self._interrupted = False
        self._awaited: Future[Any] | None = None
        self._lock = threading.Lock()
        self._saying = threading.Lock()
        """Keeps a recap from falling between a change to the reply and the word of it."""

    @contextmanager
    def noting_the_end(self) -> Generator[None]:
        """Notes on `stimulus` whether the block answered it, was stopped or failed.

        It lets through only what leaves the stimulus waiting for another attempt.
        """
        try:
            yield
            self.stimulus = replace(self.stimulus, status="answered")
        except Interrupted:
            if self._halted or self.superseded:
                raise
            self.stimulus = replace(self.stimulus, status="stopped")
        except (StorageFailed, LeaseLost):
            raise
        except BideError as error:
            self.fail(error)
        except Exception:
            # Left waiting, a message that hits a bug would block the thread behind it.
            log.exception("A turn failed.")
            self.fail(BideError(*OWN_FAULT))

    def fail(self, error: BideError) -> None:
        """Takes back the answer that was under way."""
        self.reset()
        self.stimulus = replace(self.stimulus, status="failed", error=problem_from_error(error))

    def halt(self) -> None:
        """Interrupts the turn, and leaves it for the next daemon."""
        self._halted = True
        self.interrupt()

    def obey(self, order: str, data: dict[str, Any]) -> None:
        """Listens for "stop", for "claimed", which tells of a newer lease, and for a latecomer's "recap"."""
        if order == "recap":
            with self._saying:
                self.tell("recap", text=self.scrub(self.reply))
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
        with self._saying:
            self.reply += text
            self.tell("token", text=text)

    def settle(self) -> None:
        """Ends one answer of the model: a reset goes back no further than this."""
        self._settled = self.reply

    def reset(self) -> None:
        with self._saying:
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
