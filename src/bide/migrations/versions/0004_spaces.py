"""What the owner has set for each space, and the push services with what waits for them."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _belongs(table: str, column: str = "presence_id", to: str = "bide_presences") -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{to}.id"], name=f"{table}_{column}_fk", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "bide_spaces",
        sa.Column("presence_id", sa.Text, nullable=False),
        sa.Column("hosts", sa.JSON, nullable=False),
        sa.Column("limits", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("presence_id", name="bide_spaces_pk"),
        _belongs("bide_spaces"),
    )
    op.create_table(
        "bide_push_targets",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("presence_id", sa.Text, nullable=False),
        sa.Column("service", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("brief", sa.Boolean, nullable=False),
        sa.Column("last_event", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("sent_at", sa.BigInteger),
        sa.Column("error", sa.Text),
        sa.Column("reported", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="bide_push_targets_pk"),
        _belongs("bide_push_targets"),
    )
    op.create_index("bide_push_targets_presence_id_ix", "bide_push_targets", ["presence_id"])
    op.create_table(
        "bide_push_deliveries",
        sa.Column("target_id", sa.Text, nullable=False),
        sa.Column("event", sa.BigInteger, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False),
        sa.Column("in_hand", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("target_id", "event", name="bide_push_deliveries_pk"),
        _belongs("bide_push_deliveries", "target_id", "bide_push_targets"),
    )
