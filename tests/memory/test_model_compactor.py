import json

import pytest

from bide.errors import RouteFailed
from bide.memory import Memory
from bide.memory.model_compactor import ModelCompactor


def answer(*pairs):
    return json.dumps({"notes": [{"quote": quote, "note": note} for quote, note in pairs]})


class Model:
    """Gives the scripted answers in turn, and after them copies the message as its note."""

    def __init__(self):
        self.script = []
        self.prompts = []

    def __call__(self, system, prompt, schema):
        self.prompts.append(prompt)
        message = prompt.rpartition("MESSAGE: ")[2]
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


@pytest.mark.parametrize("text", ["hm, fine", "hm, fine. The shed needs paint."])
@pytest.mark.parametrize("quote", ["hm, fine", "keeps bees", ""])
def test_a_note_that_no_span_supports_is_dropped(say, text, quote):
    assert say(text, answer((quote, "Keeps bees."))) == []


def test_the_assistants_suggestion_is_no_preference_of_the_owners(say):
    say("You could go vegan.", role="assistant")
    noted = say("I cook dinner on Sundays.", answer(("I cook dinner", "I cook vegan dinner on Sundays.")))
    assert noted == ["I cook dinner on Sundays."]


@pytest.mark.parametrize(
    ("text", "quote", "note"),
    [
        ("My locker is 318.", "My locker is 318", "My locker is 381."),
        ("I am not allergic to nuts.", "allergic to nuts", "I am allergic to nuts."),
    ],
)
def test_a_misworded_fact_is_kept_in_the_owners_words(say, text, quote, note):
    assert say(text, answer((quote, note))) == [text]


def test_filler_is_no_note_even_when_the_model_copies_it_faithfully(say):
    copied = answer(("Not sure.", "Not sure."), ("My locker is 318", "My locker is 318."))
    assert say("Not sure. My locker is 318.", copied) == ["My locker is 318."]


def test_a_supposition_makes_no_fact(say):
    text = "The shed needs paint. If I lived in Oslo I would ski."
    assert say(text, answer(("I lived in Oslo", "I lived in Oslo."))) == []


def test_a_model_cannot_overlook_an_allergy_or_a_request_to_remember(say, memory):
    say("I'm allergic to nuts and eggs.", answer(("allergic to nuts", "I am allergic to nuts.")))
    say("Remember: my boat is in berth 42.", answer())
    pinned = [note.content for note in memory.notes("pinned")]
    assert [sum(word in note for note in pinned) for word in ("nuts", "eggs", "berth 42")] == [1, 1, 1]


def test_code_decides_what_repeats_what_replaces_and_what_stands_beside(say, memory):
    say("I live in Lisbon.")
    say("Oda is the choir's treasurer.")
    say("Oda also books the choir's hall.")
    say("Oda is the choir's treasurer.")
    assert say("I live in Porto now.") == [
        "Oda is the choir's treasurer.",
        "Oda also books the choir's hall.",
        "I live in Porto now.",
    ]
    assert [note.tier for note in memory.notes()] == ["pinned", "fading", "pinned"]


def test_a_relative_date_gains_its_absolute_date(say):
    assert say("The plumber comes tomorrow.") == ["The plumber comes tomorrow (2026-03-03)."]


def test_greetings_questions_and_replies_cost_no_call(say, model, memory, clock):
    for text in ("Hi!", "Good morning", "Thanks so much!", "ok", "What is the capital of Peru?", "Danke!"):
        say(text)
        say("Lima is the capital of Peru.", role="assistant")
    clock.advance(days=2)
    memory.settle()
    assert model.prompts == []


@pytest.mark.parametrize("wrapping", ["```json\n{}\n```", "Here you are: {} Enjoy!", "<think>{{hm</think>{}"])
def test_wrapped_json_is_accepted(say, wrapping):
    wrapped = wrapping.format(answer(("my boat is in berth 42", "My boat is in berth 42.")))
    assert say("Well, my lovely boat aside, my boat is in berth 42", wrapped) == ["My boat is in berth 42."]


def test_malformed_items_do_not_spoil_the_others(say):
    items = [
        7,
        {"note": "I row."},
        {"quote": 1, "note": None},
        *[{"quote": "I row", "note": "I row daily"}] * 2,
    ]
    assert say("I row daily on the lake.", json.dumps({"notes": items})) == ["I row daily."]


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
    "failure", [KeyError("berth 42"), RouteFailed("No key."), None, "[]", '{"facts": []}', '{"a":' * 9000]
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


def test_a_long_gist_is_shortened_where_the_model_is_faithful(say, memory, clock):
    story = [
        "The ferry to Utsira was awfully slow and crowded with noisy birdwatchers from Bergen.",
        "The lighthouse keeper showed 14 visitors around the old brass lamp room and the cellar.",
        "The harbour cafe served lukewarm fish soup with dry bread and charged a small fortune.",
        "The guesthouse owner lent everyone bicycles for the windy western side of the island.",
    ]
    say(" ".join(story), answer())
    for _ in range(3):
        say("Thanks!")
    clock.advance(days=2)
    short = "The ferry to Utsira was crowded with birdwatchers from Bergen."
    say("Bye!", answer((story[0], short), (story[1], "The keeper showed 40 visitors."), ("Bees", "Bees.")))
    assert [note.content for note in memory.notes()] == [f"{short} {story[1]}"]
