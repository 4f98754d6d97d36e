"""What becomes a note, and how it reads."""

from datetime import UTC, datetime, timedelta

import pytest


@pytest.mark.parametrize(
    ("said", "notes"),
    [
        ("By the way, I live in Lisbon.", ["I live in Lisbon."]),
        ("oh and i keep bees", ["I keep bees."]),
        ("My name is Ana and I work at Halden Marine.", ["I work at Halden Marine.", "My name is Ana."]),
        ("My sister is a vet. She lives in Rome.", ["My sister is a vet. She lives in Rome."]),
        ("My wife's birthday is 9 March, can you suggest a gift?", ["My wife's birthday is 9 March."]),
        ("My locker is 318. Sorry, 204.", ["My locker is 318. Sorry, 204."]),
        ("I don't take more than 2.5mg of ramipril.", ["I don't take more than 2.5mg of ramipril."]),
    ],
)
def test_a_note_is_a_sentence_that_stands_alone(chat, said, notes):
    assert chat.say(said).contents == notes


def test_talk_requests_and_suppositions_make_no_facts(chat):
    chat.say(
        "Good morning! Thanks, that makes sense.",
        "hm, fine",
        "Danke schön!",
        "What is the capital of Peru?",
        "Explain how tides work.",
        "If I were rich I'd live in Monaco.",
        "Imagine I live in Paris.",
        'Translate "I live in Paris" into German.',
        "Woohoo, John!",
        ",",
    )
    assert chat.contents == []


def test_commands_and_farewells_leave_nothing_that_lasts(chat):
    chat.say("Send 20 USDC to Bo.", "cancel that reminder", "snooze 10 minutes")
    assert chat.say("I've enjoyed our conversation, but I have to run now.").wait(10).contents == []


@pytest.mark.parametrize(
    ("question", "reply", "note"),
    [
        ("Where do you live?", "Lisbon.", "Asked “Where do you live?”: Lisbon."),
        ("Lovely! What's your dog's name?", "Tofu", "Asked “What's your dog's name?”: Tofu."),
    ],
)
def test_a_bare_answer_is_read_with_its_question(chat, question, reply, note):
    assert chat.say(question, role="assistant").say(reply).contents == [note]


def test_keys_name_a_subject_and_an_attribute(chat):
    chat.say("I live in Oslo.", "My sister lives in Rome.", "I love jazz.", "My boat is in berth 42.")
    assert [note.key for note in chat.facts] == ["me:home", "sister:home", "likes:jazz", "boat:berth"]


def test_love_as_a_noun_is_no_preference(chat):
    chat.say("My grandmother gave me a ring that stands for the love of my family.")
    assert "preference" not in [note.memory_type for note in chat.facts]


def test_other_languages_are_noted_as_they_were_said(chat):
    said = {"周六": "我周六要去修自行车", "歯医者": "来週は歯医者に行く", "열쇠": "열쇠는 서랍에 있어요"}
    said["Wo ist mein Fahrrad?"] = "Mein Fahrrad steht im Keller."
    assert chat.say(*said.values()).contents == sorted(said.values())
    for query, text in said.items():
        assert text in chat.memory.recall(query).text


def test_tomorrow_is_counted_from_the_owners_own_day(new_chat):
    chat = new_chat(timezone="America/Denver")
    chat.say("The plumber comes tomorrow", at=datetime(2025, 3, 11, 4, 30, tzinfo=UTC))
    assert chat.contents == ["The plumber comes tomorrow (2025-03-11)."]


@pytest.mark.parametrize(
    ("said", "note"),
    [
        ("I broke my wrist last Friday.", "I broke my wrist last Friday (2025-03-07)."),
        ("My exam is in two weeks.", "My exam is in two weeks (2025-03-26)."),
        ("I adopted a cat 3 years ago.", "I adopted a cat 3 years ago (2022)."),
        ("I fly to Oslo next month.", "I fly to Oslo next month (2025-04)."),
        ("I have choir every Friday.", "I have choir every Friday."),
    ],
)
def test_relative_dates_gain_their_absolute_date(chat, said, note):
    assert chat.say(said, at=datetime(2025, 3, 12, 9, tzinfo=UTC)).contents == [note]


def test_an_appointment_lives_until_a_week_after_its_day(chat, clock):
    clock.now = datetime(2027, 1, 10, tzinfo=UTC)
    [note] = chat.say("The plumber comes tomorrow").facts
    assert (note.expires_at - timedelta(days=7)).date().isoformat() == "2027-01-11"
