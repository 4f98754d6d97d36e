"""Nonces and signatures. Signed bytes are stored in the write that decides, and sent only after it."""

from dataclasses import dataclass
from datetime import timedelta

from bide.chain.node import Node
from bide.chain.transactions import Draft, is_known, nonce
from bide.errors import Conflict
from bide.wallet.keystore import load_library
from bide.wallet.ledger import ROW, Payment, Signed, Step
from bide.wallet.wallet import State, Wallet

_LONGEST_LAG = timedelta(minutes=10)


@dataclass(frozen=True)
class SentCount:
    """An address's transactions, as the node counts them. A node may lag, so our own count is a floor."""

    sent: int = 0
    undone: int | None = None
    """Our own count, if the chain no longer has the transactions behind it."""


def count_sent(wallet: Wallet, node: Node, address: str) -> SentCount:
    load_library()
    sent = nonce(node, address, pending=True)
    key = next(key for key in wallet.key_rows() if key.address == address)
    # A payment that the chain has dropped keeps its nonce, since it will be sent again.
    if sent >= key.next_nonce or wallet.ledger.watched(address):
        return SentCount(sent)
    if _pending(wallet, address):
        if is_stranded(wallet, node, address):
            raise Conflict(
                "The devnet was reset, and a payment from before that is still pending.",
                "Try again in a few seconds, when it has failed.",
            )
        return SentCount(sent)
    # A devnet that was reset, or a payment that failed unmined. Our own count would leave a gap for ever.
    caught_up = node.network.mines_on_demand or wallet.clock() - key.last_tx_at > _LONGEST_LAG
    return SentCount(sent, key.next_nonce if caught_up and not is_known(node, key.last_tx) else None)


def is_stranded(wallet: Wallet, node: Node, address: str) -> bool:
    """Says whether pending payments wait behind transactions that a reset has taken off the devnet."""
    if not node.network.mines_on_demand or wallet.ledger.watched(address):
        return False
    # The ledger is read first, so that what is mined meanwhile cannot pass for a gap.
    nonces = [
        signed.nonce
        for payment in _pending(wallet, address)
        for signed in (wallet.ledger.attempts(payment, "approve") or wallet.ledger.attempts(payment))
    ]
    mined = wallet.ledger.latest(1, ROW.sender == address, ROW.block.is_not(None))
    gap = nonce(node, address) < min(nonces, default=0)
    return gap and not any(is_known(node, payment.tx) for payment in mined if payment.tx)


def _pending(wallet: Wallet, address: str) -> list[Payment]:
    return [payment for payment in wallet.ledger.with_status("pending") if payment.sender == address]


def sign_step(
    wallet: Wallet, state: State, payment: Payment, step: Step, draft: Draft, count: SentCount
) -> Signed:
    """Signs with the next nonce. The caller holds the wallet's lock, and stores the result in that write."""
    floor = next(key.next_nonce for key in wallet.key_rows() if key.address == payment.sender)
    number = count.sent if floor == count.undone else max(count.sent, floor)
    signed = sign(wallet, state, payment, step, draft, number)
    wallet.update_key(payment.sender, next_nonce=number + 1, last_tx=signed.hash, last_tx_at=signed.signed_at)
    return signed


def sign(
    wallet: Wallet,
    state: State,
    payment: Payment,
    step: Step,
    draft: Draft,
    number: int,
    *,
    attempt: int = 0,
    cancels: bool = False,
) -> Signed:
    hash, raw = wallet.keystore.sign_transaction(payment.sender, state.network.chain_id, number, draft)
    return Signed(
        payment_id=payment.id,
        step=step,
        attempt=attempt,
        cancels=cancels,
        nonce=number,
        draft=draft,
        hash=hash,
        raw=raw,
        signed_at=wallet.clock(),
    )
