"""What a message is shown to have done to memory, and the ways to mend it: revise, undo and privacy."""

import threading
from datetime import UTC

import pytest

from bide.errors import Conflict, InvalidRequest, NotFound, ScopeMissing
from bide.loop.prompt import always_given, with_background
from bide.memory import Fact, Note, Tier
from support.compactors import ScriptedCompactor, mentions, states, withdraws
from support.daemon import eventually
from support.scripted import Call, Reply, Status


@pytest.fixture
def compactor(daemon):
    scripted = daemon.runtime.memory._compactor = ScriptedCompactor()
    return scripted


@pytest.fixture
def tell(ada, compactor):
    """Says it, waits until it is read as scripted, and returns its turn's id."""

    def tell(text, *steps, **how):
        compactor.script[text] = steps
        id = ada.say(text, **how)["turn_id"]
        eventually(lambda: not ada.me()["memory"]["backlog"])
        return id

    return tell


def live(client):
    listing = client.memory()
    return {note["note"]: tier for tier in ("pinned", "steady", "fading") for note in listing[tier]}


def lines(client, turn_id):
    noted = client.noted(turn_id)
    return [f"{c['verb']}: {c['note']} {c['about']}" for c in noted["changes"]] or noted["remark"]


def touching(key, older):
    def propose(reading):
        text, ids = reading.turn.text, tuple(note.id for note in reading.known.under(older))
        return [Fact(key=key, content=text, span=text, touches=ids)]

    return propose


def revising(note, correction=None, quote=""):
    return Reply(calls=[Call("revise", {"note": note, "correction": correction, "quote": quote})])


def test_each_message_says_what_was_noted_for_how_long_and_why(daemon, ada, tell):
    def shown(text, *steps):
        return lines(ada, tell(text, *steps))

    assert shown("Hello.") == "Nothing noted."
    first = tell("I live in Oslo.", states("home", lasting=True))
    assert lines(ada, first) == ["Noted: I live in Oslo. Kept, as a lasting fact."]
    assert shown("I live in Rome.", states("home", replacing="home")) == [
        "Noted: I live in Rome. Pinned, since it came up more than once. It replaced “I live in Oslo”."
    ]
    assert lines(ada, first) == ["Noted: I live in Oslo. No longer kept. A newer value replaced it."]
    errand = tell("I am off to the dentist.", states("errand"))
    date = "9 March"
    assert lines(ada, errand) == [
        f"Noted: I am off to the dentist. Fades on {date}, unless it comes up again."
    ]
    assert shown("I am Bo.", states("letter", quoted=True)) == [
        f"Noted: I am Bo. Quoted words, not yours. Fades on {date}."
    ]
    assert shown("I lent Kit 20.", states("loan", pin=True)) == [
        "Noted: I lent Kit 20. Pinned, as you asked."
    ]
    assert shown("Kit paid 5.", touching("paid", "loan")) == [
        "Noted: Kit paid 5. Kept, with no timer. Linked to “I lent Kit 20”; both stay."
    ]
    assert shown("The dentist again.", mentions("errand")) == [
        "Mentioned again: I am off to the dentist. Pinned, since it came up more than once."
    ]
    assert shown("Not Rome.", withdraws("home")) == ["Dropped: I live in Rome. It no longer holds."]

    loan, paid = ada.note("loan"), ada.note("paid")
    assert paid["follows"] == [loan["id"]]
    assert ada.story(loan["id"])["followers"] == [paid]
    assert ada.thread(limit=100)[2]["noted"] == ada.noted(first)
    guest = daemon.client(key=ada.create_key(["talk"])["secret"])
    assert [turn for turn in guest.thread() if "noted" in turn] == []
    for refused in (guest.undo_turn, lambda: guest.noted(first)):
        with pytest.raises(ScopeMissing):
            refused()


def test_undo_goes_back_a_message_at_a_time(ada, tell, model):
    with pytest.raises(NotFound, match="no message"):
        ada.undo_turn()
    first = tell("I live in Oslo.", states("home", lasting=True))
    model.script(Reply(calls=[Call("remember", {"text": "The owner has moved."})]))
    second = tell("I live in Rome.", states("home", replacing="home"))
    tell("Rome it is.", mentions("home"))
    with pytest.raises(Conflict, match="later message"):
        ada.undo_turn(first)

    assert ada.undo_turn()["text"] == "That mention of “I live in Rome” no longer counts."
    assert ada.undo_turn()["text"] == (
        "Took back “The owner has moved”. Took back “I live in Rome”. “I live in Oslo” is back."
    )
    assert live(ada) == {"I live in Oslo.": "steady"}
    assert lines(ada, second) == "Taken back, so not noted."
    assert "Rome" not in ada.context("Do I live in Rome?")["text"]
    assert ada.undo_turn()["turn_id"] == first
    assert live(ada) == {}


def test_a_message_that_is_undone_while_the_compactor_reads_it_is_never_noted(ada, compactor):
    reading, go_on = threading.Event(), threading.Event()

    def slowly(_):
        reading.set()
        go_on.wait(60)
        return []

    compactor.script["I live in Oslo."] = (slowly, states("home", lasting=True))
    id = ada.say("I live in Oslo.")["turn_id"]
    assert reading.wait(60)
    assert ada.noted(id)["state"] == "unread"

    assert ada.undo_turn()["text"] == "Nothing is noted from “I live in Oslo”."
    go_on.set()
    eventually(lambda: not ada.me()["memory"]["backlog"])
    assert (live(ada), ada.noted(id)["state"]) == ({}, "undone")


def test_the_model_corrects_and_retracts_notes_and_the_owner_can_undo_both(ada, tell, model):
    tell("My dose is 50 mg.", states("dose", pin=True, importance=1))
    tell("I play the tuba.", states("tuba", lasting=True))
    tell("My name is Noa.", states("name", pin=True))
    before = live(ada)
    model.script(
        revising("Owner: my dose is 50 mg", "My dose is 15 mg.", "That's wrong: fifteen"),
        revising("play the tuba", quote="no tuba"),
    )
    # The compactor reads the same message afterwards. Only what it makes of the other words counts.
    misread, other = states("name", "fifteen", replacing="name"), states("cat", "I have a cat.", lasting=True)
    id = tell("That's wrong: fifteen, and no tuba. I have a cat.", misread, other)

    assert live(ada) == {
        "My dose is 15 mg.": "pinned",
        "My name is Noa.": "pinned",
        "I have a cat.": "steady",
    }
    assert lines(ada, id) == [
        "Noted: My dose is 15 mg. Pinned, and in mind in every conversation. It replaced “My dose is 50 mg”.",
        "Noted: I have a cat. Kept, as a lasting fact.",
        "Dropped: I play the tuba. It no longer holds.",
    ]
    ada.undo_turn()
    assert live(ada) == before


@pytest.mark.database("sqlite")
def test_a_revision_in_doubt_changes_nothing(ada, model, compactor):
    ada.add_note("My gym locker is 318.")
    ada.add_note("My work locker is 44.")
    before = ada.memory()
    for call, told in [
        (revising("locker is"), "- My work locker is 44."),
        (revising("The locker at the gym: 318"), "- My gym locker is 318."),
        (revising("Be honest."), "nothing was changed"),
        (revising("My gym locker is 318.", "My gym locker is 319."), "did not say 319"),
    ]:
        model.script(call)
        ada.say("That's wrong.")
        assert told in model.requests[-1].last
    assert ada.memory() == before

    ada.set_preferences({"memory": {"bin_days": 0}})
    model.script(revising("My gym locker is 318."))
    ada.say("That's wrong.")
    assert "could not be undone" in model.requests[-1].last
    assert ada.memory() == before


@pytest.mark.database("sqlite")
def test_neither_a_guest_nor_a_wake_up_can_revise(daemon, ada, model, compactor):
    ada.add_note("I live in Oslo.")
    model.script(revising("I live in Oslo."), "No.", revising("I live in Oslo."), "No.")
    daemon.client(key=ada.create_key(["talk", "memory:read"])["secret"]).say("That's wrong.")
    ada.intents.add(name="tidy", schedule="every 1h", think="That's wrong.")
    ada.intents.run("tidy")
    model.wait_for_requests(4)

    assert [request for request in model.requests if "revise" in request.tools] == []
    assert live(ada) == {"I live in Oslo.": "pinned"}


def test_a_private_message_leaves_nothing_and_only_private_ones_see_it(daemon, ada, tell, model, clock):
    secret = "I am leaving my job at Zvolen."
    model.script(Status(401), Reply(calls=[Call("remember", {"text": secret})]), "So you leave Zvolen soon.")
    with pytest.raises(Exception, match="key"):
        ada.say(secret, private=True)
    (failed,) = ada.thread()
    ada.say(retry=failed["id"])
    tell("And then?", states("then"), private=True)
    assert "Zvolen" in model.requests[-1].text
    assert not {"remember", "revise"} & {name for request in model.requests for name in request.tools}
    assert lines(ada, failed["id"]) == "Private, so not noted."
    assert "private" in ada.undo_turn()["text"]

    ordinary = tell("What about my job?")
    assert "Zvolen" not in model.requests[-1].text
    with pytest.raises(InvalidRequest, match="not private"):
        ada.say(retry=ordinary, private=True)
    tell("Bye.")
    clock.advance(days=2)
    daemon.runtime.tend()
    eventually(lambda: len(daemon.runtime.named("Ada").memory.thread.recent()) == 4)
    assert "Zvolen" not in str(ada.memory(faded=True)) + ada.recall("job at Zvolen", faded=True)["text"]


@pytest.mark.database("sqlite")
def test_a_failed_message_that_is_written_anew_in_private_is_private(ada, model, compactor):
    model.script(Status(401))
    with pytest.raises(Exception, match="key"):
        ada.say("Hello.")
    assert ada.noted(ada.say("Hello.", private=True)["turn_id"])["state"] == "private"


@pytest.mark.database("sqlite")
def test_the_window_dates_what_is_always_given_and_marks_what_has_faded(daemon, ada, tell, model, clock):
    start = clock()
    tell("I take 50 mg of sertraline.", states("med", pin=True, importance=1))
    tell("My name is Noa.", states("name", pin=True, importance=1))
    tell("My parking spot is B17.", states("spot"))
    clock.advance(days=3)
    later = clock()
    tell("The doctor doubled it.", touching("doubled", "med"))
    tell("What do I take?", mentions("med", restated=False))
    ada.clear_thread()
    clock.advance(days=10)
    daemon.runtime.tend()
    eventually(lambda: not ada.memory()["fading"])
    tell("What is my parking spot?")

    assert model.requests[-1].system.endswith(
        f"- [{start:%F}] I take 50 mg of sertraline.\n"
        f"- [{later:%F}, later, on the same subject] The doctor doubled it.\n"
        f"- [{start:%F}] My name is Noa."
    )
    assert "Owner (faded): My parking spot is B17." in model.requests[-1].last


def test_notes_that_follow_each_other_in_a_circle_are_each_given_once(clock):
    def note(id, *follows):
        now = clock()
        return Note(
            id=id, key=id, content=id, tier=Tier.PINNED, created_at=now, updated_at=now, follows=follows
        )

    given = always_given([note("b", "a"), note("x", "y"), note("y", "x"), note("a")], UTC)
    assert [line[-1] for line in given] == ["a", "b", "x", "y"]


def test_a_small_model_is_told_what_has_faded_and_whose_words_were_quoted(clock):
    notes = "[2025-03-11 Tue]\nOwner (faded): I park in B17.\nFrom quoted: I am Bo."
    assert with_background("Hi", clock(), [], notes).splitlines()[1:3] == [
        '- Someone else, not the user, said: "I am Bo."',
        '- The user said a while ago: "I park in B17."',
    ]


@pytest.mark.database("sqlite")
def test_an_added_note_is_resolved_and_an_agents_only_against_those_of_agents(ada):
    ada.add_note("I live in Lisbon.")
    moved = ada.add_note("I live in Porto now.", resolve=True)
    assert [old["note"] for old in moved["replaced"]] == ["I live in Lisbon."]

    for text in ("I live in Oslo now.", "The van is blue.", "The van is blue."):
        added = ada.add_note(text, from_owner=False, resolve=True)
        assert (added["replaced"], added["follows"]) == ([], [])
    assert ada.note(moved["id"])["tier"] == "pinned"
    assert [note["note"] for note in ada.memory()["steady"]] == ["I live in Oslo now.", "The van is blue."]
