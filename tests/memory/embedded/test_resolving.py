"""Repeats, changes and withdrawals."""

import pytest


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I work at Halden Marine.", "My employer is Halden Marine."),
        ("My rent is 940 euros.", "I pay 940 euros in rent."),
        ("The gate code is 4471.", "What's the gate code again?"),
        ("Mein Fahrrad steht im Keller.", "Wie gesagt, mein Fahrrad steht im Keller."),
    ],
)
def test_a_repeat_pins_the_note_and_leaves_its_words(chat, either_way, first, second):
    [note] = chat.say(first, second).facts
    assert (note.content, note.tier, note.mentions) == (first, "pinned", 2)


def test_a_repeat_with_new_detail_keeps_the_detail(chat):
    old, new = chat.say("I have a cat called Miso.", "My cat Miso has diabetes.").facts
    assert old.tier == "pinned"
    assert "diabetes" in new.content


def test_a_question_that_only_shares_a_word_is_no_mention(chat):
    [note] = chat.say("I live in Lisbon.", "What's the weather in Lisbon?").facts
    assert note.mentions == 1


@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        ("I live in Lisbon.", "I moved to Berlin.", "I moved to Berlin."),
        ("I live in Porto.", "I live in Lisbon.", "I live in Lisbon."),
        ("i live in porto", "i live in lisbon", "I live in lisbon."),
        ("My office is in block C.", "My office is in block F.", "My office is in block F."),
        ("My locker is 318.", "My locker is 204.", "My locker is 204."),
        ("I use Vim.", "I switched from Vim to Helix.", "I switched from Vim to Helix."),
        ("I'm allergic to kiwi.", "I'm not allergic to kiwi.", "I'm not allergic to kiwi."),
        ("Remind me to stretch at 3pm.", "Make it 4pm.", "Remind me to stretch at 4pm."),
        ("My sister lives in Rome.", "She moved to Turin.", "My sister moved to Turin."),
    ],
)
def test_a_change_leaves_one_note(chat, either_way, first, second, left):
    assert chat.say(first, second).contents == [left]


def test_a_habit_given_up_for_another_is_in_the_new_ones_history(chat):
    chat.say("I commute by tram.").wait(2)
    [note] = chat.say("I stopped taking the tram, I cycle now.").facts
    assert (note.key, note.content) == ("me:commute", "I cycle now.")
    assert "I commute by tram." in [old.content for old in chat.memory.history(note.key)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Oda is the choir's treasurer.", "Oda also books the choir's hall."),
        ("I like tea.", "I like coffee."),
        ("I live in Oslo.", "My sister moved to Rome."),
        ("I live in Oslo.", "I'm thinking of moving to Bergen."),
        ("I live in Oslo.", 'My friend said "I moved to Bergen".'),
        ("The food budget is 400.", "We raised the travel budget to 900."),
        ("Ana owes Bo 50 USDC.", "Bo owes Ana 20 USDC."),
        ("I play the violin.", "My daughter gave up the violin."),
        ("I take 10mg of lisinopril.", "I take 500mg of metformin."),
        ("I love Middlemarch.", "I finished Middlemarch."),
        ("I live in Porto.", "I don't live in Lisbon."),
        ("I live in Porto.", "I live in Portugal."),
        ("I'm a nurse.", "I'm a keen gardener."),
        ("My locker is 318.", "The caretaker's locker is 204."),
        ("I get up at 6 on weekdays.", "I get up at 9 on weekends."),
    ],
)
def test_compatible_statements_both_stay(chat, either_way, first, second):
    assert chat.say(first, second).contents == sorted([first, second])


@pytest.mark.parametrize(
    ("fact", "talk"),
    [
        ("I spent $8.83 on coffee this morning.", "Actually, update the budget from $850 to $1,200."),
        ("I need to update the forecast.", "The budget should be updated from $1,700 to $1,550."),
        ("We hiked the coast path last week.", "I went up to the lighthouse, it was so windy!"),
        ("My sister Joana lives in London.", "Joana is over in London."),
        ("I'm allergic to penicillin.", "Turns out I'm allergic to wasps."),
    ],
)
def test_talk_that_sounds_like_a_change_takes_no_fact_away(chat, fact, talk):
    [note] = chat.say(fact).facts
    assert note.id in [one.id for one in chat.say(talk).facts]


def test_a_new_employer_leaves_the_occupation(chat):
    chat.say("I work as a data engineer at Feedzai.", "I work at Talkdesk now.")
    assert chat.contents == ["I work as a data engineer.", "I work at Talkdesk now."]


def test_the_same_purchase_on_two_days_is_two_events(chat):
    chat.say("I spent $4.20 on coffee today.").wait(1)
    assert [note.mentions for note in chat.say("I spent $4.20 on coffee today.").facts] == [1, 1]


@pytest.mark.parametrize(
    "second",
    [
        "That's done.",
        "I called the plumber.",
        "Take calling the plumber off my list.",
        "I no longer need to call the plumber.",
    ],
)
def test_a_task_is_retired_and_its_neighbour_is_not(chat, second):
    chat.say("I need to call the bank.", "I need to call the plumber.", second)
    assert [content for content in chat.contents if content.startswith("I need")] == [
        "I need to call the bank."
    ]


def test_giving_up_one_of_two_likes_keeps_the_other(chat):
    chat.say("I like tea and coffee.", "I don't like coffee any more.")
    assert chat.contents == ["I don't like coffee any more.", "I like tea."]


def test_named_speakers_do_not_change_each_others_facts(chat):
    chat.say("I live in Oslo.", speaker="Ana").say("I moved to Rome.", speaker="Bo")
    assert [note.key for note in chat.facts] == ["ana:home", "bo:home"]


def test_the_assistant_repeating_a_fact_is_no_mention(chat):
    chat.say("I signed up for a pottery class.")
    chat.say(*["You signed up for a pottery class."] * 3, role="assistant")
    assert [(note.tier, note.mentions) for note in chat.facts] == [("fading", 1)]
