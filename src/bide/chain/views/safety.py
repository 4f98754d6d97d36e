"""The `safety` view: the warning signs that a node can show. Their absence proves nothing."""

import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from bide.chain.contracts import Read, read_all, read_one, topic
from bide.chain.networks import ZERO, checksummed, looks_like_address, parse_address
from bide.chain.node import Node
from bide.chain.prices import StalePrice, price_from, price_reads, usd_value
from bide.chain.tokens import Tokens, claims_of, imitated
from bide.chain.uniswap import live_pools
from bide.chain.views.holdings import dollars, total
from bide.chain.views.pools import held_by
from bide.errors import InvalidRequest
from bide.shapes.chain import UNKNOWN, SafetyView

SHALLOW_USD = 10_000

_MINTS = (
    "mint(address,uint256)",
    "mint(uint256)",
    "mint(uint256,address)",
    "mintTo(address,uint256)",
    "issue(uint256)",
    "crosschainMint(address,uint256)",
)
# Code that only names other code: a minimal proxy (EIP-1167), or an account's delegation (EIP-7702).
_CLONE = re.compile(rb"(?:\x36\x3d\x3d\x37\x3d\x3d\x3d\x36\x3d\x73|\xef\x01\x00)(.{20})", re.S)
_DELEGATECALL, _PUSH1, _PUSH32 = 0xF4, 0x60, 0x7F
# Base keeps the addresses that start so for B20 tokens, which the node runs itself.
_B20_PREFIX = "0xb2" + "00" * 9
_PRECOMPILE_STUB = b"\xef"


def safety_view(node: Node, tokens: Tokens, token: str, now: datetime) -> SafetyView:
    address = parse_address(token) if looks_like_address(token) else tokens.named(token).address
    if address is None:
        raise InvalidRequest("ETH is the network's own coin, and has no contract.", "Name a token.")
    network, listed = node.network, tokens.at(address)
    reading = read_all(node, [*price_reads(network), Read(address, "owner()", "address")])
    *prices, owner = reading.values
    try:
        eth_usd = price_from(network, reading, prices, now)
    except StalePrice:
        eth_usd = None
    code, (claims,) = _code(node, address), claims_of(node, [address])
    delegates = any(operation == _DELEGATECALL for operation, _ in _instructions(code))
    implementation = _implementation(node, address, code) if delegates or _CLONE.match(code) else None
    mints = _has_mint(code) or bool(implementation and _has_mint(_code(node, implementation)))
    is_b20, answers = address.lower().startswith(_B20_PREFIX), claims.decimals is not None
    is_precompile = is_b20 or code == _PRECOMPILE_STUB or (answers and not code)
    exists = bool(code) or is_precompile
    view: SafetyView = {
        "network": network.name,
        "as_of_block": reading.block,
        "token": address,
        "listed_as": listed and listed.symbol,
        "symbol": claims.symbol or UNKNOWN,
        "name": claims.name or UNKNOWN,
        "decimals": UNKNOWN if claims.decimals is None else claims.decimals,
        "has_code": bool(code) or answers,
        "is_b20": is_b20,
        "is_proxy": True if implementation else UNKNOWN if delegates or is_precompile else False,
        "implementation": implementation,
        "owner": None if owner == ZERO or not exists else checksummed(owner) if owner else UNKNOWN,
        # A function that mints can go by any name, so finding none does not show that there is none.
        "can_mint": True if mints or (is_b20 and answers) else UNKNOWN if exists else False,
        "depth_usd": dollars(_depth(node, address, eth_usd)),
        "imitates": imitated(address, claims, tokens),
        "warnings": [],
    }
    view["warnings"] = (
        [*_warnings(view, is_precompile)] if exists else ["There is no contract at this address."]
    )
    return view


def _warnings(view: SafetyView, is_precompile: bool) -> Iterator[str]:
    if view["is_b20"]:
        yield (
            "This is the address of a B20 token, which is built into Base. Whoever holds its roles can mint, "
            "pause transfers, block an address or seize its balance. Who holds them is unknown."
        )
    elif is_precompile:
        yield "It is built into the node and has no code to read, so its powers are unknown."
    if view["imitates"]:
        yield f"It looks like {view['imitates']}, and is not."
    if view["decimals"] == UNKNOWN:
        yield "It does not answer as a token does."
    if view["is_proxy"] is True:
        yield "It is a proxy: its code is elsewhere, and may be replaceable."
    if view["owner"] not in (None, UNKNOWN):
        yield "It has an owner, who may have special powers."
    if view["can_mint"] is True:
        yield "It has a function that mints more."
    if view["depth_usd"] != UNKNOWN and Decimal(view["depth_usd"]) < SHALLOW_USD:
        yield f"Its Uniswap v3 pools hold under {SHALLOW_USD:,} dollars: it may be hard to sell."


def _depth(node: Node, address: str, eth_usd: Decimal | None) -> Decimal | None:
    network = node.network
    anchors = [token for token in (network.weth, network.usdc) if token.address != address]
    pools = live_pools(node, [(address, anchor.contract) for anchor in anchors])[1]
    held = [amount for a in anchors for (amount,) in held_by(node, pools[address, a.contract], a)]
    return total([usd_value(amount, network, eth_usd) for amount in held])


def _implementation(node: Node, address: str, code: bytes) -> str | None:
    """Finds a proxy's target in its code, in EIP-1967's slots, or in the older slot that USDC uses."""

    def stored(label: str, less: int) -> str | None:
        slot = hex(int.from_bytes(topic(label)) - less)
        word = node.number(node.request("eth_getStorageAt", address, slot, "latest"))
        return checksummed(f"0x{word % 2**160:040x}") if word else None

    if clone := _CLONE.match(code):
        return checksummed(f"0x{clone[1].hex()}")
    if direct := stored("eip1967.proxy.implementation", 1) or stored(
        "org.zeppelinos.proxy.implementation", 0
    ):
        return direct
    beacon = stored("eip1967.proxy.beacon", 1)
    behind: str | None = beacon and read_one(node, Read(beacon, "implementation()", "address"))
    return behind and checksummed(behind)


def _has_mint(code: bytes) -> bool:
    selectors = {topic(signature)[:4] for signature in _MINTS}
    return any(pushed in selectors for _, pushed in _instructions(code))


def _instructions(code: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields each operation with what it pushes, and leaves out the compiler's closing metadata."""
    metadata = int.from_bytes(code[-2:]) + 2
    if metadata < len(code) and code[-metadata - 1 : -metadata + 1] in (
        b"\xfe\xa2",
        b"\xfe\xa1",
        b"\x00\xa1",
    ):
        code = code[:-metadata]
    at = 0
    while at < len(code):
        size = code[at] - _PUSH1 + 1 if _PUSH1 <= code[at] <= _PUSH32 else 0
        yield code[at], code[at + 1 : at + 1 + size]
        at += 1 + size


def _code(node: Node, address: str) -> bytes:
    return node.data(node.request("eth_getCode", address, "latest"))
