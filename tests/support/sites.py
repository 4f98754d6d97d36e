"""A web server on loopback that answers for every name under `.test`, and records what it is asked."""

import socket
import threading
from collections.abc import Iterable, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest


@dataclass
class Served:
    body: bytes | Iterable[bytes] = b""
    status: int = 200
    kind: str = "text/plain"
    headers: Mapping[str, str] = field(default_factory=dict)


def redirect(to):
    return Served(status=302, headers={"Location": to})


class Site(ThreadingHTTPServer):
    """`pages` has, by path, a text, a `Served`, or a function of the request's target that gives one."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.scheme = "https" if tls else "http"
        self.address = f"127.0.0.1:{self.server_port}"
        self.pages = {}
        self.asked = []
        """Each request as "NAME/PATH?QUERY"."""
        self.seen = []
        """Each request as its target and its Host header."""
        self.headers = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def otherwise(self, sent):
        """The answer to a request with this body, where its path has no page."""
        return Served(status=404)

    def url(self, place):
        """Takes "NAME/PATH"."""
        name, _, path = place.partition("/")
        return f"{self.scheme}://{name}:{self.server_port}/{path}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(self.headers["Host"].rpartition(":")[0] + self.path)
        self.server.seen.append((self.path, self.headers["Host"]))
        self.server.headers.append(dict(self.headers))
        page = self.server.pages.get(urlsplit(self.path).path, self.server.otherwise(sent))
        page = page(self.path) if callable(page) else page
        page = Served(page.encode()) if isinstance(page, str) else page
        self.send_response(page.status)
        for name, value in {"Content-Type": page.kind, **page.headers}.items():
            self.send_header(name, value)
        with suppress(OSError):
            self.end_headers()
            self.wfile.writelines([page.body] if isinstance(page.body, bytes) else page.body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    """It answers with what it is sent, or else with "hello"."""
    with Site() as started:
        started.otherwise = lambda sent: Served(
            body := sent or b"hello", headers={"Content-Length": str(len(body))}
        )
        yield started


@contextmanager
def names_on_loopback():
    """Gives the list of the names that are looked up. No look-up leaves this process."""
    looked_up, real = [], socket.getaddrinfo

    def look_up(name, *arguments, **options):
        if name not in ("127.0.0.1", b"127.0.0.1"):
            looked_up.append(name)
            if not name.endswith(".test"):
                raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real("127.0.0.1", *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", look_up)
        yield looked_up
