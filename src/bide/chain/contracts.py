"""Calling contracts: encoding by signature, and many reads in one round trip through Multicall3."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

from bide.chain.amounts import Amount
from bide.chain.networks import MULTICALL, Token
from bide.chain.node import Node, Reverted
from bide.errors import ChainFailed

BATCH = 400
"""Reads in one request, well inside the gas and size limits of public nodes."""


@dataclass(frozen=True)
class Read:
    to: str
    signature: str
    """Such as "balanceOf(address)"."""
    returns: str | None
    """Types, separated by commas. None leaves the answer as bytes."""
    arguments: tuple[object, ...] = ()


@dataclass(frozen=True)
class Reading:
    block: int
    timestamp: int
    values: list[Any]
    """For each read its one value, or a tuple of several. None if it failed or gave something else."""


@cache
def topic(signature: str) -> bytes:
    from eth_utils.crypto import keccak

    return keccak(text=signature)


def encode(signature: str, *arguments: object) -> bytes:
    return topic(signature)[:4] + packed(signature.partition("(")[2][:-1], *arguments)


def packed(types: str, *values: object) -> bytes:
    from eth_abi.abi import encode as abi_encode

    return abi_encode(_types(types), values)


def decode(types: str, data: bytes) -> Any:
    """Returns the one value or a tuple of several, or None if the bytes are not of those types."""
    from eth_abi.abi import decode as abi_decode
    from eth_abi.exceptions import DecodingError

    try:
        values = abi_decode(_types(types), data)
    except (DecodingError, UnicodeDecodeError, OverflowError):
        return None
    return values[0] if len(values) == 1 else values


def read_one(node: Node, read: Read, *, gas: int | None = None) -> Any:
    """Returns None if the contract refuses, or answers with other types."""
    try:
        answer = _call(node, read.to, encode(read.signature, *read.arguments), gas)
    except Reverted:
        return None
    return _decoded(read, answer)


def read_all(node: Node, reads: Sequence[Read]) -> Reading:
    """Up to `BATCH` reads come from one block. No contract can spoil the reading of another."""
    reading = _aggregate(node, reads) if len(reads) <= BATCH else None
    if reading:
        return reading
    if not reads:
        raise node.garbled()
    if len(reads) == 1:
        clock = read_all(node, [])
        return Reading(clock.block, clock.timestamp, [None])
    middle = len(reads) // 2
    first, second = read_all(node, reads[:middle]), read_all(node, reads[middle:])
    return Reading(first.block, first.timestamp, first.values + second.values)


def balance_read(owner: str, token: Token) -> Read:
    if token.address is None:
        return Read(MULTICALL, "getEthBalance(address)", "uint256", (owner,))
    return Read(token.address, "balanceOf(address)", "uint256", (owner,))


def known_balances(node: Node, owner: str, tokens: Iterable[Token]) -> list[Amount]:
    """Reads them all from one block, and passes over a token whose contract does not answer."""
    tokens = [*tokens]
    values = read_all(node, [balance_read(owner, token) for token in tokens]).values
    return [Amount(units, token) for units, token in zip(values, tokens, strict=True) if units is not None]


def balances(node: Node, owner: str, tokens: Collection[Token]) -> list[Amount]:
    """Returns one for each of the tokens, in their order."""
    known = known_balances(node, owner, tokens)
    if silent := next((token for token in tokens if token not in [each.token for each in known]), None):
        raise ChainFailed(
            f"The contract of {silent.symbol} does not tell the balance.",
            f"Look at it with `bide chain safety {silent.contract}`.",
        )
    return known


def allowance_read(token: Token, owner: str, spender: str) -> Read:
    return Read(token.contract, "allowance(address,address)", "uint256", (owner, spender))


def allowance(node: Node, token: Token, owner: str, spender: str) -> Amount | None:
    """Returns None if the contract does not answer."""
    units = read_one(node, allowance_read(token, owner, spender))
    return None if units is None else Amount(units, token)


def _aggregate(node: Node, reads: Sequence[Read]) -> Reading | None:
    """Returns None if one read used up the gas of those after it, which the two added reads reveal."""
    clock = [
        Read(MULTICALL, f"{name}()", "uint256") for name in ("getBlockNumber", "getCurrentBlockTimestamp")
    ]
    everything = [*reads, *clock]
    calls = [(read.to, True, encode(read.signature, *read.arguments)) for read in everything]
    try:
        answer = _call(node, MULTICALL, encode("aggregate3((address,bool,bytes)[])", calls), None)
    except Reverted:
        return None
    if not answer:
        raise ChainFailed(
            f"The node at {node.shown} has no Multicall3 contract.",
            "Wait until it has caught up with the chain.",
        )
    results = decode("(bool,bytes)[]", answer)
    if results is None or len(results) != len(everything):
        raise node.garbled()
    *values, block, timestamp = (
        _decoded(read, data) if ok else None for read, (ok, data) in zip(everything, results, strict=True)
    )
    return None if block is None or timestamp is None else Reading(block, timestamp, values)


def _call(node: Node, to: str, data: bytes, gas: int | None) -> bytes:
    call = {"to": to, "data": f"0x{data.hex()}", **({"gas": hex(gas)} if gas else {})}
    return node.data(node.request("eth_call", call, "latest"))


def _decoded(read: Read, data: bytes) -> Any:
    return data if read.returns is None else decode(read.returns, data)


@cache
def _types(types: str) -> list[str]:
    from eth_abi import grammar

    parts = cast(Any, grammar).parse(f"({types})").components if types else ()
    return [part.to_type_str() for part in parts]
