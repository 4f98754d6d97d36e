"""Telling when a token passes itself off as a listed one."""

import re
import unicodedata

from bide.chain.erc20 import Claims
from bide.chain.tokens import Tokens

_NAMES = {"USD Coin": "USDC", "Wrapped Ether": "WETH", "Ether": "ETH", "Ethereum": "ETH"}
# Digits, signs, and Cyrillic and Greek capitals, each above the Latin letter that it looks like.
_LOOKALIKES = str.maketrans(
    "01L5$АВСЕНІЈКМОРЅТХУԜԀՍΑΒΕΖΗΙΚΜΝΟΡΤΥΧ",
    "OIISSABCEHIJKMOPSTXYWDUABEZHIKMNOPTYX",
)


def imitated(address: str, claims: Claims, tokens: Tokens) -> str | None:
    """The symbol of another, listed token that this one's symbol or name would be taken for."""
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
    """Without accents, case, spaces and whatever is invisible."""
    letters = unicodedata.normalize("NFKD", text).upper().translate(_LOOKALIKES)
    return "".join(filter(str.isalnum, letters))


def _alike(shape: str, known: str) -> bool:
    """Among enough matching letters, one from another script is taken for the letter in its place."""
    if len(shape) != len(known):
        return False
    odd = [letter for letter, other in zip(shape, known, strict=True) if letter != other]
    return 2 * len(odd) <= len(known) and not any(letter.isascii() for letter in odd)
