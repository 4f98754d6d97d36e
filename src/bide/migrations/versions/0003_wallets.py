"""Wallets, their encrypted keys, the ledger of payments, and the transactions signed for each."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _belongs(table: str, column: str = "presence_id", to: str = "bide_presences") -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{to}.id"], name=f"{table}_{column}_fk", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "bide_wallets",
        sa.Column("presence_id", sa.Text, nullable=False),
        sa.Column("network", sa.Text, nullable=False),
        sa.Column("rpc_url", sa.Text),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("policy", sa.JSON),
        sa.Column("frozen", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("presence_id", name="bide_wallets_pk"),
        _belongs("bide_wallets"),
    )
    op.create_table(
        "bide_wallet_keys",
        sa.Column("presence_id", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("keystore", sa.JSON, nullable=False),
        sa.Column("next_nonce", sa.BigInteger, nullable=False),
        sa.Column("last_tx", sa.Text),
        sa.Column("last_tx_at", sa.BigInteger),
        sa.Column("exported", sa.Boolean, nullable=False),
        sa.Column("ref", sa.Text),
        sa.PrimaryKeyConstraint("presence_id", "address", name="bide_wallet_keys_pk"),
        _belongs("bide_wallet_keys"),
    )
    op.create_table(
        "bide_payments",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("presence_id", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("sender", sa.Text, nullable=False),
        sa.Column("action", sa.JSON, nullable=False),
        sa.Column("terms", sa.JSON),
        sa.Column("purpose", sa.Text),
        sa.Column("rule", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("wei", sa.Text),
        sa.Column("usdc", sa.Text),
        sa.Column("fee_bound", sa.Text, nullable=False),
        sa.Column("fee", sa.Text, nullable=False),
        sa.Column("received", sa.Text),
        sa.Column("step", sa.Text),
        sa.Column("tx", sa.Text),
        sa.Column("block", sa.BigInteger),
        sa.Column("signature", sa.Text),
        sa.Column("ref", sa.Text),
        sa.Column("digest", sa.Text),
        sa.Column("root_id", sa.Text),
        sa.Column("turn_id", sa.Text),
        sa.Column("intent_id", sa.Text),
        sa.Column("permission_id", sa.Text),
        sa.Column("resume_scopes", sa.JSON),
        sa.Column("announce", sa.Boolean, nullable=False),
        sa.Column("approved", sa.Boolean),
        sa.Column("answer_ref", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.BigInteger),
        sa.Column("missed_at", sa.BigInteger),
        sa.Column("settled_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("position", name="bide_payments_pk"),
        sa.UniqueConstraint("id", name="bide_payments_id_uq"),
        sa.UniqueConstraint("presence_id", "ref", name="bide_payments_presence_id_ref_uq"),
        sa.UniqueConstraint("presence_id", "answer_ref", name="bide_payments_presence_id_answer_ref_uq"),
        _belongs("bide_payments"),
        sa.Index("bide_payments_presence_id_permission_id_ix", "presence_id", "permission_id"),
        sa.Index("bide_payments_status_presence_id_settled_at_ix", "status", "presence_id", "settled_at"),
        sa.Index("bide_payments_presence_id_position_ix", "presence_id", "position"),
        sa.Index(
            "bide_payments_presence_id_intent_id_kind_position_ix",
            "presence_id",
            "intent_id",
            "kind",
            "position",
        ),
    )
    op.create_table(
        "bide_transactions",
        sa.Column("payment_id", sa.Text, nullable=False),
        sa.Column("step", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("cancels", sa.Boolean, nullable=False),
        sa.Column("nonce", sa.BigInteger, nullable=False),
        sa.Column("draft", sa.JSON, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("raw", sa.Text, nullable=False),
        sa.Column("signed_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("payment_id", "step", "attempt", name="bide_transactions_pk"),
        _belongs("bide_transactions", "payment_id", "bide_payments"),
    )
