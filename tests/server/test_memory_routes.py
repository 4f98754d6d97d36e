"""Memory over HTTP."""

import json

import pytest

from bide.errors import Conflict, InvalidRequest, NotFound
from support.daemon import eventually, files_holding


def live(client):
    listing = client.memory()
    return sorted(note["note"] for tier in ("pinned", "steady", "fading") for note in listing[tier])


def imported(client, content, name="export.json", **options):
    return list(client.import_memory([content.encode()], name, **options))[-1].data


def test_the_life_of_a_note(ada, daemon, clock):
    ada.set_preferences({"memory": {"keep_lasting": False}})
    ada.say("My locker is 318.")
    (note,) = eventually(lambda: ada.memory()["fading"])
    key = note["key"]
    assert note["days_left"] == 7

    assert ada.pin(key)["tier"] == ada.pin(key)["tier"] == "pinned"
    assert ada.unpin(key)["tier"] == "fading"
    clock.advance(days=9)
    daemon.runtime.tend()
    eventually(lambda: not ada.memory()["fading"])
    assert ada.restore(key)["tier"] != "faded"
    assert ada.edit_note(key, "My locker is 204.")["tier"] == "pinned"
    assert {version["note"] for version in ada.history(key)} == {"My locker is 318.", "My locker is 204."}
    assert ada.recall("locker")["items"][0]["key"] == key


@pytest.mark.parametrize("key", ["a/b", "..", "pin", "ключ: 100%?#", "wipe"])
def test_any_key_can_be_addressed(ada, key):
    ada.add_note("The boat is in berth 42.", key=key)

    assert ada.note(key)["key"] == key
    assert ada.forget(key)["notes"] == 1
    with pytest.raises(NotFound):
        ada.note(key)


def test_forgetting_leaves_the_words_in_no_file_event_or_result(ada, model, home):
    model.script("Zydeco, how fun.")
    ada.say("I love zydeco.")
    (note,) = eventually(lambda: ada.memory()["steady"])
    ada.clear_thread()
    asked = ada.say("What music do I love?")
    assert note["key"] in asked["memory"]["touched"]
    preview = ada.compact(preview=True)
    ada.forget(note["key"])

    assert files_holding(home, "zydeco") == []
    assert "zydeco" not in str([list(ada.events(after=0, follow=False)), ada.message(asked["id"])]).lower()
    with pytest.raises((Conflict, NotFound)):
        ada.apply(preview["id"])


def test_clearing_the_thread_keeps_notes_and_wiping_memory_keeps_the_thread(ada):
    ada.say("I live in Lisbon.")
    ada.clear_thread()
    assert ada.thread() == []
    assert eventually(lambda: live(ada)) == ["I live in Lisbon."]

    ada.say("Hello.")
    ada.wipe_memory()
    assert (len(ada.thread()), live(ada)) == (2, [])


def test_events_replay_without_a_gap_across_a_restart(ada, daemon):
    ada.add_note("The boat is in berth 42.", key="boat")
    *_, first = ada.events(after=0, follow=False)
    daemon.restart()
    ada.add_note("The car is on level 3.", key="car")
    events = ada.events(after=first.id)
    assert next(events).data["key"] == "car"
    ada.unpin("car")

    assert (first.type, first.data["key"], first.data["tier"]) == ("memory", "boat", "pinned")
    assert next(events).data["change"] == "unpinned"


def test_the_owner_is_told_when_a_deliberate_pin_is_replaced(ada, clock):
    ada.say("Remember: my locker is 318.")
    clock.advance(minutes=1)
    ada.say("My locker is 204.")

    (notice,) = eventually(lambda: [e for e in ada.events(after=0, follow=False) if e.type == "message"])
    assert "318" in notice.data["text"]


def test_a_preview_changes_nothing_applies_as_shown_and_can_be_undone(ada):
    for text in ("The gate sticks in winter.", "the gate sticks in winter", "The roof leaks."):
        ada.add_note(text, from_owner=False)
    before = live(ada)
    preview = ada.compact(preview=True)
    assert live(ada) == before
    assert all(decision["reason"] and "gate" in decision["note"] for decision in preview["merged"])

    assert ada.apply(preview["id"]) == {**preview, "applied": True}
    assert len(live(ada)) == 2
    undone = {"id": preview["id"], "kind": "compaction", "summary": preview["summary"], "erases": 0}
    assert ada.outlook()["undoable"] == ada.undo() == {**undone, "at": "2026-03-02T10:00:00Z"}
    assert live(ada) == before


def test_a_stale_preview_and_a_bad_policy_are_refused(ada):
    ada.add_note("The roof leaks.", from_owner=False)
    preview = ada.compact(preview=True, policy={"min_score_to_keep": 1})
    ada.add_note("The gate sticks.", from_owner=False)

    with pytest.raises(Conflict, match="changed"):
        ada.apply(preview["id"])
    with pytest.raises(InvalidRequest, match="max_memories"):
        ada.compact(policy={"max_memorys": 1})
    assert len(live(ada)) == 2


def test_a_presence_compacts_daily_by_its_own_policy(ada, daemon, clock):
    ada.set_preferences({"memory": {"policy": {"max_memories": 2}}})
    ada.add_note("The roof leaks.", importance=0.9, from_owner=False)
    ada.add_note("The gate sticks.", importance=0.2, from_owner=False)
    clock.advance(hours=23)
    daemon.runtime.tend()
    assert len(live(ada)) == 2

    clock.advance(hours=2)
    daemon.runtime.tend()
    assert live(ada) == ["The roof leaks."]


def test_an_import_can_be_previewed_made_and_undone(ada, home):
    dump = json.dumps([{"id": "1", "memory": "Keeps bees on the roof", "created_at": "2025-01-05T10:00:00Z"}])
    assert imported(ada, dump, preview=True)["notes"] == 1
    assert live(ada) == []

    report = imported(ada, dump)
    assert live(ada) == ["Keeps bees on the roof"]
    planned = ada.undo(preview=True)
    assert (planned["id"], planned["kind"], planned["erases"] > 0) == (report["id"], "import", True)
    assert ada.undo() == planned
    assert live(ada) == []
    with pytest.raises(InvalidRequest):
        imported(ada, dump[:-9])
    assert list(home.glob("uploads/*")) == []


def test_an_export_moves_a_memory_to_another_presence(ada, daemon, model):
    ada.add_note("The boat is in berth 42.", key="boat")
    bo = daemon.raise_presence(model, "Bo", "Be brief.")
    imported(bo, b"".join(ada.export_memory()).decode())

    assert bo.note("boat")["tier"] == "pinned"
    assert [note["note"] for note in bo.standing()] == ["Be brief."]
