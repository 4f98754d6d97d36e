"""Sets up, changes and removes one presence's intents, for whoever asks in chat or over HTTP."""

import re
import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import count, islice
from typing import Any

from bide.clock import Clock, zone
from bide.errors import (
    AuthFailed,
    BideError,
    ChainFailed,
    Conflict,
    DownloadFailed,
    InvalidRequest,
    NotFound,
    TooLarge,
)
from bide.faculties.intents.host import Host
from bide.faculties.intents.scheduler import judged
from bide.faculties.intents.steps import digest, used_up
from bide.intents import descriptions, schedule_parser
from bide.intents.plans import Plan, covers, folded
from bide.intents.schedules import Schedule, brief, duration, duration_in
from bide.intents.store import CLOCK, Intent, Run, Store, quiet_runs
from bide.shapes import Scope
from bide.shapes.intents import IntentInfo, IntentSet
from bide.shapes.wallet import Outcome
from bide.wallet.requests import understood

MAX_INTENTS = 200
"""For each presence. Finished ones make room."""
RUNS_IN_A_TOTAL = 10
"""What a permission covers where the owner names no total."""
JUST_CAME = timedelta(hours=12)
"""For this long after a run, a snooze is about that run and not about the next."""
_REVOKED = "A key that set it up or edited it was revoked."
_NAMES_TOLD = 20
_TIMING = ("schedule", "timezone", "count", "until")
_FILLER = re.compile(
    r"^(?:reminder:? )?(?:please )?(?:(?:remember|don['’]t forget|(?:it['’]s )?time) )?"
    r"|\b(?:to|an?|the|my|your) "
)


@dataclass(frozen=True)
class Manager:
    """It shows and changes only the intents that `scopes` could have set up."""

    store: Store
    clock: Clock
    host: Host
    scopes: Collection[Scope]
    turn_id: str | None = None
    """The message that asks, if one does."""
    key_id: str | None = None
    """The API key that asks, unless it is the operator's."""

    def all(self) -> list[Intent]:
        return [intent for intent in self.store.all(self.host.id) if covers(self.scopes, intent.scopes)]

    def named(self, name: str) -> Intent:
        for intent in self.all():
            if folded(name.strip()) in (folded(intent.name), intent.id):
                return intent
        raise NotFound(
            f"No intent is called {name[:80]!r}.", "`bide intents ls` lists them.", value=name[:80]
        )

    def info(self, intent: Intent) -> IntentInfo:
        last = quiet_runs(intent) or next(iter(self.store.runs_of([intent.id], 1)), None)
        permission = self.host.permission(intent.id) if intent.plan.spending else None
        return descriptions.intent_info(intent, last, permission, self.clock())

    def log(self, name: str | None, limit: int) -> list[tuple[Run, Intent]]:
        """The latest first."""
        intents = {each.id: each for each in ([self.named(name)] if name else self.all())}
        runs = [*filter(None, map(quiet_runs, intents.values())), *self.store.runs_of([*intents], limit)]
        return [
            (run, intents[run.intent_id]) for run in sorted(runs, key=lambda r: r.at, reverse=True)[:limit]
        ]

    def create(self, plan: Plan) -> IntentSet:
        """The same plan in answer to the same message is made once, and so is what is asked for twice."""
        id = f"in_{digest(f'{self.turn_id} {plan}') if self.turn_id else secrets.token_hex(8)}"
        intent, finding = self.store.get(id), ""
        if intent is None:
            intent, finding = self._prepared(id, *self._timed(plan.checked(), None), None)
            with self.host.write():
                if (twin := self._twin(intent)) is None:
                    intent.plan = replace(intent.plan, name=self._free_name(intent.plan))
                    self._sign(intent, ["created"])
                    self.store.add(intent)
                    self._keep_notes(intent, "created")
            if twin:
                return self._exists(twin, intent)
        try:
            asked = self.host.ask_permission(intent, id, self.turn_id) if intent.plan.spending else None
        except BideError:
            self.remove(intent)
            raise
        return self._set(intent, "Set up", finding, asked)

    def change(self, old: Intent, changes: Mapping[str, Any]) -> IntentSet:
        """Keeps whatever is not named. A real change withdraws the permission to spend, and asks again."""
        plan = replace(old.plan, **changes)
        if not plan.spending:
            plan = replace(plan, **{name: "" for name in ("total", "gap", "grace") if name not in changes})
        plan = replace(plan, name=plan.name.strip() or old.name).checked()
        self._require_key()
        new, finding = self._prepared(old.id, *self._retimed(plan, old, changes), old)
        if _alike(new.plan, old.plan) and new.schedule == old.schedule:
            return self._set(old, "Nothing changed in", "", None)
        if folded(plan.name) != folded(old.name):
            with self.host.write():
                self._free_name(plan, old)
        # The wallet comes first, so that its refusal leaves the intent as it was.
        asked = self._ask_again(new) if plan.spending else None
        with self.host.write():
            if not asked:
                self.host.withdraw_permission(old.id)
            if folded(plan.name) != folded(old.name):
                self._free_name(plan, old)
            with self.store.changing(old.id) as intent:
                if (plan.watch, plan.network) != (old.plan.watch, old.plan.network):
                    intent.state = new.state
                if new.schedule != intent.schedule or new.timezone != intent.timezone:
                    intent.next_at = new.next_at or intent.next_at
                    intent.status = "active" if intent.status == "done" and new.next_at else intent.status
                rewritten = (plan.think, plan.script) != (old.plan.think, old.plan.script)
                self._sign(intent, ["edited", "wrote"] if rewritten else ["edited"])
                for name in ("plan", "schedule", "timezone", "scopes", "lane", "notes"):
                    setattr(intent, name, getattr(new, name))
                intent.edition, intent.failures, intent.noticed = intent.edition + 1, 0, False
                self._keep_notes(intent, "changed")
        return self._set(intent, "Changed", finding, asked)

    def pause(self, seen: Intent) -> Intent:
        with self.host.write(), self.store.changing(seen.id) as intent:
            if intent.status == "active":
                intent.status, intent.reason = "paused", None
                self.host.announce(intent.id, "paused")
        return intent

    def resume(self, seen: Intent, verb: str = "Resumed") -> IntentSet:
        """What came due during the pause is not made up for. A lapsed permission is asked for again."""
        is_over = (
            seen.status == "paused" and seen.schedule.end and not seen.schedule.next(self.clock(), seen.zone)
        )
        if seen.status == "done" or is_over:
            raise Conflict(f"“{seen.name}” has no run left.", "Give it a new schedule or end, or run it now.")
        notes = self._threshold(seen.plan)
        permission = self.host.permission(seen.id) if seen.plan.spending else None
        stands = permission and permission["status"] == "granted" and not used_up(permission)
        lapsed = seen.plan.spending and (not stands or (seen.plan.watch and notes != seen.notes))
        asked = self._ask_again(seen) if lapsed else None
        with self.host.write(), self.store.changing(seen.id) as intent:
            self._sign(intent, [role for role, id in intent.key_ids.items() if id is None])
            intent.notes = notes or {key: read for key, read in intent.notes.items() if self.host.note(key)}
            if intent.status == "paused" and not intent.schedule.once:
                intent.next_at = intent.schedule.next(self.clock(), intent.zone)
            if intent.status != "done":
                intent.status, intent.reason, intent.failures, intent.noticed = "active", None, 0, False
            self._keep_notes(intent, "resumed")
        return self._set(intent, verb, "", asked)

    def snooze(self, seen: Intent, words: str) -> IntentSet:
        """Moves only its next run, by a length of time or to a time. A series then goes on as before."""
        if seen.plan.watch or seen.plan.script or seen.plan.spending:
            raise Conflict("Only a reminder or a task can be snoozed.", "Pause it, or change its schedule.")
        with self.host.write(), self.store.changing(seen.id) as intent:
            if intent.status == "paused":
                raise Conflict(f"“{intent.name}” is paused.", "Resume it first.")
            intent.status, intent.next_at = "active", _snoozed(intent, words, self.clock())
            if intent.schedule.once:
                intent.schedule = replace(intent.schedule, first=intent.next_at)
                at = f"{intent.next_at.astimezone(intent.zone):%Y-%m-%d %H:%M}"
                intent.plan = replace(intent.plan, schedule=at)
            self._sign(intent, ["edited"])
            self.host.announce(intent.id, "changed")
        return self._set(intent, "Snoozed", "", None)

    def remove(self, intent: Intent) -> None:
        with self.host.write():
            self.host.withdraw_permission(intent.id)
            self.host.release(intent.id)
            self.store.delete(intent.id)
            self.host.announce(intent.id, "removed")

    def pause_for_key(self, key_id: str, label: str) -> None:
        """Pauses what a revoked key set up or edited. Whoever resumes it takes that key's place."""
        paused: list[str] = []
        with self.host.write():
            for seen in self.all():
                if key_id not in seen.key_ids.values():
                    continue
                with self.store.changing(seen.id) as intent:
                    intent.key_ids = {
                        role: None if id == key_id else id for role, id in intent.key_ids.items()
                    }
                    # A new edition also ends a run that the key has asked for.
                    intent.edition += 1
                    if intent.status == "active":
                        paused.append(f"“{intent.name}”")
                    if intent.status != "done":
                        intent.status, intent.reason = "paused", _REVOKED
                        self.host.announce(intent.id, "paused")
            if paused:
                more = f" and {len(paused) - _NAMES_TOLD} more" if paused[_NAMES_TOLD:] else ""
                self.host.tell(
                    f"The key {descriptions.clipped(label, 80)} was revoked, so the intents that it set up "
                    f"or edited are paused: {', '.join(paused[:_NAMES_TOLD])}{more}. "
                    "Read each with `bide intents show`, and `bide intents resume` starts it again.",
                    "intent",
                )

    def follow_timezone(self) -> None:
        """Moves clock times into the owner's zone, if that has changed. What is due already stays due."""
        timezone = self.host.timezone()
        for seen in self.all():
            if not seen.plan.timezone and seen.timezone != timezone:
                with self.host.write(), self.store.changing(seen.id) as intent:
                    intent.move_to(timezone, self.clock())

    def _timed(self, plan: Plan, old: Schedule | None) -> tuple[Plan, Schedule, str]:
        """Also returns the zone that it runs in."""
        owners = self.host.timezone()
        plan, schedule = plan.timed(self.clock(), zone(owners), "model" if self.turn_id else None, old)
        return plan, schedule, plan.timezone or owners

    def _retimed(self, plan: Plan, old: Intent, changes: Mapping[str, Any]) -> tuple[Plan, Schedule, str]:
        """A series keeps the runs that it has left, unless the changes name another end."""
        if changes.get("count") or changes.get("until"):
            plan = replace(plan, count=changes.get("count", 0), until=changes.get("until", ""))
        elif all(getattr(plan, name) == getattr(old.plan, name) for name in _TIMING):
            return plan, old.schedule, old.timezone
        elif plan.count:
            plan = replace(plan, count=old.count_left(self.clock()))
        return self._timed(plan, old.schedule)

    def _twin(self, new: Intent) -> Intent | None:
        """Finds one that does the same at the same times. Outside chat, only an unnamed reminder has one."""
        if not self.turn_id and (new.name or not new.plan.notify):
            return None
        alike = (old for old in self.all() if old.scopes == new.scopes and _work(old.plan) == _work(new.plan))
        live = (old for old in alike if old.status != "done" and old.schedule.next(new.created_at, old.zone))
        return next((old for old in live if _same_times(new, old, new.created_at)), None)

    def _exists(self, twin: Intent, asked: Intent) -> IntentSet:
        """Whoever asks again wants it to run, so one that is paused or lacks its permission is resumed."""
        if twin.status == "paused" or twin.plan.spending:
            result = self.resume(twin, "There already is")
        else:
            result = self._set(twin, "There already is", "", None)
        lengths = {each.schedule.left(asked.created_at, each.zone) for each in (twin, asked)}
        differences = {"end": len(lengths) > 1, "total": twin.plan.total != asked.plan.total}
        kept = " and ".join(name for name, differs in differences.items() if differs)
        remark = kept and f" It keeps its own {kept} unless you ask for a change."
        return {**result, "warnings": [f"Nothing was added.{remark}"]}

    def _prepared(
        self, id: str, plan: Plan, schedule: Schedule, timezone: str, old: Intent | None
    ) -> tuple[Intent, str]:
        """Tries all that can be tried before anything is stored. Also gives what its watch reads now."""
        # Whoever renames or reschedules a task has not vouched for its words.
        authors = old.scopes if old and old.plan.think == plan.think else self.scopes
        scopes, now = plan.scopes(self.scopes, authors), self.clock()
        intent = Intent(
            id=id,
            presence_id=self.host.id,
            plan=plan,
            schedule=schedule,
            timezone=timezone,
            scopes=scopes,
            created_at=now,
            next_at=schedule.next(now, zone(timezone)),
            lane=self.host.node(plan.network)
            if plan.watched
            else f"pages:{self.host.id}"
            if plan.page
            else CLOCK,
            notes=self._threshold(plan),
        )
        if plan.script:
            self.host.spaces.require_sandbox()
        if plan.spending:
            intent.plan = _with_limits(intent)
        # A page that is watched already keeps its state, so a change since its last run is still to be told.
        return intent, "" if old and plan.page and plan.page == old.plan.page else self._first_reading(intent)

    def _first_reading(self, intent: Intent) -> str:
        """A move is measured from here. A level that is passed already is reported by the first run."""
        try:
            if page := intent.plan.page:
                verdict = page.judge(self.host.web.read_watched(self.host.id, page.url), {})
                intent.state = verdict.state
                return verdict.finding
            if (watch := intent.plan.watched) is None:
                return ""
            value = self.host.read(watch.subject, intent.plan.network)
        except (ChainFailed, DownloadFailed) as error:
            return f"It could not be read just now, and starts from the first reading. {error.cause}"
        if watch.note:
            watch = watch.with_threshold_from(self.host.note(watch.note) or "")
        verdict = judged(watch, value, intent)
        intent.state = {} if verdict.fired else verdict.state
        return verdict.finding

    def _threshold(self, plan: Plan) -> dict[str, str]:
        if not (plan.watched and (key := plan.watched.note)):
            return {}
        if (text := self.host.note(key)) is None:
            fix = "Add it with `bide memory add`, or give the watch a number."
            raise NotFound(f"No note has the key {key!r}, which the watch reads.", fix, value=key)
        return {key: digest(str(plan.watched.with_threshold_from(text)))}

    def _sign(self, intent: Intent, roles: Collection[str]) -> None:
        """Records the key in these roles. It is called in the write, which a revocation cannot overtake."""
        self._require_key()
        others = {role: id for role, id in intent.key_ids.items() if role not in roles}
        intent.key_ids = others | dict.fromkeys(roles if self.key_id else (), self.key_id)

    def _require_key(self) -> None:
        """A message can wait for its turn while its key is revoked."""
        if self.key_id and not self.host.has_key(self.key_id):
            raise AuthFailed("The key that asked for this has been revoked.", "Ask again with another.")

    def _keep_notes(self, intent: Intent, change: str) -> None:
        if change != "created":
            self.host.release(intent.id)
        for key in intent.notes:
            self.host.keep(intent.id, key)
        self.host.announce(intent.id, change)

    def _free_name(self, plan: Plan, renamed: Intent | None = None) -> str:
        """A finished intent gives up its name, and its place."""
        others = [each for each in self.store.all(self.host.id) if not (renamed and each.id == renamed.id)]
        live = {folded(other.name) for other in others if other.status != "done"}
        if plan.name and folded(plan.name) in live:
            fix = "Choose another name, or change it with `bide intents edit`."
            raise Conflict(f"There already is an intent called {plan.name!r}.", fix, value=plan.name)
        taken, stem = {folded(other.name) for other in others}, plan.suggested_name()
        numbered = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        name = plan.name or next(each for each in numbered if folded(each) not in taken)
        finished = [other for other in others if other.status == "done" and not self.store.open_run(other.id)]
        namesakes = [other for other in finished if folded(other.name) == folded(name)]
        leaving = namesakes or finished[: max(len(others) + 1 - MAX_INTENTS, 0)]
        if folded(name) in taken and not namesakes:
            raise Conflict(f"An intent called {name!r} is still running.", "Choose another name.", value=name)
        if len(others) - len(leaving) >= MAX_INTENTS:
            raise TooLarge(f"A presence has at most {MAX_INTENTS} intents.", "Remove one first.")
        for other in leaving:
            self.remove(other)
        return name

    def _ask_again(self, intent: Intent) -> Outcome:
        return self.host.ask_permission(intent, f"{intent.id}-{secrets.token_hex(4)}", self.turn_id)

    def _set(self, intent: Intent, verb: str, finding: str, asked: Outcome | None) -> IntentSet:
        text = descriptions.read_back(intent, verb, self.clock(), finding)
        warnings = [*self.host.warnings(intent), *self._gap_warnings(intent)]
        result: IntentSet = {**self.info(intent), "text": text, "warnings": warnings}
        if asked and "confirm_id" in asked:
            result["text"], result["confirm_id"] = f"{text}\n{asked['text']}", asked["confirm_id"]
        return result

    def _gap_warnings(self, intent: Intent) -> list[str]:
        plan = intent.plan
        if not plan.spend or plan.watch or plan.script:
            return []
        between = intent.schedule.shortest_gap(self.clock(), intent.zone)
        if between is None or duration(plan.gap) <= between:
            return []
        return [f"Its spends must be {plan.gap} apart, so some runs will be refused. Change its `gap`."]


def _alike(new: Plan, old: Plan) -> bool:
    """Ignores the case and spacing of a payment's words, which the wallet ignores too."""

    def tidied(plan: Plan) -> Plan:
        names = ("spend", "may_spend", "total")
        texts = {name: folded(" ".join(getattr(plan, name).split())) for name in names}
        # A count is compared by the end that it gives the schedule.
        return replace(plan, count=0, **texts)

    return tidied(new) == tidied(old)


def _work(plan: Plan) -> tuple[object, ...]:
    """What an intent does, less the case, the punctuation and the small words that vary with who words it."""

    def words(text: str) -> list[str]:
        return [*filter(None, (word.strip(".,:;!") for word in _FILLER.sub("", folded(text)).split()))]

    payments = (folded(text).split() for text in (plan.spend, plan.may_spend))
    return words(plan.notify), words(plan.think), *payments, plan.watch, plan.network, plan.script


def _same_times(new: Intent, old: Intent, now: datetime) -> bool:
    """Ignores where a series ends, and the seconds between two requests for "in ten minutes"."""
    if new.schedule.period and (new.schedule.text, new.timezone) == (old.schedule.text, old.timezone):
        return True
    ours, theirs = (
        [*islice(replace(each.schedule, end=None).after(now, each.zone), 40)] for each in (new, old)
    )
    return len(ours) == len(theirs) and all(
        abs(a - b) < schedule_parser.SHORTEST_PERIOD for a, b in zip(ours, theirs, strict=True)
    )


def _snoozed(intent: Intent, words: str, now: datetime) -> datetime:
    words = re.sub(r"(?i)^(?:for|until) ", "", words)
    if wait := duration_in(words):
        came = not intent.schedule.once and intent.last_at and now - intent.last_at <= JUST_CAME
        return (now if came else max(intent.next_at or now, now)) + wait
    if (at := schedule_parser.moment(words, now, intent.zone, "model")) <= now:
        raise schedule_parser.never_fires(words, "that time has passed", now, intent.zone)
    return at


def _with_limits(intent: Intent) -> Plan:
    """With the total and the gap of its permission, where the owner named none."""
    plan, request = intent.plan, understood(intent.plan.spending)
    if request.kind not in ("transfer", "swap"):
        raise InvalidRequest("An intent can only send or swap.", 'Write it like "swap 10 USDC to ETH".')
    # The slack lets a run be a little late without the next one coming too soon after it.
    gap = (intent.schedule.shortest_gap(intent.created_at, intent.zone) or timedelta()) * 5 / 6
    if gap.days:
        gap -= gap % timedelta(hours=1)
    least = timedelta(hours=1) if plan.watch or plan.script or intent.schedule.once else timedelta()
    coming = sum(1 for _ in islice(intent.schedule.after(intent.created_at, intent.zone), RUNS_IN_A_TOTAL))
    is_fixed = plan.spend and not (plan.watch or plan.script)
    runs = intent.count_left(intent.created_at) if is_fixed and plan.count else max(coming, 1)
    total = plan.total or _times(request.amount, runs)
    return replace(plan, total=total, gap=plan.gap or brief(max(gap, least)))


def _times(amount: str, factor: int) -> str:
    """One that cannot be read stays as it is, for the wallet to refuse."""
    number = r"\d[\d,]*(?:\.\d+)?|\.\d+"
    return re.sub(number, lambda n: f"{Decimal(n[0].replace(',', '')) * factor:f}", amount, count=1)
