"""Setting intents up, and each due time running once."""

import threading
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from bide.errors import Conflict, InvalidRequest, NotFound, ScopeMissing, TooLarge
from bide.faculties.intents import manager
from bide.intents import store
from bide.memory.embedder import shared_embedder
from support.daemon import eventually, files_holding
from support.scripted import Call, Reply

only_sqlite = pytest.mark.database("sqlite")


def test_a_reminder_is_set_in_chat_by_code_and_comes_once(ada, model, passing, told):
    reply = ada.say("remind me to stretch in ten minutes")["reply"]

    assert "Mon 2 Mar 10:10" in reply
    assert "bide service install" in reply
    assert "bide push add" in reply
    passing(minutes=9)
    assert told() == []
    passing(minutes=1)
    passing(days=1)
    assert told() == ["Reminder: stretch"]
    assert [intent["status"] for intent in ada.intents.all()] == ["done"]
    assert ada.thread()[-1]["text"] == "Reminder: stretch"
    assert model.requests == []


@only_sqlite
def test_intents_are_listed_paused_and_removed_in_chat_by_code(ada, model):
    ada.set_preferences({"timezone": "Europe/Madrid"})
    reply = ada.say("Every weekday at 9am remind me to water the plants")["reply"]
    ada.say("remind me at 6pm to call the plant shop")

    assert "Tue 3 Mar 09:00, Wed 4 Mar 09:00, Thu 5 Mar 09:00 (Europe/Madrid)" in reply
    assert ada.say("What reminders do I have?")["reply"].count("\n") == 1
    assert "Which one?" in ada.say("cancel the plant reminder")["reply"]
    assert "Paused" in ada.say("pause the water reminder")["reply"]
    ada.say("Stop reminding me to call the shop")
    assert [(i["name"], i["status"]) for i in ada.intents.all()] == [("water-the-plants", "paused")]
    assert "has passed" in ada.say("remind me today at 8am to eat")["reply"]
    assert model.requests == []
    for talk in (
        "cancel my dentist reminder",
        "Stop reminding me of that!",
        "stop reminding me to water them for now",
    ):
        assert ada.say(talk)["reply"] == "Noted."
    ada.intents.add(name="water-the-plants-2", schedule="hourly", notify="Water the plants.")
    assert ada.say("remove the water-the-plants intent")["reply"].startswith("Removed “water-the-plants”.")


@only_sqlite
def test_the_model_sets_one_up_and_code_reads_it_back(ada, model):
    call = Call("create_intent", {"schedule": "daily 07:15", "think": "Sum up my day."})
    model.script(Reply(calls=[Call("create_intent", {"schedule": "at dawn", "notify": "Hi"})]))
    model.script(Reply(calls=[call, call]), Reply(calls=[Call("list_intents")]), "Done.")

    reply = ada.say("I would like a summary each day at breakfast.")["reply"]

    assert "cannot be read" in model.requests[1].last
    assert "Tue 3 Mar 07:15, Wed 4 Mar 07:15, Thu 5 Mar 07:15" in reply
    assert model.requests[3].last.count("Sum up my day.") == 1


@only_sqlite
def test_neither_code_nor_the_tool_picks_between_two_times(ada, model):
    def setting(schedule):
        return Reply(calls=[Call("create_intent", {"schedule": schedule, "notify": "Get up."})])

    assert ada.say("every month pay 50 to felix", allow_act=True)["reply"] == "Noted."
    assert ada.say("send 5 USDC to felix", allow_act=True)["reply"] == "Noted."
    assert "no wallet" in model.requests[-1].last
    model.script(setting("tomorrow at 5"), setting("tomorrow 05:00"), "Done.")

    ada.say("remind me tomorrow at 5 to get up for my flight")

    assert "5am or 5pm?" in model.requests[-2].last
    assert [intent["next_runs"] for intent in ada.intents.all()] == [["2026-03-03T05:00:00Z"]]


@only_sqlite
def test_what_chat_could_not_set_up_again_is_paused_and_not_removed(ada, model):
    ada.intents.add(name="gym", schedule="daily 08:00", script="print('Go.')")
    ada.intents.add(name="plan", schedule="daily 08:00", think="Plan my day. " * 30)
    model.script(Reply(calls=[Call("change_intent", {"name": "gym", "change": "remove"})]), "Rest well.")

    ada.say("no gym today, im too tired")

    assert "bide intents rm" in ada.say("delete the plan intent")["reply"]
    assert [intent["status"] for intent in ada.intents.all()] == ["paused", "paused"]


def test_downtime_gives_one_late_run_and_a_record_of_the_misses(daemon, ada, clock, passing, told, logged):
    ada.intents.add(name="water", schedule="hourly", notify="Drink.")
    daemon.stop()
    clock.advance(days=3)
    daemon.start()
    passing()

    assert told() == ["Drink.\n(This was due Mon 2 Mar 11:00.)"]
    assert logged() == ["missed 71", "notified"]
    assert ada.intents.get("water")["next_runs"][0] == "2026-03-05T11:00:00Z"
    ada.intents.remove("water")
    assert {each.name: each.value for each in daemon.runtime.readings()}["intent_runs_missed"] == 71


@only_sqlite
def test_a_reminder_is_embedded_before_its_write(daemon, ada, passing, told, monkeypatch):
    embedder, in_a_write = shared_embedder(), {}
    embed = embedder.embed

    def record(texts):
        for text in texts:
            in_a_write.setdefault(text, daemon.runtime.database.writing)
        return embed(texts)

    ada.intents.add(schedule="in 1m", notify="Feed the cat.")
    monkeypatch.setattr(embedder, "embed", record)
    passing(minutes=1)

    assert told() == ["Feed the cat."]
    assert in_a_write["Feed the cat."] is False


def test_rounds_that_overlap_run_a_due_time_once(daemon, ada, clock, passing, told, monkeypatch):
    ada.intents.add(schedule="hourly", notify="Drink.")
    automations, met = daemon.runtime.automations, threading.Barrier(4, timeout=60)
    due = automations.store.due

    def all_at_once(*arguments):
        found = due(*arguments)
        if threading.current_thread() in rounds:
            met.wait()
        return found

    rounds = [threading.Thread(target=automations.scheduler.start_due, args=["clock"]) for _ in range(4)]
    monkeypatch.setattr(automations.store, "due", all_at_once)
    clock.advance(hours=1)
    for thread in rounds:
        thread.start()
    for thread in rounds:
        thread.join()
    passing()

    assert told() == ["Drink."]
    assert ada.intents.all()[0]["runs"] == 1


@only_sqlite
def test_clock_times_follow_the_owner_and_daylight_saving(ada, clock, passing, told):
    clock.now = datetime(2027, 3, 26, 12, tzinfo=UTC)
    ada.intents.add(name="mine", schedule="daily 07:30", notify="Up.")
    ada.intents.add(name="fixed", schedule="daily 07:30", notify="Tokyo.", timezone="Asia/Tokyo")
    ada.set_preferences({"timezone": "Europe/Madrid"})

    assert ada.intents.get("mine")["next_runs"][:2] == ["2027-03-27T06:30:00Z", "2027-03-28T05:30:00Z"]
    assert ada.intents.get("fixed")["next_runs"][0] == "2027-03-26T22:30:00Z"
    ada.intents.pause("fixed")
    passing(hours=18, minutes=30)
    passing(hours=23)
    assert told() == ["Up.", "Up."]


@only_sqlite
def test_pausing_editing_and_running_now(ada, passing, told, logged):
    ada.intents.add(name="Tea", schedule="every 1h", notify="Tea.")
    ada.intents.pause("tea")
    passing(hours=5, minutes=30)
    assert ada.intents.run("tea")["status"] == "notified"
    assert ada.intents.resume("tea")["next_runs"][0] == "2026-03-02T16:00:00Z"
    changed = ada.intents.edit("tea", name="coffee", notify="Coffee.")
    passing(minutes=30)

    assert changed["fields"] == {"name": "coffee", "schedule": "every 1h", "notify": "Coffee."}
    assert told() == ["Tea.", "Coffee."]
    assert logged("coffee") == ["notified", "notified"]
    assert ada.me()["intents"] == {"active": 1}
    assert ada.intents.preview("weekends 10:00")["next_runs"][0] == "2026-03-07T10:00:00Z"


@only_sqlite
def test_bad_input_is_refused_with_its_cause_and_nothing_is_stored(ada, monkeypatch):
    good = {"name": "a", "schedule": "daily 08:00", "notify": "Hi."}
    for changes, error, cause in [
        ({"schedule": "soonish"}, InvalidRequest, "cannot be read"),
        ({"schedule": "0 0 31 2 *"}, InvalidRequest, "never fires"),
        ({"schedule": None}, InvalidRequest, "no schedule"),
        ({"timezone": "Mars/Olympus"}, InvalidRequest, "not a time zone"),
        ({"notify": " "}, InvalidRequest, "does nothing"),
        ({"think": "Hm."}, InvalidRequest, "one action"),
        ({"notify": "a\0b"}, InvalidRequest, "NUL"),
        ({"name": "a/b"}, InvalidRequest, "slash"),
        ({"total": "5 USDC"}, InvalidRequest, "that spends"),
        ({"watch": "ETH below note:nothing"}, NotFound, "No note"),
        ({"notify": None, "spend": "get rich"}, InvalidRequest, "wallet understands"),
    ]:
        with pytest.raises(error, match=cause):
            ada.intents.add(**good | changes)
    assert ada.intents.all() == []

    ada.intents.add(**good)
    with pytest.raises(Conflict, match="already"):
        ada.intents.add(**good | {"name": "A"})
    monkeypatch.setattr(manager, "MAX_INTENTS", 1)
    with pytest.raises(TooLarge, match="at most 1"):
        ada.intents.add(**good | {"name": "b"})


def test_the_log_is_bounded_and_finished_intents_go(daemon, ada, passing, logged, monkeypatch):
    monkeypatch.setattr(store, "RUNS_KEPT", 3)
    ada.intents.add(name="once", schedule="in 1m", notify="Once.")
    ada.intents.add(name="often", schedule="every 1m", notify="Again.")
    for _ in range(5):
        passing(minutes=1)
    assert logged("often") == ["notified"] * 3

    ada.intents.add(name="once", schedule="in 1m", notify="Once more.")
    passing(minutes=1)
    passing(days=31)
    daemon.runtime.automations.tend()
    assert [intent["name"] for intent in ada.intents.all()] == ["often"]


@only_sqlite
def test_a_key_sets_up_and_sees_only_what_its_scopes_cover(daemon, ada, model, passing):
    ada.intents.add(name="private", schedule="daily 08:00", think="Read my diary.")
    ada.intents.add(name="tea", schedule="daily 08:00", notify="Tea.")
    talker = daemon.client(key=ada.create_key(["talk"])["secret"])

    for fields in ({"watch": "ETH moves 5%"}, {"script": "print(1)"}, {"spend": "send 1 USDC to Bo"}):
        with pytest.raises(ScopeMissing):
            talker.intents.add(schedule="hourly", **fields)
    talker.intents.add(name="coffee", schedule="daily 08:00", notify="Coffee.")
    with pytest.raises(ScopeMissing):
        talker.intents.edit("coffee", script="print(1)")
    for owners in ("private", "tea"):
        with pytest.raises(NotFound):
            talker.intents.remove(owners)
    assert [intent["name"] for intent in talker.intents.all()] == ["coffee"]
    assert daemon.raise_presence(model, "Bo").intents.all() == []

    talker.intents.add(name="hello", schedule="in 1h", think="Say hello.")
    ada.intents.edit("hello", schedule="in 1m")
    passing(minutes=1)
    assert "notify" in model.requests[-1].tools
    assert not {"recall", "remember"} & {*model.requests[-1].tools}


@only_sqlite
def test_one_that_cannot_be_run_is_paused_and_holds_up_no_other(daemon, ada, passing, told):
    made = ada.intents.add(name="lost", schedule="every 1m", notify="Lost.", timezone="Asia/Tokyo")
    ada.intents.add(schedule="in 2m", notify="Tea.")
    with daemon.runtime.automations.store.changing(made["id"]) as intent:
        intent.timezone = "Mars/Olympus"
    passing(minutes=2)

    notice, tea = told()
    assert ("“lost” is paused" in notice, "not a time zone" in notice, tea) == (True, True, "Tea.")
    assert ada.intents.edit("lost", timezone="UTC")["timezone"] == "UTC"


@only_sqlite
def test_forgetting_reaches_intents_and_their_logs(daemon, ada, home, passing, told):
    ada.add_note("My therapist is Dr Okafor.", key="therapist")
    ada.intents.add(schedule="every 1h", notify="Call Dr Okafor.")
    ada.intents.add(name="tea", schedule="every 1h", notify="Tea.")
    passing(hours=1)
    told()

    ada.forget("therapist")

    assert sorted(intent["status"] for intent in ada.intents.all()) == ["active", "paused"]
    assert "forgotten" in told()[0]
    daemon.stop()
    assert files_holding(home, "okafor") == []


@pytest.mark.database("postgresql")
def test_a_reminder_that_waits_for_the_memory_keeps_the_compactor_from_nothing(ada, daemon, clock, told):
    runtime, id = daemon.runtime, daemon.runtime.named("Ada").id
    waiting = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = 'transactionid'")
    ada.intents.add(name="stretch", schedule="in 10 minutes", notify="Stretch.")

    with runtime.database.write() as connection:
        connection.execute(sa.text("SELECT 1 FROM bide_memory_scopes FOR UPDATE"))
        clock.advance(minutes=10)
        eventually(lambda: connection.scalar(waiting))
        events = sa.text("SELECT 1 FROM bide_presences WHERE id = :id FOR NO KEY UPDATE NOWAIT")
        assert connection.scalar(events, {"id": id}) == 1

    assert eventually(told) == ["Stretch."]
