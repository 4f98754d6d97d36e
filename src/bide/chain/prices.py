"""The price of ETH in dollars, from Chainlink's feed. USDC counts as one dollar."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from bide.chain.amounts import Amount
from bide.chain.contracts import Read, Reading, read_all
from bide.chain.networks import Network
from bide.chain.node import Node
from bide.errors import ChainFailed

MAX_AGE_SECONDS = 3600
"""Three of the feed's 20-minute heartbeats."""
GRACE_SECONDS = 3600
"""After the sequencer is back, for feeds and pools to catch up with the market."""

ROUND = ("latestRoundData()", "uint80,int256,uint256,uint256,uint80")


class StalePrice(ChainFailed):
    """The node works, but the feed cannot be relied on just now."""


def eth_price(node: Node, now: datetime) -> Decimal:
    reading = read_all(node, price_reads(node.network))
    return price_from(node.network, reading, reading.values, now)


def price_reads(network: Network) -> list[Read]:
    """Lists the feeds' reads, so that a caller can add its own. `price_from` takes their values."""
    feeds = [feed for feed in (network.price_feed, network.sequencer_feed) if feed]
    return [Read(network.price_feed, "decimals()", "uint8"), *(Read(feed, *ROUND) for feed in feeds)]


def price_from(network: Network, reading: Reading, values: Sequence[Any], now: datetime) -> Decimal:
    if None in values:
        raise StalePrice("The ETH price feed cannot be read.", "Run `bide doctor` to check its address.")
    decimals, (_, answer, _, updated, _), *sequencer = values
    # A node that has stalled shows a feed as fresh as its own last block, so our clock counts too.
    present = reading.timestamp if network.mines_on_demand else max(reading.timestamp, int(now.timestamp()))
    for _, down, since, _, _ in sequencer:
        if down or not since:
            raise StalePrice("Base's sequencer is down, so prices are not current.", "Try again later.")
        if (left := since + GRACE_SECONDS - present) > 0:
            raise StalePrice(
                "Base's sequencer has only just come back, so prices may not be current.",
                f"Try again in {left // 60 + 1} minutes.",
            )
    if answer <= 0 or not 0 < updated <= reading.timestamp:
        raise StalePrice("The ETH price feed gives no valid price.", "Try again later.")
    if present - updated > MAX_AGE_SECONDS:
        raise StalePrice(
            f"The ETH price is stale: the feed is {(present - updated) // 60:,} minutes old, "
            f"and {MAX_AGE_SECONDS // 60} is the limit.",
            "Try again later. If it lasts, check this machine's clock, and that the node is up to date.",
        )
    return Decimal(answer).scaleb(-decimals)


def usd_value(amount: Amount, network: Network, eth_usd: Decimal | None) -> Decimal | None:
    """Returns None for a token that the feed says nothing about."""
    if amount.token == network.usdc:
        return amount.decimal
    if amount.token in (network.eth, network.weth) and eth_usd is not None:
        return amount.decimal * eth_usd
    return None
