"""Python processes that start at once, as forks of one that has done the slow imports."""

import multiprocessing
import os
import pkgutil
import sys
import time
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection

from bide.cli import commands

IMPORTED = ["bide.server.daemon", "alembic.command", "psycopg", "pydantic_ai.models.openai", "eth_account"]
IMPORTED += ["bide.cli.app", "bide.cli.chat.interactive", "httpcore2", "typer._adapters"]
IMPORTED += [f"{commands.__name__}.{module.name}" for module in pkgutil.iter_modules(commands.__path__)]


class Forked:
    """The part of `subprocess.Popen` that tests need. `streams` maps 0, 1 or 2 to a file descriptor."""

    def __init__(self, code, environment, streams, arguments=()):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(IMPORTED)
        with ExitStack() as copies:
            ends = {number: copies.enter_context(Connection(os.dup(end))) for number, end in streams.items()}
            words = [*map(os.fsdecode, arguments)]
            self._process = context.Process(target=_run, args=(code, environment, ends, words))
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def _run(code, environment, ends, arguments):
    # Daemons that share a database must really run at the same time.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, range(os.cpu_count()))
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    sys.argv[1:] = arguments
    for number, end in ends.items():
        os.dup2(end.fileno(), number)
        end.close()
    if 0 in ends:
        sys.stdin = os.fdopen(0, closefd=False)
    # The fork server's stream has made up its mind on whether it is a file that can be sought in.
    sys.stdout = os.fdopen(1, "w", closefd=False)
    if 2 in ends:
        sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    exec(code, {})
