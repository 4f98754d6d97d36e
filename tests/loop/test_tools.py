import threading
from unittest.mock import Mock

import pytest

from bide.faculties.forgetting import Forgetting
from bide.faculties.memory import memory_tools
from bide.loop.tools import Occasion, offered
from bide.loop.turn import MAX_ROUNDS
from support.daemon import eventually, files_holding
from support.scripted import Call, Reply


@pytest.mark.parametrize(
    ("scopes", "tools"),
    [
        (["talk"], []),
        (["talk", "memory:read"], ["recall"]),
        (["talk", "memory:write"], ["remember"]),
        (["admin"], ["recall", "remember", "forget"]),
    ],
)
@pytest.mark.database("sqlite")
def test_a_turn_gets_the_tools_that_its_key_covers(daemon, ada, model, scopes, tools):
    model.script(Reply(calls=[Call("remember", {"text": "The gate code is new."})]))
    daemon.client(key=ada.create_key(scopes)["secret"]).say("Hello.")

    assert [name for name in model.requests[0].tools if name in ("recall", "remember", "forget")] == tools
    assert bool(ada.memory()["steady"]) == ("remember" in tools)


@pytest.mark.parametrize(
    ("message", "tools"),
    [
        ("Where do I live?", []),
        ("Don't forget my locker is 318.", []),
        ("Please forget my locker number.", ["forget"]),
        ("No, that wasn't me.", ["revise"]),
        ("What was that wine I named months ago?", ["recall"]),
    ],
)
def test_a_small_model_is_shown_only_the_tools_that_the_message_calls_for(message, tools):
    occasion = Occasion(
        id="1", kind="message", message=message, scopes=["admin"], allow_act=False, small_model=True
    )
    forget = Forgetting(holds=Mock(), faculties=[]).tools(None, occasion)
    shown = offered([*memory_tools(None, occasion), *forget], occasion, message)

    assert [tool.name for tool in shown] == tools


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (Call("teleport", {"to": "Oslo"}), "no tool of that name"),
        (Call("recall", '{"query": '), "not a JSON object"),
        (Call("recall", {"q": "tea"}), "query: Field required"),
        (Call("remember", {"text": " "}), "Error"),
    ],
)
@pytest.mark.database("sqlite")
def test_a_bad_call_is_explained_to_the_model(ada, model, call, told):
    model.script(Reply(calls=[call]), "Sorry.")

    assert ada.say("Hello.")["reply"] == "Sorry."
    assert told in model.requests[-1].last


def test_a_model_that_never_stops_calling_tools_is_stopped(ada, model):
    model.default = lambda _: Reply(calls=[Call("recall", {"query": f"tea {len(model.requests)}"})])
    result = ada.say("Hello.")

    assert len(result["used"]) == MAX_ROUNDS
    assert "stopped" in result["reply"]


def test_the_model_can_search_the_bin_for_what_a_message_does_not_name(daemon, ada, model, clock):
    ada.set_preferences({"memory": {"keep_lasting": False}})
    for text in ("My parking spot is B17.", "Thanks.", "Bye."):
        ada.say(text)
    eventually(lambda: ada.memory()["fading"])
    clock.advance(days=10)
    daemon.runtime.tend()
    # The note fades at once, and the turn that stated it leaves the window in the background.
    thread = daemon.runtime.named("Ada").memory.thread
    eventually(lambda: not any("B17" in turn.text for turn in thread.recent()))
    assert not ada.memory()["fading"]
    model.script(Reply(calls=[Call("recall", {"query": "parking spot", "faded": True})]))
    ada.say("Look in your old notes.")

    assert "B17" not in model.requests[-2].text
    assert "B17" in model.requests[-1].last


def test_forgetting_reaches_a_turn_in_progress(ada, model, home):
    ada.add_note("My locker is 31874.", key="locker")
    gate = threading.Event()
    model.script(Reply(calls=[Call("recall", {"query": "locker"})]), Reply("It is 31874.", gate=gate))
    events = ada.stream("Which locker?")
    next(event for event in events if event.type == "token")
    ada.forget("locker")
    assert files_holding(home, "31874") == []

    gate.set()
    assert list(events)[-1].type == "done"
    assert files_holding(home, "31874") == []
