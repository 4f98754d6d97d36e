"""Intents, their runs, and each presence's count of missed ones."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _belongs(table: str, column: str = "presence_id", to: str = "bide_presences") -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{to}.id"], name=f"{table}_{column}_fk", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "bide_intents",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("presence_id", sa.Text, nullable=False),
        sa.Column("folded_name", sa.Text, nullable=False),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("schedule", sa.JSON, nullable=False),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("scopes", sa.JSON, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("next_at", sa.BigInteger),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("edition", sa.Integer, nullable=False),
        sa.Column("state", sa.JSON, nullable=False),
        sa.Column("notes", sa.JSON, nullable=False),
        sa.Column("runs", sa.BigInteger, nullable=False),
        sa.Column("missed", sa.BigInteger, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("noticed", sa.Boolean, nullable=False),
        sa.Column("quiet", sa.BigInteger, nullable=False),
        sa.Column("quiet_detail", sa.Text, nullable=False),
        sa.Column("last_at", sa.BigInteger),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name="bide_intents_pk"),
        sa.UniqueConstraint("presence_id", "folded_name", name="bide_intents_presence_id_folded_name_uq"),
        _belongs("bide_intents"),
        sa.Index("bide_intents_status_next_at_ix", "status", "next_at"),
    )
    op.create_table(
        "bide_intent_runs",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("presence_id", sa.Text, nullable=False),
        sa.Column("intent_id", sa.Text, nullable=False),
        sa.Column("number", sa.BigInteger, nullable=False),
        sa.Column("edition", sa.Integer, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("count", sa.BigInteger, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="bide_intent_runs_pk"),
        _belongs("bide_intent_runs"),
        _belongs("bide_intent_runs", "intent_id", "bide_intents"),
        sa.Index("bide_intent_runs_intent_id_number_ix", "intent_id", "number"),
        sa.Index("bide_intent_runs_presence_id_at_ix", "presence_id", "at"),
        sa.Index("bide_intent_runs_status_ix", "status"),
    )
    op.create_table(
        "bide_intent_misses",
        sa.Column("presence_id", sa.Text, nullable=False),
        sa.Column("missed", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("presence_id", name="bide_intent_misses_pk"),
        _belongs("bide_intent_misses"),
    )
