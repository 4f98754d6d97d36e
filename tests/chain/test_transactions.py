"""Prices, quotes and calls, judged by what the chain then does."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from eth_account import Account

from bide.chain import transactions
from bide.chain.amounts import Amount
from bide.chain.contracts import allowance
from bide.chain.networks import DEVNET
from bide.chain.node import Node, NodeRefused, Reverted
from bide.chain.prices import StalePrice, eth_price
from bide.chain.tokens import find_token, parse_amount
from bide.chain.transactions import approve_call, broadcast, deadline, receipt, simulate, transfer_call
from bide.chain.uniswap import quote, swap_call
from bide.errors import InvalidRequest
from support.daemon import eventually


class Trader:
    def __init__(self, devnet):
        self.node, self._account = devnet.node, Account.create()
        self.address = self._account.address
        devnet.fund(self.address, "2 ETH", "100 USDC")

    def sign(self, call, gas=None):
        fees = transactions.current_fees(self.node)
        signed = self._account.sign_transaction(
            {
                **vars(call),
                "chainId": DEVNET.chain_id,
                "nonce": transactions.nonce(self.node, self.address),
                "gas": gas or simulate(self.node, self.address, call),
                "maxFeePerGas": fees.max_fee,
                "maxPriorityFeePerGas": fees.priority_fee,
            }
        )
        return signed.raw_transaction, signed.hash.to_0x_hex()

    def send(self, call, gas=None):
        raw, hash = self.sign(call, gas)
        broadcast(self.node, raw)
        return eventually(lambda: receipt(self.node, hash))

    def swap(self, quoted, seconds=60):
        until = deadline(self.node, seconds)
        return swap_call(DEVNET, quoted.amount_in, quoted.amount_out, quoted.path, self.address, until)


@pytest.fixture
def trader(devnet):
    return Trader(devnet)


def test_a_receipts_fee_is_what_left_the_account_and_includes_l1(devnet, trader):
    call, before = transfer_call(Amount(7, DEVNET.eth), devnet.address()), devnet.balance(trader.address)
    mined = trader.send(call)

    assert before - devnet.balance(trader.address) == mined.fee + 7
    gas_price = int(devnet.rpc("eth_getTransactionReceipt", mined.hash)["effectiveGasPrice"], 16)
    assert 0 < mined.fee - 21_000 * gas_price < transactions.l1_fee_bound(devnet.node, call)


def test_a_receipt_in_bases_form_is_read_and_one_ahead_of_its_block_is_not(devnet, flaky, trader):
    mined = trader.send(transfer_call(Amount(7, DEVNET.eth), devnet.address()))
    found = devnet.rpc("eth_getTransactionReceipt", mined.hash) | {"l1Fee": "0x5", "effectiveGasPrice": "0x1"}
    flaky.answers["eth_getTransactionReceipt"] = lambda _: (200, {"result": found})

    assert receipt(Node(DEVNET, flaky.url), mined.hash).fee == 21_005
    found["blockHash"] = "0x" + "0" * 64
    assert receipt(Node(DEVNET, flaky.url), mined.hash) is None


def test_sending_again_is_harmless_while_it_waits_and_refused_once_mined(devnet, trader):
    raw, hash = trader.sign(transfer_call(Amount(7, DEVNET.usdc), to := devnet.address()))
    devnet.mining(False)
    assert not transactions.is_known(devnet.node, hash)
    broadcast(devnet.node, raw)
    broadcast(devnet.node, raw)
    assert transactions.is_known(devnet.node, hash)
    assert receipt(devnet.node, hash) is None

    devnet.mine()
    with pytest.raises(NodeRefused, match="nonce too low"):
        broadcast(devnet.node, raw)
    assert devnet.balance(to, "USDC") == receipt(devnet.node, hash).received(DEVNET.usdc, to) == 7


def test_a_transfer_that_would_fail_is_found_out_first(devnet, trader):
    with pytest.raises(Reverted, match="exceeds balance"):
        simulate(devnet.node, trader.address, transfer_call(Amount(10**9, DEVNET.usdc), devnet.address()))

    says_false = replace(DEVNET.usdc, address=devnet.address())
    devnet.rpc("anvil_setCode", says_false.address, "0x60206000f3")
    with pytest.raises(Reverted, match="gives no reason"):
        simulate(devnet.node, trader.address, transfer_call(Amount(1, says_false), devnet.address()))


@pytest.mark.parametrize(
    ("sold", "bought", "hops"), [("0.1 ETH", "USDC", 1), ("$50", "ETH", 1), ("$50", "X", 2)]
)
def test_a_swap_brings_exactly_its_quote(devnet, trader, sold, bought, hops):
    if bought == "X":
        devnet.add_pool(token := devnet.deploy_token("X"), 2)
    else:
        token = devnet.tokens.named(bought)
    quoted = quote(devnet.node, parse_amount(sold, devnet.tokens), token)
    if not quoted.amount_in.token.is_ether:
        trader.send(approve_call(quoted.amount_in, DEVNET.router))
    before = devnet.balance(trader.address, token)

    assert simulate(devnet.node, trader.address, trader.swap(quoted)) < transactions.SWAP_GAS
    mined = trader.send(trader.swap(quoted))

    gained = devnet.balance(trader.address, token) - before + (mined.fee if token.is_ether else 0)
    assert gained == mined.received(token, trader.address) == quoted.amount_out.units
    assert len(quoted.fees) == hops
    assert allowance(devnet.node, DEVNET.usdc, trader.address, DEVNET.router).units == 0
    assert devnet.balance(DEVNET.router) == devnet.balance(trader.address, "WETH") == 0


def test_a_swap_fails_past_its_deadline_or_below_its_minimum(devnet, trader):
    quoted = quote(devnet.node, parse_amount("1 ETH", devnet.tokens), DEVNET.usdc)
    with pytest.raises(Reverted, match="too old"):
        simulate(devnet.node, trader.address, trader.swap(quoted, seconds=-3600))

    devnet.set_price(2900)
    mined = trader.send(trader.swap(quoted), gas=transactions.SWAP_GAS)
    assert (mined.ok, mined.transfers, devnet.balance(trader.address, "USDC")) == (False, (), 100_000_000)


def test_there_is_no_quote_without_a_pool_that_takes_it_all(devnet):
    token = devnet.deploy_token("X")
    assert quote(devnet.node, Amount(10**18, DEVNET.eth), token) is None
    devnet.add_pool(token, 2, fee=10_000)
    assert quote(devnet.node, Amount(2**200, DEVNET.eth), token) is None
    with pytest.raises(InvalidRequest, match="same asset"):
        quote(devnet.node, Amount(1, DEVNET.eth), DEVNET.weth)


def test_a_contract_that_calls_itself_usdc_is_known_only_by_its_address(devnet):
    fake = devnet.deploy_token("USDC", 6)
    found = find_token(devnet.node, devnet.tokens, fake.address.lower())

    assert found != DEVNET.usdc
    assert str(Amount(5_000_000, found)) == f"5 {fake.address}"
    with pytest.raises(InvalidRequest, match="no token at"):
        find_token(devnet.node, devnet.tokens, devnet.address())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda devnet: devnet.age_feed(3601), "stale"),
        (lambda devnet: devnet.set_sequencer(False), "is down"),
        (lambda devnet: devnet.set_sequencer(True, since_seconds=60), "only just come back"),
        (lambda devnet: devnet.call(DEVNET.price_feed, "setAnswer(int256)", 0), "no valid price"),
        (lambda devnet: devnet.rpc("anvil_setCode", DEVNET.price_feed, "0x"), "cannot be read"),
    ],
)
def test_a_price_that_cannot_be_relied_on_is_not_given(devnet, clock, spoil, cause):
    assert eth_price(devnet.node, clock()) == Decimal(3000)
    spoil(devnet)
    with pytest.raises(StalePrice, match=cause):
        eth_price(devnet.node, clock())


def test_an_idle_devnet_stays_fresh_but_a_stalled_node_does_not(devnet):
    later = datetime.now(UTC) + timedelta(days=9)
    assert eth_price(devnet.node, later) == 3000
    with pytest.raises(StalePrice, match="stale"):
        eth_price(Node(replace(DEVNET, mines_on_demand=False), devnet.url), later)
