import json
import random
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import event

from bide.database import Database
from bide.errors import NotFound, StorageFailed
from bide.memory import CompactionPolicy
from support.compactors import Talk, states
from support.stores import everything_stored


def test_forget_reaches_every_place_that_holds_the_value(stored_talk, database_url):
    talk, memory = stored_talk, stored_talk.memory
    talk.say("My locker code is 77-QUOKKA.", states("locker:77-quokka"), reply="I will keep that safe.")
    talk.say(
        "Nice weather today in Graz. My locker code is ZX4471Q.",
        states("me:locker", "My locker code is ZX4471Q.", replacing="locker"),
        reply="That one is easier to recall.",
    )
    talk.say("Remind me of it.", reply="It is zx4471q. Shall I write ZX4471Q down?")
    talk.say("Yes, and buy some milk.", states("todo:milk"))
    opened = memory.thread.open("Run the tool")
    reply = memory.thread.finish(opened.id, "Done", payload=[{"args": json.dumps({"q": "a\nZX4471Q"})}])
    gym = memory.add("The gym opens at six.", key="gym", metadata={"code": "ZX4471Q"})
    plumber = memory.add("I told the plumber ZX4471Q.", key="plumber", importance=0)
    talk.condense()
    diff = memory.compact(CompactionPolicy(max_memories=2))
    assert b"zx4471q" in everything_stored(database_url)

    preview = memory.preview_forget("me:locker")
    assert {gym.id, plumber.id} < {entry.id for entry in preview.sharing}
    forgotten = memory.apply_forget(preview.ticket, [entry.id for entry in preview.sharing])

    stored = everything_stored(database_url)
    assert not [
        word for word in (b"4471", b"quokka", b"keep that safe", b"easier to recall") if word in stored
    ]
    assert reply.id in forgotten.turn_ids
    memory.undo(diff.id)
    assert sorted(talk.contents()) == [
        "Nice weather today in Graz.",
        "Remind me of it.",
        "Run the tool",
        "Yes, and buy some milk.",
    ]
    assert b"zx4471q" not in everything_stored(database_url)
    with pytest.raises(NotFound):
        memory.history("me:locker")


def test_rows_that_have_moved_between_pages_leave_no_copy_in_the_file(open_memory, tmp_path, monkeypatch):
    monkeypatch.setattr("bide.memory.store.records.shared_embedder", lambda: None)
    url, chance = f"sqlite:///{tmp_path}/store.db", random.Random(1)
    with closing(Database(url)) as database:
        kept = open_memory(database)
        erased = kept.scope("erased")
        with database.write():
            for newest in range(700):
                for n in newest, chance.randrange(newest + 1):
                    memory, word = (kept, "Wren") if n % 4 else (erased, "Quokka")
                    padding = {"pad": f"{word} ".ljust(8) * chance.randrange(100)}
                    memory.add(f"{word} {n}", key=f"{word}{n}", metadata=padding)
        erased.erase()
        assert b"quokka" not in everything_stored(url)
        assert len(kept.notes()) == 525


def test_other_facts_that_share_a_word_survive_and_are_named(talk):
    talk.say("My sister lives in Lisbon.", states("sister:home"))
    talk.say("I live in Lisbon.", states("me:home"))
    talk.say("Which museums are good?", reply="The tile museum is. Since you live in Lisbon, go often.")
    forgotten = talk.memory.forget("me:home")
    assert (talk.contents(), forgotten.also_in) == (["My sister lives in Lisbon."], ["sister:home"])
    assert [turn.text for turn in talk.memory.thread.page()] == [
        "My sister lives in Lisbon.",
        "[forgotten]",
        "Which museums are good?",
        "The tile museum is.",
    ]


def test_an_ordinary_word_is_cut_where_it_is_rare_and_left_where_it_is_everywhere(talk):
    for n in range(25):
        talk.memory.observe(f"Coffee break {n} is over.")
    talk.memory.observe("This recipe has peanuts. It takes an hour.", "assistant")
    talk.memory.add("I am allergic to peanuts", key="allergy")
    talk.memory.add("I gave up coffee", key="coffee")
    assert talk.memory.forget("coffee").turn_ids == []
    [touched] = talk.memory.forget("allergy").turn_ids
    assert talk.memory.thread.get(touched).text == "It takes an hour."


@pytest.mark.parametrize("job", ["extract", "condense"])
def test_what_is_forgotten_while_the_compactor_holds_it_never_comes_back(
    stored_talk, open_memory, database_url, job
):
    talk = stored_talk
    talk.memory.add("My locker is 318", key="me:locker")
    original = getattr(talk.compactor, job)

    def forgetting_midway(reading, *rest):
        answer = original(reading, *rest)
        if "318" in reading.turn.text:
            talk.memory.forget("me:locker")
        return answer

    setattr(talk.compactor, job, forgetting_midway)
    steps = [states("locker:again")] if job == "extract" else []
    turn = talk.say("I said locker 318, did I not. The bus was late.", *steps)
    talk.condense()
    reopened = open_memory(database_url, clock=talk.clock)
    reopened.observe("I said locker 318", id=turn)
    reopened.settle()
    assert [note.content for note in reopened.notes()] == ["The bus was late."]
    assert "318" not in reopened.recall("locker 318", faded=True).text


def test_forgetting_an_old_value_by_its_id_keeps_the_current_one(talk):
    old = talk.memory.add("I live on Rua Augusta.", key="me:home")
    new = talk.memory.add("I live on Baker Street.", key="me:home")
    talk.memory.forget(old.id)
    assert talk.memory.history("me:home") == [new]


def test_a_faded_note_and_merged_copies_can_be_forgotten(open_memory, clock):
    talk = Talk(open_memory, clock)
    talk.say("I parked at the Zentrum garage.", states("car"))
    talk.wait(days=8)
    talk.memory.forget("car")
    part = talk.memory.add("My doctor is Okafor.")
    talk.memory.add("my doctor is okafor")
    diff = talk.memory.compact()
    talk.memory.forget(part.id)
    talk.memory.undo(diff.id)
    assert talk.contents() == talk.contents("faded") == []


@pytest.mark.parametrize(
    ("note", "echo"),
    [
        ("열쇠는 서랍에 있어요", "네, 열쇠는 서랍에 있어요"),
        ("Mein Arzt heißt Müller.", "Grüße an Dr. MÜLLER!"),
    ],
)
def test_values_in_other_languages_are_found(talk, note, echo):
    turn = talk.memory.observe(echo, "assistant")
    assert talk.memory.forget(talk.memory.add(note).id).turn_ids == [turn]


def test_a_caller_can_scrub_its_own_records_of_the_same_value(talk):
    forgotten = talk.memory.forget(talk.memory.add("My locker is 318").id)
    record = {"text": "Hello. It is 318. Bye.", "args": [{"n": 318}, 5, None], "318": True}
    assert forgotten.scrub(record) == {"text": "Hello. Bye.", "args": [{"n": "[forgotten]"}, 5, None]}
    assert "locker" not in repr(forgotten)


def test_a_rewrite_that_the_disk_has_no_room_for_is_done_later(open_memory, tmp_path, monkeypatch):
    url, statements = f"sqlite:///{tmp_path}/store.db", []
    memory = open_memory(url)
    memory.add("My locker is zx4471q.", key="locker")
    with monkeypatch.context() as patch:
        patch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
        with pytest.raises(StorageFailed, match=r"It is erased, but .* MB of free space"):
            memory.forget("locker")
        assert not memory.notes()
        assert b"zx4471q" not in everything_stored(url)
        open_memory(url).settle()
    with closing(Database(url)) as database:
        event.listen(database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
        restarted = open_memory(database)
        restarted.settle()
        restarted.settle()
    assert statements.count("VACUUM") == 1
