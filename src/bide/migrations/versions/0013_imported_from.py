"""Imported notes and turns name the file that they came from."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    for table in ("bide_memory_notes", "bide_memory_turns"):
        op.add_column(table, sa.Column("imported_from", sa.Text))

    # Earlier imports kept no file names.
    op.execute("UPDATE bide_memory_turns SET imported_from = '' WHERE conversation != ''")
    op.execute(
        "UPDATE bide_memory_notes SET imported_from = '' WHERE origin = 'import' OR "
        "(import_id IS NOT NULL AND (scope, id) IN (SELECT s.scope, s.note_id FROM bide_memory_sources s "
        "JOIN bide_memory_turns t ON t.scope = s.scope AND t.id = s.turn_id WHERE t.imported_from = ''))"
    )
