"""Rewrites what stored intents spend into the exact forms, which are all that the wallet now reads."""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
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
