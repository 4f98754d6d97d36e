"""A transaction before and after its signature."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Self

from bide.chain.node import Node
from bide.chain.transactions import Call, Fees, current_fees, l1_fee_bound, simulate

Step = Literal["approve", "act", "revoke"]
"""A swap of a token first gives the router its allowance, and takes that back if it then does not trade."""


@dataclass(frozen=True)
class Draft:
    call: Call
    gas: int
    fees: Fees
    l1_fee: int

    @classmethod
    def simulated(cls, node: Node, sender: str, call: Call) -> Self:
        """Raises `Reverted` if the call would fail."""
        return cls(call, simulate(node, sender, call), current_fees(node), l1_fee_bound(node, call))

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


@dataclass(frozen=True, kw_only=True)
class Signed:
    """All attempts at one step share a nonce, so that at most one of them is mined."""

    payment_id: str
    step: Step
    attempt: int
    cancels: bool
    """It does nothing but use up the nonce."""
    nonce: int
    draft: Draft
    hash: str
    raw: str
    signed_at: datetime
