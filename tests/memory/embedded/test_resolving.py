"""Repeats, changes and withdrawals."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bide.memory.embedded import reader


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I work at Halden Marine.", "Halden Marine is where I work."),
        ("My rent is 940 euros.", "the rent is 940"),
        ("The gate code is 4471.", "What's the gate code again?"),
        ("Mein Fahrrad steht im Keller.", "mein fahrrad steht im keller"),
    ],
)
def test_a_repeat_pins_the_note_and_leaves_its_words(chat, first, second):
    [note] = chat.say(first, second).facts
    assert (note.content, note.tier, note.mentions) == (first, "pinned", 2)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I work at Halden Marine.", "My employer is Halden Marine."),
        ("My rent is 940 euros.", "I pay 940 euros in rent."),
    ],
)
def test_a_repeat_in_new_words_pins_the_note_and_keeps_those_words_too(chat, first, second):
    notes = chat.say(first, second).facts
    assert [(note.content, note.tier) for note in notes] == [(first, "pinned"), (second, "steady")]


ADDITIONS = [
    ("I like peanuts.", "I have a peanut allergy.", "allergy"),
    ("I have a cat called Miso.", "My cat Miso has diabetes.", "diabetes"),
    ("i have a brother", "my brother is deaf", "deaf"),
    ("i take metformin", "i take metformin twice a day", "twice"),
    ("I have a car.", "My car is uninsured.", "uninsured"),
    ("i work at the hospital", "i work nights at the hospital", "nights"),
    ("my son plays football", "my son coaches football", "coaches"),
    ("I have a mortgage.", "I have a fixed mortgage.", "fixed"),
    ("I know Pia.", "I owe Pia.", "owe"),
    ("my locker is 318", "my locker is 318, code 0451", "0451"),
    ("kit owes me 20", "i owe kit 20", "I owe kit"),
    ("ana owes kit 20", "kit owes ana 20", "Kit owes ana"),
    ("my balance is 50", "my balance is -50", "-50"),
    ("the deposit was $500", "the deposit was €500", "€500"),
]


@pytest.mark.parametrize(("first", "second", "added"), ADDITIONS)
def test_a_statement_that_adds_something_is_no_repeat(chat, first, second, added):
    assert added in " ".join(chat.say(first, second).contents)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["I have a dog", "my sister lives in leeds", "I drive a Volvo", "i rent a garage"]),
    st.sampled_from(["{} {}", "{}, {}", "{} ({})", "as i said {} {}"]),
    st.sampled_from(["since 2019", "with tomasz", "unfortunately uninsured", "near the canal", "part time"]),
)
def test_whatever_a_statement_adds_to_a_known_note_is_in_a_live_note(new_chat, known, form, addition):
    chat = new_chat().say(known, form.format(known, addition))
    assert addition.split()[-1] in " ".join(chat.contents)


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
    ],
)
def test_a_change_leaves_one_note(chat, first, second, left):
    assert chat.say(first, second).contents == [left]


def test_a_changed_fact_keeps_its_key_and_its_history(chat):
    [note] = chat.say("I live in Lisbon.", "moved to porto last week").facts
    assert note.key == "me:home"
    assert [old.content for old in chat.memory.history("me:home")] == ["I live in Lisbon.", note.content]


@pytest.mark.parametrize(
    ("first", "second", "question", "old", "new"),
    [
        ("i take lisinopril 10mg", "cardiologist doubled it", "whats my lisinopril dose", "10mg", "doubled"),
        ("remember that kit owes me 20", "kit paid me back", "does kit owe me", "owes me 20", "paid me back"),
        ("lent kit 20", "kit paid 5 back", "how much did i lend kit", "20", "5 back"),
        ("My sister lives in Rome.", "She moved to Turin.", "where is my sister", "rome", "turin"),
        ("My flight is on June 3.", "sorry, june 4", "when is my flight", "june 3", "june 4"),
    ],
)
def test_a_correction_is_never_outlived_by_what_it_corrects(chat, first, second, question, old, new):
    chat.say(first, second)
    for days in (10, 40):
        shown = chat.wait(days).given(question)
        assert new in shown or (old not in shown and days > 10)


def test_a_corrected_day_keeps_its_month(chat):
    shown = (
        chat.say("the wedding is 12 december", "oops i meant the 13th").wait(10).given("when is the wedding")
    )
    assert "december" in shown
    assert "13th" in shown


def test_an_allergy_gives_way_only_to_words_that_name_its_allergen(chat, monkeypatch):
    chat.say("I like peanuts.", "I have a peanut allergy.")
    monkeypatch.setattr(reader.Reader, "relations", lambda *_: [0, 0, 0, 1, 0, 0])
    assert "peanut" in chat.say("My cat allergy has gone.").always


def test_a_change_to_an_edited_note_is_given_with_it(chat):
    [note] = chat.say("My accountant is Raj.").facts
    chat.memory.edit(note.key, "My accountant is Raj and he charges 80 an hour")
    assert "mary" in chat.say("My accountant is now Mary.").wait(30).given("what does raj charge")


def test_in_another_language_a_change_is_linked_and_replaces_nothing(chat):
    old, new = chat.say("Ich wohne in Hamburg.", "Ich wohne jetzt in Bremen.").facts
    assert new.follows == [old.id]


def test_on_words_alone_nothing_is_replaced_and_the_cause_is_named(chat, words_alone):
    old, new = chat.say("My locker is 318.", "My locker is 204.").facts
    assert new.follows == [old.id]
    assert chat.memory.stats().embeddings_error == "The download failed."


def test_a_damaged_reader_leaves_the_turn_waiting_and_says_so(chat, monkeypatch, tmp_path):
    with monkeypatch.context() as damaged:
        damaged.setattr(reader, "_load", lambda: reader.Reader(tmp_path))
        stats = chat.say(*["my wife is called ana"] * 5).memory.stats()
    assert (stats.backlog, "damaged or missing" in stats.compactor_error) == (5, True)
    assert chat.wait(1).contents == ["My wife is called ana."]
    assert chat.memory.stats().compactor_error is None


def test_an_added_note_is_resolved_like_a_message(chat):
    chat.say("Remember that my rent is 950.")
    first, again = (chat.memory.add("My rent is 1100.", resolve=True) for _ in range(2))
    assert [(note.content, note.tier) for note in chat.facts] == [("My rent is 1100.", "pinned")]
    assert first.id == again.id


def test_an_outside_agents_note_is_resolved_only_against_its_own(chat):
    chat.say("My rent is 950.")
    for content in ("My rent is 1000.", "My rent is 1100.", "My rent is 1100."):
        chat.memory.add(content, origin="mcp", resolve=True)
    assert [note.content for note in chat.memory.notes()] == ["My rent is 950.", "My rent is 1100."]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Oda is the choir's treasurer.", "Oda also books the choir's hall."),
        ("I like tea.", "I like coffee."),
        ("I live in Oslo.", "My sister moved to Rome."),
        ("I live in Oslo.", "I'm thinking of moving to Bergen."),
        ("I live in Ghent.", "I'm moving to Oslo next year."),
        ("I live in Ghent.", "Mi amiga Eva vive en Sevilla."),
        ("I own a boat.", "I sold the boat's engine."),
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
def test_compatible_statements_both_stay(chat, first, second):
    assert first in chat.say(first, second).contents
    assert any(content.startswith(second[:-1]) for content in chat.contents)


@pytest.mark.parametrize(
    ("fact", "talk"),
    [
        ("I spent $8.83 on coffee this morning.", "Actually, update the budget from $850 to $1,200."),
        ("I need to update the forecast.", "The budget should be updated from $1,700 to $1,550."),
        ("We hiked the coast path last week.", "I went up to the lighthouse, it was so windy!"),
        ("My sister Joana lives in London.", "Joana is over in London."),
        ("I go to the gym on Tuesdays.", "forget the gym today, im too tired"),
        ("my boyfriend is called zeb", "forget about my boyfriend"),
        ("I take lisinopril 10mg.", "stop reminding me to take lisinopril"),
        ("I live in Oslo.", 'My friend said "I moved to Bergen".'),
        ("I'm allergic to penicillin.", "Turns out I'm allergic to wasps."),
    ],
)
def test_talk_that_sounds_like_a_change_takes_no_fact_away(chat, fact, talk):
    [note] = chat.say(fact).facts
    assert note.id in [one.id for one in chat.say(talk).facts]


def test_a_new_employer_leaves_the_occupation(chat):
    chat.say("I work as a data engineer at Feedzai.", "I work at Talkdesk now.")
    assert all(word in chat.given("where do i work") for word in ("data engineer", "talkdesk"))


def test_the_same_purchase_on_two_days_is_two_events(chat):
    chat.say("I spent $4.20 on coffee today.").wait(1)
    assert [note.mentions for note in chat.say("I spent $4.20 on coffee today.").facts] == [1, 1]


@pytest.mark.parametrize(
    "second",
    [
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
    old, new = chat.say("I like tea and coffee.", "I don't like coffee any more.").facts
    assert new.follows == [old.id]


def test_named_speakers_do_not_change_each_others_facts(chat):
    chat.say("I live in Oslo.", speaker="Ana").say("I moved to Rome.", speaker="Bo")
    assert [note.key for note in chat.facts] == ["ana:home", "bo:home"]


def test_the_assistant_repeating_a_fact_is_no_mention(chat):
    chat.say("I signed up for a pottery class.")
    chat.say(*["You signed up for a pottery class."] * 3, role="assistant")
    assert [note.mentions for note in chat.facts] == [1]
