"""Requests to the daemon with the files that they carry, and its problems as errors."""

import base64
import json
import os
import ssl
import time
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2

from bide.errors import BideError, InvalidRequest, RateLimited, TooLarge, Unavailable, error_from_problem
from bide.shapes import MOST_BYTES, etag

PRESENCE_HEADER = "Bide-Presence"
QUICK_SECONDS = 15
"""For what a daemon answers at once, unless it is paused or stuck."""
SILENT_SECONDS = 120
"""For any other read, and between the pieces of a stream, which has one every ten seconds."""
_CONNECT_SECONDS = 10
_RESUME_PAUSE = 0.25


@dataclass(frozen=True)
class Event:
    type: str
    data: dict[str, Any]
    id: int | None = None


class Transport:
    def __init__(self, url: str, token: str, presence: str | None) -> None:
        if not url.startswith(("http://", "https://")):
            raise InvalidRequest(f"{url!r} is not a daemon's URL.", "Start it with http:// or https://.")
        if not (token.isascii() and token.isprintable() and token.strip()):
            raise InvalidRequest("That is not a bide key.", "Make one with `bide keys create`.")
        headers = {"Authorization": f"Bearer {token.strip()}"}
        if presence is not None:
            headers[PRESENCE_HEADER] = segment(presence)
        secure = url.startswith("https://")
        self.url = url.rstrip("/")
        self._http = httpx2.Client(
            base_url=f"{self.url}/v1",
            headers=headers,
            # Plain HTTP goes through no proxy, which would see the key, and has no certificates to load.
            trust_env=secure,
            verify=secure or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, /, **params: Any) -> Any:
        return self.call("GET", path, params=params)

    def call(self, method: str, path: str, body: Mapping[str, Any] | None = None, **options: Any) -> Any:
        """Takes the options of `open`. By default, a write is waited for as long as it takes."""
        options.setdefault("patience", SILENT_SECONDS if method == "GET" else None)
        with self.open(method, path, body=body, **options) as response:
            return None if response.status_code == 204 else self._decoded(response, response.read())

    def stream(self, method: str, path: str, **options: Any) -> Iterator[Event]:
        options.setdefault("patience", SILENT_SECONDS)
        with self.open(method, path, **options) as response:
            yield from self._events(response)

    def download(self, method: str, path: str, **options: Any) -> Iterator[bytes]:
        with self.open(method, path, **options) as response:
            yield from response.iter_bytes()

    def events(self, after: int | None, *, follow: bool, resume_for: float) -> Iterator[Event]:
        """The event log. When the daemon cannot be heard, it is asked again for `resume_for` seconds."""
        deadline = time.monotonic() + resume_for
        while True:
            headers = {} if after is None else {"Last-Event-ID": str(after)}
            asked: dict[str, Any] = {"headers": headers, "params": {"follow": follow}}
            connected = False
            try:
                with self.open("GET", "/events", patience=SILENT_SECONDS, **asked) as response:
                    if (start := response.headers.get("last-event-id", "")).isdecimal():
                        connected, after = True, int(start)
                    for event in self._events(response):
                        after = event.id or after
                        yield event
                if not follow:
                    return
                raise Unavailable(
                    f"The stream from {self.url} was cut off.", "Follow it again from its last id."
                )
            except (Unavailable, RateLimited):
                deadline = time.monotonic() + resume_for if connected else deadline
                if time.monotonic() >= deadline:
                    raise
            time.sleep(_RESUME_PAUSE)

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        *,
        body: Mapping[str, Any] | None = None,
        content: str | bytes | Iterable[bytes] | None = None,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        idempotency_key: str | None = None,
        based_on: object = None,
        patience: float | None = None,
    ) -> Generator[httpx2.Response]:
        """Sends `body` as JSON, or `content` as it is, and leaves out the `params` that are None.

        A write is refused if `based_on`, which was read before, has changed since.
        `patience` is how many seconds the daemon may stay silent.
        """
        headers = dict(headers or {})
        if body is not None:
            # ASCII escapes carry even broken Unicode as far as the daemon, which explains what is wrong.
            content, headers["Content-Type"] = json.dumps(body), "application/json"
        if idempotency_key is not None:
            headers["Idempotency-Key"] = _as_header(idempotency_key)
        if based_on is not None:
            headers["If-Match"] = etag(based_on)
        query = given(**params) if params else None
        timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS, read=patience)
        try:
            with self._http.stream(
                method, path, content=content, params=query, headers=headers, timeout=timeout
            ) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx2.ReadTimeout as error:
            raise Unavailable(
                f"The daemon at {self.url} has not answered in time.",
                "It may be paused or stuck: look at its process and its log.",
            ) from error
        except (httpx2.TransportError, httpx2.DecodingError) as error:
            raise Unavailable(
                f"The daemon at {self.url} does not answer ({error}).", "Check it with `bide status`."
            ) from error

    def _events(self, response: httpx2.Response) -> Iterator[Event]:
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            raise self._stranger(response)
        for sent in httpx2.EventSource(response, max_event_size=None):
            data = self._decoded(response, sent.data)
            if sent.event == "error":
                raise self._problem(response, data)
            yield Event(sent.event, data, int(sent.id) if sent.id.isdecimal() else None)

    def _decoded(self, response: httpx2.Response, content: str | bytes) -> Any:
        try:
            return json.loads(content)
        except ValueError:
            raise self._stranger(response) from None

    def _refusal(self, response: httpx2.Response) -> BideError:
        if response.headers.get("content-type", "").startswith("application/problem+json"):
            return self._problem(response, self._decoded(response, response.read()))
        return self._stranger(response)

    def _problem(self, response: httpx2.Response, problem: Any) -> BideError:
        try:
            return error_from_problem(problem)
        except (KeyError, TypeError):
            return self._stranger(response)

    def _stranger(self, response: httpx2.Response) -> Unavailable:
        kind = response.headers.get("content-type", "").partition(";")[0][:60] or "no content type"
        return Unavailable(
            f"{self.url} answered {response.status_code} ({kind}), and not as a bide daemon would.",
            "Check the URL, and any proxy before the daemon.",
        )


def _as_header(key: str) -> str:
    if not (key and key.isascii() and key.isprintable() and key == key.strip()):
        raise InvalidRequest("An idempotency key is printable ASCII.", "Use a random one, such as a UUID.")
    return key


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def segment(name: str) -> str:
    if not name.strip():
        raise InvalidRequest("The name, key or id is empty.", "Say which one is meant.")
    return quote(name, safe="", errors="replace").replace(".", "%2E")


Attachable = str | os.PathLike[str] | tuple[str, bytes]
"""A path, or a name and the file's bytes."""


def read_file(given: Attachable) -> tuple[str, bytes]:
    if isinstance(given, tuple):
        return given
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib's raises for a name such as ~draft.txt)
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except IsADirectoryError:
        raise InvalidRequest(f"{path} is a folder.", "Attach its files one by one.") from None
    except OSError as error:
        raise InvalidRequest(f"{path} cannot be read: {error.strerror}.", "Check the path.") from None
    if len(content) > MOST_BYTES:
        raise TooLarge(f"{path} is larger than {MOST_BYTES // 2**20} MB.", "Send a smaller file.")
    return os.fsencode(path.name).decode(errors="replace"), content


def encoded(files: Sequence[Attachable]) -> list[dict[str, str]] | None:
    if isinstance(files, str | os.PathLike):
        raise InvalidRequest("`attachments` is a list.", "Put the one file in a list.")
    return [
        {"name": name, "data": base64.b64encode(data).decode()} for name, data in map(read_file, files)
    ] or None
