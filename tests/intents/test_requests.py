"""What code takes for a request, and what it leaves to the model."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.errors import InvalidRequest
from bide.intents.plans import Plan
from bide.intents.requests import ASKS_TO_SET_UP, ASKS_WHAT_HAPPENED, Order, understand
from bide.wallet.requests import parse


def understood(message):
    return understand(message, "Ada", datetime(2026, 3, 2, 10, tzinfo=UTC), UTC, parse)


@pytest.mark.parametrize(
    ("message", "schedule", "reminder"),
    [
        ("remind me to stretch in ten minutes", "in ten minutes", "stretch"),
        ("Remind me to feed the cat in half an hour.", "in half an hour", "feed the cat"),
        ("Every weekday at 9am remind me to check my inbox.", "Every weekday at 9am", "check my inbox"),
        ("Ada, remind me in an hour to call Dr Li, please", "in an hour", "call Dr Li"),
        ("tomorrow, remind me to go to the bank", "tomorrow", "go to the bank"),
        ("Remind me on Friday at 6pm to turn on the oven", "on Friday at 6pm", "turn on the oven"),
        ("remind me tonight that I'm cooking", "tonight", "I'm cooking"),
        ("remind me on the 1st of every month about the rent", "on the 1st of every month", "the rent"),
    ],
)
def test_reminders(message, schedule, reminder):
    assert understood(message) == Plan(schedule=schedule, notify=f"Reminder: {reminder}")


@pytest.mark.parametrize(
    ("message", "meaning"),
    [
        ("tell me if ETH moves 5%", Plan(watch="ETH moves 5%")),
        ("Alert me when ETH is below $2,000.", Plan(watch="ETH is below $2,000")),
        (
            "each morning, tell me if my positions moved more than 5%",
            Plan(schedule="each morning", watch="my positions moved more than 5%"),
        ),
        ("every monday swap 10 USDC to ETH", Plan(schedule="every monday", spend="swap 10 USDC to ETH")),
        ("What reminders do I have?", Order("list")),
        ("cancel the stretch reminder", Order("remove", "stretch", "reminder")),
        ("Stop reminding me to water the plants.", Order("remove", "water the plants", "reminder")),
        ("cancel that reminder", Order("remove", "that", "reminder")),
        ("Snooze 10 minutes", Order("snooze", "that", "reminder", "10 minutes")),
        ("snooze the pill reminder for an hour", Order("snooze", "pill", "reminder", "an hour")),
        ("make that 7pm", Order("move", "that", when="7pm")),
        ("pause my ETH alert", Order("pause", "ETH", "alert")),
        ("set a timer for half an hour", Plan(schedule="in half an hour", notify="Time is up.")),
    ],
)
def test_watches_spends_and_orders(message, meaning):
    assert understood(message) == meaning


@pytest.mark.parametrize(
    "message",
    [
        "You remind me of my sister every day.",
        "Remind me what I said on Friday.",
        "remind me about what we discussed on monday",
        "Don't remind me to stretch in ten minutes",
        "My watch used to remind me to stand every hour.",
        "In the office they remind me to badge in at 9",
        "She said “remind me to call at 5”.",
        "How do I get you to remind me to stretch in ten minutes?",
        "remind me that the shop shuts at 6",
        "remind me to buy tickets for next friday",
        "remind me to drink water every hour except at night",
        "remind me to take an umbrella tomorrow if it rains",
        "remind me to call Bo. I am flying out tomorrow",
        "remind me to read the daily",
        "remind me to book a table for friday at 8",
        "remind me to renew the lease next month at 9",
        "remind me to call Bo on 3/14 at 9",
        "set a kitchen timer",
        "Don't let me forget who I am",
        "remind me to stretch",
        "remind me about our conversation on monday",
        "remind me to ask Ivo about working from home on fridays",
        "remind me to tell Bo we leave in ten minutes",
        "remind me to book dinner at 7pm",
        "remind me tomorrow to call Bo at five",
        "every day at 9am remind me to take my pills until March",
        "remind me tomorrow to call Bo at lunch",
        "remind me at 9am to pay the rent on payday",
        "remind me at 9am to take my pills from now on",
        "remind me on 5 march to pay tax annually",
        "remind me at 9am to call bo EST",
        "remind me at 3pm to join the standup cest",
        "remind me at 3pm to ring Mei SGT",
        "remind me at 3pm to join the standup pacific",
        "remind me at 3pm to ring Kai Tokyo time thanks",
        "remind me tomorrow to ring the vet lunchtime",
        "remind me tomorrow to ring the vet at the end of work",
        "remind me at 8am to book flights in the spring",
        "remind me at 8am to take my pills throughout the winter",
        "remind me every mon to fri to stretch",
        "cancel that",
        "make that 7",
        "make that 10:30",
        "make that 12am",
        "make it 00:30",
        "snooze the alarm and go back to sleep",
        "remind me every day at 9am for an hour to walk",
        "remind me tomorrow until friday to walk",
        "remind me every day at 9am until it stops to stretch",
        "tell me if ETH is above 3000",
        "tell me if ETH moved 5%",
        "tell me if ETH moves 5% today",
        "tell me if inflation rises 5%",
        "tell me if my balance drops below 80",
        "I sell if ETH moves 5%.",
        "send 5 USDC to my safe",
        "Every week I send 5 USDC to Carol.",
        "swap 10 USDC to ETH every week?",
    ],
)
def test_mere_talk_and_doubtful_requests_are_left_to_the_model(message):
    assert understood(message) is None


def test_code_understands_the_manuals_examples():
    examples = (Path(__file__).parents[2] / "docs" / "intents.md").read_text("utf-8").split("```")[1]
    _, *messages = examples.splitlines()
    assert len(messages) > 5
    assert [message for message in messages if not understood(message)] == []


def test_a_plain_request_that_cannot_be_kept_says_why():
    with pytest.raises(InvalidRequest, match="has passed"):
        understood("remind me today at 8am to stretch")


def test_a_small_model_is_shown_the_tool_only_when_it_is_asked_for():
    assert ASKS_TO_SET_UP.search("I keep forgetting. Remind me to stretch after lunch.")
    for talk in ("You remind me of Bo.", "Remind me what I said.", "Tell me if this sounds right."):
        assert not ASKS_TO_SET_UP.search(talk)


def test_questions_about_what_happened():
    for question in ("What did you do while I was away?", "anything happen overnight?", "What did I miss?"):
        assert ASKS_WHAT_HAPPENED.search(question)
    for talk in ("I slept badly last night.", "What happened to the Roman empire?"):
        assert not ASKS_WHAT_HAPPENED.search(talk)


@given(
    st.sampled_from(["remind me to x ", "tell me if ETH ", "at 9 remind me ", "send 1 ETH to "]), st.text()
)
def test_any_text_is_understood_refused_or_passed_over(opening, rest):
    try:
        assert isinstance(understood(opening + rest), Plan | None)
    except InvalidRequest as error:
        assert error.fix  # noqa: PT017
