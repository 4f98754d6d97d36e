"""All the wallets of a database, on their way through a backup."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from bide.database import Database
from bide.shapes.wallet import LostKey
from bide.wallet.keystore import lost_keys
from bide.wallet.ledger import ROW
from bide.wallet.tables import keys, payments, wallets
from bide.wallet.wallet import FOLDER


def wallet_keys(database: Database) -> list[str]:
    """The address of every key, retired ones too."""
    with database.read() as connection:
        return [*connection.scalars(sa.select(keys.c.address))]


def prove_keys(
    database: Database, secrets: Path, gathered: Mapping[str, bytes] | None = None
) -> list[LostKey]:
    """Returns the keys that a home's secrets do not open, or the copies of them that were `gathered`."""
    with database.read() as connection:
        if not sa.inspect(connection).has_table(keys.name):
            return []
    if gathered is None:
        return [key.shown() for key in lost_keys(database, secrets / FOLDER)]
    lost = lost_keys(
        database, secrets / FOLDER, lambda file: gathered.get(file.relative_to(secrets).as_posix())
    )
    return [key.shown() for key in lost]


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
