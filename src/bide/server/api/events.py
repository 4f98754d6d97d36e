from collections.abc import AsyncGenerator
from typing import Annotated

from fastapi import Header, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from bide.clock import stamp
from bide.presence import Presence
from bide.server import streams
from bide.server.access import AnyScope, Daemon, Services
from bide.server.api import subject
from bide.server.gate import bearer

router = subject("events")

BATCH_BYTES = 64 * 1024
"""About what is held for a reader. The rest waits in the log until it has taken that."""
BATCH_EVENTS = 50

_RESPONSES = streams.described("log")
_RESPONSES[200]["headers"] = {
    "Last-Event-ID": {
        "description": "The stream starts after this event. Resume from it if no other came",
        "required": True,
        "schema": {"type": "integer"},
    }
}


@router.get("/events", response_class=Response, responses=_RESPONSES)
async def follow_events(
    presence: AnyScope,
    daemon: Daemon,
    request: Request,
    last_event_id: Annotated[
        int | None, Header(ge=0, lt=2**63, description="Replays from after this event; 0 is the start")
    ] = None,
    follow: Annotated[bool, Query(description="If false, it ends once it has caught up")] = True,
) -> Response:
    """What happens to the presence, as far as the key's scopes show it."""
    last = await run_in_threadpool(presence.events.last, presence.id)
    start = last if last_event_id is None else min(last_event_id, last)

    async def events() -> AsyncGenerator[bytes]:
        cursor, secret = start, bearer(request.headers)
        with streams.subscribed(presence.bus, presence.id, nudges=True) as mailbox:
            while True:
                if batch := await run_in_threadpool(_read, daemon, presence, secret, cursor):
                    cursor, chunk = batch
                    yield chunk
                elif not follow:
                    return
                elif (await mailbox.next())[0] == "quiet":
                    # Raises if the presence has been deleted.
                    await run_in_threadpool(daemon.runtime.presence, presence.id)
                    yield streams.event("quiet", {})

    return streams.event_stream(events(), {"Last-Event-ID": str(start)})


def _read(daemon: Services, presence: Presence, secret: str, cursor: int) -> tuple[int, bytes] | None:
    """The new cursor and the events up to it, or None when the reader has caught up."""
    # A stream outlives its request's check, and must end when its key does.
    caller, feed = daemon.keys.authenticate(secret), daemon.runtime.feed
    if not (found := presence.events.after(presence.id, cursor, limit=BATCH_EVENTS)):
        return None
    if missed := found[0].number - cursor - 1:
        return cursor + missed, streams.event("gap", {"missed": missed}, cursor + missed)
    chunk = bytearray()
    for event in found:
        cursor = event.number
        if caller.may(feed.scope(presence, event)) and (data := feed.worded(presence, event)) is not None:
            chunk += streams.event(event.type, {**data, "at": stamp(event.at)}, cursor)
        if len(chunk) >= BATCH_BYTES:
            break
    return cursor, bytes(chunk)
