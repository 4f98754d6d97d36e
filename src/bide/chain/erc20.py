"""Reads a token's balances and allowances, what it calls itself, and whether that imitates another."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bide.chain.addresses import looks_like_address, parse_address
from bide.chain.amounts import Amount
from bide.chain.contracts import Read, decode, read_all, read_one
from bide.chain.networks import MULTICALL, Token
from bide.chain.node import Node, printable
from bide.chain.tokens import Tokens
from bide.errors import ChainFailed, InvalidRequest

MAX_DECIMALS = 36

_NAMES = {"USD Coin": "USDC", "Wrapped Ether": "WETH", "Ether": "ETH", "Ethereum": "ETH"}
# Digits, signs, and Cyrillic and Greek capitals, each above the Latin letter that it looks like.
_LOOKALIKES = str.maketrans(
    "01L5$АВСЕНІЈКМОРЅТХУԜԀՍΑΒΕΖΗΙΚΜΝΟΡΤΥΧ",
    "OIISSABCEHIJKMOPSTXYWDUABEZHIKMNOPTYX",
)


@dataclass(frozen=True)
class Claims:
    """A contract's own account of itself. Anyone can deploy one that claims anything."""

    symbol: str | None
    name: str | None
    decimals: int | None


def balance_read(owner: str, token: Token) -> Read:
    if token.address is None:
        return Read(MULTICALL, "getEthBalance(address)", "uint256", (owner,))
    return Read(token.address, "balanceOf(address)", "uint256", (owner,))


def balances(node: Node, owner: str, tokens: Iterable[Token]) -> list[Amount]:
    """Reads them all from one block, in the order of `tokens`."""
    tokens = [*tokens]
    values = read_all(node, [balance_read(owner, token) for token in tokens]).values
    return [_told(units, token) for units, token in zip(values, tokens, strict=True)]


def allowance_read(token: Token, owner: str, spender: str) -> Read:
    return Read(token.contract, "allowance(address,address)", "uint256", (owner, spender))


def allowance(node: Node, token: Token, owner: str, spender: str) -> Amount | None:
    """Returns None if the contract does not answer."""
    units = read_one(node, allowance_read(token, owner, spender))
    return None if units is None else Amount(units, token)


def claims_of(node: Node, addresses: Sequence[str]) -> list[Claims]:
    if not addresses:
        return []
    questions = (("symbol()", None), ("name()", None), ("decimals()", "uint8"))
    values = read_all(node, [Read(address, *asked) for address in addresses for asked in questions]).values
    return [
        Claims(_text(symbol), _text(name), None if decimals is None or decimals > MAX_DECIMALS else decimals)
        for symbol, name, decimals in zip(values[::3], values[1::3], values[2::3], strict=True)
    ]


def find_token(node: Node, tokens: Tokens, text: str) -> Token:
    """Finds a token by a listed symbol or by any address. An unlisted one has its address for a symbol."""
    if not looks_like_address(text):
        return tokens.named(text)
    address = parse_address(text)
    return tokens.at(address) or unlisted(node, address, claims_of(node, [address])[0])


def unlisted(node: Node, address: str, claims: Claims) -> Token:
    if claims.decimals is None:
        raise InvalidRequest(
            f"There is no token at {address} on {node.network.name}: nothing there states usable decimals.",
            "Check the address and the network.",
            value=address,
        )
    return Token(node.network.chain_id, address, address, claims.decimals)


def _told(units: int | None, token: Token) -> Amount:
    if units is None:
        raise ChainFailed(
            f"The contract of {token.symbol} does not tell the balance.",
            f"Look at it with `bide chain safety {token.contract}`.",
        )
    return Amount(units, token)


def _text(answer: bytes | None) -> str | None:
    """Early tokens answer with 32 bytes rather than a string."""
    if not answer:
        return None
    raw = answer.rstrip(b"\0") if len(answer) == 32 else decode("bytes", answer)
    return printable(raw[:4096].decode(errors="replace"), 40) if raw else None


def imitated(address: str, claims: Claims, tokens: Tokens) -> str | None:
    """Returns the symbol of another, listed token that this one's symbol or name would be taken for."""
    itself = tokens.at(address)
    if itself in tokens.built_in:
        return None
    known = {token.symbol: token.symbol for token in tokens if token != itself} | _NAMES
    # The first word of a symbol counts alone too, as in "USDC.e" or "USDC - claim your reward".
    first_word = re.split(r"[ ._|(-]", (claims.symbol or "").lstrip("$ "))[0]
    for shape in map(_shape, (claims.symbol or "", first_word, claims.name or "")):
        for text, symbol in known.items():
            if _alike(shape, _shape(text)):
                return symbol
    return None


def _shape(text: str) -> str:
    """Reduces a text to how it looks, without accents, case, spaces and whatever is invisible."""
    letters = unicodedata.normalize("NFKD", text).upper().translate(_LOOKALIKES)
    return "".join(filter(str.isalnum, letters))


def _alike(shape: str, known: str) -> bool:
    """Among enough matching letters, one from another script is taken for the letter in its place."""
    if len(shape) != len(known):
        return False
    odd = [letter for letter, other in zip(shape, known, strict=True) if letter != other]
    return 2 * len(odd) <= len(known) and not any(letter.isascii() for letter in odd)
