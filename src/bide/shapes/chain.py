"""The JSON of the chain routes. Numbers are decimal strings, or "unknown" if they cannot be established."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from bide.shapes.wallet import PaymentInfo

Unknown = Literal["unknown"]
UNKNOWN: Unknown = "unknown"
Status = Literal["ok", "note", "warning", "broken"]


class View(TypedDict):
    network: str
    as_of_block: int


class Holding(TypedDict):
    symbol: str
    """An unlisted token has its address here."""
    address: str | None
    """None for ETH."""
    balance: str
    usd: str


class TokensView(View):
    address: str
    tokens: list[Holding]
    balances: dict[str, str]
    """The same balances, by symbol."""
    total_usd: str
    eth_usd: str
    notes: list[str]
    """Why something is unknown."""


class PoolInfo(TypedDict):
    address: str
    fee_tier: str
    price: str
    depth: str
    """About what a buyer would spend in moving the price by 2%."""
    holds: list[str]


class QuoteInfo(TypedDict):
    amount_in: str
    amount_out: str
    fee_tiers: list[str]
    """Two if it goes by way of WETH."""
    price_impact: str


class PoolsView(View):
    pair: str
    price: str
    """Of one of the first token, in the second. This, the fee tier and the depth are the deepest pool's."""
    fee_tier: str
    depth: str
    pools: list[PoolInfo]
    quote: NotRequired[QuoteInfo]


class LiquidityPosition(TypedDict):
    id: str
    pair: str
    fee_tier: str
    in_range: bool | Unknown
    lowest_price: str
    highest_price: str
    amounts: list[str]
    uncollected: list[str]
    usd: str


class Change(TypedDict):
    since: str
    since_block: int
    balances: dict[str, str]
    """Signed, and only those that changed."""
    total_usd: str
    opened: list[str]
    closed: list[str]


class PositionsView(View):
    address: str
    holdings: list[Holding]
    liquidity: list[LiquidityPosition]
    total_usd: str
    change: Change | None
    """None on the first reading."""
    notes: list[str]


class SafetyView(View):
    token: str
    listed_as: str | None
    symbol: str
    """This and the name are whatever the contract's author chose."""
    name: str
    decimals: int | Unknown
    has_code: bool
    is_b20: bool
    """Its address is that of a token built into Base, with roles to mint, pause and block."""
    is_proxy: bool | Unknown
    implementation: str | None
    owner: str | None
    """None if it has been given up."""
    can_mint: bool | Unknown
    depth_usd: str
    """The WETH and USDC in its Uniswap v3 pools."""
    imitates: str | None
    warnings: list[str]


class Incoming(TypedDict):
    tx: str
    block: int
    sender: str
    token: str
    amount: str
    listed: bool
    imitates: str | None


class HistoryView(View):
    address: str
    ledger: list[PaymentInfo]
    """Empty unless the address is the presence's own."""
    incoming: list[Incoming] | Unknown
    """Token transfers, newest first. ETH leaves no log, and is not among them."""
    since: str
    """The search covered the time from this to `until`."""
    until: str
    from_block: int
    """The oldest block searched. Pass it as `before` to go further back."""
    to_block: int
    notes: list[str]
    """Why the transfers are unknown, or why the search stopped short."""


class ListedToken(TypedDict):
    network: str
    symbol: str
    address: str | None
    decimals: int
    built_in: bool


class Finding(TypedDict):
    name: str
    status: Status
    detail: str
    fix: str
