"""Alembic runs this file by path, on the connection that `upgrade` hands it."""

from alembic import context

from bide.database import metadata
from bide.migrations import VERSION_TABLE

if __name__ != "bide.migrations.env":
    connection = context.config.attributes["connection"]
    # The metadata's convention names the constraints and indexes.
    context.configure(connection=connection, version_table=VERSION_TABLE, target_metadata=metadata)
    context.run_migrations()
