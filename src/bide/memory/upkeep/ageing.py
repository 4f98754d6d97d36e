"""What time alone does: timers run out, duplicates merge, and the bin empties."""

from datetime import datetime

import sqlalchemy as sa

from bide.memory.changes import ChangeKind
from bide.memory.compaction import is_protected, plan_merges
from bide.memory.embedder import shared_embedder
from bide.memory.store import tables
from bide.memory.store.records import Exit, NoteRecord
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.vectors import Embeddings
from bide.memory.store.view import NOTE, TURN, UNEMBEDDED, UNJUDGED, UNMATCHED, View
from bide.memory.upkeep import compacting, tiers
from bide.memory.upkeep.budget import bin_excess, bin_horizon, bounded, empty_bin
from bide.memory.upkeep.rereading import reread

_BATCH = 200
_MOST_TWINS = 200

_SCOPE = sa.bindparam("of_scope", type_=sa.Text)
_DUE = sa.select(
    sa.exists().where(NOTE.scope == _SCOPE, NOTE.expires_at <= sa.bindparam("now")),
    sa.exists().where(NOTE.scope == _SCOPE, UNMATCHED),
    sa.exists().where(NOTE.scope == _SCOPE, NOTE.left_at <= sa.bindparam("horizon")),
    sa.exists().where(TURN.scope == _SCOPE, TURN.left_at <= sa.bindparam("horizon")),
    sa.exists().where(tables.undo.c.scope == _SCOPE, tables.undo.c.at <= sa.bindparam("horizon")),
    sa.exists().where(NOTE.scope == _SCOPE, UNEMBEDDED),
    sa.exists().where(NOTE.scope == _SCOPE, UNJUDGED),
)


def age(scope: Scope) -> bool:
    """Does one batch, and says whether there may be more. With nothing due, it writes nothing."""
    with scope.read() as view:
        due, unembedded, unjudged = _due(view, scope.store.now())
    # These go first, so that the bin is not emptied of what is about to be given back.
    if unjudged:
        reread(scope)
        return True
    if not (due or unembedded):
        return False
    embeddings = Embeddings(note.entry() for note in unembedded)
    with bounded(scope, embeddings) as tx:
        expired = tx.notes(NOTE.expires_at <= tx.now, order=[NOTE.expires_at], limit=_BATCH)
        expire(tx, expired)
        unmatched = tx.take_unmatched(_BATCH)
        _merge(tx, unmatched)
        tx.embed_notes(tx.notes_by_id(note.id for note in unembedded))
        empty_bin(tx)
    return _BATCH in (len(expired), len(unmatched), len(unembedded))


def _due(view: View, now: datetime) -> tuple[bool, list[NoteRecord], bool]:
    settings = view.settings
    *due, unembedded, unjudged = view.run(_DUE, now=now, horizon=bin_horizon(settings.bin_days, now)).one()
    owed = view.notes(UNEMBEDDED, limit=_BATCH) if unembedded and shared_embedder() else []
    return any(due) or bin_excess(settings.budget_tokens, view.state.bin_tokens) > 0, owed, unjudged


def expire(tx: Transaction, notes: list[NoteRecord]) -> None:
    after = [
        tiers.steady(note)
        if is_protected(note, tx.settings.policy)
        else note.binned(Exit.EXPIRED, "It was not mentioned again before its timer ran out.", tx.now)
        for note in notes
    ]
    tx.update_notes(after)
    for note in after:
        if not note.live:
            tx.report(ChangeKind.FADED, note)


def _merge(tx: Transaction, hashes: list[int]) -> None:
    """Only notes that share a hash with a new one are read, so the cost does not grow with the store."""
    settings = tx.settings
    if not (hashes and settings.policy.merge_duplicates):
        return
    shared = (
        sa.select(NOTE.fingerprint)
        .where(NOTE.scope == _SCOPE, NOTE.fingerprint.in_(set(hashes)))
        .group_by(NOTE.fingerprint)
        .having(sa.func.count() > 1)
    )
    for hashed in tx.run(shared).scalars().all():
        twins = tx.notes(NOTE.fingerprint == hashed, order=[NOTE.seq.desc()], limit=_MOST_TWINS)
        # An import's notes merge only with each other, so that undoing it takes nothing else along.
        for import_id in {note.import_id for note in twins}:
            group = [note.public() for note in twins if note.import_id == import_id]
            compacting.apply(tx, plan_merges(group, settings.policy, tx.now, timezone=settings.timezone))
