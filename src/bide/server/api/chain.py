from typing import Annotated

from fastapi import Path, Query
from pydantic import Field

from bide.chain import views
from bide.server.access import Admin, Daemon, ReadWallet
from bide.server.api import Body, subject
from bide.server.idempotency import atomic
from bide.shapes import chain as shapes

router = subject("chain", "/v1/chain")

Network = Annotated[views.NetworkName, Query()]


class NewToken(Body):
    address: str = Field(max_length=100)
    symbol: str | None = Field(default=None, max_length=50, description="Default: the one that it claims")
    network: views.NetworkName = None


@router.get("/tokens")
def read_tokens(
    query: Annotated[views.TokensQuery, Query()], presence: ReadWallet, daemon: Daemon
) -> shapes.TokensView:
    """An address's balances of ETH and the listed tokens, with their values in dollars."""
    return daemon.runtime.chains.tokens(presence, query)


@router.get("/pools")
def read_pools(
    query: Annotated[views.PoolsQuery, Query()], presence: ReadWallet, daemon: Daemon
) -> shapes.PoolsView:
    """A pair's price, depth and fee tier on Uniswap v3, and with an amount, a quote."""
    return daemon.runtime.chains.pools(presence, query)


@router.get("/positions")
def read_positions(
    query: Annotated[views.PositionsQuery, Query()], presence: ReadWallet, daemon: Daemon
) -> shapes.PositionsView:
    """Holdings and liquidity positions, and the change since this was last asked of the address."""
    return daemon.runtime.chains.positions(presence, query)


@router.get("/safety")
def read_safety(
    query: Annotated[views.SafetyQuery, Query()], presence: ReadWallet, daemon: Daemon
) -> shapes.SafetyView:
    """The warning signs that a node can show about a token."""
    return daemon.runtime.chains.safety(presence, query)


@router.get("/history")
def read_history(
    query: Annotated[views.HistoryQuery, Query()], presence: ReadWallet, daemon: Daemon
) -> shapes.HistoryView:
    """The wallet's ledger, and incoming token transfers."""
    return daemon.runtime.chains.history(presence, query)


@router.get("/listed")
def list_tokens(presence: ReadWallet, daemon: Daemon, network: Network = None) -> list[shapes.ListedToken]:
    """The tokens that a symbol can name."""
    return daemon.runtime.chains.listed(presence, network)


@router.post("/listed", status_code=201)
def add_token(body: NewToken, presence: Admin, daemon: Daemon) -> shapes.ListedToken:
    """Gives a token a symbol. One that is taken is refused."""
    return daemon.runtime.chains.add_token(presence, body.address, body.symbol, body.network)


@router.delete("/listed/{token}")
@atomic
def remove_token(
    token: Annotated[str, Path(max_length=100)], presence: Admin, daemon: Daemon, network: Network = None
) -> shapes.ListedToken:
    """By its symbol or address. The balance is untouched."""
    return daemon.runtime.chains.remove_token(presence, token, network)


@router.get("/check")
def check_network(presence: ReadWallet, daemon: Daemon, network: Network = None) -> list[shapes.Finding]:
    """Checks the node, and bide's contract addresses against it. Empty with no wallet and no network."""
    return daemon.runtime.chains.check_up(presence, network)
