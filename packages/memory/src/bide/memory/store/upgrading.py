"""Brings a store to this program's format, and copies one between databases of either kind."""

import glob
import mmap
import re
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from bide.database import Database
from bide.errors import StorageFailed
from bide.memory.store import formats
from bide.memory.store.formats import DAEMON_VERSION_TABLE, VERSION_TABLE
from bide.settings import Home

_ADVISORY_LOCK = 0x62696465


class Part(NamedTuple):
    """Tables that have one line of formats. A store has the memory's, and may have a daemon's too."""

    label: str
    """What stands before the number of a format, in errors and in the name of a copy."""
    formats: Sequence[str]
    format_of: Callable[[sa.Connection], str | None]
    migrate: Callable[[sa.Connection, str], None]


MEMORY = Part("memory-", list(formats.STEPS), formats.format_of, formats.migrate)


def upgrade(database: Database, parts: Sequence[Part] = (MEMORY,), *, keep_copy: bool = True) -> None:
    """Brings these parts up to date in one transaction, and leaves any other alone."""
    with database.peek() as connection:
        if not _behind(connection, parts):
            return
    with database.write() as connection:
        if not database.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        # Another process may have done it meanwhile.
        behind = _behind(connection, parts)
        if keep_copy and (old := [part for part in behind if part.format_of(connection)]):
            path = _copy_path(database, f"before-{old[-1].label}{old[-1].formats[-1]}")
            if database.is_sqlite:
                _copy_file(database, path)
            else:
                snapshot(database, path, parts)
        for part in behind:
            part.migrate(connection, part.formats[-1])


def snapshot(database: Database, path: Path, parts: Sequence[Part]) -> None:
    """Writes these parts, as they stand at one moment and in their present format, to a SQLite file."""
    with (
        _draft_of(path) as draft,
        closing(Database(draft)) as copy,
        database.read() as source,
        copy.write() as target,
    ):
        for part in parts:
            if found := part.format_of(source):
                part.migrate(target, found)
        copy_rows(source, target)


def copies_with(database: Database, ids: Sequence[str]) -> list[Path]:
    """Returns the copies that upgrades have left which have a row with one of these ids."""
    prefix, found = _copy_path(database, "before-"), list[Path]()
    for path in sorted(prefix.parent.glob(f"{glob.escape(prefix.name)}*[0-9][0-9][0-9][0-9]")) if ids else ():
        with (
            suppress(OSError, ValueError),
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if re.search("|".join(map(re.escape, ids)).encode(), content) is not None:
                found.append(path)
    return found


def _behind(connection: sa.Connection, parts: Sequence[Part]) -> list[Part]:
    found = [(part, part.format_of(connection)) for part in parts]
    for part, format in found:
        if format is None or format in part.formats:
            continue
        if format > part.formats[-1]:
            raise StorageFailed(
                f"A newer bide wrote this store. It has format {part.label}{format}, "
                f"and this one reads formats up to {part.label}{part.formats[-1]}.",
                "Upgrade bide. The store is unchanged.",
            )
        raise StorageFailed(
            f"This store has format {part.label}{format}, which no release of bide has written.",
            "Open or restore it once with bide at commit 20746fd, which upgrades it. It is unchanged.",
        )
    return [part for part, format in found if format != part.formats[-1]]


def _copy_file(database: Database, path: Path) -> None:
    """All of it, since the copy is to take the file's place, and the file may have other people's tables."""
    with _draft_of(path) as draft, database.engine.connect() as connection:
        connection.exec_driver_sql("VACUUM INTO ?", (str(draft),))


@contextmanager
def _draft_of(path: Path) -> Generator[Path]:
    draft = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise StorageFailed(
            f"A copy of the store cannot be written to {path}: {error.strerror}.",
            "The store is unchanged. Free some space.",
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_path(database: Database, suffix: str) -> Path:
    if database.is_sqlite:
        return Path(f"{database.url.database}.{suffix}")
    return Home.from_environment().path / f"{database.url.database}.db.{suffix}"


# A copy has its versions already. The other two describe running daemons, and mean nothing in a copy.
_LEFT_OUT = (VERSION_TABLE, DAEMON_VERSION_TABLE, "bide_workers", "bide_requests")
_ROWS_AT_ONCE = 1000


def copy_rows(source: sa.Connection, target: sa.Connection) -> None:
    for table in _tables(target):
        # JSON goes as its text, which keeps a JSON null apart from a missing value.
        documents = {column.name for column in table.c if isinstance(column.type, sa.JSON)}
        read = [sa.cast(c, sa.Text).label(c.name) if c.name in documents else c for c in table.c]
        insert = table.insert().values({name: _as_json(name, target) for name in documents})
        query = sa.select(*read).order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
        for rows in source.execute(query).mappings().partitions():
            values = [{f"text_{k}" if k in documents else k: v for k, v in row.items()} for row in rows]
            target.execute(insert, values)
        if target.dialect.name == "postgresql" and (counter := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, counter.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(counter))))


def holds_rows(connection: sa.Connection) -> bool:
    tables = map(sa.table, _names(connection))
    return any(connection.scalar(sa.select(sa.exists().select_from(table))) for table in tables)


def _as_json(name: str, target: sa.Connection) -> sa.ColumnElement[Any]:
    text = sa.bindparam(f"text_{name}", type_=sa.Text)
    return sa.cast(text, sa.JSON) if target.dialect.name == "postgresql" else text


def _names(connection: sa.Connection) -> list[str]:
    names = sa.inspect(connection).get_table_names()
    return [name for name in names if name.startswith("bide_") and name not in _LEFT_OUT]


def _tables(connection: sa.Connection) -> list[sa.Table]:
    """As the database has them, which may be an older format than this program's. Parents come first."""
    found = sa.MetaData()
    found.reflect(connection, only=_names(connection))
    return found.sorted_tables
