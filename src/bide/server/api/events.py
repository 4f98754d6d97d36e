from collections.abc import AsyncGenerator
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from starlette.concurrency import run_in_threadpool

from bide.clock import stamp
from bide.server import streams
from bide.server.access import AnyScope, Daemon
from bide.server.gate import bearer

router = APIRouter(tags=["events"])


@router.get("/events", response_class=Response, responses=streams.EVENT_STREAM)
async def follow_events(
    presence: AnyScope,
    daemon: Daemon,
    request: Request,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**63)] = None,
    follow: bool = True,
) -> Response:
    """What happens to the presence, as far as the key's scopes show it. `Last-Event-ID` replays."""
    log, feed = presence.parts.events, daemon.runtime.feed
    last = await run_in_threadpool(log.last, presence.id)
    cursor = last if last_event_id is None else min(last_event_id, last)

    def read() -> list[bytes] | None:
        """None when it has caught up."""
        nonlocal cursor
        # A stream outlives its request's check, and must end when its key does.
        caller = daemon.keys.authenticate(bearer(request.headers))
        if not (found := log.after(presence.id, cursor)):
            return None
        cursor = found[-1].number
        visible = [event for event in found if caller.may(feed.scope(event))]
        worded = [(event, feed.worded(presence, event)) for event in visible]
        return [streams.event(e.type, {**data, "at": stamp(e.at)}, e.number) for e, data in worded if data]

    async def events() -> AsyncGenerator[bytes]:
        with streams.subscribed(presence.parts.broadcast, presence.id, nudges=True) as mailbox:
            while True:
                if (chunks := await run_in_threadpool(read)) is not None:
                    yield b"".join(chunks)
                elif not follow:
                    return
                elif (await mailbox.next())[0] == "quiet":
                    yield streams.event("quiet", {})

    return streams.event_stream(events())
