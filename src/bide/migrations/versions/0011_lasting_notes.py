"""Notes that last, links between notes, and the order in which values arrived."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_NOTES = "bide_memory_notes"


def upgrade() -> None:
    op.add_column("bide_memory_turns", sa.Column("undated", sa.Boolean))
    op.add_column(_NOTES, sa.Column("arrival", sa.BigInteger))
    op.add_column(_NOTES, sa.Column("follows", sa.Text, nullable=False, server_default="[]"))
    for flag in ("lasting", "unjudged"):
        op.add_column(_NOTES, sa.Column(flag, sa.Boolean, nullable=False, server_default=sa.false()))
    for name, where in (("unjudged", "unjudged = TRUE"), ("linked", "follows != '[]'")):
        only = sa.text(where)
        op.create_index(
            f"{_NOTES}_{name}_ix", _NOTES, ["scope", "seq"], sqlite_where=only, postgresql_where=only
        )

    # `settle` reads these again, and gives back the ones that last.
    op.execute(
        f"UPDATE {_NOTES} SET unjudged = TRUE WHERE origin = 'owner' AND role = 'user' AND sources != '[]' "
        "AND (exit IS NULL OR exit IN ('expired', 'discarded', 'evicted'))"
    )
    op.execute("UPDATE bide_memory_scopes SET due_at = 0")
    _keep_the_strict_rule()


def _keep_the_strict_rule() -> None:
    """An owner who chose that every one-off goes for good has not asked for lasting notes."""
    scopes = sa.table("bide_memory_scopes", sa.column("scope", sa.Text), sa.column("settings", sa.Text))
    connection = op.get_bind()
    for scope, text in connection.execute(scopes.select()).all():
        settings = json.loads(text)
        if settings["bin_days"] == 0 and not settings["policy"]["preserve_memory_types"]:
            strict = json.dumps(settings | {"keep_lasting": False})
            connection.execute(scopes.update().where(scopes.c.scope == scope).values(settings=strict))
