"""Holds of other kinds than payments."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "bide_holds",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("presence_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("items", sa.JSON, nullable=False),
        sa.Column("choices", sa.JSON, nullable=False),
        sa.Column("work", sa.JSON),
        sa.Column("turn_id", sa.Text),
        sa.Column("announce", sa.Boolean, nullable=False),
        sa.Column("answer_ref", sa.Text),
        sa.Column("result", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("position", name="bide_holds_pk"),
        sa.UniqueConstraint("id", name="bide_holds_id_uq"),
        sa.ForeignKeyConstraint(
            ["presence_id"], ["bide_presences.id"], name="bide_holds_presence_id_fk", ondelete="CASCADE"
        ),
    )
    op.create_index("bide_holds_presence_id_status_ix", "bide_holds", ["presence_id", "status"])
