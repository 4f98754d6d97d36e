"""`history` and `chain check`, through nodes that make blocks quickly, limit logs, refuse them or lag."""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from bide.chain.checkup import check_up
from bide.chain.networks import DEVNET
from bide.chain.node import Node
from bide.chain.transactions import block_at
from bide.chain.views import HistoryQuery, history
from support.commands import Commands

LOGS = "eth_getLogs"
DAY = 24 * 3600 * 5
"""Base makes so many blocks in a day."""


class FastChain:
    """Has the proxy show the devnet's blocks a day apart, with empty ones of 200 ms between them."""

    def __init__(self, devnet, flaky):
        self.devnet, self.flaky, self.searched = devnet, flaky, []
        self.head = devnet.node.block_number() * DAY + DAY - 100
        flaky.answers["eth_getBlockByNumber"], flaky.answers[LOGS] = self.block, self.logs

    def block(self, params):
        number = self.head if params[0] == "latest" else int(params[0], 16)
        return 200, {"result": {"number": hex(number), "timestamp": hex(1_790_000_000 + number // 5)}}

    def logs(self, params):
        first, last = (int(params[0][end], 16) for end in ("fromBlock", "toBlock"))
        if self.flaky.log_range and last - first > self.flaky.log_range:
            return None
        self.searched.append((first, last))
        logs = self.devnet.rpc(LOGS, {**params[0], "fromBlock": "0x0", "toBlock": "latest"})
        logs = [{**log, "blockNumber": hex(int(log["blockNumber"], 16) * DAY)} for log in logs]
        return 200, {"result": [log for log in logs if first <= int(log["blockNumber"], 16) <= last]}


@pytest.fixture
def read(devnet, flaky):
    owner = devnet.address()
    devnet.fund(owner, "$1", "$2")
    node = Node(DEVNET, flaky.url)
    return lambda **asked: history.history_view(node, owner, devnet.tokens, HistoryQuery(**asked), [])


def amounts(view):
    return [arrival["amount"] for arrival in view["incoming"]]


def covered(view):
    return datetime.fromisoformat(view["until"]) - datetime.fromisoformat(view["since"])


def test_a_day_is_a_day_at_five_blocks_a_second(read, devnet, flaky):
    chain, flaky.log_range = FastChain(devnet, flaky), 50_000
    view = read()

    assert (amounts(view), covered(view), view["notes"]) == (["2 USDC"], timedelta(hours=24), [])
    assert view["to_block"] - view["from_block"] == DAY
    assert sum(last - first + 1 for first, last in chain.searched) == DAY + 1
    assert len(flaky.calls) < 45
    assert amounts(read(hours=23.9)) == []
    assert amounts(read(before=view["from_block"])) == ["1 USDC"]
    assert covered(read(blocks=20_001)) == timedelta(seconds=4000)


def test_a_span_goes_by_the_blocks_own_times_however_uneven(read, devnet):
    devnet.rpc("evm_increaseTime", 3 * 3600)
    devnet.mine(3)

    assert (amounts(read(hours=2)), amounts(read(hours=4))) == ([], ["2 USDC", "1 USDC"])


def test_a_search_that_is_cut_short_reports_the_time_that_it_covered(read, devnet, flaky, monkeypatch):
    chain, flaky.log_range = FastChain(devnet, flaky), 200
    monkeypatch.setattr(history, "MAX_PAGES", 3)
    view = read()
    assert (view["incoming"], covered(view)) == ([], timedelta(minutes=2))
    assert "too little at a time" in view["notes"][0]

    chain.searched.clear()
    flaky.answers[LOGS] = lambda params: (503, b"") if chain.searched else chain.logs(params)
    view = read()
    assert (view["incoming"], covered(view)) == ([], timedelta(seconds=40))
    assert "unavailable" in view["notes"][0]


def test_a_range_that_a_gateway_refuses_in_plain_text_is_narrowed(read, flaky):
    flaky.answers[LOGS] = lambda params: (
        int(params[0]["toBlock"], 16) - int(params[0]["fromBlock"], 16) > 5 and (413, b"Too large")
    )
    assert amounts(read()) == ["2 USDC", "1 USDC"]


def test_a_node_that_lacks_the_newest_block_is_waited_for(read, flaky):
    refusal = 200, {"error": {"code": -32602, "message": "block range extends beyond current head block"}}
    refusals, asked = [refusal], []
    flaky.answers[LOGS] = lambda params: asked.append(params) or (refusals and refusals.pop())

    assert amounts(read()) == ["2 USDC", "1 USDC"]
    assert asked[0] == asked[1]


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        ((403, b"Forbidden"), "denies access"),
        ((200, {"error": {"code": -32601, "message": "method not found"}}), "method not found"),
    ],
)
def test_logs_that_are_refused_in_any_way_are_unknown(read, flaky, refusal, cause):
    flaky.answers[LOGS] = lambda _: refusal
    view = read()

    assert (view["incoming"], view["since"]) == ("unknown", "unknown")
    assert cause in view["notes"][0]


@pytest.mark.database("sqlite")
def test_a_node_with_no_logs_still_pays_and_gives_the_ledger(home, daemon, ada, devnet, flaky):
    flaky.log_range = 0
    devnet.fund(ada.wallet.create("devnet", rpc_url=flaky.url)["address"], "1 ETH", "10 USDC")
    ada.wallet.withdraw("2 USDC", to=devnet.address())

    bide = Commands(home, BIDE_URL=daemon.url, BIDE_TOKEN=daemon.operator_key)
    printed = " ".join(bide("chain", "history", "--hours", "2").split())
    assert "send 2 USDC" in printed
    assert "incoming transfers are unknown" in printed
    (lack,) = (finding for finding in ada.chain.check() if finding["status"] != "ok")
    assert (lack["status"], LOGS in lack["detail"], "another node" in lack["fix"]) == ("warning", True, True)


def test_the_check_names_a_short_range_a_lag_and_a_lack_of_finality(devnet, flaky):
    flaky.log_range = 10
    flaky.answers["eth_getBlockByNumber"] = lambda params: (
        params[0] == "finalized" and (200, {"result": None})
    )
    node = Node(replace(DEVNET, mines_on_demand=False), flaky.url)
    devnet.mine()

    findings = check_up(node, block_at(node, "latest").time + timedelta(minutes=5))

    lacks = {finding["name"]: finding["detail"] for finding in findings if finding["status"] != "ok"}
    assert [*lacks] == ["logs", "lag", "finality"]
    assert ("only 10 blocks" in lacks["logs"], "300 seconds" in lacks["lag"]) == (True, True)
