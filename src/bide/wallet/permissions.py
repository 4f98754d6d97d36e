"""What an intent may spend while the owner is away. A permission is a hold that the owner said yes to."""

from dataclasses import replace
from datetime import timedelta
from typing import Literal

from bide.chain.amounts import Amount
from bide.clock import spelled, stamp
from bide.errors import InvalidRequest
from bide.shapes.wallet import PaymentStatus, PermissionInfo
from bide.wallet.descriptions import describe, refusal, summary
from bide.wallet.holds import expire, too_many, void
from bide.wallet.ledger import ROW, Origin, Payment, Terms
from bide.wallet.preflight import Preflight
from bide.wallet.requests import Request, Resolver, tidy_purpose
from bide.wallet.rules import Verdict, decide
from bide.wallet.wallet import Wallet

Standing = Literal["asked", "granted", "denied", "expired", "withdrawn"]
STANDINGS: dict[PaymentStatus, Standing] = {
    "held": "asked",
    "done": "granted",
    "denied": "denied",
    "refused": "denied",
    "expired": "expired",
    "void": "withdrawn",
}


def ask(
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
    if (
        not action.amount
        or terms.total.token != action.amount.token
        or terms.total.units < action.amount.units
    ):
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
        withdraw(wallet, origin.intent_id)
        if refused := too_many(expire(wallet)):
            raise refusal(refused.rule, refused.reason)
        now = wallet.clock()
        hold = Payment(
            **vars(origin), status="held", sender=state.address, action=action, terms=terms, created_at=now
        )
        return wallet.add(
            replace(hold, rule="permission", reason=" ".join(remarks), expires_at=now + policy.hold_expires)
        )


def withdraw(wallet: Wallet, intent_id: str) -> None:
    """Ends the intent's permission, and its open holds with it."""
    with wallet.database.write():
        if wallet.find(lock=True) is None:
            return
        held = [hold for hold in wallet.ledger.with_status("held") if hold.intent_id == intent_id]
        granted = [each for each in [_latest(wallet, intent_id)] if each and each.status == "done"]
        void(wallet, [*held, *granted], "The intent's permission was withdrawn.")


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
