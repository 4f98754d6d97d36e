"""The verdict on an action: a pure function of the policy, what was spent, the price and the time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from difflib import SequenceMatcher
from fractions import Fraction
from typing import Literal

from bide.chain.amounts import Amount, format_percent
from bide.wallet.actions import (
    Action,
    PriceNeeded,
    Prices,
    Spend,
    Worth,
    action_worth,
    is_priced,
    of_the_day,
    total,
)
from bide.wallet.policy import NO_UNLIMITED, UNISWAP, Policy
from bide.wallet.standing import Rule

STALE_PRICE = "stale_price"
TOGETHER = timedelta(hours=1)
"""What the model sends unasked within this time counts as one action where a limit calls for a yes."""
_PAYEES_SHOWN = 5
_UNREAD = (
    "A standing instruction may limit money and cannot be read in full, so every action is held. "
    "The policy shows which one, and how to reword it."
)


@dataclass(frozen=True)
class Verdict:
    effect: Literal["allow", "hold", "refuse"]
    rule: str | None
    reason: str
    """In whole sentences, with the numbers."""


NO_POLICY = Verdict("refuse", "no_policy", "The wallet has no policy, so it cannot spend.")


def decide(
    action: Action,
    policy: Policy | None,
    spent: Sequence[Spend],
    prices: Prices,
    now: datetime,
    *,
    by_model: bool = False,
) -> Verdict:
    """The first rule that refuses wins. An action is held only if none refuses."""
    if policy is None:
        return NO_POLICY
    if refusal := screen(action, policy):
        return refusal
    worth = action_worth(action, policy.network, prices)
    if worth is None:
        return _refuse(
            "no_quote", f"No pool quotes {action.amount}, so it cannot be counted against the caps."
        )
    checks = _Checks(action, policy, worth, spent, prices, now)
    try:
        return (
            checks.over_caps()
            or checks.bad_trade()
            or checks.by_standing("refuse")
            or checks.held()
            or (checks.split() if by_model else None)
            or checks.allowed()
        )
    except PriceNeeded:
        return _refuse(STALE_PRICE, "Judging it takes the price of ETH, and the price feed is stale.")


def screen(action: Action, policy: Policy | None) -> Verdict | None:
    """Makes the refusals that need no numbers, and so no node."""
    if policy is None:
        return NO_POLICY
    if policy.frozen:
        return _refuse("frozen", "The wallet is frozen.")
    to_router = action.to == policy.network.router
    marks = [action.kind, action.to, *(token.address for token in action.tokens)]
    marks += [NO_UNLIMITED] * action.is_unlimited + [UNISWAP] * to_router
    if denied := next((mark for mark in marks if mark in policy.deny), None):
        return _refuse("deny", f"The policy denies {denied}.")
    if action.kind not in policy.allow:
        allowed = ", ".join(policy.allow) or "nothing"
        return _refuse("allow", f"The policy does not allow {action.kind}. It allows {allowed}.")
    listed = action.to in policy.allowlist or action.to in policy.payees.values()
    # What is sent straight to the router is anyone's to take.
    as_router = to_router and action.kind != "transfer"
    if action.to and not listed and not (as_router and UNISWAP in policy.allowlist):
        if as_router:
            return _refuse("allowlist", f'"{UNISWAP}" is not on the allowlist.')
        return _refuse("allowlist", f"{action.to} is not on the allowlist.{_payees_like(action.to, policy)}")
    return None


def over_fee_cap(fee: int, policy: Policy, spent: Sequence[Spend], prices: Prices) -> Verdict | None:
    """`spent` is that of the last 24 hours. Raises `PriceNeeded` for a cap in USDC without a price."""
    network, cap = policy.network, policy.daily_fee_cap
    so_far = sum(spend.fee for spend in spent)
    if total([Worth(so_far + fee, None)], cap.token, network, prices).units <= cap.units:
        return None
    return _refuse(
        "daily_fee_cap",
        f"Its fees could be {Amount(fee, network.eth)}, on top of {Amount(so_far, network.eth)} "
        f"in the last 24 hours, and the cap on a day's fees is {cap}.",
    )


@dataclass(frozen=True)
class _Checks:
    action: Action
    policy: Policy
    worth: Worth
    spent: Sequence[Spend]
    prices: Prices
    now: datetime

    def over_caps(self) -> Verdict | None:
        each, daily = self.policy.per_tx_cap, self.policy.daily_cap
        today = of_the_day(self.spent, self.now)
        if self._in(each).units > each.units:
            return _refuse("per_tx_cap", f"{self._worded(each)} is over the cap of {each} a payment.")
        # What moves nothing, such as ending an approval, stays possible when the cap is lowered.
        if own := self._in(daily).units:
            so_far = self._in(daily, [spend.worth for spend in today])
            if so_far.units + own > daily.units:
                return _refuse(
                    "daily_cap",
                    f"{self._worded(daily)}, on top of {so_far} spent or reserved in the last 24 hours, "
                    f"is over the cap of {daily} a day.",
                )
        return over_fee_cap(self.action.fee, self.policy, today, self.prices) if self.action.fee else None

    def bad_trade(self) -> Verdict | None:
        action, policy, network = self.action, self.policy, self.policy.network
        if action.kind != "swap":
            return None
        if action.expected is None:
            return _refuse("no_quote", f"No pool has the depth to swap {action.amount}.")
        if action.slippage and action.slippage > policy.max_slippage:
            asked, most = format_percent(action.slippage), format_percent(policy.max_slippage)
            return _refuse("max_slippage", f"It allows for {asked} slippage, and the limit is {most}.")
        if not all(is_priced(token, network) for token in action.tokens):
            return None
        fair = self._in(action.expected)
        deviation = abs(Fraction(action.expected.units, fair.units) - 1)
        if deviation <= Fraction(policy.max_price_deviation):
            return None
        return _refuse(
            "max_price_deviation",
            f"The pool gives {action.expected} where the price feed says {fair}. "
            f"That is {float(deviation):.2%} off, "
            f"and the limit is {format_percent(policy.max_price_deviation)}.",
        )

    def by_standing(self, effect: Literal["hold", "refuse"]) -> Verdict | None:
        for rule in self.policy.standing:
            if rule.effect == effect and self.action.kind in rule.kinds and self._breaks(rule):
                reason = _UNREAD if rule.unread else f"A standing instruction says to {rule}."
                return Verdict(effect, "standing", reason)
        return None

    def held(self) -> Verdict | None:
        limit = self.policy.confirm_over
        over = limit is not None and self._in(limit).units > limit.units
        standing = self.by_standing("hold")
        if self.action.kind == "sign":
            return Verdict("hold", "sign", "Every signature is held.")
        for token in self.action.tokens:
            if not is_priced(token, self.policy.network):
                reason = f"{token.address} is not ETH, WETH or USDC, whatever it calls itself."
                return Verdict("hold", "other_token", reason)
        if limit and over:
            return Verdict(
                "hold", "confirm_over", f"{self._worded(limit)} is over {limit}, above which the policy asks."
            )
        return standing

    def split(self) -> Verdict | None:
        """Holds a part of what would not have gone unasked as a whole."""
        since, limit = self.now - TOGETHER, self.policy.confirm_over
        parts = [spend for spend in self.spent if spend.unasked and (spend.at or self.now) >= since]
        if not parts or self.worth == Worth():
            return None
        worths = [spend.worth for spend in parts]
        if limit and self._in(limit, [self.worth, *worths]).units > limit.units:
            return Verdict(
                "hold",
                "confirm_over",
                f"{self._worded(limit)}, on top of {self._in(limit, worths)} that the model has sent "
                f"in the last hour, is over {limit}, above which the policy asks.",
            )
        for rule in self.policy.standing:
            if not rule.days and self.action.kind in rule.kinds and self._breaks(rule, parts):
                together = "What the model sends within an hour counts together."
                return Verdict("hold", "standing", f"A standing instruction says to {rule}. {together}")
        return None

    def allowed(self) -> Verdict:
        return Verdict("allow", None, f"{self._worded(self.policy.per_tx_cap)} is within the policy.")

    def _breaks(self, rule: Rule, parts: Sequence[Spend] = ()) -> bool:
        if rule.limit is None:
            return True
        if self.worth == Worth():
            return False
        network = self.policy.network
        token = network.eth if rule.unit == "ETH" else network.usdc
        in_period = of_the_day(self.spent, self.now, rule.days) if rule.days else parts
        earlier = [spend.worth for spend in in_period if spend.kind in rule.kinds]
        size = Fraction(total([self.worth, *earlier], token, network, self.prices).units, 10**token.decimals)
        return size >= Fraction(rule.limit) if rule.inclusive else size > Fraction(rule.limit)

    def _in(self, limit: Amount, worths: Sequence[Worth] | None = None) -> Amount:
        """Converts the action's worth, or else the sum of `worths`, to the limit's unit."""
        return total(
            [self.worth] if worths is None else worths, limit.token, self.policy.network, self.prices
        )

    def _worded(self, limit: Amount) -> str:
        amount, worth = self.action.amount, self._in(limit)
        if self.action.is_unlimited:
            return "An unlimited amount"
        return str(worth) if amount in (None, worth) else f"{amount} (worth {worth})"


def _refuse(rule: str, reason: str) -> Verdict:
    return Verdict("refuse", rule, reason)


def _payees_like(address: str, policy: Policy) -> str:
    """In full, and the nearest first: a forged address is made to look right when it is cut short."""
    nearest = sorted(
        policy.payees.items(), key=lambda payee: -SequenceMatcher(None, payee[1], address).ratio()
    )
    named = "; ".join(f"{name} is {known}" for name, known in nearest[:_PAYEES_SHOWN])
    return f" By the policy, {named}." if named else ""
