"""What a turn does not do: embed while others wait for the lock, or read the thread more than once."""

import pytest
from sqlalchemy import event

from bide.memory import Memory
from bide.memory.embedder import shared_embedder


@pytest.mark.database("sqlite")
def test_a_turn_embeds_outside_the_lock_and_reads_its_thread_once(daemon, ada, model, monkeypatch):
    database, embedder, locked, statements = daemon.runtime.database, shared_embedder(), [], []
    monkeypatch.setattr(Memory, "settle", lambda *_, **__: False)
    monkeypatch.setattr(daemon.runtime.worker, "on_remembered", lambda _: None)
    model.script("How long have you played the cello?", "Good for you.")
    ada.say("I practised today.")
    embed = type(embedder).embed
    monkeypatch.setattr(
        type(embedder), "embed", lambda *given: locked.append(database.writing) or embed(*given)
    )
    event.listen(database.engine, "before_cursor_execute", lambda *given: statements.append(given[2]))

    ada.say("Three years now. Is that long?")

    assert set(locked) == {False}
    assert sum("memory_turns.cleared = 0" in statement for statement in statements) == 1
