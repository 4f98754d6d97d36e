"""`bide intents`."""

import re
import sys
import time
from datetime import datetime
from importlib.util import decode_source
from typing import Annotated, Any, cast, get_args
from zoneinfo import ZoneInfo

import typer

from bide.cli.files import read_start
from bide.cli.questions import confirm
from bide.cli.run import Run, Yes, argument, group, option
from bide.cli.terminal import Cell, Meter, Page, Style, counted, local_time, shorten
from bide.errors import InvalidRequest, TooLarge
from bide.shapes.intents import IntentFields, IntentInfo, IntentSet, OpenStatus, RunInfo
from bide.text.decode import UTF8, encoding_of

_SCRIPT_BYTES = 400_000
_STYLES: dict[str, Style] = {
    "quiet": "dim",
    "failed": "red",
    "refused": "red",
    "missed": "yellow",
    "held": "yellow",
}


Name = Annotated[str, argument("NAME", "The intent's name.")]
Schedule = Annotated[
    str | None, option("S", "'every 10m', 'daily 08:00', 'weekdays 09:30', 'in 3 hours', a date, or cron.")
]
Notify = Annotated[str | None, option("TEXT", "Action: send you these words.")]
Think = Annotated[str | None, option("TEXT", "Action: have the model do this task.")]
Spend = Annotated[str | None, option("TEXT", "Action: such as 'swap 10 USDC to ETH'.")]
Watch = Annotated[str | None, option("TEXT", "Check: such as 'ETH moves 5%' or 'URL changes'.")]
Script = Annotated[str | None, option("FILE", "Check: Python to run in the space. - reads standard input.")]
MaySpend = Annotated[str | None, option("TEXT", "The most that a script or a thought may spend in a run.")]
Total = Annotated[str | None, option("AMOUNT", "The most for all runs. Without it, ten runs' worth.")]
Gap = Annotated[str | None, option("TIME", "The least time between two spends.")]
Grace = Annotated[str | None, option("TIME", "A spend later than this is held. Without it, 24h.")]
Count = Annotated[str | None, option("N", "End the series after so many more runs.")]
Until = Annotated[str | None, option("DATE", "End the series after this day or time, such as '3 march'.")]
Timezone = Annotated[str | None, option("ZONE", "Such as Europe/Madrid. Without it, yours.")]
Network = Annotated[str | None, option("NAME", "For the watch. Without it, the wallet's.")]


def ls(run: Run) -> None:
    """List the intents, each with its next run."""
    intents = run.client.intents.all()
    if page := run.page(intents, empty="No intents. Ask for one in chat, or see `bide intents add --help`."):
        page.rows(((intent["name"], "cyan"), intent["summary"], _standing(intent)) for intent in intents)


commands = group("Reminders, watches and routines that run between messages.", alone=ls)


@commands.command()
def add(
    run: Run,
    name: Name,
    schedule: Schedule = None,
    notify: Notify = None,
    think: Think = None,
    spend: Spend = None,
    watch: Watch = None,
    script: Script = None,
    may_spend: MaySpend = None,
    total: Total = None,
    gap: Gap = None,
    grace: Grace = None,
    count: Count = None,
    until: Until = None,
    timezone: Timezone = None,
    network: Network = None,
) -> None:
    """Set one up: a schedule, an optional check and an action.

    \b
    bide intents add stretch --schedule 'weekdays 15:00' --notify 'Stretch.'
    bide intents add pills --schedule 'daily 09:00' --count 5 --notify 'Take your pills.'
    bide intents add eth --watch 'ETH moves 5%'
    bide intents add saving --schedule 'every monday 09:00' --spend 'swap 10 USDC to ETH'
    """
    run.show(run.client.intents.add(**_fields(run, name)), _write_set)


@commands.command()
def show(run: Run, name: Name) -> None:
    """Show one intent in full, with its script and its permission."""
    run.show(run.client.intents.get(name), _write_one)


@commands.command()
def edit(
    run: Run,
    name: Name,
    schedule: Schedule = None,
    notify: Notify = None,
    think: Think = None,
    spend: Spend = None,
    watch: Watch = None,
    script: Script = None,
    may_spend: MaySpend = None,
    total: Total = None,
    gap: Gap = None,
    grace: Grace = None,
    count: Count = None,
    until: Until = None,
    timezone: Timezone = None,
    network: Network = None,
    rename: Annotated[str | None, option("NAME", "Its new name.")] = None,
) -> None:
    """Change the options given. An empty value clears one. A change asks again for permission to spend."""
    changes = _fields(run, rename)
    if not changes:
        raise InvalidRequest("Nothing was given to change.", "See `bide intents edit --help`.")
    run.show(run.client.intents.edit(name, **changes), _write_set)


@commands.command()
def pause(run: Run, name: Name) -> None:
    """Stop its scheduled runs."""
    intent = run.client.intents.pause(name)
    run.show(intent, f"“{intent['name']}” is {intent['status']}.")


@commands.command()
def resume(run: Run, name: Name) -> None:
    """Go on from its next due time."""
    run.show(run.client.intents.resume(name), _write_set)


@commands.command("run")
def run_now(run: Run, name: Name, yes: Yes = False) -> None:
    """Run it now, and wait for the result. Its schedule stays as it is."""
    fields = run.client.intents.get(name)["fields"]
    if spending := fields.get("spend") or fields.get("may_spend"):
        confirm(f"This run may {spending}, for good.", "Run it?", yes=yes)
    entry = run.client.intents.run(name)
    with Meter() as meter:
        while entry["status"] in get_args(OpenStatus):
            if sys.stderr.isatty():
                meter.update(entry["status"].capitalize())
            time.sleep(0.2)
            entries = run.client.intents.log(name, limit=100)
            entry = next((each for each in entries if each["id"] == entry["id"]), entries[0])
    run.show(entry, f"{entry['status'].capitalize()}. {entry['detail']}".strip())
    if entry["status"] in ("failed", "refused"):
        raise typer.Exit(1)


@commands.command()
def log(
    run: Run,
    name: Annotated[str | None, argument("NAME", "Without it, all intents.")] = None,
    limit: Annotated[int, option("N", "How many entries.")] = 30,
) -> None:
    """Show the latest runs."""
    entries = run.client.intents.log(name, limit=limit)
    if page := run.page(entries, empty="No runs yet."):
        page.rows(map(_log_row, reversed(entries)))


@commands.command()
def rm(run: Run, name: Name, yes: Yes = False) -> None:
    """Remove an intent, with its run log."""
    intent = run.client.intents.get(name)
    confirm(f"This removes “{intent['name']}”. {intent['summary']}.", "Remove it?", yes=yes)
    run.client.intents.remove(intent["id"])
    run.show({"removed": intent["name"]}, f"Removed “{intent['name']}”.")


def _fields(run: Run, name: str | None) -> IntentFields:
    """The options that were given. Each is named after its field."""
    options = {**run.params, "name": name}
    given: dict[str, Any] = {
        field: value for field in IntentFields.__annotations__ if (value := options[field]) is not None
    }
    if count := given.get("count"):
        if not re.fullmatch(r"0*[1-9][0-9]{0,8}", count):
            raise InvalidRequest(
                f"--count takes a number of runs, not {count!r}.", "Write it like --count 5."
            )
        given["count"] = int(count)
    elif count == "":
        given["count"] = None
    return cast(IntentFields, given | ({"script": _source(given["script"])} if given.get("script") else {}))


def _source(path: str) -> str:
    content = read_start(path, _SCRIPT_BYTES + 1)
    if len(content) > _SCRIPT_BYTES:
        raise TooLarge(f"{path} is too long for a script.", "The limit is 100,000 characters.")
    try:
        encoding = encoding_of(content, code_pages=False)
        return decode_source(content if encoding == UTF8 else content.decode(encoding).encode())
    except (SyntaxError, UnicodeError, LookupError):
        raise InvalidRequest(
            f"{path} is not UTF-8, and does not name its encoding.", "Save it as UTF-8, as Python expects."
        ) from None


def _when(moment: str, intent: IntentInfo) -> str:
    return f"{datetime.fromisoformat(moment).astimezone(ZoneInfo(intent['timezone'])):%a %Y-%m-%d %H:%M}"


def _standing(intent: IntentInfo) -> Cell:
    if intent["status"] != "active":
        return f"{intent['status']}{f': {reason}' if (reason := intent['reason']) else ''}", "yellow"
    if (permission := intent["permission"]) and permission["status"] != "granted":
        fix = "bide confirm" if permission["status"] == "asked" else "bide intents resume"
        return f"has no permission to spend yet (`{fix}`)", "yellow"
    coming = f"next {_when(intent['next_runs'][0], intent)}"
    return (
        (f"{counted(intent['failures'], 'failure')}, {coming}", "red")
        if intent["failures"]
        else (coming, "dim")
    )


def _write_set(page: Page, intent: IntentSet) -> None:
    page.text(intent["text"])
    page.warn(intent["warnings"])


def _write_one(page: Page, intent: IntentInfo) -> None:
    fields, permission, last = intent["fields"], intent["permission"], intent["last_run"]
    page.heading(intent["name"], intent["summary"])
    rows: dict[str, Cell | None] = {
        "status": _standing(intent),
        **{
            name.replace("_", " "): str(text)
            for name, text in fields.items()
            if name not in ("name", "script")
        },
        "timezone": intent["timezone"],
        "next runs": ", ".join(_when(moment, intent) for moment in intent["next_runs"]),
        "ends": intent["ends_at"] and _when(intent["ends_at"], intent),
        "runs": f"{intent['runs']:,}, and {intent['missed']:,} missed",
        "last run": last and f"{_when(last['at'], intent)} {last['status']} {shorten(last['detail'], 200)}",
        "notes read": ", ".join(intent["notes"]),
        "permission": permission
        and f"{permission['status']}, {permission['spent']} of {permission['total']} spent",
    }
    page.facts(rows)
    if script := fields.get("script"):
        page.heading("Script")
        page.text(script.rstrip())


def _log_row(entry: RunInfo) -> list[Cell]:
    repeats = f" ×{entry['count']:,}" if entry["count"] > 1 else ""
    status: Cell = (f"{entry['status']}{repeats}", _STYLES.get(entry["status"], "green"))
    return [(local_time(entry["at"]), "dim"), (entry["intent"], "cyan"), status, entry["detail"]]
