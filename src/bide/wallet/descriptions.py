"""What the owner is told of a payment. Code writes all of it, and addresses are never cut short."""

import json
from datetime import timedelta

from bide.chain.amounts import Amount
from bide.chain.networks import network_named
from bide.clock import spelled, stamp
from bide.errors import PolicyBlock
from bide.shapes.wallet import Outcome, PaymentInfo
from bide.wallet.actions import Action
from bide.wallet.ledger import Payment
from bide.wallet.policy import FIELDS

_ETH = network_named("base").eth
_FIXES = {
    "no_policy": "The owner can set one with `bide wallet policy set FILE`.",
    "frozen": "The owner can end that with `bide wallet unfreeze`.",
    "standing": "The owner can see them with `bide standing ls`.",
    "stale_price": "Try again once the feed is fresh.",
    "no_quote": "The owner can still withdraw it with `bide wallet withdraw`.",
    "max_price_deviation": "Try a smaller amount or again later, or raise `max_price_deviation`.",
    "permission": "Only the owner can give an intent a wider permission.",
    "holds": "Answer some with `bide confirm`.",
    "sign": "Sign it with a wallet of your own.",
}
_PAST = {"send": "Sent", "swap": "Swapped", "let": "Let", "end": "Ended", "sign": "Signed"}


def ether(wei: int) -> str:
    return str(Amount(wei, _ETH))


def refusal(rule: str | None, reason: str) -> PolicyBlock:
    what = f"`{rule}`" if rule in FIELDS else "it"
    fix = f"No approval lifts this. The owner can change {what} with `bide wallet policy set FILE`."
    return PolicyBlock(reason, _FIXES.get(rule or "", fix), value=rule)


def amount_of(action: Action) -> str | None:
    if action.amount is None:
        return None
    return f"unlimited {action.amount.token.symbol}" if action.is_unlimited else str(action.amount)


def describe(action: Action) -> str:
    """Words the action as a phrase that starts with its verb."""
    party = f"{action.to_name} ({action.to})" if action.to_name else action.to
    if action.amount is None:
        return f"sign {json.dumps(action.message, ensure_ascii=False)}"
    if action.token_out:
        bought = f"at least {action.minimum}" if action.minimum else action.token_out.symbol
        return f"swap {action.amount} for {bought}"
    if action.kind == "transfer":
        return f"send {action.amount} to {party}"
    if action.amount.units == 0:
        return f"end the approval of {action.amount.token.symbol} for {party}"
    return f"let {party} spend {amount_of(action)}"


def summary(payment: Payment) -> str:
    if (terms := payment.terms) is None:
        return describe(payment.action)
    verb, _, rest = describe(payment.action).partition(" ")
    pace = f", at least {spelled(terms.every)} apart" if terms.every.total_seconds() >= 1 else ""
    name = json.dumps(terms.name, ensure_ascii=False)
    return f"let the intent {name} {verb} up to {rest} in each run{pace}, and {terms.total} in all"


def how_to_answer(id: str, life: timedelta, *, in_chat: bool) -> str:
    """Words it for a hold of any kind, so that it stays true when the conversation has moved on."""
    lead = "Say yes or no as your next message, or answer" if in_chat else "Answer"
    return f"{lead} with `bide confirm {id}` within {spelled(life)}."


def told(payment: Payment, *, in_chat: bool = False) -> str:
    """Tells the owner what became of a payment. With `in_chat`, a bare yes will answer a hold."""
    what, reason = summary(payment), payment.reason or ""
    transaction = f" Transaction {payment.tx}." if payment.tx else ""
    match payment.status:
        case "held":
            life = (payment.expires_at or payment.created_at) - payment.created_at
            return (
                f"Held for your answer: {what}. {reason} {how_to_answer(payment.id, life, in_chat=in_chat)}"
            )
        case "pending" if payment.dropped_at:
            course = "cancelled" if payment.mined and payment.mined.gave_up else "sent again"
            return (
                f"The chain dropped the block that held this payment: {what}. "
                f"It is being {course}, so do not send it yourself until you hear how it ends.{transaction}"
            )
        case "pending":
            return f"Not mined yet: {what}. It is being followed, so do not send it again.{transaction}"
        case "done":
            return f"{_done(payment)}.{transaction}" + (
                f" Signature {payment.signature}." if payment.signature else ""
            )
        case "failed":
            only = payment.fee and not payment.counts
            fee = f" Only a fee of {ether(payment.fee)} was spent." if only else ""
            return f"Failed: {what}. {reason}{fee}{transaction}"
        case "refused":
            return f"Refused: {what}. {reason}"
        case _:
            return f"Not done: {what}. {reason}"


def note_of(payment: Payment) -> str:
    """Words the note for a payment that is done, or that has failed since the chain dropped it."""
    done = _done(payment) if payment.status == "done" else f"Failed to {summary(payment)}"
    day = (payment.settled_at or payment.created_at).date()
    return f"On {day} the wallet {done[0].lower()}{done[1:]}" + (
        f" for: {payment.purpose}" if payment.purpose else "."
    )


def outcome(payment: Payment) -> Outcome:
    """Raises `PolicyBlock` for one that was refused."""
    if payment.status == "refused":
        raise refusal(payment.rule, told(payment))
    result: Outcome = {"id": payment.id, "status": "denied", "text": told(payment)}
    if payment.status in ("done", "pending", "failed"):
        result["status"] = payment.status
    if payment.status == "held" and payment.expires_at:
        result.update(status="needs_confirm", confirm_id=payment.id, expires_at=stamp(payment.expires_at))
    if payment.tx:
        result["tx"] = payment.tx
    if payment.block is not None:
        result["block"] = payment.block
    if payment.signature:
        result["signature"] = payment.signature
    return result


def shown(payment: Payment) -> PaymentInfo:
    action, received = payment.action, _received(payment)
    return {
        "id": payment.id,
        "kind": payment.kind,
        "status": payment.status,
        "source": payment.source,
        "summary": summary(payment),
        "text": told(payment),
        "amount": amount_of(action),
        "token": action.amount and action.amount.token.address,
        "sender": payment.sender,
        "to": action.to,
        "to_name": action.to_name,
        "received": received and str(received),
        "fee": ether(payment.fee) if payment.fee else None,
        "tx": payment.tx,
        "block": payment.block,
        "signature": payment.signature,
        "rule": payment.rule,
        "reason": payment.reason,
        "purpose": payment.purpose,
        "intent_id": payment.intent_id,
        "created_at": stamp(payment.created_at),
        "expires_at": payment.expires_at and stamp(payment.expires_at),
        "settled_at": payment.settled_at and stamp(payment.settled_at),
    }


def _received(payment: Payment) -> Amount | None:
    token = payment.action.token_out
    return None if token is None or payment.received is None else Amount(payment.received, token)


def _done(payment: Payment) -> str:
    if payment.terms:
        return f"Agreed to {summary(payment)}"
    if received := _received(payment):
        return f"Swapped {payment.action.amount} for {received}"
    verb, _, rest = summary(payment).partition(" ")
    return f"{_PAST[verb]} {rest}"
