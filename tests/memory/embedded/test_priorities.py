"""What lasts, what is pinned, and what is in every window."""

import pytest

from bide.memory import CompactionPolicy

LASTING = {
    "my wife is called ana": ("whats my wifes name", "ana"),
    "my gp is dr okafor at the elm road surgery": ("who is my gp", "okafor"),
    "im blood type o negative": ("whats my blood type", "o negative"),
    "lent my brother 400 for the van": ("how much does my brother owe me", "400"),
    "passport expires nov 2031": ("when does my passport run out", "2031"),
    "dads birthday is 9 feb": ("when is dads birthday", "9 feb"),
}


def test_lasting_facts_said_once_stay_and_passing_ones_go(chat):
    chat.say(*LASTING, "had a sandwich for lunch", "so tired today", "whats the capital of peru").wait(500)
    chat.memory.compact()
    assert [(note.tier, note.expires_at) for note in chat.facts] == [("steady", None)] * len(LASTING)
    assert len(chat.memory.notes()) == len(LASTING)
    for question, answer in LASTING.values():
        assert answer in chat.given(question)


def test_the_strict_rule_leaves_nothing_of_a_one_off_after_seven_days(new_chat):
    chat = new_chat(keep_lasting=False, bin_days=0, policy=CompactionPolicy(preserve_memory_types=[]))
    chat.say("my wife is called ana", "i love jazz", "lent my brother 400").wait(9)
    assert chat.memory.notes() == chat.memory.notes("faded") == []
    assert chat.memory.recall("wife ana jazz brother", faded=True).text == ""


@pytest.mark.parametrize(
    ("said", "word"),
    [
        ("im rafael", "rafael"),
        ("meds: lisinopril 10mg mornings", "lisinopril"),
        ("penicillin gives me hives", "penicillin"),
        ("keep answers short pls, no emojis", "no emojis"),
    ],
)
def test_a_name_an_allergy_a_medicine_and_a_style_are_in_every_window(chat, said, word):
    assert word in chat.say(said).wait(400).always


def test_what_only_resembles_them_is_not(chat):
    chat.say("is aspirin ok with my meds", "My dog's name is Tofu.", "My niece studies medicine.")
    assert chat.always == ""
    assert chat.contents == ["My dog's name is Tofu.", "My niece studies medicine."]


def test_an_owner_can_add_to_the_list(new_chat):
    chat = new_chat(always_remember=["birthdays", "blood type"])
    chat.say("Ana's birthday is 2 May.", "My blood type is O negative.", "I take 50mg of sertraline.")
    assert [note.tier for note in chat.facts] == ["pinned", "pinned", "steady"]


def test_what_was_asked_to_be_remembered_outlasts_the_filler(chat):
    chat.say(*["Thanks!", "Hello there!", "Good morning!"] * 3)
    chat.say("Remember: my boat is in berth 42.", *["Thanks a lot!", "Hi again"] * 3).wait(10)
    assert [(note.content, note.tier) for note in chat.memory.notes()] == [
        ("My boat is in berth 42.", "pinned")
    ]


@pytest.mark.parametrize(
    "said", [["My locker is 640. Please remember that."], ["my locker is 640", "dont forget that pls"]]
)
def test_the_request_may_follow_the_fact(chat, said):
    assert [(note.content, note.tier) for note in chat.say(*said).facts] == [("My locker is 640.", "pinned")]


def test_a_list_is_pinned_with_its_lead_in(chat):
    [note] = chat.say("remember my packing list:\n- passport\n- charger\n- hiking boots").facts
    assert note.tier == "pinned"
    assert all(words in note.content for words in ("packing list", "passport", "charger", "hiking boots"))


def test_a_new_owner_is_known_two_hundred_days_later(chat):
    chat.say("im noa", "my partner is called jules", "i take sertraline 50mg", "i lent marco 300 in march")
    chat.say("translate to french: Hello, my name is Greta Holm and I live in Uppsala with my husband Nils.")
    chat.say("doctor upped my sertraline to 100mg").wait(200)
    assert "noa" in chat.always
    assert "100mg" in chat.always
    assert "jules" in chat.given("whats my partners name")
    assert "300" in chat.given("what does marco owe me")
    assert "greta" not in chat.given("whats my name")
