"""Whether the contracts that bide expects on a network are the ones that a node has there."""

from datetime import datetime

from bide.chain.amounts import rounded
from bide.chain.contracts import Read, read_all
from bide.chain.networks import GAS_ORACLE, WETH, Network
from bide.chain.node import Node
from bide.chain.prices import StalePrice, eth_price
from bide.chain.uniswap import pool_address
from bide.errors import ChainFailed
from bide.shapes.chain import Finding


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
        findings.append(finding("ETH price", f"{rounded(eth_price(node, now).usd, 2)} dollars."))
    except StalePrice as stale:
        findings.append({**finding("ETH price", stale.cause, stale.fix), "status": "warning"})
    except ChainFailed as error:
        findings.append({**finding("node", error.cause, error.fix), "status": "broken"})
    return findings


def finding(name: str, detail: str, fix: str = "") -> Finding:
    return {"name": name, "status": "ok", "detail": detail, "fix": fix}


def _contracts(wrong: list[str]) -> Finding:
    if not wrong:
        return finding(
            "contracts", "The tokens, Uniswap, the feeds and the fee oracle are where bide expects."
        )
    detail = f"These do not answer as they should: {', '.join(wrong)}."
    fix = "Do not fund the wallet. Try another node, and report it if that says the same."
    return {**finding("contracts", detail, fix), "status": "broken"}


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
