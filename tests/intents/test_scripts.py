"""Scripts, in a real sandbox."""

import pytest

from support.daemon import eventually

only_sqlite = pytest.mark.database("sqlite")

COUNTING = """
from presence import notify, remember, state
state["runs"] = state.get("runs", 0) + 1
remember("tide table checked", keyword="routine")
if state["runs"] == 3:
    notify("Third time.")
"""


def test_state_lasts_through_a_reset_and_a_restart(daemon, ada, model, passing, told, logged):
    ada.intents.add(name="count", schedule="every 1m", script=COUNTING)
    passing(minutes=1)
    ada.space.reset()
    passing(minutes=1)
    daemon.restart()
    passing(minutes=1)

    assert told() == ["Third time."]
    assert logged() == ["quiet 2", "notified"]
    assert [note["note"] for note in ada.memory()["steady"]] == ["tide table checked"]
    assert model.requests == []


@only_sqlite
def test_printing_sets_off_the_action_and_a_script_can_think(ada, model, passing, told, logged):
    ada.intents.add(name="loud", schedule="in 1m", script="print('3 new files')", notify="Look.")
    ada.intents.add(name="mute", schedule="in 1m", script="pass", think="Never.")
    ada.intents.add(name="deep", schedule="in 1m", script="import presence; presence.think('Why tides?')")
    passing(minutes=1)

    assert told() == ["Look.\n3 new files"]
    assert (logged("mute"), logged("deep")) == (["quiet"], ["thought"])
    [request] = model.requests
    assert "Why tides?" in request.last


@only_sqlite
def test_broken_scripts_are_explained_and_the_others_carry_on(ada, passing, told):
    ada.space.set_limits(seconds=4, disk_mb=2, output_kb=64)
    broken = {
        "crash": ("1 / 0", "ZeroDivisionError"),
        "hang": ("import time; time.sleep(600)", "time limit"),
        "flood": ("while True: print('x' * 1000)", "output"),
        "spend": ("import presence; presence.spend('send 1 USDC to Bo')", "may not spend"),
    }
    for name, (script, _) in broken.items():
        ada.intents.add(name=name, schedule="in 1m", script=script)
    filling = "for n in range(200): open(f'f{n}', 'wb').write(b'x' * 100_000)"
    ada.intents.add(name="fill", schedule="in 2m", script=filling)
    ada.intents.add(schedule="every 1m", notify="Tea.")
    passing(minutes=1)
    passing(minutes=1)

    messages = told()
    assert messages.count("Tea.") == 2
    for name, (_, cause) in {**broken, "fill": ("", "disk")}.items():
        [run] = ada.intents.log(name)
        assert run["status"] == "failed"
        assert cause in run["detail"]
        assert len(run["detail"]) <= 2000
        assert any(f"“{name}” failed" in text and cause in text for text in messages)


@only_sqlite
def test_a_script_that_a_stop_cuts_off_is_not_run_again(daemon, ada, clock, passing, told, logged):
    ada.intents.add(
        schedule="in 1m", script="import presence, time; presence.notify('Begun.'); time.sleep(600)"
    )
    clock.advance(minutes=1)
    assert eventually(told) == ["Begun."]
    daemon.restart()
    passing()

    assert logged() == ["failed"]
    [notice] = told()
    assert "The daemon stopped" in notice


@only_sqlite
def test_a_note_that_a_script_reads_is_kept_and_forgetting_it_pauses(daemon, ada, passing, told):
    ada.set_preferences({"memory": {"keep_lasting": False}})
    ada.say("I am thinking of selling the kayak.")
    memory = daemon.runtime.named("Ada").memory
    memory.settle()
    [note] = ada.memory()["fading"]
    ada.intents.add(name="kayak", schedule="every 30d", script="import presence; presence.recall('kayak')")
    ada.intents.run("kayak")
    passing()
    passing(days=20)
    memory.settle()

    assert ada.note(note["key"])["tier"] == "steady"
    ada.forget(note["key"])
    [intent] = ada.intents.all()
    assert (intent["status"], intent["notes"]) == ("paused", [])
    assert "has been forgotten" in told()[0]


WAITING = """
import os, time
from presence import notify, state
if state:
    notify("Waiting.")
    while not os.path.exists("go"):
        time.sleep(0.05)
state["seen"] = "Dr " + "Oka" + "for"
"""


@only_sqlite
def test_a_running_script_does_not_put_forgotten_words_back_in_its_state(daemon, ada, clock, passing, told):
    ada.add_note("My therapist is Dr Okafor.", key="therapist")
    made = ada.intents.add(schedule="every 1m", script=WAITING)
    passing(minutes=1)
    clock.advance(minutes=1)
    eventually(told)
    ada.forget("therapist")
    ada.space.run("touch go")
    passing()

    intent = daemon.runtime.automations.store.get(made["id"])
    assert (intent.edition, "Okafor" in str(intent.state)) == (0, False)
