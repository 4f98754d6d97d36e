"""`bide standing`."""

from typing import Annotated

from bide import shapes
from bide.cli.questions import confirm
from bide.cli.run import Run, Yes, argument, group, the_one

Key = Annotated[str, argument("KEY", "As `bide standing ls` shows it.")]
Text = Annotated[str, argument("TEXT", "The instruction.")]


def ls(run: Run) -> None:
    """List the founding and standing instructions."""
    notes = run.client.standing()
    if page := run.page(notes, empty="No standing instructions. Add one with `bide standing add TEXT`."):
        page.rows(((note["key"], "cyan"), note["note"]) for note in notes)


commands = group("Instructions that hold in every conversation.", alone=ls)


@commands.command()
def add(run: Run, text: Text) -> None:
    """Add an instruction. Chat cannot overturn it."""
    note = run.client.add_standing(text)
    run.show(note, f"Added {note['key']}.\n{_rules(note)}")


@commands.command()
def edit(run: Run, key: Key, text: Text) -> None:
    """Reword an instruction."""
    note = run.client.edit_standing(key, text)
    run.show(note, f"Changed {note['key']}.\n{_rules(note)}")


@commands.command()
def rm(run: Run, key: Key, yes: Yes = False) -> None:
    """Remove an instruction."""
    found = [note for note in run.client.standing() if key in (note["key"], note["id"])]
    note = the_one(found, "standing instruction", key, "standing")
    confirm(f"This removes the instruction “{note['note']}”", "Remove it?", yes=yes)
    run.client.remove_standing(key)
    run.show({"removed": note["key"]}, f"Removed {note['key']}.")


def _rules(note: shapes.StandingInfo) -> str:
    found = [f"The wallet enforces it: {rule}." for rule in note["rules"]]
    return "\n".join(found) or "No spending limit was found in it, so the wallet has no rule from it."
