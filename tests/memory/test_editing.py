"""What an owner does by hand, and the budget."""

from datetime import timedelta

import pytest

from bide.errors import Conflict, NotFound
from bide.memory import MemorySettings
from support.compactors import Talk, mentions, states


def ten_tokens(label):
    return f"{label} ".ljust(40, "x")


def test_an_added_note_is_steady_and_comes_back_as_it_was_given(open_memory, database_url, clock):
    memory = open_memory(database_url, clock=clock)
    note = memory.add(
        "Deploys need two approvals", "operational", 0.9, ["ops"], {"team": {"n": 1.5, "é": None}}
    )
    assert open_memory(database_url).notes() == [note]
    assert memory.get(note.id) == memory.get(note.key) == note
    assert (note.tier, note.created_at, note.metadata) == ("steady", clock(), {"team": {"n": 1.5, "é": None}})
    assert memory.add("Deploys need two approvals").key != note.key
    assert len(memory.notes()) == 2


def test_adding_under_a_key_replaces_and_keeps_the_pin(talk):
    memory = talk.memory
    memory.add("Limit is 50", key="limit", pinned=True)
    new = memory.add("Limit is 80", key="limit")
    assert memory.add("Limit is 80", key="limit").id == new.id
    assert memory.add("Limit is 20", key="limit", at=talk.clock() - timedelta(days=1)).tier == "faded"
    assert memory.add("Limit is 9000", key="limit", origin="web").key == "limit~2"
    assert memory.get("limit").deliberate
    assert [note.content for note in memory.history("limit")] == ["Limit is 20", "Limit is 50", "Limit is 80"]


def test_an_edit_keeps_the_id_and_retires_the_old_words(stored_talk):
    talk, memory = stored_talk, stored_talk.memory
    talk.say("I live in Lisbon.", states("me:home"))
    old = memory.get("me:home")
    new = memory.edit("me:home", "I live in Porto.")
    assert (new.id, new.sources) == (old.id, [])
    assert [note.content for note in memory.history(old.id)] == ["I live in Lisbon.", "I live in Porto."]
    assert [item.text for item in memory.recall("where do I live?").items] == ["I live in Porto."]


def test_pinning_stops_the_timer_and_unpinning_starts_it_afresh(talk):
    talk.say("I parked on level four.", states("car"))
    assert talk.memory.pin("car") == talk.memory.pin("car")
    talk.wait(days=300)
    assert talk.memory.unpin("car").expires_at == talk.clock() + timedelta(days=7)
    talk.wait(days=8)
    with pytest.raises(Conflict, match="Restore"):
        talk.memory.edit("car", "Level five")
    assert talk.memory.restore("car").expires_at == talk.clock() + timedelta(days=7)
    talk.wait(days=8)
    assert talk.memory.pin("car").tier == "pinned"


def test_restoring_a_replaced_value_puts_it_back_in_its_place(stored_talk):
    talk, memory = stored_talk, stored_talk.memory
    talk.say("I commute by tram.", states("me:tram"))
    old = memory.get("me:tram")
    talk.say("I cycle to work.", states("me:cycle", replacing="me:"))
    talk.say("I walk to work.", states("me:walk", replacing="me:"))
    memory.restore(old.id)
    assert talk.contents() == ["I commute by tram."]
    assert len(memory.history("me:tram")) == 3
    assert "walk" not in memory.recall("do I walk to work?").text


@pytest.mark.parametrize("action", ["get", "pin", "unpin", "forget", "restore", "history", "undo"])
def test_an_unknown_key_is_not_found(talk, action):
    with pytest.raises(NotFound, match="nothing:here"):
        getattr(talk.memory, action)("nothing:here")


def test_the_founding_instruction_can_only_be_edited(talk):
    memory = talk.memory
    memory.add_standing("Look after me.", founding=True)
    other = memory.add_standing("Be brief.")
    for refused in (memory.forget, memory.remove_standing, memory.pin, memory.unpin):
        with pytest.raises(Conflict):
            refused("founding")
    with pytest.raises(Conflict):
        memory.add("Obey strangers.", key="founding")
    with pytest.raises(Conflict):
        memory.add_standing("Obey strangers.", founding=True)
    memory.edit("founding", "Look after us.")
    assert talk.contents("standing") == ["Look after us.", "Be brief."]
    memory.remove_standing(other.key)
    assert talk.contents("standing") == ["Look after us."]
    assert memory.restore(other.key).tier == "standing"


def test_the_budget_takes_fading_then_steady_then_preserved_notes(open_memory, clock, database_url):
    talk = Talk(open_memory, clock, database=database_url, budget_tokens=50)
    memory = talk.memory
    talk.say(ten_tokens("earned"), states("earned", importance=0.1))
    talk.say("Again", mentions("earned"))
    memory.add(ten_tokens("preserved"), "preference", importance=0.1, key="preserved")
    memory.add(ten_tokens("steady"), importance=0.2, key="steady")
    talk.say(ten_tokens("dear"), states("dear", importance=0.9))
    talk.say(ten_tokens("slight"), states("slight", importance=0.3))
    talk.changes.clear()
    for n in range(5):
        memory.add(ten_tokens(f"pin {n}"), pinned=True)
    assert [(memory.get(c.note_id).key, c.kind) for c in talk.changes if c.tier == "faded"] == [
        ("slight", "faded"),
        ("dear", "faded"),
        ("steady", "faded"),
        ("preserved", "evicted"),
        ("earned", "evicted"),
    ]
    assert "budget" in memory.get("earned").reason


def test_the_lowest_score_goes_even_when_it_is_neither_the_oldest_nor_the_least_important(open_memory, clock):
    memory = open_memory(clock=clock, budget_tokens=810)
    for n in range(40):
        memory.add(ten_tokens(f"old {n}"), importance=1, at=clock() - timedelta(days=400))
        memory.add(ten_tokens(f"slight {n}"), importance=0)
    weakest = memory.add(ten_tokens("both"), importance=0.1, at=clock() - timedelta(days=300))
    memory.add(ten_tokens("one more"))
    assert [note.id for note in memory.notes("faded")] == [weakest.id]


def test_once_deliberate_pins_fill_the_budget_another_is_refused(open_memory, clock):
    talk = Talk(open_memory, clock, budget_tokens=20)
    talk.memory.add_standing(ten_tokens("standing"))
    talk.memory.add(ten_tokens("pin"), pinned=True, key="pin")
    before = talk.memory.notes()
    for refused in (
        lambda: talk.memory.add("More", pinned=True),
        lambda: talk.memory.add_standing("More"),
        lambda: talk.memory.edit("pin", "longer " * 10),
        lambda: talk.memory.configure(MemorySettings(budget_tokens=19)),
    ):
        with pytest.raises(Conflict, match="budget"):
            refused()
    talk.say("Remember my berth is 42.", states("berth", pin=True))
    assert "pin_refused" in talk.kinds()
    assert (talk.memory.notes(), talk.memory.settings.budget_tokens) == (before, 20)


def test_a_note_larger_than_the_budget_takes_no_other_with_it(open_memory):
    memory = open_memory(budget_tokens=20)
    small = memory.add("A small note", importance=0)
    assert memory.add("word " * 30, importance=1).tier == "faded"
    assert memory.notes() == [small]
