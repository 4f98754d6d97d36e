"""`bide thread`."""

from typing import Annotated

from bide.cli.chat.exchange import is_guests, mark, with_files
from bide.cli.notes import write_noted
from bide.cli.questions import confirm
from bide.cli.run import Run, Yes, argument, group, option
from bide.cli.terminal import local_time


def show(
    run: Run,
    limit: Annotated[int, option("N", "How many turns.", "--limit", "-n", min=1)] = 20,
    before: Annotated[str | None, option("ID", "Only turns before this one.")] = None,
) -> None:
    """Show the latest turns of the conversation."""
    turns = run.client.thread(limit=limit, before=before)
    if page := run.page(turns):
        name = run.client.me()["name"]
        for turn in turns:
            sender = f"A guest ({turn['origin'].partition(':')[2]})" if is_guests(turn) else "You"
            page.heading(sender if turn["role"] == "user" else name, local_time(turn["at"]))
            if turn["used"]:
                page.text("used " + ", ".join(use["tool"] for use in turn["used"]), "dim", indent=2)
            page.text(with_files(turn), indent=2)
            if "noted" in turn:
                write_noted(page, turn["noted"], indent=2)
            if lack := mark(turn):
                page.text(lack, "yellow", indent=2)
        if not turns:
            page.text("Nothing earlier." if before else "The thread is empty. `bide` opens the chat.")
        elif len(turns) == limit:
            page.text()
            page.offer("Earlier:", f"bide thread show --before {turns[0]['id']}")


commands = group("The conversation so far.", alone=show)


@commands.command()
def undo(
    run: Run,
    id: Annotated[str | None, argument("ID", "A message, from `bide thread --json`.")] = None,
) -> None:
    """Take back what your last message did to memory.

    Its notes go to the bin, and those that it replaced come back. Each further use goes one message back.
    """
    result = run.client.undo_turn(id)
    run.show(result, result["text"])


@commands.command()
def clear(run: Run, yes: Yes = False) -> None:
    """Delete the conversation and keep the notes."""
    name = run.client.me()["name"]
    confirm(f"This deletes your whole conversation with {name}. The notes stay.", "Clear it?", yes=yes)
    run.client.clear_thread()
    run.show({"cleared": True}, "The thread is cleared. The notes are as they were.")
