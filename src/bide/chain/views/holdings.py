"""What an address holds, and what that is worth.

The `tokens` view gives its balances. `positions` adds Uniswap liquidity, and the change since the last look.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from bide.chain.amounts import Amount, rounded
from bide.chain.contracts import Read, balance_read, decode, encode, read_all, read_one
from bide.chain.networks import WETH, Token, checksummed
from bide.chain.node import Node, Reverted
from bide.chain.prices import StalePrice, price_from, price_reads, usd_value
from bide.chain.tokens import Tokens, claims_of
from bide.chain.uniswap import Q96, Pool, live_pools, read_pools
from bide.chain.views.pools import fee_tier, significant
from bide.clock import stamp
from bide.database import Database, Moment, metadata, presence_column
from bide.shapes.chain import UNKNOWN, Change, Holding, LiquidityPosition, PositionsView, TokensView

LEAST_DEPTH_USD = 1000
"""Anyone can set the price in a pool with less behind it."""
LARGEST_SHARE = Decimal("0.1")
"""Of a pool. A larger holding could not be sold at anything like its price."""

READINGS_KEPT = 200
"""For each presence: the addresses that it looked at last."""

MAX_POSITIONS = 100

_FIELDS = "uint96,address,address,address,uint24,int24,int24,uint128,uint256,uint256,uint128,uint128"
_EVERYTHING = 2**128 - 1

readings = sa.Table(
    "bide_chain_readings",
    metadata,
    presence_column(primary_key=True),
    sa.Column("network", sa.Text, primary_key=True),
    sa.Column("address", sa.Text, primary_key=True),
    sa.Column("block", sa.BigInteger, nullable=False),
    sa.Column("read_at", Moment, nullable=False),
    sa.Column("holdings", sa.JSON, nullable=False),
)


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
        holdings.eth_usd = price_from(node.network, reading, reading.values[: len(first)], now)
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


@dataclass(frozen=True)
class Position:
    id: int
    pair: tuple[str, str]
    fee: int
    lower: int
    upper: int
    liquidity: int


@dataclass(frozen=True)
class Liquidity:
    """A position, and what it would pay out now. The lists are empty where that is not known."""

    position: Position
    names: tuple[str, ...]
    pool: Pool | None
    amounts: list[Amount]
    uncollected: list[Amount]

    def usd(self, worth: Mapping[Amount, Decimal | None]) -> Decimal | None:
        parts = [*self.amounts, *self.uncollected]
        return total([worth[part] for part in parts]) if len(parts) == 4 else None

    def shown(self, worth: Mapping[Amount, Decimal | None]) -> LiquidityPosition:
        position = self.position
        return {
            "id": str(position.id),
            "pair": "-".join(self.names),
            "fee_tier": fee_tier(position.fee),
            "in_range": position.lower <= self.pool.tick < position.upper if self.pool else UNKNOWN,
            "lowest_price": self._price_at(position.lower),
            "highest_price": self._price_at(position.upper),
            "amounts": [*map(str, self.amounts)] or [UNKNOWN],
            "uncollected": [*map(str, self.uncollected)] or [UNKNOWN],
            "usd": dollars(self.usd(worth)),
        }

    def _price_at(self, tick: int) -> str:
        if not self.amounts:
            return UNKNOWN
        first, second = (amount.token for amount in self.amounts)
        return significant((_root(tick) ** 2).scaleb(first.decimals - second.decimals))


class Readings:
    """One presence's last reading of each address."""

    def __init__(self, database: Database, presence_id: str, *, keep: bool) -> None:
        self._database = database
        self._presence_id = presence_id
        self._keep = keep

    def exchange(self, view: PositionsView, holdings: dict[str, Any], now: datetime) -> sa.Row[Any] | None:
        """Gives the reading before this one, which takes its place if it is to be kept."""
        key = {"presence_id": self._presence_id, "network": view["network"], "address": view["address"]}
        before = self._database.row(sa.select(readings).filter_by(**key))
        if not self._keep:
            return before
        values = {"block": view["as_of_block"], "read_at": now, "holdings": holdings}
        insert = self._database.insert(readings).values(**key, **values)
        mine = readings.c.presence_id == self._presence_id
        newest_first = sa.select(readings.c.read_at).where(mine).order_by(readings.c.read_at.desc())
        oldest_kept = newest_first.offset(READINGS_KEPT - 1).limit(1).scalar_subquery()
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=[*key], set_=values))
            connection.execute(readings.delete().where(mine, readings.c.read_at < oldest_kept))
        return before


def positions_view(node: Node, owner: str, tokens: Tokens, earlier: Readings, now: datetime) -> PositionsView:
    holdings = read_holdings(node, owner, tokens, now)
    provided, complete = _read_liquidity(node, owner, tokens)
    worth = holdings.appraise(node, [part for each in provided for part in each.amounts + each.uncollected])
    values = [*holdings.values(worth), *(each.usd(worth) for each in provided)]
    if not complete:
        holdings.notes.append(f"Not every liquidity position was read. The limit is {MAX_POSITIONS}.")
    view: PositionsView = {
        "network": node.network.name,
        "as_of_block": holdings.block,
        "address": owner,
        "holdings": [holding for holding in holdings.shown(worth) if holding["balance"] != "0"],
        "liquidity": [each.shown(worth) for each in provided],
        "total_usd": dollars(total(values) if complete else None),
        "change": None,
        "notes": holdings.notes,
    }
    record = {
        "units": {str(amount.token.address): str(amount.units) for amount in holdings.amounts},
        "positions": [position["id"] for position in view["liquidity"]],
        "total_usd": view["total_usd"],
    }
    if before := earlier.exchange(view, record, now):
        view["change"] = _change(before, record, holdings)
    return view


def _change(before: sa.Row[Any], record: dict[str, Any], holdings: Holdings) -> Change:
    old = before.holdings
    moved = [
        Amount(amount.units - int(units), amount.token)
        for amount in holdings.amounts
        if (units := old["units"].get(str(amount.token.address))) is not None
    ]
    totals = (record["total_usd"], old["total_usd"])
    gain = UNKNOWN if UNKNOWN in totals else _signed(dollars(Decimal(totals[0]) - Decimal(totals[1])))
    return {
        "since": stamp(before.read_at),
        "since_block": before.block,
        "balances": {amount.token.symbol: _signed(amount.number) for amount in moved if amount.units},
        "total_usd": gain,
        "opened": [id for id in record["positions"] if id not in old["positions"]],
        "closed": [id for id in old["positions"] if id not in record["positions"]],
    }


def _signed(number: str) -> str:
    return number if number == "0" or number.startswith("-") else f"+{number}"


def _read_liquidity(node: Node, owner: str, tokens: Tokens) -> tuple[list[Liquidity], bool]:
    """Returns the positions that hold or are owed anything, and whether all of them were read."""
    positions, complete = _positions(node, owner)
    if not positions:
        return [], complete
    found = read_pools(node, ((position.pair, position.fee) for position in positions))[1]
    pools = {((pool.token0, pool.token1), pool.fee): pool for pool in found}
    known = _tokens(node, tokens, [address for position in positions for address in position.pair])
    provided: list[Liquidity] = []
    for position, owed in zip(positions, _uncollected(node, owner, positions), strict=True):
        pool = pools.get((position.pair, position.fee))
        pair = [known[address] for address in position.pair if address in known]
        names = tuple(known[address].symbol if address in known else address for address in position.pair)
        counted = len(pair) == 2
        amounts = [*map(Amount, _underlying(position, pool), pair)] if pool and counted else []
        provided.append(
            Liquidity(position, names, pool, amounts, [*map(Amount, owed, pair)] if counted else [])
        )
    return provided, complete


def _positions(node: Node, owner: str) -> tuple[list[Position], bool]:
    manager = node.network.position_manager
    count: int | None = read_one(node, Read(manager, "balanceOf(address)", "uint256", (owner,)))
    if not count:
        return [], count is not None
    indexes = range(max(count - MAX_POSITIONS, 0), count)
    reads = [Read(manager, "tokenOfOwnerByIndex(address,uint256)", "uint256", (owner, i)) for i in indexes]
    ids = [id for id in read_all(node, reads).values if id is not None]
    rows = read_all(node, [Read(manager, "positions(uint256)", _FIELDS, (id,)) for id in ids]).values
    positions = [
        Position(id, (checksummed(row[2]), checksummed(row[3])), *row[4:8])
        for id, row in zip(ids, rows, strict=True)
        if row and (row[7] or row[10] or row[11])
    ]
    return positions, len(ids) == count and None not in rows


def _tokens(node: Node, tokens: Tokens, addresses: Sequence[str]) -> dict[str, Token]:
    known = {address: token for address in addresses if (token := tokens.at(address))}
    others = sorted({*addresses} - known.keys())
    for address, claims in zip(others, claims_of(node, others), strict=True):
        if claims.decimals is not None:
            known[address] = Token(node.network.chain_id, address, address, claims.decimals)
    return known


def _uncollected(node: Node, owner: str, positions: Sequence[Position]) -> list[tuple[int, ...]]:
    """What collecting would bring, found by simulating it. Empty for a position where that fails."""
    collect = "collect((uint256,address,uint128,uint128))"
    steps = [encode(collect, (position.id, owner, _EVERYTHING, _EVERYTHING)) for position in positions]
    data = encode("multicall(bytes[])", steps)
    call = {"from": owner, "to": node.network.position_manager, "data": f"0x{data.hex()}"}
    try:
        answers = decode("bytes[]", node.data(node.request("eth_call", call, "latest")))
    except Reverted:
        if not (middle := len(positions) // 2):
            return [()]
        return _uncollected(node, owner, positions[:middle]) + _uncollected(node, owner, positions[middle:])
    if answers is None or len(answers) != len(positions):
        raise node.garbled()
    return [decode("uint256,uint256", answer) or () for answer in answers]


def _underlying(position: Position, pool: Pool) -> tuple[int, int]:
    low, high = _root(position.lower), _root(position.upper)
    present = min(max(Decimal(pool.sqrt_price) / Q96, low), high)
    return int(position.liquidity * (1 / present - 1 / high)), int(position.liquidity * (present - low))


def _root(tick: int) -> Decimal:
    return (Decimal("1.0001") ** tick).sqrt()
