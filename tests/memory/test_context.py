"""What a presence is given with a message."""

import pytest

from bide.memory import Fact
from support.compactors import states, withdraws


def given(talk, message, budget=2000, **how):
    return [item.text for item in talk.memory.context(message, budget, **how).items]


def test_a_taste_comes_with_a_request_that_it_bears_on(talk):
    talk.memory.add("I can't sleep near traffic.", "preference")
    talk.memory.add("My locker is 318.")
    assert given(talk, "find me a hotel in Rome")[0] == "I can't sleep near traffic."
    assert talk.memory.recall("find me a hotel in Rome").items == given(talk, "thanks!") == []


def test_the_bin_is_given_only_when_the_message_clearly_asks_for_it(stored_talk):
    talk = stored_talk
    talk.say("The plumber charged 140 for the boiler valve.", states("plumber"))
    talk.condense()
    talk.wait(days=20)
    context = talk.memory.context("what did the plumber charge me for the boiler")
    assert "Owner (faded): The plumber charged 140" in context.text
    assert given(talk, "how do you spell plumage") == given(talk, "what is 140 times 3") == []
    assert talk.memory.recall("what did the plumber charge me for the boiler").text == ""


def test_a_replaced_or_withdrawn_value_is_never_given(talk):
    talk.say("My locker is 318.", states("locker"), reply="Locker 318, noted with thanks.")
    talk.say("My locker is 204.", states("locker", replacing="locker"))
    talk.say("My bike lock code is 7731.", states("bike"))
    talk.say("I sold it", withdraws("bike"))
    talk.condense()
    talk.wait(days=20)
    assert given(talk, "is my locker 318, and is my bike lock code 7731?") == ["My locker is 204."]


def test_a_follow_up_is_searched_with_the_turn_before_it(talk):
    for name, day in (("Uncle Bo", "3 May"), ("Ana", "9 February"), ("Granny Wen", "1 July")):
        talk.memory.add(f"{name} was born on {day}.")
    recent = [talk.say("does granny wen still drive"), "reply"]
    talk.memory.observe("Not since the winter.", "assistant", id="reply")
    assert given(talk, "and when was she born?", exclude=recent)[0] == "Granny Wen was born on 1 July."
    talk.wait(hours=13)
    assert given(talk, "and when was she born?", exclude=recent)[0] != "Granny Wen was born on 1 July."


def test_a_name_is_followed_one_hop(talk):
    for content in (
        "my husband is rui",
        "rui teaches chemistry",
        "chemistry labs smell",
        "The gate code is 4471.",
    ):
        talk.memory.add(content)
    items = talk.memory.context("What does my husband do?").items
    assert [item.text for item in items if "names what" in item.reason] == ["rui teaches chemistry"]


def touching(key, older, **fields):
    def propose(reading):
        text, ids = reading.turn.text, tuple(note.id for note in reading.known.under(older))
        return [Fact(key=key, content=text, span=text, touches=ids, **fields)]

    return propose


@pytest.fixture
def linked(stored_talk):
    stored_talk.say("I lent Kit 20 pounds.", states("loan", lasting=True))
    stored_talk.say("Got a fiver of that today.", touching("first", "loan"))
    stored_talk.say("Another tenner arrived.", touching("second", "first"))
    stored_talk.condense()
    stored_talk.wait(days=200)
    return stored_talk


def test_a_linked_note_lives_as_long_as_the_older_and_is_given_wherever_that_is(linked):
    for search in (linked.memory.context, linked.memory.recall):
        shown = [search("how much did I lend Kit", budget).text for budget in range(5, 120, 5)]
        assert all("fiver" in text and "tenner" in text for text in shown if "Kit" in text)
        assert "20 pounds" in shown[-1]


def test_a_new_value_of_a_linked_note_keeps_the_link(linked):
    linked.memory.edit("first", "Got six of that today.")
    assert "Got six" in linked.memory.recall("how much did I lend Kit").text


def test_a_note_for_every_window_brings_its_sequels(talk):
    talk.say("I take lisinopril 10mg.", states("med", pin=True, importance=0.95))
    talk.say("The cardiologist doubled it.", touching("dose", "med"))
    assert [note.key for note in talk.memory.always_remembered()] == ["med", "dose"]


def test_every_window_holds_a_bounded_amount_and_rules_give_way_first(talk):
    talk.say("I am allergic to latex.", states("latex", pin=True, importance=0.95))
    for n in range(12):
        talk.say(
            f"Rule {n}: " + "be brief " * 80,
            states(f"r{n}", pin=True, importance=0.95, memory_type="preference"),
        )
    keys = [note.key for note in talk.memory.always_remembered()]
    assert (keys[0], keys[-1], "r0" in keys) == ("latex", "r11", False)


def test_a_turn_can_be_undone(stored_talk):
    talk = stored_talk
    talk.say("My locker is 318.", states("locker"))
    before = talk.memory.get("locker")
    talk.memory.undo_turn(talk.say("My locker is 204.", states("locker", replacing="locker")))
    assert talk.memory.notes() == [before]
    assert "204" not in talk.memory.context("my locker").text
