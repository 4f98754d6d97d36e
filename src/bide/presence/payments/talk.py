"""The wallet's part in a turn: what code does with a message, and what becomes of a model's request."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from bide.chain.addresses import looks_like_address
from bide.chain.networks import BASE
from bide.chain.tokens import Tokens
from bide.errors import BideError, StorageFailed
from bide.presence.presence import Presence
from bide.tools.tool import Occasion, Output
from bide.wallet import holds
from bide.wallet.ledger import ROW, Origin, Payment
from bide.wallet.policy import UNISWAP, folded
from bide.wallet.requests import Request, parse
from bide.wallet.rules import Verdict
from bide.wallet.spending import spend
from bide.wallet.wallet import Wallet
from bide.wallet.wording import summary, told

_ANSWER = re.compile(r"\s*(?:(?P<yes>yes|y)|no|n)(?:,? (?:please|thanks|thank you))?[.!]*\s*", re.I)
# A request that has any of these may be for another time, or on a condition, or only the first of several.
_QUALIFIED = re.compile(
    r"[,;:]|[.!?] |n['’]t\b|\b(?:send|pay|transfer|swap|ask|wait|only|provided|assuming"
    r"|if|unless|when\w*|once|after\w*|before|until|while|every\w*|each|per|daily|weekly|monthly|hourly|later"
    r"|to(?:morrow|night|day)|next|at|on|in|by|and|then|or|but|not|never|twice|times|days|weeks|months|\w+days?)\b",
    re.I,
)
_SMALL_MODEL = Verdict("hold", "local_route", "Whatever the small local model proposes is held.")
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
            if (request := parse(occasion.message)) and self._is_plain(request):
                return self._carry_out(request, occasion)
        except StorageFailed:
            raise
        except BideError as error:
            return _final(f"Nothing was sent. {error}")
        return None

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
        if not occasion.may("wallet:read") or self.wallet.find() is None:
            return []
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

    def _is_plain(self, request: Request) -> bool:
        """Whether it is about money, and says nothing that code would miss. The rest is the model's."""
        state = self.wallet.find()
        if request.kind == "sign":
            return state is not None
        tokens = self.wallet.tokens(state) if state else Tokens(BASE)
        unit = re.sub(r"^\S+ |^[^a-z]*", "", request.amount, flags=re.I)
        payees = [*map(folded, state.policy["payees"])] if state and state.policy else []
        to = folded(request.to)
        # With no unit it is refused here, before a model can guess one.
        unitless = not unit and (to in payees or looks_like_address(to))
        if not ("$" in request.amount or "0x" in request.amount or tokens.get(unit) or unitless):
            return False
        if request.purpose and (
            _QUALIFIED.search(request.purpose) or f"{to} for {folded(request.purpose)}" in payees
        ):
            return False
        if to in (*payees, UNISWAP) or (" " not in to and (looks_like_address(to) or request.kind == "swap")):
            return bool(request.kind != "swap" or looks_like_address(to) or tokens.get(to))
        # With a wallet, an unknown name is refused here, where no model can look it up in memory.
        more_than_a_name = (
            looks_like_address(to) or to.count(" ") > 1 or any(to.startswith(f"{payee} ") for payee in payees)
        )
        return bool(payees) and not (
            more_than_a_name or _QUALIFIED.search(to) or to in ("him", "her", "them", "it")
        )

    def _carry_out(self, request: Request, occasion: Occasion) -> Output:
        self.wallet.state()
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
