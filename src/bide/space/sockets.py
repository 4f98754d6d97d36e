"""The two ways out of a space: the socket to its presence, and an HTTP proxy to the owner's list of hosts."""

import json
import select
import socket
import threading
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints, ValidationError

from bide.errors import BideError, InvalidRequest, RateLimited, ScopeMissing, TooLarge
from bide.space.rules import WEB_PORTS, Host, is_allowed, reachable

MOST_CONNECTIONS = 64


class Connections:
    """Each is served on a thread of its own, until it ends or `close` breaks it."""

    def __init__(self, serve: Callable[[socket.socket], None]) -> None:
        self._serve = serve
        self._open: set[socket.socket] = set()
        self._lock = threading.Lock()

    def accept(self, listener: socket.socket) -> None:
        with suppress(OSError), self._lock:
            connection, _ = listener.accept()
            if len(self._open) >= MOST_CONNECTIONS:
                connection.close()
                return
            self._open.add(connection)
            threading.Thread(target=self._run, args=(connection,), name="space", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            for connection in self._open:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def _run(self, connection: socket.socket) -> None:
        try:
            with suppress(OSError):
                self._serve(connection)
        finally:
            with self._lock:
                self._open.discard(connection)
                connection.close()


# Calls to the presence, with one line of JSON each way

Calls = Mapping[str, Callable[..., Any]]
"""Handlers by name. Each takes the checked fields of its model below as keywords, and returns JSON."""

MOST_CALLS = 200
MOST_OF = {"notify": 5, "think": 5, "spend": 5, "remember": 20}
LARGEST_STATE = 65_536
_LONGEST_LINE = 4 * LARGEST_STATE

_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000, pattern=r"^[^\x00]*$")
]
_Name = Annotated[_Text, StringConstraints(max_length=150)]


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Words(_Fields):
    text: _Text


class _Recall(_Fields):
    query: _Text


class _Note(_Fields):
    key: _Text


class _Remember(_Words):
    keyword: _Name | None = None


class _Chain(_Fields):
    view: _Name
    params: dict[_Name, _Text] = Field(default={}, max_length=20)


class _Request(_Fields):
    call: _Name | None = None
    arguments: dict[str, JsonValue] = {}
    state: dict[str, JsonValue] | None = None


_ARGUMENTS: dict[str, type[_Fields]] = {
    **dict.fromkeys(("notify", "think", "spend"), _Words),
    "recall": _Recall,
    "note": _Note,
    "remember": _Remember,
    "chain": _Chain,
}


class CallServer:
    """For one command. Its calls are handled one at a time."""

    def __init__(self, calls: Calls, state: Mapping[str, Any]) -> None:
        self.state = state
        self.connections = Connections(self._serve)
        self._calls = calls
        self._made: Counter[str] = Counter()
        self._handling = threading.Lock()
        self._closed = False

    def close(self) -> None:
        """Waits for the call that is being handled. No other is handled after it."""
        self._closed = True
        self.connections.close()
        with self._handling:
            pass

    def _serve(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as stream:
            line = stream.readline(_LONGEST_LINE)
        try:
            with self._handling:
                answer = {"result": None if self._closed else self._handle(line)}
        except ValidationError as error:
            fault = error.errors()[0]
            answer = {"error": f"{'.'.join(map(str, fault['loc'])) or 'The call'}: {fault['msg']}."}
        except BideError as error:
            answer = {"error": str(error)}
        connection.sendall(json.dumps(answer).encode() + b"\n")

    def _handle(self, line: bytes) -> Any:
        if not line.endswith(b"\n"):
            raise TooLarge(f"A call has at most {_LONGEST_LINE:,} bytes.", "Keep large data in files.")
        request = _Request.model_validate_json(line)
        if request.state is not None:
            self._keep(request.state)
        if (name := request.call) is None:
            return None
        if name not in _ARGUMENTS or name not in self._calls:
            allowed = ", ".join(sorted(self._calls)) or "nothing"
            raise ScopeMissing(f"This command may not call {name}.", f"It may call {allowed}.")
        self._made[name] += 1
        if self._made[name] > MOST_OF.get(name, MOST_CALLS):
            raise RateLimited(f"One run may call {name} {MOST_OF.get(name, MOST_CALLS)} times.")
        if self._made.total() > MOST_CALLS:
            raise RateLimited(f"One run may make {MOST_CALLS} calls.")
        return self._calls[name](**_ARGUMENTS[name].model_validate(request.arguments).model_dump())

    def _keep(self, state: Mapping[str, Any]) -> None:
        try:
            size = len(json.dumps(state, allow_nan=False))
        except ValueError:
            raise InvalidRequest("The state cannot hold NaN or infinity.") from None
        if size > LARGEST_STATE:
            raise TooLarge(
                f"The state has {size:,} bytes as JSON, and the limit is {LARGEST_STATE:,}.",
                "Keep large data in files.",
            )
        self.state = state


# The proxy

CONNECT_SECONDS = 10
LONGEST_HEAD = 65_536
_REASONS_KEPT = 5
_DROPPED_HEADERS = ("host", "connection", "keep-alive", "proxy-connection", "proxy-authorization")


class _Refusal(Exception):
    def __init__(self, status: str, reason: str) -> None:
        self.status = status
        self.reason = reason


class Proxy:
    """For one command."""

    def __init__(self, rules: Collection[Host]) -> None:
        self._rules = rules
        self.connections = Connections(self._serve)
        self.refused: list[str] = []

    def _serve(self, client: socket.socket) -> None:
        try:
            head, rest = _read_head(client)
            name, port, forwarded = _understand(head)
            server = self._connect(name, port)
        except _Refusal as refusal:
            if refusal.reason not in self.refused and len(self.refused) < _REASONS_KEPT:
                self.refused.append(refusal.reason)
            body = f"{refusal.reason}\n".encode()
            fields = f"Content-Type: text/plain\r\nContent-Length: {len(body)}\r\nConnection: close"
            client.sendall(f"HTTP/1.1 {refusal.status}\r\n{fields}\r\n\r\n".encode() + body)
            return
        with server:
            if not forwarded:
                client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            _relay(client, server, forwarded + rest)

    def _connect(self, name: str, port: int) -> socket.socket:
        shown = None if port in WEB_PORTS else port
        # Before any lookup, since a name is a message to whoever serves it.
        if not is_allowed(name, port, self._rules):
            raise _Refusal(
                "403 Forbidden",
                f"{Host(name, shown)} is not an allowed host. "
                f"The owner can allow it with `bide space allow {Host(name, shown)}`.",
            )
        try:
            found = [str(info[4][0]) for info in socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)]
        except OSError as error:
            raise _Refusal("502 Bad Gateway", f"{name} cannot be looked up: {error.strerror}.") from error
        if not (addresses := reachable(found, port, self._rules)):
            raise _Refusal(
                "403 Forbidden",
                f"{name} has the private address {found[0]}. "
                f"The owner can allow it with `bide space allow {Host(found[0], shown)}`.",
            )
        reason = ""
        # By address, so that a second lookup cannot give another answer.
        for address in addresses:
            try:
                return socket.create_connection((address, port), CONNECT_SECONDS)
            except OSError as error:
                reason = error.strerror or str(error)
        raise _Refusal("502 Bad Gateway", f"{Host(name, shown)} does not answer: {reason}.")


def _read_head(client: socket.socket) -> tuple[str, bytes]:
    received = b""
    while b"\r\n\r\n" not in received:
        if len(received) > LONGEST_HEAD:
            raise _Refusal("431 Request Header Fields Too Large", "A request's headers were too long.")
        if not (more := client.recv(16_384)):
            raise ConnectionResetError
        received += more
    head, _, rest = received.partition(b"\r\n\r\n")
    return head.decode("latin-1"), rest


def _understand(head: str) -> tuple[str, int, bytes]:
    """The host, the port, and what to send there first: nothing, for a tunnel."""
    request, *headers = head.split("\r\n")
    try:
        method, target, version = request.split(" ")
        host, url = Host.parse(target), urlsplit(target)
        if host.name.startswith("*") or (method != "CONNECT" and url.scheme != "http"):
            raise ValueError(target)
    except (ValueError, InvalidRequest):
        raise _Refusal("400 Bad Request", "The proxy takes only http:// URLs and CONNECT.") from None
    if method == "CONNECT":
        return host.name, host.port or 443, b""
    path = (url.path or "/") + (url.query and f"?{url.query}")
    kept = [line for line in headers if line.partition(":")[0].strip().lower() not in _DROPPED_HEADERS]
    own = [f"Host: {url.netloc.rpartition('@')[2]}", "Connection: close"]
    forwarded = "\r\n".join([f"{method} {path} {version}", *own, *kept, "", ""])
    return host.name, host.port or 80, forwarded.encode("latin-1")


def _relay(client: socket.socket, server: socket.socket, first: bytes) -> None:
    """Until the server is done or the client is broken off. A client may stop sending and still read."""
    server.sendall(first)
    poll = select.poll()
    for end in (client, server):
        poll.register(end, select.POLLIN)
    while True:
        for descriptor, events in poll.poll():
            source, sink = (client, server) if descriptor == client.fileno() else (server, client)
            if data := source.recv(65_536):
                sink.sendall(data)
            elif source is server or events & (select.POLLHUP | select.POLLERR):
                return
            else:
                server.shutdown(socket.SHUT_WR)
                poll.modify(client, 0)
