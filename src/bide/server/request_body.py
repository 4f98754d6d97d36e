"""A request's body on its way in: bounded, checked for what no route can take, and digested."""

import asyncio
import hashlib
import json
import math
from contextlib import suppress
from typing import cast

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from bide.errors import InvalidRequest
from bide.memory.arguments import UNSTORABLE
from bide.server.problems import LONGEST_VALUE, body_too_large

DEEPEST = 32
"""Levels of arrays and objects."""
_SMALL = 20_000
"""Bytes that are checked sooner than a thread is woken."""


class RequestBody:
    """`receive` gives the body to the route, whether it was held here first or is still arriving."""

    def __init__(self, receive: Receive, limit: int) -> None:
        self.is_read = False
        self.stays = False
        """Keeps it from the route that the client has left."""
        self._receive = receive
        self._room = limit
        self._hash = hashlib.sha256()
        self._held: bytes | None = None
        self._json: object = None

    async def hold(self, *, as_json: bool) -> None:
        chunks: list[bytes] = []
        while not self.is_read:
            chunks.append(await self._chunk())
        held = self._held = b"".join(chunks)
        if as_json:
            self._json = _checked(held) if len(held) < _SMALL else await run_in_threadpool(_checked, held)

    async def drain(self) -> None:
        self._held = None
        while not self.is_read:
            await self._chunk()

    async def receive(self) -> Message:
        if self._held is not None:
            held, self._held = self._held, None
            return {"type": "http.request", "body": held}
        if not self.is_read:
            return {"type": "http.request", "body": await self._chunk(), "more_body": not self.is_read}
        if self.stays:
            await asyncio.Event().wait()
        return await self._receive()

    async def pause(self, seconds: float) -> None:
        """Raises `ClientDisconnect` if the client leaves meanwhile."""
        if not self.is_read:
            await asyncio.sleep(seconds)
            return
        with suppress(TimeoutError):
            await asyncio.wait_for(self._receive(), seconds)
            raise ClientDisconnect

    def digest(self) -> str:
        """The same for JSON that differs only in spacing and in the order of its fields."""
        if self._json is None:
            return self._hash.hexdigest()
        return hashlib.sha256(json.dumps(self._json, sort_keys=True).encode()).hexdigest()

    async def _chunk(self) -> bytes:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunk: bytes = message.get("body", b"")
        self._room -= len(chunk)
        if self._room < 0:
            raise body_too_large()
        self._hash.update(chunk)
        self.is_read = not message.get("more_body")
        return chunk


def _checked(body: bytes) -> object:
    """None for what is not JSON, which the framework goes on to explain."""
    try:
        value = json.loads(body)
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        return None
    _check(value, ())
    return value


def _check(value: object, path: tuple[object, ...]) -> None:
    if isinstance(value, dict | list):
        if len(path) >= DEEPEST:
            raise _too_deep()
        whole = cast(dict[str, object] | list[object], value)
        for name, inner in whole.items() if isinstance(whole, dict) else enumerate(whole):
            _check(name, (*path, "a field's name"))
            _check(inner, (*path, name))
    elif isinstance(value, float) and not math.isfinite(value):
        raise InvalidRequest(f"{_named(path)} is not a finite number.", "Correct it and try again.")
    elif isinstance(value, str) and (found := UNSTORABLE.search(value)):
        if found[0] == "\0":
            raise InvalidRequest(f"{_named(path)} holds a NUL character.", "Send text, and not binary data.")
        raise InvalidRequest(
            f"{_named(path)} is not valid Unicode.", "Convert it to UTF-8 and send it again."
        )


def _named(path: tuple[object, ...]) -> str:
    return ".".join(map(str, path))[:LONGEST_VALUE] or "The body"


def _too_deep() -> InvalidRequest:
    return InvalidRequest(f"The body is nested more than {DEEPEST} levels deep.", "Send flatter JSON.")
