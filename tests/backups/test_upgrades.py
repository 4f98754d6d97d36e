"""Stores that were written in an earlier format, or a later one."""

from contextlib import closing

import pytest
import sqlalchemy as sa

from bide import migrations
from bide.database import Database, metadata
from bide.errors import StorageFailed
from bide.migrations.copying import VERSION_TABLE
from support.daemon import DaemonThread


def test_an_upgrade_leaves_a_copy_that_can_be_restored(database_url, home, tmp_path, clock):
    with closing(Database(database_url)) as database:
        with database.write() as connection:
            migrations._migrate(connection, "0002")
            connection.execute(
                sa.text(
                    "INSERT INTO bide_presences VALUES ('a1', 'Ada', 'ada', '{}', :routes, 0, 0, 0)"
                ).bindparams(sa.bindparam("routes", {"chat": {"model": "local"}}, sa.JSON))
            )
        migrations.upgrade(database)
        migrations.upgrade(database)

    (copy,) = tmp_path.rglob("*.before-*")
    with closing(Database(copy)) as database, database.read() as connection:
        assert migrations.revision(connection) == "0002"
    with DaemonThread(tmp_path / "new", clock) as daemon:
        assert daemon.client().backups.restore([copy.read_bytes()], "")["presences"] == ["Ada"]


def test_a_newer_store_is_refused(database_url):
    with closing(Database(database_url)) as database:
        migrations.upgrade(database)
        with database.write() as connection:
            connection.execute(sa.text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))

        with pytest.raises(StorageFailed, match="Upgrade bide"):
            migrations.upgrade(database)


def test_the_migrations_make_the_tables_that_the_code_expects(database_url):
    from alembic.autogenerate import compare_metadata
    from alembic.migration import MigrationContext

    import bide.server.daemon  # noqa: F401

    with closing(Database(database_url)) as database:
        migrations.upgrade(database)
        with database.read() as connection:
            context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
            assert compare_metadata(context, metadata) == []
