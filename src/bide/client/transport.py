"""Requests to the daemon, and its problems as errors."""

import json
import ssl
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx2

from bide.errors import BideError, InvalidRequest, Unavailable, error_from_problem

PRESENCE_HEADER = "Bide-Presence"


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
            timeout=httpx2.Timeout(None, connect=10),
            # Plain HTTP goes through no proxy, which would see the key, and has no certificates to load.
            trust_env=secure,
            verify=secure or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, body: Mapping[str, Any] | None = None, **options: Any) -> Any:
        with self.open(method, path, **options, **({} if body is None else json_body(body))) as response:
            return json.loads(response.read() or "null")

    def stream(self, method: str, path: str, **options: Any) -> Iterator[Event]:
        with self.open(method, path, **options) as response:
            for sent in httpx2.EventSource(response, max_event_size=None):
                data = json.loads(sent.data)
                if sent.event == "error":
                    raise error_from_problem(data)
                yield Event(sent.event, data, int(sent.id) if sent.id else None)

    @contextmanager
    def open(self, method: str, path: str, **options: Any) -> Generator[httpx2.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx2.TransportError as error:
            raise Unavailable(
                f"The daemon at {self.url} does not answer ({error}).", "Check it with `bide status`."
            ) from error

    def _refusal(self, response: httpx2.Response) -> BideError:
        if response.headers.get("content-type") == "application/problem+json":
            return error_from_problem(json.loads(response.read()))
        return Unavailable(
            f"{self.url} answered {response.status_code}, and not as a bide daemon would.", "Check the URL."
        )


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def json_body(body: Mapping[str, Any]) -> dict[str, Any]:
    # ASCII escapes carry even broken Unicode as far as the daemon, which explains what is wrong with it.
    return {"content": json.dumps(body), "headers": {"Content-Type": "application/json"}}


def segment(name: str) -> str:
    if not name.strip():
        raise InvalidRequest("The name, key or id is empty.", "Say which one is meant.")
    return quote(name, safe="", errors="replace").replace(".", "%2E")
