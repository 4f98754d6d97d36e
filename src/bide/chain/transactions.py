"""All that a transaction needs but its signature: its call, its cost, its sending and its receipt."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from bide.chain.amounts import Amount
from bide.chain.contracts import Read, encode, read_one, topic
from bide.chain.networks import GAS_ORACLE, WETH, Token, checksummed
from bide.chain.node import Node, NodeRefused, Reverted
from bide.errors import ChainFailed, InvalidRequest

PLAIN_GAS = 21_000
SWAP_GAS = 500_000
"""A limit for a swap that cannot be simulated yet, because its allowance is still to be given."""
TRANSFER_EVENT = "Transfer(address,address,uint256)"

_L1_FEE_VAULT = "0x420000000000000000000000000000000000001A"
_ENVELOPE_BYTES = 120
"""More than a transaction's fields take, its data and signature aside."""
_KNOWN = re.compile(r"already (known|imported|exists)|known transaction", re.I)


@dataclass(frozen=True)
class Call:
    to: str
    data: bytes = b""
    value: int = 0


@dataclass(frozen=True)
class Fees:
    """In wei for each unit of gas."""

    max_fee: int
    priority_fee: int


@dataclass(frozen=True)
class Draft:
    """A transaction with all but its nonce and its signature."""

    call: Call
    gas: int
    fees: Fees
    l1_fee: int

    @classmethod
    def simulated(cls, node: Node, sender: str, call: Call) -> Self:
        """Raises `Reverted` if the call would fail."""
        return cls.priced(node, call, simulate(node, sender, call))

    @classmethod
    def priced(cls, node: Node, call: Call, gas: int) -> Self:
        return cls(call, gas, current_fees(node), l1_fee_bound(node, call))

    @property
    def cost(self) -> int:
        """The most that it can cost, in wei."""
        return self.gas * self.fees.max_fee + self.l1_fee

    def to_json(self) -> list[str]:
        numbers = (self.call.value, self.gas, self.fees.max_fee, self.fees.priority_fee, self.l1_fee)
        return [self.call.to, self.call.data.hex(), *map(str, numbers)]

    @classmethod
    def from_json(cls, stored: list[Any]) -> Self:
        value, gas, max_fee, priority_fee, l1_fee = map(int, stored[2:])
        return cls(Call(stored[0], bytes.fromhex(stored[1]), value), gas, Fees(max_fee, priority_fee), l1_fee)


@dataclass(frozen=True)
class Block:
    number: int
    time: datetime


@dataclass(frozen=True)
class Transfer:
    """An ERC-20 transfer, as its token reports it."""

    token: str
    sender: str
    recipient: str
    units: int


@dataclass(frozen=True)
class Receipt:
    hash: str
    block: int
    block_hash: str
    ok: bool
    fee: int
    """Gas and the L1 data fee, in wei."""
    transfers: tuple[Transfer, ...]
    unwrapped: int
    """The WETH that the contract which was called turned into ETH."""

    def received(self, token: Token, owner: str) -> int:
        """What a swap paid out. ETH leaves no log of its own, so it is what the router unwrapped."""
        if token.is_ether:
            return self.unwrapped
        return sum(t.units for t in self.transfers if (t.token, t.recipient) == (token.address, owner))


def transfer_call(amount: Amount, to: str) -> Call:
    if amount.token.address is None:
        return Call(to, value=amount.units)
    return Call(amount.token.address, encode("transfer(address,uint256)", to, amount.units))


def approve_call(amount: Amount, spender: str) -> Call:
    if amount.token.address is None:
        raise InvalidRequest(
            "ETH cannot be approved, since it is not a token.", "Name a token, such as WETH."
        )
    return Call(amount.token.address, encode("approve(address,uint256)", spender, amount.units))


def nonce(node: Node, address: str, *, pending: bool = False) -> int:
    return node.number(node.request("eth_getTransactionCount", address, "pending" if pending else "latest"))


def current_fees(node: Node) -> Fees:
    """Leaves room for the base fee to double before the transaction is mined."""
    block = node.record(node.request("eth_getBlockByNumber", _newest(node), False))
    priority = node.number(node.request("eth_maxPriorityFeePerGas"))
    return Fees(2 * node.number(block.get("baseFeePerGas")) + priority, priority)


def deadline(node: Node, seconds: int) -> int:
    """Returns the time that long from now by the chain's clock, which is the one that contracts go by."""
    return int(block_at(node, _newest(node)).time.timestamp()) + seconds


def simulate(node: Node, sender: str, call: Call) -> int:
    """Returns the gas limit to sign for. Raises `Reverted` if the call would fail."""
    fields = {"from": sender, "to": call.to, "value": hex(call.value), "data": f"0x{call.data.hex()}"}
    gas = node.number(node.request("eth_estimateGas", fields))
    # ERC-20 lets a token refuse by returning false, and the transaction then succeeds.
    answers = call.data[:4] in (topic(f"{name}(address,uint256)")[:4] for name in ("transfer", "approve"))
    if answers and node.data(node.request("eth_call", fields, "latest")) == bytes(32):
        raise Reverted("The token refuses the call, and gives no reason.", value="returned false")
    # A contract's cost moves with its state and the time.
    return gas if gas == PLAIN_GAS else gas * 13 // 10


def l1_fee_bound(node: Node, call: Call) -> int:
    """Returns twice the wei that Base could now charge to publish the call, as no one can cap that fee."""
    size = len(call.data) + _ENVELOPE_BYTES
    fee = read_one(node, Read(GAS_ORACLE, "getL1FeeUpperBound(uint256)", "uint256", (size,)))
    if fee is None:
        raise ChainFailed("The L1 fee oracle cannot be read.", "Run `bide doctor` to check its address.")
    return 2 * fee


def broadcast(node: Node, raw: bytes) -> bool:
    """Sends a signed transaction, and returns False if the node says that it has it already.

    It is harmless to repeat, though a mined transaction is refused for its nonce.
    """
    try:
        node.request("eth_sendRawTransaction", f"0x{raw.hex()}")
    except NodeRefused as refusal:
        if not _KNOWN.search(refusal.reason):
            raise
        return False
    return True


def is_known(node: Node, hash: str) -> bool:
    """Says whether it is mined or in this node's pool. Base's pool is private, so a no proves nothing."""
    return node.request("eth_getTransactionByHash", hash) is not None


def receipt(node: Node, hash: str) -> Receipt | None:
    """Returns None until the transaction is in a block."""
    answer = node.request("eth_getTransactionReceipt", hash)
    # Base's nodes may give a receipt ahead of its block, with no hash for that yet.
    if answer is None or not node.number((found := node.record(answer)).get("blockHash") or "0x0"):
        return None
    block, used, price, status = (
        node.number(found.get(name)) for name in ("blockNumber", "gasUsed", "effectiveGasPrice", "status")
    )
    logs = [node.record(log) for log in node.items(found.get("logs"))]
    l1_fee = node.number(found["l1Fee"]) if found.get("l1Fee") else _l1_fee_taken(node, block)
    return Receipt(
        hash=hash,
        block=block,
        block_hash=node.data(found["blockHash"]).hex(),
        ok=status == 1,
        fee=used * price + l1_fee,
        transfers=tuple(filter(None, (transfer_in(node, log) for log in logs))),
        unwrapped=sum(_unwrapped(node, log, str(found.get("to"))) for log in logs),
    )


def block_at(node: Node, which: int | str) -> Block:
    """Reads a block by its number, or by a tag such as "latest"."""
    answer = node.request("eth_getBlockByNumber", hex(which) if isinstance(which, int) else which, False)
    if answer is None:
        raise NodeRefused(f"The node at {node.shown} does not have block {which}.", node.another)
    number, seconds = (node.number(node.record(answer).get(name)) for name in ("number", "timestamp"))
    if seconds >= 2**37:
        raise node.garbled()
    return Block(number, datetime.fromtimestamp(seconds, UTC))


def block_hash(node: Node, number: int) -> str | None:
    """Returns the hash of the block that now has this number, or None if the node has no such block."""
    answer = node.request("eth_getBlockByNumber", hex(number), False)
    return None if answer is None else node.data(node.record(answer).get("hash")).hex()


def final_block(node: Node) -> int | None:
    """Returns the newest block that the chain can no longer drop, or None if the node does not say."""
    try:
        return block_at(node, "finalized").number
    except NodeRefused:
        return None


def transfer_in(node: Node, log: Mapping[str, Any]) -> Transfer | None:
    """Reads an ERC-20 transfer. Returns None for any other log, an NFT's transfer among them."""
    topics, data = _contents(node, log)
    if len(topics) != 3 or topics[0] != topic(TRANSFER_EVENT) or len(data) != 32:
        return None
    parties = (node.data(log.get("address")), topics[1], topics[2])
    token, sender, recipient = (checksummed(f"0x{party[-20:].hex():0>40}") for party in parties)
    return Transfer(token, sender, recipient, int.from_bytes(data))


def _unwrapped(node: Node, log: Mapping[str, Any], by: str) -> int:
    topics, data = _contents(node, log)
    if log.get("address") != WETH or topics[:1] != [topic("Withdrawal(address,uint256)")]:
        return 0
    return int.from_bytes(data) if topics[-1][-20:].hex() == by[2:].lower() else 0


def _contents(node: Node, log: Mapping[str, Any]) -> tuple[list[bytes], bytes]:
    return [node.data(word) for word in node.items(log.get("topics"))], node.data(log.get("data"))


def _newest(node: Node) -> str:
    return "pending" if node.network.mines_on_demand else "latest"


def _l1_fee_taken(node: Node, block: int) -> int:
    """anvil charges the fee but leaves it off the receipt. It shows in the vault that collects it."""
    if not node.network.mines_on_demand:
        return 0
    try:
        before, after = (
            node.number(node.request("eth_getBalance", _L1_FEE_VAULT, hex(at))) for at in (block - 1, block)
        )
    except NodeRefused:
        # A restarted devnet has no earlier states.
        return 0
    if before == after:
        return 0
    return (after - before) // node.number(node.request("eth_getBlockTransactionCountByNumber", hex(block)))
