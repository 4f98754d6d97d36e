"""Takes a pending payment from its stored bytes to its receipt, and watches it until its block is final.

Any thread of any worker may do so at any time. Sending stored bytes again is harmless, and everything else
is a compare-and-set on the payment's row. If the chain drops its block, a payment is pending again. It then
keeps its nonce, so whatever is sent for it afterwards, at most one transaction is mined.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any

from bide.chain.amounts import Amount
from bide.chain.contracts import allowance
from bide.chain.networks import WETH
from bide.chain.node import Node, NodeRefused
from bide.chain.prices import StalePrice, eth_price
from bide.chain.transactions import (
    PLAIN_GAS,
    Call,
    Draft,
    Fees,
    Receipt,
    approve_call,
    block_hash,
    broadcast,
    current_fees,
    final_block,
    is_known,
    nonce,
    receipt,
)
from bide.errors import ChainFailed
from bide.wallet.actions import PriceNeeded, Prices
from bide.wallet.keystore import load_library
from bide.wallet.ledger import MISSING, Mined, Payment, Signed
from bide.wallet.preflight import SWAP_SECONDS, allowed_swap, count_sent, is_stranded, was_reset, would_fail
from bide.wallet.rules import over_fee_cap, screen
from bide.wallet.wallet import Overtaken, State, Wallet

WAIT_SECONDS = 20.0
"""A caller waits so long for a receipt, and is then told that the payment is pending."""
STUCK_AFTER = timedelta(minutes=2)
MISSING_AFTER = timedelta(minutes=10)
"""A node may count a transaction before it shows its receipt."""
LAG_PATIENCE = timedelta(minutes=1)
"""A swap whose simulation fails is tried again for so long, in case the node lacks its allowance's block."""
MINING_SECONDS = 0.5
"""An overdue transaction that the node takes as new is given so long to be mined as it is."""
MOST_ATTEMPTS = 6
"""One step is signed at most so often, and as often again to cancel it."""
_FIRST_PAUSES = 0.1
"""While a wait's pauses are shorter than this, a missing receipt is no reason to ask more."""
_MOST_REVOKE_GAS = 300_000
_CANCELLED = "It was cancelled before it was mined."
_DROPPED = "The chain dropped its block, and it was cancelled before it was mined again."
_CHECK = "Check the address in a block explorer before you send it again."
_TAKEN = f"A transaction that is not in this ledger took its nonce. {_CHECK}"
_USED = f"Its allowance is gone, and a transaction that is not in this ledger may have used it. {_CHECK}"
SHORTEST_PAUSE = timedelta(seconds=5)
LONGEST_PAUSE = timedelta(minutes=1)
UNTOLD_FINAL = timedelta(hours=1)
"""A block that has stood so long counts as final on the devnet, and where the node names no final block."""


def send(wallet: Wallet, payment: Payment) -> None:
    """Broadcasts what has just been signed and stored. If that fails, `advance` finds out what happened."""
    if payment.status == "pending":
        with suppress(ChainFailed):
            broadcast(wallet.node(wallet.state()), bytes.fromhex(wallet.ledger.attempts(payment)[0].raw))


def wait(wallet: Wallet, payment: Payment, stopped: Callable[[float], bool]) -> Payment:
    """Waits until it settles, the node fails or time is up. `stopped(seconds)` sleeps, or says to stop."""
    end, pause = time.monotonic() + WAIT_SECONDS, 0.01
    with suppress(ChainFailed):
        while payment.status == "pending":
            before, payment = payment, advance(wallet, payment, only_look=pause < _FIRST_PAUSES)
            if payment.version == before.version:
                if time.monotonic() >= end or stopped(pause):
                    break
                pause, payment = min(pause * 3, 1), wallet.ledger.get(payment.id)
    if payment.status != "pending":
        return payment
    with wallet.locked():
        payment = wallet.ledger.get(payment.id)
        return wallet.change(payment, announce=True) if payment.status == "pending" else payment


def advance_all(wallet: Wallet) -> None:
    with suppress(NodeRefused):
        # What is pending may be waiting behind a payment that was dropped.
        watch(wallet, at_once=bool(wallet.ledger.pending()))
    for payment in wallet.ledger.pending():
        with suppress(NodeRefused):
            advance(wallet, payment)


def advance(wallet: Wallet, payment: Payment, *, only_look: bool = False) -> Payment:
    """Does the one thing that is due, if any, and returns the payment as it then stands."""
    if payment.status != "pending":
        return payment
    try:
        return _Pending(wallet, payment).advance(only_look)
    except Overtaken:
        return wallet.ledger.get(payment.id)


class _Pending:
    def __init__(self, wallet: Wallet, payment: Payment) -> None:
        self.wallet = wallet
        self.state = wallet.state()
        self.node = wallet.node(self.state)
        self.payment = payment
        self.attempts = wallet.ledger.attempts(payment)
        self._resent = False

    def advance(self, only_look: bool) -> Payment:
        for signed in self.attempts:
            if mined := receipt(self.node, signed.hash):
                return self._mined(signed, mined)
        if only_look:
            return self.payment
        newest = self.attempts[0]
        used = nonce(self.node, self.payment.sender)
        if used > newest.nonce:
            return self._missing()
        if used < newest.nonce and is_stranded(self.wallet, self.node, self.payment.sender):
            return self._change(status="failed", reason="The devnet was reset before it was mined.")
        if used < newest.nonce and (changed := self._resend_earlier_steps(used)):
            return changed
        if self._halted(self.state) and not newest.cancels:
            return self._replace(cancel=True)
        refusal = self._resend()
        if refusal and "insufficient funds" in refusal.reason.lower() and not newest.cancels:
            return self._replace(cancel=True)
        # One that only waits for an earlier nonce gains nothing by a higher fee.
        patience = STUCK_AFTER * 2 ** min(newest.attempt, MOST_ATTEMPTS)
        if used != newest.nonce or self.wallet.clock() - newest.signed_at < patience:
            return self.payment
        # Behind a private pool it may seem new every time, so being sent again earns it only a moment.
        if self._resent:
            time.sleep(MINING_SECONDS)
            if nonce(self.node, self.payment.sender) > used:
                return self.payment
        return self._replace(cancel=newest.cancels)

    def _halted(self, state: State) -> bool:
        payment = self.payment
        gave_up = payment.mined is not None and payment.mined.gave_up
        return (gave_up or (state.frozen and payment.source != "owner")) and payment.step != "revoke"

    def _resend_earlier_steps(self, used: int) -> Payment | None:
        """An earlier step of a swap that the chain has dropped holds up those after it."""
        payment = self.payment
        for step in ("approve", "act"):
            newest = next(iter(self.wallet.ledger.attempts(payment, step)), None)
            if newest is None or not used <= newest.nonce < self.attempts[0].nonce:
                continue
            if step == "act" and not newest.cancels:
                # The swap had reverted, and might not a second time.
                return self._replace(cancel=True, old=newest)
            with suppress(NodeRefused):
                broadcast(self.node, bytes.fromhex(newest.raw))
        return None

    def _resend(self) -> NodeRefused | None:
        """Has the node hold the newest attempt that it will take. Returns its refusal of the very newest."""
        refusal = None
        for signed in self.attempts:
            if signed.cancels != self.attempts[0].cancels or is_known(self.node, signed.hash):
                break
            try:
                self._resent = broadcast(self.node, bytes.fromhex(signed.raw))
                break
            except NodeRefused as error:
                refusal = refusal or error
        # A replacement that the wallet cannot afford is no reason to cancel the attempt that it can.
        return refusal if len(self.attempts) == 1 else None

    def _missing(self) -> Payment:
        now, since = self.wallet.clock(), self.payment.missed_at
        if since is None:
            return self._change(missed_at=now)
        if now - since < MISSING_AFTER:
            return self.payment
        if self.payment.step == "revoke":
            return self._change(status="failed")
        return self._change(status="failed", rule=MISSING, reason=_TAKEN)

    def _replace(self, *, cancel: bool, old: Signed | None = None) -> Payment:
        old, payment = old or self.attempts[0], self.payment
        if old.attempt + 1 >= MOST_ATTEMPTS * (2 if cancel else 1):
            return payment
        now, last = current_fees(self.node), old.draft.fees
        # Nodes take a replacement only if both its fees are at least a tenth higher.
        fees = Fees(
            max(now.max_fee, last.max_fee * 5 // 4 + 1), max(now.priority_fee, last.priority_fee * 5 // 4 + 1)
        )
        draft = replace(old.draft, fees=fees)
        if cancel:
            draft = replace(draft, call=Call(payment.sender), gas=PLAIN_GAS)
        bound = payment.fee_bound + max(draft.cost - old.draft.cost, 0)
        prices = Prices() if cancel else self._prices()
        load_library()
        with self.wallet.locked() as state:
            if not cancel and (self._halted(state) or self._too_dear(state, bound, prices)):
                return payment
            signed = self.wallet.sign(state, payment, old.step, draft, old.nonce)
            signed = replace(signed, attempt=old.attempt + 1, cancels=cancel)
            shown = {} if cancel or old.step == "revoke" else {"tx": signed.hash}
            payment = self.wallet.change(payment, signed, fee_bound=bound, **shown)
        send(self.wallet, payment)
        return payment

    def _mined(self, signed: Signed, mined: Receipt) -> Payment:
        payment, action = self.payment, self.payment.action
        paid: dict[str, Any] = {"fee": payment.fee + mined.fee, "missed_at": None}
        paid["mined"] = Mined(mined.hash, mined.block, mined.block_hash, mined.ok, mined.fee)
        if signed.step == "revoke":
            return self._revoked(paid)
        paid |= {"tx": mined.hash, "block": mined.block}
        if signed.cancels or not mined.ok:
            cancelled = _DROPPED if payment.dropped_at else _CANCELLED
            paid["reason"] = cancelled if signed.cancels else "The transaction reverted."
            return self._undo(paid) if signed.step == "act" else self._change(status="failed", **paid)
        if signed.step == "approve":
            return self._trade(signed, paid)
        if action.token_out and action.minimum:
            wrapped = signed.draft.call.to == WETH
            paid["received"] = (
                action.minimum.units if wrapped else mined.received(action.token_out, payment.sender)
            )
        elif action.kind == "transfer" and signed.draft.call.data:
            token = signed.draft.call.to
            if not any((moved.token, moved.sender) == (token, payment.sender) for moved in mined.transfers):
                return self._change(
                    status="failed", rule=MISSING, reason="The token reports no transfer.", **paid
                )
        if payment.mined and payment.mined.gave_up:
            paid["reason"] = None
        return self._change(status="done", **paid)

    def _revoked(self, paid: dict[str, Any]) -> Payment:
        """The swap has failed, unless the chain dropped its revert and then mined it with success."""
        payment, token = self.payment, self.payment.action.token_out
        for signed in self.wallet.ledger.attempts(payment, "act"):
            if token and not signed.cancels and (swap := receipt(self.node, signed.hash)) and swap.ok:
                paid |= {
                    "tx": swap.hash,
                    "block": swap.block,
                    "received": swap.received(token, payment.sender),
                }
                return self._change(status="done", reason=None, announce=True, **paid)
        return self._change(status="failed", **paid)

    def _trade(self, approval: Signed, paid: dict[str, Any]) -> Payment:
        """The allowance is there. The swap follows, unless something has changed since the decision."""
        wallet, payment = self.wallet, self.payment
        amount, router = payment.action.amount, payment.action.to
        assert amount
        assert router
        late = wallet.clock() - approval.signed_at > timedelta(seconds=SWAP_SECONDS)
        if allowance(self.node, amount.token, payment.sender, router) == Amount(0, amount.token):
            # The node lags behind its own receipt, or the original of a restored wallet has made the swap.
            return self._change(status="failed", rule=MISSING, reason=_USED, **paid) if late else payment
        if late:
            return self._undo(paid | {"reason": "Its allowance took so long that the quote is out of date."})
        try:
            draft = allowed_swap(self.node, payment.sender, payment.action)
        except NodeRefused as refusal:
            # Of several nodes behind one URL, this may be one that has not seen the allowance yet.
            if payment.missed_at is None:
                return self._change(missed_at=wallet.clock())
            if wallet.clock() - payment.missed_at < LAG_PATIENCE and not self._halted(self.state):
                return payment
            return self._undo(paid | {"reason": would_fail(refusal, payment.sender).cause})
        if draft is None:
            moved = f"The price moved, and the pool no longer gives {payment.action.minimum}."
            return self._undo(paid | {"reason": moved})
        bound = paid["fee"] + draft.cost
        prices, count = self._prices(), count_sent(wallet, self.node, payment.sender)
        with wallet.locked() as state:
            refused = screen(payment.action, wallet.policy(state))
            objection = refused.reason if refused else self._too_dear(state, bound, prices)
            if not objection:
                signed = wallet.sign_next(state, payment, "act", draft, count)
                paid |= {"tx": signed.hash, "block": None, "mined": None, "fee_bound": bound}
                payment = wallet.change(payment, signed, step="act", **paid)
        if objection:
            return self._undo(paid | {"reason": objection})
        send(wallet, payment)
        return payment

    def _undo(self, changes: dict[str, Any]) -> Payment:
        """It has failed. A swap first takes back the allowance that it did not use."""
        wallet, payment, action = self.wallet, self.payment, self.payment.action
        sold, bought, draft = action.amount and action.amount.token, action.token_out, None
        if sold and bought and action.to and not sold.is_ether and sold.contract != bought.contract:
            with suppress(NodeRefused):
                draft = Draft.simulated(self.node, payment.sender, approve_call(Amount(0, sold), action.to))
        if draft is None or draft.gas > _MOST_REVOKE_GAS:
            return self._change(status="failed", **changes)
        count = count_sent(wallet, self.node, payment.sender)
        with wallet.locked() as state:
            signed = wallet.sign_next(state, payment, "revoke", draft, count)
            changes |= {"mined": None, "fee_bound": changes["fee"] + draft.cost}
            payment = wallet.change(payment, signed, step="revoke", **changes)
        send(wallet, payment)
        return payment

    def _change(self, **changes: Any) -> Payment:
        if "mined" in changes:
            changes["watch_at"] = self.wallet.clock() + SHORTEST_PAUSE
        return self.wallet.change_alone(self.payment, **changes)

    def _prices(self) -> Prices:
        policy = self.wallet.policy(self.state)
        if policy and policy.daily_fee_cap.token == self.state.network.usdc:
            with suppress(StalePrice):
                return Prices(eth_price(self.node, self.wallet.clock()))
        return Prices()

    def _too_dear(self, state: State, bound: int, prices: Prices) -> str | None:
        """Returns the reason, if any, why the payment may not raise its fees to `bound`."""
        if self.payment.source == "owner" or bound <= self.payment.fee_bound:
            return None
        if (policy := self.wallet.policy(state)) is None:
            return "The wallet has no policy any more."
        spent = self.wallet.ledger.spent(self.wallet.clock(), but=self.payment.id)
        try:
            refused = over_fee_cap(bound, policy, spent, prices)
        except PriceNeeded:
            return "Its fees have risen, and the price feed is stale."
        return refused and refused.reason


def watch(wallet: Wallet, *, at_once: bool) -> None:
    """Looks up the payments whose turn it is, or `at_once` all that are not final."""
    now = wallet.clock()
    due = [each for each in wallet.ledger.watched() if at_once or (each.watch_at and each.watch_at <= now)]
    if not due:
        return
    watcher = _Watcher(wallet, wallet.node(wallet.state()))
    for payment in due:
        with suppress(Overtaken):
            watcher.look(payment)


class _Watcher:
    def __init__(self, wallet: Wallet, node: Node) -> None:
        self.wallet = wallet
        self.node = node
        self.is_devnet = node.network.mines_on_demand

    @cached_property
    def final(self) -> int | None:
        return None if self.is_devnet else final_block(self.node)

    def look(self, payment: Payment) -> None:
        now, mined = self.wallet.clock(), payment.mined
        assert mined
        assert payment.settled_at
        age = now - payment.settled_at
        pause = SHORTEST_PAUSE if self.is_devnet else min(max(age / 10, SHORTEST_PAUSE), LONGEST_PAUSE)
        # The next look is set first, so that a node that fails is not asked without a pause.
        payment = self.wallet.change_alone(payment, watch_at=now + pause)
        # Finality is read before the block, which could otherwise be dropped between the two answers.
        is_final = age >= UNTOLD_FINAL if self.final is None else mined.block <= self.final
        found = block_hash(self.node, mined.block)
        if found == mined.block_hash:
            if is_final:
                self.wallet.change_alone(payment, watch_at=None)
        elif was_reset(self.node, payment.sender):
            self.wallet.change_alone(payment, watch_at=None)
        # A node that lags has no such block yet. The devnet alone does not grow by itself.
        elif found or self.is_devnet:
            self._reopen(payment, mined)

    def _reopen(self, payment: Payment, mined: Mined) -> None:
        again = receipt(self.node, mined.hash)
        if again and again.block_hash == mined.block_hash:
            # The nodes behind this URL disagree for now.
            return
        # The owner is not troubled with a transaction that has only moved to another block.
        moved = again is not None and again.ok == mined.ok
        self.wallet.change_alone(
            payment,
            status="pending",
            mined=replace(mined, gave_up=payment.status == "failed"),
            fee=payment.fee - mined.fee,
            dropped_at=payment.dropped_at if moved else self.wallet.clock(),
            announce=not moved,
            **dict.fromkeys(("block", "received", "settled_at", "watch_at", "resume_scopes")),
        )
