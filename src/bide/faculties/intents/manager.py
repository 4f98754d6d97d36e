"""Sets up, changes and removes one presence's intents, for whoever asks in chat or over HTTP."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from bide.clock import zone
from bide.errors import (
    AuthFailed,
    BideError,
    ChainFailed,
    Conflict,
    DownloadFailed,
    NotFound,
    TooLarge,
)
from bide.faculties.intents.host import Host
from bide.faculties.intents.scheduler import judged
from bide.faculties.intents.steps import digest, used_up
from bide.intents import descriptions
from bide.intents.plans import Plan, covers, folded
from bide.intents.schedules import Schedule, duration
from bide.intents.store import CLOCK, Intent, Run, quiet_runs
from bide.shapes import Scope
from bide.shapes.intents import IntentInfo, IntentSet
from bide.shapes.wallet import Outcome
from bide.work.tables import keys

MAX_INTENTS = 200
"""For each presence. Finished ones make room."""
_REVOKED = "A key that set it up or edited it was revoked."
_NAMES_TOLD = 20
_TIMING = ("schedule", "timezone", "count", "until")


@dataclass(frozen=True)
class Manager:
    """It shows and changes only the intents that `scopes` could have set up."""

    host: Host
    scopes: Collection[Scope]
    turn_id: str | None = None
    """The message that asks, if one does."""
    key_id: str | None = None
    """The API key that asks, unless it is the operator's."""

    def all(self) -> list[Intent]:
        return [intent for intent in self.host.store.all(self.host.id) if covers(self.scopes, intent.scopes)]

    def named(self, name: str) -> Intent:
        for intent in self.all():
            if folded(name.strip()) in (folded(intent.name), intent.id):
                return intent
        raise NotFound(
            f"No intent is called {name[:80]!r}.", "`bide intents ls` lists them.", value=name[:80]
        )

    def info(self, intent: Intent) -> IntentInfo:
        last = quiet_runs(intent) or next(iter(self.host.store.runs_of([intent.id], 1)), None)
        permission = self.host.permission(intent.id) if intent.plan.spending else None
        return descriptions.intent_info(intent, last, permission, self.host.now())

    def log(self, name: str | None, limit: int) -> list[tuple[Run, Intent]]:
        """The latest first."""
        intents = {each.id: each for each in ([self.named(name)] if name else self.all())}
        runs = [*filter(None, map(quiet_runs, intents.values())), *self.host.store.runs_of([*intents], limit)]
        return [
            (run, intents[run.intent_id]) for run in sorted(runs, key=lambda r: r.at, reverse=True)[:limit]
        ]

    def create(self, plan: Plan) -> IntentSet:
        """The same plan in answer to the same message is made once, and so is what is asked for twice."""
        id = f"in_{digest(f'{self.turn_id} {plan}') if self.turn_id else secrets.token_hex(8)}"
        intent, finding = self.host.store.get(id), ""
        if intent is None:
            intent, finding = self._prepared(id, *self._timed(plan.checked(), None), None)
            with self.host.write():
                if (twin := self._twin(intent)) is None:
                    intent.plan = replace(intent.plan, name=self._free_name(intent.plan))
                    self._sign(intent, ["created"])
                    self.host.store.add(intent)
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
        if new.plan.is_alike(old.plan) and new.schedule == old.schedule:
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
            with self.host.store.changing(old.id) as intent:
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
        with self.host.changing(seen.id) as intent:
            if intent.status == "active":
                intent.status, intent.reason = "paused", None
                self.host.announce(intent.id, "paused")
        return intent

    def resume(self, seen: Intent, verb: str = "Resumed") -> IntentSet:
        """What came due during the pause is not made up for. A lapsed permission is asked for again."""
        is_over = (
            seen.status == "paused"
            and seen.schedule.end
            and not seen.schedule.next(self.host.now(), seen.zone)
        )
        if seen.status == "done" or is_over:
            raise Conflict(f"“{seen.name}” has no run left.", "Give it a new schedule or end, or run it now.")
        notes = self._threshold(seen.plan)
        permission = self.host.permission(seen.id) if seen.plan.spending else None
        stands = permission and permission["status"] == "granted" and not used_up(permission)
        lapsed = seen.plan.spending and (not stands or (seen.plan.watch and notes != seen.notes))
        asked = self._ask_again(seen) if lapsed else None
        with self.host.changing(seen.id) as intent:
            self._sign(intent, [role for role, id in intent.key_ids.items() if id is None])
            intent.notes = notes or {key: read for key, read in intent.notes.items() if self.host.note(key)}
            if intent.status == "paused" and not intent.schedule.once:
                intent.next_at = intent.schedule.next(self.host.now(), intent.zone)
            if intent.status != "done":
                intent.status, intent.reason, intent.failures, intent.noticed = "active", None, 0, False
            self._keep_notes(intent, "resumed")
        return self._set(intent, verb, "", asked)

    def snooze(self, seen: Intent, words: str) -> IntentSet:
        if seen.plan.checks or seen.plan.spending:
            raise Conflict("Only a reminder or a task can be snoozed.", "Pause it, or change its schedule.")
        with self.host.changing(seen.id) as intent:
            if intent.status == "paused":
                raise Conflict(f"“{intent.name}” is paused.", "Resume it first.")
            intent.snooze(words, self.host.now())
            self._sign(intent, ["edited"])
            self.host.announce(intent.id, "changed")
        return self._set(intent, "Snoozed", "", None)

    def remove(self, intent: Intent) -> None:
        with self.host.write():
            self.host.withdraw_permission(intent.id)
            self.host.release(intent.id)
            self.host.store.delete(intent.id)
            self.host.announce(intent.id, "removed")

    def pause_for_key(self, key_id: str, label: str) -> None:
        """Pauses what a revoked key set up or edited. Whoever resumes it takes that key's place."""
        paused: list[str] = []
        with self.host.write():
            for seen in (each for each in self.all() if key_id in each.key_ids.values()):
                with self.host.store.changing(seen.id) as intent:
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
                with self.host.changing(seen.id) as intent:
                    intent.move_to(timezone, self.host.now())

    def _timed(self, plan: Plan, old: Schedule | None) -> tuple[Plan, Schedule, str]:
        """Also returns the zone that it runs in."""
        owners = self.host.timezone()
        plan, schedule = plan.timed(self.host.now(), zone(owners), "model" if self.turn_id else None, old)
        return plan, schedule, plan.timezone or owners

    def _retimed(self, plan: Plan, old: Intent, changes: Mapping[str, Any]) -> tuple[Plan, Schedule, str]:
        """A series keeps the runs that it has left, unless the changes name another end."""
        if changes.get("count") or changes.get("until"):
            plan = replace(plan, count=changes.get("count", 0), until=changes.get("until", ""))
        elif all(getattr(plan, name) == getattr(old.plan, name) for name in _TIMING):
            return plan, old.schedule, old.timezone
        elif plan.count:
            plan = replace(plan, count=old.count_left(self.host.now()))
        return self._timed(plan, old.schedule)

    def _twin(self, new: Intent) -> Intent | None:
        """Finds one that does the same at the same times. Outside chat, only an unnamed reminder has one."""
        if not self.turn_id and (new.name or not new.plan.notify):
            return None
        alike = (old for old in self.all() if old.scopes == new.scopes and old.plan.work == new.plan.work)
        live = (old for old in alike if old.status != "done" and old.schedule.next(new.created_at, old.zone))
        return next((old for old in live if new.has_the_times_of(old)), None)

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
        scopes, now = plan.scopes(self.scopes, authors), self.host.now()
        if plan.script:
            self.host.spaces.require_sandbox()
        lane = f"pages:{self.host.id}" if plan.page else CLOCK
        intent = Intent(
            id=id,
            presence_id=self.host.id,
            plan=plan,
            schedule=schedule,
            timezone=timezone,
            scopes=scopes,
            created_at=now,
            next_at=schedule.next(now, zone(timezone)),
            lane=self.host.node(plan.network) if plan.watched else lane,
            notes=self._threshold(plan),
        )
        if plan.spending:
            intent.plan = plan.with_limits(schedule, now, intent.zone)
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
        verdict = judged(self.host.threshold(watch), value, intent)
        intent.state = {} if verdict.fired else verdict.state
        return verdict.finding

    def _threshold(self, plan: Plan) -> dict[str, str]:
        watch = plan.watched
        return {watch.note: digest(str(self.host.threshold(watch)))} if watch and watch.note else {}

    def _sign(self, intent: Intent, roles: Collection[str]) -> None:
        """Records the key in these roles. It is called in the write, which a revocation cannot overtake."""
        self._require_key()
        others = {role: id for role, id in intent.key_ids.items() if role not in roles}
        intent.key_ids = others | dict.fromkeys(roles if self.key_id else (), self.key_id)

    def _require_key(self) -> None:
        """A message can wait for its turn while its key is revoked."""
        if self.key_id and not self.host.store.database.row(keys.select().where(keys.c.id == self.key_id)):
            raise AuthFailed("The key that asked for this has been revoked.", "Ask again with another.")

    def _keep_notes(self, intent: Intent, change: str) -> None:
        if change != "created":
            self.host.release(intent.id)
        for key in intent.notes:
            self.host.keep(intent.id, key)
        self.host.announce(intent.id, change)

    def _free_name(self, plan: Plan, renamed: Intent | None = None) -> str:
        """A finished intent gives up its name, and its place."""
        others = [
            each for each in self.host.store.all(self.host.id) if not (renamed and each.id == renamed.id)
        ]
        live = {folded(other.name) for other in others if other.status != "done"}
        if plan.name and folded(plan.name) in live:
            fix = "Choose another name, or change it with `bide intents edit`."
            raise Conflict(f"There already is an intent called {plan.name!r}.", fix, value=plan.name)
        taken, stem = {folded(other.name) for other in others}, plan.suggested_name()
        numbered = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        name = plan.name or next(each for each in numbered if folded(each) not in taken)
        finished = [
            other for other in others if other.status == "done" and not self.host.store.open_run(other.id)
        ]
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
        text = descriptions.read_back(intent, verb, self.host.now(), finding)
        warnings = [*self.host.warnings(intent), *self._gap_warnings(intent)]
        result: IntentSet = {**self.info(intent), "text": text, "warnings": warnings}
        if asked and "confirm_id" in asked:
            result["text"], result["confirm_id"] = f"{text}\n{asked['text']}", asked["confirm_id"]
        return result

    def _gap_warnings(self, intent: Intent) -> list[str]:
        plan = intent.plan
        if not plan.spend or plan.checks:
            return []
        between = intent.schedule.shortest_gap(self.host.now(), intent.zone)
        if between is None or duration(plan.gap) <= between:
            return []
        return [f"Its spends must be {plan.gap} apart, so some runs will be refused. Change its `gap`."]
