"""A write with an idempotency key happens once, and each repeat is given the first result."""

import logging
from contextlib import suppress

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Scope, Send

from bide.errors import InvalidRequest, NotFound, ScopeMissing, StorageFailed, Unavailable
from bide.server.access import Services, chosen, takes_presence
from bide.server.idempotency import Attempt, Ended, Result, atomic_routes, attempting, cut_off
from bide.server.problems import problem_response
from bide.server.request_body import RequestBody

REPLAYED = "Idempotent-Replayed"
LARGEST_KEPT = 16 * 2**20
_REFUSALS = (400, 401, 403, 413, 429)
"""Nothing was begun, so the key stays free for the corrected request."""
_STOPPED = b'event: error\ndata: {"type": "unavailable"'
_LONGEST_PAUSE = 0.5

log = logging.getLogger(__name__)


async def run_once(
    app: ASGIApp, services: Services, route: APIRoute, key: str, scope: Scope, body: RequestBody, send: Send
) -> None:
    request, results = Request(scope), services.results
    ticket = results.ticket(request.state.caller.id, key)
    named = request.headers.get("bide-presence")
    asked = (request.method, scope["path"], sorted(request.query_params.multi_items()), named)
    attempt = Attempt(
        results=results,
        ticket=ticket,
        presence_id=await run_in_threadpool(_presence_id, services, route, request, named),
        status=route.status_code or 200,
        atomic=route.endpoint in atomic_routes,
        wordless="keys" in route.tags,
        digest=lambda: ticket.digest(asked, body.digest()),
    )
    results.running.add(attempt.token)
    try:
        if earlier := await _turn(attempt, body):
            await body.drain()
            result = await run_in_threadpool(earlier.result, attempt)
            replay = Response(result.body, result.status, {REPLAYED: "true"}, result.media_type or None)
            await replay(scope, body.receive, send)
            return
        # A client that leaves must not cut short the work whose result it will come back for.
        body.stays = True
        attempting.set(attempt)
        await app(scope, body.receive, _Recorder(attempt, body, send))
    finally:
        results.running.discard(attempt.token)


async def _turn(attempt: Attempt, body: RequestBody) -> Ended | None:
    """Waits until the request is this attempt's to carry out, or has a result."""
    pause = 0.01
    while not (outcome := await run_in_threadpool(attempt.results.claim, attempt)):
        await body.pause(pause := min(pause * 2, _LONGEST_PAUSE))
    return None if outcome is True else outcome


def _presence_id(services: Services, route: APIRoute, request: Request, named: str | None) -> str | None:
    # The route goes on to refuse whatever is wrong here.
    with suppress(InvalidRequest, NotFound, ScopeMissing):
        if takes_presence(route.dependant):
            return chosen(services.runtime, request.state.caller, named).id
    return None


class _Recorder:
    """Passes a response on, and stores it before the client has its end. Of a stream, the last event."""

    def __init__(self, attempt: Attempt, body: RequestBody, send: Send) -> None:
        self._attempt = attempt
        self._body = body
        self._send = send
        self._status = 0
        self._media_type = ""
        self._kept: bytearray | None = bytearray()

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._status = message["status"]
            self._media_type = Headers(raw=message["headers"]).get("content-type", "")
        elif self._ends_with(message.get("body", b""), last=not message.get("more_body")):
            await run_in_threadpool(self._store)
        await self._send(message)

    def _ends_with(self, chunk: bytes, *, last: bool) -> bool:
        if self._media_type.startswith("text/event-stream"):
            self._kept = bytearray(chunk)
            return chunk.startswith((b"event: done\n", b"event: error\n"))
        if self._kept is not None and len(self._kept) + len(chunk) <= LARGEST_KEPT:
            self._kept += chunk
        else:
            self._kept = None
        return last

    def _store(self) -> None:
        attempt, status = self._attempt, self._status
        rolled_back = attempt.atomic and status >= 500
        refused = status in _REFUSALS or (status >= 400 and not self._body.is_read)
        # A download changes nothing and is made afresh. A copy would outlast what the owner has forgotten.
        is_file = self._media_type == "application/octet-stream"
        try:
            if refused or rolled_back or is_file:
                attempt.results.release(attempt)
            elif not attempt.atomic or status >= 400:
                attempt.results.finish(attempt, self._result())
        except StorageFailed as error:
            log.warning("A result was sent, and could not be kept for a repeat. %s", error)

    def _result(self) -> Result:
        kept = None if self._kept is None else bytes(self._kept)
        # To give this again would have a client that repeats until the daemon is back repeat for ever.
        if self._status == Unavailable.status or (kept or b"").startswith(_STOPPED):
            refusal = problem_response(cut_off())
            return Result(refusal.status_code, refusal.headers["content-type"], bytes(refusal.body))
        return Result(self._status, self._media_type, kept)
