"""Plans the transactions that take everything from one of the wallet's addresses. It signs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bide.chain.amounts import Amount
from bide.chain.contracts import read_all
from bide.chain.erc20 import allowance_read
from bide.chain.networks import Token
from bide.chain.node import Node, NodeRefused, Reverted
from bide.chain.transactions import Call, approve_call, current_fees, l1_fee_bound, transfer_call
from bide.wallet.actions import Action
from bide.wallet.drafts import Draft
from bide.wallet.ledger import ROW
from bide.wallet.preparing import holdings, outflow, would_fail
from bide.wallet.signing import Count, count_sent
from bide.wallet.wallet import State, Wallet

_USUAL_GAS = 100_000
"""More than the transfer of an ordinary token takes."""


@dataclass(frozen=True)
class Move:
    sender: str
    action: Action
    draft: Draft
    count: Count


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


def plan(wallet: Wallet, state: State, sender: str, actions: Sequence[Action]) -> Plan:
    """Each transfer is for the whole balance. ETH goes last, less the most that all the fees can be."""
    node, eth, pending = wallet.node(state), state.network.eth, wallet.ledger.with_status("pending")
    wanted = [(action, action.amount.token) for action in actions if action.amount]
    free = {
        held.token: held.units - outflow(held.token, sender, pending)
        for held in holdings(node, sender, {eth, *(token for _, token in wanted)})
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
    return Draft(call, _USUAL_GAS, current_fees(node), l1_fee_bound(node, call))


def known_tokens(wallet: Wallet, state: State) -> list[Token]:
    """The listed ones, and any other that a swap has bought."""
    swaps = wallet.ledger.where(ROW.status == "done", ROW.kind == "swap")
    return [
        *dict.fromkeys([*wallet.tokens(state), *(token for each in swaps for token in each.action.tokens)])
    ]


def allowances(wallet: Wallet, state: State, owner: str) -> list[tuple[Amount, str]]:
    """What this address has let others take and the chain still shows, each with its spender."""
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
    pending = [each.action for each in wallet.ledger.with_status("pending") if each.sender == owner]
    in_use = {(each.amount.token, each.to) for each in pending if each.amount and each.kind != "transfer"}
    return [
        Action(kind="approve", amount=Amount(0, amount.token), to=spender)
        for amount, spender in allowances(wallet, state, owner)
        if (amount.token, spender) not in in_use
    ]
