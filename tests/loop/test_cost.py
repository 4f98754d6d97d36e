"""Nothing slow is done while others wait for the write lock, and a turn asks the database little."""

import pytest
from sqlalchemy import event

from bide.database import Database
from bide.memory import Memory
from bide.memory.embedder import shared_embedder
from bide.memory.lifecycle import edit
from support.daemon import eventually
from support.tracing import serves_the_message


@pytest.mark.database("sqlite")
def test_a_turn_embeds_outside_the_lock_and_keeps_to_its_count_of_statements(daemon, ada, model, monkeypatch):
    database, embedder, locked, statements = daemon.runtime.database, shared_embedder(), [], []
    monkeypatch.setattr(Memory, "settle", lambda *_, **__: False)
    monkeypatch.setattr(daemon.runtime.worker, "on_remembered", lambda _: None)
    model.script("How long have you played the cello?", "Good for you.")

    def note(_connection, _cursor, statement, *_):
        if serves_the_message():
            statements.append(statement)

    def say(text):
        statements.clear()
        ada.say(text)
        # The worker's look for a further message belongs to the turn.
        eventually(lambda: any(each.startswith("SELECT bide_stimuli.id \n") for each in statements))

    event.listen(database.engine, "before_cursor_execute", note)
    say("I practised today.")
    embed = type(embedder).embed
    monkeypatch.setattr(
        type(embedder), "embed", lambda *given: locked.append(database.writing) or embed(*given)
    )

    say("Three years now. Is that long?")

    assert set(locked) == {False}
    assert len(statements) <= 40, "\n".join(statements)
    assert not any("memory_turns.stage IN" in each for each in statements), "it read the whole thread"


@pytest.mark.database("sqlite")
def test_a_note_with_an_idempotency_key_is_read_outside_the_lock_and_stored_once(daemon, ada, monkeypatch):
    database, locked = daemon.runtime.database, {}

    def watch(owner, name):
        slow = getattr(owner, name)

        def watched(*given):
            locked.setdefault(name, set()).add(database.writing)
            return slow(*given)

        monkeypatch.setattr(owner, name, watched)

    watch(type(shared_embedder()), "embed")
    watch(edit, "proposals_for")

    first, again = (ada.add_note("I live in Porto.", resolve=True, idempotency_key="a") for _ in range(2))

    assert locked == {"embed": {False}, "proposals_for": {False}}
    assert first == again
    assert [note["id"] for note in ada.memory()["pinned"]] == [first["id"]]


def test_a_note_is_edited_and_revised_with_no_embedding_under_the_lock(tmp_path, monkeypatch):
    database, embedder, locked = Database(tmp_path / "memory.db"), type(shared_embedder()), []
    memory, embed = Memory(database), embedder.embed
    key, turn_id = memory.add("I live in Porto.").key, memory.observe("That is wrong.")
    monkeypatch.setattr(embedder, "embed", lambda *given: locked.append(database.writing) or embed(*given))

    memory.edit(key, "I live in Braga.")
    memory.revise(key, "I live in Faro.", turn_id)

    database.close()
    assert locked == [False, False]


@pytest.mark.database("sqlite")
def test_an_edit_over_http_and_a_word_to_the_owner_run_no_model_under_the_lock(daemon, ada, monkeypatch):
    runtime, session, locked = daemon.runtime, shared_embedder()._session, []
    monkeypatch.setattr(Memory, "settle", lambda *_, **__: False)
    key, run = ada.add_note("I live in Porto.")["key"], session.run
    monkeypatch.setattr(session, "run", lambda *given: locked.append(runtime.database.writing) or run(*given))

    ada.edit_note(key, "I live above the bakery in Braga.")
    runtime.named("Ada").tell("The bakery in Braga opens at six.", "notify")

    assert locked == [False, False]
