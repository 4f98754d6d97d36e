"""The Python client for the HTTP API."""

import json
import ssl
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote

import httpx2

from bide import shapes
from bide.errors import BideError, InvalidRequest, Unavailable, error_from_problem

PRESENCE_HEADER = "Bide-Presence"


@dataclass(frozen=True)
class Event:
    type: str
    data: dict[str, Any]
    id: int | None = None


class Client:
    """Raises the `bide.errors` class of each problem's type, and `Unavailable` when the daemon is gone.

    `presence` is for the operator's key, which belongs to no presence and must name one if there are several.
    """

    def __init__(self, url: str, token: str, *, presence: str | None = None) -> None:
        if not url.startswith(("http://", "https://")):
            raise InvalidRequest(f"{url!r} is not a daemon's URL.", "Start it with http:// or https://.")
        if not (token.isascii() and token.isprintable() and token.strip()):
            raise InvalidRequest("That is not a bide key.", "Make one with `bide keys create`.")
        headers = {"Authorization": f"Bearer {token.strip()}"}
        if presence is not None:
            headers[PRESENCE_HEADER] = _segment(presence)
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    # The operator

    def status(self) -> shapes.DaemonStatus:
        return self._call("GET", "/daemon")

    def shutdown(self) -> None:
        self._call("POST", "/daemon/stop")

    def presences(self) -> list[shapes.PresenceName]:
        return self._call("GET", "/presences")

    def raise_presence(
        self,
        name: str,
        instruction: str,
        *,
        route: Mapping[str, Any] | None = None,
        preferences: Mapping[str, Any] | None = None,
    ) -> shapes.PresenceInfo:
        """`route` has the arguments of `set_route`, and is `local` if left out."""
        body = _given(name=name, instruction=instruction, route=route, preferences=preferences)
        return self._call("POST", "/presences", body)

    def delete_presence(self, name: str) -> None:
        self._call("DELETE", f"/presences/{_segment(name)}")

    # The presence

    def me(self) -> shapes.PresenceInfo:
        return self._call("GET", "/presence/me")

    def rename(self, name: str) -> shapes.PresenceInfo:
        return self._call("PATCH", "/presence/me", {"name": name})

    def routes(self) -> shapes.RouteChoices:
        return self._call("GET", "/routes")

    def set_route(
        self,
        model: str,
        *,
        purpose: shapes.Purpose = "chat",
        base_url: str | None = None,
        effort: str | None = None,
        context: int | None = None,
        api_key: str | None = None,
    ) -> shapes.RouteChoices:
        """A key is kept for its provider or base URL, and need not be given again."""
        body = _given(model=model, base_url=base_url, effort=effort, context=context, api_key=api_key)
        return self._call("PUT", f"/routes/{purpose}", body)

    def unset_route(self, purpose: shapes.Purpose) -> shapes.RouteChoices:
        return self._call("DELETE", f"/routes/{purpose}")

    def prepare_route(self) -> Iterator[Event]:
        """Readies the chat route: `progress {label, done, total}` while a model downloads, then `done`."""
        return self._stream("POST", "/routes/chat/prepare")

    def preferences(self) -> shapes.PreferenceValues:
        return self._call("GET", "/preferences")

    def set_preferences(self, changes: Mapping[str, Any]) -> shapes.PreferenceValues:
        """What is left out stays, also within `memory` and its `policy`."""
        return self._call("PATCH", "/preferences", changes)

    def standing(self) -> list[shapes.NoteInfo]:
        return self._call("GET", "/standing")

    def add_standing(self, text: str) -> shapes.NoteInfo:
        return self._call("POST", "/standing", {"text": text})

    def edit_standing(self, key: str, text: str) -> shapes.NoteInfo:
        return self._call("PUT", f"/standing/{_segment(key)}", {"text": text})

    def remove_standing(self, key: str) -> None:
        self._call("DELETE", f"/standing/{_segment(key)}")

    # Talking

    def say(self, text: str, *, allow_act: bool = False) -> shapes.MessageResult:
        return self._call("POST", "/messages", {"text": text, "allow_act": allow_act})

    def stream(self, text: str, *, allow_act: bool = False) -> Iterator[Event]:
        """`accepted {id, masked}`, any of `progress`, `token`, `tool` and `reset`, and last `done`.

        `reset {text}` says that the reply so far is `text`, after a retry. Leaving does not stop the reply.
        """
        body = {"text": text, "allow_act": allow_act, "stream": True}
        return self._stream("POST", "/messages", **_json(body))

    def message(self, id: str, *, wait: bool = False) -> shapes.MessageResult:
        """What became of a message, such as one that was accepted before the daemon restarted."""
        return self._call("GET", f"/messages/{_segment(id)}", params={"wait": wait})

    def stop(self, id: str) -> shapes.MessageResult:
        """Ends a reply where it stands."""
        return self._call("POST", f"/messages/{_segment(id)}/stop")

    def thread(self, *, limit: int = 50, before: str | None = None) -> list[shapes.TurnInfo]:
        """The latest turns, or those before a turn's id, oldest first."""
        return self._call("GET", "/thread", params=_given(limit=limit, before=before))

    def clear_thread(self) -> None:
        self._call("DELETE", "/thread")

    def events(self, *, after: int | None = None, follow: bool = True) -> Iterator[Event]:
        """Events from now on, or from after an event's id. Without `follow`, only those that are past."""
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        return self._stream("GET", "/events", headers=headers, params={"follow": follow})

    # Memory

    def memory(self, *, faded: bool = False) -> shapes.MemoryListing:
        return self._call("GET", "/memory", params={"faded": faded})

    def recall(self, query: str, *, budget: int = 2000, faded: bool = False) -> shapes.Recalled:
        return self._call("POST", "/memory/recall", {"query": query, "budget": budget, "faded": faded})

    def add_note(
        self,
        note: str,
        *,
        key: str | None = None,
        tags: Sequence[str] | None = None,
        memory_type: str | None = None,
        importance: float | None = None,
        from_owner: bool = True,
    ) -> shapes.NoteInfo:
        """The owner's note is pinned. Another agent's (`from_owner=False`) is steady."""
        body = _given(note=note, key=key, tags=tags, memory_type=memory_type, importance=importance)
        return self._call("POST", "/memory", {**body, "from_owner": from_owner})

    def note(self, key: str) -> shapes.NoteInfo:
        return self._call("GET", f"/memory/{_segment(key)}")

    def edit_note(self, key: str, note: str) -> shapes.NoteInfo:
        return self._call("PATCH", f"/memory/{_segment(key)}", {"note": note})

    def pin(self, key: str) -> shapes.NoteInfo:
        return self._call("POST", "/memory/pin", {"key": key})

    def unpin(self, key: str) -> shapes.NoteInfo:
        return self._call("POST", "/memory/unpin", {"key": key})

    def restore(self, key: str) -> shapes.NoteInfo:
        return self._call("POST", "/memory/restore", {"key": key})

    def forget(self, key: str) -> shapes.Erased:
        return self._call("DELETE", f"/memory/{_segment(key)}")

    def history(self, key: str) -> list[shapes.NoteVersion]:
        return self._call("GET", "/history", params={"key": key})

    def wipe_memory(self) -> None:
        self._call("POST", "/memory/wipe")

    def compact(self, *, preview: bool = False, policy: Mapping[str, Any] | None = None) -> shapes.Compaction:
        """`policy` overrides fields of the presence's own, for this compaction alone."""
        return self._call("POST", "/compactions", _given(preview=preview, policy=policy))

    def apply(self, id: str) -> shapes.Compaction:
        """Applies a preview, unless memory has changed since."""
        return self._call("POST", f"/compactions/{_segment(id)}/apply")

    def undo(self, id: str | None = None) -> shapes.Undone:
        """Reverses a compaction or an import: by default the latest."""
        return self._call("POST", "/undo", _given(id=id))

    def import_memory(
        self,
        content: Iterable[bytes],
        name: str,
        *,
        preview: bool = False,
        user: str | None = None,
        use_model: bool = False,
        standing: bool = False,
    ) -> Iterator[Event]:
        """Uploads one file or zip: `progress {label, done, total}`, then `done` with the report.

        The embedded compactor reads it, unless `use_model` lets the compactor's route spend tokens on it.
        A bide export's standing instructions become ordinary notes, unless an admin asks for `standing`.
        """
        params = _given(name=name, preview=preview, user=user, use_model=use_model, standing=standing)
        return self._stream("POST", "/imports", content=content, params=params)

    def export_memory(self, format: str = "bide") -> Iterator[bytes]:
        with self._open("GET", "/export", params={"format": format}) as response:
            yield from response.iter_bytes()

    # Keys

    def keys(self) -> list[shapes.KeyInfo]:
        return self._call("GET", "/keys")

    def create_key(
        self, scopes: Sequence[str], *, name: str | None = None, expires_in_days: float | None = None
    ) -> shapes.NewKey:
        return self._call("POST", "/keys", _given(scopes=scopes, name=name, expires_in_days=expires_in_days))

    def rotate_key(self, id: str) -> shapes.NewKey:
        return self._call("POST", f"/keys/{_segment(id)}/rotate")

    def revoke_key(self, id: str) -> None:
        self._call("DELETE", f"/keys/{_segment(id)}")

    def _call(self, method: str, path: str, body: Mapping[str, Any] | None = None, **options: Any) -> Any:
        with self._open(method, path, **options, **({} if body is None else _json(body))) as response:
            return json.loads(response.read() or "null")

    def _stream(self, method: str, path: str, **options: Any) -> Iterator[Event]:
        with self._open(method, path, **options) as response:
            for sent in httpx2.EventSource(response, max_event_size=None):
                data = json.loads(sent.data)
                if sent.event == "error":
                    raise error_from_problem(data)
                yield Event(sent.event, data, int(sent.id) if sent.id else None)

    @contextmanager
    def _open(self, method: str, path: str, **options: Any) -> Generator[httpx2.Response]:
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


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _json(body: Mapping[str, Any]) -> dict[str, Any]:
    # ASCII escapes carry even broken Unicode as far as the daemon, which explains what is wrong with it.
    return {"content": json.dumps(body), "headers": {"Content-Type": "application/json"}}


def _segment(name: str) -> str:
    if not name.strip():
        raise InvalidRequest("The name, key or id is empty.", "Say which one is meant.")
    return quote(name, safe="", errors="replace").replace(".", "%2E")
