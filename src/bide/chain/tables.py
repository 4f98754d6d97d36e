"""What is stored about the chain. Both tables are keyed by presence, network and address."""

from typing import Any

import sqlalchemy as sa

from bide.database import Moment, metadata


def _table(name: str, *columns: sa.Column[Any] | sa.Constraint) -> sa.Table:
    owner = sa.ForeignKey("bide_presences.id", ondelete="CASCADE")
    return sa.Table(
        name,
        metadata,
        sa.Column("presence_id", sa.Text, owner, primary_key=True),
        sa.Column("network", sa.Text, primary_key=True),
        sa.Column("address", sa.Text, primary_key=True),
        *columns,
    )


added_tokens = _table(
    "bide_chain_tokens",
    sa.Column("symbol", sa.Text, nullable=False),
    sa.Column("folded_symbol", sa.Text, nullable=False),
    sa.Column("decimals", sa.Integer, nullable=False),
    sa.UniqueConstraint("presence_id", "network", "folded_symbol"),
)

readings = _table(
    "bide_chain_readings",
    sa.Column("block", sa.BigInteger, nullable=False),
    sa.Column("read_at", Moment, nullable=False),
    sa.Column("holdings", sa.JSON, nullable=False),
)
