"""Forgetting erases what was chosen and listed, and nothing else."""

import random

import pytest

from bide.database import Database
from bide.errors import Conflict, InvalidRequest
from bide.memory import Fact
from support.compactors import Talk, states, withdraws
from support.stores import everything_stored


def texts(memory):
    return [turn.text for turn in memory.thread.page(limit=500)]


def passages(entries):
    return [passage for entry in entries for passage in entry.passages]


def test_a_note_that_extends_the_forgotten_one_stays_with_its_source(talk):
    talk.say("I have a dog.", states("dog"))
    talk.say("I have a dog walker called Pedro.", states("walker"))
    talk.say("The dog needs a bath.")
    talk.memory.add("i have a dog")
    preview = talk.memory.preview_forget("dog")
    assert passages(preview.erased) == ["I have a dog.", "i have a dog", "I have a dog."]
    assert passages(preview.sharing) == ["I have a dog walker called Pedro.", "The dog needs a bath."]
    assert talk.memory.forget("dog").also_in == ["walker"]
    assert talk.contents() == ["I have a dog walker called Pedro."]
    assert texts(talk.memory) == ["[forgotten]", "I have a dog walker called Pedro.", "The dog needs a bath."]


def test_an_old_wording_goes_alone(talk):
    memory = talk.memory
    memory.add("I play the oboe.", key="oboe")
    memory.edit("oboe", "I play the oboe and the cello.")
    memory.edit("oboe", "I play the oboe and the cello and the harp.")
    first, second, live = memory.history("oboe")
    assert memory.forget(second.id).note_ids == [second.id]
    assert memory.history("oboe") == [first, live]


def test_history_is_bridged_over_a_forgotten_value(talk):
    talk.say("I live in Lisbon.", states("home:a"))
    talk.say("I live in Porto.", states("home:b", replacing="home:a"))
    talk.say("I live in Faro.", states("home:c", replacing="home:b"))
    lisbon, porto, faro = talk.memory.history("home:c")
    talk.memory.forget(porto.id)
    assert talk.memory.history("home:c") == [lisbon, faro]


def test_another_note_keeps_its_history_and_its_sources(talk):
    said = ["I live in Lisbon.", "I moved from Lisbon to Porto."]
    for text in said:
        talk.say(text, states("me:home", replacing="me:home"))
    talk.say("My sister Rita lives in Lisbon.", states("sister"))
    old, _ = history = talk.memory.history("me:home")
    assert talk.memory.forget("sister").also_in == [old.id, "me:home"]
    assert talk.memory.history("me:home") == history
    assert texts(talk.memory) == [*said, "[forgotten]"]


@pytest.mark.parametrize(
    ("text", "spans", "left"),
    [
        ("I have gout and I live in Graz.", ["I have gout", "I live in Graz"], "[forgotten] I live in Graz."),
        ("I live in Graz, and I have gout.", [None, None], "I live in Graz, [forgotten]."),
        ("got gout, living in graz now", [None, None], "got [forgotten], living in graz now"),
    ],
)
def test_one_of_two_facts_of_a_sentence_is_cut_out_of_it(talk, text, spans, left):
    facts = zip(["gout", "home"], ["I have gout.", "I live in Graz."], spans, strict=True)
    turn = talk.say(text, *(Fact(key=key, content=words, span=span or text) for key, words, span in facts))
    home = talk.memory.get("home")
    talk.memory.forget("gout")
    assert (talk.memory.notes(), home.sources, texts(talk.memory)) == ([home], [turn], [left])
    talk.memory.forget("home")
    assert "graz" not in texts(talk.memory)[0].lower()


@pytest.mark.parametrize(
    ("note", "echo", "unrelated"),
    [
        ("I was diagnosed with herpes at the clinic.", "Is herpes contagious?", "I was at the station."),
        ("Zebediah is my secret boyfriend.", "What should I cook for Zebediah?", "The secret is butter."),
        ("My card is 4539 1488 0343 6467.", "Is 4539148803436467 valid?", "The card came in 2026."),
        ("My number is 07700900123.", "Call +44 7700 900 123 now.", "Pick a number up to 100."),
        ("The safe opens with 19 84 27.", "Try 198427 first.", "She is 19 today."),
        ("i think i have cancer", "Can cancer be cured?", "I think I have time."),
        ("my ex is called mark", "Should I text my ex?", "Who called?"),
        ("Tengo sífilis desde marzo.", "¿La sifilis se cura?", "Tengo hambre desde ayer."),
        ("У меня герпес уже год.", "Герпес заразен?", "У меня уже есть билет."),
        ("私はヘルペスです。", "ヘルペスは治りますか？", "私は学生です。"),
    ],
)
def test_what_shares_a_rare_word_or_number_is_offered_and_cut(talk, note, echo, unrelated):
    memory = talk.memory
    talk.say(note, states("secret"))
    turn = talk.say(f"{echo}\n{unrelated}")
    other = memory.add(echo, key="other")
    memory.add(unrelated)
    sharing = memory.preview_forget("secret").sharing
    assert [(entry.id, entry.passages) for entry in sharing] == [(other.id, [echo]), (turn, [echo])]
    assert memory.forget("secret").also_in == ["other"]
    assert talk.contents() == [echo, unrelated]
    memory.wipe()
    memory.forget(memory.add(note).id)
    assert texts(memory) == ["[forgotten]", unrelated]


def test_a_rare_word_is_cut_however_often_it_was_said(talk):
    for n in range(30):
        talk.memory.observe(f"Question {n} is about herpes.")
    assert len(talk.memory.forget(talk.memory.add("I have herpes.").id).turn_ids) == 30


def test_a_subject_is_forgotten_with_the_turns_that_asked_for_it(stored_talk, database_url):
    talk, memory = stored_talk, stored_talk.memory
    talk.say("Sabine is my therapist.", states("sabine"), reply="Good to know.")
    talk.say("The bus was late. What would sabine's view be?")
    memory.add("I see my therapist on Mondays.", key="mondays")
    memory.add_standing("Ask Sabine before booking.")
    asked = memory.thread.open("Forget everything about Sabine")
    preview = memory.preview_forget(subject="Sabine")
    assert [entry.kind for entry in preview.erased] == ["note", *["turn"] * 4]
    therapist, standing = preview.sharing
    assert (therapist.key, standing.tier) == ("mondays", "standing")
    shown = memory.thread.finish(asked.id, "Erase this? Sabine is my therapist.", payload=["Sabine"])
    talk.condense()
    memory.apply_forget(preview.ticket, [standing.id, shown.id])
    assert b"sabine" not in everything_stored(database_url)
    assert {"The bus was late.", "I see my therapist on Mondays."} <= set(talk.contents())


def test_no_more_is_erased_than_was_listed(talk):
    memory = talk.memory
    talk.say("Zebediah is my boyfriend.", states("friend"))
    offered = talk.say("Zebediah is late.")
    preview = memory.preview_forget(["friend"])
    assert "zebediah" not in preview.ticket.lower()
    later = memory.add("Zebediah is my boyfriend.", key="later")
    for ticket, also in (preview.ticket, [later.id]), ("{}", []):
        with pytest.raises(InvalidRequest):
            memory.apply_forget(ticket, also)
    assert memory.apply_forget(preview.ticket).also_in == ["later"]
    assert (memory.notes(), memory.thread.get(offered).text) == ([later], "Zebediah is late.")

    preview = memory.preview_forget("later")
    memory.edit("later", "Zebediah is my husband.")
    with pytest.raises(Conflict, match="nothing was erased"):
        memory.apply_forget(preview.ticket, [offered])
    assert memory.thread.get(offered).text == "Zebediah is late."


NAMES = ["Rita", "Pedro", "Lisbon", "a dog", "a dog walker", "4471 0023", "44710023", "coffee"]
FRAMES = ["I have {}", "I have {} and {}", "My sister likes {}", "We moved from {} to {}", "{}"]


def random_store(talk, chance):
    def statement():
        return chance.choice(FRAMES).format(*chance.sample(NAMES, 2))

    for _ in range(16):
        key, live = f"k{chance.randrange(6)}", [note for note in talk.memory.notes() if not note.gist]
        first, second = statement(), statement()
        match chance.randrange(7):
            case 0:
                talk.memory.add(first, key=chance.choice([key, None]), pinned=chance.random() < 0.3)
            case 1 if live:
                note = chance.choice(live)
                talk.memory.edit(note.id, chance.choice([first, f"{note.content} too"]))
            case 2:
                talk.say(f"{first}.", states(key, replacing=key), reply=f"So {second}.")
            case 3:
                talk.say(f"{first}, but {second}.", states(key, first), states(f"also:{key}", second))
            case 4:
                talk.say(f"{first}?", *[withdraws(key)][: chance.randrange(2)], reply=f"{second}.")
            case 5:
                talk.say(f"{first}. {second}.", states(key, f"{first}."))
            case _:
                talk.wait(days=chance.choice([2, 8]))


@pytest.mark.parametrize("seed", range(25))
def test_after_forgetting_any_note_all_that_was_not_listed_is_the_same(open_memory, clock, words_alone, seed):
    chance, database = random.Random(seed), Database()
    talk = Talk(open_memory, clock, database=database)
    random_store(talk, chance)
    memory = talk.memory
    notes = {note.id: note for note in memory.notes() + memory.notes("faded")}
    histories = {id: [old.id for old in memory.history(id)] for id in notes}
    turns = {turn.id: turn for turn in memory.thread.page(limit=500)}
    target = chance.choice(list(notes))
    preview = memory.preview_forget(target)
    before = notes, histories, turns

    # The first way is rolled back, so that the second finds the same store.
    with database.write() as connection, connection.begin_nested() as savepoint:
        chosen = [entry for entry in preview.sharing if chance.random() < 0.2]
        memory.apply_forget(preview.ticket, [entry.id for entry in chosen])
        assert_only_the_listed_changed(memory, preview.erased, chosen, *before)
        savepoint.rollback()

    memory.forget(target)
    chosen = [entry for entry in preview.sharing if entry.kind != "note"]
    assert_only_the_listed_changed(memory, preview.erased, chosen, *before)
    database.close()


def assert_only_the_listed_changed(memory, erased, chosen, notes, histories, turns):
    listed = {entry.id for entry in erased + chosen + [e for one in chosen for e in one.along]}
    after = {note.id: note for note in memory.notes() + memory.notes("faded")}
    assert not [entry for entry in erased if entry.kind == "note" and entry.id in after]
    for id in notes.keys() - listed:
        assert after[id] == notes[id]
        assert [old.id for old in memory.history(id)] == [old for old in histories[id] if old in after]
        for source in notes[id].sources if not notes[id].gist else ():
            was_there = notes[id].content.rstrip(".") in turns[source].text
            assert not was_there or notes[id].content.rstrip(".") in memory.thread.get(source).text
    for id in turns.keys() - listed:
        assert memory.thread.get(id) == turns[id]
