"""The wallet as a faculty: for the loop, for holds, for the HTTP API and for intents."""

import logging
import shutil
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any, ClassVar

from bide.clock import Clock
from bide.database import Database
from bide.errors import ChainFailed, Conflict, NotFound
from bide.faculties.wallet.chat import Chat, reading_tools, spending_tools
from bide.intents.store import Store, lateness
from bide.loop.listen import Cue
from bide.loop.outside import OUTSIDE_REASON
from bide.loop.tools import Occasion, Output, Tool
from bide.memory import ForgetPreview, Forgotten, Tier
from bide.memory.embedder import embed_ahead
from bide.memory.notes import FROM_OUTSIDE
from bide.presence.faculty import Faculty, Reading
from bide.presence.holds.faculty import Holds
from bide.presence.holds.kinds import Answer, By, Hold, Kind
from bide.presence.presence import PRESENCE, LoadPresence, Presence
from bide.settings import Home
from bide.shapes import Scope
from bide.shapes.holds import Item
from bide.shapes.wallet import Outcome, PaymentStatus
from bide.wallet import holds, lifecycle, receipts, status
from bide.wallet.descriptions import note_of, outcome, shown, summary, told
from bide.wallet.holds import Standing, expire
from bide.wallet.ledger import ROW, Payment, count_all, presences_due, prune_refusals
from bide.wallet.requests import VERBS, Request, parse
from bide.wallet.wallet import FOLDER, OWN, Wallet
from bide.work.engine import Engine
from bide.work.events import Event
from bide.work.inbox import Stimulus
from bide.work.lane import Due

FOLLOW_SECONDS = 2
REFUSALS_KEPT = timedelta(days=30)
_NO_WALLET = "You have no wallet, so you cannot pay, trade or sign. `bide wallet create` makes one."
_WORDY = ROW.purpose.is_not(None) | ROW.kind.in_(("sign", "permission")) | ROW.reason.contains(OUTSIDE_REASON)

log = logging.getLogger(__name__)


@dataclass(kw_only=True, eq=False)
class Payments(Faculty):
    rouses = "resume"
    events: ClassVar[Mapping[str, Scope]] = {"tx": "wallet:read"}

    home: Home
    database: Database
    clock: Clock
    engine: Engine
    load_presence: LoadPresence
    holds: Holds
    intents: Store
    on_permission: Callable[[Presence, str, Standing], object]
    """Called with the intent's id, inside the write that answers, expires or withdraws its permission."""

    def __post_init__(self) -> None:
        self.holds.kinds.append(PaymentHolds(self))
        self._lane = self.engine.lane("payments", self.follow, Due(presences_due(), FOLLOW_SECONDS))
        self._halted = threading.Event()

    def wallet(self, presence: Presence) -> Wallet:
        """Whether or not it has been made."""

        def instructions() -> list[str]:
            return [note.content for note in presence.memory.notes(Tier.STANDING)]

        on_status = partial(self._status_changed, presence)
        return Wallet(
            self.database, self.home, self.clock, presence.id, instructions, on_status, _embed_ahead
        )

    def has_wallet(self, presence: Presence) -> bool:
        """Every turn asks this, and a presence without one then pays for nothing more."""
        return self.database.row(OWN, {"presence": presence.id}) is not None

    def settled(self, wallet: Wallet, payment: Payment) -> Payment:
        """Waits a while for it. If it is still pending then, the owner will be told how it ends."""
        return receipts.wait(wallet, payment, self._halted.wait)

    def follow(self, presence_id: str) -> None:
        """Expires its holds, watches what is not final, and takes each pending payment a step further."""
        with suppress(NotFound):
            wallet = self.wallet(self.load_presence(presence_id))
            with wallet.locked():
                expire(wallet)
            try:
                receipts.advance_all(wallet)
            except (ChainFailed, Conflict) as error:
                log.debug("A pending payment has to wait. %s", error)

    def freeze(self, presence: Presence, frozen: bool) -> None:
        wallet = self.wallet(presence)
        wallet.update(frozen=frozen)
        if frozen and wallet.ledger.pending():
            self.database.after_commit(lambda: self._lane(presence.id))

    def is_exact(self, presence: Presence, do: str) -> bool:
        return self._chat(presence).exact_request(do) is not None

    # As a faculty

    def halt(self) -> None:
        self._halted.set()

    def tend(self) -> None:
        prune_refusals(self.database, self.clock() - REFUSALS_KEPT)

    def readings(self) -> Sequence[Reading]:
        pending = count_all(self.database, "pending")
        return [Reading("transactions_pending", "Payments that are signed and not mined", pending)]

    def tools(self, presence: Presence, occasion: Occasion) -> Sequence[Tool]:
        if not self.has_wallet(presence):
            return ()
        chat = self._chat(presence)

        def spend(request: Request, occasion: Occasion) -> Output:
            late = self._lateness(chat.root_of(occasion)) if occasion.intent_id else None
            return chat.propose(request, occasion, late)

        return [*reading_tools(chat.wallet), *(spending_tools(spend) if occasion.allow_act else ())]

    def briefing(self, presence: Presence, occasion: Occasion) -> Sequence[str]:
        if not occasion.may("wallet:read"):
            return ()
        if self.has_wallet(presence):
            return self._chat(presence).briefing(occasion)
        return [_NO_WALLET] if VERBS.search(occasion.message) and parse(occasion.message) else ()

    def reflex(self, presence: Presence, occasion: Occasion) -> Output | None:
        return self._chat(presence).reflex(occasion) if VERBS.search(occasion.message) else None

    def cue(self, presence: Presence, stimulus: Stimulus) -> Cue:
        payment = self.wallet(presence).ledger.get(stimulus.turn_id)
        root = payment.root_id or ""
        message = presence.memory.thread.get(root)
        task = self._errand(root) if payment.intent_id else message and message.text
        return Cue(
            text=f"The owner said yes to your hold, and has been told the result: {told(payment)}\n"
            + (f"It was part of this task: {task}\n" if task else "")
            + "Go on with whatever is left of the task, without repeating that action. "
            "If nothing is left, say so in a few words."
        )

    def worded(self, presence: Presence, event: Event) -> dict[str, Any] | None:
        if (payment := self.wallet(presence).ledger.first(ROW.id == event.data["id"])) is None:
            return None
        info = shown(payment)
        facts = {name: info[name] for name in ("id", "block", "status", "text", "intent_id")}
        return {"hash": info["tx"], "intent": info["summary"], **facts}

    def summary(self, presence: Presence) -> Mapping[str, Any]:
        return {"wallet": status.summary(self.wallet(presence))}

    def quoting(self, presence: Presence, preview: ForgetPreview) -> Sequence[Item]:
        return [
            {
                "label": "Words in the ledger, where the payment stays",
                "text": payment.purpose or summary(payment),
            }
            for payment in self.wallet(presence).ledger.where(_WORDY)
            if _scrubbed(payment, preview)
        ]

    def forgotten(self, presence: Presence, forgotten: Forgotten) -> None:
        wallet = self.wallet(presence)
        if any(_scrubbed(payment, forgotten) for payment in wallet.ledger.where(_WORDY)):
            with wallet.locked():
                for payment in wallet.ledger.where(_WORDY):
                    if changes := _scrubbed(payment, forgotten):
                        wallet.change(payment, **changes)

    def check_deletion(self, presence: Presence, *, force: bool) -> None:
        if not force:
            lifecycle.check_empty(self.wallet(presence))

    def deleted(self, presence_id: str) -> None:
        shutil.rmtree(self.home.secrets / FOLDER / presence_id, ignore_errors=True)

    def _chat(self, presence: Presence) -> Chat:
        wallet = self.wallet(presence)
        return Chat(presence, wallet, self.holds, partial(self.settled, wallet))

    def _status_changed(self, presence: Presence, payment: Payment, was: PaymentStatus | None) -> None:
        _report(presence, payment, was)
        if payment.terms and payment.intent_id and was:
            self.on_permission(presence, payment.intent_id, holds.STANDINGS[payment.status])

    def _lateness(self, run_id: str) -> str | None:
        """Returns why what the model spends in this run of an intent has to be held, if it has."""
        if (run := self.intents.run(run_id)) and (intent := self.intents.get(run.intent_id)):
            return lateness(intent, run, self.clock())
        return None

    def _errand(self, run_id: str) -> str | None:
        """Returns what this run of an intent set the model to do."""
        run = self.intents.run(run_id)
        return intent.plan.think if run and (intent := self.intents.get(run.intent_id)) else None


def _scrubbed(payment: Payment, forgotten: Forgotten | ForgetPreview) -> dict[str, Any]:
    """The changes that take the forgotten words out. What moved, and where to, stays in the ledger."""
    changes: dict[str, Any] = {}
    if payment.purpose and (purpose := forgotten.scrub(payment.purpose)) != payment.purpose:
        changes["purpose"] = purpose or None
    if (
        payment.reason
        and OUTSIDE_REASON in payment.reason
        and forgotten.scrub(payment.reason) != payment.reason
    ):
        changes["reason"] = f"{OUTSIDE_REASON}."
    if payment.terms and (name := forgotten.scrub(payment.terms.name)) != payment.terms.name:
        changes["terms"] = replace(payment.terms, name=name)
    if (message := payment.action.message) and (left := forgotten.scrub(message)) != message:
        changes |= {"action": replace(payment.action, message=left), "signature": None}
        if payment.status == "held":
            changes |= {"status": "void", "reason": "Part of its text was forgotten.", "announce": False}
    return changes


class PaymentHolds(Kind):
    """Held payments and permissions, as a kind of hold."""

    seen_with = "wallet:read"
    answered_with = "wallet:confirm"

    def __init__(self, payments: Payments) -> None:
        self._payments = payments

    def open(self, presence: Presence) -> Sequence[Hold]:
        if not self._payments.has_wallet(presence):
            return ()
        return [*map(self._hold, holds.open_holds(self._payments.wallet(presence)))]

    def find(self, presence: Presence, by: By, value: str) -> Hold | None:
        unanswered = [ROW.status.in_(("held", "expired"))] if by == "turn_id" else []
        payment = self._payments.wallet(presence).ledger.first(ROW[by] == value, *unanswered)
        return payment and self._hold(payment)

    def answer(self, presence: Presence, id: str, answer: Answer) -> Outcome:
        wallet = self._payments.wallet(presence)
        payment = holds.answer(
            wallet, id, approve=answer.approve, ref=answer.ref, announce=not answer.in_chat
        )
        return outcome(self._payments.settled(wallet, payment))

    def count_open(self) -> int:
        return count_all(self._payments.database, "held")

    def _hold(self, payment: Payment) -> Hold:
        return Hold(
            kind=self,
            info=shown(payment),
            scope=self.answered_with,
            created_at=payment.created_at,
            turn_id=payment.turn_id,
            spends=payment.terms is None,
        )


def _note(payment: Payment) -> str | None:
    """Returns what memory keeps of a payment that has just got its status, if anything."""
    ended = payment.status == "done" or (payment.status == "failed" and payment.dropped_at)
    if not (ended and payment.tx) or payment.source == "owner":
        return None
    # The yes was to the payment, and not to a note of words that a stranger may have chosen.
    return note_of(replace(payment, purpose=None) if FROM_OUTSIDE in (payment.purpose or "") else payment)


def _embed_ahead(payment: Payment) -> None:
    """Keeps the model out of the write in which `_report` stores these words. On SQLite all wait for that."""
    embed_ahead(_note(payment) or "")
    if payment.announce:
        embed_ahead(told(payment))


def _report(presence: Presence, payment: Payment, was: PaymentStatus | None) -> None:
    """Writes what follows from a change of status. It commits with the change, so it happens once."""
    status, ended = payment.status, payment.status in ("done", "failed")
    # Rotating or emptying the wallet leaves the thread as it was, unless it fails.
    by_owner = payment.source == "owner"
    # Memory is written before the events, the order in which every other write locks the two.
    if note := _note(payment):
        # An intent's routine payments share one note.
        key = f"payment.{payment.intent_id or payment.id}"
        presence.memory.add(note, "episodic", 0.3, ["payment"], key=key, origin=PRESENCE)
    if status == "held" and payment.turn_id is None:
        presence.tell(told(payment), "hold", id=f"{payment.id}-held")
    elif payment.announce and payment.dropped_at:
        presence.tell(told(payment), "payment", id=f"{payment.id}-{payment.version}")
    elif payment.announce and status not in ("held", "pending") and not (by_owner and status == "done"):
        # However often a model runs into one rule, the owner hears of it once.
        repeated = status == "refused" and was is None
        presence.tell(
            told(payment),
            "payment",
            id=f"{payment.root_id}-{payment.rule}" if repeated else f"{payment.id}-end",
        )
    on_chain = payment.tx and (
        ended or (was in ("done", "failed") and status == "pending" and payment.announce)
    )
    happened = {"needs_confirm": status == "held", "hold_closed": was == "held", "tx": on_chain}
    presence.events.append(presence.id, [(type, {"id": payment.id}) for type, so in happened.items() if so])
    if ended and payment.approved and payment.resume_scopes is not None:
        presence.rouse(
            "resume", payment.id, scopes=payment.resume_scopes, allow_act=True, intent_id=payment.intent_id
        )
