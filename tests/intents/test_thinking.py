"""Wake-ups: what the model is given, what reaches the owner, and what it may cost."""

import threading

import pytest

from support.daemon import eventually
from support.scripted import Call, Reply, ScriptedRoute, Status

only_sqlite = pytest.mark.database("sqlite")


def notifying(text):
    return Reply(calls=[Call("notify", {"text": text})])


def test_only_what_is_passed_to_notify_reaches_the_thread(ada, model, passing, told):
    ada.add_note("My boat is in berth 42.")
    ada.intents.add(name="boat", schedule="every 1h", think="Check on the boat.")
    model.script(notifying("Berth 42 is calm."), "Told the owner.", "Nothing new.")
    passing(hours=1)
    passing(hours=1)

    assert "berth 42" in model.requests[0].last
    assert told() == [turn["text"] for turn in ada.thread()] == ["Berth 42 is calm."]
    latest, first = ada.intents.log("boat")
    assert (latest["status"], latest["detail"]) == ("thought", "Nothing new.")
    assert "Berth 42 is calm." in first["detail"]


@only_sqlite
def test_a_wake_up_cannot_create_or_change_intents(ada, model, passing, told):
    text = "remind me to stretch in ten minutes"
    ada.intents.add(name="said", schedule="in 1m", notify=text)
    ada.intents.add(name="thought", schedule="in 1m", think=text)
    attempt = Call("create_intent", {"schedule": "in 10m", "notify": "Stretch."})
    model.script(Reply(calls=[attempt, Call("change_intent", {"name": "said", "change": "remove"})]))
    passing(minutes=1)
    passing(hours=1)

    assert model.requests[1].text.count("no tool of that name") == 2
    assert told() == [text]
    assert len(ada.intents.all()) == 2


@only_sqlite
def test_thoughts_run_on_the_automations_route(ada, model, passing):
    with ScriptedRoute() as cheap:
        ada.set_route("cheap", base_url=cheap.url, purpose="automations")
        ada.intents.add(schedule="in 1m", think="Tidy up.")
        passing(minutes=1)

    assert (len(model.requests), len(cheap.requests)) == (0, 1)


@only_sqlite
def test_silence_stops_remarks_but_not_reminders(ada, model, passing, told):
    ada.set_preferences({"initiative": "silent"})
    made = ada.intents.add(name="muse", schedule="in 1m", think="Muse.")
    ada.intents.add(schedule="in 1m", notify="Tea.")
    model.script(notifying("A thought."))
    passing(minutes=1)

    assert "silent" in made["warnings"][-1]
    assert told() == ["Tea."]
    assert "Kept silent: A thought." in ada.intents.log("muse")[0]["detail"]


@only_sqlite
def test_a_small_models_reply_is_the_message(ada, small, model, passing, told):
    ada.intents.add(schedule="in 1m", think="Wish me a good morning.")
    model.script("Good morning!")
    passing(minutes=1)
    assert ada.say("Remind me to stretch.")["reply"].startswith("When?")
    assert ada.say("remind me tomorrow at 5 to get up")["reply"].startswith("Is that 5am or 5pm?")
    assert ada.say("cancel that reminder")["reply"].startswith("Which one?")
    ada.say("You remind me of someone.")
    ada.say("What did you do overnight?")

    assert told() == ["Good morning!"]
    assert [request.tools for request in model.requests] == [[], [], []]
    assert "thought: Good morning!" in model.requests[-1].last


def test_runs_do_not_overlap_or_pile_up(ada, model, clock, passing, logged):
    gate = threading.Event()
    model.script(Reply("Slow thought", gate=gate))
    ada.intents.add(name="slow", schedule="every 1m", think="Think.")
    clock.advance(minutes=1)
    model.wait_for_requests(1)
    clock.advance(minutes=1)
    eventually(lambda: "missed" in logged())
    gate.set()
    passing()

    assert sorted(logged()) == ["missed", "thought"]
    assert len(model.requests) == 1


@only_sqlite
def test_repeated_failures_back_off_with_one_notice(ada, model, passing, told, logged):
    model.default = Status(401, "No such key.")
    ada.intents.add(name="muse", schedule="every 1m", think="Muse.")
    for _ in range(16):
        passing(minutes=1)

    assert logged() == ["failed"] * 5
    [notice] = told()
    assert "“muse” failed" in notice
    model.default = "Fine."
    passing(minutes=16)
    passing(minutes=1)
    assert logged()[5:] == ["thought", "thought"]
    assert ada.intents.get("muse")["failures"] == 0


def test_the_daily_budget_stops_unattended_calls_until_the_owners_midnight(ada, model, passing, told, logged):
    ada.set_preferences({"daily_tokens": 50, "timezone": "Asia/Tokyo"})
    ada.intents.add(schedule="every 1h", think="Muse.")
    for _ in range(4):
        passing(hours=1)

    assert logged() == ["thought", "failed", "failed", "failed"]
    [notice] = told()
    assert "budget of 50 tokens" in notice
    assert ada.say("Are you there?")["reply"] == "Noted."
    today = ada.usage(days=1)["days"][0]
    assert (today["automations"]["calls"], today["chat"]["calls"]) == (1, 1)
    passing(hours=1)
    assert logged()[-1] == "thought"


@only_sqlite
def test_the_budget_is_checked_between_the_calls_of_one_wake_up(ada, model, passing, logged):
    ada.set_preferences({"daily_tokens": 50})
    model.default = Reply(calls=[Call("recall", {"query": "anything"})])
    ada.intents.add(schedule="in 1m", think="Keep looking.")
    passing(minutes=1)

    assert len(model.requests) == 1
    assert logged() == ["failed"]


@only_sqlite
def test_the_budget_covers_a_model_compactor_and_loses_no_turn(daemon, ada):
    with ScriptedRoute(default='{"facts": []}') as compactor:
        ada.set_preferences({"daily_tokens": 0})
        ada.set_route("cheap", base_url=compactor.url, purpose="compactor")
        ada.say("I live in Lisbon.")
        memory = daemon.runtime.named("Ada").memory
        memory.settle()
        assert compactor.requests == []
        assert "Lisbon" in ada.recall("Where do I live?")["text"]


@only_sqlite
def test_many_wake_ups_leave_one_note_and_the_owners_turns_in_the_window(daemon, ada, model, clock, passing):
    ada.set_preferences({"daily_tokens": None})
    ada.say("The spare key is under the blue pot.")
    remember = Reply(calls=[Call("remember", {"text": "tide table checked"})])
    model.default = lambda request: "Done." if request.messages[-1]["role"] == "tool" else remember
    scribe = daemon.client(key=ada.create_key(["talk", "memory:write"])["secret"])
    for _ in range(15):
        scribe.intents.add(schedule="every 1m", think="Check the tide table.")
    for minute in range(1, 5):
        clock.advance(minutes=1)
        model.wait_for_requests(1 + 30 * minute, timeout=200)
        passing()
    daemon.runtime.named("Ada").memory.settle()

    assert len(model.requests) == 1 + 2 * 60
    assert [turn["text"] for turn in ada.thread()] == ["The spare key is under the blue pot.", "Noted."]
    notes = [note for notes in ada.memory().values() for note in notes if "tide" in note["note"]]
    assert [note["tier"] for note in notes] == ["steady"]
    model.default = "Noted."
    ada.say("Hello again.")
    assert "blue pot" in model.requests[-1].messages[1]["content"]
