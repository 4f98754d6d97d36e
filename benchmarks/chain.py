"""Twenty token balances on the devnet: round trips to the node, and time beside bare web3.py."""

import sys
import time
from collections.abc import Callable
from statistics import median

from web3 import HTTPProvider, Web3

from benchmarks.replay import report
from bide.chain.networks import DEVNET
from bide.chain.node import Node
from bide.chain.tokens import Tokens
from bide.chain.views.holdings import tokens_view
from bide.clock import utc_now
from support.devnet import started
from support.flaky import FlakyNode

TOKENS = 20
MOST_ROUND_TRIPS = 3
LATENCY_SECONDS = 0.03
RUNS = 7
BALANCE_OF = {
    "type": "function",
    "name": "balanceOf",
    "stateMutability": "view",
    "inputs": [{"name": "owner", "type": "address"}],
    "outputs": [{"name": "", "type": "uint256"}],
}


def measure(proxy: FlakyNode, read: Callable[[], object]) -> tuple[int, float]:
    """The most round trips, which the first run takes, and the median in milliseconds."""
    trips, times = [], []
    for _ in range(RUNS):
        proxy.calls.clear()
        start = time.perf_counter()
        read()
        times.append(1000 * (time.perf_counter() - start))
        trips.append(len(proxy.calls))
    return max(trips), median(times)


def main() -> None:
    with started() as devnet, FlakyNode(devnet.url) as proxy:
        owner, added = devnet.address(), [devnet.deploy_token(f"T{n}") for n in range(TOKENS)]
        for token in added:
            devnet.mint(token, owner, 10**18)
            devnet.add_pool(token, 2)
        proxy.delay = LATENCY_SECONDS
        node, tokens = Node(DEVNET, proxy.url), Tokens(DEVNET, added)
        web3 = Web3(HTTPProvider(proxy.url), middleware=[])
        contracts = [web3.eth.contract(token.address, abi=[BALANCE_OF]) for token in added]

        def ours() -> None:
            assert tokens_view(node, owner, tokens, utc_now())["total_usd"] == str(2 * TOKENS)

        trips, taken = measure(proxy, ours)
        bare = measure(proxy, lambda: [each.functions.balanceOf(owner).call() for each in contracts])

    figures = {
        "bide, round trips": trips,
        "bide, with values, ms": taken,
        "bare web3.py, round trips": bare[0],
        "bare web3.py, balances only, ms": bare[1],
    }
    title = f"{TOKENS} token balances, with {LATENCY_SECONDS * 1000:.0f} ms added to each request"
    sys.exit(not report(title, figures, {"bide, round trips": (0, MOST_ROUND_TRIPS)}))


if __name__ == "__main__":
    main()
