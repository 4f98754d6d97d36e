"""`bide serve`, `status` and `stop`."""

import time
from contextlib import suppress
from typing import Annotated

import typer

from bide import shapes
from bide.cli.connection import Connection, clear_stale_address, is_locked, live_address
from bide.cli.overview import write_overview
from bide.cli.run import Run
from bide.cli.terminal import Page, shorten
from bide.errors import BideError, Unavailable
from bide.settings import Home

NOT_RUNNING = 3
_STOP_SECONDS = 30
_DETAILED = 5


def serve(
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="Without it, a free port is found.")
    ] = None,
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
        run.show(
            {"running": True, **daemon, "details": details}, lambda page, _: _write(page, daemon, details)
        )
        return
    state = "is starting or stopping" if is_locked(connection.home) else "is not running. `bide` starts it"
    stopped = {"running": False, "url": None, "pid": None, "home": str(connection.home.path)}
    run.show(stopped, f"The daemon {state}.")
    raise typer.Exit(NOT_RUNNING)


def stop(run: Run) -> None:
    """Stop the daemon, and wait until it is gone."""
    connection = run.connection
    if connection.remote:
        run.client.shutdown()
        _wait_until_silent(run)
        run.show({"stopped": True}, "The daemon has stopped.")
        return
    deadline = time.monotonic() + _STOP_SECONDS
    while not (address := live_address(connection.home)) and is_locked(connection.home):
        if time.monotonic() > deadline:
            raise Unavailable(
                f"Something holds {connection.home.lock_file}, but no daemon has come up.",
                f"Look in {connection.home.log_file}.",
            )
        time.sleep(0.05)
    if address:
        _end(run, address.pid)
    run.show(
        {"stopped": bool(address)}, "The daemon has stopped." if address else "The daemon is not running."
    )


def _end(run: Run, pid: int) -> None:
    import psutil

    try:
        if client := run.connection.running():
            client.shutdown()
    except BideError:
        # Its key file is lost, or it no longer answers. A signal stops it just as cleanly.
        with suppress(psutil.Error):
            process, lock = psutil.Process(pid), str(run.connection.home.lock_file.resolve())
            if any(file.path == lock for file in process.open_files()):
                process.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        # A process shows as a zombie while its last threads, and so the lock, are still there.
        while process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"The daemon is still there after {_STOP_SECONDS} seconds.",
                    f"End it with `kill -9 {pid}`; nothing stored is lost.",
                )
            time.sleep(0.02)


def _wait_until_silent(run: Run) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    with suppress(Unavailable):
        while time.monotonic() < deadline:
            run.client.status()
            time.sleep(0.1)
    if time.monotonic() >= deadline:
        raise Unavailable(f"The daemon still answers after {_STOP_SECONDS} seconds.", "Look at its log.")


def _write(page: Page, status: shapes.DaemonStatus, details: list[shapes.PresenceInfo]) -> None:
    page.text(f"bide {status['version']} is running at {status['url']}")
    page.rows(
        [
            (("pid", "dim"), str(status["pid"])),
            (("home", "dim"), status["home"]),
            (("database", "dim"), status["database"]),
            (("presences", "dim"), shorten(", ".join(status["presences"]), 200) or "none yet"),
            *((("worker", "dim"), _worker(worker)) for worker in status["workers"]),
        ],
        indent=2,
    )
    for presence in details:
        page.text()
        write_overview(page, presence)


def _worker(worker: shapes.WorkerInfo) -> str:
    fault = "" if worker["same_folder"] else ": its BIDE_SHARED is another folder, and must be the same"
    return f"{worker['host']}, pid {worker['pid']}{fault}"
