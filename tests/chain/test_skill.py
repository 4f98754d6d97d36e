"""The views as a presence's owner and its model reach them."""

import json
from dataclasses import replace

import pytest

from bide.chain.amounts import Amount
from bide.chain.devnet import controls
from bide.chain.networks import DEVNET
from bide.chain.node import Node
from bide.chain.views import parse_query
from bide.errors import ChainFailed, Conflict, InvalidRequest
from bide.loop.tools import Occasion, offered
from support.scripted import Call, Reply


def small(message):
    return Occasion(
        id="1", kind="message", message=message, scopes=["admin"], allow_act=True, small_model=True
    )


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_positions_count_liquidity_and_fees_and_tell_the_change(ada, devnet):
    owner = devnet.address()
    devnet.fund(owner, "1 ETH", "100 USDC")
    assert ada.chain.positions(owner)["change"] is None

    devnet.fund(owner, "5 USDC")
    controls.add_liquidity(
        devnet.node, Amount(10**18, DEVNET.weth), Amount(3 * 10**9, DEVNET.usdc), 500, owner
    )
    watched = ada.chain.positions(owner, keep=False)
    view = ada.chain.positions(owner)
    (position,) = view["liquidity"]
    assert watched == view
    assert (position["pair"], position["in_range"], position["usd"]) == ("WETH-USDC", True, "6000")
    assert view["total_usd"] == "9105"
    change = view["change"]
    assert (change["balances"], change["total_usd"]) == ({"USDC": "+5"}, "+6005")
    assert change["opened"] == [position["id"]]

    devnet.set_price(12_000)
    (position,) = ada.chain.positions(owner)["liquidity"]
    ether, dollars, _, fees = (
        float(text.split()[0]) for text in position["amounts"] + position["uncollected"]
    )
    assert (ether, dollars, fees) == pytest.approx((0.5, 6000, 1.5), rel=1e-3)


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_only_the_owner_gives_a_token_a_symbol_and_never_one_that_is_taken(ada, devnet, daemon, model):
    owner, token, fake = devnet.address(), devnet.deploy_token("DEGEN"), devnet.deploy_token("USDC", 6)
    devnet.mint(token, owner, 10**18)
    with pytest.raises(InvalidRequest, match="not a listed token"):
        ada.chain.tokens(owner, token="degen")

    assert ada.chain.add_token(token.address) == ada.chain.add_token(token.address.lower())
    assert ada.chain.tokens(owner, token="degen")["balances"] == {"DEGEN": "1"}
    assert len(daemon.raise_presence(model, "Bo").chain.listed()) == 3
    for symbol in (None, "usd", "Degen"):
        with pytest.raises(Conflict, match="another contract"):
            ada.chain.add_token(fake.address, symbol=symbol)
    for symbol in ("USDС", "k", "a b"):
        with pytest.raises(InvalidRequest, match="cannot be a token's symbol"):
            ada.chain.add_token(fake.address, symbol=symbol)
    with pytest.raises(InvalidRequest, match="built in"):
        ada.chain.remove_token("USDC")

    ada.chain.remove_token("degen")
    assert [listed["symbol"] for listed in ada.chain.listed()] == ["ETH", "WETH", "USDC"]


def test_with_no_wallet_no_node_is_asked_until_a_network_is_named(ada):
    assert ada.chain.check() == []
    with pytest.raises(InvalidRequest, match="network has to be named"):
        ada.chain.pools()
    with pytest.raises(InvalidRequest, match="address has to be given"):
        ada.chain.tokens(network="base")
    with pytest.raises(ChainFailed, match="bide devnet"):
        ada.chain.pools(network="devnet")
    assert [finding["status"] for finding in ada.chain.check(network="devnet")] == ["broken"]


def test_the_wallets_own_address_node_and_ledger_are_the_default(ada, devnet, flaky):
    address = ada.wallet.create("devnet", rpc_url=flaky.url)["address"]
    devnet.fund(address, "1 ETH", "10 USDC")
    ada.wallet.withdraw("2 USDC", to=(other := devnet.address()))
    flaky.calls.clear()

    assert ada.chain.tokens()["balances"]["USDC"] == "8"
    assert flaky.calls
    history = ada.chain.history()
    assert [row["amount"] for row in history["ledger"] + history["incoming"]] == ["2 USDC", "10 USDC"]
    assert ada.chain.history(other)["ledger"] == []
    assert {finding["status"] for finding in ada.chain.check()} == {"ok"}


def test_the_model_reads_the_chain_if_the_key_may(ada, devnet, daemon, model):
    calls = [Call("chain_pools", {"pair": "ETH-USDC", "amount": ""}), Call("chain_safety", {"token": "0x12"})]
    model.script(Reply(calls=calls), "3000.")
    ada.say("How is ETH doing?")

    price, refusal = (message["content"] for message in model.requests[-1].messages[-2:])
    assert json.loads(price)["price"] == "3000"
    assert "is not an address" in refusal

    daemon.client(key=ada.create_key(["talk"])["secret"]).say("And now?")
    assert not [name for name in model.requests[-1].tools if name.startswith("chain_")]


def test_a_small_model_is_shown_only_the_view_that_is_asked_for_and_is_not_asked_the_price(
    ada, devnet, daemon
):
    chains, presence = daemon.runtime.chains, daemon.runtime.named("Ada")
    occasion = small("")
    shown = {
        "How much USDC do I have?": ["chain_tokens"],
        "What would I get for 2 ETH?": ["chain_pools"],
        f"Is {DEVNET.usdc_address} a scam?": ["chain_safety"],
        "Send 5 USDC to my safe": [],
        "The price of bread is up, and my work-life balance is down": [],
    }
    for message, names in shown.items():
        assert [tool.name for tool in offered(chains.tools(presence, occasion), occasion, message)] == names
        assert chains.reflex(presence, replace(occasion, message=message)) is None

    asked = replace(occasion, message="What's the price of ETH?")
    assert "3000 dollars" in chains.reflex(presence, asked).reply
    assert chains.reflex(presence, replace(asked, scopes=["talk"])) is None
    devnet.age_feed(7200)
    assert "stale" in chains.reflex(presence, asked).reply


@pytest.mark.parametrize(
    ("view", "params", "cause"),
    [("node", {}, "no chain view"), ("pools", {"url": "x"}, "cannot take 'url'"), ("safety", {}, "required")],
)
def test_a_script_or_a_watch_is_told_what_a_view_takes(view, params, cause):
    with pytest.raises(InvalidRequest, match=cause):
        parse_query(view, params)


def test_a_small_model_reaches_no_network_that_the_owner_has_not_named(ada, daemon, monkeypatch):
    asked = []
    monkeypatch.setattr(Node, "check", lambda node: asked.append(node.network.name) or node.number(None))
    chains, presence = daemon.runtime.chains, daemon.runtime.named("Ada")

    def pools(message):
        occasion = small(message)
        (tool,) = offered(chains.tools(presence, occasion), occasion, message)
        tool.run(tool.arguments(network="base"), occasion)

    assert "--network base" in chains.reflex(presence, small("What's the price of ETH?")).reply
    for message in ("What would I get for 2 ETH?", "Quote 2 ETH on Base Sepolia"):
        with pytest.raises(InvalidRequest, match="network has to be named"):
            pools(message)
    assert asked == []
    with pytest.raises(ChainFailed):
        pools("Quote 2 ETH on Base")
    assert asked == ["base"]
