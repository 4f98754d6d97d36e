"""The `history` view: the wallet's own ledger, and the tokens that an address has been sent."""

from dataclasses import dataclass

from bide.chain.amounts import Amount
from bide.chain.contracts import topic
from bide.chain.erc20 import Claims, claims_of, imitated
from bide.chain.networks import Token
from bide.chain.node import Node, NodeRefused
from bide.chain.tokens import Tokens
from bide.chain.transactions import TRANSFER_EVENT, Transfer, transfer_in
from bide.chain.views.queries import HistoryQuery
from bide.shapes.chain import UNKNOWN, HistoryView, Incoming
from bide.shapes.wallet import PaymentInfo

PAGE_BLOCKS = 2000
"""The most that Base's public node searches at once."""
MAX_REQUESTS = 110


@dataclass(frozen=True)
class _Arrival:
    tx: str
    block: int
    transfer: Transfer


def history_view(
    node: Node, owner: str, tokens: Tokens, query: HistoryQuery, ledger: list[PaymentInfo]
) -> HistoryView:
    head = node.block_number()
    last = head if query.before is None else min(query.before - 1, head)
    arrivals, first = _search(node, owner, max(last - query.blocks + 1, 0), last, query.limit)
    others = sorted({arrival.transfer.token for arrival in arrivals if not tokens.at(arrival.transfer.token)})
    claims = dict(zip(others, claims_of(node, others), strict=True))
    return {
        "network": node.network.name,
        "as_of_block": head,
        "address": owner,
        "ledger": ledger,
        "incoming": [_shown(arrival, tokens, claims.get(arrival.transfer.token)) for arrival in arrivals],
        "from_block": first,
        "to_block": last,
    }


def _search(node: Node, owner: str, first: int, last: int, limit: int) -> tuple[list[_Arrival], int]:
    """Newest first, and the oldest block searched. A block is never cut in two, so `limit` may be passed."""
    found: list[_Arrival] = []
    page = PAGE_BLOCKS
    for _ in range(MAX_REQUESTS):
        if last < first:
            break
        start = max(last - page + 1, first)
        try:
            found += _arrivals(node, owner, start, last)
        except NodeRefused:
            # Every provider words its limits on blocks and on results differently.
            if start == last:
                raise
            page = max((last - start + 1) // 4, 1)
            continue
        if len(found) >= limit:
            cut = found[limit - 1].block
            return [arrival for arrival in found if arrival.block >= cut], cut
        last = start - 1
    return found, last + 1


def _arrivals(node: Node, owner: str, first: int, last: int) -> list[_Arrival]:
    topics = [f"0x{topic(TRANSFER_EVENT).hex()}", None, f"0x{owner[2:].lower():0>64}"]
    logs = node.items(
        node.request("eth_getLogs", {"fromBlock": hex(first), "toBlock": hex(last), "topics": topics})
    )
    return [
        _Arrival(
            f"0x{node.data(log.get('transactionHash')).hex()}", node.number(log.get("blockNumber")), moved
        )
        for log in map(node.record, reversed(logs))
        # Transfers of nothing are sent only to plant a look-alike address in a history.
        if (moved := transfer_in(node, log)) and moved.units
    ]


def _shown(arrival: _Arrival, tokens: Tokens, claims: Claims | None) -> Incoming:
    """Anyone can send anyone a token, so no word of an unlisted one's own is passed on."""
    transfer = arrival.transfer
    token = tokens.at(transfer.token)
    if claims and claims.decimals is not None:
        token = Token(tokens.network.chain_id, transfer.token, transfer.token, claims.decimals)
    return {
        "tx": arrival.tx,
        "block": arrival.block,
        "sender": transfer.sender,
        "token": transfer.token,
        "amount": str(Amount(transfer.units, token)) if token else UNKNOWN,
        "listed": claims is None,
        "imitates": claims and imitated(transfer.token, claims, tokens),
    }
