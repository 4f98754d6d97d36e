"""The Python client for the HTTP API."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from bide import shapes
from bide.client.groups import (
    BackupCalls,
    ChainCalls,
    ChannelCalls,
    HoldCalls,
    IntentCalls,
    PageCalls,
    PushCalls,
    SkillCalls,
    SpaceCalls,
    ToolCalls,
    WalletCalls,
    WebCalls,
)
from bide.client.transport import (
    QUICK_SECONDS,
    SILENT_SECONDS,
    Attachable,
    Event,
    Transport,
    encoded,
    given,
    segment,
)
from bide.shapes.page import ImportInfo, NotePage, NoteStory, Outlook, Recollection, RouteOptions, SignedIn

__all__ = ["Client", "Event"]


class Client:
    """Raises the `bide.errors` class of each problem's type, and `Unavailable` when the daemon is gone.

    `presence` is for the operator's key, which belongs to no presence and must name one if there are several.
    A call with an `idempotency_key` can be repeated after `Unavailable`: it happens once.
    One with `based_on`, which is what you read before, raises `Stale` if that has changed since.
    """

    def __init__(self, url: str, token: str, *, presence: str | None = None) -> None:
        self._api = Transport(url, token, presence)
        self.url = self._api.url
        self.backups = BackupCalls(self._api)
        self.chain = ChainCalls(self._api)
        self.wallet = WalletCalls(self._api)
        self.holds = HoldCalls(self._api)
        self.space = SpaceCalls(self._api)
        self.intents = IntentCalls(self._api)
        self.push = PushCalls(self._api)
        self.web = WebCalls(self._api)
        self.tools = ToolCalls(self._api)
        self.skills = SkillCalls(self._api)
        self.channels = ChannelCalls(self._api)
        self.page = PageCalls(self._api)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    # The operator

    def status(self) -> shapes.DaemonStatus:
        return self._api.call("GET", "/daemon", patience=QUICK_SECONDS)

    def shutdown(self) -> None:
        self._api.call("POST", "/daemon/stop", patience=QUICK_SECONDS)

    def presences(self) -> list[shapes.PresenceName]:
        return self._api.call("GET", "/presences", patience=QUICK_SECONDS)

    def raise_presence(
        self,
        name: str,
        instruction: str,
        *,
        route: Mapping[str, Any] | None = None,
        preferences: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.PresenceInfo:
        """`route` has the arguments of `set_route`, and is `local` if left out."""
        body = given(name=name, instruction=instruction, route=route, preferences=preferences)
        return self._api.call("POST", "/presences", body, idempotency_key=idempotency_key)

    def delete_presence(self, name: str, *, force: bool = False) -> None:
        """One whose wallet may hold funds is refused without `force`."""
        self._api.call("DELETE", f"/presences/{segment(name)}", params={"force": force})

    # The presence

    def rights(self) -> SignedIn:
        """What this key may do."""
        return self._api.call("GET", "/sign-ins/current", patience=QUICK_SECONDS)

    def me(self) -> shapes.PresenceInfo:
        return self._api.get("/presence/me")

    def rename(self, name: str) -> shapes.PresenceInfo:
        return self._api.call("PATCH", "/presence/me", {"name": name})

    def routes(self) -> shapes.RouteChoices:
        return self._api.get("/routes")

    def providers(self) -> RouteOptions:
        return self._api.get("/providers")

    def set_route(
        self,
        model: str,
        *,
        purpose: shapes.Purpose = "chat",
        base_url: str | None = None,
        effort: str | None = None,
        context: int | None = None,
        api_key: str | None = None,
        fallbacks: Sequence[Mapping[str, Any]] | None = None,
        reset: bool = False,
        based_on: shapes.RouteChoices | None = None,
    ) -> shapes.RouteChoices:
        """The same model keeps an effort, context or fallbacks that are not given, unless `reset` is set.

        Each fallback has `model`, and may have `base_url`, `effort`, `context` and `api_key`.
        A key is kept for its provider or base URL, and need not be given again.
        """
        body = given(model=model, base_url=base_url, effort=effort, context=context, api_key=api_key)
        body |= given(fallbacks=fallbacks)
        cleared = dict.fromkeys(("effort", "context", "fallbacks") if reset else ())
        return self._api.call("PUT", f"/routes/{purpose}", cleared | body, based_on=based_on)

    def unset_route(self, purpose: shapes.Purpose) -> shapes.RouteChoices:
        return self._api.call("DELETE", f"/routes/{purpose}")

    def check_route(self, purpose: shapes.Purpose = "chat") -> list[shapes.RouteCheck]:
        """Sends the route and each fallback a tiny request that asks for a tool call."""
        return self._api.call("POST", f"/routes/{purpose}/check")

    def route_keys(self) -> list[shapes.SavedKey]:
        return self._api.get("/route-keys")

    def remove_route_key(self, destination: str) -> None:
        """`destination` is a provider's name or a base URL."""
        self._api.call("DELETE", "/route-keys", params={"destination": destination})

    def prepare_route(self) -> Iterator[Event]:
        """Readies the chat route: `progress {label, done, total}` while a model downloads, then `done`."""
        return self._api.stream("POST", "/routes/chat/prepare")

    def preferences(self) -> shapes.PreferenceValues:
        return self._api.get("/preferences")

    def set_preferences(
        self, changes: Mapping[str, Any], *, based_on: shapes.PreferenceValues | None = None
    ) -> shapes.PreferenceValues:
        """What is left out stays, also within `memory` and its `policy`."""
        return self._api.call("PATCH", "/preferences", changes, based_on=based_on)

    def preview_preferences(self, changes: Mapping[str, Any]) -> shapes.LossInfo:
        """Returns what `set_preferences` would at once move to the bin or erase."""
        return self._api.call("POST", "/preferences/preview", changes)

    def usage(self, *, days: int = 30) -> shapes.UsageInfo:
        return self._api.get("/usage", days=days)

    def standing(self) -> list[shapes.NoteInfo]:
        return self._api.get("/standing")

    def add_standing(self, text: str, *, idempotency_key: str | None = None) -> shapes.StandingInfo:
        return self._api.call("POST", "/standing", {"text": text}, idempotency_key=idempotency_key)

    def edit_standing(
        self, key: str, text: str, *, based_on: shapes.NoteInfo | None = None
    ) -> shapes.StandingInfo:
        words = based_on and based_on["note"]
        return self._api.call("PUT", f"/standing/{segment(key)}", {"text": text}, based_on=words)

    def remove_standing(self, key: str) -> None:
        self._api.call("DELETE", f"/standing/{segment(key)}")

    # Talking

    def say(
        self,
        text: str | None = None,
        *,
        attachments: Sequence[Attachable] = (),
        retry: str | None = None,
        allow_act: bool = False,
        private: bool = False,
        idempotency_key: str | None = None,
    ) -> shapes.MessageResult:
        """In place of `text`, `retry` names the turn of a message that failed or was stopped.

        A `private` message and its reply leave nothing in memory.
        An attachment is a path, or a name and bytes.
        """
        body = given(text=text, retry=retry, allow_act=allow_act, private=private or None)
        body |= given(attachments=encoded(attachments))
        return self._api.call("POST", "/messages", body, idempotency_key=idempotency_key)

    def stream(
        self,
        text: str | None = None,
        *,
        attachments: Sequence[Attachable] = (),
        retry: str | None = None,
        allow_act: bool = False,
        private: bool = False,
        idempotency_key: str | None = None,
    ) -> Iterator[Event]:
        """`accepted {id, masked}`, any `progress`, `token`, `tool`, `needs_confirm` or `reset`, and `done`.

        `reset {text}` says that the reply so far is `text`, after a retry. Leaving does not stop the reply.
        A repeat gives only `accepted` and `done`.
        """
        body = given(text=text, retry=retry, allow_act=allow_act, private=private or None, stream=True)
        body |= given(attachments=encoded(attachments))
        return self._api.stream("POST", "/messages", idempotency_key=idempotency_key, body=body)

    def message(self, id: str, *, wait: bool = False) -> shapes.MessageResult:
        """What became of a message, such as one that was accepted before the daemon restarted."""
        patience = None if wait else SILENT_SECONDS
        return self._api.call("GET", f"/messages/{segment(id)}", params={"wait": wait}, patience=patience)

    def stop(self, id: str) -> shapes.MessageResult:
        """Ends a reply where it stands."""
        return self._api.call("POST", f"/messages/{segment(id)}/stop", patience=SILENT_SECONDS)

    def recalled(self, id: str) -> list[Recollection]:
        """What was recalled for a message, and why."""
        return self._api.get(f"/messages/{segment(id)}/recalled")

    def thread(self, *, limit: int = 50, before: str | None = None) -> list[shapes.TurnInfo]:
        """The latest turns, or those before a turn's id, oldest first."""
        return self._api.get("/thread", limit=limit, before=before)

    def attachment(self, turn_id: str, number: int) -> bytes:
        """A message's file as it is stored, counting from 1."""
        return b"".join(self._api.download("GET", f"/thread/{segment(turn_id)}/attachments/{number}"))

    def noted(self, turn_id: str) -> shapes.Noted:
        """What a message did to memory, in plain words."""
        return self._api.get(f"/thread/{segment(turn_id)}/noted")

    def undo_turn(
        self, turn_id: str | None = None, *, idempotency_key: str | None = None
    ) -> shapes.TakenBack:
        """Takes back what a message did to memory: by default the latest that has not been taken back."""
        return self._api.call("POST", "/thread/undo", given(turn_id=turn_id), idempotency_key=idempotency_key)

    def clear_thread(self) -> None:
        self._api.call("DELETE", "/thread")

    def events(
        self, *, after: int | None = None, follow: bool = True, resume_for: float = 0
    ) -> Iterator[Event]:
        """Events from the first `next` on, or from after an event's id. Without `follow`, only past ones.

        If the connection drops, it is tried again for `resume_for` seconds, and nothing is missed or doubled.
        """
        return self._api.events(after, follow=follow, resume_for=resume_for)

    # Memory

    def memory(self, *, faded: bool = False) -> shapes.MemoryListing:
        return self._api.get("/memory", faded=faded)

    def notes(
        self, tier: str, *, search: str = "", in_days: int = 0, offset: int = 0, limit: int = 50
    ) -> NotePage:
        """One tier, a page at a time. With `in_days`, only the notes that last that much longer."""
        return self._api.get("/notes", tier=tier, search=search, in_days=in_days, offset=offset, limit=limit)

    def story(self, id: str) -> NoteStory:
        """A note, with the turns that it came from and its other values."""
        return self._api.get(f"/notes/{segment(id)}")

    def outlook(self, *, days: int = 30) -> Outlook:
        """How full each tier is, and what will be left of the fading notes on each day to come."""
        return self._api.get("/outlook", days=days)

    def recall(self, query: str, *, budget: int = 2000, faded: bool = False) -> shapes.Recalled:
        return self._api.call("POST", "/memory/recall", {"query": query, "budget": budget, "faded": faded})

    def context(self, message: str, *, budget: int = 2000) -> shapes.Recalled:
        """What the presence is given with a message: matches, tastes, and clear matches from the bin."""
        return self._api.call("POST", "/memory/context", {"message": message, "budget": budget})

    def add_note(
        self,
        note: str,
        *,
        key: str | None = None,
        tags: Sequence[str] | None = None,
        memory_type: str | None = None,
        importance: float | None = None,
        from_owner: bool = True,
        resolve: bool = False,
        idempotency_key: str | None = None,
    ) -> shapes.AddedNote:
        """The owner's note is pinned. Another agent's (`from_owner=False`) is steady.

        With `resolve` it may repeat, replace or be linked to notes: an agent's only to those of agents.
        """
        body = given(note=note, key=key, tags=tags, memory_type=memory_type, importance=importance)
        body |= given(from_owner=from_owner, resolve=resolve or None)
        return self._api.call("POST", "/memory", body, idempotency_key=idempotency_key)

    def observe(
        self, text: str, role: str = "user", *, idempotency_key: str | None = None
    ) -> shapes.AddedTurn:
        """Adds a turn of another agent's conversation, for the compactor to read. Nothing replies to it."""
        body = {"text": text, "role": role}
        return self._api.call("POST", "/memory/turns", body, idempotency_key=idempotency_key)

    def note(self, key: str) -> shapes.NoteInfo:
        return self._api.get(f"/memory/{segment(key)}")

    def edit_note(self, key: str, note: str, *, based_on: shapes.NoteInfo | None = None) -> shapes.NoteInfo:
        words = based_on and based_on["note"]
        return self._api.call("PATCH", f"/memory/{segment(key)}", {"note": note}, based_on=words)

    def pin(self, key: str) -> shapes.NoteInfo:
        return self._api.call("POST", "/memory/pin", {"key": key})

    def unpin(self, key: str) -> shapes.NoteInfo:
        return self._api.call("POST", "/memory/unpin", {"key": key})

    def restore(self, key: str) -> shapes.AddedNote:
        return self._api.call("POST", "/memory/restore", {"key": key})

    def forget(self, key: str, *, idempotency_key: str | None = None) -> shapes.Erased:
        return self._api.call("DELETE", f"/memory/{segment(key)}", idempotency_key=idempotency_key)

    def history(self, key: str) -> list[shapes.NoteInfo]:
        return self._api.get("/history", key=key)

    def wipe_memory(self) -> None:
        self._api.call("POST", "/memory/wipe")

    def compact(
        self,
        *,
        preview: bool = False,
        policy: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.Compaction:
        """`policy` overrides fields of the presence's own, for this compaction alone."""
        body = given(preview=preview, policy=policy)
        return self._api.call("POST", "/compactions", body, idempotency_key=idempotency_key)

    def apply(self, id: str) -> shapes.Compaction:
        """Applies a preview, unless memory has changed since."""
        return self._api.call("POST", f"/compactions/{segment(id)}/apply")

    def undo(
        self, id: str | None = None, *, preview: bool = False, idempotency_key: str | None = None
    ) -> shapes.Undone:
        """Reverses a compaction or an import: by default the latest. A preview only says which."""
        return self._api.call("POST", "/undo", given(id=id, preview=preview), idempotency_key=idempotency_key)

    def import_memory(
        self,
        content: Iterable[bytes],
        name: str,
        *,
        preview: bool = False,
        user: str | None = None,
        use_model: bool = False,
        standing: bool = False,
        idempotency_key: str | None = None,
    ) -> Iterator[Event]:
        """Uploads one file or zip: `progress {label, done, total}`, then `done` with the report.

        The embedded compactor reads it, unless `use_model` lets the compactor's route spend tokens on it.
        A bide export's standing instructions become ordinary notes, unless an admin asks for `standing`.
        """
        params = given(name=name, preview=preview, user=user, use_model=use_model, standing=standing)
        return self._api.stream(
            "POST", "/imports", content=content, params=params, idempotency_key=idempotency_key
        )

    def imports(self) -> list[ImportInfo]:
        """The imports that can be undone, the latest first."""
        return self._api.get("/imports")

    def imported_notes(self, id: str, *, offset: int = 0, limit: int = 50) -> NotePage:
        return self._api.get(f"/imports/{segment(id)}/notes", offset=offset, limit=limit)

    def export_memory(self, format: str = "bide") -> Iterator[bytes]:
        return self._api.download("GET", "/export", params={"format": format})

    # Keys

    def keys(self) -> list[shapes.KeyInfo]:
        return self._api.get("/keys")

    def create_key(
        self,
        scopes: Sequence[str],
        *,
        name: str | None = None,
        expires_in_days: float | None = None,
        idempotency_key: str | None = None,
    ) -> shapes.NewKey:
        body = given(scopes=scopes, name=name, expires_in_days=expires_in_days)
        return self._api.call("POST", "/keys", body, idempotency_key=idempotency_key)

    def rotate_key(self, id: str, *, idempotency_key: str | None = None) -> shapes.NewKey:
        return self._api.call("POST", f"/keys/{segment(id)}/rotate", idempotency_key=idempotency_key)

    def revoke_key(self, id: str) -> None:
        self._api.call("DELETE", f"/keys/{segment(id)}")
