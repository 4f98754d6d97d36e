"""Asks the node all that a decision needs: quotes, a simulation, balances, the nonce and the price.

That happens before the wallet is locked, so that the decision itself waits for no node.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from fractions import Fraction
from math import ceil
from typing import Any, Self

from bide.chain.amounts import Amount
from bide.chain.contracts import balances, encode
from bide.chain.networks import WETH, Token
from bide.chain.node import Node, NodeRefused
from bide.chain.prices import StalePrice, eth_price
from bide.chain.transactions import (
    SWAP_GAS,
    Call,
    Draft,
    approve_call,
    deadline,
    is_known,
    nonce,
    transfer_call,
)
from bide.chain.uniswap import quote, swap_call
from bide.errors import Conflict
from bide.wallet.actions import Action, Prices, Worth, action_worth, is_priced
from bide.wallet.keystore import load_library
from bide.wallet.ledger import ROW, Payment, Signed, Step
from bide.wallet.policy import Policy
from bide.wallet.rules import STALE_PRICE, Verdict, decide, screen
from bide.wallet.wallet import SentCount, State, Wallet

SWAP_SECONDS = 600
"""From its signature to its deadline."""

_LONGEST_LAG = timedelta(minutes=10)


@dataclass(frozen=True)
class Prepared:
    action: Action
    """With its quote and its fee."""
    step: Step = "act"
    draft: Draft | None = None
    """Its first transaction."""
    funds: Mapping[Token, int] = field(default_factory=dict[Token, int])
    obstacle: Conflict | None = None
    """Why it cannot work. That waits for the verdict, since a refusal by the policy says more."""

    def find_obstacle(self, sender: str, pending: Sequence[Payment]) -> Conflict | None:
        """Returns why it cannot work, which may be that the pending payments leave too little for it."""
        if self.obstacle:
            return self.obstacle
        for token, units in self.funds.items():
            free = Amount(max(units - outflow(token, sender, pending), 0), token)
            fee = self.action.fee if token.is_ether else 0
            if _taken(self.action, token) + fee > free.units:
                return too_little(free, Amount(_taken(self.action, token), token), fee, sender)
        return None


def prepare(node: Node, sender: str, action: Action) -> Prepared:
    """Quotes and simulates the action. A swap that already has a minimum output keeps it."""
    if (amount := action.amount) is None:
        return Prepared(action)
    eth = node.network.eth
    action, call = _traded(node, sender, action) if action.token_out else (action, _plain(action, amount))
    action = replace(action, quoted=_sale(node, action, amount))
    if call is None:
        moved = f"the pool now gives {action.expected}, under the {action.minimum} shown"
        cause = f"The price has moved: {moved}." if action.expected else "No pool can take it."
        return Prepared(action, obstacle=Conflict(cause, "Ask again."))
    funds = {held.token: held.units for held in balances(node, sender, dict.fromkeys([amount.token, eth]))}
    if _taken(action, amount.token) > funds[amount.token]:
        return Prepared(
            action, obstacle=too_little(Amount(funds[amount.token], amount.token), amount, 0, sender)
        )
    allows = action.kind == "swap" and call.to != WETH and not amount.token.is_ether
    try:
        draft = Draft.simulated(node, sender, approve_call(amount, call.to) if allows else call)
    except NodeRefused as refusal:
        return Prepared(action, obstacle=would_fail(refusal, sender))
    # A swap's call is several times the size of its approval.
    later = replace(draft, gas=SWAP_GAS, l1_fee=4 * draft.l1_fee).cost if allows else 0
    return Prepared(replace(action, fee=draft.cost + later), "approve" if allows else "act", draft, funds)


def allowed_swap(node: Node, sender: str, action: Action) -> Draft | None:
    """Drafts the swap itself, once its allowance is mined. Returns None if the price has moved too far."""
    call = _traded(node, sender, action)[1]
    return call and Draft.simulated(node, sender, call)


def outflow(token: Token, sender: str, pending: Sequence[Payment]) -> int:
    """Returns the units of a token that the sender's pending payments may still take."""
    return sum(
        _taken(payment.action, token) + (max(payment.fee_bound - payment.fee, 0) if token.is_ether else 0)
        for payment in pending
        if payment.sender == sender
    )


def too_little(free: Amount, wanted: Amount, fee: int, address: str) -> Conflict:
    needs = [str(wanted)] * bool(wanted.units) + [f"up to {Amount(fee, free.token)} for gas"] * bool(fee)
    return Conflict(
        f"The balance is too low: the wallet has {free} free, and this takes {' and '.join(needs)}.",
        f"Send {free.token.symbol} to {address}.",
    )


def would_fail(refusal: NodeRefused, address: str) -> Conflict:
    if "insufficient funds" in refusal.reason.lower():
        return Conflict("The wallet has too little ETH for gas.", f"Send some to {address}.")
    return Conflict(f"It would fail. {refusal.cause}", "Check the token and the recipient.")


def _taken(action: Action, token: Token) -> int:
    moves = action.amount and action.kind != "approve" and action.amount.token == token
    return action.amount.units if moves and action.amount else 0


def _plain(action: Action, amount: Amount) -> Call:
    assert action.to
    return (transfer_call if action.kind == "transfer" else approve_call)(amount, action.to)


def _traded(node: Node, sender: str, action: Action) -> tuple[Action, Call | None]:
    """Returns the swap with a fresh quote, and its call if that quote reaches its minimum."""
    amount, token_out = action.amount, action.token_out
    assert amount
    assert token_out
    if amount.token.contract == token_out.contract:
        same = Amount(amount.units, token_out)
        wraps = Call(WETH, encode("deposit()"), amount.units)
        call = wraps if amount.token.is_ether else Call(WETH, encode("withdraw(uint256)", amount.units))
        return replace(action, expected=same, minimum=same), call
    if (found := quote(node, amount, token_out)) is None:
        return replace(action, expected=None), None
    least = ceil(found.amount_out.units * (1 - Fraction(action.slippage or 0)))
    minimum = action.minimum or Amount(least, token_out)
    action = replace(action, expected=found.amount_out, minimum=minimum)
    if found.amount_out.units < minimum.units:
        return action, None
    return action, swap_call(node.network, amount, minimum, found.path, sender, deadline(node, SWAP_SECONDS))


def _sale(node: Node, action: Action, amount: Amount) -> Amount | None:
    network = node.network
    if is_priced(amount.token, network) or amount.units == 0:
        return None
    if action.expected and is_priced(action.expected.token, network):
        return action.expected
    found = quote(node, amount, network.weth) or quote(node, amount, network.usdc)
    return found and found.amount_out


@dataclass(frozen=True)
class Preflight:
    wallet: Wallet
    sender: str
    prepared: Prepared
    prices: Prices = field(default_factory=Prices)
    stale: str | None = None
    """Why there is no price, if one was asked for."""
    count: SentCount = field(default_factory=SentCount)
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
        preflight = cls(wallet, state.address, prepared, count=count, hold_id=hold_id, by_model=by_model)
        if preflight.verdict(policy).rule != STALE_PRICE:
            return preflight
        try:
            return replace(preflight, prices=Prices(eth_price(node, wallet.clock())))
        except StalePrice as error:
            return replace(preflight, stale=error.cause)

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

    def find_obstacle(self, state: State, pending: list[Payment]) -> Conflict | None:
        if state.address != self.sender:
            return Conflict("The wallet's key was rotated at that moment.", "Ask again.")
        return self.prepared.find_obstacle(self.sender, pending)

    def reservation(self, state: State) -> dict[str, Any]:
        """Returns the fields by which its payment counts against the caps."""
        worth = action_worth(self.action, state.network, self.prices) or Worth()
        return {"action": self.action, "wei": worth.wei, "usdc": worth.usdc, "fee_bound": self.action.fee}

    def sign(
        self, state: State, payment: Payment, pending: list[Payment]
    ) -> tuple[dict[str, Any], Signed | None]:
        """Signs. Returns the payment's new fields, and the transaction to store with them."""
        action, draft = self.action, self.prepared.draft
        if action.message is not None:
            signature = self.wallet.keystore.sign_text(self.sender, action.message)
            return {"status": "done", "signature": signature}, None
        assert draft
        if any(_share_an_allowance(action, other.action) for other in pending if other.sender == self.sender):
            raise Conflict(
                "An earlier swap or approval of this token is not mined yet, and needs its allowance.",
                "Try again once it is.",
            )
        signed = self.wallet.sign_next(state, payment, self.prepared.step, draft, self.count)
        return {"status": "pending", "step": signed.step, "tx": signed.hash}, signed


def _share_an_allowance(one: Action, other: Action) -> bool:
    if "transfer" in (one.kind, other.kind) or not (one.amount and other.amount):
        return False
    return one.to == other.to and one.amount.token == other.amount.token and not one.amount.token.is_ether


def count_sent(wallet: Wallet, node: Node, address: str) -> SentCount:
    load_library()
    sent = nonce(node, address, pending=True)
    key = wallet.key_row(address)
    # A payment that the chain has dropped keeps its nonce, since it will be sent again.
    if sent >= key.next_nonce or wallet.ledger.watched(address):
        return SentCount(sent)
    if wallet.ledger.pending(address):
        if is_stranded(wallet, node, address):
            raise Conflict(
                "The devnet was reset, and a payment from before that is still pending.",
                "Try again in a few seconds, when it has failed.",
            )
        return SentCount(sent)
    # A devnet that was reset, or a payment that failed unmined. Our own count would leave a gap for ever.
    caught_up = node.network.mines_on_demand or wallet.clock() - key.last_tx_at > _LONGEST_LAG
    return SentCount(sent, key.next_nonce if caught_up and not is_known(node, key.last_tx) else None)


def was_reset(node: Node, address: str) -> bool:
    """Says whether this is a devnet that knows nothing of the address any more."""
    if not node.network.mines_on_demand or nonce(node, address):
        return False
    return not node.number(node.request("eth_getBalance", address, "latest"))


def is_stranded(wallet: Wallet, node: Node, address: str) -> bool:
    """Says whether pending payments wait behind transactions that a reset has taken off the devnet."""
    if not node.network.mines_on_demand or wallet.ledger.watched(address):
        return False
    # The ledger is read first, so that what is mined meanwhile cannot pass for a gap.
    nonces = [
        signed.nonce
        for payment in wallet.ledger.pending(address)
        for signed in (wallet.ledger.attempts(payment, "approve") or wallet.ledger.attempts(payment))
    ]
    mined = wallet.ledger.latest(1, ROW.sender == address, ROW.block.is_not(None))
    gap = nonce(node, address) < min(nonces, default=0)
    return gap and not any(is_known(node, payment.tx) for payment in mined if payment.tx)
