from bide.memory import CompactionPolicy
from support.compactors import states

HARSH = CompactionPolicy(min_score_to_keep=1, preserve_memory_types=[])


def test_a_needed_note_outlasts_its_timer_until_the_last_need_ends(stored_talk):
    talk, memory = stored_talk, stored_talk.memory
    talk.say("My floor is 80.", states("me:floor"))
    memory.keep("me:floor", "the watch")
    memory.keep("me:floor", "the watch, too")
    talk.wait(days=400)
    assert [decision.reason for decision in memory.compact(HARSH).kept] == ["It is needed by the watch."]
    memory.release("the watch")
    assert memory.get("me:floor").tier == "steady"
    memory.release("the watch, too")
    talk.wait(days=6)
    assert (memory.get("me:floor").tier, memory.get("me:floor").tags) == ("fading", [])
    talk.wait(days=2)
    assert memory.get("me:floor").tier == "faded"


def test_the_need_passes_to_each_new_value(talk):
    memory = talk.memory
    first = memory.add("80", key="floor")
    memory.keep("floor", "the watch")
    memory.add("70", key="floor")
    assert not memory.compact(HARSH).discarded
    talk.say("My floor is 60.", states("floor", replacing="floor"))
    assert memory.get("floor").tags == memory.restore(first.id).tags == ["needed-by:the watch"]


def test_a_note_that_has_faded_comes_back_when_it_is_needed(talk):
    talk.say("My floor is 80.", states("me:floor"))
    talk.wait(days=8)
    assert talk.memory.keep("me:floor", "the watch").tier == "steady"


def test_a_program_overwrites_its_own_note_and_never_the_owners(talk):
    talk.memory.add("I check ETH myself.", key="routine")
    for price in range(3):
        talk.memory.add(f"ETH was at {price}.", key="routine", origin="intent")
    assert [(note.content, note.mentions) for note in talk.memory.notes()] == [
        ("I check ETH myself.", 1),
        ("ETH was at 2.", 1),
    ]
