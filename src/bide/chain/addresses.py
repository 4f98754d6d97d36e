"""Addresses, always in their checksummed spelling (EIP-55)."""

import re
from functools import lru_cache

from bide.errors import InvalidRequest

ZERO = "0x" + "0" * 40
_ADDRESS = re.compile(r"0[xX][0-9a-fA-F]{40}")


@lru_cache(maxsize=4096)
def checksummed(address: str) -> str:
    """Spells an address that is known to be well formed, such as one from the node."""
    from eth_utils.address import to_checksum_address

    return to_checksum_address(address)


def looks_like_address(text: str) -> bool:
    """Says whether the text is meant as an address rather than a name. It may still be malformed."""
    return text.strip()[:2] in ("0x", "0X")


def parse_address(text: str) -> str:
    """Digits in one case carry no checksum, and are taken as they are. Mixed case has to match."""
    text = text.strip()
    if not _ADDRESS.fullmatch(text):
        # Only the start is repeated, in case a private key was pasted by mistake.
        shown = text if len(text) <= 50 else f"{text[:8]}…"
        fix = "An address is 0x and 40 hexadecimal digits."
        if text.lower().endswith(".eth"):
            fix = "ENS names are not resolved: give the address itself."
        elif looks_like_address(text) and len(text) != 42:
            fix = f"An address has 40 digits after 0x, and this has {len(text) - 2}."
        raise InvalidRequest(f"{shown!r} is not an address.", fix, value=shown)
    digits = text[2:]
    address = checksummed(f"0x{digits.lower()}")
    if digits not in (address[2:], digits.lower(), digits.upper()):
        raise InvalidRequest(
            f"The checksum of {text} is wrong, so it probably has a typing error.",
            "Copy it again from its source.",
            value=text,
        )
    return address
