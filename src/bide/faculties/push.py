"""Messages and holds, sent on to the owner's push services."""

import re
import secrets
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from bide.clock import Clock, stamp
from bide.database import Database
from bide.errors import NotFound, TooLarge
from bide.loop.outside import stored
from bide.memory.notes import OUTSIDE
from bide.presence.faculty import Faculty
from bide.presence.feed import Feed
from bide.presence.presence import LoadPresence, Presence
from bide.push import Attempt, Outbox, Target, deliveries, send, service_of, targets
from bide.settings import Home, write_private
from bide.shapes.space import PushSummary, PushTarget
from bide.work.engine import Engine
from bide.work.events import Event, Events
from bide.work.lane import Due
from bide.work.tables import presences

SWEEP_SECONDS = 1
MOST_TARGETS = 10
REPORT_AFTER = 3
"""Failed attempts at one message. A shorter outage is not worth the owner's attention."""
PUSH_FAILED = "push_failed"

_HOLD = "needs_confirm"
_BEHIND = (
    targets.c.last_event
    < sa.select(presences.c.last_event).where(presences.c.id == targets.c.presence_id).scalar_subquery()
)
TARGETS_DUE = sa.union(
    sa.select(targets.c.id).where(_BEHIND),
    sa.select(deliveries.c.target_id).where(deliveries.c.due_at <= sa.bindparam("now")),
)


@dataclass(kw_only=True, eq=False)
class Pushes(Faculty):
    """It follows each presence's event log, so a message that was stored is pushed, whoever stored it."""

    home: Home
    database: Database
    clock: Clock
    engine: Engine
    log: Events
    load_presence: LoadPresence
    feed: Feed

    def __post_init__(self) -> None:
        self._outbox = Outbox(self.database)
        self.engine.lane("push", self.deliver, Due(TARGETS_DUE, SWEEP_SECONDS), concurrency=8)
        self._halted = False

    def halt(self) -> None:
        self._halted = True

    def summary(self, presence: Presence) -> Mapping[str, Any]:
        own = self._outbox.of(presence.id)
        failing = [_failing(target, target.error) for target in own if target.error]
        return {"push": PushSummary(targets=len(own), failing=failing)}

    def deleted(self, presence_id: str) -> None:
        shutil.rmtree(self._folder(presence_id), ignore_errors=True)

    # The owner's doing

    def all(self, presence: Presence) -> list[PushTarget]:
        return [self._shown(target) for target in self._outbox.of(presence.id)]

    def add(
        self, presence: Presence, url: str, *, name: str | None, brief: bool, operator: bool
    ) -> PushTarget:
        """It gets what is said from now on. A URL that is there already keeps its place."""
        service = service_of(url, may_read_files=operator)
        with self.database.write() as connection:
            locked = sa.select(presences.c.last_event).where(presences.c.id == presence.id).with_for_update()
            if (last_event := connection.scalar(locked)) is None:
                raise NotFound("The presence has been deleted.")
            own = self._outbox.of(presence.id)
            if same := next((target for target in own if self._url(target) == url), None):
                same = replace(same, name=name or same.name, brief=brief)
                self._outbox.change(same.id, name=same.name, brief=brief)
                return self._shown(same)
            if len(own) >= MOST_TARGETS:
                raise TooLarge(f"A presence has at most {MOST_TARGETS} push URLs.", "Remove one first.")
            target = Target(
                id=secrets.token_hex(4),
                presence_id=presence.id,
                service=service,
                name=name or None,
                brief=brief,
                last_event=last_event,
                created_at=self.clock(),
            )
            self._outbox.add(target)
            write_private(self._folder(presence.id) / target.id, url)
        return self._shown(target)

    def remove(self, presence: Presence, id: str) -> None:
        target = self._own(presence, id)
        self._outbox.remove(target.id)
        (self._folder(presence.id) / target.id).unlink(missing_ok=True)

    def try_out(self, presence: Presence, id: str) -> str | None:
        """Sends a trial message now. Gives the reason if that fails."""
        target = self._own(presence, id)
        error = self._send(presence, target, "This is a test. My messages and holds will arrive here.")
        self._record(target, error)
        return error and _failing(target, error)

    # Sending

    def collect(self, id: str) -> None:
        """Queues the new messages and holds for one service."""
        for target in self._outbox.targets((targets.c.id == id) & _BEHIND):
            if events := self.log.after(target.presence_id, target.last_event, limit=1000):
                wanted = [event.number for event in events if _is_for(target, event)]
                self._outbox.queue(target, wanted, events[-1].number, self.clock())

    def deliver(self, id: str) -> None:
        """Sends one service all that is due, oldest first."""
        self.collect(id)
        while not self._halted and (target := self._outbox.get(id)):
            if (attempt := self._outbox.claim(id, self.clock())) is None:
                return
            try:
                self._attempt(self.load_presence(target.presence_id), target, attempt)
            except NotFound:  # The presence was deleted meanwhile, or what the event was about.
                self._outbox.drop(attempt)

    def _attempt(self, presence: Presence, target: Target, attempt: Attempt) -> None:
        if (body := self._body(presence, target, attempt.event)) is None:
            self._outbox.drop(attempt)
            return
        error = self._send(presence, target, body)
        with self.database.write():
            if error and attempt.number == REPORT_AFTER and self._outbox.claim_report(target.id):
                advice = "I will keep trying, and my messages are here too. `bide push test` checks it."
                id = f"{_report_prefix(target)}{secrets.token_hex(6)}"
                presence.tell(f"{_failing(target, error)} {advice}", PUSH_FAILED, id=id)
            self._record(target, error)
            if error and not attempt.is_last:
                self._outbox.put_back(attempt)
            else:
                self._outbox.drop(attempt)

    def _body(self, presence: Presence, target: Target, number: int) -> str | None:
        """None for what has been erased since, and for a hold that can no longer be answered."""
        events = self.log.after(presence.id, number - 1, limit=1)
        if not events or events[0].number != number or not (data := self.feed.worded(presence, events[0])):
            return None
        if events[0].type != _HOLD:
            return "I have a message for you." if target.brief else _message(presence, data).strip() or None
        if data["status"] != "held" or datetime.fromisoformat(data["expires_at"]) <= self.clock():
            return None
        if target.brief:
            return "Something needs your confirmation: run `bide confirm`."
        what = f"Held for your answer: {data['summary']}. {data['reason'] or ''}".strip()
        return f"{_unlinked(what)}\nAnswer with `bide confirm {data['confirm_id']}`."

    def _send(self, presence: Presence, target: Target, body: str) -> str | None:
        url = self._url(target)
        return send(url, presence.profile.name, body) if url else "its URL is lost, so add it again"

    def _record(self, target: Target, error: str | None) -> None:
        if error:
            self._outbox.change(target.id, error=error)
        else:
            self._outbox.worked(target.id, self.clock())

    def _own(self, presence: Presence, id: str) -> Target:
        if (target := self._outbox.get(id)) and target.presence_id == presence.id:
            return target
        raise NotFound(f"There is no push URL {id!r}.", "`bide push ls` lists them.", value=id)

    def _folder(self, presence_id: str) -> Path:
        return self.home.secrets / "push" / presence_id

    def _url(self, target: Target) -> str | None:
        try:
            return (self._folder(target.presence_id) / target.id).read_text(encoding="utf-8")
        except OSError:
            return None

    def _shown(self, target: Target) -> PushTarget:
        return {
            "id": target.id,
            "service": target.service,
            "name": target.name,
            "brief": target.brief,
            "created_at": stamp(target.created_at),
            "sent_at": target.sent_at and stamp(target.sent_at),
            "error": target.error and _failing(target, target.error),
            "waiting": self._outbox.waiting(target.id),
        }


def _message(presence: Presence, data: Mapping[str, Any]) -> str:
    """Keeps the addresses that no model chose: a reminder's, a watched page's, a script's and the sources."""
    turn = presence.memory.thread.get(data["turn_id"]) if "turn_id" in data else None
    by_script = data["cause"] == "script" and turn and turn.origin != OUTSIDE
    if by_script or data["cause"] in ("reminder", "watch"):
        return data["text"]
    return _unlinked(data["text"], stored(turn and turn.payload, "sources"))


def _unlinked(text: str, kept: Collection[str] = ()) -> str:
    """Many services fetch an address to preview it, and one that a model composed could carry a note."""

    def broken(word: re.Match[str]) -> str:
        is_link = word[0] not in kept and re.search(r"(?i)://|www\.|\w\.[a-z]{2,}[/?:]\S", word[0])
        return re.sub(r"[.:](?=\S)", r"[\g<0>]", word[0]) if is_link else word[0]

    return re.sub(r"\S+", broken, text)


def _is_for(target: Target, event: Event) -> bool:
    """A service is not sent the report of its own outage, nor the message that repeats a hold."""
    own_report = str(event.data.get("turn_id")).startswith(_report_prefix(target))
    return event.type in ("message", _HOLD) and event.data.get("cause") != "hold" and not own_report


def _report_prefix(target: Target) -> str:
    return f"push_{target.id}_"


def _failing(target: Target, error: str) -> str:
    return f"Push to {target.name or target.service} ({target.id}) is failing: {error}."
