"""One exact thing that the wallet could do. A hold is bound to one of these."""

import hashlib
import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, Self

from bide.chain.amounts import Amount
from bide.chain.networks import Token

ActionKind = Literal["transfer", "swap", "approve", "sign"]
KINDS: tuple[ActionKind, ...] = ("transfer", "swap", "approve", "sign")
UNLIMITED = 2**256 - 1


@dataclass(frozen=True, kw_only=True)
class Action:
    kind: ActionKind
    amount: Amount | None = None
    """What leaves the wallet, or what a spender may take. Only `sign` has none."""
    to: str | None = None
    """The recipient, the spender or the router."""
    to_name: str | None = None
    token_out: Token | None = None
    slippage: Decimal | None = None
    expected: Amount | None = None
    """What a swap brings by its quote."""
    minimum: Amount | None = None
    message: str | None = None
    quoted: Amount | None = None
    """For a token other than ETH, WETH and USDC: what the amount would sell for in one of those."""
    fee: int = 0
    """The most that its transactions can cost, in wei."""

    @property
    def tokens(self) -> list[Token]:
        return [token for token in (self.amount and self.amount.token, self.token_out) if token]

    @property
    def is_unlimited(self) -> bool:
        # Some tokens take the largest 96-bit number for "unlimited", and nobody means one this large.
        return self.kind == "approve" and self.amount is not None and self.amount.units >= 2**96 - 1

    @property
    def course(self) -> tuple[str | None, ...]:
        """All that it does, apart from how much."""
        return (self.kind, self.to, self.message, *(token.address for token in self.tokens))

    @property
    def fingerprint(self) -> str:
        """The same for two requests for the same thing, however they were worded."""
        units = self.amount and self.amount.units
        return hashlib.sha256(json.dumps([*self.course, units]).encode()).hexdigest()[:32]

    def resembles(self, other: "Action") -> bool:
        """The same course, and an amount within a hundredth."""
        if self.course != other.course or self.amount is None or other.amount is None:
            return False
        return 100 * abs(self.amount.units - other.amount.units) <= other.amount.units

    def to_json(self) -> dict[str, Any]:
        return {name: _encoded(value) for name, value in vars(self).items() if value is not None}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{name: _DECODERS.get(name, _same)(value) for name, value in stored.items()})


def amount_to_json(amount: Amount) -> list[Any]:
    return [str(amount.units), _encoded(amount.token)]


def amount_from_json(stored: list[Any]) -> Amount:
    return Amount(int(stored[0]), _token(stored[1]))


def _encoded(value: object) -> object:
    if isinstance(value, Amount):
        return amount_to_json(value)
    if isinstance(value, Token):
        return [value.chain_id, value.address, value.symbol, value.decimals]
    return str(value)


def _token(stored: list[Any]) -> Token:
    return Token(*stored)


def _same(value: Any) -> Any:
    return value


_DECODERS: dict[str, Any] = {
    **dict.fromkeys(("amount", "expected", "minimum", "quoted"), amount_from_json),
    "token_out": _token,
    "slippage": Decimal,
    "fee": int,
}
