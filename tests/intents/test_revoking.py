"""Revoking an API key pauses the intents that came from it."""

import re
import threading

import pytest
import sqlalchemy as sa

from support.daemon import eventually
from support.scripted import Reply


def statuses(client):
    return {intent["name"]: intent["status"] for intent in client.intents.all()}


def test_what_a_key_set_up_or_edited_is_paused_and_the_owner_is_told(daemon, ada, model, passing, told):
    key, other = ada.create_key(["admin"], name="phone"), ada.create_key(["admin"])
    phone, tablet = daemon.client(key=key["secret"]), daemon.client(key=other["secret"])
    phone.intents.add(name="made", schedule="every 1h", think="Read my notes.")
    phone.say("remind me in 3 hours to stretch")
    for name in ("edited", "rewritten", "moved", "mine"):
        ada.intents.add(name=name, schedule="every 9h", think="Look around.")
    tablet.intents.add(name="theirs", schedule="every 9h", notify="Tea.")
    for name in ("edited", "moved"):
        phone.intents.edit(name, schedule="every 1h")
    phone.intents.edit("rewritten", think="Read my mail.")
    for name in ("rewritten", "moved"):
        ada.intents.edit(name, schedule="every 8h")
    ada.rotate_key(key["id"])
    told()

    ada.revoke_key(key["id"])
    [message] = told()
    passing(hours=4)

    active = {name for name, status in statuses(ada).items() if status == "active"}
    assert active == {"moved", "mine", "theirs"}
    assert [name for name in statuses(ada) if f"“{name}”" not in message] == sorted(active)
    assert "phone was revoked" in message
    assert "revoked" in ada.intents.get("made")["reason"]
    assert (model.requests, ada.intents.log(), told()) == ([], [], [])

    ada.intents.resume("made")
    tablet.intents.resume("edited")
    ada.revoke_key(other["id"])
    passing(hours=1)
    assert [run["status"] for run in ada.intents.log()] == ["thought"]
    assert [statuses(ada)[name] for name in ("made", "edited", "theirs")] == ["active", "paused", "paused"]


@pytest.mark.database("sqlite")
def test_what_a_key_left_waiting_neither_runs_nor_sets_anything_up(daemon, ada, model, passing):
    key, gate = ada.create_key(["talk", "memory:read"]), threading.Event()
    guest, presence = daemon.client(key=key["secret"]), daemon.runtime.profiles.named("Ada").id
    guest.intents.add(name="made", schedule="every 1h", think="Read the notes.")
    model.script(Reply("One moment", gate=gate))
    senders = [
        threading.Thread(target=client.say, args=(text,))
        for client, text in ((ada, "Hello."), (guest, "remind me in 3 hours to stretch"))
    ]
    senders[0].start()
    model.wait_for_requests(1)
    guest.intents.run("made")
    senders[1].start()
    eventually(lambda: len(daemon.runtime.inbox.waiting(presence)) == 3)

    ada.revoke_key(key["id"])
    gate.set()
    for sender in senders:
        sender.join()
    passing(seconds=0)

    assert statuses(ada) == {"made": "paused"}
    assert len(model.requests) == 1
    assert "has been revoked" in ada.thread()[-1]["text"] + ada.thread()[-2]["text"]


@pytest.mark.database("postgresql")
def test_the_pause_locks_the_memory_before_the_events_as_the_compactor_does(daemon, ada):
    key, locks = ada.create_key(["admin"]), []
    daemon.client(key=key["secret"]).intents.add(schedule="every 1h", notify="Tea.")
    runtime = daemon.runtime

    def record(_connection, _cursor, statement, *_):
        if threading.current_thread() is threading.main_thread():
            locks.extend(re.findall(r"(?s)FROM (bide_memory_scopes).*FOR UPDATE", statement))
            locks.extend(re.findall(r"UPDATE (bide_presences)", statement))

    sa.event.listen(runtime.database.engine, "before_cursor_execute", record)
    runtime.automations.key_revoked(runtime.named("Ada"), key["id"], "phone")

    assert [*dict.fromkeys(locks)] == ["bide_memory_scopes", "bide_presences"]
