"""Checks that a node has the contracts that bide expects, and says what else it lacks."""

from datetime import datetime, timedelta

from bide.chain.amounts import rounded
from bide.chain.contracts import Read, read_all
from bide.chain.networks import GAS_ORACLE, WETH, Network
from bide.chain.node import Node
from bide.chain.prices import StalePrice, eth_price
from bide.chain.transactions import block_at, final_block
from bide.chain.uniswap import pool_address
from bide.chain.views.history import FIRST_PAGE, pages
from bide.errors import ChainFailed
from bide.shapes.chain import Finding, Status

LONGEST_LAG = timedelta(minutes=1)


def check_up(node: Node, now: datetime) -> list[Finding]:
    """A node that fails is a finding too."""
    network, findings = node.network, list[Finding]()
    try:
        node.check()
        expected = _expected(network)
        reading = read_all(node, [read for _, read, _ in expected])
        findings.append(finding("node", f"{node.shown} is on {network.name}, at block {reading.block:,}."))
        wrong = {
            f"{name} ({read.to})": None
            for (name, read, wanted), value in zip(expected, reading.values, strict=True)
            if value is None or (wanted is not None and str(value).lower() != str(wanted).lower())
        }
        findings.append(_contracts([*wrong]))
        findings.append(_logs(node, reading.block))
        if not network.mines_on_demand:
            findings += _progress(node, now)
        findings.append(finding("ETH price", f"{rounded(eth_price(node, now), 2)} dollars."))
    except StalePrice as stale:
        findings.append(finding("ETH price", stale.cause, stale.fix, "warning"))
    except ChainFailed as error:
        findings.append(finding("node", error.cause, error.fix, "broken"))
    return findings


def finding(name: str, detail: str, fix: str = "", status: Status = "ok") -> Finding:
    return {"name": name, "status": status, "detail": detail, "fix": fix}


def _logs(node: Node, head: int) -> Finding:
    """Tries the first request that `history` would make, for an address that is sent no tokens."""
    first = max(head - FIRST_PAGE + 1, 0)
    try:
        reached, _ = next(pages(node, GAS_ORACLE, first, head))
    except ChainFailed as error:
        lack = "It gives no logs (eth_getLogs), so history cannot show incoming transfers."
        return finding("logs", f"{lack} Payments do not need them. {error.cause}", node.another, "warning")
    if reached == first:
        return finding("logs", "It searches logs, which history needs.")
    lack = (
        f"It searches only {head - reached + 1:,} blocks at once, so history may cover less than it is asked."
    )
    return finding("logs", lack, node.another, "note")


def _progress(node: Node, now: datetime) -> list[Finding]:
    findings: list[Finding] = []
    if (lag := now - block_at(node, "latest").time) > LONGEST_LAG:
        detail = f"Its newest block is {int(lag.total_seconds()):,} seconds old."
        findings.append(finding("lag", detail, f"Check this machine's clock. {node.another}", "warning"))
    if final_block(node) is None:
        detail = "It names no finalized block, so a mined payment is watched for an hour instead."
        findings.append(finding("finality", detail, status="note"))
    return findings


def _contracts(wrong: list[str]) -> Finding:
    if not wrong:
        return finding(
            "contracts", "The tokens, Uniswap, the feeds and the fee oracle are where bide expects."
        )
    detail = f"These do not answer as they should: {', '.join(wrong)}."
    fix = "Do not fund the wallet. Try another node, and report it if that says the same."
    return finding("contracts", detail, fix, "broken")


def _expected(network: Network) -> list[tuple[str, Read, object]]:
    """A contract's name, a question for it, and the answer. None stands for any answer."""
    expected: list[tuple[str, Read, object]] = []
    for token in (network.weth, network.usdc):
        expected.append((token.symbol, Read(token.contract, "symbol()", "string"), token.symbol))
        expected.append((token.symbol, Read(token.contract, "decimals()", "uint8"), token.decimals))
    periphery = {"router": network.router, "quoter": network.quoter, "positions": network.position_manager}
    for name, address in periphery.items():
        expected.append((f"Uniswap's {name}", Read(address, "factory()", "address"), network.factory))
        expected.append((f"Uniswap's {name}", Read(address, "WETH9()", "address"), WETH))
    pair = (WETH, network.usdc_address)
    pool = Read(network.factory, "getPool(address,address,uint24)", "address", (*pair, 3000))
    expected += [
        ("Uniswap's factory", pool, pool_address(network, pair, 3000)),
        ("the price feed", Read(network.price_feed, "description()", "string"), "ETH / USD"),
        ("the L1 fee oracle", Read(GAS_ORACLE, "getL1FeeUpperBound(uint256)", "uint256", (100,)), None),
    ]
    if network.sequencer_feed:
        expected.append(("the sequencer feed", Read(network.sequencer_feed, "description()", "string"), None))
    return expected
