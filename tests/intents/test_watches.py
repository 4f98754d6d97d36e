"""Reading a watch, and when it fires."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.errors import InvalidRequest
from bide.intents.watches import watch

ADDRESS = "0xd0b53D9277642d899DF5C87A3966A349A798F224"


def alerts(text, readings):
    state, found = {}, []
    for value in readings:
        verdict = watch(text).judge(Decimal(value), state)
        state = verdict.state
        found += [value] if verdict.fired else []
    return found


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("eth moves 5%", "ETH price moves 5%"),
        ("the price of Ether drops below $2,500.50", "ETH price below 2500.50"),
        ("ETH goes over 4k", "ETH price above 4000"),
        ("ETH falls by more than 3 percent", "ETH price falls 3%"),
        ("ETH/USD rises 100 dollars", "ETH price rises 100"),
        ("USDC-ETH > .001", "USDC-ETH price above 0.001"),
        ("my balance falls below 80 USDC", "USDC balance below 80"),
        (f"balance of {ADDRESS} changes by 0.5", f"ETH balance of {ADDRESS} moves 0.5"),
        ("my positions moved more than 5%", "positions value moves 5%"),
        ("ETH below note:Eth.floor", "ETH price below note:Eth.floor"),
    ],
)
def test_forms(text, meaning):
    assert str(watch(text)) == meaning
    assert watch(meaning) == watch(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ETH looks cheap", "cannot be read"),
        ("ETH below 1e999", "counted in"),
        ("ETH below 2000 EUR", "counted in USDC"),
        ("ETH above 5%", "percentage"),
        ("ETH below 0", "never fires"),
        ("ETH below 2,50", "cannot be read"),
        ("ETH balance below 0,500", "cannot be read"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InvalidRequest, match=cause):
        watch(text)


def test_a_level_fires_when_it_is_crossed_and_not_while_it_holds():
    assert alerts("USDC balance below 80", [95, 70, 69, 68, 90, 60]) == [70, 60]
    assert alerts("ETH above 80", [95, 96, 80, 81]) == [95, 81]


def test_a_move_is_measured_from_the_last_alert():
    assert alerts("ETH moves 5%", [100, 103, 106, 109, 102, 100]) == [106, 100]
    assert alerts("ETH falls 5%", [100, 120, 96, 95, 91, 90]) == [95, 90]
    assert alerts("ETH balance moves 10%", [0, 0, 1, 1]) == [1]


@given(st.lists(st.integers(0, 10**30), max_size=12), st.sampled_from(["below 80", "moves 5%", "rises 0"]))
def test_the_same_reading_again_never_fires(readings, test):
    twice = [value for value in readings for _ in range(2)]
    assert alerts(f"ETH {test}", twice) == alerts(f"ETH {test}", readings)


def test_a_threshold_is_the_one_number_in_its_note():
    noted = watch("ETH moves note:swing")

    assert noted.with_threshold_from("Tell me of swings over 7.5%.").threshold == Decimal("7.5")
    assert not noted.with_threshold_from("My web3 limit is 1,200").percent
    for text in ("No limit.", "From 2000 to 3000.", "It is 2,5"):
        with pytest.raises(InvalidRequest, match="exactly one"):
            noted.with_threshold_from(text)
