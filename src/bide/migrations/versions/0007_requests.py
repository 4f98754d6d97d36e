"""Requests that came with an idempotency key, and their sealed results."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "bide_requests",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("presence_id", sa.Text),
        sa.Column("worker", sa.Text, nullable=False),
        sa.Column("attempt", sa.Text, nullable=False),
        sa.Column("atomic", sa.Boolean, nullable=False),
        sa.Column("wordless", sa.Boolean, nullable=False),
        sa.Column("erased", sa.Boolean, nullable=False),
        sa.Column("digest", sa.Text),
        sa.Column("status", sa.Integer),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("sealed", sa.Text),
        sa.PrimaryKeyConstraint("id", name="bide_requests_pk"),
        sa.ForeignKeyConstraint(
            ["presence_id"], ["bide_presences.id"], name="bide_requests_presence_id_fk", ondelete="CASCADE"
        ),
    )
    op.create_index("bide_requests_presence_id_ix", "bide_requests", ["presence_id"])
