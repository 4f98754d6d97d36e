"""Every payment that was asked for, and what became of it. Held and pending rows are the reservations."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from bide.chain.amounts import Amount
from bide.chain.transactions import Draft
from bide.database import Database, Row
from bide.errors import NotFound
from bide.shapes import Scope
from bide.shapes.wallet import PaymentKind, PaymentStatus, Source
from bide.wallet.actions import DAY, Action, Spend, Worth, amount_from_json, amount_to_json
from bide.wallet.tables import payments, transactions

ROW = payments.c
OPEN: tuple[PaymentStatus, ...] = ("held", "pending")
MISSING = "missing"
"""The rule of a payment that failed with no proof that it moved nothing. It still counts as spent."""
UNSENT: tuple[PaymentStatus, ...] = ("refused", "denied", "expired", "void")

Step = Literal["approve", "act", "revoke"]
"""A swap of a token first gives the router its allowance, and takes that back if it then does not trade."""


@dataclass(frozen=True, kw_only=True)
class Signed:
    """All attempts at one step share a nonce, so that at most one of them is mined."""

    payment_id: str
    step: Step
    attempt: int = 0
    cancels: bool = False
    """It does nothing but use up the nonce."""
    nonce: int
    draft: Draft
    hash: str
    raw: str
    signed_at: datetime


@dataclass(frozen=True)
class Terms:
    """These limit an intent's permission, whose action is the most for one run."""

    name: str
    total: Amount
    every: timedelta


@dataclass(frozen=True)
class Mined:
    """The receipt that settled a payment."""

    hash: str
    block: int
    block_hash: str
    ok: bool
    fee: int
    gave_up: bool = False
    """The payment had failed when its block was dropped. The owner may have paid another way since."""


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Who asks, and on what occasion. A model chooses none of this."""

    source: Source
    ref: str | None = None
    """A second request with the same one gets the first's result."""
    digest: str | None = None
    """Of the request, when `ref` is an idempotency key."""
    root_id: str | None = None
    """The message or run that it serves. Identical requests under one root are one payment."""
    turn_id: str | None = None
    """The owner's message that raised it."""
    intent_id: str | None = None
    resume_scopes: Sequence[Scope] | None = None
    """Those with which the presence goes on after a yes. None if there is no plan to go on with."""
    announce: bool = False
    """Nobody who waits for its result will pass that on to the owner."""


@dataclass(frozen=True, kw_only=True)
class Payment(Origin):
    id: str = field(default_factory=lambda: f"pay_{secrets.token_hex(6)}")
    version: int = 0
    """Rises with each change, so that a worker who read an older row can change nothing."""
    status: PaymentStatus
    sender: str
    action: Action
    terms: Terms | None = None
    purpose: str | None = None
    rule: str | None = None
    reason: str | None = None
    wei: int | None = 0
    usdc: int | None = 0
    fee_bound: int = 0
    fee: int = 0
    received: int | None = None
    step: Step | None = None
    tx: str | None = None
    block: int | None = None
    signature: str | None = None
    permission_id: str | None = None
    approved: bool | None = None
    answer_ref: str | None = None
    created_at: datetime
    expires_at: datetime | None = None
    missed_at: datetime | None = None
    """When the node first seemed to lag: it gave no receipt for a used nonce, or refused an allowed swap."""
    settled_at: datetime | None = None
    mined: Mined | None = None
    watch_at: datetime | None = None
    """When its block is next looked up. None once that is final."""
    dropped_at: datetime | None = None
    """When the chain last dropped it."""

    @property
    def kind(self) -> PaymentKind:
        return "permission" if self.terms else self.action.kind

    @property
    def counts(self) -> bool:
        """Whether its amount has left the wallet, or still may."""
        return self.status in (*OPEN, "done") or self.rule == MISSING


class Ledger:
    """Holds one presence's payments. Whoever writes to it holds the wallet's lock."""

    def __init__(self, database: Database, presence_id: str) -> None:
        self._database = database
        self._presence_id = presence_id

    def add(self, payment: Payment) -> None:
        row = {**_stored(vars(payment)), "presence_id": self._presence_id, "kind": payment.kind}
        self._database.execute(payments.insert(), row)

    def change(self, payment: Payment, **changes: Any) -> Payment | None:
        """Returns None, and changes nothing, if the row has changed since it was read."""
        changes["version"] = payment.version + 1
        unchanged = payments.update().where(ROW.id == payment.id, ROW.version == payment.version)
        changed = self._database.execute(unchanged, _stored(changes))
        return replace(payment, **changes) if changed else None

    def get(self, id: str) -> Payment:
        if payment := self.first(ROW.id == id):
            return payment
        raise NotFound("No payment or hold has that id.", "`bide confirm` lists the holds.", value=id[:100])

    def first(self, *conditions: sa.ColumnElement[bool]) -> Payment | None:
        return next(iter(self.where(*conditions)), None)

    def where(self, *conditions: sa.ColumnElement[bool]) -> list[Payment]:
        """Oldest first."""
        return self._select(_MINE.where(*conditions))

    def with_status(self, status: PaymentStatus) -> list[Payment]:
        return self._select(_UNSETTLED, status=status)

    def pending(self, sender: str | None = None) -> list[Payment]:
        return [payment for payment in self.with_status("pending") if sender in (None, payment.sender)]

    def watched(self, sender: str | None = None) -> list[Payment]:
        """Returns the payments that are mined and not final."""
        return [payment for payment in self._select(_WATCHED) if sender in (None, payment.sender)]

    def latest(
        self, limit: int, *conditions: sa.ColumnElement[bool], before: str | None = None
    ) -> list[Payment]:
        """Newest first."""
        query = _MINE.where(*conditions).order_by(ROW.position.desc()).limit(limit)
        with self._database.read() as connection:
            if before is not None:
                position = connection.scalar(sa.select(ROW.position).where(ROW.id == self.get(before).id))
                query = query.where(ROW.position < position)
            return [_payment(row) for row in connection.execute(query, {"presence": self._presence_id})]

    def spent(self, now: datetime, *, but: str | None = None, days: int = 1) -> list[Spend]:
        """Returns what counts against the caps. The owner's own withdrawals do not."""
        rows = self._database.rows(_SPENT, {"presence": self._presence_id, "since": now - days * DAY})
        return [
            Spend(
                id=id,
                kind=kind,
                worth=Worth(wei, usdc) if status != "failed" or rule == MISSING else Worth(),
                fee=max(fee, fee_bound) if at is None else fee,
                at=at,
                unasked=source == "model" and status != "held" and not (approved or permission),
            )
            for id, kind, status, rule, wei, usdc, fee, fee_bound, at, source, approved, permission in rows
            if id != but
        ]

    def add_signed(self, signed: Signed) -> None:
        self._database.execute(transactions.insert(), {**vars(signed), "draft": signed.draft.to_json()})

    def attempts(self, payment: Payment, step: Step | None = None) -> list[Signed]:
        """Returns what was signed for that step, or else for the present one, newest first."""
        this = (transactions.c.payment_id == payment.id) & (transactions.c.step == (step or payment.step))
        query = transactions.select().where(this).order_by(transactions.c.attempt.desc())
        with self._database.read(single=True) as connection:
            rows = connection.execute(query).mappings()
            return [Signed(**dict[str, Any](row, draft=Draft.from_json(row["draft"]))) for row in rows]

    def _select(self, query: sa.Executable, **values: object) -> list[Payment]:
        rows = self._database.rows(query, {"presence": self._presence_id, **values})
        # Asked to sort, SQLite would go through the whole ledger in order.
        return [_payment(row) for row in sorted(rows, key=lambda row: row.position)]


def presences_due() -> sa.CompoundSelect[Any]:
    """Selects those that have a transaction to follow, a block to look up or a hold to expire by `now`."""
    whose = sa.select(ROW.presence_id)
    due = ROW.status.in_(OPEN) & ((ROW.status == "pending") | (ROW.expires_at <= sa.bindparam("now")))
    return sa.union(whose.where(due), whose.where(ROW.watch_at <= sa.bindparam("now")))


def count_all(database: Database, status: PaymentStatus) -> int:
    return database.scalar(sa.select(sa.func.count()).where(ROW.status == status))


def was_signed(database: Database, digits: str) -> bool:
    """Says whether these 64 hex digits are the hash of a transaction that any wallet here has signed."""
    return bool(database.scalar(sa.select(sa.exists().where(transactions.c.hash == f"0x{digits}"))))


def prune_refusals(database: Database, before: datetime) -> None:
    """A refusal costs nothing to bring about, so these alone are not kept for good."""
    database.execute(payments.delete().where(ROW.status == "refused", ROW.settled_at < before))


_MINE = payments.select().where(ROW.presence_id == sa.bindparam("presence"))
_UNSETTLED = _MINE.where(ROW.status == sa.bindparam("status"), ROW.settled_at.is_(None))
_COUNTED = sa.select(
    *(ROW.id, ROW.kind, ROW.status, ROW.rule, ROW.wei, ROW.usdc, ROW.fee, ROW.fee_bound, ROW.settled_at),
    *(ROW.source, ROW.approved, ROW.permission_id),
).where(ROW.presence_id == sa.bindparam("presence"), ROW.source != "owner", ROW.kind != "permission")
_SPENT = sa.union_all(
    _COUNTED.where(ROW.status.in_(OPEN), ROW.settled_at.is_(None)),
    _COUNTED.where(ROW.status.in_(("done", "failed")), ROW.settled_at >= sa.bindparam("since")),
)
# The concatenation keeps SQLite from going through the presence's whole ledger by that index.
_WATCHED = payments.select().where(
    ROW.watch_at > datetime.fromtimestamp(0, UTC), ROW.presence_id + "" == sa.bindparam("presence")
)
_FIELDS = [each.name for each in fields(Payment)]


def _stored(values: dict[str, Any]) -> dict[str, Any]:
    row = dict(values)
    if action := row.get("action"):
        row["action"] = action.to_json()
    if terms := row.get("terms"):
        row["terms"] = [terms.name, amount_to_json(terms.total), terms.every.total_seconds()]
    if mined := row.get("mined"):
        row["mined"] = vars(mined)
    return row


def _payment(row: Row) -> Payment:
    values = {name: getattr(row, name) for name in _FIELDS}
    if terms := values["terms"]:
        values["terms"] = Terms(terms[0], amount_from_json(terms[1]), timedelta(seconds=terms[2]))
    values["mined"] = values["mined"] and Mined(**values["mined"])
    values["action"] = Action.from_json(values["action"])
    return Payment(**values)
