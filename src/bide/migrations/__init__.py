"""One line of Alembic migrations for both databases. Revisions are the numbers that start the file names."""

import glob
import mmap
import re
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa

from bide.database import Database
from bide.errors import StorageFailed
from bide.migrations.copying import VERSION_TABLE, copy_rows
from bide.settings import Home

_FOLDER = Path(__file__).parent
_ADVISORY_LOCK = 0x62696465
# Alembic keeps the running migration in module globals.
_alembic = threading.RLock()


def upgrade(database: Database, *, keep_copy: bool = True) -> None:
    """Brings a database to this program's format, in one transaction. A newer format is refused."""
    known = sorted(file.name.partition("_")[0] for file in (_FOLDER / "versions").glob("[0-9]*.py"))
    with database.read() as connection:
        found = revision(connection)
    if found == known[-1]:
        return
    if found is not None and found not in known:
        raise StorageFailed(
            f"This store has format {found}, and this bide reads formats up to {known[-1]}.",
            "Upgrade bide. The store is unchanged.",
        )
    with _alembic, database.write() as connection:
        if not database.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        # Another process may have done it meanwhile.
        if keep_copy and (found := revision(connection)) not in (None, known[-1]):
            snapshot(database, _copy_path(database, f"before-{known[-1]}"))
        _migrate(connection, "head")


def snapshot(database: Database, path: Path) -> None:
    """Writes our tables, as they stand at one moment and in their present format, to a SQLite file."""
    draft = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        with closing(Database(draft)) as copy, database.read() as source, copy.write() as target:
            _migrate(target, revision(source) or "head")
            copy_rows(source, target)
        draft.replace(path)
    except OSError as error:
        raise StorageFailed(
            f"A copy of the store cannot be written to {path}: {error.strerror}.",
            "The store is unchanged. Free some space.",
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def copies_with(database: Database, ids: Sequence[str]) -> list[Path]:
    """Returns the copies that upgrades have left which have a row with one of these ids."""
    prefix, found = _copy_path(database, "before-"), list[Path]()
    for path in sorted(prefix.parent.glob(f"{glob.escape(prefix.name)}[0-9][0-9][0-9][0-9]")) if ids else ():
        with (
            suppress(OSError, ValueError),
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if re.search("|".join(map(re.escape, ids)).encode(), content) is not None:
                found.append(path)
    return found


def revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(
        sa.select(sa.column("version_num", sa.Text)).select_from(sa.table(VERSION_TABLE))
    )


def _copy_path(database: Database, suffix: str) -> Path:
    if database.is_sqlite:
        return Path(f"{database.url.database}.{suffix}")
    return Home.from_environment().path / f"{database.url.database}.db.{suffix}"


def _migrate(connection: sa.Connection, to: str) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    with _alembic:
        command.upgrade(settings, to)
