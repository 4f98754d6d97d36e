"""The compactor's queue: order, limits, failures, and what happens while it reads."""

import threading

import pytest

from bide.errors import RouteFailed
from bide.memory import Fact
from bide.memory.lifecycle.settle import CRASHES_BORNE, RETRY_SECONDS
from support.compactors import states


def failing(*errors):
    remaining = list(errors)

    def step(_):
        if remaining:
            raise remaining.pop(0)
        return []

    return step


def test_a_limit_handles_so_many_turns_and_says_whether_more_are_ready(talk):
    for n in range(5):
        talk.memory.observe(f"Turn {n}")
    assert [(talk.memory.settle(2), len(talk.compactor.read)) for _ in range(3)] == [
        (True, 2),
        (True, 4),
        (False, 5),
    ]
    assert talk.compactor.read == [f"Turn {n}" for n in range(5)]


def test_a_failing_compactor_makes_turns_wait_and_loses_none(stored_talk):
    talk, memory = stored_talk, stored_talk.memory
    errors = TimeoutError("timed out"), RouteFailed("It returned nothing."), RouteFailed("Half an object.")
    talk.say("I play the cello.", failing(*errors), states("me:cello"))
    talk.say("I live in Graz.", states("me:home"))
    assert len(talk.compactor.read) == 1
    assert memory.settle(1) is False
    stats = memory.stats()
    assert (stats.backlog, stats.compactor_error) == (2, "timed out")
    assert stats.retry_at > talk.clock()
    assert "cello" in memory.recall("which instrument do I play?").text
    for _ in errors:
        talk.wait(minutes=2)
    assert talk.contents() == ["I play the cello.", "I live in Graz."]
    assert (memory.stats().backlog, memory.stats().compactor_error) == (0, None)


def test_in_the_end_the_embedded_compactor_reads_what_the_model_cannot(talk):
    down = failing(*[RouteFailed("The model is down.")] * 100)
    for text in "I live in Graz.", "My sister is called Oda.", "I work at Acme.":
        talk.compactor.script[text] = [down]
        talk.memory.observe(text)
    for _ in range(len(RETRY_SECONDS) + 1):
        assert talk.contents() == []
        talk.wait(minutes=6)
    assert all(any(word in content for content in talk.contents()) for word in ("Graz", "Oda", "Acme"))
    assert len(talk.compactor.read) == len(RETRY_SECONDS) + 2
    assert talk.memory.stats().compactor_error == "The model is down."
    talk.wait(minutes=6)
    talk.say("I play the cello.", states("me:cello"))
    assert talk.memory.get("me:cello")
    assert talk.memory.stats().compactor_error is None


def test_a_turn_that_crashes_the_compactor_is_reported_and_does_not_block_for_ever(talk):
    talk.compactor.script["I live in Graz."] = [failing(*[ZeroDivisionError()] * 100)]
    talk.memory.observe("I live in Graz.")
    for _ in range(CRASHES_BORNE):
        with pytest.raises(ZeroDivisionError):
            talk.memory.settle()
    assert "ZeroDivisionError" in talk.memory.stats().compactor_error
    talk.memory.settle()
    assert "Graz" in talk.contents()[0]


def test_notes_and_the_cursor_commit_together(open_memory, database_url, talk):
    refusals = [RuntimeError("the caller's own write failed")]

    def on_change(*_):
        if refusals:
            raise refusals.pop()

    memory = open_memory(database_url, compactor=talk.compactor, on_change=on_change)
    talk.compactor.script["I play the cello."] = [states("me:cello")]
    memory.observe("I play the cello.")
    with pytest.raises(RuntimeError):
        memory.settle()
    assert (memory.notes(), memory.stats().backlog) == ([], 1)
    memory.settle()
    assert [note.mentions for note in memory.notes()] == [1]


def test_recall_and_writes_go_on_while_the_compactor_reads(stored_talk):
    memory, seen = stored_talk.memory, []

    def meanwhile():
        memory.add("The gate code is on the fridge.")
        seen.append(memory.recall("gate code").text)

    def slow(reading):
        reading.known.similar("cello", 3)
        other = threading.Thread(target=meanwhile)
        other.start()
        other.join(20)
        assert seen
        return []

    stored_talk.say("I play the cello.", slow)
    assert "fridge" in seen[0]


def test_a_turn_that_another_process_read_meanwhile_is_not_applied_twice(
    stored_talk, open_memory, database_url
):
    talk = stored_talk
    other = open_memory(database_url, clock=talk.clock)

    def overtaken(reading):
        other.settle()
        return [Fact(key="second:reading", content=reading.turn.text, span=reading.turn.text)]

    talk.say("I live in Graz.", overtaken)
    [note] = talk.memory.notes()
    assert (note.key != "second:reading", note.mentions) == (True, 1)


def test_an_edit_made_while_the_compactor_reads_is_not_overwritten(talk):
    talk.say("I live in Lisbon.", states("me:home"))

    def edited_meanwhile(_):
        talk.clock.advance(seconds=1)
        talk.memory.edit("me:home", "I live in Oslo.")
        return []

    talk.say("I moved to Porto.", states("me:home", replacing="me:home"), edited_meanwhile)
    assert talk.contents() == ["I live in Oslo."]


def test_a_compactors_text_is_made_safe_to_store(stored_talk):
    fact = Fact(
        key="k\x00" * 500, content="I live\x00 in Graz.", span="Graz", importance=7, replaces=("\x00",)
    )
    stored_talk.say("I live in Graz.", fact)
    [note] = stored_talk.memory.notes()
    assert (note.importance, "\x00" in note.key + note.content) == (1, False)
