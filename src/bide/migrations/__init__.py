"""One line of Alembic migrations for both databases. Revisions are the numbers that start the file names."""

import threading
from pathlib import Path

import sqlalchemy as sa

from bide.database import Database
from bide.errors import StorageFailed

VERSION_TABLE = "bide_schema_version"
_FOLDER = Path(__file__).parent
_ADVISORY_LOCK = 0x62696465
# Alembic keeps the running migration in module globals.
_alembic = threading.Lock()


def upgrade(database: Database) -> None:
    """Brings a database to this program's format, in one transaction. A newer format is refused."""
    known = sorted(file.name.partition("_")[0] for file in (_FOLDER / "versions").glob("[0-9]*.py"))
    with database.read() as connection:
        found = _revision(connection)
    if found == known[-1]:
        return
    if found is not None and found not in known:
        raise StorageFailed(
            f"This store has format {found}, and this bide reads formats up to {known[-1]}.",
            "Upgrade bide. The store is unchanged.",
        )
    from alembic import command, config

    with _alembic, database.write() as connection:
        if not database.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
        command.upgrade(settings, "head")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(
        sa.select(sa.column("version_num", sa.Text)).select_from(sa.table(VERSION_TABLE))
    )
