"""A node that is down, slow, limiting or on another chain."""

import logging
import subprocess
import sys
import traceback

import pytest

from bide.chain import node as nodes
from bide.chain.networks import BASE, DEVNET
from bide.chain.node import Node, NodeRefused
from bide.chain.transactions import broadcast
from bide.errors import ChainFailed

KEY = "k3y-0f-the-0wner"


def test_nothing_is_asked_of_a_node_on_another_chain(flaky):
    with pytest.raises(ChainFailed, match=r"\(devnet\), and base is chain 8453"):
        Node(BASE, flaky.url).block_number()
    assert flaky.calls == ["eth_chainId"]


def test_the_chain_is_checked_once_and_again_after_an_outage(flaky):
    node = Node(DEVNET, flaky.url)
    node.block_number()
    node.block_number()
    assert flaky.calls.count("eth_chainId") == 1

    flaky.down = True
    with pytest.raises(ChainFailed, match="does not answer"):
        node.block_number()
    flaky.down, flaky.chain_id = False, 1
    with pytest.raises(ChainFailed, match="is on chain 1,"):
        node.block_number()


def test_a_rate_limit_is_waited_out_but_not_for_ever(flaky, devnet):
    node = Node(DEVNET, flaky.url)
    flaky.rate_limit = nodes.ATTEMPTS - 1
    assert node.block_number() == devnet.node.block_number()

    flaky.calls.clear()
    flaky.answers["eth_blockNumber"] = lambda _: (200, {"error": {"code": -32016, "message": "slow down"}})
    with pytest.raises(ChainFailed, match="limiting the rate") as failure:
        node.block_number()
    assert len(flaky.calls) == nodes.ATTEMPTS
    assert not isinstance(failure.value, NodeRefused)


def test_a_slow_node_is_given_up_on(flaky, monkeypatch):
    monkeypatch.setattr(nodes, "TIMEOUT_SECONDS", 0.05)
    flaky.delay = 60
    with pytest.raises(ChainFailed, match=r"took over 0\.05 seconds"):
        Node(DEVNET, flaky.url).block_number()


def test_a_lost_reply_repeats_a_read_and_never_a_send(flaky):
    node = Node(DEVNET, flaky.url)
    flaky.drop_replies = {"eth_blockNumber", "eth_sendRawTransaction"}
    for ask in (node.block_number, lambda: broadcast(node, b"\x02")):
        with pytest.raises(ChainFailed) as failure:
            ask()
        assert not isinstance(failure.value, NodeRefused)
    assert (flaky.calls.count("eth_blockNumber"), flaky.calls.count("eth_sendRawTransaction")) == (2, 1)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "does not answer"),
        ((401, b"no"), "denies access"),
        ((404, b"<html>"), "HTTP 404"),
        ((503, b""), "unavailable"),
        ((200, b"<html>"), "as a node would"),
        ((200, b"[1]"), "as a node would"),
        ((200, {"result": "12"}), "as a node would"),
        ((400, {"error": {"code": -1, "message": f"key {KEY} \x1b[2J expired"}}), "key … �.2J expired"),
    ],
)
def test_every_failure_is_explained_without_the_urls_key(flaky, caplog, answer, cause):
    caplog.set_level(logging.DEBUG)
    node = Node(DEVNET, flaky.url.replace("//", f"//user:pw{KEY}@") + f"/v2/{KEY}?key={KEY}")
    node.check()
    flaky.down = answer is None
    flaky.answers["eth_blockNumber"] = lambda _: answer

    with pytest.raises(ChainFailed, match=cause) as failure:
        node.block_number()

    assert flaky.url in str(failure.value)
    told = [*traceback.format_exception(failure.value), str(failure.value.value), repr(node), caplog.text]
    assert KEY not in "".join(told)


def test_deeply_nested_json_from_a_node_does_not_crash_a_fresh_process(flaky):
    flaky.answers["eth_blockNumber"] = lambda _: (200, b"[" * 200_000)
    code = (
        "import sys; from bide.chain.networks import DEVNET; from bide.chain.node import Node\n"
        "from bide.wallet.keystore import load_library; load_library()\n"
        "try: Node(DEVNET, sys.argv[1]).block_number()\n"
        "finally: print(sys.getrecursionlimit())"
    )
    ran = subprocess.run([sys.executable, "-c", code, flaky.url], capture_output=True, text=True, check=False)

    assert ran.stdout == "1000\n"
    assert "did not answer as a node would" in ran.stderr
