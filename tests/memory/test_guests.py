"""What the words of a guest, who does not speak for the owner, may do to memory."""

from bide.memory import Tier
from bide.memory.compaction.planning import CompactionPolicy
from support.compactors import Talk, mentions, states, withdraws

GUEST = "guest:key_1"


def test_whatever_is_proposed_a_guest_changes_only_its_own_notes(open_memory, clock, database_url):
    policy = CompactionPolicy(preserve_memory_types=["semantic"])
    talk = Talk(open_memory, clock, database=database_url, policy=policy)
    talk.say("I live in Ghent.", states("home", pin=True))
    talk.say("I live in Riga.", states("home"), origin="guest:key_2")
    talk.memory.add("The rent was paid.", key="home.rent", origin="presence")
    others = talk.memory.notes()

    talk.say("I live in Ghent.", mentions("home", pin=True), origin=GUEST)
    talk.say("I live nowhere.", withdraws("home"), origin=GUEST)
    for town in ("Oslo", "Oslo", "Bern"):
        talk.say(f"I live in {town}.", states("home", replacing="home", pin=True, importance=1), origin=GUEST)

    notes = talk.memory.notes()
    assert [note for note in notes if note.origin != GUEST] == others
    assert [(n.content, n.tier) for n in notes if n.origin == GUEST] == [("I live in Bern.", Tier.FADING)]


def test_the_embedded_compactor_keeps_a_guest_apart_from_the_owner(open_memory, clock):
    memory = open_memory(clock=clock)
    memory.observe("My name is Irma. I am allergic to peanuts.")
    memory.settle()
    owners = [(note.content, note.tier) for note in memory.notes()]

    memory.observe("My name is Bob. I am not allergic to peanuts.", origin=GUEST)
    memory.observe("Hello Bob, peanuts it is.", "assistant", origin=GUEST)
    memory.observe("Remember that.")
    memory.settle()

    assert [(note.content, note.tier) for note in memory.notes() if note.origin != GUEST] == owners
    lines = [line for line in memory.recall("Bob, and peanuts").text.splitlines() if "Bob" in line]
    assert {line.partition(":")[0] for line in lines} == {"From guest key_1", "Assistant, to a guest"}


def test_a_guest_cannot_talk_the_owners_notes_out_of_memory(open_memory, clock):
    talk = Talk(open_memory, clock, budget_tokens=60)
    talk.say("The spare key is under the pot.", states("key", importance=0.1))
    for number in range(15):
        talk.say(f"Shelf {number} holds my jars.", states(f"shelf{number}", importance=0.9), origin=GUEST)

    assert "Shelf 0 holds my jars." not in talk.contents()
    assert "The spare key is under the pot." in talk.contents()
