"""When a settled scope next needs settling, if nothing is written to it meanwhile."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from bide.memory.store import tables
from bide.memory.store.rewriting import RETRY_SECONDS
from bide.memory.store.scope import Scope
from bide.memory.store.view import NOTE, TURN, UNEMBEDDED, View
from bide.memory.upkeep import window

_LOOK_FOR_THE_EMBEDDER = timedelta(hours=1)


def _earliest(column: sa.Column[datetime]) -> sa.ScalarSelect[datetime]:
    own = column.table.c.scope == sa.bindparam("of_scope", type_=sa.Text)
    return sa.select(sa.func.min(column)).where(own, column.is_not(None)).scalar_subquery()


_EARLIEST = sa.select(
    sa.exists().where(NOTE.scope == sa.bindparam("of_scope", type_=sa.Text), UNEMBEDDED),
    *map(_earliest, (NOTE.expires_at, NOTE.left_at, TURN.left_at, tables.undo.c.at)),
)


def schedule(scope: Scope) -> None:
    now, owes_a_rewrite = scope.store.now(), scope.store.rewriter.is_owed()
    with scope.read() as view:
        state = view.state
        times = [*_times(view, now), now + timedelta(seconds=RETRY_SECONDS) if owes_a_rewrite else None]
    due_at = min(filter(None, times), default=None)
    if state.epoch and due_at != state.due_at:
        with scope.write() as tx:
            # Whatever was written since has made the scope due at once.
            if tx.state == state:
                tx.state.due_at = due_at


def _times(view: View, now: datetime) -> list[datetime | None]:
    unembedded, expiry, *binned = view.run(_EARLIEST).one()
    bin_days = view.settings.bin_days
    compactor = now if view.first_unread() else window.next_leaving(view, now)
    return [
        expiry,
        *(at + timedelta(days=bin_days) for at in binned if at and bin_days is not None),
        compactor and max(compactor, view.state.retry_at or compactor),
        now + _LOOK_FOR_THE_EMBEDDER if unembedded else None,
    ]
