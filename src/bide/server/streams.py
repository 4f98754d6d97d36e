"""Server-sent events, and the way from the threads that do the work to the requests that wait for it."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Mapping
from concurrent.futures import Future
from contextlib import aclosing, contextmanager, suppress
from typing import Any

from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event

from bide.errors import BideError, Unavailable
from bide.loop.broadcast import Broadcast
from bide.loop.models import OnProgress
from bide.server.problems import as_problem

QUIET_SECONDS = 10
DAEMON = "daemon"
"""The topic on which the daemon says that it is stopping."""
EVENT_STREAM: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}
}


class Mailbox:
    """Events that any thread posts and one request reads. Of `nudges`, one waiting is enough."""

    def __init__(self, *, nudges: bool) -> None:
        self._nudges = nudges
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[tuple[str, dict[str, Any]]] = asyncio.Queue()

    def post(self, type: str, data: dict[str, Any]) -> None:
        if self._nudges and type != "stopping" and not self._queue.empty():
            return
        with suppress(RuntimeError):  # The server has stopped, and nobody is reading.
            self._loop.call_soon_threadsafe(self._queue.put_nowait, (type, data))

    async def next(self) -> tuple[str, dict[str, Any]]:
        """The type is "quiet" when nothing has come for a while."""
        try:
            async with asyncio.timeout(QUIET_SECONDS):
                type, data = await self._queue.get()
        except TimeoutError:
            return "quiet", {}
        if type == "stopping":
            raise Unavailable(
                "The daemon is stopping.", "A message that it accepted is answered when it is back."
            )
        return type, data


@contextmanager
def subscribed(broadcast: Broadcast, topic: str, *, nudges: bool = False) -> Generator[Mailbox]:
    mailbox = Mailbox(nudges=nudges)
    with broadcast.listening(topic, mailbox.post), broadcast.listening(DAEMON, mailbox.post):
        yield mailbox


def event(type: str, data: Mapping[str, Any], id: int | None = None) -> bytes:
    if type == "quiet":
        return KEEPALIVE_COMMENT
    return format_sse_event(event=type, data_str=json.dumps(data), id=None if id is None else str(id))


def event_stream(events: AsyncGenerator[bytes]) -> StreamingResponse:
    """The status has been sent by the time a stream fails, so its problem goes out as an `error` event."""

    async def explained() -> AsyncIterator[bytes]:
        try:
            async with aclosing(events):
                async for chunk in events:
                    yield chunk
        except BideError as error:
            yield event("error", as_problem(error))

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(explained(), media_type="text/event-stream", headers=headers)


def progress_stream(start: Callable[[OnProgress], Future[Any]]) -> StreamingResponse:
    """`progress` events while a job runs, then `done` with its result. It goes on if the client leaves."""
    latest: dict[str, Any] = {}
    future = start(lambda label, done, total: latest.update(label=label, done=done, total=total or None))

    async def events() -> AsyncGenerator[bytes]:
        sent: dict[str, Any] = {}
        outcome = asyncio.wrap_future(future)
        while not outcome.done():
            await asyncio.wait([outcome], timeout=0.1)
            if latest != sent:
                yield event("progress", sent := dict(latest))
        if outcome.cancelled():
            raise Unavailable("The daemon is stopping.", "Try again when it is back.")
        yield event("done", outcome.result() or {})

    return event_stream(events())
