"""Questions about all of a store's scopes, answered from indexes however many there are."""

import sqlalchemy as sa

from bide.database import Database
from bide.memory.store import tables

SCOPES_WITH_WORK = sa.select(tables.scopes.c.scope).where(tables.scopes.c.due_at <= sa.bindparam("now"))
"""Those that `settle` may have something to do for by `now`. The rest have nothing."""


def total_backlog(database: Database) -> int:
    """The turns that compactors have yet to read."""
    with database.read() as connection:
        unread = sa.select(sa.func.count()).select_from(tables.turns).where(sa.text(tables.UNREAD))
        return connection.execute(unread).scalar_one()
