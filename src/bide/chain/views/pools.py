"""The `pools` view: a pair's price and depth on Uniswap v3, and a quote."""

import re
from decimal import Decimal

from bide.chain.amounts import Amount, format_percent, parse_units, rounded, split_amount
from bide.chain.contracts import Read, read_all
from bide.chain.networks import Token, looks_like_address, parse_address
from bide.chain.node import Node
from bide.chain.tokens import Tokens, find_token
from bide.chain.uniswap import Pool, check_pair, live_pools, quote
from bide.errors import InvalidRequest
from bide.shapes.chain import UNKNOWN, PoolInfo, PoolsView, QuoteInfo

_DEPTH_SHARE = Decimal("1.02").sqrt() - 1


def pools_view(node: Node, tokens: Tokens, pair: str, amount: str | None) -> PoolsView:
    first, second = (find_token(node, tokens, name) for name in _names(pair))
    check_pair(first, second)
    sold = None if amount is None else _sold(amount, tokens, first, second)
    block, found = live_pools(node, [(first.contract, second.contract)])
    pools = found[first.contract, second.contract]
    held = held_by(node, pools, first, second)
    shown = [_shown(pool, *amounts) for pool, amounts in zip(pools, held, strict=True)]
    deepest = shown[0] if shown else None
    view: PoolsView = {
        "network": node.network.name,
        "as_of_block": block,
        "pair": f"{first.symbol}-{second.symbol}",
        "price": deepest["price"] if deepest else UNKNOWN,
        "fee_tier": deepest["fee_tier"] if deepest else UNKNOWN,
        "depth": deepest["depth"] if deepest else UNKNOWN,
        "pools": shown,
    }
    if sold:
        view["quote"] = _quoted(node, sold, second if sold.token.contract == first.contract else first)
    return view


def held_by(node: Node, pools: list[Pool], *tokens: Token) -> list[list[Amount]]:
    """For each pool, what it has of each token. A token that will not say counts as none."""
    reads = [Read(t.contract, "balanceOf(address)", "uint256", (p.address,)) for p in pools for t in tokens]
    values = iter(read_all(node, reads).values if reads else ())
    return [[Amount(next(values) or 0, token) for token in tokens] for _ in pools]


def fee_tier(fee: int) -> str:
    return format_percent(Decimal(fee).scaleb(-6))


def significant(number: Decimal) -> str:
    """Rounds to eight digits, or to the cent if that keeps more."""
    return rounded(number, max(2, 7 - number.adjusted()))


def _names(pair: str) -> list[str]:
    names = re.split(r"\s*[-/:]\s*|\s+", pair.strip())
    if len(names) != 2 or not all(names):
        raise InvalidRequest(f"{pair!r} is not a pair.", "Name two tokens, such as ETH-USDC.", value=pair)
    return names


def _sold(text: str, tokens: Tokens, first: Token, second: Token) -> Amount:
    """A bare number is of the first token, as the price is."""
    number, unit = (text, first.symbol) if re.fullmatch(r"[\d.\s]*", text) else split_amount(text)
    contract = parse_address(unit) if looks_like_address(unit) else tokens.named(unit).contract
    if token := next((token for token in (first, second) if token.contract == contract), None):
        return parse_units(number, token)
    raise InvalidRequest(
        f"{unit} is not in the pair.", f"Give {first.symbol} or {second.symbol}.", value=text
    )


def _shown(pool: Pool, first: Amount, second: Amount) -> PoolInfo:
    rate = pool.rate(first.token.contract)
    # Liquidity may be packed into a narrower range than 2%, and no buyer gets more than the pool has.
    depth = min(pool.reserve(second.token.contract) * _DEPTH_SHARE, first.units * rate)
    return {
        "address": pool.address,
        "fee_tier": fee_tier(pool.fee),
        "price": significant(rate.scaleb(first.token.decimals - second.token.decimals)),
        "depth": f"{significant(depth.scaleb(-second.token.decimals))} {second.token.symbol}",
        "holds": [str(first), str(second)],
    }


def _quoted(node: Node, sold: Amount, bought: Token) -> QuoteInfo:
    found = quote(node, sold, bought)
    return {
        "amount_in": str(sold),
        "amount_out": str(found.amount_out) if found else UNKNOWN,
        "fee_tiers": [fee_tier(fee) for fee in found.fees] if found else [],
        "price_impact": format_percent(found.impact) if found else UNKNOWN,
    }
