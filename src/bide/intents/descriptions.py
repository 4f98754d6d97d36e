"""Intents and runs in words and as JSON. Pure."""

from dataclasses import asdict
from datetime import datetime, tzinfo
from itertools import islice
from typing import cast

from bide.clock import stamp
from bide.intents.plans import Plan
from bide.intents.store import Intent, Run
from bide.shapes.intents import IntentFields, IntentInfo, RunInfo
from bide.shapes.wallet import PermissionInfo

_SUMMED_UP = 200
"""The most characters of its text that a summary quotes."""


def when(moment: datetime, zone: tzinfo, now: datetime) -> str:
    local = moment.astimezone(zone)
    year = "" if local.year == now.astimezone(zone).year else f" {local.year}"
    return f"{local:%a} {local.day} {local:%b}{year} {local:%H:%M}"


def clipped(text: str, length: int) -> str:
    """On one line."""
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length - 1].rstrip()}…"


def times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def next_runs(intent: Intent) -> list[datetime]:
    if intent.status != "active" or intent.next_at is None:
        return []
    return [intent.next_at, *islice(intent.schedule.after(intent.next_at, intent.zone), 2)]


def summary(intent: Intent, now: datetime) -> str:
    plan, first = intent.plan, intent.schedule.first
    timing = f"on {when(first, intent.zone, now)}" if intent.schedule.once and first else intent.schedule.text
    if intent.schedule.crons == (timing,):
        timing = f"at cron {timing}"
    if intent.schedule.end:
        timing += f" until {when(intent.schedule.end, intent.zone, now)}"
    if plan.timezone:
        timing += f" in {plan.timezone}"
    action = (
        (plan.notify and f"tell you “{clipped(plan.notify, _SUMMED_UP)}”")
        or (plan.think and f"think about “{clipped(plan.think, _SUMMED_UP)}”")
        or plan.spend
    )
    if watch := plan.watched:
        condition = str(watch).replace(" above ", " goes above ").replace(" below ", " goes below ")
        timing, work = f"when the {condition} (checked {timing})", action or "tell you"
    elif plan.page:
        timing, work = f"when {plan.page} (checked {timing})", action or "tell you"
    elif plan.script:
        work = f"run a script, and if it prints anything, {action}" if action else "run a script"
    else:
        work = action
    allowed = f" (may {plan.may_spend})" if plan.may_spend else ""
    return f"{timing[0].upper()}{timing[1:]}: {work}{allowed}"


def is_told_whole(plan: Plan) -> bool:
    """Says whether its summary is enough to set it up again."""
    return not plan.script and len(plan.notify or plan.think) <= _SUMMED_UP


def read_back(intent: Intent, verb: str, now: datetime, finding: str) -> str:
    lines = [f"{verb} “{intent.name}”. {summary(intent, now)}.", finding]
    if intent.status == "paused":
        lines.append("It is paused.")
    elif intent.schedule.once:
        lines.append("" if intent.plan.timezone else f"Time zone: {intent.timezone}.")
    else:
        coming = ", ".join(when(due, intent.zone, now) for due in next_runs(intent))
        lines.append(f"Next runs: {coming} ({intent.timezone}).")
        lines.append(f"It runs {times(intent.count_left(now))} from now." if intent.plan.count else "")
    return " ".join(filter(None, lines))


def listed(intent: Intent, now: datetime) -> str:
    if coming := next_runs(intent):
        standing = "" if intent.schedule.once else f"Next: {when(coming[0], intent.zone, now)}."
    else:
        standing = f"{intent.status.capitalize()}. {intent.reason or ''}"
    return f"“{intent.name}”. {summary(intent, now)}. {standing}".strip()


def run_line(run: Run, intent: Intent, now: datetime, length: int) -> str:
    counted = {
        "quiet": f"checked {times(run.count)} with nothing to report",
        "missed": f"missed {times(run.count)}",
    }
    what = f"{when(run.at, intent.zone, now)}, intent “{intent.name}” {counted.get(run.status, run.status)}"
    return f"{what}: {clipped(run.detail, length)}" if run.detail else f"{what}."


def run_info(run: Run, intent: Intent) -> RunInfo:
    return {
        "id": run.id,
        "intent": intent.name,
        "status": run.status,
        "at": stamp(run.at),
        "count": run.count,
        "detail": run.detail,
    }


def intent_info(
    intent: Intent, last: Run | None, permission: PermissionInfo | None, now: datetime
) -> IntentInfo:
    fields = asdict(intent.plan) | {"count": intent.count_left(now)}
    return {
        "id": intent.id,
        "name": intent.name,
        "status": intent.status,
        "reason": intent.reason,
        "summary": summary(intent, now),
        "fields": cast(IntentFields, {name: value for name, value in fields.items() if value}),
        "timezone": intent.timezone,
        "ends_at": intent.schedule.end and stamp(intent.schedule.end),
        "next_runs": [*map(stamp, next_runs(intent))],
        "last_run": last and run_info(last, intent),
        "runs": intent.runs,
        "missed": intent.missed,
        "failures": intent.failures,
        "notes": [*intent.notes],
        "permission": permission,
        "created_at": stamp(intent.created_at),
    }
