"""Scopes, transactions, threads, processes, the schema and the cost of work."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bide.database import Database, metadata
from bide.errors import Conflict, StorageFailed
from bide.memory import Memory, MemorySettings
from bide.memory.store import indexes, tables, transaction
from bide.memory.store.upgrading import upgrade
from support.compactors import Talk, mentions, states, withdraws
from support.stores import everything_stored


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as database:
        yield database


def test_the_migrations_make_the_declared_tables(database):
    upgrade(database)
    declared = sa.MetaData(naming_convention=metadata.naming_convention)
    ours = {table.to_metadata(declared).name for table in tables.ALL}

    def is_ours(_item, name, kind, *_):
        return kind != "table" or name in ours

    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"include_object": is_ours})
        assert compare_metadata(context, declared) == []
        assert all(name.startswith("bide_memory_") for name in sa.inspect(connection).get_table_names())


def test_importing_the_library_loads_nothing_heavy_and_writes_no_file(tmp_path):
    script = "import sys, bide.memory; print(*sys.modules)"
    environment = {"HOME": str(tmp_path), "BIDE_HOME": str(tmp_path / "home")}
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {name.partition(".")[0] for name in done.stdout.split()}
    heavy = "fastapi starlette uvicorn httpx2 dbos pydantic_ai openai anthropic onnxruntime alembic"
    heavy += " eth_account pydantic markdown_it huggingface_hub"
    assert "sqlalchemy" in loaded
    assert loaded.isdisjoint(heavy.split())
    assert list(tmp_path.iterdir()) == []


def test_scopes_share_nothing_and_erase_leaves_no_trace(open_memory, database_url):
    memory = open_memory(database_url)
    ana, bo = memory.scope("ana"), memory.scope("bo")
    ana.configure(MemorySettings(fade_days=3))
    ana.observe("The surprise party is in Quedlinburg.", id="same")
    note = ana.add("The party is a surprise.", key="party")
    bo.observe("I live in Graz.", id="same")
    memory.settle_all()
    assert (memory.scopes(), ana.stats().backlog, bo.stats().backlog) == (["ana", "bo"], 0, 0)
    assert "party" not in bo.recall("surprise party", faded=True).text
    with pytest.raises(KeyError):
        bo.get(note.id)
    other = open_memory(database_url).scope("ana")
    assert other.recall("surprise party").items
    ana.erase()
    assert (memory.scopes(), ana.settings) == (["bo"], MemorySettings())
    assert b"quedlinburg" not in everything_stored(database_url)
    for n in range(6):
        ana.add(f"Unrelated {n}")
    assert "party" not in other.recall("surprise party").text


def test_settings_are_stored_and_new_scopes_start_from_those_given(open_memory, database_url):
    open_memory(database_url, fade_days=3, timezone="Asia/Tokyo").scope("ana").add("A note")
    reopened = open_memory(database_url)
    assert (
        reopened.settings
        == reopened.scope("ana").settings
        == MemorySettings(fade_days=3, timezone="Asia/Tokyo")
    )
    reopened.settings.policy.preserve_tags.append("changed by a caller")
    assert reopened.settings.policy.preserve_tags == []


def test_a_rolled_back_write_shows_in_no_recall(database):
    memory = Memory(database)
    memory.add("The gate is green.")
    assert memory.recall("gate").items

    def abandoned():
        with database.write(), ThreadPoolExecutor() as pool:
            memory.add("The shed is yellow.")
            assert "yellow" in memory.recall("shed").text
            assert "yellow" not in pool.submit(memory.recall, "shed").result().text
            assert "yellow" in memory.recall("shed").text
            raise RuntimeError

    with pytest.raises(RuntimeError):
        abandoned()
    memory.add("The fence is white.")
    assert "yellow" not in memory.recall("shed").text
    assert "white" in memory.recall("fence").text


def test_a_snapshot_sees_one_moment_until_its_own_thread_writes(database):
    memory = Memory(database)
    memory.add("The gate is green.")
    with database.snapshot(), ThreadPoolExecutor(1) as other:
        assert len(memory.notes()) == 1
        other.submit(memory.add, "The door is red.").result()
        assert len(memory.notes()) == 1
        memory.add("The roof is flat.")
        assert len(memory.notes()) == 3


def test_a_refusal_inside_a_callers_transaction_leaves_nothing_half_done(database):
    memory = Memory(database, settings=MemorySettings(budget_tokens=5))
    with database.write():
        kept = memory.add("Short")
        with pytest.raises(Conflict):
            memory.add("Far too long for this budget to hold", pinned=True)
    memory.close()
    assert Memory(database).notes() == [kept]
    with pytest.raises(Conflict, match="closed"):
        memory.notes()


def test_an_index_that_is_evicted_or_far_behind_is_built_again(open_memory, tmp_path, words_alone):
    words_alone.setattr(indexes, "MOST_INDEXES", 1)
    words_alone.setattr(transaction, "JOURNAL_LENGTH", 10)
    reader, writer = open_memory(tmp_path / "m.db"), open_memory(tmp_path / "m.db")
    writer.add("The gate is green.", key="gate")
    assert "green" in reader.recall("gate").text
    writer.add("The gate is red.", key="gate")
    for n in range(110):
        writer.add(f"Filler {n}")
    assert [item.text for item in reader.recall("gate").items] == ["The gate is red."]
    assert not reader.scope("other").recall("gate").items
    assert [item.text for item in reader.recall("gate").items] == ["The gate is red."]


def test_notes_stored_without_the_embedding_model_get_their_vectors_later(open_memory, words_alone):
    memory = open_memory()
    memory.add("My physician prescribed antibiotics.")
    assert not memory.stats().embeddings
    assert memory.recall("antibiotics").items
    words_alone.undo()
    query = "The clinician ordered penicillin"
    assert not memory.recall(query).items
    memory.settle()
    assert memory.recall(query).items


def test_threads_lose_and_double_nothing(stored_talk):
    work_in_threads(stored_talk)


def test_threads_lose_and_double_nothing_in_a_store_without_a_file(talk):
    work_in_threads(talk)


def work_in_threads(talk):
    memory = talk.memory

    def work(n):
        text = f"Parcel {n} is on shelf {n}."
        talk.compactor.script[text] = [states(f"parcel:{n}")]
        memory.observe(text)
        memory.add(f"The count is {n}", key="count")
        memory.settle()
        assert f"shelf {n}." in memory.recall(f"parcel {n}").text

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(24)))
    assert (len(memory.notes()), len(memory.history("count")), len(talk.compactor.read)) == (25, 24, 24)


WORKER = """
import sys
from bide.memory import Fact, Memory, embedder

embedder._load = lambda: "This test needs no vectors."

class Copying:
    def extract(self, reading):
        return [Fact(key="parcel", content=reading.turn.text, span=reading.turn.text)]
    def condense(self, reading, covered):
        return []

with Memory(sys.argv[1], compactor=Copying()) as memory:
    for n in range(15):
        memory.observe(f"Parcel {n} is for {sys.argv[2]}.")
        memory.settle()
"""


def test_two_processes_create_and_share_one_store(open_memory, database_url):
    command = [sys.executable, "-c", WORKER, database_url]
    workers = [subprocess.Popen([*command, name], env=os.environ) for name in ("Ana", "Bo")]
    assert [worker.wait() for worker in workers] == [0, 0]
    notes = open_memory(database_url).notes()
    assert len(notes) == len({note.content for note in notes}) == 30
    assert {note.mentions for note in notes} == {1}


def test_a_forget_through_another_connection_holds_at_once(open_memory, database_url):
    one, other = open_memory(database_url), open_memory(database_url)
    one.add("My locker is 318", key="locker")
    assert other.recall("locker").items
    one.forget("locker")
    assert not other.recall("locker").items


def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("These are my notes.\n" * 100)
    with pytest.raises(StorageFailed, match="not a SQLite database"):
        Memory(file)
    assert file.read_text() == "These are my notes.\n" * 100


def test_the_work_of_a_turn_does_not_grow_with_the_store(open_memory, clock, words_alone):
    """Counts SQLite's own steps, which a query that misses its index multiplies."""

    def steps_with(size):
        database, steps = Database(), []
        talk = Talk(open_memory, clock, database=database, budget_tokens=None, recent_tokens=0)
        for n in range(size):
            talk.compactor.script[f"Fact number {n} is true."] = [states(f"fact:{n}", importance=n / size)]
            talk.memory.observe(f"Fact number {n} is true.")
            talk.memory.add(f"Added note {n}")
            clock.advance(minutes=1)
        talk.memory.settle()
        talk.memory.recall("fact")
        talk.memory.configure(MemorySettings(budget_tokens=talk.memory.stats().tokens, recent_tokens=0))
        with database.read() as connection:
            connection.connection.set_progress_handler(lambda: steps.append(1), 10)
        talk.say("I live in Lisbon.", states("me:home"), reply="Lisbon is a fine city.")
        talk.say("Lisbon is home.", mentions("me:home"))
        talk.say("I moved to Porto.", states("me:home", replacing="me:home"))
        talk.say("I left Porto.", withdraws("me:home"))
        talk.memory.recall("where do I live?")
        talk.memory.history("me:home")
        talk.memory.thread.recent()
        talk.memory.thread.page(limit=5)
        talk.memory.always_remembered()
        return len(steps)

    assert steps_with(240) < 1.1 * steps_with(80)
