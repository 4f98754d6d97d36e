"""Series that end, zones, repeats, and changing "that" reminder in chat."""

import pytest

from bide.errors import Conflict
from support.scripted import Call, Reply, Status

only_sqlite = pytest.mark.database("sqlite")


@pytest.fixture
def calling(ada, model):
    """Has the model call a tool, and returns what the tool answered."""

    def call(tool, **arguments):
        model.script(Reply(calls=[Call(tool, arguments)]), "Fine.")
        ada.say("Please see to it.")
        return model.requests[-1].last

    return call


def next_runs(ada):
    return {each["name"]: [at[5:16] for at in each["next_runs"]] for each in ada.intents.all()}


def test_a_series_ends_after_its_count_or_its_last_day(daemon, ada, calling, passing, told):
    reply = ada.say("remind me every day at 9am for three days to take my pills")["reply"]
    calling("create_intent", name="bins", schedule="daily 08:00", until="4 March", notify="Bins.")
    bins, pills = ada.intents.all()

    assert "until Thu 5 Mar 09:00" in reply
    assert (pills["fields"]["count"], pills["ends_at"]) == (3, "2026-03-05T09:00:00Z")
    assert (bins["fields"]["until"], bins["ends_at"]) == ("2026-03-04", "2026-03-04T23:59:00Z")
    daemon.restart()
    for _ in range(5):
        passing(days=1)
    assert sorted(text[:4] for text in told()) == ["Bins"] * 2 + ["Remi"] * 3
    assert [each["status"] for each in ada.intents.all()] == ["done", "done"]
    assert ada.intents.edit("bins", until="2026-03-08")["next_runs"] == ["2026-03-08T08:00:00Z"]


@only_sqlite
def test_a_series_keeps_its_runs_through_an_edit_and_a_move(ada, calling, passing):
    ada.intents.add(name="pills", schedule="daily 09:00", count=4, notify="Pills.")
    passing(hours=23)
    passing(days=1)
    assert "Nothing changed" in ada.intents.edit("pills", schedule="every day at 9am", count=2)["text"]

    calling("change_intent", name="pills", change="edit", schedule="19:00")
    assert next_runs(ada) == {"pills": ["03-04T19:00", "03-05T19:00"]}
    ada.set_preferences({"timezone": "Pacific/Auckland"})
    assert next_runs(ada) == {"pills": ["03-05T06:00", "03-06T06:00"]}
    calling("change_intent", name="pills", change="edit", until="never")
    assert ada.intents.get("pills")["ends_at"] is None

    ada.intents.edit("pills", count=1)
    ada.intents.pause("pills")
    passing(days=2)
    with pytest.raises(Conflict, match="no run left"):
        ada.intents.resume("pills")


@only_sqlite
def test_failures_do_not_carry_a_series_past_its_end(ada, model, passing, logged):
    model.default = Status(401, "No such key.")
    ada.intents.add(name="muse", schedule="every 1m", count=3, think="Muse.")
    for _ in range(4):
        passing(minutes=1)

    assert (logged(), ada.intents.get("muse")["status"]) == (["failed"] * 3, "done")


@only_sqlite
def test_the_model_sets_one_in_another_zone(ada, calling):
    said = calling("create_intent", name="a", schedule="daily 09:00 America/New_York", notify="Standup.")
    calling("create_intent", name="b", schedule="tomorrow 09:00", timezone="Asia/Tokyo", notify="Ring Kai.")
    ada.set_preferences({"timezone": "Europe/Madrid"})

    assert "Daily 09:00 in America/New_York" in said
    assert [(each["timezone"], each["next_runs"][0]) for each in ada.intents.all()] == [
        ("America/New_York", "2026-03-02T14:00:00Z"),
        ("Asia/Tokyo", "2026-03-03T00:00:00Z"),
    ]
    calling("change_intent", name="a", change="edit", timezone="America/Chicago")
    assert next_runs(ada)["a"][0] == "03-02T15:00"


@only_sqlite
def test_what_is_asked_for_twice_is_set_once(ada, calling, clock):
    for request in ("every day at 6pm to call my mum", "in ten minutes to turn on the oven"):
        ada.say(f"remind me {request}")
        clock.advance(seconds=20)
        assert ada.say(f"Please remind me {request}!")["reply"].startswith("There already is")
    said = calling("create_intent", schedule="0 18 * * *", count=3, notify="It’s time to call your Mum!")
    assert ("There already is “call-my-mum”" in said, "keeps its own end" in said) == (True, True)
    ada.intents.pause("call-my-mum")
    assert ada.intents.add(schedule="daily 18:00", notify="Call mum")["status"] == "active"
    assert len(ada.intents.all()) == 2

    ada.say("remind me in ten minutes to turn off the oven")
    ada.say("remind me every day at 7pm to call my mum")
    ada.say("remind me today at 6pm to call my mum")
    ada.intents.add(name="on-purpose", schedule="daily 18:00", notify="Call mum")
    assert len(ada.intents.all()) == 6


@only_sqlite
def test_that_is_the_one_just_set(ada, model, calling):
    ada.say("remind me every friday at 8am to pack")
    ada.say("remind me tomorrow at 5pm to stretch")
    assert "Tue 3 Mar 19:00" in ada.say("make that 7pm")["reply"]
    calling("change_intent", change="edit", notify="Stretch well.")
    calling("change_intent", change="snooze", snooze="half an hour")
    assert next_runs(ada)["stretch"] == ["03-03T19:30"]

    assert ada.say("cancel that reminder")["reply"].startswith("Removed “stretch”.")
    assert ada.say("cancel that reminder")["reply"] == "Noted."
    assert "not clear which" in calling("change_intent", change="remove")
    ada.say("remind me at noon to eat")
    ada.say("what reminders do I have?")
    assert ada.say("cancel that reminder")["reply"].startswith("Which one?")
    assert next_runs(ada) == {"pack": ["03-06T08:00", "03-13T08:00", "03-20T08:00"], "eat": ["03-02T12:00"]}


@only_sqlite
def test_words_that_may_be_about_something_else_change_no_reminder(ada, model, passing):
    ada.say("remind me tomorrow at 5pm to stretch")
    for reply in ("You have “stretch” at 5pm, so I suggest dinner at 6pm.", "Set up “stretch”. And dinner?"):
        model.script(reply)
        assert ada.say("Plan my evening.")["reply"] == reply
        assert ada.say("make it 7pm")["reply"] == "Noted."

    ada.say("remind me in ten minutes to eat")
    passing(minutes=10)
    assert ada.say("cancel the reminder")["reply"].startswith("Which one?")
    assert next_runs(ada)["stretch"] == ["03-03T17:00"]


@only_sqlite
def test_a_snooze_brings_back_the_one_that_just_came(ada, model, calling, passing, told):
    ada.intents.add(name="pills", schedule="daily 11:00", count=2, notify="Pills.")
    ada.say("remind me at noon to eat")
    passing(hours=1)
    assert ada.say("snooze 10 minutes")["reply"].startswith("Snoozed “pills”.")
    assert next_runs(ada)["pills"] == ["03-02T11:10", "03-03T11:00"]
    passing(minutes=10)
    passing(minutes=50)
    assert ada.say("make that 7pm")["reply"] == "Noted."
    calling("change_intent", name="eat", change="snooze", snooze="13:30")
    passing(minutes=90)
    passing(hours=21, minutes=30)
    passing(days=1)

    assert told() == ["Pills.", "Pills.", "Reminder: eat", "Reminder: eat", "Pills."]
    ada.intents.add(name="check", schedule="daily 08:00", script="print(1)")
    assert "Only a reminder" in calling("change_intent", name="check", change="snooze", snooze="1h")
    assert "cannot be read" in calling("change_intent", name="eat", change="snooze", snooze="a bit")


@only_sqlite
def test_tonight_late_in_the_evening_asks_for_a_time(ada, calling, clock):
    clock.advance(hours=11, minutes=30)

    assert ada.say("remind me tonight to lock up")["reply"] == "At what time tonight? It is 21:30 now."
    assert "At what time this evening?" in calling(
        "create_intent", schedule="this evening", notify="Lock up."
    )
    assert ada.intents.all() == []


@only_sqlite
def test_a_payment_that_is_counted_asks_for_that_many_and_is_set_up_once(ada, safe):
    for _ in range(2):
        made = ada.say("every monday for 12 weeks send 5 USDC to my safe", allow_act=True)

    [intent], [hold] = ada.intents.all(), ada.wallet.holds()
    assert (intent["fields"]["total"], made["confirm_id"]) == ("60 USDC", hold["id"])
