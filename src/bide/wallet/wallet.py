"""One presence's wallet: its row, and the parts that every step of a payment works with."""

from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from bide.chain.networks import Network, network_named
from bide.chain.node import Node, default_rpc_url, node_at
from bide.chain.tokens import Tokens, listed_tokens
from bide.chain.transactions import Draft
from bide.clock import Clock
from bide.database import Database, Row
from bide.errors import InvalidRequest, NotFound
from bide.settings import Home
from bide.shapes.wallet import PaymentStatus
from bide.wallet.keystore import Keystore
from bide.wallet.ledger import OPEN, ROW, Ledger, Origin, Payment, Signed, Step
from bide.wallet.policy import Policy, parse_policy
from bide.wallet.standing import rules_in
from bide.wallet.tables import keys, wallets

FOLDER = "wallets"
"""Among a home's secrets: the passphrases of the stored keys."""
OWN = wallets.select().where(wallets.c.presence_id == sa.bindparam("presence"))
"""Selects a presence's wallet, if it has one."""
_LOCKED = OWN.with_for_update()
_KEYS = (
    sa.select(*(column for column in keys.c if column is not keys.c.keystore))
    .where(keys.c.presence_id == sa.bindparam("presence"))
    .order_by(keys.c.number)
)


@dataclass(frozen=True)
class State:
    network: Network
    rpc_url: str | None
    address: str
    policy: dict[str, Any] | None
    frozen: bool


@dataclass(frozen=True)
class SentCount:
    """An address's transactions, as the node counts them. A node may lag, so our own count is a floor."""

    sent: int = 0
    undone: int | None = None
    """Our own count, if the chain no longer has the transactions behind it."""


@dataclass(eq=False)
class Wallet:
    """It keeps nothing between calls: any number of these, in any number of workers, may act at once."""

    database: Database
    home: Home
    clock: Clock
    presence_id: str
    instructions: Callable[[], Iterable[str]]
    """Gives the standing instructions."""
    on_status: Callable[[Payment, PaymentStatus | None], object]
    """Called inside each write that gives a payment a new status, with the one that it had."""
    before_status: Callable[[Payment], object]
    """Called ahead of such a write by `change_alone`, for slow work. The change may then not be made."""

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.database, self.presence_id)

    @cached_property
    def keystore(self) -> Keystore:
        return Keystore(self.database, self.home.secrets / FOLDER, self.presence_id)

    def find(self, *, lock: bool = False) -> State | None:
        if (row := self.database.row(_LOCKED if lock else OWN, {"presence": self.presence_id})) is None:
            return None
        return State(network_named(row.network), row.rpc_url, row.address, row.policy, row.frozen)

    def state(self, *, lock: bool = False) -> State:
        if state := self.find(lock=lock):
            return state
        raise NotFound("This presence has no wallet.", "Make one with `bide wallet create`.")

    @contextmanager
    def locked(self) -> Generator[State]:
        """A write during which nothing else changes this wallet or its ledger. Ask no node inside it."""
        with self.database.write():
            yield self.state(lock=True)

    def update(self, **values: object) -> None:
        with self.locked():
            self.database.execute(
                wallets.update().where(wallets.c.presence_id == self.presence_id).values(values)
            )

    def policy(self, state: State) -> Policy | None:
        if state.policy is None:
            return None
        standing = tuple(rule for text in self.instructions() for rule in rules_in(text))
        return replace(parse_policy(state.policy, state.network), frozen=state.frozen, standing=standing)

    def node(self, state: State, patience: float | None = None) -> Node:
        return node_at(state.network, state.rpc_url or default_rpc_url(state.network, self.home), patience)

    def tokens(self, state: State) -> Tokens:
        return listed_tokens(self.database, self.presence_id, state.network)

    def key_rows(self) -> list[Row]:
        """Returns the keys' rows without their keystores, oldest first."""
        return [*self.database.rows(_KEYS, {"presence": self.presence_id})]

    def key_row(self, address: str) -> Row:
        return next(key for key in self.key_rows() if key.address == address)

    def update_key(self, address: str, **values: object) -> None:
        this = (keys.c.presence_id == self.presence_id) & (keys.c.address == address)
        self.database.execute(keys.update().where(this), values)

    def earlier(self, origin: Origin) -> Payment | None:
        """Returns the payment that this same request has made already, if any."""
        payment = self.ledger.first(ROW.ref == origin.ref) if origin.ref else None
        if payment and payment.digest != origin.digest:
            raise key_reused()
        return payment

    def sign(self, state: State, payment: Payment, step: Step, draft: Draft, nonce: int) -> Signed:
        """The caller holds the lock. It stores the result in that write, and sends it only afterwards."""
        hash, raw = self.keystore.sign_transaction(payment.sender, state.network.chain_id, nonce, draft)
        return Signed(
            payment_id=payment.id,
            step=step,
            nonce=nonce,
            draft=draft,
            hash=hash,
            raw=raw,
            signed_at=self.clock(),
        )

    def sign_next(self, state: State, payment: Payment, step: Step, draft: Draft, count: SentCount) -> Signed:
        """Signs with the sender's next nonce, and uses that up."""
        floor = self.key_row(payment.sender).next_nonce
        nonce = count.sent if floor == count.undone else max(count.sent, floor)
        signed = self.sign(state, payment, step, draft, nonce)
        self.update_key(
            payment.sender, next_nonce=nonce + 1, last_tx=signed.hash, last_tx_at=signed.signed_at
        )
        return signed

    def add(self, payment: Payment, signed: Signed | None = None) -> Payment:
        if payment.status not in OPEN:
            payment = replace(payment, settled_at=self.clock())
        self.ledger.add(payment)
        self.on_status(payment, None)
        if signed:
            self.ledger.add_signed(signed)
        return payment

    def change(self, payment: Payment, signed: Signed | None = None, /, **changes: Any) -> Payment:
        """Raises `Overtaken`, which undoes the caller's locked write, if the row has changed meanwhile."""
        status = changes.get("status", payment.status)
        if status != payment.status and status not in OPEN:
            changes["settled_at"] = self.clock()
        if (changed := self.ledger.change(payment, **changes)) is None:
            raise Overtaken
        if status != payment.status:
            self.on_status(changed, payment.status)
        if signed:
            self.ledger.add_signed(signed)
        return changed

    def change_alone(self, payment: Payment, **changes: Any) -> Payment:
        """Makes the change in a locked write of its own."""
        if "status" in changes:
            self.before_status(replace(payment, **changes | {"settled_at": self.clock()}))
        with self.locked():
            return self.change(payment, **changes)


class Overtaken(Exception):
    """Another thread or worker has moved the payment on."""


def key_reused() -> InvalidRequest:
    return InvalidRequest("This Idempotency-Key was used for another request.", "Give each request its own.")
