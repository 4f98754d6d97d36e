"""The one way from a space to the network: an HTTP proxy that knows the owner's list of hosts."""

import select
import socket
from collections.abc import Collection
from urllib.parse import urlsplit

from bide.errors import InvalidRequest
from bide.space.connections import Connections
from bide.space.hosts import WEB_PORTS, Host, is_allowed, reachable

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
