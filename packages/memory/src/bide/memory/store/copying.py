"""Every row of ours, from one database into another of the same format, whichever kind each is."""

from typing import Any

import sqlalchemy as sa

from bide.memory.store.formats import DAEMON_VERSION_TABLE, VERSION_TABLE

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
