from itertools import islice
from typing import Annotated, Any

from fastapi import Depends, Query
from pydantic import Field

from bide.clock import stamp, zone
from bide.faculties.intents.manager import Manager
from bide.intents import schedule_parser
from bide.intents.descriptions import run_info
from bide.intents.plans import MAX_COUNT, MAX_NAME, MAX_SCRIPT, MAX_TEXT, Plan
from bide.intents.watches import MAX_WATCH
from bide.server.access import Daemon, Talk, Who
from bide.server.api import Body, subject
from bide.shapes.intents import IntentInfo, IntentSet, RunInfo, ScheduleInfo

router = subject("intents")


def _text(description: str, limit: int = schedule_parser.MAX_SCHEDULE) -> str | None:
    return Field(default=None, max_length=limit, description=description)


class IntentRequest(Body):
    """At most one check (watch, script) and one action (notify, think, spend). Null clears a field."""

    name: str | None = _text("Without one, it is named after its text", MAX_NAME)
    schedule: str | None = _text("Such as `every 10m`, `daily 08:00`, `in 3 hours`, a date, or cron")
    timezone: str | None = _text("Without one, the owner's")
    count: int | None = Field(default=None, ge=1, le=MAX_COUNT, description="Ends it after so many more runs")
    until: str | None = _text("Ends it after this day or time, such as `3 march` or `2027-03-05 14:00`")
    watch: str | None = _text("`ETH moves 5%` needs `wallet:read`, `URL changes` `memory:write`", MAX_WATCH)
    network: str | None = _text("For the watch. Without one, the wallet's")
    script: str | None = _text("Python, run in the space. Needs `admin`", MAX_SCRIPT)
    notify: str | None = _text("The words to send", MAX_TEXT)
    think: str | None = _text("A task for the model, which gets the tools of this key's scopes", MAX_TEXT)
    spend: str | None = _text("Such as `swap 10 USDC to ETH`. Needs `wallet:act`", MAX_WATCH)
    may_spend: str | None = _text("The most that a script or a thought may spend in one run", MAX_WATCH)
    total: str | None = _text("The most for all runs together. Without one, ten runs' worth")
    gap: str | None = _text("The least time between two spends")
    grace: str | None = _text("A spend that is later than this is held. Without one, 24h")

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) or getattr(Plan, name) for name in self.model_fields_set}


def _manager(presence: Talk, daemon: Daemon, caller: Who) -> Manager:
    manager = daemon.runtime.automations.manager(presence, caller.scopes, key_id=caller.key_id)
    manager.follow_timezone()
    return manager


Intents = Annotated[Manager, Depends(_manager)]


@router.get("/intents")
def list_intents(manager: Intents) -> list[IntentInfo]:
    """The intents that this key's scopes could have set up, oldest first."""
    return [*map(manager.info, manager.all())]


@router.post("/intents", status_code=201)
def add_intent(body: IntentRequest, manager: Intents) -> IntentSet:
    """Sets one up and reads it back. One that spends raises a hold for its permission."""
    return manager.create(Plan(**body.given()))


@router.get("/intents/{name}")
def get_intent(name: str, manager: Intents) -> IntentInfo:
    """One intent, by its name or id."""
    return manager.info(manager.named(name))


@router.patch("/intents/{name}")
def change_intent(name: str, body: IntentRequest, manager: Intents) -> IntentSet:
    """Changes only the fields that are given. If any differs, a permission to spend is asked for again."""
    return manager.change(manager.named(name), body.given())


@router.delete("/intents/{name}", status_code=204)
def remove_intent(name: str, manager: Intents) -> None:
    """Removes it with its run log and its permission."""
    manager.remove(manager.named(name))


@router.post("/intents/{name}/pause")
def pause_intent(name: str, manager: Intents) -> IntentInfo:
    """Stops its scheduled runs."""
    return manager.info(manager.pause(manager.named(name)))


@router.post("/intents/{name}/resume")
def resume_intent(name: str, manager: Intents) -> IntentSet:
    """Goes on from its next due time, and asks again for a permission that has ended."""
    return manager.resume(manager.named(name))


@router.post("/intents/{name}/run", status_code=202)
def run_intent(name: str, manager: Intents, presence: Talk, daemon: Daemon) -> RunInfo:
    """Starts a run now, beside its schedule. The run log shows how it ends."""
    intent = manager.named(name)
    return run_info(daemon.runtime.automations.run_now(presence, intent), intent)


@router.get("/runs")
def list_runs(
    manager: Intents,
    intent: Annotated[str | None, Query(max_length=MAX_NAME)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> list[RunInfo]:
    """The run log of one intent or of all, the latest first."""
    return [run_info(*entry) for entry in manager.log(intent, limit)]


@router.get("/schedule")
def preview_schedule(
    presence: Talk,
    text: Annotated[str, Query(max_length=schedule_parser.MAX_SCHEDULE)],
    timezone: Annotated[str | None, Query(max_length=100)] = None,
    count: Annotated[int | None, Query(ge=1, le=MAX_COUNT)] = None,
    until: Annotated[str | None, Query(max_length=schedule_parser.MAX_SCHEDULE)] = None,
) -> ScheduleInfo:
    """How a schedule is understood, and its next three times. Saves nothing."""
    now, owners = presence.clock(), presence.memory.settings.timezone
    asked = Plan(schedule=text, timezone=timezone or "", count=count or 0, until=until or "")
    plan, schedule = asked.timed(now, zone(owners), None)
    timezone = plan.timezone or owners
    return {
        "schedule": schedule.text,
        "timezone": timezone,
        "ends_at": schedule.end and stamp(schedule.end),
        "next_runs": [*map(stamp, islice(schedule.after(now, zone(timezone)), 3))],
    }
