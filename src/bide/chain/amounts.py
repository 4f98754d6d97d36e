"""Amounts as people write them and as the chain counts them. No float ever holds one."""

import re
from dataclasses import dataclass
from decimal import Decimal

from bide.chain.networks import Token
from bide.errors import InvalidRequest
from bide.text.numerals import DECIMAL

MAX_UNITS = 2**256 - 1
MAX_LENGTH = 200

_EXAMPLE = 'Write a number and a unit, such as "0.05 ETH" or "8.2 USDC".'
_NUMBER = re.compile(DECIMAL)
# Anything that is meant as a number, so that a bad one is refused for what is wrong with it.
_ATTEMPT = r"[-+−]?(?:[\d.,'_]+(?:e[-+]?\d+)?|nan\b|inf(?:inity)?\b)"
_DOLLARS = re.compile(rf"(?P<sign>[-−]?)\$ ?(?P<number>{_ATTEMPT})(?: ?(?:usdc?|dollars?))?", re.I)
_WITH_UNIT = re.compile(rf"(?P<number>{_ATTEMPT})(?: (?P<apart>\S+)|(?P<joined>[a-z$]\S*))?", re.I)


@dataclass(frozen=True)
class Amount:
    units: int
    """In the token's smallest unit."""
    token: Token

    @property
    def number(self) -> str:
        """Exact, with no exponent and no trailing zeros."""
        whole, part = divmod(abs(self.units), 10**self.token.decimals)
        digits = f"{whole}.{part:0{self.token.decimals}}".rstrip("0").rstrip(".")
        return f"-{digits}" if self.units < 0 else digits

    @property
    def decimal(self) -> Decimal:
        return Decimal(self.number)

    def __str__(self) -> str:
        return f"{self.number} {self.token.symbol}"


def split_amount(text: str) -> tuple[str, str]:
    """Returns a well-formed number, and a unit that is yet to be looked up. Dollars are USDC."""
    if len(text) > MAX_LENGTH:
        raise InvalidRequest(f"An amount has at most {MAX_LENGTH} characters.", _EXAMPLE)
    plain = " ".join(text.split())
    if found := _DOLLARS.fullmatch(plain):
        return _checked(found["sign"] + found["number"]), "USDC"
    if not (found := _WITH_UNIT.fullmatch(plain)):
        raise InvalidRequest(f"{text!r} is not an amount.", _EXAMPLE, value=text)
    number, unit = _checked(found["number"]), found["apart"] or found["joined"]
    if not unit:
        raise InvalidRequest(f"{text!r} has no unit.", _EXAMPLE, value=text)
    return number, "USDC" if unit == "$" else unit


def parse_units(number: str, token: Token, *, zero: bool = False) -> Amount:
    """Refuses what the token cannot count, rather than rounding it."""
    whole, _, part = _checked(number.strip()).partition(".")
    if len(part := part.rstrip("0")) > token.decimals:
        raise InvalidRequest(
            f"{number} has {len(part)} decimal places, and {token.symbol} has only {token.decimals}.",
            f"Its smallest amount is {Amount(1, token)}.",
            value=number,
        )
    units = int(f"0{whole}{part.ljust(token.decimals, '0')}")
    if units > MAX_UNITS:
        raise InvalidRequest(f"That is more {token.symbol} than there can be.", value=number)
    if not (units or zero):
        raise InvalidRequest("The amount is zero.", "Give one above zero.", value=number)
    return Amount(units, token)


def parse_percent(text: str) -> Decimal:
    """Reads "0.5%" as 0.005. A bare number could mean either, and is refused."""
    found = re.fullmatch(r"(\S{1,20}?) ?(?:%|percent)", text.strip(), re.I)
    if not found or not _NUMBER.fullmatch(found[1]) or Decimal(found[1]) > 100:
        raise InvalidRequest(
            f"{text[:50]!r} is not a percentage from 0 to 100.", 'Write it like "0.5%".', value=text[:50]
        )
    return Decimal(found[1]) / 100


def format_percent(share: Decimal) -> str:
    return f"{rounded(share * 100, 4)}%"


def rounded(number: Decimal, places: int) -> str:
    """Writes an estimate, such as a price, with at most `places` decimals and no exponent."""
    text = f"{number:.{places}f}"
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return "0" if text == "-0" else text


def _checked(number: str) -> str:
    if len(number) <= MAX_LENGTH and _NUMBER.fullmatch(number):
        return number
    number = number[:MAX_LENGTH]
    if number.startswith(("-", "−")):
        raise InvalidRequest(f"{number} is negative.", "Give an amount above zero.", value=number)
    if "," in number:
        raise InvalidRequest(
            f"{number!r} is ambiguous: a comma may mark thousands or decimals.",
            "Write it with no comma, and a point for decimals: 1500 or 1.5.",
            value=number,
        )
    raise InvalidRequest(
        f"{number!r} is not a plain decimal number.", "Use the digits 0 to 9 and one point.", value=number
    )
