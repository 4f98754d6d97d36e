"""`bide devnet` and `bide chain`, as a user runs them."""

import json
import socket

import psutil
import pytest

from bide.chain.amounts import Amount
from bide.chain.contracts import balances
from bide.chain.devnet import controls
from bide.chain.devnet.anvil import serve
from bide.chain.devnet.genesis import prepared
from bide.chain.networks import DEVNET
from bide.chain.node import Node
from bide.chain.prices import eth_price
from bide.errors import ChainFailed, Conflict, DownloadFailed
from bide.settings import Home
from support.commands import Commands
from support.daemon import eventually

FRIEND = "0x" + "12" * 20


def while_served(home, kit, look, *, port=0, reset=False):
    """Starts the home's devnet, gives what `look` makes of its node, and stops it."""
    seen = []
    serve(
        Home(home),
        kit,
        lambda: seen,
        lambda url: seen.append(look(Node(DEVNET, url))),
        port=port,
        reset=reset,
    )
    return seen[0]


def friends_money(node):
    return [*map(str, balances(node, FRIEND, [DEVNET.eth, DEVNET.usdc]))]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_devnet_outlives_a_kill_and_leaves_no_process(home, lasting_devnet, clock):
    bide, kit = Commands(home), lasting_devnet.kit
    with bide.start("devnet", "--json", "--port", "0") as process:
        try:
            node = Node(DEVNET, json.loads(process.stdout.readline())["url"])
            assert "2 ETH and 5 USDC" in bide("devnet", "fund", FRIEND, "2", "ETH", "$5")
            bide("devnet", "price", "2500", "--only", "feed")
            with pytest.raises(Conflict, match="already running"):
                while_served(home, kit, friends_money)
            block, children = node.block_number(), psutil.Process(process.pid).children(recursive=True)
            saved = home / "devnet" / "chain.json"
            eventually(lambda: json.loads(saved.read_text())["best_block_number"] == block)
        finally:
            process.kill()
    eventually(lambda: all(map(is_gone, children)))

    assert while_served(home, kit, friends_money) == ["2 ETH", "5 USDC"]
    assert while_served(home, kit, lambda node: eth_price(node, clock())) == 2500


def test_a_stop_saves_the_last_change_and_a_reset_discards_it(home, lasting_devnet):
    kit = lasting_devnet.kit
    while_served(home, kit, lambda node: controls.fund(node, FRIEND, Amount(10**18, DEVNET.eth)))

    assert while_served(home, kit, friends_money) == ["1 ETH", "0 USDC"]
    assert while_served(home, kit, friends_money, reset=True) == ["0 ETH", "0 USDC"]


def test_what_stops_the_devnet_from_starting_is_named(home, tmp_path, lasting_devnet):
    with pytest.raises(DownloadFailed, match="npm is not installed"):
        prepared({"PATH": str(tmp_path), "BIDE_CACHE": str(tmp_path / "cache")})

    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(Conflict, match="is in use"):
        while_served(home, lasting_devnet.kit, friends_money, port=taken.getsockname()[1])

    (home / "devnet" / "chain.json").write_text('{"block":')
    with pytest.raises(ChainFailed, match="--reset"):
        while_served(home, lasting_devnet.kit, friends_money)


def test_each_view_prints_and_a_tokens_words_stay_text(home, ada, daemon, devnet):
    bide = Commands(home, BIDE_URL=daemon.url, BIDE_TOKEN=daemon.operator_key)
    fake = devnet.deploy_token("USDC", 6, name="\x1b[2J[red]Coin")
    devnet.fund(FRIEND, "1.5 ETH", "8.2 USDC")
    devnet.mint(fake, FRIEND, 10**6)

    assert "$4,508.20" in bide("chain", "tokens", FRIEND)
    assert "2 ETH brings 5995." in bide("chain", "pools", "--amount", "2eth")
    assert "$4,508.20" in bide("chain", "positions", FRIEND)
    assert "imitates USDC" in bide("chain", "history", FRIEND)
    safety = bide("chain", "safety", fake.address)
    assert "[red]Coin" in safety
    assert "\x1b" not in safety
