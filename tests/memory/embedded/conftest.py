from datetime import timedelta

import pytest

from bide.memory import Memory, MemorySettings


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
        """What was said leaves the recent window first, as it does in a conversation that goes on."""
        self.say("ok", "thanks")
        for step in (2, days - 2) if days > 2 else (days,):
            self.clock.now += timedelta(days=step)
            self.memory.settle()
        return self

    def given(self, message, budget=500):
        """All that a presence knows of the owner when it answers the message, in lower case."""
        always = [note.content for note in self.memory.always_remembered()]
        return "\n".join([*always, self.memory.context(message, budget).text]).lower()

    @property
    def always(self):
        return " ".join(note.content for note in self.memory.always_remembered()).lower()

    @property
    def facts(self):
        return sorted(
            (note for note in self.memory.notes() if not note.gist and note.origin == "owner"),
            key=lambda note: note.created_at,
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
