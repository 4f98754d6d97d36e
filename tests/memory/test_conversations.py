"""Whole conversations through the default compactor, from the first turn to recall."""

import json

import pytest


@pytest.fixture
def memory(open_memory, clock):
    return open_memory(clock=clock)


@pytest.fixture
def say(memory, clock):
    def say(*texts, role="user", then_days=0):
        for text in texts:
            clock.advance(seconds=30)
            memory.observe(text, role)
        memory.settle()
        clock.advance(days=then_days)
        memory.settle()

    return say


def facts(memory):
    return [note for note in memory.notes() if not note.gist]


def test_a_changed_habit_leaves_one_fact_and_a_history(memory, say):
    say("I commute by tram.", then_days=2)
    say("I stopped taking the tram, I cycle now.")
    [note] = facts(memory)
    assert "cycle" in note.content
    assert memory.history(note.key)[0].content == "I commute by tram."


def test_two_compatible_facts_about_one_person_both_stay(memory, say):
    say("Oda is the choir's treasurer.", "Oda also books the choir's hall.")
    assert len(facts(memory)) == 2


def test_what_the_owner_asked_to_keep_outlives_the_small_talk(memory, say):
    filler = ["Thanks!", "Hello", "Good morning!", "Thank you so much.", "Hi there, how are you?"] * 6
    say(*filler, "Remember: my boat is in berth 42.", *filler, then_days=8)
    assert [(note.tier, "berth 42" in note.content) for note in memory.notes()] == [("pinned", True)]


def test_the_assistants_suggestion_is_no_preference_of_the_owners(memory, say):
    say("You should go vegan. I love vegan food.", role="assistant")
    say("What time is it?", "Thanks", "Bye", then_days=2)
    assert facts(memory) == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我周六要去修自行车", "周六"),
        ("来週は歯医者に行く", "歯医者"),
        ("열쇠는 서랍에 있어요", "열쇠"),
        ("把USDC转给房东", "usdc"),
        ("Mein Fahrrad steht im Keller.", "Wo ist mein Fahrrad?"),
    ],
)
def test_other_languages_are_found_before_and_after_condensing(memory, say, text, query):
    memory.observe(text)
    assert text in memory.recall(query).text
    say("Thanks", "Bye", then_days=2)
    assert [item.tier != "recent" for item in memory.recall(query).items if text in item.text] == [True]


def test_a_wedding_announced_early_is_kept(memory, say, clock):
    clock.now = clock.now.replace(month=1, day=10)
    say("The wedding is on 14 June.", "Thanks", "Bye", then_days=160)
    memory.compact()
    assert "wedding" in memory.recall("when is the wedding?").text


def test_an_old_imported_address_does_not_replace_the_one_said_live(memory, say, tmp_path):
    say("I live in Porto.")
    [live] = memory.notes()
    old = [{"role": "user", "content": "I live in Lisbon.", "timestamp": "2020-01-01T10:00:00Z"}]
    (tmp_path / "old.json").write_text(json.dumps(old))
    memory.import_from(tmp_path / "old.json")
    assert memory.get(live.key) == live
    assert memory.notes() == [live]
    assert "Lisbon" not in memory.context("Where do I live?").text
