"""`bide confirm`: showing a hold and taking the answer. The chat and `bide memory forget` do so too."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from bide.cli.questions import ask, can_ask, require_terminal
from bide.cli.run import Run, Yes, argument, flag, option
from bide.cli.terminal import Cell, Page, counted, local_time, remark
from bide.client import Client
from bide.errors import InvalidRequest
from bide.shapes.holds import AnyHold, Item, choices_heading
from bide.shapes.wallet import Outcome
from bide.text.forms import read_answer


def confirm(
    run: Run,
    id: Annotated[str | None, argument("ID", "Without one, shows what waits.")] = None,
    deny: Annotated[bool, flag("Say no.", "--deny")] = False,
    also: Annotated[list[int] | None, option("N", "A choice to take in. May be repeated.")] = None,
    yes: Yes = False,
) -> None:
    """Say yes to what is held, or no.

    A payment, an intent's permission, a tool's call and a list of what to forget all wait here.
    """
    client = run.client
    if id is None and (yes or also):
        raise InvalidRequest("A yes is to one hold.", "Name it by its ID. `bide confirm` lists them.")
    waiting = client.holds.list() if id is None else []
    if deny and len(waiting) > 1:
        raise InvalidRequest(
            f"{len(waiting)} holds are open.", "Name one by its ID. `bide confirm` lists them."
        )
    if deny and waiting:
        id = waiting[0]["id"]
    if id is not None:
        outcome = (
            client.holds.answer(id, approve=False) if deny else _approve(client, id, also or (), yes=yes)
        )
        run.show(outcome, outcome["text"])
    elif waiting and can_ask() and not run.json:
        for hold in waiting:
            if outcome := put_to_owner(client, hold):
                run.show(outcome, outcome["text"])
    else:
        run.show(waiting, write_holds)
        if waiting:
            remark("Nothing was answered. Say yes with `bide confirm ID`, or no with --deny.")


def write_holds(page: Page, holds: Sequence[AnyHold]) -> None:
    for hold in holds:
        page.heading(hold["id"], f"expires {local_time(hold['expires_at'] or hold['created_at'])}")
        _write_action(page, hold)
    if not holds:
        page.text("Nothing waits for your answer.")


def put_to_owner(client: Client, hold: AnyHold) -> Outcome | None:
    """Shows the hold and asks. Returns None if the owner leaves it waiting."""
    write_holds(Page(), [hold])
    answer = _asked(hold, "Yes, no, or Enter for later?")
    return answer and client.holds.answer(hold["id"], approve=answer[0], also=answer[1])


def ask_to_forget(client: Client, key: str | None, about: str | None, *, yes: bool) -> Outcome:
    """Shows what would go and asks. Whatever else happens, the list is not left waiting."""
    hold, answer = client.holds.forgetting(key, about=about), None
    try:
        _write_action(Page(sys.stderr), hold)
        require_terminal("This erases what is listed.", yes=yes)
        answer = (True, list[int]()) if yes else _asked(hold, "Forget it? [y/N]")
    finally:
        approve, also = answer or (False, [])
        outcome = client.holds.answer(hold["id"], approve=approve, also=also)
    if not approve:
        remark("Nothing was changed.")
        raise typer.Exit(1)
    return outcome


def _approve(client: Client, id: str, also: Sequence[int], *, yes: bool) -> Outcome:
    """A payment's id came with its words. A list is shown first, since nobody else may have shown it."""
    waiting = [] if yes or id.startswith("pay_") else client.holds.list()
    if listed := next((hold for hold in waiting if hold["id"] == id), None):
        _write_action(Page(sys.stderr), listed)
        require_terminal("This says yes to what is listed.", yes=False)
        if (answer := _asked(listed, "Yes, no, or Enter for later?")) is None:
            raise typer.Exit(1)
        return client.holds.answer(id, approve=answer[0], also=[*also, *answer[1]])
    return client.holds.answer(id, approve=True, also=also)


def _asked(hold: AnyHold, question: str) -> tuple[bool, list[int]] | None:
    choices = len(hold.get("choices", ()))
    while said := ask(question):
        answer = read_answer(said, choices)
        if answer and all(1 <= number <= choices for number in answer[1]):
            return answer
        remark("Type yes or no" + (f", or yes with numbers from 1 to {choices}." if choices else "."))
    return None


def _write_action(page: Page, hold: AnyHold) -> None:
    page.text(hold["summary"], indent=2)
    page.text(hold["reason"] or "", "dim", indent=2)
    if "items" not in hold:
        return
    page.rows((("-", *_cells(item)) for item in hold["items"]), indent=2)
    if hold["choices"]:
        page.text(choices_heading(hold["kind"]), indent=2)
    for number, choice in enumerate(hold["choices"], 1):
        page.rows([((f"{number}.", "cyan"), *_cells(choice))], indent=2)
        page.rows((("+", *_cells(item)) for item in choice["along"]), indent=6)


def _cells(item: Item) -> tuple[Cell, Cell]:
    return (item["label"], "dim"), item["text"]


def holds_waiting(count: int) -> str:
    return f"{counted(count, 'hold')} waiting for `bide confirm`"
