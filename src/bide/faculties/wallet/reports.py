"""What follows when a payment's status changes. All of it commits with the change, so it happens once."""

from typing import Any

from bide.presence.presence import PRESENCE, Presence
from bide.shapes.wallet import PaymentStatus
from bide.wallet.descriptions import note_of, shown, told
from bide.wallet.ledger import ROW, Payment
from bide.wallet.wallet import Wallet
from bide.work.events import Event


def report(presence: Presence, payment: Payment, was: PaymentStatus | None) -> None:
    status, ended = payment.status, payment.status in ("done", "failed")
    # Rotating or emptying the wallet leaves the thread and memory as they were, unless it fails.
    by_owner = payment.source == "owner"
    # Memory is written before the events, the order in which every other write locks the two.
    if (status == "done" or (ended and payment.dropped_at)) and payment.tx and not by_owner:
        # An intent's routine payments share one note.
        key = f"payment.{payment.intent_id or payment.id}"
        presence.memory.add(note_of(payment), "episodic", 0.3, ["payment"], key=key, origin=PRESENCE)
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


def worded(wallet: Wallet, event: Event) -> dict[str, Any] | None:
    if (payment := wallet.ledger.first(ROW.id == event.data["id"])) is None:
        return None
    info = shown(payment)
    facts = {name: info[name] for name in ("id", "block", "status", "text", "intent_id")}
    return {"hash": info["tx"], "intent": info["summary"], **facts}
