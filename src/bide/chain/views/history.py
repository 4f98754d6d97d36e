"""The `history` view: the wallet's own ledger, and the tokens that an address has been sent.

Base has changed the pace of its blocks before, so every time here is read from a block's own timestamp.
"""

import re
import time
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from bide.chain.amounts import Amount
from bide.chain.contracts import topic
from bide.chain.networks import Token
from bide.chain.node import LAG_PAUSES, Node, NodeRefused
from bide.chain.tokens import Claims, Tokens, claims_of, imitated
from bide.chain.transactions import TRANSFER_EVENT, Transfer, block_at, transfer_in
from bide.chain.views import HistoryQuery
from bide.clock import stamp
from bide.errors import ChainFailed
from bide.shapes.chain import UNKNOWN, HistoryView, Incoming
from bide.shapes.wallet import PaymentInfo

DEFAULT_HOURS = 24
FIRST_PAGE = 2000
PAGES = (50_000, 10_000, FIRST_PAGE, 1000, 500, 200, 50, 10, 5, 1)
"""These are the numbers of blocks that providers let one request search."""
MAX_PAGES = 250
MAX_SECONDS = 30

_BEHIND = re.compile(
    r"(?:beyond|after|past) .*(?:head|latest)|(?:block|header) not found|unknown block", re.I
)


@dataclass(frozen=True)
class Arrival:
    tx: str
    block: int
    transfer: Transfer


def history_view(
    node: Node, owner: str, tokens: Tokens, query: HistoryQuery, ledger: list[PaymentInfo]
) -> HistoryView:
    """The ledger is given even if the node gives no logs."""
    head = block_at(node, "latest")
    last = head if query.before is None or query.before > head.number else block_at(node, query.before - 1)
    view: HistoryView = {
        "network": node.network.name,
        "as_of_block": head.number,
        "address": owner,
        "ledger": ledger,
        "incoming": UNKNOWN,
        "since": UNKNOWN,
        "until": stamp(last.time),
        "from_block": last.number + 1,
        "to_block": last.number,
        "notes": [],
    }
    try:
        first, since = 0 if query.blocks is None else max(last.number - query.blocks + 1, 0), None
        if query.hours or not query.blocks:
            since = last.time - timedelta(hours=query.hours or DEFAULT_HOURS)
            first = _first_block_since(node, since, first, last.number)
        arrivals, reached, obstacle = _search(node, owner, first, last.number, query.limit)
        if since is None or reached > first or query.blocks:
            since = block_at(node, reached).time
        view.update(incoming=_shown(node, arrivals, tokens), since=stamp(since), from_block=reached)
        if obstacle:
            view["notes"].append(f"The search went back only to {stamp(since)}. {obstacle}")
    except ChainFailed as error:
        view["notes"].append(f"The incoming transfers are unknown. {error.cause} {node.another}")
    return view


def pages(node: Node, owner: str, first: int, last: int) -> Iterator[tuple[int, list[Arrival]]]:
    """Goes backwards, and yields each page's oldest block with its transfers, newest first.

    Providers word their limits differently, so the pages grow until one fails and shrink until one works.
    """
    size, may_grow, pauses = FIRST_PAGE, True, iter(LAG_PAUSES)
    while last >= first:
        start = max(last - size + 1, first)
        try:
            found = _arrivals(node, owner, start, last)
        except ChainFailed as error:
            if _BEHIND.search(error.cause) and (pause := next(pauses, None)):
                time.sleep(pause)
                continue
            if start == last or not (isinstance(error, NodeRefused) or size > FIRST_PAGE):
                raise
            size, may_grow = next(page for page in PAGES if page <= last - start), False
            continue
        yield start, found
        last = start - 1
        if may_grow:
            size = min((page for page in PAGES if page > size), default=size)


def _first_block_since(node: Node, since: datetime, floor: int, last: int) -> int:
    """Steps back ever further until a block is too old, and then bisects the last step."""
    newer, step = last, FIRST_PAGE
    while (older := max(newer - step, floor)) > floor and block_at(node, older).time >= since:
        newer, step = older, step * 4
    return older + bisect_left(range(older, newer), since, key=lambda number: block_at(node, number).time)


def _search(node: Node, owner: str, first: int, last: int, limit: int) -> tuple[list[Arrival], int, str]:
    """Returns the transfers, the oldest block searched, and what stopped it short, if anything did.

    A block is never cut in two, so there may be more than `limit` transfers.
    """
    found, reached, end = list[Arrival](), last + 1, time.monotonic() + MAX_SECONDS
    try:
        for count, (reached, arrivals) in enumerate(pages(node, owner, first, last), 1):
            found += arrivals
            if len(found) >= limit:
                cut = found[limit - 1].block
                return [arrival for arrival in found if arrival.block >= cut], cut, ""
            if reached > first and (count >= MAX_PAGES or time.monotonic() >= end):
                return found, reached, "The node searches too little at a time for one call to go further."
    except ChainFailed as error:
        if reached > last:
            raise
        return found, reached, error.cause
    return found, reached, ""


def _arrivals(node: Node, owner: str, first: int, last: int) -> list[Arrival]:
    topics = [f"0x{topic(TRANSFER_EVENT).hex()}", None, f"0x{owner[2:].lower():0>64}"]
    logs = node.request("eth_getLogs", {"fromBlock": hex(first), "toBlock": hex(last), "topics": topics})
    return [
        Arrival(
            f"0x{node.data(log.get('transactionHash')).hex()}", node.number(log.get("blockNumber")), moved
        )
        for log in map(node.record, reversed(node.items(logs)))
        # Transfers of nothing are sent only to plant a look-alike address in a history.
        if (moved := transfer_in(node, log)) and moved.units
    ]


def _shown(node: Node, arrivals: list[Arrival], tokens: Tokens) -> list[Incoming]:
    others = sorted({arrival.transfer.token for arrival in arrivals if not tokens.at(arrival.transfer.token)})
    claims = dict(zip(others, claims_of(node, others), strict=True))
    return [_incoming(arrival, tokens, claims.get(arrival.transfer.token)) for arrival in arrivals]


def _incoming(arrival: Arrival, tokens: Tokens, claims: Claims | None) -> Incoming:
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
