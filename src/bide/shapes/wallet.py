"""The JSON of the wallet routes. Amounts are strings with a unit, and addresses are whole and checksummed."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

PaymentKind = Literal["transfer", "swap", "approve", "sign", "permission"]
PaymentStatus = Literal["held", "pending", "done", "failed", "refused", "denied", "expired", "void"]
Source = Literal["request", "model", "intent", "owner"]
"""Who asked: a plain request, the model, an intent's own code, or the owner, acting outside the policy."""


class WalletSummary(TypedDict):
    chain: str
    spend: str
    """Either "no policy", "frozen", or the daily cap, as in "0.25 ETH a day"."""
    address: str
    frozen: bool
    holds: int


class Balance(TypedDict):
    amount: str
    token: str | None
    """The contract. None for ETH."""


class Spending(TypedDict):
    """The last 24 hours, with what is held or pending. An amount is None if it needs a stale price."""

    spent: str | None
    cap: str
    left: str | None
    fees: str | None
    fee_cap: str
    payments: list["Counted"]
    """Oldest first."""


class Counted(TypedDict):
    id: str
    amount: str | None
    """In the unit of the daily cap."""
    status: PaymentStatus
    at: str
    """It stops counting 24 hours after this, unless it is held or pending."""


class StandingRule(TypedDict):
    instruction: str
    rule: str


class LostKey(TypedDict):
    """A stored key that does not open."""

    address: str
    detail: str
    fix: str


class WalletInfo(TypedDict):
    address: str
    network: str
    chain_id: int
    node: str
    """The node's host. The rest of its URL may hold a key, and is never shown."""
    frozen: bool
    exported: bool
    """Whether the present key has been exported or backed up."""
    balances: list[Balance] | None
    """None when the node does not answer, or was not asked."""
    policy: dict[str, Any] | None
    standing: list[StandingRule]
    spending: Spending | None
    holds: int
    pending: int
    retired: list[str]
    """Addresses from before a rotation."""
    lost_keys: list[LostKey]
    """Every key is opened for this answer. `notices` also tells of those that failed."""
    notices: list[str]
    """What the owner should know or do."""


class PolicyInfo(TypedDict):
    policy: dict[str, Any] | None
    """With every default filled in."""
    standing: list[StandingRule]


class PaymentInfo(TypedDict):
    id: str
    """Also the `confirm_id` of a hold."""
    kind: PaymentKind
    status: PaymentStatus
    source: Source
    summary: str
    """The action, such as "send 5 USDC to my safe (0x...)"."""
    text: str
    """The action and what became of it, in sentences for the owner."""
    amount: str | None
    token: str | None
    sender: str
    to: str | None
    to_name: str | None
    received: str | None
    fee: str | None
    tx: str | None
    block: int | None
    signature: str | None
    rule: str | None
    reason: str | None
    """Why it was held, refused or failed."""
    purpose: str | None
    """Unless the owner gave it, these are the model's words."""
    intent_id: str | None
    created_at: str
    expires_at: str | None
    settled_at: str | None


class Outcome(TypedDict):
    id: str
    status: Literal["done", "pending", "needs_confirm", "failed", "denied"]
    text: str
    tx: NotRequired[str]
    block: NotRequired[int]
    confirm_id: NotRequired[str]
    expires_at: NotRequired[str]
    signature: NotRequired[str]


class Recipient(TypedDict):
    address: str
    name: str | None
    """The payee's, if it is one."""
    network: str


class Withdrawal(Outcome):
    """One payment for each asset at each address, after any for gas.

    The top level is the first that did not succeed, or else the last.
    """

    payments: list[Outcome]


class Sweep(TypedDict):
    address: str
    """The wallet's address from now on."""
    payments: list[Outcome]
    notices: list[str]


class DryRun(TypedDict):
    verdict: Literal["allow", "hold", "refuse"]
    rule: str | None
    reason: str
    summary: str
    fee: str | None
    """The most that it could cost."""
    expected: str | None
    """What a swap would bring at the present quote."""


class Approval(TypedDict):
    token: str
    spender: str
    amount: str


class PermissionInfo(TypedDict):
    id: str
    status: Literal["asked", "granted", "denied", "expired", "withdrawn"]
    summary: str
    per_run: str
    total: str
    spent: str
    every_seconds: int
    last_spent_at: str | None


class Keystores(TypedDict):
    """Web3 Secret Storage, which other wallets import."""

    keystore: dict[str, Any]
    retired: list[dict[str, Any]]
