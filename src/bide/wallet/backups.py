"""All the wallets of a database, on their way through a backup."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from bide.database import Database
from bide.wallet.ledger import ROW
from bide.wallet.tables import keys, payments, wallets


def wallet_keys(database: Database) -> list[str]:
    """The address of every key, retired ones too."""
    with database.read() as connection:
        return [*connection.scalars(sa.select(keys.c.address))]


def mark_backed_up(database: Database, addresses: Sequence[str]) -> None:
    with database.write() as connection:
        connection.execute(keys.update().where(keys.c.address.in_(addresses)).values(exported=True))


def after_restore(database: Database, now: datetime) -> int:
    """Freezes every wallet, and says how many. The original may still be running, so no yes carries over.

    What was pending stays so. The daemon looks each up, and cancels those that are not mined.
    """
    standing = (ROW.status == "held") | ((ROW.status == "done") & (ROW.kind == "permission"))
    void = {"status": "void", "reason": "The wallet was restored from a backup.", "settled_at": now}
    with database.write() as connection:
        frozen = connection.execute(wallets.update().values(frozen=True)).rowcount
        connection.execute(keys.update().values(exported=True))
        connection.execute(
            payments.update().where(ROW.status == "pending").values(resume_scopes=None, announce=True)
        )
        connection.execute(payments.update().where(standing).values(**void, version=ROW.version + 1))
    return frozen
