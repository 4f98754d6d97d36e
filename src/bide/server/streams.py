"""Server-sent events, and the way from the threads that do the work to the requests that wait for it."""

import asyncio
import json
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator, Mapping
from concurrent.futures import Future
from contextlib import aclosing, contextmanager, suppress
from typing import IO, Any, Literal

from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event

from bide.errors import BideError, Unavailable
from bide.presence.models import OnProgress
from bide.server.problems import as_problem
from bide.work.bus import Bus

QUIET_SECONDS = 10
DAEMON = "daemon"
"""The topic on which the daemon says that it is stopping."""
EVENTS_OF = "x-events"
"""Names a stream's kind, until the OpenAPI document puts the events of that kind in its place."""
MOST_WAITING = 1000
"""Events for one reader. Past it, tokens are joined and progress is left out."""


def described(kind: Literal["reply", "job", "log"]) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {"text/event-stream": {EVENTS_OF: kind}}}}


EVENT_STREAM = described("job")
"""For a route that answers with a `progress_stream`."""


class Mailbox:
    """Events that any thread posts and one request reads. Of `nudges`, one waiting is enough."""

    def __init__(self, *, nudges: bool) -> None:
        self._nudges = nudges
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[tuple[str, dict[str, Any]]] = deque()
        self._arrived = asyncio.Event()
        self._lock = threading.Lock()
        self._asleep = False

    def post(self, type: str, data: dict[str, Any]) -> None:
        """Wakes the reader only if it sleeps, since that costs far more than a token does."""
        with self._lock:
            self._put(type, data)
            asleep, self._asleep = self._asleep, False
        if asleep:
            with suppress(RuntimeError):  # The server has stopped, and nobody is reading.
                self._loop.call_soon_threadsafe(self._arrived.set)

    async def next(self) -> tuple[str, dict[str, Any]]:
        """The type is "quiet" when nothing has come for a while."""
        with self._lock:
            asleep = self._asleep = not self._waiting
        if asleep:
            self._arrived.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(QUIET_SECONDS):
                    await self._arrived.wait()
        with self._lock:
            type, data = self._waiting.popleft() if self._waiting else ("quiet", dict[str, Any]())
        if type == "stopping":
            raise Unavailable(
                "The daemon is stopping.", "A message that it accepted is answered when it is back."
            )
        return type, data

    def _put(self, type: str, data: dict[str, Any]) -> None:
        waiting = self._waiting
        if self._nudges and waiting and type != "stopping":
            return
        if len(waiting) >= MOST_WAITING:
            if type == "progress":
                return
            if type == waiting[-1][0] == "token":
                data = {"text": waiting.pop()[1]["text"] + data["text"]}
        waiting.append((type, data))


@contextmanager
def subscribed(bus: Bus, topic: str, *, nudges: bool = False) -> Generator[Mailbox]:
    mailbox = Mailbox(nudges=nudges)
    with bus.listening(topic, mailbox.post), bus.listening(DAEMON, mailbox.post):
        if bus.stopping:
            mailbox.post("stopping", {})
        yield mailbox


def event(type: str, data: Mapping[str, Any], id: int | None = None) -> bytes:
    if type == "quiet":
        return KEEPALIVE_COMMENT
    return format_sse_event(event=type, data_str=json.dumps(data), id=None if id is None else str(id))


def event_stream(
    events: AsyncGenerator[bytes], headers: Mapping[str, str] | None = None
) -> StreamingResponse:
    """The status has been sent by the time a stream fails, so its problem goes out as an `error` event."""

    async def explained() -> AsyncIterator[bytes]:
        try:
            async with aclosing(events):
                async for chunk in events:
                    yield chunk
        except BideError as error:
            yield event("error", as_problem(error))

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no", **(headers or {})}
    return StreamingResponse(explained(), media_type="text/event-stream", headers=headers)


def file_stream(file: IO[bytes], headers: Mapping[str, str] | None = None) -> StreamingResponse:
    """Sends an open file from its start, and closes it."""

    def pieces() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while piece := file.read(2**20):
                yield piece

    return StreamingResponse(pieces(), media_type="application/octet-stream", headers=headers)


def progress_stream(start: Callable[[OnProgress], Future[Any]]) -> StreamingResponse:
    """`progress` events while a job runs, then `done` with its result. It goes on if the client leaves."""
    latest: dict[str, Any] = {}
    future = start(lambda label, done, total: latest.update(label=label, done=done, total=total or None))

    async def events() -> AsyncGenerator[bytes]:
        sent: dict[str, Any] = {}
        outcome, quiet_since = asyncio.wrap_future(future), time.monotonic()
        while not outcome.done():
            await asyncio.wait([outcome], timeout=0.1)
            if latest != sent or time.monotonic() - quiet_since > QUIET_SECONDS:
                yield event("progress" if latest != sent else "quiet", sent := dict(latest))
                quiet_since = time.monotonic()
        if outcome.cancelled():
            raise Unavailable("The daemon is stopping.", "Try again when it is back.")
        yield event("done", outcome.result() or {})

    return event_stream(events())
