"""This machine's bubblewrap: whether it works, and each command's life in it, from its start to its end."""

import json
import os
import platform
import secrets
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import psutil

from bide.errors import Conflict, RateLimited, Unavailable
from bide.shapes.space import Limit
from bide.space import files, layout
from bide.space.files import UNPRIVILEGED
from bide.space.limits import MB, Disk, Limits, Monitor, Outcome
from bide.space.rules import Host
from bide.space.sockets import Calls, CallServer, Proxy

LOOK_SECONDS = 0.05
_DYING_SECONDS = 10
_PROMPT_SECONDS = 2


@dataclass(frozen=True, kw_only=True)
class Job:
    source: str
    python: bool = False
    """Otherwise the source is for bash."""
    limits: Limits = field(default_factory=Limits)
    hosts: Collection[Host] = ()
    calls: Calls = field(default_factory=dict[str, Any])
    state: Mapping[str, Any] = field(default_factory=dict[str, Any])
    files: Mapping[str, bytes] = field(default_factory=dict[str, bytes])
    """By their paths under `layout.SKILLS`. The command can read and run them, and cannot change them."""
    timezone: str = "UTC"
    check: Callable[[], object] = lambda: None
    """Called many times a second. Whatever it raises ends the command, and is passed on."""


class SetupFailed(Conflict):
    """The sandbox did not come up, so nothing ran."""


class Process:
    def __init__(self, bubblewrap: Sequence[str], home: Path, disk: Disk, job: Job) -> None:
        self._bubblewrap = bubblewrap
        self._home = home
        self._job = job
        self._monitor = Monitor(disk, job.limits)
        self._call_server = CallServer(job.calls, job.state)
        self._proxy = Proxy(job.hosts)
        self._stack = ExitStack()
        self._selector = self._stack.enter_context(selectors.PollSelector())
        self._received = {name: bytearray() for name in ("stdout", "stderr", "status")}
        self._reading = 0
        self._init: psutil.Process | None = None
        # The path must be short, and within reach of the user that a root daemon changes to.
        self._socket = Path(f"/tmp/bide-{secrets.token_hex(12)}.sock")

    def run(self) -> Outcome:
        """Stays on one thread throughout, since the sandbox dies with the thread that started it."""
        started, job = time.monotonic(), self._job
        with self._stack:
            self._stack.callback(self._call_server.close)
            self._stack.callback(self._proxy.connections.close)
            self._stack.callback(self._end, self._start())
            limit = self._follow(started)
        room = job.limits.output_kb * 1024
        stdout, stderr = (_text(self._received[name][:room]) for name in ("stdout", "stderr"))
        status = None if limit else self._reported("exit-code")
        if limit is None and status is None:
            raise SetupFailed(stderr.strip().rpartition("\n")[2] or "bwrap ended without a word")
        if limit is None and self._hit_disk_limit(status):
            limit = "disk"
        return Outcome(
            status=status,
            stdout=stdout,
            stderr=stderr,
            seconds=time.monotonic() - started,
            limit=limit,
            limits=job.limits,
            refused=[*self._proxy.refused],
            state=self._call_server.state,
        )

    def _start(self) -> subprocess.Popen[bytes]:
        job = self._job
        self._listen()
        home = layout.STAGE if layout.is_root() else self._home
        before = layout.without_root(self._home) if layout.is_root() else []
        source = f"{layout.RUN}/{'script.py' if job.python else 'command'}"
        texts = {
            **layout.ACCOUNT_FILES,
            f"{layout.RUN}/presence.py": _module(),
            f"{layout.RUN}/state.json": json.dumps(job.state),
            source: job.source,
        }
        with ExitStack() as lent:
            files = {path: _in_memory(text.encode(), lent) for path, text in texts.items()}
            files |= {path: _in_memory(content, lent) for path, content in job.files.items()}
            stdout, stderr, status = (self._pipe(name, lent) for name in self._received)
            passed, options = [*files.values(), status], ["--json-status-fd", str(status)]
            if program := layout.seccomp_filter(platform.machine()):
                passed.append(_in_memory(program, lent))
                options += ["--seccomp", str(passed[-1])]
            environment = {"TZ": job.timezone}
            # Room above the limit, so that the watch sees it passed and can name it.
            file_bytes = 0 if self._monitor.was_full else job.limits.disk_mb * MB
            command = layout.limited(2 * job.limits.processes, file_bytes)
            if job.hosts:
                passed.append(self._await_listener(lent))
                command += layout.with_proxy(passed[-1])
                environment |= layout.PROXY_ENVIRONMENT
            # Without -s, any command could leave code in ~/.local that runs with a script's permissions.
            command += ["/usr/bin/python3", "-s", source] if job.python else ["/bin/bash", source]
            options += layout.own(home, self._socket, files, environment)
            # Even with --clearenv, bubblewrap's own environment could be read at /proc/1/environ.
            return subprocess.Popen(
                [*before, *self._bubblewrap, *options, "--", *command],
                env={},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                pass_fds=passed,
                start_new_session=True,
            )

    def _follow(self, started: float) -> Limit | None:
        next_look = time.monotonic() + LOOK_SECONDS
        while self._reading:
            for key, _ in self._selector.select(max(next_look - time.monotonic(), 0)):
                key.data()
            if (
                len(self._received["stdout"]) + len(self._received["stderr"])
                > self._job.limits.output_kb * 1024
            ):
                return "output"
            if self._reading and (now := time.monotonic()) >= next_look:
                self._job.check()
                if self._init:
                    self._unlink_once_mounted(self._init.pid)
                if now - started >= self._job.limits.seconds:
                    return "time"
                if self._init and (limit := self._monitor.exceeded(self._init.pid)):
                    return limit
                if self._init and now - started > _PROMPT_SECONDS:
                    # A long computation gives way to the daemon.
                    with suppress(OSError):
                        os.setpriority(os.PRIO_PGRP, self._init.pid, 10)
                next_look = time.monotonic() + LOOK_SECONDS
        return None

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        """The first process of a sandbox outlives all the others, and takes them with it."""
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        deadline = time.monotonic() + _DYING_SECONDS
        with suppress(psutil.NoSuchProcess):
            while self._init and self._init.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                self._init.kill()
                time.sleep(0.001)

    def _hit_disk_limit(self, status: int | None) -> bool:
        if status == 128 + signal.SIGXFSZ:
            return True
        return self._monitor.is_full() if status else self._monitor.disk_is_over()

    def _pipe(self, name: str, lent: ExitStack) -> int:
        ours, theirs = os.pipe()
        self._stack.callback(os.close, ours)
        lent.callback(os.close, theirs)
        if layout.is_root():
            # Or the command could not open /dev/stdout.
            os.fchown(theirs, UNPRIVILEGED, UNPRIVILEGED)
        self._selector.register(ours, selectors.EVENT_READ, partial(self._read, name, ours))
        self._reading += 1
        return theirs

    def _read(self, name: str, descriptor: int) -> None:
        if not (data := os.read(descriptor, 65_536)):
            self._selector.unregister(descriptor)
            self._reading -= 1
        self._received[name] += data
        if name == "status" and self._init is None and (pid := self._reported("child-pid")):
            with suppress(psutil.NoSuchProcess):
                self._init = psutil.Process(pid)

    def _reported(self, field: str) -> int | None:
        reports = map(json.loads, self._received["status"].split(b"\n")[:-1])
        return next((report[field] for report in reports if field in report), None)

    def _unlink_once_mounted(self, init: int) -> None:
        """The sandbox reaches the socket through its mount, so a daemon that is killed need leave no file."""
        with suppress(OSError):
            if self._socket.samefile(f"/proc/{init}/root{layout.SOCKET}"):
                self._socket.unlink()

    def _listen(self) -> None:
        path = self._socket
        listener = self._stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        self._stack.callback(path.unlink, missing_ok=True)
        path.chmod(0o600)
        if layout.is_root():
            os.lchown(path, UNPRIVILEGED, UNPRIVILEGED)
        listener.listen()
        self._accept(listener, self._call_server.connections.accept)

    def _await_listener(self, lent: ExitStack) -> int:
        """The proxy's listener comes over a Unix socket, which is closed before the command starts."""
        ours, theirs = socket.socketpair()
        self._stack.enter_context(ours)

        def receive() -> None:
            self._selector.unregister(ours)
            for descriptor in socket.recv_fds(ours, 1, 1)[1]:
                listener = self._stack.enter_context(socket.socket(fileno=descriptor))
                listener.set_inheritable(False)
                self._accept(listener, self._proxy.connections.accept)

        self._selector.register(ours, selectors.EVENT_READ, receive)
        return lent.enter_context(theirs).fileno()

    def _accept(self, listener: socket.socket, accept: Callable[[socket.socket], None]) -> None:
        listener.setblocking(False)
        self._selector.register(listener, selectors.EVENT_READ, partial(accept, listener))


@cache
def _module() -> str:
    return (Path(__file__).parent / "inside" / "presence.py").read_text(encoding="utf-8")


def _in_memory(content: bytes, stack: ExitStack) -> int:
    file = stack.enter_context(os.fdopen(os.memfd_create("space"), "w+b"))
    file.write(content)
    file.seek(0)
    return file.fileno()


def _text(output: bytearray) -> str:
    return output.decode(errors="replace").replace("\0", "\ufffd")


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
        self.known_fault = _missing() is not None
        """By the last probe, for a caller that cannot wait for one."""

    def fault(self) -> Conflict | None:
        """Why no command can run. It looks again now and then, so a repair needs no restart."""
        with self._probing:
            if self._probed_at is None or (
                self._fault and time.monotonic() - self._probed_at > RETRY_SECONDS
            ):
                self._fault = _missing() or self._probe()
                self._probed_at, self.known_fault = time.monotonic(), self._fault is not None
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
