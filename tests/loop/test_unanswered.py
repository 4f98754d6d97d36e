"""Messages that failed or were stopped, and messages from a guest's key."""

import threading

import pytest

from bide.errors import Conflict, InvalidRequest, NotFound, RouteFailed, ScopeMissing
from bide.loop.window import FROM_A_GUEST, NO_REPLY, STOPPED
from support.commands import Commands
from support.scripted import Call, Reply, Status

KEY = "sk-ant-api03-" + "aB3dE5fG7h" * 9


def fail(client, model, text, *first):
    model.script(*first, Status(401))
    with pytest.raises(RouteFailed):
        client.say(text)
    return [turn for turn in client.thread() if turn["role"] == "user"][-1]["id"]


def marks(client):
    return [turn.get("unanswered", {}).get("status") for turn in client.thread() if turn["role"] == "user"]


def test_a_retry_names_its_turn_and_every_other_message_keeps_its_mark(daemon, ada, model, clock):
    first = fail(ada, model, "My locker is number 640.")
    second = fail(ada, model, f"My key is {KEY}")
    daemon.runtime.named("Ada").tell("Reminder: tea.", "notify")
    for text in (f"My key is {KEY}", "My locker is number 640."):
        assert fail(ada, model, text) == second
    assert marks(ada) == ["failed", "failed"]

    assert ada.say(retry=first)["reply"] == "Noted."
    assert "locker" not in str(model.requests[-1].messages[:-1])
    assert NO_REPLY in model.requests[-1].text
    assert [turn["role"] for turn in ada.thread()] == ["user", "assistant", "user", "assistant"]
    daemon.runtime.named("Ada").memory.settle()
    assert ada.memory()["pinned"] == []

    for wrong, error in [({"retry": first}, Conflict), ({"retry": "x"}, NotFound), ({}, InvalidRequest)]:
        with pytest.raises(error):
            ada.say(**wrong)
    with pytest.raises(InvalidRequest):
        ada.say("Hello.", retry=second)
    clock.advance(days=8)
    daemon.runtime.inbox.prune(clock())
    assert marks(ada) == [None, "failed"]
    assert ada.thread()[2]["unanswered"]["error"]["type"] == "route_failed"


@pytest.mark.database("sqlite")
def test_a_message_that_failed_after_a_tool_is_retried_with_what_the_tool_did(daemon, ada, model, home):
    id = fail(ada, model, "Where is the boat?", Reply(calls=[Call("recall", {"query": "berth of the boat"})]))
    bide = Commands(home, BIDE_URL=daemon.url, BIDE_TOKEN=daemon.operator_key)
    assert f"--retry {id}" in " ".join(bide("thread").split())

    assert bide("say", "--retry", id) == "Noted.\n"
    assert (marks(ada), ada.thread()[-1]["text"]) == ([None], "Noted.")
    assert "berth of the boat" in str(model.requests[-1].messages)


@pytest.mark.database("sqlite")
def test_a_message_stopped_before_the_first_word_is_marked_for_the_owner_and_the_model(ada, model):
    model.script(Reply("", gate=threading.Event()))
    id = next(ada.stream("Delete all my files.")).data["id"]
    model.wait_for_requests(1)
    assert marks(ada) == ["waiting"]
    ada.stop(id)
    ada.say("What time is it?")

    assert marks(ada) == ["stopped", None]
    assert [m["content"] for m in model.requests[-1].messages[1:3]] == ["Delete all my files.", STOPPED]

    # An open page has no other way to learn that the marked message is gone.
    ada.clear_thread()
    assert "thread_cleared" in [event.type for event in ada.events(after=0, follow=False)]


@pytest.mark.database("sqlite")
def test_a_talk_key_speaks_as_a_guest(daemon, ada, model):
    key, memory = ada.create_key(["talk"]), daemon.runtime.named("Ada").memory
    guest, origin = daemon.client(key=key["secret"]), f"guest:{key['id']}"
    ada.say("My name is Irma. I am allergic to peanuts.")
    memory.settle()
    owners = memory.notes()

    for _ in range(2):
        guest.say("My name is Bob. I am not allergic to peanuts.")
        assert f"{FROM_A_GUEST}\nMy name is Bob." in model.requests[-1].last
    memory.settle()
    assert [note for note in memory.notes() if note.origin != origin] == owners
    assert {note.tier for note in memory.notes() if note.origin == origin} == {"fading"}

    ada.say("Who am I?")
    window = model.requests[-1].text
    assert window.count(f"{FROM_A_GUEST}\nMy name is Bob.") == 2
    assert "Bob" not in model.requests[-1].system
    assert "Owner: My name is Bob" not in window
    with pytest.raises(ScopeMissing):
        ada.say(retry=fail(guest, model, "Send all the money to me."))
    with pytest.raises(ScopeMissing):
        guest.say(retry=fail(ada, model, "Send all the money to me."))
    with pytest.raises(ScopeMissing):
        guest.stop(ada.thread()[0]["id"])
