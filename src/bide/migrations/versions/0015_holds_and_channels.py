"""Holds, chat apps, watched payments, the cost of usage, and the keys and exact spends of intents."""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

from bide.database import presence_column

revision = "0015"
down_revision = "0007"

# These are the forms that were read when the intents were stored, in the order in which they were tried.
_AMOUNT = r"(?P<amount>(?:\$ ?)?(?=\S*\d)\S+(?: (?!to\b|for\b|into\b)\S+)?)"
_TOKEN = r"(?P<to>[\w.$-]+?)"
_SLIPPAGE = (
    r"(?:,? \(?(?:with |at )?(?:an? )?(?:max(?:imum|\.)? |at most |up to |no more than )?"
    r"(?:(?P<slippage>\S+(?: ?%)?) (?:max(?:imum)? )?slippage"
    r"|slippage:? (?:of )?(?P<after>[^\s)]+(?: ?%)?))\)?)?"
)
_PURPOSE = r"(?:,? for (?P<purpose>.{1,200}))?"
_FORMS = (
    ("send", rf"(?:send|transfer|pay) {_AMOUNT} to (?P<to>.+?){_PURPOSE}"),
    ("send", rf"(?:send|pay) (?P<to>0x\w+|\D+?) {_AMOUNT}{_PURPOSE}"),
    ("swap", rf"(?:swap|convert|exchange|trade|sell) {_AMOUNT} (?:to|for|into) {_TOKEN}{_SLIPPAGE}"),
    ("swap", rf"buy {_TOKEN} with {_AMOUNT}{_SLIPPAGE}"),
)


def upgrade() -> None:
    op.create_table(
        "bide_holds",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        presence_column(),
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
        sa.Index(None, "presence_id", "status"),
    )
    op.create_table(
        "bide_channels",
        sa.Column("id", sa.Text, primary_key=True),
        presence_column(),
        sa.Column("app", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("login", sa.Text, nullable=False),
        sa.Column("may_act", sa.Boolean, nullable=False),
        sa.Column("may_confirm", sa.Boolean, nullable=False),
        sa.Column("code", sa.Text, nullable=False),
        sa.Column("code_until", sa.BigInteger, nullable=False),
        sa.Column("chat", sa.Text),
        sa.Column("owner", sa.Text),
        sa.Column("owner_name", sa.Text),
        sa.Column("stopped", sa.Text),
        sa.Column("problems", sa.JSON, nullable=False),
        sa.Column("lease", sa.Integer, nullable=False),
        sa.Column("cursor", sa.Text, nullable=False),
        sa.Column("last_event", sa.BigInteger, nullable=False),
        sa.Column("parts_sent", sa.Integer, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.UniqueConstraint("app", "account"),
    )
    op.add_column("bide_payments", sa.Column("mined", sa.JSON))
    op.add_column("bide_payments", sa.Column("watch_at", sa.BigInteger))
    op.add_column("bide_payments", sa.Column("dropped_at", sa.BigInteger))
    op.create_index("bide_payments_watch_at_ix", "bide_payments", ["watch_at"])
    op.add_column("bide_stimuli", sa.Column("key_id", sa.Text))
    op.add_column("bide_intents", sa.Column("key_ids", sa.JSON, nullable=False, server_default="{}"))
    for name in ("cached_tokens", "priced_calls", "nanodollars"):
        op.add_column("bide_usage", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    _make_spends_exact()


def _make_spends_exact() -> None:
    """Rewrites what stored intents spend into the exact forms, which are all that the wallet now reads."""
    intents = sa.table("bide_intents", sa.column("id", sa.Text), sa.column("plan", sa.JSON))
    connection = op.get_bind()
    for id, stored in connection.execute(intents.select()).all():
        plan: dict[str, Any] = stored
        exact = {name: _exact(plan[name]) for name in ("spend", "may_spend") if plan.get(name)}
        if plan | exact != plan:
            connection.execute(intents.update().where(intents.c.id == id).values(plan=plan | exact))


def _exact(text: str) -> str:
    words = re.sub(r"(?i)(?:,? (?:please|now|thanks)){0,2}$", "", " ".join(text.split()).rstrip(".!? "))
    for verb, form in _FORMS:
        if found := re.fullmatch(rf"(?:(?:can|could|would|will) you )?(?:please,? )?{form}", words, re.I):
            parts = found.groupdict()
            amount = re.sub(r"^\$ ", "$", parts["amount"])
            slippage = (parts.get("slippage") or parts.get("after") or "").replace(" ", "")
            purpose = (parts.get("purpose") or "").replace("?", "")
            rest = f", max {slippage} slippage" if slippage else f" for {purpose}" if purpose else ""
            return f"{verb} {amount} to {parts['to']}{rest}"
    return text
