"""What an action counts for against a limit. Conversions are exact, and round against the spender."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from math import ceil

from bide.chain.amounts import Amount
from bide.chain.networks import Network, Token
from bide.wallet.actions import Action

DAY = timedelta(hours=24)


class PriceNeeded(Exception):
    """ETH and USDC have to be compared, and there is no price to go by."""


@dataclass(frozen=True)
class Prices:
    eth_usd: Decimal | None = None
    """None when the feed is stale, or was not asked."""


@dataclass(frozen=True)
class Worth:
    """In wei and in USDC's units. One is None if the price was not known when it was reckoned."""

    wei: int | None = 0
    usdc: int | None = 0


@dataclass(frozen=True, kw_only=True)
class Spend:
    id: str = ""
    kind: str
    worth: Worth
    fee: int
    at: datetime | None
    """When it was settled. While it is held or pending it has no time, and always counts."""
    unasked: bool = False
    """The model made it, with neither the owner's yes nor a permission."""


def is_priced(token: Token, network: Network) -> bool:
    return token in (network.eth, network.weth, network.usdc)


def worth_of(amount: Amount, network: Network, prices: Prices) -> Worth:
    """Of ETH, WETH or USDC."""
    worth = Worth(None, amount.units) if amount.token == network.usdc else Worth(amount.units, None)
    if prices.eth_usd is None:
        return worth
    return Worth(*(total([worth], token, network, prices).units for token in (network.eth, network.usdc)))


def action_worth(action: Action, network: Network, prices: Prices) -> Worth | None:
    """None for a token that has no quote."""
    if action.amount is None or action.amount.units == 0:
        return Worth()
    amount = action.amount if is_priced(action.amount.token, network) else action.quoted
    return amount and worth_of(amount, network, prices)


def total(worths: Iterable[Worth], token: Token, network: Network, prices: Prices) -> Amount:
    in_usdc = token == network.usdc
    known = unconverted = 0
    for worth in worths:
        own, other = (worth.usdc, worth.wei) if in_usdc else (worth.wei, worth.usdc)
        known += own or 0
        unconverted += (other or 0) if own is None else 0
    if not unconverted:
        return Amount(known, token)
    if prices.eth_usd is None:
        raise PriceNeeded
    rate = Fraction(prices.eth_usd) * 10**network.usdc.decimals / 10**network.eth.decimals
    return Amount(known + ceil(unconverted * rate if in_usdc else unconverted / rate), token)


def of_the_day(spent: Iterable[Spend], now: datetime, days: int = 1) -> list[Spend]:
    return [spend for spend in spent if spend.at is None or spend.at >= now - days * DAY]
