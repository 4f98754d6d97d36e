"""One presence: what its owner can do that touches more than one of its parts."""

import hashlib
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from datetime import datetime, tzinfo
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path
from typing import Any, cast

from bide.attachments import Attachment, File, receive
from bide.clock import Clock, zone
from bide.database import Database
from bide.errors import Conflict, InvalidRequest, NotFound, RateLimited, ScopeMissing, TooLarge
from bide.loop.attachments import attachments_of
from bide.loop.listen import capacity
from bide.loop.outside import stored
from bide.loop.prompt import always_given, instructions
from bide.loop.remember import tools_used
from bide.memory import Forgotten, Memory, MemorySettings, Tier
from bide.memory.embedder import embed_ahead
from bide.memory.model_compactor import ModelCompactor
from bide.memory.notes import OUTSIDE, OWNER
from bide.presence.attachments import Attachments, to_payload
from bide.presence.holds.store import ROW as HOLD
from bide.presence.holds.store import HoldStore, listed
from bide.presence.models import Models, complete
from bide.presence.profiles import Preferences, Profile, Profiles
from bide.presence.usage import Meter
from bide.routes import Route
from bide.shapes import MessageResult, Problem, Purpose, Scope
from bide.space import Rules
from bide.text.secrets import mask
from bide.tokens import count_tokens
from bide.work.bus import Bus
from bide.work.events import Events
from bide.work.inbox import Inbox, Kind, Stimulus
from bide.work.journal import scrub_steps
from bide.work.metrics import Metrics
from bide.work.worker import Worker

PRESENCE = "presence"
"""The origin of the notes and turns that the presence writes by itself."""
MESSAGE_PREFIX = "msg_"
MAX_MESSAGE = 100_000
"""Characters."""
MAX_WAITING = 100


@dataclass(kw_only=True, eq=False)
class Presence:
    """Made for one request or one turn: `profile` is as it stood then."""

    profile: Profile
    clock: Clock
    database: Database
    profiles: Profiles
    all_memory: Memory
    """The store of every presence's memory. This one's is `memory`."""
    spaces: Path
    """The folder of every presence's space."""
    models: Models
    inbox: Inbox
    events: Events
    bus: Bus
    metrics: Metrics
    worker: Worker
    call_compactor: Callable[[str], object]
    on_forget: Sequence[Callable[["Presence", Forgotten], object]]
    """Each is called inside the write that forgets."""

    def __post_init__(self) -> None:
        self.id = self.profile.id

    @cached_property
    def memory(self) -> Memory:
        route = self.profile.routes.get("compactor")
        return self.all_memory.scope(self.id, route and ModelCompactor(partial(self._complete, route)))

    @cached_property
    def attachments(self) -> Attachments:
        root, rules = self.spaces / self.id, Rules(self.database, self.id)
        return Attachments(root=root, rules=rules, thread=self.memory.thread, locked=self.locked)

    def locked(self) -> AbstractContextManager[None]:
        """Opens a write in which its messages and its memory can be changed together, in either order."""
        return self.inbox.exclusively(self.id)

    @cached_property
    def timezone(self) -> tzinfo:
        """As it stood when it was first asked for."""
        return zone(self.memory.settings.timezone)

    def local_time(self) -> datetime:
        return self.clock().astimezone(self.timezone)

    def meter(self) -> Meter:
        today = self.local_time().date()
        return Meter(self.database, self.id, today, self.profile.preferences, self.metrics)

    # Messages

    def message_id(self, idempotency_key: str | None) -> str:
        seed = f"{self.id} {idempotency_key or secrets.token_hex()}"
        return MESSAGE_PREFIX + hashlib.sha256(seed.encode()).hexdigest()[:24]

    def accept(
        self,
        id: str,
        text: str,
        *,
        scopes: Sequence[Scope],
        allow_act: bool,
        origin: str,
        retry: str | None = None,
        digest: str | None = None,
        key_id: str | None = None,
        private: bool = False,
        files: Sequence[File] = (),
    ) -> tuple[Stimulus, bool]:
        """Stores a message and queues it. Also says whether it is new: a repeat of an id changes nothing.

        In place of a text, `retry` names the turn of a message that failed or was stopped.
        With `files` the text may be empty. Reading them takes a while, and a voice note among them is
        transcribed, so have no write open. If one cannot be read, this raises and stores nothing.
        """
        is_repeat = files and digest and self.inbox.get(self.id, id)
        text, attachments = receive(text, () if is_repeat else files, self.transcribe)
        self._check_size(text)
        stimulus = Stimulus(
            id=id,
            presence_id=self.id,
            turn_id=id,
            scopes=scopes,
            allow_act=allow_act,
            digest=digest,
            key_id=key_id,
            created_at=self.clock(),
        )
        stimulus, fresh = self._store(stimulus, text, attachments, origin, retry, private=private)
        if fresh:
            self.worker.submit(self.id)
        elif stimulus.digest != digest:
            raise InvalidRequest(
                "This Idempotency-Key was used for another message.", "Give each message its own."
            )
        return stimulus, fresh

    def transcribe(self, format: str, audio: bytes) -> str:
        """`format` is the usual extension of such a recording, such as "ogg"."""
        if (route := self.profile.routes.get("speech")) is None:
            raise Conflict(
                "Audio cannot be transcribed, since no model is set for speech.",
                "Type the message, or set one with `bide route set openai:whisper-1 --for speech`.",
            )
        if not (words := self.models.transcribe(self.id, route, format, audio)):
            raise InvalidRequest("No words were heard in the recording.", "Record it again.")
        return words

    def rouse(
        self,
        kind: Kind,
        ref: str,
        *,
        scopes: Sequence[Scope],
        allow_act: bool,
        intent_id: str | None = None,
        key_id: str | None = None,
        turn_id: str | None = None,
    ) -> str:
        """Queues a wake-up or the answer to a hold, once for each `ref`. It joins the caller's write.

        The faculty that handles this kind is asked for the text of `ref` when its turn comes.
        Returns the stimulus's id.
        """
        stimulus = Stimulus(
            id=f"{kind}_{ref}",
            presence_id=self.id,
            kind=kind,
            turn_id=turn_id or ref,
            key_id=key_id,
            intent_id=intent_id,
            scopes=scopes,
            allow_act=allow_act,
            created_at=self.clock(),
        )
        with self.database.write():
            if self.inbox.get(self.id, stimulus.id) is None:
                self.inbox.add(stimulus)
                self.database.after_commit(lambda: self.worker.submit(self.id))
        return stimulus.id

    def check_turn(self) -> None:
        """Raises if the turn that this worker is taking should end. Slow work in a turn calls it often."""
        if progress := self.worker.running.get(self.id):
            progress.check()

    def tell(self, text: str, cause: str, *, id: str | None = None, payload: object = None) -> str:
        """Says something to the owner unasked: in the thread, as a `message` event, and so by push.

        It joins the caller's write, and happens once for each `id`. Returns the turn's id. A `payload`
        with sources marks the text as coming from outside text.
        """
        if not self.database.writing:
            embed_ahead(text)
        with self.database.write():
            if id and self.memory.thread.get(id):
                return id
            origin = OUTSIDE if stored(payload, "sources") else PRESENCE
            id = self.memory.thread.volunteer(text, origin=origin, id=id, payload=payload)
            self.events.append(self.id, [("message", {"turn_id": id, "cause": cause})])
            self.database.after_commit(lambda: self.call_compactor(self.id))
        return id

    def result(self, id: str) -> MessageResult:
        stimulus = self._stimulus(id)
        reply = self.memory.thread.get(stimulus.reply_id) if stimulus.status != "waiting" else None
        recalled = [*(stimulus.recalled or ())]
        result: MessageResult = {
            "id": id,
            "turn_id": stimulus.turn_id,
            "status": stimulus.status,
            "reply": reply.text if reply else "",
            "used": tools_used(reply) if reply else [],
            "memory": {"touched": [*{r["key"]: None for r in recalled if r["key"]}], "recalled": recalled},
            "acted": False,
            "masked": [*stimulus.masked],
        }
        result = cast(MessageResult, result | (stimulus.outcome or {}))
        if reply and (raised := result.get("confirm_id")):
            result["reply"] += "".join(map(listed, HoldStore(self.database).where(HOLD.id == raised)))
        return {**result, "error": cast(Problem, stimulus.error)} if stimulus.error else result

    def stop(self, id: str, origin: str) -> None:
        """A guest stops only the replies to its own messages."""
        stimulus = self._stimulus(id)
        if origin != OWNER and (turn := self.memory.thread.get(stimulus.turn_id)) and turn.origin != origin:
            raise ScopeMissing("Another key sent that message.", "Only a key with memory:write can stop it.")
        if stimulus.status == "waiting":
            self.worker.stop(stimulus)

    # Erasing

    def forget(self, key: str) -> Forgotten:
        """Only a note goes in one step. A turn goes by a list that the owner has answered."""
        self.memory.history(key)
        return self.erase(lambda: self.memory.forget(key))

    def erase(self, forget: Callable[[], Forgotten]) -> Forgotten:
        """Takes what `forget` erases from memory out of stored results too, and out of a turn in progress."""
        with self.locked():
            forgotten = forget()
            if progress := self.worker.running.get(self.id):
                progress.scrubs.append(forgotten.scrub)
            # Another worker's window may hold the words, so its turn starts over.
            if self.inbox.revoke(self.id, but=progress and progress.stimulus):
                self.database.after_commit(lambda: self.worker.restart(self.id))
            # Only now can no further step be stored with the words in it.
            scrub_steps(self.database, self.id, forgotten.scrub)
            self.inbox.drop_recalled(self.id)
            for listener in self.on_forget:
                listener(self, forgotten)
            self.database.after_commit(self.attachments.sweep)
        return forgotten

    def clear_thread(self) -> None:
        with self.database.write():
            self.memory.thread.clear()
            self.database.after_commit(self.attachments.sweep)
            self.events.append(self.id, [("thread_cleared", {})])
            self.inbox.drop_recalled(self.id)
        self.call_compactor(self.id)

    def wipe_memory(self) -> None:
        with self.database.write():
            self.memory.wipe()
            self.inbox.drop_recalled(self.id)

    # Settings

    def rename(self, name: str) -> None:
        with self.database.write():
            self._save(replace(self.profiles.get(self.id), name=name.strip()))

    def set_route(self, purpose: Purpose, route: Route | None, *keys: str | None) -> None:
        """None returns automations to the chat's route, and the compactor to the embedded one.

        `keys` has a new key, or None, for the route and then for each fallback.
        """
        if route is None and purpose == "chat":
            raise InvalidRequest("The chat must have a route.", "Set another instead.")
        if (
            route
            and purpose == "speech"
            and (route.fallbacks or not (route.base_url or route.provider == "openai"))
        ):
            raise InvalidRequest(
                "Speech takes one model that is served by OpenAI's transcription protocol, and no fallback.",
                "Name one such as openai:whisper-1, or give the base URL of a server.",
            )
        with self.database.write():
            profile = self.profiles.get(self.id)
            routes: dict[Purpose, Route] = {use: old for use, old in profile.routes.items() if use != purpose}
            self._save(replace(profile, routes={**routes, purpose: route} if route else routes))
            chain = route.chain if route else ()
            new = {each.destination: key for each, key in zip(chain, keys, strict=False) if key is not None}
            for each in chain:
                self.models.keys.check(self.id, each, new.get(each.destination))
            for each in (each for each in chain if each.destination in new):
                self.models.keys.put(self.id, each, new[each.destination])
        self.database.after_commit(self.warm)

    def note_route(self, route: Route) -> None:
        """Remembers what a server has said about a model, for every purpose that uses it."""
        with self.database.write():
            profile = self.profiles.get(self.id)
            routes = {purpose: old.noting(route) for purpose, old in profile.routes.items()}
            self._save(replace(profile, routes=routes))

    def set_preferences(self, changes: Mapping[str, Any]) -> None:
        """Takes fields of `Preferences`, `timezone`, and under `memory` fields of `MemorySettings`."""
        own = {field.name: changes[field.name] for field in fields(Preferences) if field.name in changes}
        with self.database.write():
            self.memory.configure(self.settings_after(changes))
            profile = self.profiles.get(self.id)
            self._save(replace(profile, preferences=replace(profile.preferences, **own)))
        self.database.after_commit(lambda: self.call_compactor(self.id))

    def settings_after(self, changes: Mapping[str, Any]) -> MemorySettings:
        """Returns the memory's settings as these changes to the preferences would leave them."""
        of_memory = {**changes.get("memory", {}), **{k: v for k, v in changes.items() if k == "timezone"}}
        return MemorySettings.from_json(merged(self.memory.settings.to_json(), of_memory))

    def warm(self) -> None:
        """Loads a hosted route's library ahead of the first message. A local model waits to be asked."""
        if not (route := self.profile.routes["chat"]).is_local:
            self.models.prepare(self.id, route)

    def _complete(self, route: Route, system: str, text: str, schema: dict[str, Any]) -> str:
        return complete(self.models, self.meter(), self.id, route, system, text, schema)

    def _save(self, profile: Profile) -> None:
        self.profiles.save(profile)
        self.profile = profile

    def _stimulus(self, id: str) -> Stimulus:
        if stimulus := self.inbox.get(self.id, id):
            return stimulus
        raise NotFound(
            "No message of the last week has that id.", "`bide thread show` has older replies.", value=id
        )

    def _check_size(self, text: str) -> None:
        if len(text) > MAX_MESSAGE:
            raise TooLarge(
                f"The message has {len(text):,} characters, and the limit is {MAX_MESSAGE:,}.",
                "Send it in parts, or bring it in with `bide memory import`.",
            )
        # Of other routes only the provider knows for sure what fits.
        if (route := self.profile.routes["chat"]).is_local:
            always = always_given(self.memory.always_remembered(), None)
            system = instructions(self.profile.persona, self.memory.notes(Tier.STANDING), always, brief=True)
            room = capacity(route) - count_tokens(system)
            if count_tokens(text) > room:
                raise TooLarge(
                    f"The message has about {count_tokens(text):,} tokens, "
                    f"and the local model has room for {max(room, 0):,}.",
                    "Send it in parts, or choose a larger model with `bide route set`.",
                )

    def _store(
        self,
        stimulus: Stimulus,
        text: str,
        attachments: Sequence[Attachment],
        origin: str,
        retry: str | None,
        *,
        private: bool,
    ) -> tuple[Stimulus, bool]:
        inbox = self.inbox
        with inbox.exclusively(self.id):
            # Without an idempotency key, the id is a random one.
            if stimulus.digest and (earlier := inbox.get(self.id, stimulus.id)):
                return earlier, False
            unfinished = inbox.unfinished(self.id)
            if unfinished["waiting"] >= MAX_WAITING:
                raise RateLimited(f"{MAX_WAITING} messages are waiting already.", "Wait for their replies.")
            first = None if retry is None else self._retried(retry, origin)
            if retry is None and unfinished["failed"] and not attachments:
                first = self._failed_with(text, origin, private)
            if first:
                stimulus = replace(stimulus, turn_id=first.turn_id, masked=first.masked)
            else:
                id, payload = stimulus.id, to_payload(attachments)
                opened = self.memory.thread.open(text, id=id, origin=origin, private=private, payload=payload)
                self.attachments.store(id, origin, attachments)
                in_files = (kind for each in attachments for kind in each.masked)
                stimulus = replace(stimulus, masked=(*opened.masked, *dict.fromkeys(in_files)))
            inbox.add(stimulus)
        return stimulus, True

    def _retried(self, turn_id: str, origin: str) -> Stimulus:
        if (turn := self.memory.thread.get(turn_id)) is None:
            raise NotFound("The thread has no turn with that id.", "Write the message anew.", value=turn_id)
        attempt = self.inbox.unanswered(self.id).get(turn_id)
        if attempt is None or attempt.status == "waiting":
            raise Conflict("That message has its reply, or is getting it.", "The thread shows it.")
        # Otherwise a guest's words would be carried out with the owner's scopes.
        if turn.origin != origin:
            raise ScopeMissing("Another key sent that message.", "Write it anew, if you mean it.")
        if turn.private and stored(turn.payload, "sources"):
            raise Conflict("That message was private, so its files are deleted.", "Attach them to a new one.")
        return attempt

    def _failed_with(self, text: str, origin: str, private: bool) -> Stimulus | None:
        """A message in the same words that has failed, if none has been answered since."""
        unanswered, masked = self.inbox.unanswered(self.id), mask(text).text
        messages = [turn for turn in self.memory.thread.page() if turn.role == "user"]
        for turn in takewhile(lambda turn: turn.id in unanswered, reversed(messages)):
            same = (turn.text, turn.origin, turn.private) == (masked, origin, private)
            if same and not attachments_of(turn) and unanswered[turn.id].status == "failed":
                return unanswered[turn.id]
        return None


LoadPresence = Callable[[str], Presence]
"""Takes its id, and raises `NotFound` if it has been deleted."""


def merged(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` laid over `values`, object within object."""
    result = dict(values)
    for name, change in changes.items():
        nested = isinstance(change, dict) and isinstance(result.get(name), dict)
        result[name] = merged(result[name], cast(dict[str, Any], change)) if nested else change
    return result
