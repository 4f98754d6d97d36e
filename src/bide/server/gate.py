"""What every request passes on its way to a route: the Host and Origin checks, its key, and the limits."""

import ipaddress
import math
import time
from collections import Counter, OrderedDict
from collections.abc import Collection, Generator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from anyio.to_thread import current_default_thread_limiter
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from bide.errors import AuthFailed, BideError, InvalidRequest
from bide.memory.notes import OWNER
from bide.server import idempotency
from bide.server.access import Services, takes_ticket
from bide.server.idempotency import attempting
from bide.server.keys import OPERATOR, Caller
from bide.server.problems import MAX_BODY_BYTES, Throttled, body_too_large, problem_response, wrong_method
from bide.server.replay import run_once
from bide.server.request_body import RequestBody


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
THREADS = 2 * MOST_OPEN
"""So that one key's slow requests cannot take them all. They are started as needed."""


class Gate:
    """A web page that the owner visits can send requests to loopback, under a name that its author controls.

    So the only names accepted are `hosts`, and only a daemon that listens beyond loopback (`exposed`) accepts
    other addresses. Forwarding headers count for nothing.
    """

    def __init__(
        self,
        app: ASGIApp,
        services: Services,
        routes: Sequence[APIRoute],
        *,
        hosts: Collection[str],
        exposed: bool,
    ) -> None:
        """`routes` are those under /v1, in the application's order."""
        self._app = app
        self._routes = routes
        self._services = services
        self._hosts = {"localhost", *(host.lower() for host in hosts)}
        self._exposed = exposed
        self._limits = Limits()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        current_default_thread_limiter().total_tokens = THREADS
        # The server can start a request in the context of the one before it on the same connection.
        attempting.set(None)
        scope.setdefault("state", {})["services"] = self._services
        headers = Headers(scope=scope)
        with suppress(ClientDisconnect):
            try:
                self._check_address(scope, headers)
                if not scope["path"].startswith("/v1"):
                    await self._serve(scope, headers, receive, send)
                    return
                with self._limits.serving(await self._authenticate(scope, headers)):
                    await self._serve(scope, headers, receive, send)
            except BideError as error:
                await problem_response(error)(scope, receive, send)

    def _check_address(self, scope: Scope, headers: Headers) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._is_ours(host):
            raise InvalidRequest(
                "The Host header does not name this daemon.",
                "To reach it by another name, list the name in BIDE_ALLOWED_HOSTS.",
                value=host,
            )
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise InvalidRequest(
                "Pages from other sites may not call this daemon.", "Call it from a server.", value=origin
            )
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            raise InvalidRequest("The URL holds a NUL character.", "Leave it out.")

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or ipaddress.ip_address(name).is_loopback or self._exposed
        except ValueError:
            return False

    async def _authenticate(self, scope: Scope, headers: Headers) -> Caller:
        if scope["path"] in ("/v1/messages", "/v1/chat/completions"):
            self._services.runtime.engine.make_way()
        secret = bearer(headers)
        try:
            caller = await run_in_threadpool(self._services.keys.authenticate, secret)
        except AuthFailed:
            if secret:
                self._limits.count_failure((scope.get("client") or [""])[0])
            raise
        scope["state"]["caller"] = caller
        return caller

    async def _serve(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        fitting = [route for route in self._routes if route.path_regex.match(scope["path"])]
        route = next((route for route in fitting if scope["method"] in (route.methods or ())), None)
        limit = (route and route.max_body_size) or MAX_BODY_BYTES
        # JSON is held in memory, so only the owner may send much of it.
        is_json = route is not None and route.body_field is not None
        if is_json and scope["state"]["caller"].origin != OWNER:
            limit = MAX_BODY_BYTES
        # The framework refuses a declared length too, but in plain text.
        if int(headers.get("content-length", 0)) > limit:
            raise body_too_large()
        if fitting and route is None:
            allowed = {method for route in fitting for method in route.methods or ()}
            await wrong_method(scope["method"], allowed)(scope, receive, send)
        elif route is None or scope["method"] == "GET":
            await self._app(scope, receive, send)
        else:
            body = RequestBody(receive, limit)
            if is_json or limit <= MAX_BODY_BYTES:
                await body.hold(as_json=is_json)
            key = headers.get(idempotency.HEADER)
            if key is None or takes_ticket(route.dependant):
                await self._app(scope, body.receive, send)
            else:
                await run_once(self._app, self._services, route, key, scope, body, send)


def bearer(headers: Headers) -> str:
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


class Limits:
    """How much one caller may ask of one worker. The operator is held to none of it.

    It is for the event loop's thread only.
    """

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
