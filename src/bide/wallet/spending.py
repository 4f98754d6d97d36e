"""The one path by which a presence spends: resolve, prepare, then decide, reserve and sign in one write."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bide.shapes.wallet import DryRun
from bide.wallet.actions import Action
from bide.wallet.descriptions import describe, ether
from bide.wallet.holds import covering, expire, too_many
from bide.wallet.ledger import ROW, Origin, Payment
from bide.wallet.policy import Policy
from bide.wallet.preflight import Preflight
from bide.wallet.receipts import send
from bide.wallet.requests import Request, Resolver, tidy_purpose
from bide.wallet.rules import Verdict
from bide.wallet.wallet import State, Wallet


def spend(wallet: Wallet, request: Request, origin: Origin, caution: Verdict | None = None) -> Payment:
    """Returns a payment that is refused, held, or on its way. `caution` holds what the policy would allow.

    Whatever it raises has left nothing signed and nothing reserved.
    """
    if earlier := wallet.earlier(origin):
        return earlier
    state = wallet.state()
    policy = wallet.policy(state)
    action = Resolver(wallet, state, policy).action(request)
    if origin.root_id:
        origin = replace(origin, ref=f"{origin.root_id} {action.fingerprint}")
        if earlier := wallet.earlier(origin):
            return earlier
    preflight = Preflight.gather(wallet, state, policy, action, by_model=origin.source == "model")
    payment = Payment(
        **vars(origin),
        status="refused",
        sender=state.address,
        action=preflight.action,
        purpose=tidy_purpose(request.purpose),
        created_at=wallet.clock(),
    )
    with wallet.locked() as state:
        if earlier := wallet.earlier(origin):
            return earlier
        payment = _decide(wallet, state, preflight, payment, caution)
    send(wallet, payment)
    return payment


def dry_run(
    wallet: Wallet, request: Request, draft: Mapping[str, Any] | None = None, *, by_model: bool = False
) -> DryRun:
    """Tells what `spend` would do under the stored policy or a draft of one, and changes nothing."""
    state = wallet.state()
    policy = wallet.policy(state if draft is None else replace(state, policy=dict(draft)))
    asked = Resolver(wallet, state, policy).action(request)
    preflight = Preflight.gather(wallet, state, policy, asked, by_model=by_model)
    verdict, pending, action = preflight.verdict(policy), wallet.ledger.pending(), preflight.action
    if verdict.effect != "refuse":
        if obstacle := preflight.find_obstacle(state, pending):
            verdict = Verdict("refuse", None, str(obstacle))
        else:
            verdict = _with_other_holds(verdict, action, pending, None)
    return {
        "verdict": verdict.effect,
        "rule": verdict.rule,
        "reason": verdict.reason,
        "summary": describe(action),
        "fee": ether(action.fee) if action.fee else None,
        "expected": action.expected and str(action.expected),
    }


def _decide(
    wallet: Wallet, state: State, preflight: Preflight, payment: Payment, caution: Verdict | None
) -> Payment:
    holds, policy = expire(wallet), wallet.policy(state)
    verdict, payment = _judged(wallet, preflight, policy, payment)
    if verdict.effect != "refuse":
        pending = wallet.ledger.pending()
        if obstacle := preflight.find_obstacle(state, pending):
            raise obstacle
        verdict = _with_other_holds(verdict, preflight.action, pending, caution)
        if verdict.effect == "allow":
            changes, signed = preflight.sign(state, payment, pending)
            return wallet.add(replace(payment, **preflight.reservation(state), **changes), signed)
        verdict = too_many(holds) or verdict
    payment = replace(payment, rule=verdict.rule, reason=verdict.reason)
    if policy and verdict.effect == "hold":
        expires_at = payment.created_at + policy.hold_expires
        return wallet.add(
            replace(payment, status="held", expires_at=expires_at, **preflight.reservation(state))
        )
    # Only an idempotency key keeps a refusal. A message that is sent again is judged again.
    payment = replace(payment, ref=payment.ref if payment.digest else None)
    return _same_refusal(wallet, payment) or wallet.add(payment)


def _same_refusal(wallet: Wallet, refusal: Payment) -> Payment | None:
    """A turn that runs again after a crash enters no second row for what it was refused the first time."""
    if refusal.root_id is None:
        return None
    alike = wallet.ledger.where(
        ROW.root_id == refusal.root_id, ROW.status == "refused", ROW.reason == refusal.reason
    )
    return next((each for each in alike if each.action.fingerprint == refusal.action.fingerprint), None)


def _judged(
    wallet: Wallet, preflight: Preflight, policy: Policy | None, payment: Payment
) -> tuple[Verdict, Payment]:
    if payment.intent_id is None or policy is None:
        return preflight.verdict(policy), payment
    verdict = preflight.verdict(replace(policy, confirm_over=None))
    if verdict.effect == "refuse":
        return verdict, payment
    found = covering(wallet, payment)
    if isinstance(found, Verdict):
        return found, payment
    return verdict, replace(payment, permission_id=found.id)


def _with_other_holds(
    verdict: Verdict, action: Action, pending: list[Payment], caution: Verdict | None
) -> Verdict:
    """Every reason to hold it is given, and the first is its rule."""
    twin = next((other for other in pending if action.resembles(other.action)), None)
    repeat = twin and Verdict(
        "hold", "look_alike", f"The same payment is still pending, as transaction {twin.tx}."
    )
    holds = [each for each in (repeat, verdict, caution) if each and each.effect == "hold"]
    return replace(holds[0], reason=" ".join(each.reason for each in holds)) if holds else verdict
