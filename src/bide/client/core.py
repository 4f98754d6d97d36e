"""The operator's calls, and those on a presence, its thread and its memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from bide import shapes
from bide.client.chain import ChainCalls
from bide.client.intents import IntentCalls
from bide.client.push import PushCalls
from bide.client.space import SpaceCalls
from bide.client.transport import Event, Transport, given, json_body, segment
from bide.client.wallet import WalletCalls


class Client:
    """Raises the `bide.errors` class of each problem's type, and `Unavailable` when the daemon is gone.

    `presence` is for the operator's key, which belongs to no presence and must name one if there are several.
    """

    def __init__(self, url: str, token: str, *, presence: str | None = None) -> None:
        self._api = Transport(url, token, presence)
        self.url = self._api.url
        self.chain = ChainCalls(self._api)
        self.wallet = WalletCalls(self._api)
        self.space = SpaceCalls(self._api)
        self.intents = IntentCalls(self._api)
        self.push = PushCalls(self._api)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    # The operator

    def status(self) -> shapes.DaemonStatus:
        return self._api.call("GET", "/daemon")

    def shutdown(self) -> None:
        self._api.call("POST", "/daemon/stop")

    def presences(self) -> list[shapes.PresenceName]:
        return self._api.call("GET", "/presences")

    def raise_presence(
        self,
        name: str,
        instruction: str,
        *,
        route: Mapping[str, Any] | None = None,
        preferences: Mapping[str, Any] | None = None,
    ) -> shapes.PresenceInfo:
        """`route` has the arguments of `set_route`, and is `local` if left out."""
        body = given(name=name, instruction=instruction, route=route, preferences=preferences)
        return self._api.call("POST", "/presences", body)

    def delete_presence(self, name: str, *, force: bool = False) -> None:
        """One whose wallet may hold funds is refused without `force`."""
        self._api.call("DELETE", f"/presences/{segment(name)}", params={"force": force})

    # The presence

    def me(self) -> shapes.PresenceInfo:
        return self._api.call("GET", "/presence/me")

    def rename(self, name: str) -> shapes.PresenceInfo:
        return self._api.call("PATCH", "/presence/me", {"name": name})

    def routes(self) -> shapes.RouteChoices:
        return self._api.call("GET", "/routes")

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
        body = given(model=model, base_url=base_url, effort=effort, context=context, api_key=api_key)
        return self._api.call("PUT", f"/routes/{purpose}", body)

    def unset_route(self, purpose: shapes.Purpose) -> shapes.RouteChoices:
        return self._api.call("DELETE", f"/routes/{purpose}")

    def prepare_route(self) -> Iterator[Event]:
        """Readies the chat route: `progress {label, done, total}` while a model downloads, then `done`."""
        return self._api.stream("POST", "/routes/chat/prepare")

    def preferences(self) -> shapes.PreferenceValues:
        return self._api.call("GET", "/preferences")

    def set_preferences(self, changes: Mapping[str, Any]) -> shapes.PreferenceValues:
        """What is left out stays, also within `memory` and its `policy`."""
        return self._api.call("PATCH", "/preferences", changes)

    def usage(self, *, days: int = 30) -> shapes.UsageInfo:
        return self._api.call("GET", "/usage", params={"days": days})

    def standing(self) -> list[shapes.NoteInfo]:
        return self._api.call("GET", "/standing")

    def add_standing(self, text: str) -> shapes.NoteInfo:
        return self._api.call("POST", "/standing", {"text": text})

    def edit_standing(self, key: str, text: str) -> shapes.NoteInfo:
        return self._api.call("PUT", f"/standing/{segment(key)}", {"text": text})

    def remove_standing(self, key: str) -> None:
        self._api.call("DELETE", f"/standing/{segment(key)}")

    # Talking

    def say(self, text: str, *, allow_act: bool = False) -> shapes.MessageResult:
        return self._api.call("POST", "/messages", {"text": text, "allow_act": allow_act})

    def stream(self, text: str, *, allow_act: bool = False) -> Iterator[Event]:
        """`accepted {id, masked}`, any of `progress`, `token`, `tool` and `reset`, and last `done`.

        `reset {text}` says that the reply so far is `text`, after a retry. Leaving does not stop the reply.
        """
        body = {"text": text, "allow_act": allow_act, "stream": True}
        return self._api.stream("POST", "/messages", **json_body(body))

    def message(self, id: str, *, wait: bool = False) -> shapes.MessageResult:
        """What became of a message, such as one that was accepted before the daemon restarted."""
        return self._api.call("GET", f"/messages/{segment(id)}", params={"wait": wait})

    def stop(self, id: str) -> shapes.MessageResult:
        """Ends a reply where it stands."""
        return self._api.call("POST", f"/messages/{segment(id)}/stop")

    def thread(self, *, limit: int = 50, before: str | None = None) -> list[shapes.TurnInfo]:
        """The latest turns, or those before a turn's id, oldest first."""
        return self._api.call("GET", "/thread", params=given(limit=limit, before=before))

    def clear_thread(self) -> None:
        self._api.call("DELETE", "/thread")

    def events(self, *, after: int | None = None, follow: bool = True) -> Iterator[Event]:
        """Events from now on, or from after an event's id. Without `follow`, only those that are past."""
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        return self._api.stream("GET", "/events", headers=headers, params={"follow": follow})

    # Memory

    def memory(self, *, faded: bool = False) -> shapes.MemoryListing:
        return self._api.call("GET", "/memory", params={"faded": faded})

    def recall(self, query: str, *, budget: int = 2000, faded: bool = False) -> shapes.Recalled:
        return self._api.call("POST", "/memory/recall", {"query": query, "budget": budget, "faded": faded})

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
        body = given(note=note, key=key, tags=tags, memory_type=memory_type, importance=importance)
        return self._api.call("POST", "/memory", {**body, "from_owner": from_owner})

    def note(self, key: str) -> shapes.NoteInfo:
        return self._api.call("GET", f"/memory/{segment(key)}")

    def edit_note(self, key: str, note: str) -> shapes.NoteInfo:
        return self._api.call("PATCH", f"/memory/{segment(key)}", {"note": note})

    def pin(self, key: str) -> shapes.NoteInfo:
        return self._api.call("POST", "/memory/pin", {"key": key})

    def unpin(self, key: str) -> shapes.NoteInfo:
        return self._api.call("POST", "/memory/unpin", {"key": key})

    def restore(self, key: str) -> shapes.NoteInfo:
        return self._api.call("POST", "/memory/restore", {"key": key})

    def forget(self, key: str) -> shapes.Erased:
        return self._api.call("DELETE", f"/memory/{segment(key)}")

    def history(self, key: str) -> list[shapes.NoteVersion]:
        return self._api.call("GET", "/history", params={"key": key})

    def wipe_memory(self) -> None:
        self._api.call("POST", "/memory/wipe")

    def compact(self, *, preview: bool = False, policy: Mapping[str, Any] | None = None) -> shapes.Compaction:
        """`policy` overrides fields of the presence's own, for this compaction alone."""
        return self._api.call("POST", "/compactions", given(preview=preview, policy=policy))

    def apply(self, id: str) -> shapes.Compaction:
        """Applies a preview, unless memory has changed since."""
        return self._api.call("POST", f"/compactions/{segment(id)}/apply")

    def undo(self, id: str | None = None) -> shapes.Undone:
        """Reverses a compaction or an import: by default the latest."""
        return self._api.call("POST", "/undo", given(id=id))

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
        params = given(name=name, preview=preview, user=user, use_model=use_model, standing=standing)
        return self._api.stream("POST", "/imports", content=content, params=params)

    def export_memory(self, format: str = "bide") -> Iterator[bytes]:
        with self._api.open("GET", "/export", params={"format": format}) as response:
            yield from response.iter_bytes()

    # Keys

    def keys(self) -> list[shapes.KeyInfo]:
        return self._api.call("GET", "/keys")

    def create_key(
        self, scopes: Sequence[str], *, name: str | None = None, expires_in_days: float | None = None
    ) -> shapes.NewKey:
        return self._api.call(
            "POST", "/keys", given(scopes=scopes, name=name, expires_in_days=expires_in_days)
        )

    def rotate_key(self, id: str) -> shapes.NewKey:
        return self._api.call("POST", f"/keys/{segment(id)}/rotate")

    def revoke_key(self, id: str) -> None:
        self._api.call("DELETE", f"/keys/{segment(id)}")
