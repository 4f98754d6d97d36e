"""Which turns have left the recent window."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from bide.memory.notes import OWNER
from bide.memory.store.records import Stage
from bide.memory.store.view import NEWEST_FIRST, TURN, View

_ALWAYS_KEPT = 2

_SCOPE = sa.bindparam("of_scope", type_=sa.Text)
_READ = (
    sa.select(TURN.id, TURN.exchange, TURN.origin, TURN.tokens, TURN.at)
    .where(TURN.scope == _SCOPE, TURN.stage == Stage.READ.value)
    .order_by(*NEWEST_FIRST)
)
_UNREAD = sa.select(TURN.exchange).where(TURN.scope == _SCOPE, TURN.stage == Stage.UNREAD.value)


class _Exchange:
    def __init__(self, at: datetime) -> None:
        self.at = at
        self.ids: list[str] = []
        self.tokens = 0
        self.with_owner = True


def leaving(view: View, now: datetime) -> list[str]:
    """The ids of the read turns to condense, oldest first. A message and its reply leave together.

    The owner's exchanges take their room first, so that no number of wake-ups pushes them out.
    """
    settings = view.settings
    exchanges = _exchanges(view)
    owners = [number for number, exchange in exchanges.items() if exchange.with_owner]
    kept = {*owners[:_ALWAYS_KEPT], *list(exchanges)[:_ALWAYS_KEPT]}
    room = float("inf") if settings.recent_tokens is None else settings.recent_tokens
    room -= sum(exchanges[number].tokens for number in kept)
    horizon = None if settings.recent_hours is None else now - timedelta(hours=settings.recent_hours)
    for with_owner in (True, False):
        for number, exchange in exchanges.items():
            if (
                exchange.with_owner == with_owner
                and number not in kept
                and not (horizon and exchange.at <= horizon)
            ):
                if exchange.tokens > room:
                    break
                room -= exchange.tokens
                kept.add(number)
    return [
        id for number in reversed(exchanges) if number not in kept for id in reversed(exchanges[number].ids)
    ]


def _exchanges(view: View) -> dict[int, _Exchange]:
    """Those that the compactor has read, newest first."""
    exchanges: dict[int, _Exchange] = {}
    for id, number, origin, tokens, at in view.run(_READ):
        exchange = exchanges.get(number) or exchanges.setdefault(number, _Exchange(at))
        exchange.ids.append(id)
        exchange.tokens += tokens
        exchange.with_owner = origin == OWNER
    for number in view.run(_UNREAD).scalars():
        exchanges.pop(number, None)
    return exchanges
