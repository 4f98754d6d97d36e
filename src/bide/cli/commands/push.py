"""`bide push`."""

from typing import Annotated

import typer

from bide.cli.questions import confirm, read_secret
from bide.cli.run import Run, Yes, argument, flag, group, option, the_one
from bide.cli.terminal import Cell, local_time, remark
from bide.errors import InvalidRequest
from bide.shapes.space import PushTarget

_WHICH = "Its id or name, as `bide push ls` shows it."


def ls(run: Run) -> None:
    """List the services, without their URLs."""
    targets = run.client.push.all()
    if page := run.page(targets, empty="No push is set. Add a service with `bide push add URL`."):
        page.rows(map(_row, targets))


commands = group("Send messages and holds on to your phone, chat or mail.", alone=ls)


@commands.command()
def add(
    run: Run,
    url: Annotated[str | None, argument("URL", "An Apprise URL, like ntfys://ntfy.sh/TOPIC.")] = None,
    name: Annotated[str | None, option("TEXT", "What to call it.")] = None,
    brief: Annotated[bool, flag("Send that there is a message, not its words.", "--brief")] = False,
    untested: Annotated[bool, flag("Send no trial message.", "--no-test")] = False,
) -> None:
    """Add a service, and send it a trial message.

    Without URL it is asked for, or read from standard input, and so stays out of your shell's history.
    """
    target = run.client.push.add(url or read_secret("Apprise URL:"), name=name, brief=brief)
    error = None if untested else run.client.push.test(target["id"])["error"]
    outcome = "" if untested or error else " A trial message was sent."
    run.show(_find(run, target["id"]), f"Added {_label(target)}.{outcome}")
    if error:
        remark(f"{error} If the URL is wrong, `bide push rm {target['id']}` removes it.", "yellow")


@commands.command("test")
def try_out(run: Run, id: Annotated[str | None, argument("ID", _WHICH)] = None) -> None:
    """Send a trial message to one service, or to each."""
    targets = [_find(run, id)] if id else run.client.push.all()
    if not targets:
        raise InvalidRequest("No push is set.", "Add a service with `bide push add URL`.")
    trials = [{"id": target["id"], **run.client.push.test(target["id"])} for target in targets]
    lines = [
        trial["error"] or f"Sent to {_label(target)}." for target, trial in zip(targets, trials, strict=True)
    ]
    run.show(trials, "\n".join(map(str, lines)))
    raise typer.Exit(0 if all(trial["delivered"] for trial in trials) else 1)


@commands.command()
def rm(run: Run, id: Annotated[str, argument("ID", _WHICH)], yes: Yes = False) -> None:
    """Remove a service."""
    target = _find(run, id)
    confirm(f"Nothing more is sent to {_label(target)}, and its URL is erased.", "Remove it?", yes=yes)
    run.client.push.remove(target["id"])
    run.show({"removed": target["id"]}, f"Removed {_label(target)}.")


def _find(run: Run, which: str) -> PushTarget:
    targets = run.client.push.all()
    found = [target for target in targets if target["id"] == which] or [
        target for target in targets if (target["name"] or target["service"]).casefold() == which.casefold()
    ]
    return the_one(found, "push service", which, "push")


def _label(target: PushTarget) -> str:
    return f"{target['name'] or target['service']} ({target['id']})"


def _row(target: PushTarget) -> list[Cell]:
    sent = f"last sent {local_time(target['sent_at'])}" if target["sent_at"] else "nothing sent yet"
    return [
        (target["id"], "cyan"),
        (target["name"] or "", "bold"),
        target["service"] + (", brief" if target["brief"] else ""),
        (sent, "dim"),
        f"{target['waiting']} waiting" if target["waiting"] else "",
        (target["error"] or "", "yellow"),
    ]
