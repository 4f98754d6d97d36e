"""`bide space`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, TextIO

import typer

from bide.cli.files import expanded, read_start
from bide.cli.questions import confirm
from bide.cli.run import Run, Yes, argument, group, option
from bide.cli.terminal import Cell, Page, counted, inert, local_time, remark
from bide.client.transport import given
from bide.errors import Conflict, InvalidRequest, TooLarge
from bide.shapes.space import FileEntry, SpaceInfo

ENDED_AT_LIMIT = 124
_LARGEST_UPLOAD = 2 * 2**20
_MOST_LISTED = 10_000

HostName = Annotated[str, argument("HOST", "Like api.example.com, *.example.com or 192.168.1.5:8123.")]
Inside = Annotated[str, argument("PATH", "Relative to the space's home.")]


def status(run: Run) -> None:
    """Show whether the sandbox works, what the space holds, its hosts and its limits."""
    run.show(run.client.space.status(), _write_status)


commands = group("The presence's own Linux home folder, in a sandbox.", alone=status)


@commands.command("run", context_settings={"ignore_unknown_options": True})
def run_command(run: Run, command: Annotated[list[str], argument("COMMAND", "For bash. Quote it.")]) -> None:
    """Run a command in the space.

    Exits with the command's status, or with 124 if it met a limit.
    """
    result = run.client.space.run(command[0] if len(command) == 1 else shlex.join(command))
    if run.page(result):
        _pass_on(result["stdout"], sys.stdout)
        _pass_on(result["stderr"], sys.stderr)
        Page(sys.stderr).warn(result["notices"])
        if result["limit"]:
            remark("`bide space limits` shows and changes the limits.")
    raise typer.Exit(ENDED_AT_LIMIT if result["limit"] else result["status"] or 0)


@commands.command()
def ls(run: Run, path: Inside = "") -> None:
    """List a folder."""
    listing = run.client.space.files(path, limit=_MOST_LISTED)
    if page := run.page(listing):
        page.rows(map(_row, listing["entries"]))
        if not listing["entries"]:
            page.text("Empty.")
        if more := listing["total"] - len(listing["entries"]):
            page.text(f"And {more:,} more.", "dim")


@commands.command()
def cat(run: Run, path: Inside) -> None:
    """Print a file. Into a pipe or a file, its exact bytes."""
    if not (run.json or sys.stdout.isatty()):
        sys.stdout.buffer.writelines(run.client.space.download(path))
        return
    file = run.client.space.text(path)
    if not run.page(file):
        return
    fix = f"`bide space cat {shlex.quote(path)} > FILE` saves all of it."
    if file["text"] is None:
        raise InvalidRequest(f"{path} is not text.", fix)
    _pass_on(file["text"], sys.stdout)
    if file["truncated"]:
        remark(f"That is the start of {_size(file['size'])}. {fix}")


@commands.command()
def put(
    run: Run,
    file: Annotated[str, argument("FILE", "On this machine, of at most 2 MB.")],
    path: Inside = "",
    yes: Yes = False,
) -> None:
    """Copy a file into the space. It asks before it replaces one."""
    content = read_start(str(expanded(file).absolute()), _LARGEST_UPLOAD + 1)
    if len(content) > _LARGEST_UPLOAD:
        raise TooLarge(
            f"{file} is larger than 2 MB.", "Split it, or have the space fetch it from an allowed host."
        )
    if path in ("", ".") or path.endswith("/"):
        path = str(Path(path, Path(file).name))
    try:
        run.client.space.upload(path, content, replace=yes)
    except Conflict as taken:
        confirm(taken.cause, "Replace it?", yes=False)
        run.client.space.upload(path, content)
    run.show({"path": path, "size": len(content)}, f"Copied to {path} ({_size(len(content))}).")


@commands.command()
def allow(run: Run, host: HostName) -> None:
    """Let the space reach a host: on ports 80 and 443, or on the one given.

    Code in the space can then send that host whatever the presence knows.
    """
    run.show(run.client.space.allow(host), _write_hosts)


@commands.command()
def deny(run: Run, host: HostName) -> None:
    """Take a host off the list."""
    run.show(run.client.space.deny(host), _write_hosts)


@commands.command()
def limits(
    run: Run,
    seconds: Annotated[float | None, option("N", "For one command.")] = None,
    memory_mb: Annotated[int | None, option("N", "For one command.")] = None,
    processes: Annotated[int | None, option("N", "At once, threads included.")] = None,
    output_kb: Annotated[int | None, option("N", "For one command.")] = None,
    disk_mb: Annotated[int | None, option("N", "For the whole space.")] = None,
) -> None:
    """Show or change the limits."""
    changes = given(
        seconds=seconds, memory_mb=memory_mb, processes=processes, output_kb=output_kb, disk_mb=disk_mb
    )
    info = run.client.space.set_limits(**changes) if changes else run.client.space.status()
    if page := run.page(now := info["limits"]):
        page.facts({name.replace("_", "-"): f"{value:,.10g}" for name, value in now.items()}, "cyan")


@commands.command()
def reset(run: Run, yes: Yes = False) -> None:
    """Delete every file in the space. Memory, intents, hosts and limits stay."""
    info = run.client.space.status()
    held = f"{counted(info['files'], 'file')}, {_size(info['used_bytes'])}"
    confirm(f"This deletes everything in the space ({held}).", "Reset it?", yes=yes)
    run.client.space.reset()
    run.show({"reset": True}, "The space is empty.")


def _pass_on(text: str, stream: TextIO) -> None:
    """Escapes are spelled out in a pipe too, which often ends on a terminal."""
    stream.write(inert(text))
    if text and not text.endswith("\n") and stream.isatty():
        stream.write("\n")
    stream.flush()


def _write_status(page: Page, info: SpaceInfo) -> None:
    if not info["available"]:
        page.text(f"{info['problem']} {info['fix']}", "yellow")
    limits = info["limits"]
    each = (
        f"{limits['seconds']:g} s, {limits['memory_mb']:,} MB of memory, {limits['processes']:,} processes, "
        f"{limits['output_kb']:,} KB of output"
    )
    held = f"{counted(info['files'], 'file')}, {_size(info['used_bytes'])} of {limits['disk_mb']:,} MB"
    hosts = ", ".join(info["hosts"]) or "none; `bide space allow HOST` adds a host"
    sandbox = "working" if info["available"] else "off"
    page.facts({"sandbox": sandbox, "holds": held, "network": hosts, "a command": each})


def _write_hosts(page: Page, info: SpaceInfo) -> None:
    page.text(
        f"The space can reach {', '.join(info['hosts'])}." if info["hosts"] else "The space has no network."
    )


def _row(entry: FileEntry) -> list[Cell]:
    changed: Cell = (local_time(entry["modified_at"]), "dim")
    match entry["kind"]:
        case "folder":
            return [(f"{entry['name']}/", "cyan"), changed]
        case "file":
            return [entry["name"], changed, _size(entry["size"])]
        case "link":
            return [entry["name"], changed, f"link to {entry['target']}"]
        case "other":
            return [entry["name"], changed, "pipe or socket"]


def _size(size: int) -> str:
    if size < 1024:
        return counted(size, "byte")
    return f"{size / 1024:,.0f} KB" if size < 2**20 else f"{size / 2**20:,.1f} MB"
