"""Real daemons on loopback: in this process, where the test holds the clock, or as a process to kill."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from bide import Client
from bide.clock import utc_now
from bide.settings import Home
from support.forking import Forked
from support.scripted import ScriptedRoute


def eventually(condition, seconds=60):
    """Waits for background work. The time only bounds a failure."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def due(database, keys, now):
    """The keys that a lane's query finds."""
    with database.read() as connection:
        return connection.scalars(keys, {"now": now}).all()


def files_holding(folder, text):
    needle = text.lower().encode()
    return [
        file.name
        for file in Path(folder).rglob("*")
        if file.is_file() and needle in file.read_bytes().lower()
    ]


class _Daemon:
    """A client that was made before a restart works after it, since the port stays."""

    def __init__(self, home):
        self.home = Home(Path(home))
        self.port = 0
        self._clients = ExitStack()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._clients.close()
        self.stop()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def operator_key(self):
        return self.home.operator_key_file.read_text()

    def client(self, presence=None, key=None):
        return self._clients.enter_context(Client(self.url, key or self.operator_key, presence=presence))

    def raise_presence(self, model, name="Ada", instruction="Be honest.", **route):
        """A client for a new presence whose route is this scripted model."""
        route = {"model": "scripted", "base_url": model.url, **route}
        self.client().raise_presence(name, instruction, route=route)
        return self.client(name)

    def restart(self):
        self.stop()
        self.start()


class DaemonThread(_Daemon):
    """One at a time in a process."""

    def __init__(self, home, clock):
        super().__init__(home)
        self.clock = clock
        self._stack = ExitStack()

    def start(self):
        from bide.server.daemon import running

        server = self._stack.enter_context(
            running(self.home, host="127.0.0.1", port=self.port, clock=self.clock)
        )
        self.runtime, self.port = server.runtime, int(server.url.rpartition(":")[2])
        thread = threading.Thread(target=server.run)
        thread.start()
        self._stack.callback(thread.join)
        self._stack.callback(server.stop)

    def stop(self):
        self._stack.close()

    def due(self, keys):
        return due(self.runtime.database, keys, self.clock())


class DaemonProcess(_Daemon):
    """`prelude` is Python that the process runs first.

    It is forked from one that has imported the libraries already. A `cold` one starts as a user's would.
    """

    def __init__(self, home, *, prelude="", environment=None, cold=False):
        super().__init__(home)
        self.prelude = prelude
        self.environment = environment or {}
        self.cold = cold

    def start(self):
        serve = "from bide.server.daemon import serve, Home; serve(Home.from_environment(), port={})"
        code = f"{self.prelude}\n{serve.format(self.port)}"
        environment = {**os.environ, "BIDE_HOME": str(self.home.path), **self.environment}
        reading, writing = os.pipe()
        if self.cold:
            command = [sys.executable, "-c", code]
            self.process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=writing
            )
        else:
            self.process = Forked(code, environment, {1: writing})
        os.close(writing)
        with os.fdopen(reading, "rb") as output:
            line = output.readline()
        assert b"listening" in line, "the daemon did not start"
        self.port = int(line.rpartition(b":")[2])

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait()

    def kill(self):
        self.stop(signal.SIGKILL)


def run_once(home):
    """Leaves the tables made and the engine's queues stored. A first start takes a second to notice those."""
    from bide.runtime import Runtime

    home.create()
    runtime = Runtime(home, utc_now)
    runtime.start_engine()
    runtime.close()


@pytest.fixture(scope="session")
def started_home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("engine"))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("BIDE_DATABASE_URL", raising=False)
        run_once(home)
    return home


@pytest.fixture
def model():
    with ScriptedRoute() as scripted:
        yield scripted


@pytest.fixture
def prepared_home(home, started_home):
    """With its tables made already, which saves a daemon most of its start."""
    if not (place := Home(home)).on_postgres and not place.engine_file.exists():
        place.create()
        shutil.copy(started_home.engine_file, place.engine_file)
        if not Path(place.database).exists() and "BIDE_DATABASE_URL" not in os.environ:
            shutil.copy(started_home.database, place.database)
    return home


@pytest.fixture
def daemon(prepared_home, clock):
    with DaemonThread(prepared_home, clock) as started:
        yield started


@pytest.fixture
def ada(daemon, model):
    return daemon.raise_presence(model)
