"""The tokens that an owner has added, and the last reading of each address's holdings."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def _create(table: str, *columns: sa.Column[Any] | sa.Constraint) -> None:
    op.create_table(
        table,
        sa.Column("presence_id", sa.Text, nullable=False),
        sa.Column("network", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        *columns,
        sa.PrimaryKeyConstraint("presence_id", "network", "address", name=f"{table}_pk"),
        sa.ForeignKeyConstraint(
            ["presence_id"], ["bide_presences.id"], name=f"{table}_presence_id_fk", ondelete="CASCADE"
        ),
    )


def upgrade() -> None:
    _create(
        "bide_chain_tokens",
        sa.Column("symbol", sa.Text, nullable=False),
        sa.Column("folded_symbol", sa.Text, nullable=False),
        sa.Column("decimals", sa.Integer, nullable=False),
        sa.UniqueConstraint(
            "presence_id",
            "network",
            "folded_symbol",
            name="bide_chain_tokens_presence_id_network_folded_symbol_uq",
        ),
    )
    _create(
        "bide_chain_readings",
        sa.Column("block", sa.BigInteger, nullable=False),
        sa.Column("read_at", sa.BigInteger, nullable=False),
        sa.Column("holdings", sa.JSON, nullable=False),
    )
