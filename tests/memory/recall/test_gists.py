from datetime import UTC, datetime, timedelta

import pytest

from bide.memory.gists import choose_gists
from bide.memory.notes import Turn
from bide.memory.proposals import Reading
from bide.memory.recall import question_answered
from bide.tokens import count_tokens

AT = datetime(2025, 3, 11, 4, 30, tzinfo=UTC)


def turn(text, role="user", speaker=None, at=AT):
    return Turn(id=text, role=role, text=text, at=at, speaker=speaker)


def gists(text, *, before=(), covered=(), timezone="UTC", **who):
    reading = Reading(
        turn=turn(text, **who), before=before, known=None, timezone=timezone, always_remember=()
    )
    return choose_gists(reading, covered)


@pytest.mark.parametrize("role", ["user", "assistant"])
@pytest.mark.parametrize(
    "text",
    [
        "Hi! How are you?",
        "Good morning!",
        "Thanks so much, that's really helpful.",
        "haha ok, sounds good",
        "hm, fine",
        "You're welcome! Let me know if you need any other help with the form.",
        "Where did I leave the spare keys?",
        "What is the capital of Mongolia?",
        "Wo ist mein Fahrrad?",
        "Danke!",
        "👍",
        "",
    ],
)
def test_greetings_filler_and_bare_questions_leave_no_gist(text, role):
    assert gists(text, role=role) == []


@pytest.mark.parametrize(
    "text",
    [
        "I quit.",
        "The dishwasher is broken.",
        "Not 50mg but 5mg, twice a day.",
        "No, the lease ends in 2027.",
        "The car broke down near Graz, what now?",
        "Mein Fahrrad steht im Keller.",
        "我周六要去修自行车",
    ],
)
def test_what_carries_information_stays_word_for_word(text):
    assert gists(text) == [text]


def test_a_message_keeps_its_news_and_loses_its_pleasantries():
    text = "Hey Bo! Oh wow, Bo, the roof is finally mended. It took 3 roofers. So cool! How are you?"
    assert gists(text, speaker="Oda", before=[turn("Hi.", speaker="Bo")]) == [
        "The roof is finally mended. It took 3 roofers."
    ]


def test_covered_spans_are_left_out_even_within_a_sentence():
    text = "I live in Lisbon. I sold the tram pass, and the boiler broke down."
    assert gists(text, covered=["I live in Lisbon.", "I sold the tram pass"]) == ["The boiler broke down."]


def test_a_short_answer_brings_its_question():
    before = [turn("Nice. Is the cello insured?", role="assistant")]
    assert gists("Yes.", before=before) == ["Asked “Is the cello insured?”: Yes."]
    assert gists("Thanks!", before=before) == []


def test_a_long_reply_leaves_a_short_gist_of_its_advice():
    reply = (
        "Great question! Bicycle chains wear with grit and water. "
        + "Steel links stretch slowly under repeated load. " * 30
        + "\n```sh\nrm -rf Chain 12 34\n```\nI recommend a **wax** lubricant every 300 km."
        + " Let me know if that helps!"
    )
    (gist,) = gists(reply, role="assistant")
    assert "I recommend a wax lubricant every 300 km." in gist
    assert "rm -rf" not in gist
    assert count_tokens(gist) <= 75


def test_a_reply_that_only_echoes_the_owner_leaves_no_gist():
    before = [turn("My boat is in berth 42.")]
    assert gists("Got it! I've noted that your boat is in berth 42.", role="assistant", before=before) == []
    assert gists("I've booked berth 42 until October.", role="assistant", before=before) != []


def test_a_pasted_document_leaves_a_bounded_number_of_short_gists():
    found = gists(" ".join(f"Clause {n} binds the tenant to mend fence {n}." for n in range(3000)))
    assert 500 < sum(map(count_tokens, found)) <= 1050
    assert max(map(count_tokens, found)) <= 125


def test_the_question_answered_is_the_other_sides_latest():
    before = [
        turn("Did it rain?", speaker="Oda"),
        turn("I saw your post. How long have you played?", speaker="Bo"),
        turn("lovely tune", speaker="Bo"),
        turn("oh thanks", speaker="Oda"),
    ]
    assert question_answered(turn("3 years", speaker="Oda"), before) == "How long have you played?"
    assert question_answered(turn("bye", speaker="Oda"), [*before, turn("ok", speaker="Bo")]) == ""
    assert question_answered(turn("3 years", speaker="Oda", at=AT + timedelta(days=3)), before) == ""
