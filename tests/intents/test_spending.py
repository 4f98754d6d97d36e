"""Intents that spend, on the devnet."""

import pytest

from bide.errors import PolicyBlock
from support.daemon import DaemonProcess, eventually
from support.scripted import Call, Reply

only_sqlite = pytest.mark.database("sqlite")
USDC = 10**6
PAY = "send 5 USDC to my safe"


def permitted(client, **fields):
    made = client.intents.add(name="pay", **fields)
    client.wallet.confirm(made["confirm_id"], approve=True)
    return made


def test_one_yes_covers_each_run_until_the_total_is_spent(devnet, ada, safe, model, passing, told, logged):
    permitted(ada, schedule="daily 12:00", spend=PAY, total="12 USDC")
    told()
    passing(hours=2)
    for _ in range(3):
        passing(days=1)

    assert devnet.balance(safe, "USDC") == 10 * USDC
    assert logged() == ["spent", "spent"]
    assert "10 USDC of its total of 12 USDC" in told()[-1]
    assert "confirm_id" in ada.intents.resume("pay")
    assert model.requests == []


@only_sqlite
def test_it_is_set_up_in_chat_and_accounted_for_afterwards(devnet, ada, safe, model, passing):
    assert "--allow-act" in ada.say(f"every day at noon {PAY}")["reply"]
    asked = ada.say(f"every day at noon {PAY}", allow_act=True)
    assert "50 USDC" in asked["reply"]
    assert [hold["id"] for hold in ada.wallet.holds()] == [asked["confirm_id"]]
    ada.say("yes", allow_act=True)
    passing(hours=2)
    ada.wallet.do("send 1.25 USDC to my safe")
    passing(minutes=5)
    ada.clear_thread()
    ada.say("Hello.")
    ada.say("What did you do while I was away?")

    assert devnet.balance(safe, "USDC") == 6.25 * USDC
    assert "spent: " in model.requests[-1].last
    assert "1.25 USDC" in model.requests[-1].last


@only_sqlite
def test_nothing_is_spent_without_a_standing_permission(devnet, ada, safe, passing, told, logged):
    with pytest.raises(PolicyBlock, match="would refuse"):
        ada.intents.add(schedule="hourly", spend="send 60 USDC to my safe")
    assert ada.intents.all() == []

    made = ada.intents.add(name="pay", schedule="every 10m", spend=PAY)
    told()
    passing(minutes=10)
    assert "no permission" in told()[0]
    ada.wallet.confirm(made["confirm_id"], approve=False)
    assert "declined" in ada.intents.get("pay")["reason"]

    ada.wallet.confirm(ada.intents.resume("pay")["confirm_id"], approve=True)
    with pytest.raises(PolicyBlock):
        ada.intents.edit("pay", spend="send 60 USDC to my safe", total="600 USDC")
    assert ada.intents.get("pay")["permission"]["status"] == "granted"
    assert ada.intents.edit("pay", spend="send 6 USDC to my safe")["permission"]["status"] == "asked"
    passing(minutes=10)
    assert logged() == ["refused", "refused"]
    assert devnet.balance(safe, "USDC") == 0


@only_sqlite
def test_a_weekly_gap_is_put_in_words(ada, safe):
    # The clocks change in one of the coming weeks, which is an hour short.
    made = ada.intents.add(schedule="every monday 09:00", timezone="America/New_York", spend=PAY)

    assert "at least 5 days 19 hours apart" in made["text"]


@only_sqlite
def test_an_edit_keeps_what_it_does_not_name(ada, safe, model):
    def limits():
        intent = ada.intents.get("pay")
        permission = intent["permission"]
        return permission["per_run"], permission["total"], intent["fields"]["gap"], permission["status"]

    permitted(ada, schedule="daily 12:00", spend="send 1 USDC to my safe", total="10 USDC", gap="20d")
    for same in ({}, {"schedule": "every day at noon", "gap": "480h"}, {"spend": "Send 1 usdc to My Safe"}):
        assert "confirm_id" not in ada.intents.edit("pay", **same)
        assert limits() == ("1 USDC", "10 USDC", "20d", "granted")

    ada.intents.edit("pay", spend="send 4 USDC to my safe")
    assert "20d apart" in ada.intents.edit("pay", schedule="hourly")["warnings"][-1]
    assert limits() == ("4 USDC", "10 USDC", "20d", "asked")

    edit = Reply(calls=[Call("change_intent", {"name": "pay", "change": "edit", "spend": PAY})])
    model.script(edit, "I may not.", edit)
    ada.say("Make it five.")
    assert limits()[0] == "4 USDC"
    assert ada.say("Make it five.", allow_act=True)["confirm_id"]
    assert limits() == ("5 USDC", "10 USDC", "20d", "asked")


@only_sqlite
def test_the_policy_still_applies_and_each_refusal_is_reported(devnet, ada, safe, passing, told):
    permitted(ada, schedule="daily 12:00", spend=PAY)
    ada.wallet.freeze()
    told()
    passing(hours=2)
    passing(days=1)

    assert ["frozen" in message for message in told()] == [True, True]
    assert devnet.balance(safe, "USDC") == 0


def test_a_spend_past_its_grace_is_held_and_the_misses_are_reported(devnet, ada, safe, passing, told, logged):
    permitted(ada, schedule="daily 12:00", spend=PAY)
    told()
    passing(days=3)

    assert logged() == ["missed 2", "held"]
    assert "skipped 2 times" in told()[0]
    [hold] = ada.wallet.holds()
    assert "2d 22h late" in hold["reason"]
    assert devnet.balance(safe, "USDC") == 0
    ada.wallet.confirm(hold["id"], approve=True)
    assert devnet.balance(safe, "USDC") == 5 * USDC


@only_sqlite
@pytest.mark.parametrize(
    "fields",
    [
        {"watch": "ETH below note:floor", "spend": PAY},
        {"script": f"from presence import *\nif '3,100' in note('floor'): spend({PAY!r})", "may_spend": PAY},
    ],
    ids=["watch", "script"],
)
def test_changing_a_threshold_withdraws_the_permission(devnet, ada, safe, passing, told, fields):
    ada.add_note("Pay when ETH is under 2,500.", key="floor")
    permitted(ada, schedule="every 1m", **fields)
    passing(minutes=1)
    ada.edit_note("floor", "Pay when ETH is under 3,100.")
    passing(minutes=1)

    intent = ada.intents.get("pay")
    assert (intent["status"], intent["permission"]["status"]) == ("paused", "withdrawn")
    assert any("withdrawn" in message for message in told())
    assert devnet.balance(safe, "USDC") == 0
    ada.wallet.confirm(ada.intents.resume("pay")["confirm_id"], approve=True)
    passing(minutes=1)
    assert devnet.balance(safe, "USDC") == 5 * USDC


@only_sqlite
def test_a_thought_spends_only_what_it_may(devnet, ada, safe, model, passing, logged):
    def paying(*amounts):
        return Reply(calls=[Call("transfer", {"amount": amount, "to": "my safe"}) for amount in amounts])

    ada.intents.add(name="muse", schedule="in 1m", think="Pay if you like.")
    model.script(paying("1 USDC"))
    passing(minutes=1)
    assert devnet.balance(safe, "USDC") == 0

    permitted(ada, schedule="in 1m", think="Pay if you like.", may_spend=PAY)
    model.script(paying("4 USDC", "3 USDC"))
    passing(minutes=1)
    assert devnet.balance(safe, "USDC") == 4 * USDC
    assert logged("pay") == ["spent"]


KILLED_AFTER_PAYING = """
import os
from bide.faculties.intents.host import Host
spend = Host.spend
Host.spend = lambda *given: (spend(*given), os.kill(os.getpid(), 9))
"""


def test_a_kill_between_paying_and_logging_pays_once(devnet, home, model):
    payee = devnet.address()
    with DaemonProcess(home, prelude=KILLED_AFTER_PAYING) as daemon:
        ada = daemon.raise_presence(model)
        devnet.fund(ada.wallet.create("devnet")["address"], "1 ETH", "100 USDC")
        caps = {"daily_cap": "100 USDC", "per_tx_cap": "50 USDC"}
        ada.wallet.set_policy({**caps, "allow": ["transfer"], "payees": {"my safe": payee}})
        permitted(ada, schedule="daily 12:00", spend=PAY)
        ada.intents.run("pay")
        daemon.process.wait()
        daemon.prelude = ""
        daemon.start()

        eventually(lambda: ada.intents.log("pay")[0]["status"] == "spent")
        assert devnet.balance(payee, "USDC") == 5 * USDC
        assert sum("intent “pay”:" in turn["text"] for turn in ada.thread()) == 1
