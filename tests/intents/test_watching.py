"""Watches, on the devnet."""

from collections import Counter
from threading import get_ident

import pytest

from bide.chain.networks import DEVNET
from bide.chain.node import url_variable
from bide.errors import BideError
from bide.faculties.intents.host import Host
from bide.intents.store import LANES_DUE
from support.daemon import eventually
from support.scripted import Status

only_sqlite = pytest.mark.database("sqlite")


def test_the_owner_asks_leaves_and_is_told_once(devnet, daemon, ada, model, clock, passing, told):
    assert "ETH price is 3,000" in ada.say("Tell me if ETH moves 5%.")["reply"]
    for price in (3100, 3200):
        devnet.set_price(price)
        clock.advance(minutes=1)
        # Nothing but the daemon's own timer sets these off.
        eventually(lambda: not daemon.due(LANES_DUE))
    passing(minutes=1)

    [message] = told()
    assert "up 6.7% from 3,000" in message
    assert model.requests == []
    ada.clear_thread()
    ada.say("Hello.")
    ada.say("What did you do while I was away?")
    assert f"10:02, intent “eth-price-moves-5” notified: {message}" in model.requests[-1].last
    assert "checked once with nothing to report" in model.requests[-1].last


@only_sqlite
def test_a_day_of_quiet_checks_calls_no_model_and_takes_one_entry(devnet, ada, model, passing, logged):
    ada.intents.add(schedule="every 10m", watch=f"ETH balance of {devnet.address()} moves 1%", think="Why?")
    for _ in range(144):
        passing(minutes=10)

    assert logged() == ["quiet 144"]
    assert model.requests == []


@only_sqlite
def test_a_level_alerts_at_each_crossing_even_when_silent(devnet, ada, passing, told):
    ada.set_preferences({"initiative": "silent"})
    ada.intents.add(watch="ETH below 2800", notify="Cheap.")
    for price in (2950, 2700, 2690, 2680, 2900, 2600):
        devnet.set_price(price)
        passing(minutes=1)

    assert told() == [f"Cheap.\nETH price is {price} USDC, below 2,800." for price in ("2,700", "2,600")]


@only_sqlite
def test_presences_share_a_price_and_never_a_balance(devnet, daemon, ada, safe, model, passing, monkeypatch):
    bo = daemon.raise_presence(model, "Bo")
    bo.wallet.create("devnet")
    for client in (ada, bo):
        for watch in ("ETH moves 5%", "ETH below 10", "USDC balance above 5000"):
            client.intents.add(watch=watch)
    read, reads = Host.read, []
    monkeypatch.setattr(
        Host, "read", lambda *given: reads.append((get_ident(), given[1].kind)) or read(*given)
    )
    passing(minutes=1)

    # The daemon's own round may run beside the one that `passing` starts. Each reads the price once at most.
    assert set(Counter(thread for thread, kind in reads if kind == "price").values()) == {1}
    found = [client.intents.get("usdc-balance-above-5000")["last_run"]["detail"] for client in (ada, bo)]
    assert found == ["USDC balance is 1,000 USDC.", "USDC balance is 0 USDC."]


def test_a_threshold_is_read_from_its_note_at_each_run(devnet, ada, passing, told):
    ada.add_note("Buy ETH at 2,500.", key="floor")
    ada.intents.add(name="floor", watch="ETH below note:floor")
    passing(minutes=1)
    ada.edit_note("floor", "Buy ETH at 3,100.")
    passing(minutes=1)
    assert told() == ["ETH price is 3,000 USDC, below 3,100."]

    ada.wipe_memory()
    passing(minutes=1)
    passing(minutes=1)
    [notice] = told()
    assert "paused" in notice
    assert "forgotten" in ada.intents.get("floor")["reason"]


@only_sqlite
def test_a_node_that_is_down_is_reported_once(devnet, ada, passing, told, logged, monkeypatch):
    ada.intents.add(name="eth", watch="ETH moves 5%")
    ada.intents.add(schedule="in 2m", notify="Tea.")
    with monkeypatch.context() as patch:
        patch.setenv(url_variable(DEVNET), f"{ada._api.url}/not-a-node")
        for _ in range(8):
            passing(minutes=1)
    tea, notice = told()
    assert (tea, logged("eth")) == ("Tea.", ["failed"] * 4)
    assert "“eth” failed" in notice

    devnet.set_price(2000)
    passing(minutes=8)
    assert "down 33.3% from 3,000" in told()[0]


@only_sqlite
def test_an_alert_is_not_lost_with_a_thought_that_fails(devnet, ada, model, passing, told):
    with pytest.raises(BideError, match="NOSUCH"):
        ada.intents.add(watch="NOSUCH moves 5%")
    ada.intents.add(watch="ETH below 5000", think="Explain it.")
    model.default = Status(401)
    passing(minutes=1)

    assert "ETH price is 3,000 USDC, below 5,000." in told()[0]
