"""Questions about all of a store's scopes, answered from indexes however many there are."""

from datetime import datetime

import sqlalchemy as sa

from bide.database import Database
from bide.memory.store import tables


def scopes_with_work(database: Database, now: datetime) -> list[str]:
    """Those that `settle` may have something to do for, the longest overdue first. The rest have nothing."""
    scope = tables.scopes.c
    with database.read() as connection:
        return list(
            connection.scalars(sa.select(scope.scope).where(scope.due_at <= now).order_by(scope.due_at))
        )


def total_backlog(database: Database) -> int:
    """The turns that compactors have yet to read."""
    with database.read() as connection:
        unread = sa.select(sa.func.count()).select_from(tables.turns).where(sa.text(tables.UNREAD))
        return connection.execute(unread).scalar_one()
