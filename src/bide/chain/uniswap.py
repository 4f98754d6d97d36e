"""Uniswap v3: its pools, quotes from its own quoter, and the call that swaps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from bide.chain.amounts import Amount
from bide.chain.contracts import Read, encode, packed, read_all, read_one
from bide.chain.networks import WETH, Network, Token, checksummed
from bide.chain.node import Node
from bide.chain.transactions import Call
from bide.errors import InvalidRequest

FEE_TIERS = (100, 500, 3000, 10_000)
"""In millionths."""
Q96 = 2**96

_POOL_CODE_HASH = bytes.fromhex("e34f199b19b2b4f47f68442619d555527d244f78a3297ea89325f843f87b8b54")
_PRICE_LIMITS = (4295128739 + 1, 1461446703485210103287273052203988822378723970342 - 1)
_ROUTER_ITSELF = "0x0000000000000000000000000000000000000002"
_QUOTE_GAS = 5_000_000
_ROUTES_TRIED = 3


@dataclass(frozen=True)
class Pool:
    address: str
    token0: str
    token1: str
    fee: int
    sqrt_price: int
    tick: int
    liquidity: int
    """In range at the present price."""

    def rate(self, sold: str) -> Decimal:
        """Base units of the other token for one of `sold`, before the fee."""
        ratio = (Decimal(self.sqrt_price) / Q96) ** 2
        return ratio if sold == self.token0 else 1 / ratio

    def reserve(self, token: str) -> Decimal:
        """The base units of it that a full-range pool of the same liquidity would hold."""
        root = Decimal(self.sqrt_price) / Q96
        return self.liquidity / root if token == self.token0 else self.liquidity * root


@dataclass(frozen=True)
class Quote:
    amount_in: Amount
    amount_out: Amount
    path: bytes
    fees: tuple[int, ...]
    impact: Decimal
    """The share of the output that the trade's own size costs, the pools' fees aside."""


Pair = tuple[str, str]


def ordered(one: str, other: str) -> Pair:
    return (one, other) if one.lower() < other.lower() else (other, one)


@lru_cache(maxsize=4096)
def pool_address(network: Network, pair: Pair, fee: int) -> str:
    """Where the factory puts that pool, whether or not anyone has made it."""
    from eth_utils.crypto import keccak

    salt = keccak(packed("address,address,uint24", *ordered(*pair), fee))
    made = keccak(b"\xff" + bytes.fromhex(network.factory[2:]) + salt + _POOL_CODE_HASH)
    return checksummed(f"0x{made[12:].hex()}")


def read_pools(node: Node, wanted: Iterable[tuple[Pair, int]]) -> tuple[int, list[Pool]]:
    """Returns the block's number, and those of the wanted pools that exist, deepest first."""
    places = {pool_address(node.network, pair, fee): (*ordered(*pair), fee) for pair, fee in wanted}
    questions = (("slot0()", "uint160,int24"), ("liquidity()", "uint128"))
    reading = read_all(node, [Read(address, *asked) for address in places for asked in questions])
    states = zip(places.items(), reading.values[::2], reading.values[1::2], strict=True)
    pools = [
        Pool(address, *key, slot[0], slot[1], liquidity)
        for (address, key), slot, liquidity in states
        if slot and slot[0] and liquidity is not None
    ]
    return reading.block, sorted(pools, key=lambda pool: -pool.liquidity)


def live_pools(node: Node, pairs: Sequence[Pair]) -> tuple[int, dict[Pair, list[Pool]]]:
    """Returns the block's number, and each pair's pools that can trade at their price, deepest first."""
    block, pools = read_pools(node, ((pair, fee) for pair in pairs for fee in FEE_TIERS))
    found: dict[Pair, list[Pool]] = {}
    for pool in pools:
        if pool.liquidity:
            found.setdefault((pool.token0, pool.token1), []).append(pool)
    return block, {pair: found.get(ordered(*pair), []) for pair in pairs}


def check_pair(one: Token, other: Token) -> None:
    if one.contract == other.contract:
        raise InvalidRequest(
            f"No pool trades {one.symbol} for {other.symbol}: they are the same asset.",
            "Name two different tokens.",
        )


def quote(node: Node, amount_in: Amount, token_out: Token) -> Quote | None:
    """Finds the best output, directly or by way of WETH. Returns None if no route takes the whole amount."""
    check_pair(amount_in.token, token_out)
    sold, bought = amount_in.token.contract, token_out.contract
    legs = [] if WETH in (sold, bought) else [(sold, WETH), (WETH, bought)]
    pools = live_pools(node, [(sold, bought), *legs])[1]
    routes = [_Route((sold, bought), (pool,)) for pool in pools[sold, bought]]
    if legs:
        routes += [_Route((sold, WETH, bought), (a, b)) for a in pools[legs[0]] for b in pools[legs[1]]]
    routes.sort(key=lambda route: -route.estimate(amount_in.units))
    outputs = [(_quoted(node, route, amount_in.units), route) for route in routes[:_ROUTES_TRIED]]
    units, route = max(outputs, key=lambda output: output[0], default=(0, None))
    if not (units and route):
        return None
    impact = max(1 - units / route.estimate(amount_in.units, moving=False), Decimal(0))
    fees = tuple(pool.fee for pool in route.pools)
    return Quote(amount_in, Amount(units, token_out), route.path, fees, impact)


def swap_call(
    network: Network, amount_in: Amount, minimum_out: Amount, path: bytes, recipient: str, deadline: int
) -> Call:
    """ETH goes in as the call's value and comes out unwrapped. A token needs the router's allowance."""
    unwraps, pays_ether = minimum_out.token.is_ether, amount_in.token.is_ether
    order = (path, _ROUTER_ITSELF if unwraps else recipient, amount_in.units, minimum_out.units)
    steps = [encode("exactInput((bytes,address,uint256,uint256))", order)]
    if unwraps:
        steps.append(encode("unwrapWETH9(uint256,address)", minimum_out.units, recipient))
    if pays_ether:
        # Whatever a pool leaves untaken would stay in the router, for anyone.
        steps.append(encode("refundETH()"))
    data = encode("multicall(uint256,bytes[])", deadline, steps)
    return Call(network.router, data, amount_in.units if pays_ether else 0)


@dataclass(frozen=True)
class _Route:
    tokens: tuple[str, ...]
    pools: tuple[Pool, ...]

    @property
    def path(self) -> bytes:
        hops = zip(self.pools, self.tokens[1:], strict=True)
        return bytes.fromhex(self.tokens[0][2:] + "".join(f"{pool.fee:06x}{to[2:]}" for pool, to in hops))

    def estimate(self, units: int, *, moving: bool = True) -> Decimal:
        """The output after fees: if liquidity were the same at every price, or if prices did not move."""
        flowing = Decimal(units)
        for pool, (sold, _) in zip(self.pools, pairwise(self.tokens), strict=True):
            flowing *= 1 - Decimal(pool.fee) / 10**6
            flowing *= pool.rate(sold) / (1 + flowing / pool.reserve(sold) if moving else 1)
        return flowing


def _quoted(node: Node, route: _Route, units: int) -> int:
    # Each in a call of its own: a pool that runs dry burns all the gas there is in looking for more.
    read = Read(
        node.network.quoter, "quoteExactInput(bytes,uint256)", "uint256,uint160[]", (route.path, units)
    )
    output, prices_after = read_one(node, read, gas=_QUOTE_GAS) or (0, ())
    return 0 if any(price in _PRICE_LIMITS for price in prices_after) else output
