import json

import pytest

from bide.errors import RouteFailed
from bide.memory import Memory
from bide.memory.model_compactor import ModelCompactor


def answer(*pairs):
    return json.dumps({"notes": [{"quote": quote, "note": note} for quote, note in pairs]})


def read(quote, kind, note="", topic="", **effects):
    """An item in full. Each keyword is a note's short id, with the effect on it."""
    listed = [{"id": id, "effect": effect} for id, effect in effects.items()]
    return json.dumps(
        {"notes": [{"quote": quote, "kind": kind, "note": note, "topic": topic, "effects": listed}]}
    )


class Model:
    """Gives the scripted answers in turn, and after them copies the message as its note."""

    def __init__(self):
        self.script = []
        self.prompts = []

    def __call__(self, system, prompt, schema):
        self.prompts.append(prompt)
        message = json.loads(prompt.rpartition("\nMESSAGE: ")[2].removeprefix("MESSAGE: "))
        step = self.script.pop(0) if self.script else answer((message, message))
        if isinstance(step, Exception):
            raise step
        return step() if callable(step) else step


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def memory(model, clock):
    with Memory(compactor=ModelCompactor(model), clock=clock) as memory:
        yield memory


@pytest.fixture
def say(memory, model, clock):
    def say(text, *script, role="user"):
        model.script += script
        clock.advance(minutes=1)
        memory.observe(text, role=role)
        memory.settle()
        return [note.content for note in memory.notes() if not note.gist]

    return say


def test_the_model_words_the_note(say):
    say("Did you see anyone on the trip?", role="assistant")
    noted = answer(("She keeps 3 goats", "My aunt Wen keeps 3 goats."))
    assert say("Only my aunt Wen. What a place! she keeps  3 goats, you know", noted) == [
        "My aunt Wen keeps 3 goats."
    ]


def test_its_reading_stands(say, memory):
    assert say("My name is Corvin and I live in Tarn.", answer()) == []
    assert say("im noa", read("im noa", "name", "My name is Noa.")) == ["My name is Noa."]
    assert [note.key for note in memory.always_remembered()] == ["me:name"]


def test_it_decides_what_is_replaced_linked_repeated_and_ended(say, memory, model):
    say("i eat meat", read("i eat meat", "like", topic="meat"))
    assert say("plants only", read("plants only", "like", "I eat only plants.", n1="replaces")) == [
        "I eat only plants."
    ]
    assert 'NOTE n1: "I eat meat."\nEARLIER user: "i eat meat"' in model.prompts[-1]
    say("bar honey", read("bar honey", "like", "I do eat honey.", n1="touches"))
    plants, honey = memory.notes()
    assert honey.follows == [plants.id]
    say("yes, honey", read("yes, honey", "like", n1="same"))
    assert memory.get(honey.id).tier == "pinned"
    assert say("no more honey", read("no more honey", "like", n1="ends"))[1:] == ["No more honey."]


def test_quoted_and_private_words_are_not_the_owners(say, memory):
    say("I am Corvin of Tarn", read("I am Corvin of Tarn", "quoted", topic="a story"))
    say("i see a therapist", read("i see a therapist", "fact"))
    say("shh", read("shh", "private", topic="earlier"))
    assert [note.origin for note in memory.notes()] == ["quoted"]


@pytest.mark.parametrize("note", ["My locker is 381.", "My locker at Halden is 318."])
def test_an_invented_number_or_name_gives_way_to_the_owners_words(say, note):
    assert say("my locker is 318", read("my locker is 318", "fact", note)) == ["My locker is 318."]


@pytest.mark.parametrize(
    ("nonsense", "cause"),
    [
        (read("I keep bees", "fact", n1="replaces"), "words that the message does not have"),
        (read("", "fact", n1="ends"), "words that the message does not have"),
        (read(",", "fact", n1="ends"), "words that the message does not have"),
        (read("my wife", "fact", n1="ends", n7="ends"), "a note that it was not shown"),
    ],
)
def test_an_invented_quote_or_id_removes_nothing_and_is_named(say, memory, nonsense, cause):
    say("My locker is 318.")
    assert say("btw, my wife is called ana", nonsense) == ["My locker is 318.", "My wife is called ana."]
    assert cause in memory.stats().compactor_error


@pytest.mark.parametrize("effect", ["adds", "ends", "touches", "replaces"])
def test_a_note_may_take_a_name_from_the_note_that_it_bears_on(say, memory, effect):
    memory.add("My aunt Wen keeps goats.")
    said, note = "my aunt swapped a goat for a donkey", "My aunt Wen swapped a goat for a donkey."
    assert note in say(said, read(said, "fact", note, n1=effect))


def test_the_embedded_reader_decides_what_a_small_model_leaves_out(say):
    say("I live in Lisbon.")
    assert say("I live in Porto now.") == ["I live in Porto now."]


def test_a_relative_date_gains_its_absolute_date(say):
    said = "The plumber comes tomorrow."
    assert say(said, read(said, "todo", said)) == ["The plumber comes tomorrow (2026-03-03)."]


def test_replies_and_gists_cost_no_call(say, model, memory, clock):
    for _ in range(3):
        say("Lima is the capital of Peru, and Quito that of Ecuador.", role="assistant")
    clock.advance(days=2)
    memory.settle()
    assert (model.prompts, memory.stats().recent) == ([], 2)


@pytest.mark.parametrize("wrapping", ["```json\n{}\n```", "Here you are: {} Enjoy!", "<think>{{hm</think>{}"])
def test_wrapped_json_is_accepted(say, wrapping):
    wrapped = wrapping.format(answer(("my boat is in berth 42", "My boat is in berth 42.")))
    assert say("Well, my lovely boat aside, my boat is in berth 42", wrapped) == ["My boat is in berth 42."]


def test_no_turn_is_lost_while_the_model_fails(say, memory, model, clock):
    model.script += [TimeoutError(), "", '{"notes": [{"quote": "My boat']
    memory.observe("My boat is in berth 42.")
    say("My locker is 318.")
    for cause in ("TimeoutError", "nothing", "whole JSON"):
        assert cause in memory.stats().compactor_error
        assert memory.stats().backlog == 2
        assert "berth 42" in memory.recall("boat").text
        clock.advance(minutes=2)
        memory.settle()
    assert [note.content for note in memory.notes()] == ["My boat is in berth 42.", "My locker is 318."]
    assert (memory.stats().backlog, memory.stats().compactor_error) == (0, None)


@pytest.mark.parametrize(
    "failure",
    [
        KeyError("berth 42"),
        RouteFailed("No key."),
        None,
        "[]",
        '{"notes": [7]}',
        '{"facts": []}',
        '{"a":' * 9000,
    ],
)
def test_any_failure_makes_the_turn_wait(say, memory, failure):
    assert say("My boat is in berth 42.", failure) == []
    assert memory.stats().backlog == 1
    assert "berth" not in memory.stats().compactor_error


def test_what_is_forgotten_while_the_model_reads_never_comes_back(say, memory):
    say("My locker is 318.")

    def forget_meanwhile():
        memory.forget(memory.notes()[0].key)
        return answer(("My locker is 318", "My locker is 318."))

    assert say("My locker is 318, as I said.", forget_meanwhile) == []
    assert "318" not in memory.recall("locker", faded=True).text
