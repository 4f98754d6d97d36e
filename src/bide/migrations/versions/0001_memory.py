"""Memory: scopes, notes, turns, and what links, marks and undoes them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_MOMENT = sa.BigInteger


def _table(name: str, key: list[str], nullable: str = "", /, **columns: Any) -> None:
    made = [
        sa.Column[Any](c, kind, nullable=c in nullable.split(), autoincrement=False)
        for c, kind in columns.items()
    ]
    op.create_table(name, *made, sa.PrimaryKeyConstraint(*key, name=f"{name}_pk"))


def _index(table: str, name: str, columns: str, where: str | None = None) -> None:
    condition = None if where is None else sa.text(where)
    op.create_index(
        f"{table}_{name}",
        table,
        columns.split(),
        unique=name.endswith("_uq"),
        sqlite_where=condition,
        postgresql_where=condition,
    )


def upgrade() -> None:
    _table(
        "bide_memory_scopes",
        ["scope"],
        "retry_at last_error due_at",
        scope=_NAME,
        settings=sa.Text,
        epoch=sa.Text,
        revision=sa.BigInteger,
        notes_revision=sa.BigInteger,
        erasures=sa.BigInteger,
        last_seq=sa.BigInteger,
        live_tokens=sa.BigInteger,
        fixed_tokens=sa.BigInteger,
        bin_tokens=sa.BigInteger,
        failures=sa.BigInteger,
        retry_at=_MOMENT,
        last_error=sa.Text,
        due_at=_MOMENT,
    )
    _index("bide_memory_scopes", "due_ix", "due_at")
    _table(
        "bide_memory_notes",
        ["scope", "id"],
        "pin speaker position expires_at left_at left_from exit reason ended_at successor import_id "
        "fingerprint vector",
        scope=_NAME,
        id=_NAME,
        seq=sa.BigInteger,
        key=_NAME,
        content=sa.Text,
        tier=sa.Text,
        pin=sa.Text,
        memory_type=sa.Text,
        importance=sa.Double,
        tags=sa.Text,
        metadata=sa.Text,
        mentions=sa.BigInteger,
        origin=sa.Text,
        role=sa.Text,
        speaker=sa.Text,
        sources=sa.Text,
        related_memory_ids=sa.Text,
        gist=sa.Boolean,
        asked=sa.Text,
        position=sa.BigInteger,
        created_at=_MOMENT,
        updated_at=_MOMENT,
        said_at=_MOMENT,
        timer_from=_MOMENT,
        expires_at=_MOMENT,
        left_at=_MOMENT,
        left_from=sa.Text,
        exit=sa.Text,
        reason=sa.Text,
        ended_at=_MOMENT,
        successor=_NAME,
        import_id=_NAME,
        unmatched=sa.Boolean,
        tokens=sa.BigInteger,
        fingerprint=sa.BigInteger,
        vector=sa.LargeBinary,
    )
    _index("bide_memory_notes", "age_ix", "scope tier updated_at")
    _index("bide_memory_notes", "bin_ix", "scope left_at", "left_at IS NOT NULL")
    _index("bide_memory_notes", "expiry_ix", "scope expires_at", "expires_at IS NOT NULL")
    _index("bide_memory_notes", "importance_ix", "scope tier importance")
    _index("bide_memory_notes", "key_ix", "scope key")
    _index("bide_memory_notes", "live_key_uq", "scope key", "left_at IS NULL")
    _index("bide_memory_notes", "pin_ix", "scope pin", "pin IS NOT NULL")
    _index("bide_memory_notes", "successor_ix", "scope successor", "successor IS NOT NULL")
    _index("bide_memory_notes", "twin_ix", "scope fingerprint seq", "fingerprint IS NOT NULL")
    _index("bide_memory_notes", "unembedded_ix", "scope seq", "vector IS NULL AND left_at IS NULL")
    _index("bide_memory_notes", "unmatched_ix", "scope seq", "unmatched = TRUE")
    _table(
        "bide_memory_turns",
        ["scope", "id"],
        "reply_to speaker left_at import_id vector",
        scope=_NAME,
        id=_NAME,
        seq=sa.BigInteger,
        conversation=_NAME,
        exchange=sa.BigInteger,
        reply_to=_NAME,
        stage=sa.Text,
        role=sa.Text,
        speaker=sa.Text,
        origin=sa.Text,
        at=_MOMENT,
        stored_at=_MOMENT,
        left_at=_MOMENT,
        cleared=sa.Boolean,
        crashes=sa.BigInteger,
        import_id=_NAME,
        tokens=sa.BigInteger,
        text=sa.Text,
        asked=sa.Text,
        claims=sa.Text,
        payload=sa.Text,
        vector=sa.LargeBinary,
    )
    _index("bide_memory_turns", "age_ix", "scope stage at seq")
    _index("bide_memory_turns", "bin_ix", "scope left_at", "left_at IS NOT NULL")
    _index("bide_memory_turns", "order_ix", "scope conversation exchange seq")
    _index("bide_memory_turns", "queue_ix", "scope stage exchange seq")
    _index("bide_memory_turns", "unread_ix", "scope", "stage = 'unread'")
    _table("bide_memory_sources", ["scope", "turn_id", "note_id"], scope=_NAME, turn_id=_NAME, note_id=_NAME)
    _table("bide_memory_marks", ["scope", "id"], "import_id", scope=_NAME, id=_NAME, import_id=_NAME)
    _table(
        "bide_memory_journal",
        ["scope", "revision"],
        scope=_NAME,
        revision=sa.BigInteger,
        note_ids=sa.Text,
        turn_ids=sa.Text,
    )
    _table(
        "bide_memory_undo",
        ["scope", "batch_id", "note_id"],
        "before after",
        scope=_NAME,
        batch_id=_NAME,
        note_id=_NAME,
        at=_MOMENT,
        before=sa.Text,
        after=sa.Text,
    )
    _index("bide_memory_undo", "age_ix", "scope at")
    _table(
        "bide_memory_previews",
        ["scope", "id"],
        scope=_NAME,
        id=_NAME,
        at=_MOMENT,
        basis=sa.Text,
        policy=sa.Text,
    )
