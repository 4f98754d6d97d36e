"""`bide serve`, `status` and `stop`, and the two other ways to the daemon: `bide open` and `bide mcp`."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated
from urllib.parse import quote

import typer

from bide import shapes
from bide.cli.commands.confirm import holds_waiting
from bide.cli.connection import Connection, clear_stale_address, is_locked, live_address
from bide.cli.run import Run, flag, option
from bide.cli.terminal import Page, counted, remark, shorten
from bide.errors import BideError, Unavailable
from bide.settings import Home

NOT_RUNNING = 3
_STOP_SECONDS = 30
_DETAILED = 5


def serve(
    host: Annotated[str, option("H", "The address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, option("N", "Without it, a free port is found.", min=0, max=65535)] = None,
) -> None:
    """Run the daemon in the foreground.

    Other commands start it in the background when they need it.
    """
    home = Home.from_environment()
    clear_stale_address(home)
    from bide.server import daemon

    daemon.serve(home, host=host, port=port or None)


def status(run: Run) -> None:
    """Show whether the daemon runs, and how each presence stands.

    Exits with status 3 if it does not.
    """
    connection = run.connection
    if client := connection.running():
        daemon = client.status()
        names = [connection.presence] if connection.presence else daemon["presences"][:_DETAILED]
        details = [Connection(name).client().me() for name in names]
        if page := run.page({"running": True, **daemon, "details": details}):
            _write(page, daemon, details)
        return
    state = "is starting or stopping" if is_locked(connection.home) else "is not running. `bide` starts it"
    stopped = {"running": False, "url": None, "pid": None, "home": str(connection.home.path)}
    run.show(stopped, f"The daemon {state}.")
    raise typer.Exit(NOT_RUNNING)


def stop(run: Run) -> None:
    """Stop the daemon, and wait until it is gone."""
    running = stop_daemon(run.connection)
    run.show({"stopped": running}, "The daemon has stopped." if running else "The daemon is not running.")


def stop_daemon(connection: Connection) -> bool:
    """Returns once it is gone, and says whether there was one."""
    home = connection.home
    if connection.remote:
        connection.client().shutdown()
        answers = f"The daemon still answers after {_STOP_SECONDS} seconds."
        _wait_until(lambda: _is_silent(connection), answers, "Look at its log.")
        return True
    stuck = f"Something holds {home.lock_file}, but no daemon has come up."
    _wait_until(lambda: live_address(home) or not is_locked(home), stuck, f"Look in {home.log_file}.")
    if address := live_address(home):
        _end(connection, address.pid)
    return bool(address)


def _end(connection: Connection, pid: int) -> None:
    import psutil

    try:
        if client := connection.running():
            client.shutdown()
    except BideError:
        # Its key file is lost, or it no longer answers. A signal stops it just as cleanly.
        with suppress(psutil.Error):
            process, lock = psutil.Process(pid), str(connection.home.lock_file.resolve())
            if any(file.path == lock for file in process.open_files()):
                process.terminate()
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        _wait_until(
            # A process shows as a zombie while its last threads, and so the lock, are still there.
            lambda: process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1,
            f"The daemon is still there after {_STOP_SECONDS} seconds.",
            f"End it with `kill -9 {pid}`; nothing stored is lost.",
        )


def _is_silent(connection: Connection) -> bool:
    try:
        connection.client().status()
    except Unavailable:
        return True
    return False


def _wait_until(done: Callable[[], object], cause: str, fix: str) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise Unavailable(cause, fix)
        time.sleep(0.05)


def _write(page: Page, status: shapes.DaemonStatus, details: list[shapes.PresenceInfo]) -> None:
    page.text(f"bide {status['version']} is running at {status['url']}")
    names = shorten(", ".join(status["presences"]), 200) or "none yet"
    rows = [("pid", str(status["pid"])), ("home", status["home"]), ("database", status["database"])]
    rows += [("presences", names), *(("worker", _worker(worker)) for worker in status["workers"])]
    page.rows((((label, "dim"), text) for label, text in rows), indent=2)
    for presence in details:
        page.text()
        write_overview(page, presence)


def _worker(worker: shapes.WorkerInfo) -> str:
    fault = "" if worker["same_folder"] else ": its BIDE_SHARED is another folder, and must be the same"
    return f"{worker['host']}, pid {worker['pid']}{fault}"


WORDS_ALONE = "Memory works on words alone, and replaces no note unasked."


def write_overview(page: Page, presence: shapes.PresenceInfo) -> None:
    memory = presence["memory"]
    lines = {"memory": _memory(memory)}
    if error := memory.get("embeddings_error"):
        lines["recall"] = f"{WORDS_ALONE} {error}"
    if error := memory["compactor_error"]:
        lines["reading"] = error
    lines["tokens"] = _tokens(presence["usage"])
    if wallet := presence.get("wallet"):
        lines["wallet"] = f"{wallet['address']} on {wallet['chain']}, {wallet['spend']}"
    if holds := presence.get("holds"):
        lines["held"] = holds_waiting(holds)
    if intents := presence.get("intents"):
        lines["intents"] = f"{intents['active']:,} active" if intents["active"] else "none"
    if space := presence.get("space"):
        network = f"may reach {', '.join(space['hosts'])}" if space["hosts"] else "no network"
        lines["space"] = (
            f"sandboxed, {network}" if space["available"] else f"The shell is off. {space['problem']}"
        )
    if (push := presence.get("push")) and push["targets"]:
        lines["push"] = " ".join(push["failing"]) or counted(push["targets"], "service")
    if (apps := presence.get("channels")) and (apps["paired"] or apps["problems"]):
        problems = " ".join(f"{problem['detail']} {problem['fix']}" for problem in apps["problems"])
        lines["chat apps"] = problems or ", ".join(map(str.title, apps["paired"]))
    page.heading(presence["name"], presence["route"]["model"])
    page.facts(lines, indent=2)


def _memory(memory: shapes.MemoryStatus) -> str:
    tiers = ", ".join(f"{memory[tier]:,} {tier}" for tier in ("pinned", "steady", "fading"))
    return tiers + (f"; {counted(memory['backlog'], 'turn')} to read" if memory["backlog"] else "")


def _tokens(usage: shapes.UsageInfo) -> str:
    today, budget, limit = usage["days"][0], usage["daily_tokens"], usage.get("daily_usd")
    chat, counts = today["chat"], (today["chat"], today["automations"], today["compactor"])
    cached = f" ({chat['cached_tokens']:,} cached)" if chat.get("cached_tokens") else ""
    of_budget = "" if budget is None else f" of {budget:,}"
    in_chat = chat["input_tokens"] + chat["output_tokens"]
    parts = [f"today {in_chat:,} in chat{cached}", f"{usage['unattended_today']:,}{of_budget} unattended"]
    if cost := sum(count.get("cost_usd") or 0 for count in counts):
        parts.append(
            ("at least " if any(c["unpriced_calls"] for c in counts) else "") + f"{_dollars(cost)} in all"
        )
    if limit is not None:
        parts.append(f"{_dollars(usage['unattended_today_usd'])} of {_dollars(limit)} unattended")
    return ", ".join(parts)


def _dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def serve_mcp(run: Run) -> None:
    """Offer the presence's memory to other agents, by MCP.

    Speaks on standard input and output, so it is for an MCP client to start.
    """
    from bide.mcp import build_server

    build_server(run.connection.client).run()


def open_page(
    run: Run,
    link: Annotated[bool, flag("Print the link, and open no browser.", "--link")] = False,
    sign_out: Annotated[bool, flag("Sign every browser out instead.", "--sign-out")] = False,
) -> None:
    """Show the web page, already signed in.

    The link works once, within five minutes. The browser then stays signed in for 30 days.
    """
    client = run.client
    if sign_out:
        client.page.sign_out_everywhere()
        run.show({"signed_out": True}, "Every browser is signed out.")
        return
    chosen = f"&presence={quote(client.me()['name'], safe='')}" if run.connection.presence else ""
    invitation = client.page.invite()
    url = f"{client.url}{invitation['path']}{chosen}"
    if not run.page({"url": url, "expires_at": invitation["expires_at"]}):
        return
    if not link and _browse(url):
        remark(f"Opened {client.url}. If no page appears, run `bide open --link`.", "")
    else:
        remark("Open this link in a browser. It works once, within five minutes.", "")
        # Unwrapped and alone on standard output, for copying.
        print(url)
        if "SSH_CONNECTION" in os.environ and not run.connection.remote:
            address = client.url.removeprefix("http://")
            remark(f"From your own machine, first: ssh -L {address.rpartition(':')[2]}:{address} THIS_HOST")


def _browse(url: str) -> bool:
    import webbrowser

    # With no display, the choice would fall on a text browser, which cannot run the page.
    has_screen = sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ
    return (has_screen or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))) and (
        webbrowser.open(url)
    )
