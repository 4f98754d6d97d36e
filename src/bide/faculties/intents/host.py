"""A presence with its wallet, chain and space, as its intents see it."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from bide.chain.networks import BASE
from bide.chain.node import Node
from bide.channels.store import ChannelStore
from bide.errors import ChainFailed, InvalidRequest, NotFound
from bide.faculties.chain import Chains
from bide.faculties.space import Spaces
from bide.faculties.wallet import Payments
from bide.faculties.web.faculty import Web
from bide.faculties.web.urls import parse, shown
from bide.intents.schedules import duration
from bide.intents.store import Intent, Store
from bide.intents.watches import Subject, Watch
from bide.memory import Note, Tier
from bide.memory.store.tables import scopes
from bide.presence.presence import Presence
from bide.push import Outbox
from bide.service import starts_at_boot
from bide.settings import Home
from bide.shapes.wallet import Outcome, PermissionInfo
from bide.wallet import holds
from bide.wallet.descriptions import outcome
from bide.wallet.ledger import Origin
from bide.wallet.requests import understood
from bide.wallet.rules import Verdict
from bide.wallet.spending import spend
from bide.wallet.wallet import Wallet


@dataclass(frozen=True)
class Host:
    """`read`, `ask_permission` and `spend` are slow: never call them in a write."""

    presence: Presence
    store: Store
    home: Home
    payments: Payments
    chains: Chains
    spaces: Spaces
    web: Web

    @property
    def id(self) -> str:
        return self.presence.id

    @property
    def wallet(self) -> Wallet:
        return self.payments.wallet(self.presence)

    @property
    def silent(self) -> bool:
        return self.presence.profile.preferences.initiative == "silent"

    def now(self) -> datetime:
        return self.presence.clock()

    def timezone(self) -> str:
        return self.presence.memory.settings.timezone

    def warnings(self, intent: Intent) -> list[str]:
        """Lists what could keep a new intent from running, or its messages from arriving."""
        database = self.store.database
        has_push = ChannelStore(database).paired(self.id) or Outbox(database).of(self.id)
        warnings = {
            "Nothing starts bide after a reboot: run `bide service install`.": not starts_at_boot(self.home),
            "No push is set, so messages wait for your next visit: `bide push add` sets one.": not has_push,
            "With initiative set to silent, its thoughts go only to the run log.": (
                self.silent and intent.plan.think and not intent.plan.watch
            ),
        }
        return [warning for warning, applies in warnings.items() if applies]

    @contextmanager
    def write(self) -> Generator[None]:
        """Opens a write in which nobody else changes this presence's intents.

        Other writes lock the wallet, the memory and the events in that order. With the first two taken
        here, the steps inside may come in any order and cannot deadlock.
        """
        with self.presence.locked():
            if not self.store.database.is_sqlite:
                self.wallet.find(lock=True)
                self.store.database.row(scopes.select().where(scopes.c.scope == self.id).with_for_update())
            yield

    @contextmanager
    def changing(self, intent_id: str) -> Generator[Intent]:
        with self.write(), self.store.changing(intent_id) as intent:
            yield intent

    def tell(self, text: str, cause: str, id: str | None = None, sources: Sequence[str] = ()) -> None:
        self.presence.tell(text, cause, id=id, payload={"sources": sources} if sources else None)

    def sources(self, intent: Intent) -> list[str]:
        """Says where its check gets outside text from, if it can get any."""
        if page := intent.plan.page:
            return [shown(parse(page.url))]
        networked = intent.plan.script and self.spaces.rules(self.id).get()[0]
        return ["an intent's script that uses the network"] if networked else []

    def announce(self, intent_id: str, change: str) -> None:
        self.presence.events.append(self.id, [("intent", {"id": intent_id, "change": change})])

    # Memory

    def keep(self, intent_id: str, key: str) -> str | None:
        """Keeps the note from fading, and returns its text, or None if it has been forgotten."""
        try:
            return self.presence.memory.keep(key, needed_by=intent_id).content
        except NotFound:
            return None

    def note(self, key: str) -> Note | None:
        try:
            note = self.presence.memory.get(key)
        except NotFound:
            return None
        return None if note.tier == Tier.FADED else note

    def threshold(self, watch: Watch) -> Watch:
        """Returns the watch with the number that its note holds now, if it reads one."""
        if not (key := watch.note):
            return watch
        if (note := self.note(key)) is None:
            fix = "Add it with `bide memory add`, or give the watch a number."
            raise NotFound(f"No note has the key {key!r}, which the watch reads.", fix, value=key)
        return watch.with_threshold_from(note.content)

    def release(self, intent_id: str) -> None:
        self.presence.memory.release(intent_id)

    # Chain and wallet

    def node(self, network: str) -> str:
        """Returns `NETWORK:DIGEST` of the node that its watches ask. "" stands for the wallet's network."""
        node = self._node(network)
        return f"{node.network.name}:{node.digest}"

    def read(self, subject: Subject, network: str) -> Decimal:
        def view(name: str, **params: str | None) -> Any:
            given = {key: value for key, value in params.items() if value}
            return self.chains.read(
                self.presence, name, {**given, "network": self._node(network).network.name}
            )

        if subject.kind == "price":
            value = view("pools", pair=f"{subject.token}-{subject.quote}")["price"]
        elif subject.kind == "balance":
            value = view("tokens", address=subject.address, token=subject.token)["tokens"][0]["balance"]
        else:
            value = view("positions", address=subject.address, keep="false")["total_usd"]
        if value == "unknown":
            raise ChainFailed(f"The chain does not show the {subject} just now.", "See `bide chain`.")
        return Decimal(value)

    def ask_permission(self, intent: Intent, ref: str, turn_id: str | None) -> Outcome:
        """Makes a dry run, and once for each `ref` a hold, which ends any earlier permission."""
        plan, ref = intent.plan, f"permission {intent.id} {ref}"
        origin = Origin(source="intent", ref=ref, turn_id=turn_id, intent_id=intent.id)
        request, every = understood(plan.spending), duration(plan.gap)
        hold = holds.ask_permission(
            self.wallet, request, origin, name=plan.name, every=every, total=plan.total
        )
        return outcome(hold)

    def permission(self, intent_id: str) -> PermissionInfo | None:
        return holds.permission_info(self.wallet, intent_id)

    def withdraw_permission(self, intent_id: str) -> None:
        holds.withdraw_permission(self.wallet, intent_id)

    def spend(self, do: str, intent_id: str, run_id: str, hold: str | None) -> Outcome:
        """Once for each run and action. `hold` is a reason to ask the owner even within the permission."""
        wallet, origin = self.wallet, Origin(source="intent", root_id=run_id, intent_id=intent_id)
        caution = Verdict("hold", "late", hold) if hold else None
        return outcome(self.payments.settled(wallet, spend(wallet, understood(do), origin, caution)))

    def _node(self, network: str) -> Node:
        try:
            return self.chains.node(self.presence, network or None)
        except InvalidRequest:
            if network:
                raise
            # With no wallet and no devnet, a price is Base's.
            return self.chains.node(self.presence, BASE.name)
