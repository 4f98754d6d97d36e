"""A presence with its wallet, chain and space, as its intents see it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import takewhile
from typing import Any

from bide.chain.networks import BASE
from bide.chain.node import Node
from bide.channels.store import ChannelStore
from bide.database import Database
from bide.errors import ChainFailed, InvalidRequest, NotFound
from bide.faculties.chain import Chains
from bide.faculties.space import OF_CODE, Spaces
from bide.faculties.wallet import Payments
from bide.faculties.web.faculty import Web
from bide.faculties.web.urls import parse, shown
from bide.intents.schedules import duration
from bide.intents.store import Intent
from bide.intents.watches import Subject
from bide.memory import Note, Tier, Turn
from bide.presence.presence import LoadPresence, Presence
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
from bide.work.events import Events
from bide.work.inbox import Inbox
from bide.work.tables import keys

RELIED_ON = 3
"""Of the notes that a script recalls, the best so many count as read. The rest are loose matches."""


@dataclass(frozen=True)
class ScriptEnd:
    output: str
    state: dict[str, Any]
    failure: str | None


@dataclass
class Host:
    """`read`, `ask_permission`, `spend` and `run_script` are slow: never call them in a write."""

    home: Home
    database: Database
    inbox: Inbox
    events: Events
    load_presence: LoadPresence
    payments: Payments
    chains: Chains
    spaces: Spaces
    web: Web
    id: str

    @cached_property
    def presence(self) -> Presence:
        return self.load_presence(self.id)

    @property
    def wallet(self) -> Wallet:
        return self.payments.wallet(self.presence)

    @property
    def silent(self) -> bool:
        return self.presence.profile.preferences.initiative == "silent"

    def timezone(self) -> str:
        return self.presence.memory.settings.timezone

    def warnings(self, intent: Intent) -> list[str]:
        """Lists what could keep a new intent from running, or its messages from arriving."""
        paired = ChannelStore(self.database).paired(self.id)
        has_push = paired or Outbox(self.database).of(self.id)
        warnings = {
            "Nothing starts bide after a reboot: run `bide service install`.": not starts_at_boot(self.home),
            "No push is set, so messages wait for your next visit: `bide push add` sets one.": not has_push,
            "With initiative set to silent, its thoughts go only to the run log.": (
                self.silent and intent.plan.think and not intent.plan.watch
            ),
        }
        return [warning for warning, applies in warnings.items() if applies]

    def write(self) -> AbstractContextManager[object]:
        """Opens a write in which nobody else changes this presence's intents."""
        return self.inbox.exclusively(self.id)

    def has_key(self, key_id: str) -> bool:
        return self.database.row(keys.select().where(keys.c.id == key_id)) is not None

    def tell(self, text: str, cause: str, id: str | None = None, sources: Sequence[str] = ()) -> None:
        self.presence.tell(text, cause, id=id, payload={"sources": sources} if sources else None)

    def sources(self, intent: Intent) -> list[str]:
        """Says where its check gets outside text from, if it can get any."""
        if page := intent.plan.page:
            return [shown(parse(page.url))]
        networked = intent.plan.script and self.spaces.rules(self.id).get()[0]
        return ["an intent's script that uses the network"] if networked else []

    def said_since(self, message_id: str) -> list[Turn]:
        """Returns what the presence said between the owner's previous message and this one, latest first."""
        turns = (turn for turn in reversed(self.presence.memory.thread.page()) if turn.id != message_id)
        return [*takewhile(lambda turn: turn.role != "user", turns)]

    def announce(self, intent_id: str, change: str) -> None:
        self.events.append(self.id, [("intent", {"id": intent_id, "change": change})])

    def rouse(self, intent: Intent, run_id: str) -> None:
        acts = bool(intent.plan.may_spend)
        self.presence.rouse("wakeup", run_id, scopes=intent.scopes, allow_act=acts, intent_id=intent.id)

    # Memory

    def keep(self, intent_id: str, key: str) -> str | None:
        """Keeps the note from fading, and returns its text, or None if it has been forgotten."""
        try:
            return self.presence.memory.keep(key, needed_by=intent_id).content
        except NotFound:
            return None

    def note(self, key: str) -> str | None:
        return found.content if (found := self._note(key)) else None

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

    # Space

    def run_script(
        self, intent: Intent, calls: Mapping[str, Callable[..., object]], reading: Callable[[str, str], None]
    ) -> ScriptEnd:
        """`reading` is given the key and the text of each note that the script relies on."""
        touched: list[str] = []
        usual = self.spaces.calls(self.presence, intent.scopes, touched)

        def reported(read: Callable[..., object]) -> Callable[..., object]:
            def call(**arguments: object) -> object:
                touched.clear()
                result = read(**arguments)
                notes = [note for note in map(self._note, touched) if note and note.origin not in OF_CODE]
                for note in notes[:RELIED_ON]:
                    reading(note.key, note.content)
                return result

            return call

        every = {**usual, **{name: reported(usual[name]) for name in ("recall", "note")}, **calls}
        end = self.spaces.run_script(self.presence, intent.plan.script, calls=every, state=intent.state)
        return ScriptEnd(end.stdout, {**end.state}, end.failure)

    def _node(self, network: str) -> Node:
        try:
            return self.chains.node(self.presence, network or None)
        except InvalidRequest:
            if network:
                raise
            # With no wallet and no devnet, a price is Base's.
            return self.chains.node(self.presence, BASE.name)

    def _note(self, key: str) -> Note | None:
        try:
            note = self.presence.memory.get(key)
        except NotFound:
            return None
        return None if note.tier == Tier.FADED else note
