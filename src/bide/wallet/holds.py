"""The owner's answer to a hold, the no that time gives, and the yes that lasts.

That last is a permission: a hold whose yes lets an intent spend while the owner is away.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any, Literal

from bide.chain.amounts import Amount
from bide.clock import spelled, stamp
from bide.errors import Conflict, InvalidRequest
from bide.shapes.wallet import PaymentStatus, PermissionInfo
from bide.wallet.descriptions import describe, refusal, summary, told
from bide.wallet.ledger import ROW, Origin, Payment, Terms
from bide.wallet.preflight import Preflight
from bide.wallet.receipts import send
from bide.wallet.requests import Request, Resolver, tidy_purpose
from bide.wallet.rules import Verdict, decide, screen
from bide.wallet.wallet import State, Wallet, key_reused

MOST_OPEN = 20

Standing = Literal["asked", "granted", "denied", "expired", "withdrawn"]
STANDINGS: dict[PaymentStatus, Standing] = {
    "held": "asked",
    "done": "granted",
    "denied": "denied",
    "refused": "denied",
    "expired": "expired",
    "void": "withdrawn",
}


def open_holds(wallet: Wallet) -> list[Payment]:
    now, held = wallet.clock(), wallet.ledger.with_status("held")
    return [hold for hold in held if hold.expires_at and hold.expires_at > now]


def expire(wallet: Wallet) -> list[Payment]:
    """Ends the holds whose time is up, and returns the others. The caller holds the wallet's lock."""
    now, still_open = wallet.clock(), list[Payment]()
    for hold in wallet.ledger.with_status("held"):
        if hold.expires_at and hold.expires_at > now:
            still_open.append(hold)
        else:
            wallet.change(hold, status="expired", reason="It expired without an answer.", announce=True)
    return still_open


def too_many(holds: Sequence[Payment]) -> Verdict | None:
    if len(holds) < MOST_OPEN:
        return None
    return Verdict("refuse", "holds", f"It would be held, and {MOST_OPEN} holds are waiting already.")


def answer(wallet: Wallet, id: str, *, approve: bool, ref: str | None, announce: bool) -> Payment:
    """A repeat with the same `ref` gets the first answer's result. If the node fails, the hold stays open."""
    with wallet.locked() as state:
        expire(wallet)
    hold = _answerable(wallet, id, approve, ref)
    if hold.status != "held":
        return hold
    prepares = approve and hold.terms is None
    preflight = (
        Preflight.gather(wallet, state, wallet.policy(state), hold.action, hold.id) if prepares else None
    )
    given: dict[str, Any] = {"approved": approve, "answer_ref": ref, "announce": announce}
    with wallet.locked() as state:
        expire(wallet)
        hold = _answerable(wallet, id, approve, ref)
        if hold.status != "held":
            return hold
        if not approve:
            return wallet.change(hold, status="denied", reason="The answer was no.", **given)
        if preflight is None:
            refused = screen(hold.action, wallet.policy(state))
            return wallet.change(hold, **(_refused(refused) if refused else {"status": "done"}), **given)
        payment = _carry_out(wallet, state, preflight, hold, given)
    send(wallet, payment)
    return payment


def _answerable(wallet: Wallet, id: str, approve: bool, ref: str | None) -> Payment:
    """Returns the open hold, or what this same answer has already made of it."""
    hold = wallet.ledger.get(id)
    if earlier := ref and wallet.ledger.first(ROW.answer_ref == ref):
        if (earlier.id, earlier.approved) != (id, approve):
            raise key_reused()
        return earlier
    if hold.status != "held":
        raise Conflict(
            f"That hold is not open. {told(hold)}", "`bide confirm` lists the open ones.", value=id
        )
    return hold


def _carry_out(
    wallet: Wallet, state: State, preflight: Preflight, hold: Payment, given: dict[str, Any]
) -> Payment:
    verdict = preflight.verdict(wallet.policy(state))
    if verdict.effect == "refuse":
        return wallet.change(hold, **_refused(verdict), **given)
    pending = wallet.ledger.pending()
    if obstacle := preflight.find_obstacle(state, pending):
        return wallet.change(hold, status="failed", reason=obstacle.cause, **given)
    changes, signed = preflight.sign(state, replace(hold, sender=preflight.sender), pending)
    changes |= preflight.reservation(state)
    return wallet.change(hold, signed, sender=preflight.sender, **changes, **given)


def _refused(verdict: Verdict) -> dict[str, Any]:
    return {"status": "refused", "rule": verdict.rule, "reason": verdict.reason}


def ask_permission(
    wallet: Wallet, request: Request, origin: Origin, *, name: str, every: timedelta, total: str
) -> Payment:
    """The request's amount is the most for one run. It takes the place of the intent's last permission."""
    assert origin.intent_id
    if earlier := wallet.earlier(origin):
        return earlier
    if request.kind not in ("transfer", "swap"):
        raise InvalidRequest(f"An intent cannot {request.kind}.", "It can send or swap.")
    state = wallet.state()
    policy = wallet.policy(state)
    resolver = Resolver(wallet, state, policy)
    action, terms = resolver.action(request), Terms(tidy_purpose(name) or "", resolver.amount(total), every)
    most = action.amount
    if not most or terms.total.token != most.token or terms.total.units < most.units:
        raise InvalidRequest(
            f"A total of {terms.total} does not cover one run of {action.amount}.",
            "Give a total in the same token, and at least as large.",
        )
    preflight = Preflight.gather(wallet, state, policy, action)
    # It is for other days, so what was spent on this one is left out.
    verdict = decide(
        preflight.action, policy and replace(policy, confirm_over=None), (), preflight.prices, wallet.clock()
    )
    if policy is None or verdict.effect == "refuse":
        raise refusal(verdict.rule, f"The policy would refuse to {describe(action)}. {verdict.reason}")
    remarks = ["An intent spends only within a permission."]
    if verdict.effect == "hold":
        remarks.append(f"Each run will still be held: {verdict.reason}")
    if obstacle := preflight.find_obstacle(state, []):
        remarks.append(f"It would not work now: {obstacle.cause}")
    with wallet.locked():
        if earlier := wallet.earlier(origin):
            return earlier
        withdraw_permission(wallet, origin.intent_id)
        if refused := too_many(expire(wallet)):
            raise refusal(refused.rule, refused.reason)
        now = wallet.clock()
        hold = Payment(
            **vars(origin), status="held", sender=state.address, action=action, terms=terms, created_at=now
        )
        return wallet.add(
            replace(hold, rule="permission", reason=" ".join(remarks), expires_at=now + policy.hold_expires)
        )


def withdraw_permission(wallet: Wallet, intent_id: str) -> None:
    """Ends the intent's permission, and its open holds with it."""
    with wallet.database.write():
        if wallet.find(lock=True) is None:
            return
        held = [hold for hold in wallet.ledger.with_status("held") if hold.intent_id == intent_id]
        granted = [each for each in [_latest(wallet, intent_id)] if each and each.status == "done"]
        for each in (*held, *granted):
            wallet.change(
                each, status="void", reason="The intent's permission was withdrawn.", announce=False
            )


def covering(wallet: Wallet, payment: Payment) -> Payment | Verdict:
    """Returns the permission that covers an intent's payment, or a refusal. The caller holds the lock."""
    permission, amount = _latest(wallet, payment.intent_id or ""), payment.action.amount
    if permission is None or permission.status != "done" or permission.terms is None:
        return _outside("The intent has no permission to spend.")
    terms, most = permission.terms, permission.action.amount
    if payment.action.course != permission.action.course or not (amount and most):
        return _outside(f"The owner agreed only to {summary(permission)}.")
    uses = _uses(wallet, permission)
    in_this_run = _sum([use for use in uses if use.root_id == payment.root_id], amount)
    if in_this_run.units + amount.units > most.units:
        return _outside(f"The intent may spend {most} in one run, and this one has spent {in_this_run}.")
    if (so_far := _sum(uses, amount)).units + amount.units > terms.total.units:
        return _outside(f"The intent may spend {terms.total} in all, and has spent {so_far}.")
    if uses and wallet.clock() - uses[-1].created_at < terms.every:
        last, least = stamp(uses[-1].created_at), spelled(terms.every)
        return _outside(f"The intent last spent at {last}, and its spends must be {least} apart.")
    return permission


def permission_info(wallet: Wallet, intent_id: str) -> PermissionInfo | None:
    permission = _latest(wallet, intent_id)
    if permission is None or permission.terms is None:
        return None
    terms, uses = permission.terms, _uses(wallet, permission)
    return {
        "id": permission.id,
        "status": STANDINGS[permission.status],
        "summary": summary(permission),
        "per_run": str(permission.action.amount),
        "total": str(terms.total),
        "spent": str(_sum(uses, terms.total)),
        "every_seconds": int(terms.every.total_seconds()),
        "last_spent_at": stamp(uses[-1].created_at) if uses else None,
    }


def _latest(wallet: Wallet, intent_id: str) -> Payment | None:
    return next(iter(wallet.ledger.latest(1, ROW.intent_id == intent_id, ROW.kind == "permission")), None)


def _uses(wallet: Wallet, permission: Payment) -> list[Payment]:
    return [use for use in wallet.ledger.where(ROW.permission_id == permission.id) if use.counts]


def _sum(uses: list[Payment], like: Amount) -> Amount:
    return Amount(sum(use.action.amount.units for use in uses if use.action.amount), like.token)


def _outside(reason: str) -> Verdict:
    return Verdict("refuse", "permission", reason)
