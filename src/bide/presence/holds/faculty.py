"""The one way to list and answer holds of every kind. No tool, intent or script is given it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, ClassVar

import sqlalchemy as sa

from bide.clock import Clock
from bide.database import Database
from bide.errors import BideError, InvalidRequest, NotFound, ScopeMissing, StorageFailed
from bide.loop.tools import Occasion, Output
from bide.memory import Forgotten
from bide.presence.faculty import Faculty, Reading
from bide.presence.holds.kinds import Answer, By, CarryOut, Hold, Kind, StoredKind
from bide.presence.holds.store import ROW, HoldStore, Record, listed, told
from bide.presence.presence import LoadPresence, Presence
from bide.shapes import Scope
from bide.shapes.wallet import Outcome
from bide.text.forms import read_answer
from bide.work.engine import Engine
from bide.work.events import Event
from bide.work.journal import has_step, thought
from bide.work.lane import Due

EXPIRE_SECONDS = 5
_EXPIRED = sa.select(ROW.presence_id).where(ROW.status == "held", ROW.expires_at <= sa.bindparam("now"))
CLOSED_KEPT = timedelta(days=7)
_MOST_BRIEFED = 5

May = Callable[[Scope], bool]


@dataclass(kw_only=True, eq=False)
class Holds(Faculty):
    events: ClassVar[Mapping[str, Scope]] = dict.fromkeys(("needs_confirm", "hold_closed"), "admin")

    database: Database
    clock: Clock
    engine: Engine
    load_presence: LoadPresence

    def __post_init__(self) -> None:
        self._store = HoldStore(self.database)
        self.kinds: list[Kind] = []
        self._stored: list[StoredKind] = []
        self.engine.lane("holds", self.expire, Due(_EXPIRED, EXPIRE_SECONDS), concurrency=4)

    def define(self, name: str, carry_out: CarryOut, *, seen_with: Scope, answered_with: Scope) -> StoredKind:
        """Adds a kind. Its holds are then listed, answered and expired in every front end."""
        kind = StoredKind(self._store, name, carry_out, seen_with=seen_with, answered_with=answered_with)
        self.kinds.append(kind)
        self._stored.append(kind)
        return kind

    def open(self, presence: Presence, may: May = lambda _scope: True) -> list[Hold]:
        """Returns those that the key may see, oldest first."""
        found = [hold for kind in self.kinds if may(kind.seen_with) for hold in kind.open(presence)]
        return sorted(found, key=lambda hold: hold.created_at)

    def answer(self, presence: Presence, id: str, answer: Answer, may: May) -> Outcome:
        if (hold := self._find(presence, "id", id)) is None:
            raise NotFound("No hold has that id.", "`bide confirm` lists the open ones.", value=id[:100])
        if not may(hold.scope):
            fix = f"Make one that has it: `bide keys create --scope {hold.scope}`."
            raise ScopeMissing(f"This key lacks the {hold.scope} scope.", fix, value=hold.scope)
        strays = [number for number in answer.also if not 1 <= number <= hold.choices]
        if strays and hold.info["status"] == "held":
            fix = f"Choose from 1 to {hold.choices}." if hold.choices else "Answer with a plain yes or no."
            raise InvalidRequest(f"The hold has no choice {strays[0]}.", fix, value=strays[0])
        return hold.kind.answer(presence, id, answer)

    def takes_bare_answer(self, presence: Presence, id: str, occasion: Occasion) -> bool:
        """Says whether a yes in the next message would answer the hold that this one raised."""
        hold = self._find(presence, "id", id)
        return hold is not None and occasion.may(hold.scope) and not self._has_rival(presence, hold)

    def put_to_owner(self, presence: Presence, record: Record, occasion: Occasion) -> Output:
        """Returns what ends the turn whose tool raised this hold. The model is not given its list."""
        reply = told(record, in_chat=self.takes_bare_answer(presence, record.id, occasion))
        return Output(told(record), reply=reply, shown=listed(record), outcome={"confirm_id": record.id})

    # As a faculty

    def expire(self, presence_id: str) -> None:
        """Closes its stored holds whose time is up."""
        with suppress(NotFound):
            for kind in self._stored:
                kind.expire(self.load_presence(presence_id))

    def tend(self) -> None:
        self._store.prune(self.clock() - CLOSED_KEPT)

    def readings(self) -> Sequence[Reading]:
        count = sum(kind.count_open() for kind in self.kinds)
        return [Reading("holds_open", "Holds that wait for an answer", count)]

    def briefing(self, presence: Presence, occasion: Occasion) -> Sequence[str]:
        return [
            f"Only the owner can answer this hold, with `bide confirm {hold.id}`: {hold.info['summary']}."
            for hold in self.open(presence, occasion.may)[-_MOST_BRIEFED:]
        ]

    def reflex(self, presence: Presence, occasion: Occasion) -> Output | None:
        if (said := read_answer(occasion.message)) is None:
            return None
        # After a crash, the message has its answer already.
        hold = self._find(presence, "answer_ref", occasion.id) or self._raised_before(presence, occasion)
        if hold is None:
            return None
        if hold.info["status"] == "held" and (why := self._why_no_answer(presence, hold, occasion)):
            return _reply(f"{why}, so that is no answer. {hold.info['text']}")
        approve, also = read_answer(occasion.message, hold.choices) or said
        answer = Answer(approve=approve, also=also, ref=occasion.id, in_chat=True)
        try:
            outcome = self.answer(presence, hold.id, answer, occasion.may)
        except StorageFailed:
            raise
        except BideError as error:
            still_open = hold.id in {each.id for each in self.open(presence)}
            how = f" It still waits for `bide confirm {hold.id}`." if still_open else ""
            return _reply(f"Nothing was done. {error}{how}")
        if has_step(self.database, presence.worker.running[presence.id].stimulus.id, thought(1)):
            # The yes was to a call, which this turn now makes.
            return Output(outcome["text"])
        effects = {"acted": hold.spends and outcome["status"] in ("done", "pending"), "tx": outcome.get("tx")}
        return replace(_reply(outcome["text"]), outcome={name: so for name, so in effects.items() if so})

    def scope_of(self, presence: Presence, event: Event) -> Scope:
        hold = self._find(presence, "id", event.data["id"])
        return hold.kind.seen_with if hold else super().scope_of(presence, event)

    def worded(self, presence: Presence, event: Event) -> dict[str, Any] | None:
        if (hold := self._find(presence, "id", event.data["id"])) is None:
            return None
        names = ["kind", "status"]
        if event.type == "needs_confirm":
            names += ["summary", "amount", "expires_at", "to", "rule", "reason"]
        return {"confirm_id": hold.id, **{name: hold.info.get(name) for name in names}}

    def summary(self, presence: Presence) -> Mapping[str, Any]:
        return {"holds": len(self.open(presence))}

    def forgotten(self, presence: Presence, forgotten: Forgotten) -> None:
        def quotes_it(record: Record) -> bool:
            along = [item for choice in record.choices for item in choice["along"]]
            quoted = [
                [item["text"] for item in (*record.items, *record.choices, *along)],
                record.work,
                record.reason,
            ]
            return forgotten.scrub(quoted) != quoted

        for kind in self._stored:
            kind.withdraw(presence, "Part of it was forgotten.", quotes_it)

    def _find(self, presence: Presence, by: By, value: str) -> Hold | None:
        return next(filter(None, (kind.find(presence, by, value) for kind in self.kinds)), None)

    def _raised_before(self, presence: Presence, occasion: Occasion) -> Hold | None:
        """Returns the hold that the previous message raised, if this one was written after it."""
        written = presence.memory.thread.get(occasion.id)
        hold = self._find(presence, "turn_id", occasion.previous_id) if occasion.previous_id else None
        return hold if hold and written and hold.created_at <= written.at else None

    def _has_rival(self, presence: Presence, hold: Hold) -> bool:
        """Says whether a bare yes could be meant for another: one of the same kind, or a newer one."""
        others = [other for other in self.open(presence) if other.id != hold.id]
        return any(other.kind is hold.kind or other.created_at >= hold.created_at for other in others)

    def _why_no_answer(self, presence: Presence, hold: Hold, occasion: Occasion) -> str | None:
        if self._has_rival(presence, hold):
            return "Several holds are open"
        if not occasion.may(hold.scope):
            return "This key cannot answer a hold of this kind"
        # Or a lesser key could slip its request in just before the owner says yes to something else.
        asked = presence.inbox.get(presence.id, occasion.previous_id or "")
        if asked is None or not replace(occasion, scopes=asked.scopes).may(hold.scope):
            return "Another key asked for this"
        # The yes may be meant for that: "Reminder: have you taken your pills?"
        if any(
            turn.at > hold.created_at and not turn.id.startswith(hold.id)
            for turn in presence.memory.thread.page(before=occasion.id)
            if turn.role == "assistant" and turn.reply_to is None
        ):
            return "I have said something else since"
        return None


def _reply(text: str) -> Output:
    return Output(text, reply=text)
