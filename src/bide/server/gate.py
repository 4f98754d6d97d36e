"""What every request passes before its body is read: the Host and Origin checks, and its key."""

import ipaddress
from collections.abc import Callable, Collection
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from bide.errors import BideError, InvalidRequest
from bide.server.keys import Keys
from bide.server.problems import MAX_BODY_BYTES, MAX_UPLOAD_BYTES, body_too_large, problem_response


class Gate:
    """A web page that the owner visits can send requests to loopback, under a name that its author controls.

    So the only names accepted are `hosts`, and only a daemon that listens beyond loopback (`exposed`) accepts
    other addresses. Forwarding headers count for nothing.
    """

    def __init__(
        self,
        app: ASGIApp,
        *,
        keys: Keys,
        hosts: Collection[str],
        exposed: bool,
        on_message: Callable[[], None],
    ) -> None:
        self._app = app
        self._keys = keys
        self._hosts = {"localhost", *(host.lower() for host in hosts)}
        self._exposed = exposed
        self._on_message = on_message

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] == "http":
                await self._admit(scope)
        except BideError as error:
            await problem_response(error)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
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
        if scope["path"].startswith("/v1"):
            if scope["path"] == "/v1/messages":
                self._on_message()
            caller = await run_in_threadpool(self._keys.authenticate, bearer(headers))
            scope.setdefault("state", {})["caller"] = caller
        # The framework refuses a declared length too, but in plain text.
        limit = MAX_UPLOAD_BYTES if scope["path"] == "/v1/imports" else MAX_BODY_BYTES
        if int(headers.get("content-length", 0)) > limit:
            raise body_too_large()

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or ipaddress.ip_address(name).is_loopback or self._exposed
        except ValueError:
            return False


def bearer(headers: Headers) -> str:
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""
