"""The `tokens` view: balances, and what they are worth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from bide.chain.amounts import Amount, rounded
from bide.chain.contracts import read_all
from bide.chain.erc20 import balance_read
from bide.chain.networks import WETH, Token
from bide.chain.node import Node
from bide.chain.prices import StalePrice, price_from, price_reads, usd_value
from bide.chain.uniswap import live_pools
from bide.shapes.chain import UNKNOWN, Holding, TokensView

LEAST_DEPTH_USD = 1000
"""Anyone can set the price in a pool with less behind it."""
LARGEST_SHARE = Decimal("0.1")
"""Of a pool. A larger holding could not be sold at anything like its price."""


@dataclass
class Holdings:
    block: int
    units: dict[Token, int | None]
    eth_usd: Decimal | None
    notes: list[str] = field(default_factory=list[str])

    @property
    def amounts(self) -> list[Amount]:
        return [Amount(units, token) for token, units in self.units.items() if units is not None]

    def shown(self, worth: Mapping[Amount, Decimal | None]) -> list[Holding]:
        return [
            {
                "symbol": token.symbol,
                "address": token.address,
                "balance": UNKNOWN if units is None else Amount(units, token).number,
                "usd": dollars(value),
            }
            for (token, units), value in zip(self.units.items(), self.values(worth), strict=True)
        ]

    def values(self, worth: Mapping[Amount, Decimal | None]) -> list[Decimal | None]:
        return [None if units is None else worth[Amount(units, token)] for token, units in self.units.items()]

    def appraise(self, node: Node, others: Sequence[Amount] = ()) -> dict[Amount, Decimal | None]:
        """The dollars that each holding and each of `others` is worth, in at most one more read."""
        network, amounts = node.network, [*self.amounts, *others]
        worth = {a: usd_value(a, network, self.eth_usd) if a.units else Decimal(0) for a in amounts}
        traded = [a for a in amounts if worth[a] is None and a.token.contract != WETH]
        # In dollars for one base unit.
        anchors = {network.usdc_address: Decimal("1e-6")}
        if self.eth_usd is not None:
            anchors[WETH] = self.eth_usd.scaleb(-18)
        pairs = [(amount.token.contract, anchor) for amount in traded for anchor in anchors]
        pools = live_pools(node, pairs)[1] if pairs else {}
        for amount in traded:
            sold = amount.token.contract
            offers = [
                (pool.reserve(anchor) * unit, amount.units * pool.rate(sold) * unit)
                for anchor, unit in anchors.items()
                for pool in pools[sold, anchor]
            ]
            depth, value = max(offers, default=(Decimal(0), Decimal(0)))
            if depth >= LEAST_DEPTH_USD and value <= depth * LARGEST_SHARE:
                worth[amount] = value
            elif (note := f"No pool is deep enough to price {amount.token.symbol}.") not in self.notes:
                self.notes.append(note)
        return worth


def read_holdings(node: Node, owner: str, tokens: Iterable[Token], now: datetime) -> Holdings:
    """The balances and the price of ETH, in one round trip."""
    tokens, first = [*tokens], price_reads(node.network)
    reading = read_all(node, [*first, *(balance_read(owner, token) for token in tokens)])
    holdings = Holdings(reading.block, dict(zip(tokens, reading.values[len(first) :], strict=True)), None)
    try:
        holdings.eth_usd = price_from(node.network, reading, reading.values[: len(first)], now).usd
    except StalePrice as stale:
        holdings.notes.append(stale.cause)
    silent = [token for token, units in holdings.units.items() if units is None]
    holdings.notes += [f"The contract of {token.symbol} does not tell the balance." for token in silent]
    return holdings


def tokens_view(node: Node, owner: str, tokens: Iterable[Token], now: datetime) -> TokensView:
    holdings = read_holdings(node, owner, tokens, now)
    worth = holdings.appraise(node)
    shown = holdings.shown(worth)
    return {
        "network": node.network.name,
        "as_of_block": holdings.block,
        "address": owner,
        "tokens": shown,
        "balances": {holding["symbol"]: holding["balance"] for holding in shown},
        "total_usd": dollars(total(holdings.values(worth))),
        "eth_usd": dollars(holdings.eth_usd),
        "notes": holdings.notes,
    }


def total(values: Sequence[Decimal | None]) -> Decimal | None:
    """Returns None if any part is unknown."""
    return None if None in values else sum((value for value in values if value), Decimal(0))


def dollars(value: Decimal | None) -> str:
    return UNKNOWN if value is None else rounded(value, 2)
