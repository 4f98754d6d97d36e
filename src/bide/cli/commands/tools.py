"""`bide tools`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from bide.cli.questions import ask_secret, can_ask, confirm
from bide.cli.run import Run, Yes, argument, flag, group, option, the_one
from bide.cli.terminal import Cell, Page, complain, counted
from bide.errors import InvalidRequest
from bide.shapes.tools import OutsideTool, ToolServer

Name = Annotated[str, argument("NAME", "The server, as `bide tools ls` shows it.")]


def ls(run: Run) -> None:
    """List the servers and their tools."""
    run.show(run.client.tools.all(), _write)


commands = group("Give the presence the tools of MCP servers.", alone=ls)


@commands.command()
def add(
    run: Run,
    name: Annotated[str | None, argument("NAME", "What to call the server.")] = None,
    command: Annotated[list[str] | None, argument("-- COMMAND...", "What starts it.")] = None,
    url: Annotated[str | None, option("URL", "Where it is, in place of a command.")] = None,
    file: Annotated[str | None, option("FILE", "Add those of an mcpServers JSON, or of -.", "--from")] = None,
    env: Annotated[list[str] | None, option("NAME[=VALUE]", "A variable for the command.")] = None,
    header: Annotated[list[str] | None, option("NAME[:VALUE]", "A header for the URL.")] = None,
    trust: Annotated[bool, flag("Allow all of its present tools.", "--trust")] = False,
    yes: Yes = False,
) -> None:
    """Add a server. A command runs as you, outside the sandbox.

    A variable without a value is taken from your environment. Otherwise a missing value is asked for, and so
    stays out of your shell's history.
    """
    from bide.cli import mcp_config

    if file and not (command or url or env or header):
        entries = mcp_config.entries(file, name)
    elif name and (command or url) and not file:
        entries: dict[str, Any] = {mcp_config.plain_name(name): {}}
    else:
        fix = "Write `bide tools add NAME -- COMMAND...`, `NAME --url URL`, or `--from FILE` by itself."
        raise InvalidRequest("Say which server to add.", fix)
    typed = {
        "command": [*(command or ())],
        "url": url,
        "env": _values(env, "="),
        "headers": _values(header, ":"),
    }
    taken = sorted(entries.keys() & {server["name"] for server in run.client.tools.all()})
    if taken:
        confirm(f"This replaces {', '.join(taken)}, and what you allowed.", "Replace?", yes=yes)
    added: list[ToolServer] = []
    for each, entry in entries.items():
        try:
            launch = _here(run, mcp_config.launch(each, entry) if file else typed)
            added.append(run.client.tools.add(each, trust=trust, replace=each in taken, **launch))
        except InvalidRequest as error:
            complain(error)
    if added or not entries:
        run.show(added, _write)
    raise typer.Exit(0 if len(added) == len(entries) else 1)


@commands.command("test")
def try_out(run: Run, name: Name) -> None:
    """Reach a server now, and list its tools afresh."""
    server = run.client.tools.test(name)
    if page := run.page(server):
        _write(page, [server])
    raise typer.Exit(1 if server["error"] else 0)


@commands.command()
def hold(run: Run, name: Name) -> None:
    """Hold each call of a server's tools again."""
    run.show(run.client.tools.set_allowed(name, []), f"Each call of {name}'s tools waits for your yes.")


@commands.command()
def rm(run: Run, name: Name, yes: Yes = False) -> None:
    """Remove a server."""
    the_one([each for each in run.client.tools.all() if each["name"] == name], "tool server", name, "tools")
    confirm(f"{name} is stopped, and its variables are erased.", "Remove it?", yes=yes)
    run.client.tools.remove(name)
    run.show({"removed": name}, f"Removed {name}.")


def _values(given: list[str] | None, sign: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, has_value, value in (text.partition(sign) for text in given or ()):
        if has_value:
            values[name.strip()] = value.strip()
        elif sign == "=" and name in os.environ:
            values[name] = os.environ[name]
        elif can_ask():
            values[name] = ask_secret(f"{name}:")
        else:
            raise InvalidRequest("A variable or header has no value.", f"Write it as NAME{sign}VALUE.")
    return values


def _here(run: Run, launch: dict[str, Any]) -> dict[str, Any]:
    """A command is meant as it would run in this shell, and a daemon has a PATH and a folder of its own."""
    if url := launch.get("url"):
        return {**launch, "sse": launch.get("sse") or url.partition("?")[0].endswith("/sse")}
    if run.connection.remote:
        return launch
    return {
        "cwd": str(Path.cwd()),
        **launch,
        "env": {"PATH": os.environ.get("PATH", os.defpath), **launch["env"]},
    }


def _write(page: Page, servers: list[ToolServer]) -> None:
    for server in servers:
        facts = [server["where"], counted(len(server["tools"]), "tool"), *["trusted"] * server["trusted"]]
        page.heading(server["name"], ", ".join(facts))
        if server["error"]:
            page.text(f"It is failing: {server['error']}", "yellow", indent=2)
        page.rows(map(_row, server["tools"]), indent=2)
    if not servers:
        page.text("There is no tool server. Add one with `bide tools add NAME -- COMMAND...`.")


def _row(tool: OutsideTool) -> list[Cell]:
    return [(tool["name"], "cyan"), "allowed" if tool["allowed"] else "held", (tool["description"], "dim")]
