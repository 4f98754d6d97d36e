"""What is pinned or kept without being repeated."""

import pytest


def test_what_was_asked_to_be_remembered_outlasts_the_filler(chat):
    chat.say(*["Thanks!", "Hello there!", "Good morning!"] * 10)
    chat.say("Remember: my boat is in berth 42.", *["Thanks a lot!", "Hi again"] * 15).wait(8)
    assert [(note.content, note.tier) for note in chat.memory.notes()] == [
        ("My boat is in berth 42.", "pinned")
    ]


@pytest.mark.parametrize(
    "said", [["My PO box is 77. Please remember that."], ["My PO box is 77.", "Remember that."]]
)
def test_the_request_may_follow_the_fact(chat, said):
    assert [(note.content, note.tier) for note in chat.say(*said).facts] == [("My PO box is 77.", "pinned")]


def test_name_allergies_and_medication_are_pinned_at_once(chat, either_way):
    chat.say("Call me Sam.", "I have a peanut allergy.", "I take 50mg of sertraline.")
    chat.say("My dog's name is Tofu.", "My niece studies medicine.")
    assert [note.importance >= 0.95 and note.tier == "pinned" for note in chat.facts] == [True] * 3 + [
        False
    ] * 2


def test_an_owner_can_add_to_the_list(new_chat):
    chat = new_chat(always_remember=["birthdays", "blood type"])
    chat.say("Ana's birthday is 2 May.", "My blood type is O negative.", "I take 50mg of sertraline.")
    assert [note.tier for note in chat.facts] == ["pinned", "pinned", "fading"]


def test_tastes_and_rules_stay_while_one_offs_fade(chat):
    lasting = ["I like Italian films.", "Jazz isn't my thing.", "Never message me before 8am."]
    chat.say(*lasting, "I bought a kettle.", "I'm enjoying our conversation!").wait(10)
    assert chat.contents == sorted(lasting)
