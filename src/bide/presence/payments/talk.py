"""The wallet's part in a turn: what code does with a message, and what becomes of a model's request."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from bide.errors import BideError, StorageFailed
from bide.presence.presence import Presence
from bide.tools.tool import Occasion, Output
from bide.wallet import holds
from bide.wallet.ledger import ROW, Origin, Payment
from bide.wallet.requests import Request, means_one_thing, parse
from bide.wallet.rules import Verdict
from bide.wallet.spending import spend
from bide.wallet.wallet import Wallet
from bide.wallet.wording import summary, told

_ANSWER = re.compile(r"\s*(?:(?P<yes>yes|y)|no|n)(?:,? (?:please|thanks|thank you))?[.!]*\s*", re.I)
_SMALL_MODEL = Verdict("hold", "local_route", "Whatever the small local model proposes is held.")
_NO_WALLET = "You have no wallet, so you cannot pay, trade or sign. `bide wallet create` makes one."
_MOST_BRIEFED = 5


@dataclass(frozen=True)
class Talk:
    presence: Presence
    wallet: Wallet
    settled: Callable[[Payment], Payment]
    """Waits a while for a pending payment."""

    def reflex(self, occasion: Occasion) -> Output | None:
        try:
            if found := _ANSWER.fullmatch(occasion.message):
                return self._answer(occasion, approve=bool(found["yes"]))
            if request := self.exact_request(occasion.message):
                return self._carry_out(request, occasion)
        except StorageFailed:
            raise
        except BideError as error:
            return _final(f"Nothing was sent. {error}")
        return None

    def exact_request(self, text: str) -> Request | None:
        """Returns the payment that code may act on in chat. Without a wallet, the model answers."""
        if (request := parse(text)) is None or (state := self.wallet.find()) is None:
            return None
        payees: list[str] = [*state.policy["payees"]] if state.policy else []
        return request if means_one_thing(request, self.wallet.tokens(state), payees) else None

    def propose(self, request: Request, occasion: Occasion, late: str | None) -> Output:
        """What code says of the result reaches the owner, whatever the model goes on to say."""
        attended, root_id = occasion.kind == "message", self.root_of(occasion)
        origin = Origin(
            source="model",
            root_id=root_id,
            turn_id=occasion.id if attended else None,
            intent_id=occasion.intent_id,
            resume_scopes=[*occasion.scopes],
            announce=not attended,
        )
        caution = Verdict("hold", "late", late) if late else _SMALL_MODEL if occasion.small_model else None
        try:
            payment = self.settled(spend(self.wallet, request, origin, caution))
        except StorageFailed:
            raise
        except BideError as error:
            if occasion.intent_id:
                self.presence.tell(
                    f"An intent could not spend. {error}", "payment", id=f"{root_id}-{error.type}"
                )
            raise
        if payment.status == "held":
            reply = self._replied(payment, occasion) if attended else ""
            return Output(told(payment), reply=reply, outcome=_outcome(payment))
        if occasion.kind == "resume" and payment.id == occasion.id:
            return Output(f"That was handled already. {told(payment)}")
        return Output(told(payment), said=told(payment) if attended else None, outcome=_outcome(payment))

    def root_of(self, occasion: Occasion) -> str:
        """A turn that goes on after a hold still serves the message or the run that raised it."""
        return (occasion.kind == "resume" and self.wallet.ledger.get(occasion.id).root_id) or occasion.id

    def briefing(self, occasion: Occasion) -> list[str]:
        if not occasion.may("wallet:read"):
            return []
        if self.wallet.find() is None:
            return [_NO_WALLET] if parse(occasion.message) else []
        lines = [
            f"Only the owner can answer this hold, with `bide confirm {hold.id}`: {summary(hold)}."
            for hold in holds.open_holds(self.wallet)[-_MOST_BRIEFED:]
        ]
        if since := occasion.previous_at:
            ended = self.wallet.ledger.where(ROW.status.in_(("done", "failed")), ROW.settled_at > since)
            # The thread has what the owner's own messages brought about.
            news = [payment for payment in ended if payment.turn_id is None]
            lines += [f"Wallet: {told(payment)}" for payment in news[-_MOST_BRIEFED:]]
            lines += [f"Wallet: {more} earlier payments."] if (more := len(news) - _MOST_BRIEFED) > 0 else []
        return lines

    def _replied(self, payment: Payment, occasion: Occasion) -> str:
        sole = payment.status == "held" and len(holds.open_holds(self.wallet)) == 1
        return told(payment, in_chat=sole and occasion.may("wallet:confirm"))

    def _answer(self, occasion: Occasion, *, approve: bool) -> Output | None:
        # After a crash, the message has its answer already.
        hold = self.wallet.ledger.first(ROW.answer_ref == occasion.id)
        if hold is None:
            hold = self._raised_before(occasion)
            if hold is None:
                return None
            others = [other for other in holds.open_holds(self.wallet) if other.id != hold.id]
            if hold.status == "held" and (why := self._why_no_answer(occasion, several=bool(others))):
                return _final(f"{why}, so that is no answer. {told(hold)}")
        payment = holds.answer(self.wallet, hold.id, approve=approve, ref=occasion.id, announce=False)
        payment = self.settled(payment)
        return Output(told(payment), reply=told(payment), outcome=_outcome(payment))

    def _why_no_answer(self, occasion: Occasion, *, several: bool) -> str | None:
        if several:
            return "Several holds are open"
        if not occasion.may("wallet:confirm"):
            return "This key cannot answer a hold"
        # Or a lesser key could slip its request in just before the owner says yes to something else.
        asked = self.presence.parts.inbox.get(self.presence.id, occasion.previous_id or "")
        if asked is None or not replace(occasion, scopes=asked.scopes).may("wallet:confirm"):
            return "Another key asked for this payment"
        return None

    def _raised_before(self, occasion: Occasion) -> Payment | None:
        """The hold that the previous message raised, if this one was written after it could be seen."""
        written = self.presence.memory.thread.get(occasion.id)
        if occasion.previous_id is None or written is None:
            return None
        unanswered = ROW.status.in_(("held", "expired")), ROW.turn_id == occasion.previous_id
        return self.wallet.ledger.first(*unanswered, ROW.created_at <= written.at)

    def _carry_out(self, request: Request, occasion: Occasion) -> Output:
        if not occasion.may("wallet:act"):
            return _final("Nothing was sent: this key does not have the scope wallet:act.")
        if not occasion.allow_act:
            return _final(
                "Nothing was sent: this message may not act. Send it with allow_act, or --allow-act."
            )
        origin = Origin(source="request", root_id=occasion.id, turn_id=occasion.id)
        payment = self.settled(spend(self.wallet, request, origin))
        return Output(told(payment), reply=self._replied(payment, occasion), outcome=_outcome(payment))


def _final(text: str) -> Output:
    return Output(text, reply=text)


def _outcome(payment: Payment) -> dict[str, object]:
    if payment.status == "held":
        return {"confirm_id": payment.id}
    acted = payment.status in ("done", "pending") and payment.terms is None
    return {**({"acted": True} if acted else {}), **({"tx": payment.tx} if payment.tx else {})}
