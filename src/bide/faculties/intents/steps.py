"""The steps of a run that touch only the database. Each is taken inside `Store.changing`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from bide.errors import BideError, BudgetSpent, ChainFailed, DownloadFailed, RateLimited, RouteFailed
from bide.faculties.intents.host import Host
from bide.intents.descriptions import times, when
from bide.intents.store import Intent, Run
from bide.loop.outside import A_GUEST, marked
from bide.shapes.intents import RunStatus
from bide.shapes.wallet import PermissionInfo

MAX_NOTES = 20
"""Kept from fading for one intent."""
PATIENCE = 3
"""Failures of a node, a page or a route before the owner is told, while the next try is soon."""
NOTE_GONE = "A note that it reads has been forgotten."
NOTE_CHANGED = "A note that it reads has changed, so its permission to spend is withdrawn."
_PASSING = (ChainFailed, DownloadFailed, RouteFailed, RateLimited)
_SOON = timedelta(hours=1)
_PUNCTUAL = timedelta(minutes=5)


@dataclass
class Steps:
    host: Host
    intent: Intent
    read: Sequence[str] = ()
    """The sources of the outside text that its thinking has read."""

    def __post_init__(self) -> None:
        self.store, self.now = self.host.store, self.host.now()

    @property
    def sources(self) -> list[str]:
        return [*self.host.sources(self.intent), *self.read, *[A_GUEST] * self.intent.is_a_guests]

    def act(self, run: Run) -> None:
        """Takes the action of an intent whose check has fired, or begins it."""
        plan = self.intent.plan
        if plan.think:
            self.think(run, plan.think)
        elif plan.spend:
            run.status = "spending" if run.status == "checking" else "waiting"
            self.store.save_run(run)
        else:
            run.detail = notice(self.intent, run.detail, run.due_at, self.now)
            self.tell(run.detail, f"{run.id}-said", "watch" if plan.checks else "reminder")
            self.end(run, "notified")

    def think(self, run: Run, task: str) -> None:
        run.status, run.task = "thinking", task
        run.detail = marked(run.detail) if self.host.sources(self.intent) else run.detail
        self.store.save_run(run)
        intent, acts = self.intent, bool(self.intent.plan.may_spend)
        self.host.presence.rouse("wakeup", run.id, scopes=intent.scopes, allow_act=acts, intent_id=intent.id)

    def end(self, run: Run, status: RunStatus, more: str = "") -> None:
        self.intent.failures, self.intent.noticed = 0, False
        self._close(run, status, more)

    def end_quietly(self, run: Run) -> None:
        if run.due_at is None:
            self.end(run, "quiet")
        else:
            self.store.unlog(self.intent, run)
            count_quiet(self.intent, run.detail)

    def fail(self, run: Run, error: BideError, status: RunStatus = "failed", *, always: bool = False) -> None:
        """The owner is told once for a row of failures, or `always` where silence would hide something."""
        intent, finding = self.intent, run.detail
        if run.due_at:
            intent.failures += 1
            # A spent budget costs nothing to look at, and is new at midnight.
            if intent.next_at and intent.failures > 1 and not isinstance(error, BudgetSpent):
                later = intent.schedule.backed_off(self.now, intent.zone, intent.failures)
                intent.next_at = later or intent.next_at
        soon = intent.next_at and intent.next_at - self.now <= _SOON
        passing = isinstance(error, _PASSING) and intent.failures < PATIENCE
        if always or (run.due_at and not intent.noticed and not (passing and soon)):
            intent.noticed = intent.noticed or not always
            coming = intent.status == "active" and intent.next_at
            again = f"Its next run is {when(coming, intent.zone, self.now)}." if coming else ""
            verb = "was refused" if status == "refused" else "failed"
            self.tell(
                joined(finding, f"The intent “{intent.name}” {verb}. {error}", again), f"{run.id}-failed"
            )
        self._close(run, status, str(error))

    def miss(self, count: int, why: str) -> None:
        intent = self.intent
        intent.missed += count
        self.store.count_missed(intent.presence_id, count)
        entry = Run.of(intent, f"missed{intent.missed}", "missed", self.now, count=count, detail=why)
        self.store.log(intent, entry)
        if intent.plan.spend and not intent.plan.checks:
            skipped = f"The intent “{intent.name}” ({intent.plan.spend}) was skipped {times(count)}."
            self.tell(f"{skipped} {why}", entry.id)

    def pause(self, reason: str) -> None:
        intent = self.intent
        if intent.status == "active":
            intent.status, intent.reason = "paused", reason
            fix = "`bide intents resume` starts it again."
            self.tell(f"The intent “{intent.name}” is paused. {reason} {fix}", None)
            self.host.announce(intent.id, "paused")

    def rely_on(self, key: str, read: str) -> bool:
        """Records what it read in a note. False if a change there has ended its permission to spend."""
        intent = self.intent
        earlier = intent.notes.pop(key, "")
        intent.notes[key] = digest(read)
        if len(intent.notes) > MAX_NOTES:
            intent.notes = dict([*intent.notes.items()][-MAX_NOTES:])
            self.host.release(intent.id)
        if not earlier:
            for kept in intent.notes:
                self.host.keep(intent.id, kept)
        elif earlier != digest(read) and intent.plan.spending:
            self.host.withdraw_permission(intent.id)
            self.pause(NOTE_CHANGED)
            return False
        return True

    def tell(self, text: str, id: str | None, cause: str = "intent") -> None:
        self.host.tell(text, cause, id, self.sources)

    def _close(self, run: Run, status: RunStatus, more: str) -> None:
        run.status, run.at, run.task, run.detail = status, self.now, "", joined(run.detail, more)
        if self.sources:
            run.detail = marked(run.detail)
        self.store.save_run(run)
        self.host.announce(self.intent.id, status)


def notice(intent: Intent, finding: str, due: datetime | None, now: datetime) -> str:
    """What an intent that notifies tells the owner."""
    if due and not intent.plan.checks and now - due > _PUNCTUAL:
        finding = f"(This was due {when(due, intent.zone, now)}.)"
    return joined(intent.plan.notify, finding)


def count_quiet(intent: Intent, detail: str) -> None:
    intent.quiet += 1
    intent.quiet_detail, intent.failures, intent.noticed = detail, 0, False


def used_up(permission: PermissionInfo) -> bool:
    """Whether its total has no room for another whole run."""
    amounts = (permission["spent"], permission["per_run"], permission["total"])
    spent, per_run, total = (Decimal(amount.split()[0]) for amount in amounts)
    return spent + per_run > total


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def joined(*pieces: str) -> str:
    return "\n".join(filter(None, pieces))
