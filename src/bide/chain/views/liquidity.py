"""An address's liquidity positions on Uniswap v3."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from bide.chain.addresses import checksummed
from bide.chain.amounts import Amount
from bide.chain.contracts import Read, decode, encode, read_all, read_one
from bide.chain.erc20 import claims_of
from bide.chain.networks import Token
from bide.chain.node import Node, Reverted
from bide.chain.tokens import Tokens
from bide.chain.uniswap import Q96, Pool, read_pools
from bide.chain.views.holdings import dollars, total
from bide.chain.views.pools import fee_tier, significant
from bide.shapes.chain import UNKNOWN, LiquidityPosition

MAX_POSITIONS = 100

_FIELDS = "uint96,address,address,address,uint24,int24,int24,uint128,uint256,uint256,uint128,uint128"
_EVERYTHING = 2**128 - 1


@dataclass(frozen=True)
class Position:
    id: int
    pair: tuple[str, str]
    fee: int
    lower: int
    upper: int
    liquidity: int


@dataclass(frozen=True)
class Stake:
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


def read_stakes(node: Node, owner: str, tokens: Tokens) -> tuple[list[Stake], bool]:
    """Those that hold or are owed anything, and whether every position was read."""
    positions, complete = _positions(node, owner)
    if not positions:
        return [], complete
    found = read_pools(node, ((position.pair, position.fee) for position in positions))[1]
    pools = {((pool.token0, pool.token1), pool.fee): pool for pool in found}
    known = _tokens(node, tokens, [address for position in positions for address in position.pair])
    stakes: list[Stake] = []
    for position, owed in zip(positions, _uncollected(node, owner, positions), strict=True):
        pool = pools.get((position.pair, position.fee))
        pair = [known[address] for address in position.pair if address in known]
        names = tuple(known[address].symbol if address in known else address for address in position.pair)
        counted = len(pair) == 2
        amounts = [*map(Amount, _underlying(position, pool), pair)] if pool and counted else []
        stakes.append(Stake(position, names, pool, amounts, [*map(Amount, owed, pair)] if counted else []))
    return stakes, complete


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
