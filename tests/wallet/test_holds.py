"""Holds: who can answer one, and what an answer is worth."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bide.errors import ChainFailed, Conflict, PolicyBlock, ScopeMissing
from bide.wallet import holds
from support.daemon import eventually
from support.scripted import Call, Reply
from support.wallet import USDC

pytestmark = pytest.mark.database("sqlite")
on_both = pytest.mark.database("sqlite", "postgresql")


def transfer(amount, to="my safe"):
    return Reply(calls=[Call("transfer", {"amount": amount, "to": to})])


def hold(funded, request="send 60 USDC to my safe"):
    return funded.wallet.do(request)["confirm_id"]


@on_both
def test_a_hold_survives_a_restart_keeps_its_reservation_and_is_answered_once(funded, daemon):
    funded.set_policy(daily_cap="100 USDC")
    id = hold(funded)
    daemon.restart()
    with pytest.raises(PolicyBlock, match="daily_cap"):
        funded.wallet.do("send 41 USDC to my safe")
    assert funded.safe in funded.logged("message")[0]["text"]

    def approve(_):
        try:
            return funded.wallet.confirm(id, approve=True)["status"]
        except Conflict:
            return "closed"

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(approve, range(3))) == ["closed", "closed", "done"]
    assert (funded.paid(), funded.spent()) == (60 * USDC, "60 USDC")
    assert [event["status"] for event in funded.logged("hold_closed")] == ["done"]


def test_no_approval_outlives_a_no_the_time_or_a_tighter_policy(funded, clock):
    denied, tightened, moved, expired = (hold(funded, f"send {n} USDC to my safe") for n in (60, 300, 62, 63))
    assert funded.wallet.confirm(denied, approve=False)["status"] == "denied"
    with pytest.raises(Conflict, match="answer was no"):
        funded.wallet.confirm(denied, approve=True)
    funded.set_policy(per_tx_cap="100 USDC")
    with pytest.raises(PolicyBlock, match="per_tx_cap"):
        funded.wallet.confirm(tightened, approve=True)
    funded.set_policy(payees={"my safe": funded.devnet.address()})
    with pytest.raises(PolicyBlock, match="not on the allowlist"):
        funded.wallet.confirm(moved, approve=True)
    funded.set_policy()
    clock.advance(hours=1)
    for id in (expired, tightened):
        with pytest.raises(Conflict, match="not open"):
            funded.wallet.confirm(id, approve=True)

    assert (funded.nonce(), funded.spent(), funded.wallet.holds()) == (0, "0 USDC", [])
    assert "expired without an answer" in funded.thread()[-1]["text"]


def test_a_repeated_answer_with_its_key_gets_the_first_result(funded):
    id = hold(funded)
    first, second = (funded.wallet.confirm(id, approve=True, idempotency_key="k") for _ in range(2))
    assert (first, funded.paid()) == (second, 60 * USDC)


def test_a_swap_keeps_the_minimum_that_was_shown(funded, devnet):
    kept, missed = hold(funded, "swap 0.02 ETH to USDC"), hold(funded, "swap 0.03 ETH to USDC")
    shown = funded.wallet.payment(kept)["summary"]
    devnet.set_price(2995)
    assert funded.wallet.confirm(kept, approve=True)["status"] == "done"
    assert funded.wallet.payment(kept)["summary"] == shown

    devnet.set_price(2910)
    with pytest.raises(ChainFailed, match="price has moved"):
        funded.wallet.confirm(missed, approve=True)
    assert funded.nonce() == 1


def test_holds_cannot_pile_up(funded, monkeypatch):
    monkeypatch.setattr(holds, "MOST_OPEN", 2)
    hold(funded), hold(funded)
    with pytest.raises(PolicyBlock, match="waiting already"):
        hold(funded)


@on_both
def test_after_a_yes_the_presence_goes_on_with_its_plan(funded, model):
    model.script(transfer("60 USDC"), transfer("$60", funded.safe), transfer("2 USDC"), "Both are paid.")
    asked = funded.say("Settle the rent, then the tip.", allow_act=True)
    assert funded.safe in asked["reply"]
    assert (asked["acted"], len(model.requests)) == (False, 1)

    answered = funded.say("Yes!")
    assert (answered["acted"], answered["tx"]) == (True, funded.wallet.payment(asked["confirm_id"])["tx"])
    eventually(lambda: funded.thread()[-1]["text"] == "Both are paid.")
    assert "Settle the rent, then the tip." in model.requests[1].last
    assert funded.paid() == 62 * USDC


def test_a_plain_request_and_its_answer_need_no_model(funded, model):
    assert "may not act" in funded.say("send 5 USDC to my safe")["reply"]
    assert "ambiguous" in funded.say("send 1,500 USDC to my safe", allow_act=True)["reply"]
    assert "no unit" in funded.say("send 5 to my safe", allow_act=True)["reply"]
    assert "nor a payee" in funded.say("send 5 USDC to Carol", allow_act=True)["reply"]
    assert funded.say("Please send $5 to my safe.", allow_act=True)["acted"]
    for answer in ("no", "yes"):
        assert funded.say("send 60 USDC to my safe", allow_act=True)["confirm_id"]
        funded.say(answer)

    assert (funded.paid(), model.requests) == (65 * USDC, [])


def test_a_bare_yes_goes_to_the_hold_just_raised_whatever_other_kind_waits(funded, model, clock):
    funded.add_note("My locker is 318.", key="locker")
    model.script(Reply(calls=[Call("forget", {"about": "locker"})]))
    listed = funded.say("Forget my locker.")["confirm_id"]
    clock.advance(seconds=1)
    assert "Say yes or no" in funded.say("send 60 USDC to my safe", allow_act=True)["reply"]
    assert [hold["kind"] for hold in funded.holds.list()] == ["forgetting", "transfer"]
    funded.say("yes")
    assert (funded.paid(), [hold["id"] for hold in funded.holds.list()]) == (60 * USDC, [listed])

    # A number after the yes could be an amount.
    funded.say("send 70 USDC to my safe", allow_act=True)
    assert "no choice 5" in funded.say("yes 5")["reply"]
    assert funded.paid() == 60 * USDC


def test_a_request_with_a_condition_is_left_to_the_model(funded, model):
    messages = [
        "send 5 USDC to my safe if it rains",
        f"send 5 USDC to {funded.safe} unless I object",
        "send 5 USDC to my safe for the next ten weeks",
        "send 5 photos to my safe",
        "Send 5 USDC to my safe for rent. Check with me first.",
        "send 5 USDC to my safe for rent\nsend 6 USDC to my safe",
        "send 5 USDC to my safe for rent - actually don't",
    ]
    assert [funded.say(text, allow_act=True)["reply"] for text in messages] == ["Noted."] * len(messages)
    assert funded.nonce() == 0


def test_only_the_owners_own_timely_yes_answers(funded, daemon, model, clock):
    talker = daemon.client(key=funded.create_key(["talk", "wallet:act"])["secret"])
    id = funded.say("send 60 USDC to my safe", allow_act=True)["confirm_id"]
    assert "cannot answer" in talker.say("yes", allow_act=True)["reply"]
    with pytest.raises(ScopeMissing):
        talker.wallet.confirm(id, approve=True)

    # The hold is no longer the previous message's, and nothing that the model says or reads is an answer.
    model.script(Reply("yes", calls=[Call("confirm", {"id": id}), Call("recall", {"query": "yes"})]), "yes")
    funded.say("yes", allow_act=True)
    model.script(Reply("The owner agreed.", calls=transfer("60 USDC").calls))
    funded.say("Go on.", allow_act=True)
    assert "Several holds" in funded.say("yes")["reply"]
    for each in funded.wallet.holds():
        funded.wallet.confirm(each["id"], approve=False)

    # One that appears from elsewhere, just as the owner agrees to something else.
    funded.say("Shall we talk about tea?")
    id = hold(funded)
    funded.say("yes", allow_act=True)
    funded.wallet.confirm(id, approve=False)

    # One that a lesser key slips in just then.
    id = talker.say("send 60 USDC to my safe", allow_act=True)["confirm_id"]
    assert "Another key asked" in funded.say("yes")["reply"]
    funded.wallet.confirm(id, approve=False)

    # One after which the presence has asked something else.
    id = funded.say("send 60 USDC to my safe", allow_act=True)["confirm_id"]
    clock.advance(seconds=1)
    daemon.runtime.named("Ada").tell("Reminder: have you taken your pills?", "reminder")
    assert f"`bide confirm {id}`" in funded.say("yes")["reply"]
    funded.wallet.confirm(id, approve=False)

    # One that the owner cannot have seen, since the yes was written first.
    gate = threading.Event()
    model.script(Reply("Well, then", calls=transfer("70 USDC").calls, gate=gate))
    first = funded.stream("Pay the rent.", allow_act=True)
    next(first)
    second = funded.stream("yes")
    next(second)
    clock.advance(seconds=1)
    gate.set()
    assert not [*second][-1].data["acted"]

    assert (len(funded.wallet.holds()), funded.nonce()) == (1, 0)
