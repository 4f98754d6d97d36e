"""What commands are made of: their parameters, their groups, and the `Run` that each is handed."""

import os
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from bide.cli.connection import Connection
from bide.cli.terminal import Page, print_json, tell
from bide.client import Client
from bide.errors import InvalidRequest, NotFound

T = TypeVar("T")


def argument(metavar: str, help: str) -> Any:
    # The command that opens a path says what is wrong with it, and how to mend that.
    return typer.Argument(metavar=metavar, help=help, readable=False)


def option(metavar: str, help: str, *names: str, min: int | None = None, max: int | None = None) -> Any:
    """An option that takes a value. Without `names`, it is named after its parameter."""
    return typer.Option(*names, metavar=metavar, help=help, min=min, max=max)


def flag(help: str, *names: str) -> Any:
    """An option that takes no value. Without `names`, it has a --no- form too."""
    return typer.Option(*names, help=help)


Yes = Annotated[bool, flag("Do not ask first.", "--yes", "-y")]


class Run(typer.Context):
    """`meta` is shared from `bide` down to the subcommand, so an option counts wherever it stands."""

    @property
    def json(self) -> bool:
        return self.meta.get("json", False)

    @property
    def connection(self) -> Connection:
        if "connection" not in self.meta:
            named = self.meta.get("presence", os.environ.get("BIDE_PRESENCE") or None)
            self.meta["connection"] = Connection(named)
        return self.meta["connection"]

    @property
    def client(self) -> Client:
        return self.connection.client()

    def page(self, result: object, *, empty: str = "") -> Page | None:
        """Returns the page on which to put the result into words, unless JSON or `empty` has said it."""
        if self.json:
            print_json(result)
        elif empty and not result:
            tell(empty)
        else:
            return Page()
        return None

    def show(self, result: T, words: str | Callable[[Page, T], object], *, empty: str = "") -> None:
        """Prints the result as JSON if that was asked for, and otherwise in words, or else says `empty`."""
        if page := self.page(result, empty=empty):
            if isinstance(words, str):
                page.text(words)
            else:
                words(page, result)


def group(summary: str, *, alone: Callable[[Run], object] | None = None) -> typer.Typer:
    """A group of commands. `alone` is its first, which its name by itself runs in place of its help."""
    commands = typer.Typer(help=summary, subcommand_metavar="[COMMAND]")

    def by_itself(run: Run) -> None:
        if run.invoked_subcommand is not None:
            return
        if alone:
            alone(run)
        else:
            print(run.get_help())

    commands.callback(invoke_without_command=True)(by_itself)
    if alone:
        commands.command()(alone)
    return commands


def the_one(found: list[T], noun: str, name: str, group: str) -> T:
    """`found` is all that the owner may have meant by `name`, of what `bide GROUP ls` lists."""
    if len(found) > 1:
        raise InvalidRequest(
            f"More than one {noun} is called {name!r}.", f"Give the id from `bide {group} ls`."
        )
    if not found:
        raise NotFound(f"There is no {noun} {name!r}.", f"`bide {group} ls` lists them.")
    return found[0]
