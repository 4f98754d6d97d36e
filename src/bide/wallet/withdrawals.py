"""Withdraws, revokes, rotates and sweeps for the owner. No policy, cap or freeze stands in the way."""

import re
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bide.chain.amounts import Amount
from bide.chain.contracts import allowance_read, known_balances, read_all
from bide.chain.networks import Token, checksummed
from bide.chain.node import LAG_PAUSES, Node, NodeRefused, Reverted
from bide.chain.transactions import PLAIN_GAS, Call, Draft, approve_call, transfer_call
from bide.errors import Conflict
from bide.wallet.actions import Action
from bide.wallet.descriptions import describe, told
from bide.wallet.keystore import load_library
from bide.wallet.ledger import ROW, Origin, Payment
from bide.wallet.preflight import count_sent, outflow, prepare, would_fail
from bide.wallet.receipts import advance_all, send
from bide.wallet.requests import Resolver
from bide.wallet.wallet import SentCount, State, Wallet

Settled = Callable[[Payment], Payment]
"""Waits a while for a pending payment."""

_USUAL_GAS = 100_000
"""More than the transfer of an ordinary token takes."""


@dataclass(frozen=True)
class Move:
    sender: str
    action: Action
    draft: Draft
    count: SentCount


@dataclass
class Plan:
    sender: str
    spare: int
    """The wei that the fees for its tokens leave. It is negative if the address cannot pay them."""
    moves: list[Move] = field(default_factory=list[Move])
    notices: list[str] = field(default_factory=list[str])
    """They name what a token's own contract will not let go."""

    @property
    def fees(self) -> int:
        return sum(move.draft.cost for move in self.moves)


@dataclass
class Moved:
    payments: list[Payment] = field(default_factory=list[Payment])
    notices: list[str] = field(default_factory=list[str])
    """On what had to stay behind."""


def withdraw(wallet: Wallet, amount: str, to: str, origin: Origin, settled: Settled) -> Moved:
    """`amount` may be "all USDC" or "everything". Both include what is at the retired addresses."""
    if earlier := _earlier(wallet, origin):
        return earlier
    state = wallet.state()
    resolver = Resolver(wallet, state, wallet.policy(state))
    whole = re.fullmatch(r"everything|all(?: +(\S+))?", amount.strip(), re.I)
    if whole is None:
        return _single(wallet, state, resolver.transfer(resolver.amount(amount), to), origin)
    tokens = [resolver.token(whole[1])] if whole[1] else known_tokens(wallet, state)
    transfers = [resolver.transfer(Amount(0, token), to) for token in tokens]
    advance_all(wallet)
    tasks = {key.address: transfers for key in wallet.key_rows()}
    moved = _empty(wallet, state, tasks, origin, "withdrawal", settled)
    if not moved.payments:
        raise Conflict(
            " ".join(moved.notices) or "There is nothing to withdraw.",
            "`bide wallet status` has the balances.",
        )
    return moved


def revoke(wallet: Wallet, token: str, spender: str, origin: Origin) -> Moved:
    if earlier := _earlier(wallet, origin):
        return earlier
    state = wallet.state()
    resolver = Resolver(wallet, state, wallet.policy(state))
    return _single(wallet, state, resolver.approval(Amount(0, resolver.token(token)), spender), origin)


def rotate(wallet: Wallet, origin: Origin) -> Moved:
    """The new key and the signed sweep of the old one are one write, so a crash cannot part them."""
    if earlier := _earlier(wallet, origin):
        return earlier
    if origin.ref and any(key.ref == origin.ref for key in wallet.key_rows()):
        return Moved()
    before = wallet.state()
    advance_all(wallet)
    load_library()
    # The new address is not known yet. One that has never been used costs the same to pay.
    unused = checksummed(f"0x{secrets.token_hex(20)}")
    actions = [*_transfers(wallet, before, unused), *revocations(wallet, before, before.address)]
    planned = plan(wallet, before, before.address, actions)
    if planned.spare < 0:
        raise _no_gas("The key was not rotated", [planned], before, 2 * planned.fees)

    def switch(state: State) -> list[Move]:
        if state.address != before.address:
            raise Conflict("The key has just been rotated.", "`bide wallet status` has the new address.")
        address = wallet.keystore.create(origin.ref)
        wallet.update(address=address)
        return [_towards(move, address) if move.action.kind == "transfer" else move for move in planned.moves]

    return replace(_commit(wallet, origin, "rotation", switch), notices=planned.notices)


def sweep(wallet: Wallet, origin: Origin, settled: Settled) -> Moved:
    """Brings in what has reached the retired addresses, and ends the approvals that they still have."""
    if earlier := _earlier(wallet, origin):
        return earlier
    state = wallet.state()
    advance_all(wallet)
    transfers = _transfers(wallet, state, state.address)
    tasks = {
        key.address: [*transfers, *revocations(wallet, state, key.address)]
        if key.address != state.address
        else []
        for key in wallet.key_rows()
    }
    return _empty(wallet, state, tasks, origin, "sweep", settled)


def _empty(
    wallet: Wallet,
    state: State,
    tasks: Mapping[str, Sequence[Action]],
    origin: Origin,
    purpose: str,
    settled: Settled,
) -> Moved:
    """`tasks` has what to do at each address. One that lacks the gas gets it from the richest first."""
    lost = {key.address: key for key in wallet.keystore.lost()}

    def planned() -> list[Plan]:
        return [
            plan(wallet, state, sender, actions) for sender, actions in tasks.items() if sender not in lost
        ]

    plans, gas = planned(), list[Payment]()
    if needy := [each for each in plans if each.spare < 0]:
        gas = [*map(settled, _pay_gas(wallet, state, needy, max(plans, key=lambda each: each.spare), origin))]
        if unpaid := next((each for each in gas if each.status != "done"), None):
            raise Conflict(
                f"Gas has to reach {unpaid.action.to} first, and nothing else was sent. {told(unpaid)}",
                "Try again in a minute.",
            )
        for pause in (0, *LAG_PAUSES):
            time.sleep(pause)
            plans = planned()
            if all(each.spare >= 0 for each in plans):
                break
        else:
            raise Conflict(
                "The fees rose while gas was on its way, or the node does not show it yet. "
                "Nothing else was sent.",
                "Try again.",
            )
    moved = _commit(wallet, origin, purpose, lambda _: [move for each in plans for move in each.moves])
    notices = [notice for each in plans for notice in each.notices]
    notices += [str(key.error) for key in lost.values()]
    return Moved([*{each.id: each for each in (*gas, *moved.payments)}.values()], notices)


def _pay_gas(
    wallet: Wallet, state: State, needy: Sequence[Plan], payer: Plan, origin: Origin
) -> list[Payment]:
    """Sends each what it lacks, with room for fees to double if the payer has that. The rest comes back."""
    node, eth, short = wallet.node(state), state.network.eth, {each.sender for each in needy}
    if coming := [
        payment
        for payment in wallet.ledger.pending()
        if payment.action.to in short and payment.action.tokens == [eth]
    ]:
        return coming
    draft = Draft.priced(node, Call(needy[0].sender), PLAIN_GAS)
    least, room = sum(draft.cost - each.spare for each in needy), sum(each.fees for each in needy)
    if payer.spare < least:
        raise _no_gas("Nothing was sent", needy, state, least + room + payer.fees)
    moves, sent = list[Move](), count_sent(wallet, node, payer.sender)
    for each in needy:
        amount = Amount(min(each.fees, (payer.spare - least) * each.fees // room) - each.spare, eth)
        action = Action(kind="transfer", amount=amount, to=each.sender, to_name="the wallet's own address")
        call = transfer_call(amount, each.sender)
        moves.append(Move(payer.sender, replace(action, fee=draft.cost), replace(draft, call=call), sent))
    return _commit(wallet, _for_gas(origin), "gas", lambda _: moves).payments


def _no_gas(result: str, needy: Sequence[Plan], state: State, wei: int) -> Conflict:
    tasks = [
        f"move {move.action.amount} from {move.sender}"
        if move.action.kind == "transfer"
        else describe(move.action)
        for each in needy
        for move in each.moves
    ]
    digits = 10 ** max(len(str(wei)) - 2, 0)
    enough = Amount((wei // digits + 1) * digits, state.network.eth)
    return Conflict(
        f"{result}: the wallet has too little ETH for the gas to {' and '.join(tasks)}.",
        f"Send {enough} to {state.address}, and try again.",
    )


def _transfers(wallet: Wallet, state: State, to: str) -> list[Action]:
    return [Action(kind="transfer", amount=Amount(0, token), to=to) for token in known_tokens(wallet, state)]


def _towards(move: Move, address: str) -> Move:
    assert move.action.amount
    draft = replace(move.draft, call=transfer_call(move.action.amount, address))
    return replace(move, action=replace(move.action, to=address, to_name="the new key"), draft=draft)


def _single(wallet: Wallet, state: State, action: Action, origin: Origin) -> Moved:
    node = wallet.node(state)
    prepared, sent = prepare(node, state.address, action), count_sent(wallet, node, state.address)

    def checked(_: State) -> list[Move]:
        if obstacle := prepared.find_obstacle(state.address, wallet.ledger.pending()):
            raise obstacle
        assert prepared.draft
        return [Move(state.address, prepared.action, prepared.draft, sent)]

    return _commit(wallet, origin, "withdrawal" if action.kind == "transfer" else None, checked)


def _commit(
    wallet: Wallet, origin: Origin, purpose: str | None, moves: Callable[[State], list[Move]]
) -> Moved:
    payments: list[Payment] = []
    with wallet.locked() as state:
        if earlier := _earlier(wallet, origin):
            return earlier
        for number, move in enumerate(moves(state)):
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
            signed = wallet.sign_next(state, payment, "act", move.draft, move.count)
            payments.append(wallet.add(replace(payment, tx=signed.hash), signed))
    for payment in payments:
        send(wallet, payment)
    return Moved(payments)


def _numbered(origin: Origin, number: int) -> Origin:
    return replace(origin, ref=f"{origin.ref} {number}") if origin.ref and number else origin


def _for_gas(origin: Origin) -> Origin:
    return replace(origin, ref=origin.ref and f"{origin.ref} gas")


def _earlier(wallet: Wallet, origin: Origin) -> Moved | None:
    payments = _made(wallet, origin)
    return Moved([*_made(wallet, _for_gas(origin)), *payments]) if payments else None


def _made(wallet: Wallet, origin: Origin) -> list[Payment]:
    payments: list[Payment] = []
    while payment := wallet.earlier(_numbered(origin, len(payments))):
        payments.append(payment)
    return payments


def plan(wallet: Wallet, state: State, sender: str, actions: Sequence[Action]) -> Plan:
    """Each transfer is for the whole balance. ETH goes last, less the most that all the fees can be."""
    node, eth, pending = wallet.node(state), state.network.eth, wallet.ledger.pending()
    wanted = [(action, action.amount.token) for action in actions if action.amount]
    free = {
        held.token: held.units - outflow(held.token, sender, pending)
        for held in known_balances(node, sender, {eth, *(token for _, token in wanted)})
    }
    result, sent = Plan(sender, max(free.get(eth, 0), 0)), count_sent(wallet, node, sender)
    for action, token in sorted(wanted, key=lambda each: each[1].is_ether):
        revokes, to = action.kind == "approve", action.to
        amount = Amount(0 if revokes else result.spare if token.is_ether else free.get(token, 0), token)
        if to is None or to == sender or not (revokes or amount.units > 0):
            continue
        call = (approve_call if revokes else transfer_call)(amount, to)
        try:
            draft = _drafted(node, sender, Call(to, value=1) if token.is_ether else call)
        except NodeRefused as refusal:
            what = f"The approval of {token.symbol} for {to}" if revokes else str(amount)
            result.notices.append(f"{what} stays at {sender}. {would_fail(refusal, sender)}")
            continue
        if not token.is_ether:
            result.spare -= draft.cost
        elif draft.cost < result.spare:
            amount = Amount(result.spare - draft.cost, token)
            draft = replace(draft, call=transfer_call(amount, to))
        else:
            continue
        result.moves.append(Move(sender, replace(action, amount=amount, fee=draft.cost), draft, sent))
    return result


def _drafted(node: Node, sender: str, call: Call) -> Draft:
    try:
        return Draft.simulated(node, sender, call)
    except NodeRefused as refusal:
        if isinstance(refusal, Reverted) or "insufficient funds" not in refusal.reason.lower():
            raise
    # Some nodes simulate nothing for an address without gas. This draft only says how much to send it.
    return Draft.priced(node, call, _USUAL_GAS)


def known_tokens(wallet: Wallet, state: State) -> list[Token]:
    """Returns the listed tokens, and any other that a swap has bought."""
    swaps = wallet.ledger.where(ROW.status == "done", ROW.kind == "swap")
    return [
        *dict.fromkeys([*wallet.tokens(state), *(token for each in swaps for token in each.action.tokens)])
    ]


def allowances(wallet: Wallet, state: State, owner: str) -> list[tuple[Amount, str]]:
    """Returns the allowances that this address gave and the chain still shows, each with its spender."""
    given = wallet.ledger.where(
        ROW.status.in_(("pending", "done", "failed")), ROW.kind.in_(("approve", "swap")), ROW.sender == owner
    )
    actions = [each.action for each in given]
    pairs = {
        (a.amount.token, a.to): None for a in actions if a.amount and a.to and not a.amount.token.is_ether
    }
    reads = [allowance_read(token, owner, spender) for token, spender in pairs]
    left = read_all(wallet.node(state), reads).values if reads else []
    return [
        (Amount(units, token), spender) for (token, spender), units in zip(pairs, left, strict=True) if units
    ]


def revocations(wallet: Wallet, state: State, owner: str) -> list[Action]:
    """A swap that is under way keeps its allowance, which it will use or take back."""
    pending = [each.action for each in wallet.ledger.pending(owner)]
    in_use = {(each.amount.token, each.to) for each in pending if each.amount and each.kind != "transfer"}
    return [
        Action(kind="approve", amount=Amount(0, amount.token), to=spender)
        for amount, spender in allowances(wallet, state, owner)
        if (amount.token, spender) not in in_use
    ]
