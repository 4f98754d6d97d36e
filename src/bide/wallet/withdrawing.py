"""What only the owner can do with the funds. No policy, cap or freeze stands in the way."""

import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from bide.chain.addresses import checksummed
from bide.chain.amounts import Amount
from bide.chain.networks import Token
from bide.chain.node import NodeRefused
from bide.chain.transactions import Call, transfer_call
from bide.errors import Conflict
from bide.wallet.actions import Action
from bide.wallet.drafts import Draft
from bide.wallet.following import advance_all, send
from bide.wallet.keystore import load_library
from bide.wallet.ledger import ROW, Origin, Payment
from bide.wallet.preparing import holdings, outflow, prepare, would_fail
from bide.wallet.resolving import Names
from bide.wallet.signing import Count, count_sent, sign_step
from bide.wallet.wallet import State, Wallet


@dataclass
class Moved:
    payments: list[Payment] = field(default_factory=list[Payment])
    notices: list[str] = field(default_factory=list[str])
    """On what had to stay behind."""


@dataclass(frozen=True)
class _Move:
    sender: str
    action: Action
    draft: Draft
    count: Count


def withdraw(wallet: Wallet, amount: str, to: str, origin: Origin) -> Moved:
    """`amount` may be "all USDC" or "everything"."""
    if earlier := _earlier(wallet, origin):
        return earlier
    state = wallet.state()
    names = Names(wallet, state, wallet.policy(state))
    whole = re.fullmatch(r"everything|all(?: +(\S+))?", amount.strip(), re.I)
    if whole is None:
        return _single(wallet, state, names.transfer(names.amount(amount), to), origin)
    tokens = [names.token(whole[1])] if whole[1] else known_tokens(wallet, state)
    transfers = [names.transfer(Amount(0, token), to) for token in tokens]
    advance_all(wallet)
    moves, notices = _emptying(wallet, state, state.address, transfers)
    if not moves:
        raise Conflict(
            " ".join(notices) or "There is nothing to withdraw.", "`bide wallet status` has the balances."
        )
    return replace(_commit(wallet, origin, "withdrawal", lambda _: moves), notices=notices)


def revoke(wallet: Wallet, token: str, spender: str, origin: Origin) -> Moved:
    if earlier := _earlier(wallet, origin):
        return earlier
    state = wallet.state()
    names = Names(wallet, state, wallet.policy(state))
    return _single(wallet, state, names.approval(Amount(0, names.token(token)), spender), origin)


def rotate(wallet: Wallet, origin: Origin) -> Moved:
    """The new key and the signed sweep of the old one are one write, so a crash cannot part them."""
    if (earlier := _earlier(wallet, origin)) or (
        origin.ref and any(key.ref == origin.ref for key in wallet.key_rows())
    ):
        return earlier or Moved()
    before = wallet.state()
    advance_all(wallet)
    load_library()
    # The new address is not known yet. One that has never been used costs the same to pay.
    unused = checksummed(f"0x{secrets.token_hex(20)}")
    moves, notices = _emptying(wallet, before, before.address, _transfers(wallet, before, unused))

    def switch(state: State) -> list[_Move]:
        if state.address != before.address:
            raise Conflict("The key has just been rotated.", "`bide wallet status` has the new address.")
        address = wallet.keystore.create(origin.ref)
        wallet.update(address=address)
        return [_towards(move, address) for move in moves]

    return replace(_commit(wallet, origin, "rotation", switch), notices=notices)


def sweep(wallet: Wallet, origin: Origin) -> Moved:
    """Brings in what has reached the retired addresses."""
    if earlier := _earlier(wallet, origin):
        return earlier
    state = wallet.state()
    advance_all(wallet)
    transfers = _transfers(wallet, state, state.address)
    found = [
        _emptying(wallet, state, key.address, transfers)
        for key in wallet.key_rows()
        if key.address != state.address
    ]
    moved = _commit(wallet, origin, "sweep", lambda _: [move for moves, _ in found for move in moves])
    return replace(moved, notices=[notice for _, notices in found for notice in notices])


def known_tokens(wallet: Wallet, state: State) -> list[Token]:
    """The listed ones, and any other that a swap has bought."""
    swaps = wallet.ledger.where(ROW.status == "done", ROW.kind == "swap")
    return [
        *dict.fromkeys([*wallet.tokens(state), *(token for each in swaps for token in each.action.tokens)])
    ]


def _transfers(wallet: Wallet, state: State, to: str) -> list[Action]:
    return [Action(kind="transfer", amount=Amount(0, token), to=to) for token in known_tokens(wallet, state)]


def _towards(move: _Move, address: str) -> _Move:
    assert move.action.amount
    draft = replace(move.draft, call=transfer_call(move.action.amount, address))
    return replace(move, action=replace(move.action, to=address, to_name="the new key"), draft=draft)


def _single(wallet: Wallet, state: State, action: Action, origin: Origin) -> Moved:
    node = wallet.node(state)
    prepared, sent = prepare(node, state.address, action), count_sent(wallet, node, state.address)

    def checked(_: State) -> list[_Move]:
        if hindrance := prepared.hindrance(state.address, wallet.ledger.with_status("pending")):
            raise hindrance
        assert prepared.draft
        return [_Move(state.address, prepared.action, prepared.draft, sent)]

    return _commit(wallet, origin, "withdrawal" if action.kind == "transfer" else None, checked)


def _emptying(
    wallet: Wallet, state: State, sender: str, transfers: Sequence[Action]
) -> tuple[list[_Move], list[str]]:
    """Each transfer for the whole balance. ETH goes last, less the most that all of them can cost."""
    node, eth, pending = wallet.node(state), state.network.eth, wallet.ledger.with_status("pending")
    wanted = {each.amount.token: each for each in transfers if each.amount}
    free = {
        held.token: held.units - outflow(held.token, sender, pending)
        for held in holdings(node, sender, {eth, *wanted})
    }
    sent, wei = count_sent(wallet, node, sender), free.get(eth, 0)
    moves, notices = list[_Move](), list[str]()
    for token, transfer in sorted(wanted.items(), key=lambda each: each[0].is_ether):
        amount = Amount(wei if token.is_ether else free.get(token, 0), token)
        if amount.units <= 0 or transfer.to is None:
            continue
        try:
            call = Call(transfer.to, value=1) if token.is_ether else transfer_call(amount, transfer.to)
            draft = Draft.simulated(node, sender, call)
        except NodeRefused as refusal:
            notices.append(f"{amount} stays at {sender}. {would_fail(refusal, sender)}")
            continue
        if draft.cost >= wei:
            notices += (
                [] if token.is_ether else [f"{amount} stays at {sender}, which has too little ETH for gas."]
            )
            continue
        wei -= draft.cost
        amount = Amount(wei, token) if token.is_ether else amount
        draft = replace(draft, call=transfer_call(amount, transfer.to))
        moves.append(_Move(sender, replace(transfer, amount=amount, fee=draft.cost), draft, sent))
    return moves, notices


def _commit(
    wallet: Wallet, origin: Origin, purpose: str | None, plan: Callable[[State], list[_Move]]
) -> Moved:
    payments: list[Payment] = []
    with wallet.locked() as state:
        if earlier := _earlier(wallet, origin):
            return earlier
        for number, move in enumerate(plan(state)):
            payment = Payment(
                **vars(_numbered(origin, number)),
                status="pending",
                sender=move.sender,
                action=move.action,
                purpose=purpose,
                fee_bound=move.draft.cost,
                step="act",
                created_at=wallet.clock(),
            )
            signed = sign_step(wallet, state, payment, "act", move.draft, move.count)
            payments.append(wallet.add(replace(payment, tx=signed.hash)))
            wallet.ledger.add_signed(signed)
    for payment in payments:
        send(wallet, payment)
    return Moved(payments)


def _numbered(origin: Origin, number: int) -> Origin:
    return replace(origin, ref=f"{origin.ref} {number}") if origin.ref and number else origin


def _earlier(wallet: Wallet, origin: Origin) -> Moved | None:
    payments: list[Payment] = []
    for number in count():
        if (payment := wallet.earlier(_numbered(origin, number))) is None:
            break
        payments.append(payment)
    return Moved(payments) if payments else None
