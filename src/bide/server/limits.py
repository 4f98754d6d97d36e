"""How much one caller may ask of one worker. The operator is held to none of it."""

import math
import time
from collections import Counter, OrderedDict
from collections.abc import Generator
from contextlib import contextmanager
from typing import NamedTuple

from bide.errors import RateLimited
from bide.server.keys import OPERATOR, Caller


class Rate(NamedTuple):
    burst: int
    a_second: float


REQUESTS = Rate(1000, 50)
"""For each key."""
FAILURES = Rate(300, 5)
"""Unknown keys, for each address. A valid key is never held to it: all local callers share one address."""
MOST_OPEN = 128
"""Streams and unanswered requests, for each key."""
_MOST_TRACKED = 10_000


class Throttled(RateLimited):
    def __init__(self, cause: str, seconds: int, fix: str = "") -> None:
        super().__init__(cause, fix or f"Try again in {seconds} s.")
        self.seconds = seconds


class Limits:
    """For the event loop's thread only."""

    def __init__(self) -> None:
        self._buckets: OrderedDict[tuple[str, str], tuple[float, float]] = OrderedDict()
        self._open: Counter[str] = Counter()

    @contextmanager
    def serving(self, caller: Caller) -> Generator[None]:
        if caller.id == OPERATOR:
            yield
            return
        if seconds := self._wait(("key", caller.id), REQUESTS):
            raise Throttled(f"This key is making more than {REQUESTS.a_second:g} requests a second.", seconds)
        if self._open[caller.id] >= MOST_OPEN:
            fix = "Close a stream, or wait for an answer."
            raise Throttled(f"This key has {MOST_OPEN} requests and streams open.", 5, fix)
        self._open[caller.id] += 1
        try:
            yield
        finally:
            self._open[caller.id] -= 1
            if not self._open[caller.id]:
                del self._open[caller.id]

    def count_failure(self, address: str) -> None:
        if seconds := self._wait(("address", address), FAILURES):
            fix = "Check the key: a valid one is not held up."
            raise Throttled("Too many requests from this address had an unknown key.", seconds, fix)

    def _wait(self, who: tuple[str, str], rate: Rate) -> int:
        """Takes one from a token bucket and gives 0, or gives the seconds until there is one to take."""
        now = time.monotonic()
        left, then = self._buckets.pop(who, (rate.burst, now))
        left = min(rate.burst, left + (now - then) * rate.a_second)
        self._buckets[who] = (left - 1 if left >= 1 else left, now)
        if len(self._buckets) > _MOST_TRACKED:
            self._buckets.popitem(last=False)
        return 0 if left >= 1 else math.ceil((1 - left) / rate.a_second)
