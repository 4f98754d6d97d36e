"""A mined payment is watched until its block is final."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("bide_payments", sa.Column("mined", sa.JSON))
    op.add_column("bide_payments", sa.Column("watch_at", sa.BigInteger))
    op.add_column("bide_payments", sa.Column("dropped_at", sa.BigInteger))
    op.create_index("bide_payments_watch_at_ix", "bide_payments", ["watch_at"])
