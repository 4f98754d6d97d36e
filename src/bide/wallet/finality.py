"""Watches a mined payment until its block is final. If the chain drops the block, it is pending again.

It then keeps its nonce, so whatever is sent for it afterwards, at most one transaction is mined.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any

from bide.chain.node import Node
from bide.chain.transactions import block_hash, final_block, nonce, receipt
from bide.wallet.ledger import Mined, Payment
from bide.wallet.wallet import Overtaken, Wallet

SHORTEST_PAUSE = timedelta(seconds=5)
LONGEST_PAUSE = timedelta(minutes=1)
UNTOLD_FINAL = timedelta(hours=1)
"""A block that has stood so long counts as final on the devnet, and where the node names no final block."""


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
        payment = self._change(payment, watch_at=now + pause)
        # Finality is read before the block, which could otherwise be dropped between the two answers.
        is_final = age >= UNTOLD_FINAL if self.final is None else mined.block <= self.final
        found = block_hash(self.node, mined.block)
        if found == mined.block_hash:
            if is_final:
                self._change(payment, watch_at=None)
        elif self._was_reset(payment.sender):
            self._change(payment, watch_at=None)
        # A node that lags has no such block yet. The devnet alone does not grow by itself.
        elif found or self.is_devnet:
            self._reopen(payment, mined)

    def _was_reset(self, address: str) -> bool:
        if not self.is_devnet or nonce(self.node, address):
            return False
        return not self.node.number(self.node.request("eth_getBalance", address, "latest"))

    def _reopen(self, payment: Payment, mined: Mined) -> None:
        again = receipt(self.node, mined.hash)
        if again and again.block_hash == mined.block_hash:
            # The nodes behind this URL disagree for now.
            return
        # The owner is not troubled with a transaction that has only moved to another block.
        moved = again is not None and again.ok == mined.ok
        changes: dict[str, Any] = {
            "status": "pending",
            "mined": replace(mined, gave_up=payment.status == "failed"),
            "fee": payment.fee - mined.fee,
            "dropped_at": payment.dropped_at if moved else self.wallet.clock(),
            "announce": not moved,
            **dict.fromkeys(("block", "received", "settled_at", "watch_at", "resume_scopes")),
        }
        self._change(payment, **changes)

    def _change(self, payment: Payment, **changes: Any) -> Payment:
        with self.wallet.locked():
            return self.wallet.change(payment, **changes)
