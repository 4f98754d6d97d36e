"""This machine's bubblewrap: whether it works, and the commands that are running in it."""

import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bide.errors import Conflict, RateLimited, Unavailable
from bide.space import files, layout
from bide.space.limits import Outcome
from bide.space.monitor import Disk
from bide.space.process import LOOK_SECONDS, Job, Process, SetupFailed

MOST_AT_ONCE = 16
WAIT_SECONDS = 30
RETRY_SECONDS = 5

_INSTALL = "Install it with your package manager, for instance `sudo apt install {}`."
_RESTRICTED = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class Sandbox:
    """`hidden` are the daemon's own folders, in case one lies inside the system's, which a space can read."""

    def __init__(self, hidden: Sequence[Path] = ()) -> None:
        self._hidden = hidden
        self._bubblewrap: list[str] = []
        self._fault: tuple[str, str] | None = None
        self._probed_at: float | None = None
        self._probing = threading.Lock()
        self._slots = threading.Semaphore(MOST_AT_ONCE)
        self._halted = False

    @property
    def known_fault(self) -> bool:
        """Answers at once, by the last probe."""
        return self._fault is not None or (self._probed_at is None and _missing() is not None)

    def fault(self) -> Conflict | None:
        """Why no command can run. It looks again now and then, so a repair needs no restart."""
        with self._probing:
            if self._probed_at is None or (
                self._fault and time.monotonic() - self._probed_at > RETRY_SECONDS
            ):
                self._fault = _missing() or self._probe()
                self._probed_at = time.monotonic()
            return self._fault and Conflict(f"The shell is off: {self._fault[0]}.", self._fault[1])

    def run(self, home: Path, disk: Disk, job: Job) -> Outcome:
        if fault := self.fault():
            raise fault

        def check() -> None:
            job.check()
            if self._halted:
                raise Unavailable("The daemon is stopping, so the command was ended.", "Run it again later.")

        deadline = time.monotonic() + WAIT_SECONDS
        while check() or not self._slots.acquire(timeout=LOOK_SECONDS):
            if time.monotonic() > deadline:
                raise RateLimited(f"{MOST_AT_ONCE} commands are running already.", "Try again shortly.")
        try:
            return Process(self._bubblewrap, home, disk, replace(job, check=check)).run()
        except (SetupFailed, OSError) as error:
            self._probed_at = None
            raise Conflict(f"The sandbox failed: {error}.", "`bide doctor` checks it.") from error
        finally:
            self._slots.release()

    def halt(self) -> None:
        self._halted = True

    def _probe(self) -> tuple[str, str] | None:
        self._bubblewrap = [str(Path(shutil.which("bwrap") or "").absolute()), *layout.system(self._hidden)]
        try:
            with tempfile.TemporaryDirectory(prefix="bide-", dir="/tmp") as scratch:
                home = Path(scratch)
                with files.folder(home) as top:
                    files.give_to_space(top)
                outcome = Process(self._bubblewrap, home, Disk(home), Job(source="(: >probe)")).run()
        except (SetupFailed, OSError) as error:
            return f"bubblewrap does not work here ({error})", _remedy()
        return None if outcome.ok else (f"bubblewrap does not work here ({outcome.failure})", _remedy())


def _missing() -> tuple[str, str] | None:
    if sys.platform != "linux":
        return "the sandbox needs Linux", "To have a shell, run the daemon in a Linux virtual machine."
    if shutil.which("bwrap") is None:
        return "bubblewrap is not installed", _INSTALL.format("bubblewrap")
    needed = ("bash", "prlimit", *(("unshare", "mount", "setpriv") if layout.is_root() else ()))
    if name := next((name for name in needed if not layout.system_program(name)), None):
        return f"{name} is not installed", _INSTALL.format(
            name if name in ("bash", "mount") else "util-linux"
        )
    return None


def _remedy() -> str:
    if _RESTRICTED.exists() and _RESTRICTED.read_text().strip() == "1":
        return "AppArmor restricts user namespaces. Give bwrap a profile that allows them: see docs/space.md."
    if layout.is_root():
        return "It needs user and mount namespaces, which most containers withhold: see docs/space.md."
    return "It needs unprivileged user namespaces, which most containers withhold: see docs/space.md."
