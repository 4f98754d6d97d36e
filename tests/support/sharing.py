"""Work that every test would do alike is done once in a process. The parts that do it stay real."""

import sys

import pytest
import sqlalchemy as sa

from bide.memory.embedded.reader import Reader


class Statements(dict):
    """SQLAlchemy's cache of compiled statements, by the kind of database in place of by the engine."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        if len(self) > 5000:
            self.clear()
        super().__setitem__((key[0].name, *key[1:]), compiled)


@pytest.fixture(scope="session", autouse=True)
def compiled_once():
    """Each test has new engines, and compiling its statements again took a fifth of a daemon's time."""
    statements = Statements()

    def share(connection):
        connection.execution_options(compiled_cache=statements)

    sa.event.listen(sa.Engine, "engine_connect", share)


@pytest.fixture(scope="session", autouse=True)
def read_once():
    """The reader gives the same numbers for the same input, and many tests say the same things."""
    run, results = Reader._run, {}

    def shared(reader, given):
        if (key := (reader, *given.pieces, *given.parts)) not in results:
            results[key] = run(reader, given)
        return results[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Reader, "_run", shared)
        yield


@pytest.fixture(scope="session", autouse=True)
def fewer_thread_switches():
    """A daemon switches threads very often for a quick first token, which slows the tests in its process."""
    switch_after = sys.setswitchinterval
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "setswitchinterval", lambda seconds: switch_after(max(seconds, 0.001)))
        yield
