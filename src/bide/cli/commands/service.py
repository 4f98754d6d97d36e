"""`bide service`."""

import getpass
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Annotated, Any

from bide.cli.commands.daemon import stop_daemon
from bide.cli.connection import START_SECONDS, daemon_environment, live_address
from bide.cli.questions import confirm
from bide.cli.run import Run, Yes, flag, group, option
from bide.cli.terminal import Page
from bide.errors import InvalidRequest, Unavailable
from bide.service import Service, service_for
from bide.settings import write_private

_SETTLE_SECONDS = 3


def status(run: Run) -> None:
    """Show whether the daemon would start by itself after a reboot."""
    run.show(_state(_service(run)), _write)


commands = group("Have the system start the daemon, so that intents outlive a reboot.", alone=status)


@commands.command()
def install(
    run: Run,
    host: Annotated[str | None, option("H", "As for `bide serve`.")] = None,
    port: Annotated[int | None, option("N", "As for `bide serve`.", min=1, max=65535)] = None,
    print_only: Annotated[bool, flag("Print the file, and change nothing.", "--print")] = False,
    yes: Yes = False,
) -> None:
    """Install and start a systemd user unit, or on macOS a launchd agent.

    A daemon that is running is restarted under it.
    """
    service, home = _service(run), run.connection.home
    options = [*(("--host", host) if host else ()), *(("--port", str(port)) if port else ())]
    text = service.text([sys.executable, "-P", "-m", "bide", "serve", *options], daemon_environment(home))
    if print_only:
        print(text, end="")
        return
    _must(service.reach, "Have something else run `bide serve` at boot. `--print` shows the file as a model.")
    if service.file.is_file() and service.file.read_bytes() != text.encode():
        confirm(f"{service.file} has other settings, and would be replaced.", "Replace it?", yes=yes)
    home.create()
    if service.kind == "launchd":
        _ask(service.disable)
    # The environment in it may hold the database's password.
    write_private(service.file, text)
    undo = "`bide service uninstall` removes what was installed."
    for command in service.enable:
        _must(command, undo)
    if service.kind == "systemd" and service.needs_login:
        _ask(["loginctl", "--no-ask-password", "enable-linger"])
    stop_daemon(run.connection)
    _must(service.start, undo)
    _await_daemon(run, service)
    run.show(_state(service), _write)


@commands.command()
def uninstall(run: Run) -> None:
    """Stop the service and remove it. The daemon's data stays."""
    service = _service(run)
    if not service.file.exists():
        run.show({"removed": False}, "No service is installed for this home.")
        return
    _ask(service.disable)
    service.remove()
    run.show({"removed": True}, "The service is removed. The next `bide` command starts the daemon again.")


def _service(run: Run) -> Service:
    if run.connection.remote:
        raise InvalidRequest(
            "BIDE_URL points at a daemon elsewhere.", "Run this on that machine, or unset it."
        )
    return service_for(run.connection.home)


def _state(service: Service) -> dict[str, Any]:
    installed = service.file.exists()
    starts = ("login" if service.needs_login else "boot") if service.enabled else None
    return {
        "kind": service.kind,
        "name": service.name,
        "file": str(service.file),
        "installed": installed,
        "starts_at": starts,
        "running": installed and _is_running(service),
    }


def _is_running(service: Service) -> bool:
    answer = _ask(service.ask_running)
    return answer.returncode == 0 and service.running_sign in answer.stdout


def _await_daemon(run: Run, service: Service) -> None:
    started = time.monotonic()
    while not live_address(run.connection.home):
        waited = time.monotonic() - started
        if waited > START_SECONDS or (waited > _SETTLE_SECONDS and not _is_running(service)):
            journal = f"`journalctl --user -u {service.name}`"
            where = journal if service.kind == "systemd" else run.connection.home.path / "daemon.stderr"
            raise Unavailable("The service is installed, but its daemon has not come up.", f"See {where}.")
        time.sleep(0.25)


def _ask(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=120
        )
    except FileNotFoundError:
        return subprocess.CompletedProcess(command, 127, "", f"this machine has no {command[0]}")
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 124, "", "it did not answer")


def _must(command: Sequence[str], fix: str) -> None:
    if (answer := _ask(command)).returncode:
        reason = answer.stderr.strip().partition("\n")[0].rstrip(".") or f"status {answer.returncode}"
        raise Unavailable(f"`{' '.join(command)}` failed: {reason}.", fix)


def _write(page: Page, state: dict[str, Any]) -> None:
    if state["starts_at"] is None:
        page.text("No service would start the daemon after a reboot. `bide service install` sets one up.")
        return
    now = "is running" if state["running"] else "is not running now"
    page.text(f"{state['name']} {now}, and starts at {state['starts_at']}.")
    page.text(state["file"], "dim")
    if state["starts_at"] == "login" and state["kind"] == "systemd":
        page.offer(
            "To have it run while you are logged out:", f"sudo loginctl enable-linger {getpass.getuser()}"
        )
