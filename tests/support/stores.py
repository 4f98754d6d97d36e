"""Looking into a store from outside the library."""

from pathlib import Path

import sqlalchemy as sa

from bide.database import Database


def everything_stored(url):
    """Every byte of a SQLite store's files, or every row of a PostgreSQL one, in lower case."""
    if url.startswith("sqlite"):
        file = Path(url.removeprefix("sqlite:///"))
        return b"\n".join(part.read_bytes() for part in file.parent.glob(f"{file.name}*")).lower()
    database = Database(url)
    with database.read() as connection:
        tables = sa.inspect(connection).get_table_names()
        rows = [row for table in tables for row in connection.exec_driver_sql(f"SELECT * FROM {table}")]
    database.close()
    return "\n".join(value for row in rows for value in row if isinstance(value, str)).lower().encode()
