"""The faculty: it keeps time for all intents, and shows them to the loop."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, ClassVar

from bide.clock import Clock
from bide.errors import NotFound
from bide.faculties.chain import Chains
from bide.faculties.intents import runner
from bide.faculties.intents.chat import Change, Chat, Create, CreateSimple, Log
from bide.faculties.intents.host import Host
from bide.faculties.intents.manager import Manager
from bide.faculties.intents.scheduler import Scheduler
from bide.faculties.intents.steps import NOTE_GONE, Steps
from bide.faculties.space import Spaces
from bide.faculties.wallet import Payments
from bide.faculties.web.faculty import Web
from bide.intents.descriptions import clipped, run_line, when
from bide.intents.requests import (
    ASKS_TO_SET_UP,
    ASKS_WHAT_HAPPENED,
    NAMES_A_FORM,
)
from bide.intents.store import LANES_DUE, OPEN, UNDER_WAY, Intent, Run, Store, quiet_runs
from bide.loop.listen import Cue
from bide.loop.tools import Arguments, Occasion, Output, Tool, after_outside_text
from bide.memory import ForgetPreview, Forgotten
from bide.presence.faculty import Faculty, Reading
from bide.presence.presence import LoadPresence, Presence
from bide.settings import Home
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
_NAMES_INTENTS = re.compile(
    r"\b(?:my|your|what|which|any) (?:standing )?(?:reminders|intents|alerts)\b", re.I
)
_WORDS_GONE = "It held words that have been forgotten, so check what is left of it."
_TEXTS = ("notify", "think", "script", "spend", "may_spend")


class Nothing(Arguments):
    pass


@dataclass(kw_only=True, eq=False)
class Automations(Faculty):
    rouses = "wakeup"
    events: ClassVar[Mapping[str, Scope]] = {"intent": "talk"}

    store: Store
    clock: Clock
    engine: Engine
    home: Home
    load_presence: LoadPresence
    payments: Payments
    chains: Chains
    spaces: Spaces
    web: Web

    def __post_init__(self) -> None:
        under_way = Due(UNDER_WAY, TICK_SECONDS)
        runs = self.engine.lane("intent_runs", self._carry_out, under_way, concurrency=AT_ONCE)
        self.scheduler = Scheduler(self.store, self.clock, self.host, runs, self.engine.give_way)
        self.rounds = self.engine.lane(
            "intent_rounds", self.scheduler.start_due, Due(LANES_DUE, TICK_SECONDS)
        )

    def host(self, presence_id: str) -> Host:
        return self._host_for(self.load_presence(presence_id))

    def manager(
        self,
        presence: Presence,
        scopes: Collection[Scope],
        turn_id: str | None = None,
        key_id: str | None = None,
    ) -> Manager:
        return Manager(self._host_for(presence), scopes, turn_id, key_id)

    def key_revoked(self, presence: Presence, key_id: str, label: str) -> None:
        self.manager(presence, ["admin"]).pause_for_key(key_id, label)

    def run_now(self, presence: Presence, intent: Intent) -> Run:
        return self.scheduler.start_now(self._host_for(presence), intent)

    def tend(self) -> None:
        for intent in self.store.done_before(self.clock() - DONE_KEPT):
            with suppress(NotFound):
                Manager(self.host(intent.presence_id), ["admin"]).remove(intent)
        for presence_id, timezone in self.store.timezones():
            self.engine.give_way()
            with suppress(NotFound):
                if (host := self.host(presence_id)).timezone() != timezone:
                    Manager(host, ["admin"]).follow_timezone()

    def readings(self) -> Sequence[Reading]:
        return [
            Reading("intents_active", "Intents that will run again", self.store.count_active()),
            Reading("intent_runs_missed", "Due times that passed without a run", self.store.missed()),
        ]

    def summary(self, presence: Presence) -> Mapping[str, Any]:
        return {"intents": {"active": self.store.count_active(presence.id)}}

    def quoting(self, presence: Presence, preview: ForgetPreview) -> Sequence[Item]:
        host, notes = self._host_for(presence), {one.key for one in preview.erased if one.key}
        intents, items = self.store.all(presence.id), list[Item]()
        for intent in intents:
            if _without(intent, host, preview) != intent or notes & {*intent.notes}:
                texts = (getattr(intent.plan, name) for name in _TEXTS)
                lost = ": ".join([intent.name, *(t for t in texts if t and preview.scrub(t) != t)])
                items.append(Item(label="Words in an intent, which may be paused", text=lost))
        runs = self.store.runs_of([intent.id for intent in intents])
        logged = {t for run in runs for t in (run.detail, run.task) if t and preview.scrub(t) != t}
        return [*items, *(Item(label="Words in an intent's log", text=text) for text in sorted(logged))]

    def forgotten(self, presence: Presence, forgotten: Forgotten) -> None:
        host, intents = self._host_for(presence), self.store.all(presence.id)
        for run in self.store.runs_of([intent.id for intent in intents]):
            detail, task = (text and forgotten.scrub(text) for text in (run.detail, run.task))
            if (detail, task) != (run.detail, run.task):
                self.store.save_run(replace(run, detail=detail, task=task))
        for seen in intents:
            if _without(seen, host, forgotten) != seen:
                with self.store.changing(seen.id) as intent:
                    _clean(Steps(host, intent), _without(intent, host, forgotten))

    # A turn

    def tools(self, presence: Presence, occasion: Occasion) -> Sequence[Tool]:
        """Only a message from the owner gets the ones for intents."""
        manager = self.manager(presence, occasion.scopes, occasion.id, occasion.key_id)
        tool, chat = partial(Tool, scope="talk", repeatable=True), partial(Chat, manager)
        notify = tool(
            name="notify",
            description="Send the owner a message that reaches them while they are away. "
            "In chat, just reply.",
            arguments=runner.Notify,
            run=partial(runner.notify, manager.host, set[str]()),
        )
        if not occasion.for_owner:
            return [notify]
        return [
            tool(
                name="create_intent",
                description="Set up what the owner wants later or regularly: a reminder, a watch on the "
                "chain or a page, a task or a payment. Give at most one action.",
                arguments=CreateSimple if occasion.small_model else Create,
                run=lambda given, occasion: chat(occasion).create(given),
                needs_yes=after_outside_text("set up an intent"),
                called_for=ASKS_TO_SET_UP.search,
            ),
            tool(
                name="list_intents",
                description="List the standing intents: reminders, watches and routines.",
                arguments=Nothing,
                run=lambda _, occasion: Output(chat(occasion).listing()),
                called_for=_NAMES_INTENTS.search,
            ),
            tool(
                name="change_intent",
                description="Pause, resume, remove, edit or snooze an intent, when the owner asks.",
                arguments=Change,
                run=lambda given, occasion: chat(occasion).change(given),
                needs_yes=after_outside_text(
                    "change an intent", lambda given: {"name": chat(occasion).named(given).name}
                ),
                repeatable=False,
            ),
            tool(
                name="intent_log",
                description="What the intents did in their latest runs.",
                arguments=Log,
                run=lambda given, occasion: chat(occasion).log(given),
            ),
            *[notify] * (not occasion.private),
        ]

    def reflex(self, presence: Presence, occasion: Occasion) -> Output | None:
        if not NAMES_A_FORM.search(occasion.message):
            return None
        return Chat(self.manager(presence, occasion.scopes, occasion.id, occasion.key_id), occasion).reflex()

    def briefing(self, presence: Presence, occasion: Occasion) -> Sequence[str]:
        manager = self.manager(presence, occasion.scopes)
        previous = occasion.previous_at or presence.profile.created_at
        if not ASKS_WHAT_HAPPENED.search(occasion.message[:2000]):
            # What was said to the owner is in the thread already.
            return [] if occasion.small_model else _runs(manager, previous, whole=False, lines=8, length=200)
        # The owner may say hello before asking, so this looks for their last message before today's.
        now = self.clock()
        written = (turn.at for turn in reversed(presence.memory.thread.page()) if turn.role == "user")
        since = next((at for at in written if at <= now - LATELY), presence.profile.created_at)
        lines, length = (6, 160) if occasion.small_model else (30, 400)
        told = _runs(manager, since, whole=True, lines=lines, length=length)
        if not occasion.may("wallet:read"):
            return told
        # The wallet's own briefing has the payments since the previous message.
        made = [(datetime.fromisoformat(p["created_at"]), p) for p in ledger_page(manager.host.wallet, 50)]
        earlier = [(at, each["text"]) for at, each in made if since <= at < previous][:lines]
        return [*told, *(f"{when(at, presence.timezone, now)}: {clipped(text, 300)}" for at, text in earlier)]

    def cue(self, presence: Presence, stimulus: Stimulus) -> Cue:
        return runner.cue(self._host_for(presence), stimulus.turn_id)

    def conclude(self, presence: Presence, stimulus: Stimulus, reply: str | None, payload: Any) -> None:
        runner.conclude(self._host_for(presence), stimulus, reply, payload)

    # Runs

    def _carry_out(self, intent_id: str) -> None:
        if (run := self.store.open_run(intent_id)) and (intent := self.store.get(intent_id)):
            with suppress(NotFound):
                runner.Runner(self.host(intent.presence_id), intent, run).carry_out()

    def permission_ended(self, presence: Presence, intent_id: str, status: str) -> None:
        reasons = {
            "denied": "You declined its permission to spend.",
            "expired": "Its permission went unanswered.",
        }
        if status in reasons:
            with suppress(NotFound), self.store.changing(intent_id) as intent:
                Steps(self._host_for(presence), intent).pause(reasons[status])

    def _host_for(self, presence: Presence) -> Host:
        return Host(presence, self.store, self.home, self.payments, self.chains, self.spaces, self.web)


def _runs(manager: Manager, since: datetime, *, whole: bool, lines: int, length: int) -> list[str]:
    """The latest runs, oldest first. Only the `whole` account has quiet runs, and is never empty."""
    runs = manager.host.store.runs_since(manager.host.presence.id, since, _READ)
    if not (runs or whole):
        return []
    intents, now = {intent.id: intent for intent in manager.all()}, manager.host.now()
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
        return [f"No intent has run since {when(since, manager.host.presence.timezone, now)}."]
    return told or (["No intents are set up, so nothing ran in the background."] if whole else [])


def _without(intent: Intent, host: Host, forgotten: Forgotten | ForgetPreview) -> Intent:
    plan = intent.plan
    texts = {name: forgotten.scrub(text) for name in _TEXTS if (text := getattr(plan, name))}
    if plan.watched and (key := plan.watched.note) and not host.note(key) and _holds(key, forgotten):
        texts["watch"] = str(replace(plan.watched, note="forgotten"))
    if plan.page and forgotten.scrub(plan.watch) != plan.watch:
        texts["watch"] = "https://forgotten.invalid changes"
    plan = replace(plan, **texts)
    # A name is often made of the first words of its text.
    if _holds(plan.name, forgotten) or (plan != intent.plan and intent.plan.suggested_name() in plan.name):
        plan = replace(plan, name=f"intent-{intent.id[-6:]}")
    return replace(
        intent,
        plan=plan,
        state=forgotten.scrub(intent.state) if plan.script else intent.state,
        notes={key: read for key, read in intent.notes.items() if host.note(key)},
        quiet_detail=intent.quiet_detail and forgotten.scrub(intent.quiet_detail),
    )


def _clean(steps: Steps, cleaned: Intent) -> None:
    intent = steps.intent
    lost_note = cleaned.notes != intent.notes
    lost_words = replace(cleaned.plan, name=intent.name) != intent.plan
    vars(intent).update(vars(cleaned))
    if lost_note or lost_words:
        intent.edition += 1
        steps.host.withdraw_permission(intent.id)
        steps.pause(NOTE_GONE if lost_note else _WORDS_GONE)


def _holds(name: str, forgotten: Forgotten | ForgetPreview) -> bool:
    words = name.translate(str.maketrans("-_.:", "    "))
    return forgotten.scrub(words) != words
