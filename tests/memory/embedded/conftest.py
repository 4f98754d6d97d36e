from datetime import timedelta

import pytest

from bide.memory import Memory, MemorySettings
from bide.memory.embedded import meaning


class Chat:
    """An owner who says one thing an hour to a memory of their own."""

    def __init__(self, clock, **settings):
        self.clock = clock
        self.memory = Memory(settings=MemorySettings(**settings), clock=clock)

    def say(self, *texts, **keywords):
        for text in texts:
            self.clock.now += timedelta(hours=1)
            self.memory.observe(text, **{"role": "user", **keywords})
            self.memory.settle()
        return self

    def wait(self, days):
        self.clock.now += timedelta(days=days)
        self.memory.settle()

    @property
    def facts(self):
        return sorted(
            (note for note in self.memory.notes() if not note.gist), key=lambda note: note.created_at
        )

    @property
    def contents(self):
        return sorted(note.content for note in self.facts)


@pytest.fixture
def new_chat(clock):
    chats = []

    def start(**settings):
        chats.append(Chat(clock, **settings))
        return chats[-1]

    yield start
    for chat in chats:
        chat.memory.close()


@pytest.fixture
def chat(new_chat):
    return new_chat()


@pytest.fixture(params=["with MiniLM", "on words alone"])
def either_way(request, monkeypatch):
    if request.param == "on words alone":
        monkeypatch.setattr(meaning, "shared_embedder", lambda: None)
