"""The faculty: it keeps time for all intents, and shows them to the loop."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any, ClassVar

from bide.clock import Clock, zone
from bide.errors import BideError, NotFound, StorageFailed
from bide.faculties.intents import forgetting, runner
from bide.faculties.intents.host import Host
from bide.faculties.intents.manager import Manager
from bide.faculties.intents.runner import Runner
from bide.faculties.intents.scheduler import Scheduler
from bide.faculties.intents.steps import Steps
from bide.faculties.intents.tools import ask, intent_tools, obey, set_up
from bide.faculties.wallet import Payments
from bide.intents.descriptions import clipped, run_line, when
from bide.intents.plans import Plan
from bide.intents.requests import ASKS_WHAT_HAPPENED, could_be_request, lacks_a_time, understand
from bide.intents.schedule_parser import NoTime, Unclear
from bide.intents.store import LANES_DUE, OPEN, UNDER_WAY, Intent, Run, Store, quiet_runs
from bide.loop.listen import Cue
from bide.loop.tools import Occasion, Output, Tool
from bide.memory import ForgetPreview, Forgotten
from bide.presence.faculty import Faculty, Reading
from bide.presence.presence import Presence
from bide.shapes import Scope
from bide.shapes.holds import Item
from bide.wallet.status import ledger_page
from bide.work.engine import Engine
from bide.work.inbox import Stimulus
from bide.work.lane import Due

TICK_SECONDS = 1
DONE_KEPT = timedelta(days=30)
AT_ONCE = 16
"""Scripts and spends that one worker carries out."""


LATELY = timedelta(hours=24)
"""A question about what happened looks back at least this far."""
_READ = 500


@dataclass(kw_only=True, eq=False)
class Automations(Faculty):
    rouses = "wakeup"
    events: ClassVar[Mapping[str, Scope]] = {"intent": "talk"}

    store: Store
    clock: Clock
    engine: Engine
    payments: Payments
    host: Callable[[str], Host]
    """Takes a presence's id."""

    def __post_init__(self) -> None:
        under_way = Due(UNDER_WAY, TICK_SECONDS)
        runs = self.engine.lane("intent_runs", self._carry_out, under_way, concurrency=AT_ONCE)
        self.scheduler = Scheduler(self.store, self.clock, self.host, runs, self.engine.give_way)
        self.rounds = self.engine.lane(
            "intent_rounds", self.scheduler.start_due, Due(LANES_DUE, TICK_SECONDS)
        )

    def manager(
        self,
        presence: Presence,
        scopes: Collection[Scope],
        turn_id: str | None = None,
        key_id: str | None = None,
    ) -> Manager:
        return Manager(self.store, self.clock, self._host_for(presence), scopes, turn_id, key_id)

    def key_revoked(self, presence: Presence, key_id: str, label: str) -> None:
        self.manager(presence, ["admin"]).pause_for_key(key_id, label)

    def run_now(self, presence: Presence, intent: Intent) -> Run:
        return self.scheduler.start_now(self._host_for(presence), intent)

    def tend(self) -> None:
        for intent in self.store.done_before(self.clock() - DONE_KEPT):
            with suppress(NotFound):
                self._own_manager(intent.presence_id).remove(intent)
        for presence_id, timezone in self.store.timezones():
            self.engine.give_way()
            with suppress(NotFound):
                if (manager := self._own_manager(presence_id)).host.timezone() != timezone:
                    manager.follow_timezone()

    def readings(self) -> Sequence[Reading]:
        return [
            Reading("intents_active", "Intents that will run again", self.store.count_active()),
            Reading("intent_runs_missed", "Due times that passed without a run", self.store.missed()),
        ]

    def summary(self, presence: Presence) -> Mapping[str, Any]:
        return {"intents": {"active": self.store.count_active(presence.id)}}

    def quoting(self, presence: Presence, preview: ForgetPreview) -> Sequence[Item]:
        return forgetting.quoting(self.store, self.host(presence.id), preview)

    def forgotten(self, presence: Presence, forgotten: Forgotten) -> None:
        forgetting.forget(self.store, self.host(presence.id), forgotten, self.clock())

    # A turn

    def tools(self, presence: Presence, occasion: Occasion) -> Sequence[Tool]:
        notify = runner.notifier(self.store, self._host_for(presence), occasion)
        if not occasion.for_owner:
            return [notify]
        manager = self.manager(presence, occasion.scopes, occasion.id, occasion.key_id)
        return [*intent_tools(manager, occasion), *[notify] * (not occasion.private)]

    def reflex(self, presence: Presence, occasion: Occasion) -> Output | None:
        if not could_be_request(occasion.message):
            return None
        manager = self.manager(presence, occasion.scopes, occasion.id, occasion.key_id)
        name, is_payment = presence.profile.name, partial(self.payments.is_exact, presence)
        try:
            asked = understand(occasion.message, name, self.clock(), presence.timezone, is_payment)
            if isinstance(asked, Plan):
                return set_up(manager, asked, occasion)
            if occasion.small_model and lacks_a_time(occasion.message, name):
                raise Unclear("When?")
            return asked and obey(manager, asked, occasion)
        except Unclear as doubt:
            # The small model would make a time up, or promise and set up nothing.
            return ask(doubt, occasion) if occasion.small_model or isinstance(doubt, NoTime) else None
        except StorageFailed:
            raise
        except BideError as error:
            text = f"I could not do that. {error}"
            return Output(text, reply=text)

    def briefing(self, presence: Presence, occasion: Occasion) -> Sequence[str]:
        return _briefing(self.manager(presence, occasion.scopes), occasion)

    def cue(self, presence: Presence, stimulus: Stimulus) -> Cue:
        return runner.cue(self.store, self._host_for(presence), stimulus.turn_id)

    def conclude(self, presence: Presence, stimulus: Stimulus, reply: str | None, payload: Any) -> None:
        runner.conclude(self.store, self._host_for(presence), stimulus, reply, payload)

    # Runs

    def _carry_out(self, intent_id: str) -> None:
        if (run := self.store.open_run(intent_id)) and (intent := self.store.get(intent_id)):
            Runner(self.store, self.clock, self.host(intent.presence_id), intent, run).carry_out()

    def permission_ended(self, presence: Presence, intent_id: str, status: str) -> None:
        reasons = {
            "denied": "You declined its permission to spend.",
            "expired": "Its permission went unanswered.",
        }
        if status in reasons:
            with suppress(NotFound), self.store.changing(intent_id) as intent:
                Steps(self.store, self._host_for(presence), intent, self.clock()).pause(reasons[status])

    def _host_for(self, presence: Presence) -> Host:
        host = self.host(presence.id)
        host.presence = presence
        return host

    def _own_manager(self, presence_id: str) -> Manager:
        return Manager(self.store, self.clock, self.host(presence_id), ["admin"])


def _briefing(manager: Manager, occasion: Occasion) -> list[str]:
    """Tells what the intents have done, in a few lines for a window."""
    presence, now = manager.host.presence, manager.clock()
    previous = occasion.previous_at or presence.profile.created_at
    if not ASKS_WHAT_HAPPENED.search(occasion.message[:2000]):
        # What was said to the owner is in the thread already.
        return [] if occasion.small_model else _runs(manager, previous, whole=False, lines=8, length=200)
    # The owner may say hello before asking, so this looks for their last message before today's.
    written = (turn.at for turn in reversed(presence.memory.thread.page()) if turn.role == "user")
    since = next((at for at in written if at <= now - LATELY), presence.profile.created_at)
    lines, length = (6, 160) if occasion.small_model else (30, 400)
    told = _runs(manager, since, whole=True, lines=lines, length=length)
    if not occasion.may("wallet:read"):
        return told
    # The wallet's own briefing has the payments since the previous message.
    made = [(datetime.fromisoformat(p["created_at"]), p) for p in ledger_page(manager.host.wallet, 50)]
    earlier = [(at, each) for at, each in made if since <= at < previous]
    local = zone(manager.host.timezone())
    return [*told, *(f"{when(at, local, now)}: {clipped(p['text'], 300)}" for at, p in earlier[:lines])]


def _runs(manager: Manager, since: datetime, *, whole: bool, lines: int, length: int) -> list[str]:
    """The latest runs, oldest first. Only the `whole` account has quiet runs, and is never empty."""
    runs = manager.store.runs_since(manager.host.id, since, _READ)
    if not (runs or whole):
        return []
    intents, now = {intent.id: intent for intent in manager.all()}, manager.clock()
    runs = [run for run in runs if run.intent_id in intents and run.status not in OPEN]
    eventful = [run for run in runs if run.status != "quiet"]
    # Each intent's latest comes first, so that a busy one does not crowd out the rest.
    latest = {run.intent_id: run.id for run in reversed(eventful)}
    chosen = sorted(eventful, key=lambda run: latest[run.intent_id] != run.id)
    if whole:
        chosen += [run for run in map(quiet_runs, intents.values()) if run and run.at >= since]
    shown = sorted(chosen[:lines], key=lambda run: (run.at, run.number))
    told = [run_line(run, intents[run.intent_id], now, length) for run in shown]
    if rest := Counter(run.status for run in chosen[lines:]):
        told.append(
            f"Other entries in the run log: {', '.join(f'{n} {status}' for status, n in rest.items())}."
        )
    if whole and not told and intents:
        return [f"No intent has run since {when(since, zone(manager.host.timezone()), now)}."]
    return told or (["No intents are set up, so nothing ran in the background."] if whole else [])
