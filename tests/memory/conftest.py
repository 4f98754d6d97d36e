from contextlib import ExitStack

import pytest

from bide.memory import Memory, MemorySettings
from support.compactors import Talk


@pytest.fixture
def open_memory():
    """Opens memories that are closed after the test. Unknown keywords are settings."""
    with ExitStack() as stack:

        def open_memory(database=None, **options):
            own = {name: options.pop(name) for name in ("clock", "compactor", "on_change") if name in options}
            settings = MemorySettings(**options) if options else None
            return stack.enter_context(Memory(database, settings=settings, **own))

        yield open_memory


@pytest.fixture
def words_alone():
    """As when MiniLM could not be downloaded. Its `undo` brings the model back."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bide.memory.embedder._load", lambda: "The download failed.")
        yield patch


@pytest.fixture
def talk(open_memory, clock):
    return Talk(open_memory, clock)


@pytest.fixture
def stored_talk(open_memory, clock, database_url):
    """On SQLite and on PostgreSQL in turn."""
    return Talk(open_memory, clock, database=database_url)
