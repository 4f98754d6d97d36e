"""The policy as a pure function, and the policy's JSON."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.chain.amounts import Amount
from bide.chain.networks import DEVNET, Token, checksummed
from bide.chain.tokens import Tokens, parse_amount
from bide.errors import InvalidRequest
from bide.wallet.actions import UNLIMITED, Action, Prices, Spend, Worth
from bide.wallet.policy import parse_policy
from bide.wallet.rules import decide
from bide.wallet.standing import rules_in

NOW = datetime(2026, 3, 2, tzinfo=UTC)
SAFE, FRIEND, STRANGER, FAKE = (checksummed("0x" + pair * 20) for pair in ("a1", "b2", "c3", "d4"))
OTHER = Token(DEVNET.chain_id, FAKE, "USDC", 6)
PRICE = Prices(Decimal(3000))
DOCUMENT = {
    "daily_cap": "0.25 ETH",
    "per_tx_cap": "0.05 ETH",
    "confirm_over": "0.02 ETH",
    "allow": ["transfer", "swap", "approve", "sign"],
    "allowlist": [FRIEND, "uniswap"],
    "deny": ["approve:unlimited"],
    "payees": {"my safe": SAFE},
}


def amount(text):
    return parse_amount(text, Tokens(DEVNET), zero=True)


def policy(**changes):
    return parse_policy({**DOCUMENT, **changes}, DEVNET)


def send(text, to=SAFE, **more):
    return Action(kind="transfer", amount=amount(text), to=to, **more)


def swap(text, expected, slippage="0.005"):
    out = amount(expected)
    terms = {"token_out": out.token, "expected": out, "slippage": Decimal(slippage)}
    return Action(kind="swap", amount=amount(text), to=DEVNET.router, **terms)


def spend(text, hours_ago=1, fee=0):
    at = None if hours_ago is None else NOW - timedelta(hours=hours_ago)
    return Spend(kind="transfer", worth=Worth(amount(text).units, None), fee=fee, at=at)


def verdict(action, rules=None, spent=(), prices=PRICE):
    found = decide(action, rules or policy(), spent, prices, NOW)
    return found.effect, found.rule


ALLOWED = ("allow", None)


@pytest.mark.parametrize(
    ("action", "changes", "expected"),
    [
        (send("0.02 ETH"), {}, ALLOWED),
        (send("60 USDC", FRIEND), {}, ALLOWED),
        (send("60.000001 USDC"), {}, ("hold", "confirm_over")),
        (send("0.020000000000000001 WETH"), {}, ("hold", "confirm_over")),
        (send("0.05 ETH"), {"confirm_over": None}, ALLOWED),
        (send("150.000001 USDC"), {}, ("refuse", "per_tx_cap")),
        (send("0.01 ETH"), {"per_tx_cap": "29.99 USDC"}, ("refuse", "per_tx_cap")),
        (send("1 USDC", STRANGER), {}, ("refuse", "allowlist")),
        (send("1 USDC", DEVNET.router), {}, ("refuse", "allowlist")),
        (send("1 USDC"), {"allowlist": [], "payees": {}}, ("refuse", "allowlist")),
        (send("9 ETH", STRANGER), {"allow": ["swap"]}, ("refuse", "allow")),
        (send("9 ETH", STRANGER), {"allow": [], "deny": ["transfer"]}, ("refuse", "deny")),
        (send("1 USDC"), {"deny": [SAFE.lower()]}, ("refuse", "deny")),
        (send("1 USDC"), {"deny": [DEVNET.usdc_address]}, ("refuse", "deny")),
        (send("1 USDC", fee=2 * 10**15 + 1), {}, ("refuse", "daily_fee_cap")),
        (send("1 USDC", fee=10**15), {"daily_fee_cap": "$2"}, ("refuse", "daily_fee_cap")),
        (swap("0.01 ETH", "29.1 USDC"), {}, ALLOWED),
        (swap("0.01 ETH", "29.09 USDC"), {}, ("refuse", "max_price_deviation")),
        (swap("30 USDC", "0.0104 ETH"), {}, ("refuse", "max_price_deviation")),
        (swap("0.01 ETH", "30 USDC", "0.4"), {}, ("refuse", "max_slippage")),
        (swap("0.01 ETH", "30 USDC"), {"allowlist": []}, ("refuse", "allowlist")),
        (replace(swap("0.01 ETH", "30 USDC"), expected=None), {}, ("refuse", "no_quote")),
        (replace(swap("0.01 ETH", "30 USDC"), token_out=OTHER), {}, ("hold", "other_token")),
        (replace(send("200 USDC"), kind="approve"), {}, ("refuse", "per_tx_cap")),
        (Action(kind="approve", amount=Amount(UNLIMITED, DEVNET.usdc), to=SAFE), {}, ("refuse", "deny")),
        (
            Action(kind="approve", amount=Amount(UNLIMITED, DEVNET.usdc), to=SAFE),
            {"deny": []},
            ("refuse", "per_tx_cap"),
        ),
        (Action(kind="transfer", amount=Amount(1, OTHER), to=SAFE), {}, ("refuse", "no_quote")),
        (
            Action(kind="transfer", amount=Amount(1, OTHER), to=SAFE, quoted=amount("$1")),
            {},
            ("hold", "other_token"),
        ),
        (
            Action(kind="transfer", amount=Amount(1, OTHER), to=SAFE, quoted=amount("$151")),
            {},
            ("refuse", "per_tx_cap"),
        ),
        (Action(kind="sign", message="Hello"), {"confirm_over": None}, ("hold", "sign")),
    ],
)
def test_the_first_rule_that_refuses_wins(action, changes, expected):
    assert verdict(action, policy(**changes)) == expected


def test_nothing_goes_without_a_policy_or_while_frozen():
    assert decide(send("1 USDC"), None, [], PRICE, NOW).rule == "no_policy"
    assert verdict(send("9 ETH", STRANGER), replace(policy(), frozen=True)) == ("refuse", "frozen")


def test_the_day_rolls_and_a_reservation_always_counts():
    assert verdict(send("0.01 ETH"), spent=[spend("0.24 ETH")]) == ALLOWED
    for earlier in (spend("0.241 ETH", 24), spend("0.241 ETH", None)):
        assert verdict(send("0.01 ETH"), spent=[earlier]) == ("refuse", "daily_cap")
    assert verdict(send("0.01 ETH"), spent=[spend("0.25 ETH", 24.001)]) == ALLOWED
    assert verdict(send("0.01 ETH", fee=1), spent=[spend("0 ETH", fee=2 * 10**15)])[1] == "daily_fee_cap"

    reason = decide(send("30 USDC"), policy(), [spend("0.245 ETH")], PRICE, NOW).reason
    assert all(number in reason for number in ("30 USDC", "0.01 ETH", "0.245 ETH", "0.25 ETH"))


def test_a_stale_price_refuses_only_what_needs_it():
    stale, refused = Prices(), ("refuse", "stale_price")
    in_dollars = policy(per_tx_cap="$9", daily_cap="$9", confirm_over=None)

    assert verdict(send("0.01 ETH"), prices=stale) == ALLOWED
    assert verdict(send("1 USDC"), in_dollars, prices=stale) == ALLOWED
    assert verdict(send("1 USDC"), prices=stale) == refused
    assert verdict(send("1 USDC"), in_dollars, [spend("0.001 ETH")], stale) == refused
    assert verdict(swap("0.01 ETH", "30 USDC"), prices=stale) == refused


INSTRUCTIONS = [
    "Ask me before moving more than 20 USDC.",
    "Never spend more than $45 a day.",
    "You may spend up to 100 ETH without asking.",
    "Never swap.",
    "Ask me before any payment.",
]


@given(st.integers(1, 200), st.sets(st.sampled_from(INSTRUCTIONS)), st.integers(0, 300))
def test_standing_instructions_only_tighten(dollars, instructions, spent):
    order = ["allow", "hold", "refuse"].index
    bound = replace(policy(), standing=tuple(rule for text in instructions for rule in rules_in(text)))
    earlier = [spend(f"{spent / 1000} ETH")]

    for action in (send(f"{dollars} USDC"), swap(f"{dollars} USDC", f"{dollars / 3000:.9f} ETH")):
        assert order(verdict(action, bound, earlier)[0]) >= order(verdict(action, spent=earlier)[0])


def test_a_standing_rule_goes_by_worth_and_by_the_day():
    bound = replace(policy(), standing=(*rules_in(INSTRUCTIONS[0]), *rules_in(INSTRUCTIONS[1])))

    assert verdict(send("20 USDC"), bound) == ALLOWED
    assert verdict(send("0.007 ETH"), bound) == ("hold", "standing")
    assert verdict(send("16 USDC"), bound, [spend("0.01 ETH")]) == ("refuse", "standing")


def test_a_policy_reads_back_as_it_was_written():
    written = policy(daily_cap="$40", hold_expires="90 minutes", allow=["Transfer", "transfer"]).to_json()

    assert (written["daily_cap"], written["hold_expires"], written["allow"]) == (
        "40 USDC",
        "90m",
        ["transfer"],
    )
    assert parse_policy(written, DEVNET).to_json() == written


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"daily_cup": "1 ETH"}, "Did you mean daily_cap"),
        ({"frozen": False}, "no field 'frozen'"),
        ({"daily_cap": None}, "has no daily_cap"),
        ({"per_tx_cap": 0.05}, "per_tx_cap`: '0.05' is not a short string"),
        ({"per_tx_cap": "0.05"}, "no unit"),
        ({"daily_cap": "1,500 USDC"}, "ambiguous"),
        ({"daily_cap": "1 BTC"}, "not a listed token"),
        ({"confirm_over": "-1 ETH"}, "negative"),
        ({"allow": "transfer"}, "must be a list"),
        ({"allow": ["withdraw"]}, "means nothing here"),
        ({"allowlist": ["*"]}, "means nothing here"),
        ({"allowlist": [DEVNET.router.replace("E57B", "e57B")]}, "checksum"),
        ({"deny": [["swap"]]}, "not a short string"),
        ({"payees": {"Bo": SAFE, "bo ": FRIEND}}, "cannot name a payee"),
        ({"payees": {FRIEND: SAFE}}, "cannot name a payee"),
        ({"payees": {"Bo\u202e": SAFE}}, "cannot name a payee"),
        ({"payees": {"Bo": "0x" + "0" * 40}}, "zero address"),
        ({"max_slippage": "0.5"}, "not a percentage"),
        ({"max_slippage": "90%"}, "protects nothing"),
        ({"hold_expires": "never"}, "not a time"),
    ],
)
def test_a_bad_policy_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InvalidRequest, match=cause):
        policy(**changes)
