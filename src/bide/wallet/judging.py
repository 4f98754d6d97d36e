"""An action together with all that the node had to say about it, ready to be decided under the lock."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from bide.chain.prices import StalePrice, eth_price
from bide.errors import Conflict
from bide.wallet.actions import Action
from bide.wallet.drafts import Signed
from bide.wallet.keystore import load_library
from bide.wallet.ledger import Payment
from bide.wallet.policy import Policy
from bide.wallet.preparing import Prepared, prepare
from bide.wallet.rules import STALE_PRICE, Verdict, decide, screen
from bide.wallet.signing import Count, count_sent, sign_step
from bide.wallet.wallet import State, Wallet
from bide.wallet.worth import Prices, Worth, action_worth


@dataclass(frozen=True)
class Case:
    wallet: Wallet
    sender: str
    prepared: Prepared
    prices: Prices = field(default_factory=Prices)
    stale: str | None = None
    """Why there is no price, if one was asked for."""
    count: Count = field(default_factory=Count)
    hold_id: str | None = None
    """The hold that reserves it already."""
    by_model: bool = False

    @classmethod
    def gather(
        cls,
        wallet: Wallet,
        state: State,
        policy: Policy | None,
        action: Action,
        hold_id: str | None = None,
        *,
        by_model: bool = False,
    ) -> Self:
        if screen(action, policy):
            changed = Conflict("The policy changed at that moment.", "Ask again.")
            return cls(wallet, state.address, Prepared(action, obstacle=changed))
        if action.kind == "sign":
            load_library()
            return cls(wallet, state.address, Prepared(action))
        node = wallet.node(state)
        prepared, count = prepare(node, state.address, action), count_sent(wallet, node, state.address)
        case = cls(wallet, state.address, prepared, count=count, hold_id=hold_id, by_model=by_model)
        if case.verdict(policy).rule != STALE_PRICE:
            return case
        try:
            return replace(case, prices=Prices(eth_price(node, wallet.clock()).usd))
        except StalePrice as error:
            return replace(case, stale=error.cause)

    @property
    def action(self) -> Action:
        return self.prepared.action

    def verdict(self, policy: Policy | None) -> Verdict:
        now = self.wallet.clock()
        days = max([1, *(rule.days for rule in (policy.standing if policy else ()))])
        spent = self.wallet.ledger.spent(now, but=self.hold_id, days=days)
        verdict = decide(self.action, policy, spent, self.prices, now, by_model=self.by_model)
        if verdict.rule == STALE_PRICE and self.stale:
            return replace(verdict, reason=f"Judging it takes the price of ETH. {self.stale}")
        return verdict

    def hindrance(self, state: State, pending: list[Payment]) -> Conflict | None:
        if state.address != self.sender:
            return Conflict("The wallet's key was rotated at that moment.", "Ask again.")
        return self.prepared.hindrance(self.sender, pending)

    def reservation(self, state: State) -> dict[str, Any]:
        """The fields by which its payment counts against the caps."""
        worth = action_worth(self.action, state.network, self.prices) or Worth()
        return {"action": self.action, "wei": worth.wei, "usdc": worth.usdc, "fee_bound": self.action.fee}

    def carry_out(
        self, state: State, payment: Payment, pending: list[Payment]
    ) -> tuple[dict[str, Any], Signed | None]:
        """Signs. Returns the payment's new fields, and the transaction to store with them."""
        action, draft = self.action, self.prepared.draft
        if action.message is not None:
            return {
                "status": "done",
                "signature": self.wallet.keystore.sign_text(self.sender, action.message),
            }, None
        assert draft
        if any(_share_an_allowance(action, other.action) for other in pending if other.sender == self.sender):
            raise Conflict(
                "An earlier swap or approval of this token is not mined yet, and needs its allowance.",
                "Try again once it is.",
            )
        signed = sign_step(self.wallet, state, payment, self.prepared.step, draft, self.count)
        return {"status": "pending", "step": signed.step, "tx": signed.hash}, signed


def _share_an_allowance(one: Action, other: Action) -> bool:
    if "transfer" in (one.kind, other.kind) or not (one.amount and other.amount):
        return False
    return one.to == other.to and one.amount.token == other.amount.token and not one.amount.token.is_ether
