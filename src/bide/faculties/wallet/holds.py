"""Held payments and permissions, as a kind of hold."""

from collections.abc import Callable, Sequence

from bide.database import Database
from bide.presence.holds.kinds import Answer, By, Hold, Kind
from bide.presence.presence import Presence
from bide.shapes.wallet import Outcome
from bide.wallet import holds
from bide.wallet.descriptions import outcome, shown
from bide.wallet.ledger import ROW, Payment, count_all
from bide.wallet.wallet import Wallet


class PaymentHolds(Kind):
    seen_with = "wallet:read"
    answered_with = "wallet:confirm"

    def __init__(
        self,
        database: Database,
        wallet: Callable[[Presence], Wallet],
        settled: Callable[[Wallet, Payment], Payment],
    ) -> None:
        self._database = database
        self._wallet = wallet
        self._settled = settled

    def open(self, presence: Presence) -> Sequence[Hold]:
        return [*map(self._hold, holds.open_holds(self._wallet(presence)))]

    def find(self, presence: Presence, by: By, value: str) -> Hold | None:
        unanswered = [ROW.status.in_(("held", "expired"))] if by == "turn_id" else []
        payment = self._wallet(presence).ledger.first(ROW[by] == value, *unanswered)
        return payment and self._hold(payment)

    def answer(self, presence: Presence, id: str, answer: Answer) -> Outcome:
        wallet = self._wallet(presence)
        payment = holds.answer(
            wallet, id, approve=answer.approve, ref=answer.ref, announce=not answer.in_chat
        )
        return outcome(self._settled(wallet, payment))

    def count_open(self) -> int:
        return count_all(self._database, "held")

    def _hold(self, payment: Payment) -> Hold:
        return Hold(
            kind=self,
            info=shown(payment),
            scope=self.answered_with,
            created_at=payment.created_at,
            spends=payment.terms is None,
        )
