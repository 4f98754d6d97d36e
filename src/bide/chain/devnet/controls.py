"""What only a devnet allows: money from nowhere, and a market that does as it is told."""

import time
from decimal import Decimal
from math import isqrt

from bide.chain.amounts import Amount
from bide.chain.contracts import encode
from bide.chain.networks import DEVNET, WETH
from bide.chain.node import Node
from bide.chain.transactions import Call, approve_call, receipt, transfer_call
from bide.chain.uniswap import live_pools, ordered
from bide.errors import ChainFailed, InvalidRequest

FAUCET = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266"
"""anvil's first account, for which it signs by itself."""
MAX_GIFT = 1_000_000
"""Whole tokens at a time."""
LOWEST_PRICE, HIGHEST_PRICE = 1, 1_000_000

_GAS = 12_000_000
_MINING_SECONDS = 30
_FULL_RANGE = {100: 887_272, 500: 887_270, 3000: 887_220, 10_000: 887_200}
_PLENTY = 2**127


def transact(node: Node, call: Call) -> str:
    """Sends the call from the faucet, and returns its hash once it is mined."""
    fields = {"from": FAUCET, "to": call.to, "value": hex(call.value), "data": f"0x{call.data.hex()}"}
    hash: str = node.request("eth_sendTransaction", {**fields, "gas": hex(_GAS)})
    deadline = time.monotonic() + _MINING_SECONDS
    while not (mined := receipt(node, hash)) and time.monotonic() < deadline:
        time.sleep(0.005)
    if not (mined and mined.ok):
        raise ChainFailed(f"The devnet's transaction to {call.to} {'failed' if mined else 'was not mined'}.")
    return hash


def fund(node: Node, to: str, *amounts: Amount) -> list[str]:
    """Gives the hashes. One amount that is too large stops them all."""
    if excess := next((amount for amount in amounts if amount.decimal > MAX_GIFT), None):
        raise InvalidRequest(f"The faucet gives at most {MAX_GIFT:,} {excess.token.symbol} at a time.")
    return [transact(node, transfer_call(amount, to)) for amount in amounts]


def set_feed(node: Node, usd: Decimal) -> None:
    transact(node, Call(DEVNET.price_feed, encode("setAnswer(int256)", int(_checked(usd) * 10**8))))


def set_pools(node: Node, usd: Decimal) -> None:
    """Trades in each ETH-USDC pool until its price is that."""
    pair = (WETH, DEVNET.usdc_address)
    target = _sqrt_price(Amount(10**18, DEVNET.weth), Amount(int(_checked(usd) * 10**6), DEVNET.usdc))
    for pool in live_pools(node, [pair])[1][pair]:
        if pool.sqrt_price != target:
            tokens = (pool.token0, pool.token1) if target < pool.sqrt_price else (pool.token1, pool.token0)
            order = (*tokens, pool.fee, FAUCET, _PLENTY, 0, target)
            swap = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"
            transact(node, Call(DEVNET.router, encode(swap, order)))


def add_liquidity(node: Node, one: Amount, other: Amount, fee: int, owner: str = FAUCET) -> None:
    """Adds the faucet's funds over the full range. A new pool starts at the ratio of the two amounts."""
    manager, pair = DEVNET.position_manager, ordered(one.token.contract, other.token.contract)
    units = {amount.token.contract: amount.units for amount in (one, other)}
    for amount in (one, other):
        transact(node, approve_call(amount, manager))
    create = "createAndInitializePoolIfNecessary(address,address,uint24,uint160)"
    transact(node, Call(manager, encode(create, *pair, fee, _sqrt_price(one, other))))
    mint = "mint((address,address,uint24,int24,int24,uint256,uint256,uint256,uint256,address,uint256))"
    position = (*pair, fee, -_FULL_RANGE[fee], _FULL_RANGE[fee], *map(units.get, pair), 0, 0, owner, _PLENTY)
    transact(node, Call(manager, encode(mint, position)))


def _sqrt_price(*equal_in_worth: Amount) -> int:
    first, second = sorted(equal_in_worth, key=lambda amount: amount.token.contract.lower())
    return isqrt((second.units << 192) // first.units)


def _checked(usd: Decimal) -> Decimal:
    if not LOWEST_PRICE <= usd <= HIGHEST_PRICE:
        raise InvalidRequest(f"The devnet's ETH price goes from {LOWEST_PRICE} to {HIGHEST_PRICE:,} USDC.")
    return usd
