"""Finding the daemon, and starting it when there is none."""

import fcntl
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from bide.cli.terminal import remark
from bide.client import Client
from bide.errors import InvalidRequest, StorageFailed, Unavailable
from bide.settings import Home

START_SECONDS = 120

# The daemon inherits these and nothing else, since a provider's key can be in a variable of any name.
_INHERITED = frozenset(
    "PATH HOME USER LOGNAME LANG LANGUAGE TZ TZDIR TMPDIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE "  # noqa: SIM905
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY".split()
)
_INHERITED_FAMILIES = (
    *("BIDE_", "HF_", "LC_", "XDG_", "SSL_CERT_", "PYTHON", "PG"),
    *("LD_", "DYLD_", "CUDA_", "GGML_", "OMP_"),
)
_WITHHELD = ("BIDE_URL", "BIDE_PRESENCE")
_WITHHELD_WORDS = frozenset({"KEY", "TOKEN", "SECRET", "PASSPHRASE"})
_PATHS = ("HF_HOME", "HF_HUB_CACHE", "BIDE_DATABASE_URL", "BIDE_SHARED")


@dataclass(frozen=True)
class Address:
    url: str
    pid: int


class Connection:
    """The way to this home's daemon, or to the one at BIDE_URL.

    Ask for the client anew before each use: that is when the daemon is checked to be alive, so that the
    operator's key never goes to a port that another program has taken since.
    """

    def __init__(self, presence: str | None = None) -> None:
        self.presence = presence
        self.home = Home.from_environment()
        self.remote = os.environ.get("BIDE_URL") or None
        self._clients: dict[tuple[str, str, str | None], Client] = {}

    def client(self) -> Client:
        """Starts this home's daemon if need be."""
        return self.running() or self._client(_start(self.home).url)

    def running(self) -> Client | None:
        """Starts nothing. A daemon elsewhere is taken to be running."""
        if self.remote:
            return self._client(self.remote)
        address = live_address(self.home)
        return address and self._client(address.url)

    def _client(self, url: str) -> Client:
        identity = (url, os.environ.get("BIDE_TOKEN") or self._operator_key(), self.presence)
        if identity not in self._clients:
            try:
                self._clients[identity] = Client(url, identity[1], presence=self.presence)
            except httpx2.InvalidURL as error:
                raise InvalidRequest(f"{url!r} is not a URL ({error}).", "Correct BIDE_URL.") from error
        return self._clients[identity]

    def _operator_key(self) -> str:
        if self.remote:
            raise InvalidRequest(
                "BIDE_URL is set, but BIDE_TOKEN is not.",
                "Set it to a key from `bide keys create` on that machine, or unset BIDE_URL.",
            )
        try:
            return self.home.operator_key_file.read_text(encoding="ascii", errors="replace").strip()
        except OSError as error:
            raise StorageFailed(
                f"The operator's key, {error.filename}, cannot be read: {error.strerror}.",
                "Run `bide stop`; the daemon writes the key when it next starts.",
            ) from error


def live_address(home: Home) -> Address | None:
    """Where the daemon listens, if one holds the lock and has got that far."""
    if not is_locked(home):
        return None
    try:
        written = json.loads(home.address_file.read_bytes())
        return Address(written["url"], written["pid"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def is_locked(home: Home) -> bool:
    with _lock_if_free(home) as free:
        return not free


def clear_stale_address(home: Home) -> None:
    """Call before starting a daemon: once it holds the lock, a dead one's address would pass for its own."""
    with _lock_if_free(home) as free:
        if free:
            home.address_file.unlink(missing_ok=True)


@contextmanager
def _lock_if_free(home: Home) -> Generator[bool]:
    try:
        lock = home.lock_file.open("rb")
    except (FileNotFoundError, NotADirectoryError):
        yield True
        return
    with lock:
        try:
            # Shared, so that two commands that look at once do not take each other for the daemon.
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            free = True
        except BlockingIOError:
            free = False
        yield free


def _start(home: Home) -> Address:
    home.create()
    with (home.path / "start.lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        deadline = time.monotonic() + START_SECONDS
        output = home.path / "daemon.stderr"
        process = None
        while time.monotonic() < deadline:
            # The lock is left alone while our own daemon may be reaching for it.
            starting = process is not None and process.returncode is None and not home.address_file.exists()
            if not starting and (address := live_address(home)):
                return address
            if not starting and not is_locked(home):
                if process is not None:
                    raise _failure(home, output)
                process = _spawn(home, output)
            time.sleep(0.02)
    raise Unavailable(
        f"The daemon has not come up after {START_SECONDS} seconds.",
        f"Look in {home.log_file}, then try `bide stop` and run this again.",
    )


def _spawn(home: Home, output: Path) -> subprocess.Popen[bytes]:
    if sys.stderr.isatty():
        remark("Starting the daemon…")
    clear_stale_address(home)
    with output.open("wb") as errors:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "bide", "serve"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            cwd=home.path,
            env=daemon_environment(home),
            start_new_session=True,
        )
    # Sets `returncode`, and leaves no zombie under a long chat.
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def daemon_environment(home: Home) -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if (name.upper() in _INHERITED or name.startswith(_INHERITED_FAMILIES))
        and name not in _WITHHELD
        and _WITHHELD_WORDS.isdisjoint(name.split("_"))
    }
    for name in _PATHS:
        if environment.get(name) and "://" not in environment[name]:
            environment[name] = str(Path(environment[name]).expanduser().absolute())
    return {**environment, "BIDE_HOME": str(home.path)}


def _failure(home: Home, output: Path) -> Unavailable:
    lines = output.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    if explained := [line.removeprefix("Error: ") for line in lines if line.startswith("Error: ")]:
        return Unavailable(f"The daemon could not start. {explained[-1]}")
    reason = lines[-1] if lines else "it ended without a word"
    return Unavailable(
        f"The daemon could not start: {reason}", f"There is more in {output} and {home.log_file}."
    )
