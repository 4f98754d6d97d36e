"""The `positions` view: all that an address has, and how that has changed since it was last looked at."""

from datetime import datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from bide.chain.amounts import Amount
from bide.chain.node import Node
from bide.chain.tables import readings
from bide.chain.tokens import Tokens
from bide.chain.views.holdings import Holdings, dollars, read_holdings, total
from bide.chain.views.liquidity import MAX_POSITIONS, read_stakes
from bide.clock import stamp
from bide.database import Database
from bide.shapes.chain import UNKNOWN, Change, PositionsView

READINGS_KEPT = 200
"""For each presence: the addresses that it looked at last."""


class Readings:
    """One presence's last reading of each address."""

    def __init__(self, database: Database, presence_id: str, *, keep: bool) -> None:
        self._database = database
        self._presence_id = presence_id
        self._keep = keep

    def exchange(self, view: PositionsView, holdings: dict[str, Any], now: datetime) -> sa.Row[Any] | None:
        """Gives the reading before this one, which takes its place if it is to be kept."""
        key = {"presence_id": self._presence_id, "network": view["network"], "address": view["address"]}
        with self._database.read() as connection:
            before = connection.execute(sa.select(readings).filter_by(**key)).first()
        if not self._keep:
            return before
        values = {"block": view["as_of_block"], "read_at": now, "holdings": holdings}
        insert = (sqlite if self._database.is_sqlite else postgresql).insert(readings).values(**key, **values)
        mine = readings.c.presence_id == self._presence_id
        newest_first = sa.select(readings.c.read_at).where(mine).order_by(readings.c.read_at.desc())
        oldest_kept = newest_first.offset(READINGS_KEPT - 1).limit(1).scalar_subquery()
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=[*key], set_=values))
            connection.execute(readings.delete().where(mine, readings.c.read_at < oldest_kept))
        return before


def positions_view(node: Node, owner: str, tokens: Tokens, earlier: Readings, now: datetime) -> PositionsView:
    holdings = read_holdings(node, owner, tokens, now)
    stakes, complete = read_stakes(node, owner, tokens)
    worth = holdings.appraise(node, [part for stake in stakes for part in stake.amounts + stake.uncollected])
    values = [*holdings.values(worth), *(stake.usd(worth) for stake in stakes)]
    if not complete:
        holdings.notes.append(f"Not every liquidity position was read. The limit is {MAX_POSITIONS}.")
    view: PositionsView = {
        "network": node.network.name,
        "as_of_block": holdings.block,
        "address": owner,
        "holdings": [holding for holding in holdings.shown(worth) if holding["balance"] != "0"],
        "liquidity": [stake.shown(worth) for stake in stakes],
        "total_usd": dollars(total(values) if complete else None),
        "change": None,
        "notes": holdings.notes,
    }
    record = {
        "units": {str(amount.token.address): str(amount.units) for amount in holdings.amounts},
        "positions": [position["id"] for position in view["liquidity"]],
        "total_usd": view["total_usd"],
    }
    if before := earlier.exchange(view, record, now):
        view["change"] = _change(before, record, holdings)
    return view


def _change(before: sa.Row[Any], record: dict[str, Any], holdings: Holdings) -> Change:
    old = before.holdings
    moved = [
        Amount(amount.units - int(units), amount.token)
        for amount in holdings.amounts
        if (units := old["units"].get(str(amount.token.address))) is not None
    ]
    totals = (record["total_usd"], old["total_usd"])
    gain = UNKNOWN if UNKNOWN in totals else _signed(dollars(Decimal(totals[0]) - Decimal(totals[1])))
    return {
        "since": stamp(before.read_at),
        "since_block": before.block,
        "balances": {amount.token.symbol: _signed(amount.number) for amount in moved if amount.units},
        "total_usd": gain,
        "opened": [id for id in record["positions"] if id not in old["positions"]],
        "closed": [id for id in old["positions"] if id not in record["positions"]],
    }


def _signed(number: str) -> str:
    return number if number == "0" or number.startswith("-") else f"+{number}"
