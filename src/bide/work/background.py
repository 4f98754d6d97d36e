"""Work that no reply waits for, and that steps aside when a message comes in."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from bide.errors import BideError, Unavailable

HEAD_START_SECONDS = 0.15
"""Enough for a message to get from the socket to its route."""
THREADS = 4

log = logging.getLogger(__name__)


class Background:
    """Runs `step(presence_id)` until it returns False, one call at a time for each presence, taking turns."""

    def __init__(self, step: Callable[[str], bool]) -> None:
        self._step = step
        self._pool = ThreadPoolExecutor(THREADS, thread_name_prefix="compactor")
        self._asked_again: dict[str, bool] = {}
        self._timers: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._quiet_until = 0.0
        self._stopped = threading.Event()

    def request(self, presence_id: str) -> None:
        with self._lock:
            busy = presence_id in self._asked_again
            self._asked_again[presence_id] = busy
            if not busy and not self._stopped.is_set():
                self._pool.submit(self._run, presence_id)

    def soon(self, job: Callable[[], object]) -> None:
        self._pool.submit(_logging_failure, job)

    def every(self, seconds: float, job: Callable[[], object]) -> None:
        def repeat() -> None:
            while not self._stopped.wait(seconds):
                _logging_failure(job)

        self._timers.append(threading.Thread(target=repeat, name="timer", daemon=True))
        self._timers[-1].start()

    def make_way(self) -> None:
        """Python runs one thread at a time, so a message is quickest when the others sleep."""
        self._quiet_until = time.monotonic() + HEAD_START_SECONDS

    def give_way(self) -> None:
        """Long work calls this between its steps. It waits one head start at most, so never starves."""
        if self._stopped.wait(max(0, self._quiet_until - time.monotonic())):
            raise Unavailable("The daemon is stopping.", "Start it and try again.")

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()

    def join(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        for timer in self._timers:
            timer.join()

    def _run(self, presence_id: str) -> None:
        def step() -> bool:
            self.give_way()
            return self._step(presence_id)

        more = _logging_failure(step)
        with self._lock:
            more = self._asked_again.pop(presence_id) or more
        if more:
            self.request(presence_id)


def _logging_failure(job: Callable[[], object]) -> object:
    """Nobody waits for a job, so its failure can only be logged. Its work stays stored for the next round."""
    try:
        return job()
    except Unavailable:
        pass
    except BideError as error:
        log.warning("Background work is put off. %s", error)
    except Exception:
        log.exception("Background work failed.")
    return None
