"""Python processes that start at once, as forks of one that has done the slow imports."""

import multiprocessing
import os
from contextlib import suppress

IMPORTED = ["bide.server.daemon", "alembic.command", "psycopg", "pydantic_ai.models.openai", "web3"]


class Forked:
    """The part of `subprocess.Popen` that tests need."""

    def __init__(self, code, environment):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(IMPORTED)
        reading, writing = context.Pipe(duplex=False)
        self._process = context.Process(target=_run, args=(code, environment, writing))
        with reading, writing:
            self._process.start()
            self.stdout = os.fdopen(os.dup(reading.fileno()), "rb")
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


def _run(code, environment, output):
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(output.fileno(), 1)
    output.close()
    exec(code, {})
