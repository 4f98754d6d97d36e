"""Previews a compaction of the stored notes, and applies it.

A saved preview holds only its policy and its time, and is planned again from them. It holds no note's words.
"""

import gc
import json
from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from bide.errors import Conflict, NotFound
from bide.memory.compaction.planning import CompactionDiff, CompactionPolicy, plan
from bide.memory.lifecycle import undo
from bide.memory.notes import ChangeKind, Note, Tier
from bide.memory.store import tables
from bide.memory.store.records import Exit, NoteRecord, Pin, oldest_first
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, View

_POOLED = (
    *("tier", "created_at", "updated_at", "expires_at", "memory_type", "importance", "tags", "metadata"),
    *("mentions", "sources", "related_memory_ids", "gist"),
)

MOST_SAVED = 20

_PREVIEW = tables.previews.c


@contextmanager
def _collector_paused() -> Generator[None]:
    """Planning makes many objects and no cycles. Scanning them again and again would take a quarter of it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def preview(view: View, policy: CompactionPolicy | None, now: datetime) -> CompactionDiff:
    settings = view.settings
    notes = view.public_notes(NOTE.tier != Tier.FADED.value)
    diff = plan(notes, policy or settings.policy, now, timezone=settings.timezone)
    return replace(diff, basis=_basis(view))


def is_stale(view: View, diff: CompactionDiff) -> bool:
    return diff.basis != _basis(view)


def apply_previewed(tx: Transaction, diff: CompactionDiff) -> None:
    if is_stale(tx, diff):
        raise Conflict(
            "This preview is stale: memory has changed since it was made, or it is another memory's.",
            "Preview the compaction again. Nothing was changed.",
            value=diff.id,
        )
    apply(tx, diff)
    undo.record(tx, diff.id)


def apply(tx: Transaction, diff: CompactionDiff) -> None:
    leaving = [*diff.merged, *diff.discarded]
    ids = [*(decision.memory_id for decision in leaving), *(note.id for note in diff.updated)]
    stored = {note.id: note for note in tx.notes_by_id(ids)}
    groups: defaultdict[str | None, list[NoteRecord]] = defaultdict(list)
    for decision in diff.merged:
        groups[decision.resulting_memory_id].append(stored[decision.memory_id])
    gone = [
        stored[d.memory_id].binned(
            Exit.MERGED if d.resulting_memory_id else Exit.DISCARDED, d.reason, tx.now, d.resulting_memory_id
        )
        for d in leaving
    ]
    tx.update_notes([*gone, *(_pooled(stored[n.id], n, groups[n.id]) for n in diff.updated)])
    # A merged note's id comes from those of its parts, which may have been merged and restored before.
    tx.delete_notes(tx.notes_by_id(note.id for note in diff.created))
    created = tx.insert_notes(_created(note, groups) for note in diff.created)
    for note in gone:
        tx.report(ChangeKind.MERGED if note.exit == Exit.MERGED else ChangeKind.FADED, note)
    for note in created:
        tx.report(ChangeKind.PINNED if note.tier == Tier.PINNED else ChangeKind.NOTED, note)


def _basis(view: View) -> str:
    # An empty scope may have no row yet, and so no epoch.
    state = view.state
    return f"{state.epoch}:{state.notes_revision}" if state.live_tokens else "empty"


def _created(planned: Note, groups: Mapping[str | None, Sequence[NoteRecord]]) -> NoteRecord:
    group = groups[planned.id]
    lead = next(note for note in group if note.key == planned.key)
    imports = {note.import_id for note in group}
    return replace(
        _pooled(lead, planned, group),
        id=planned.id,
        seq=0,
        pin=Pin.EARNED if planned.tier == Tier.PINNED else None,
        import_id=imports.pop() if len(imports) == 1 else None,
    )


def _pooled(base: NoteRecord, planned: Note, group: Sequence[NoteRecord]) -> NoteRecord:
    latest = oldest_first([base, *group])[-1]
    return replace(
        base,
        **{name: getattr(planned, name) for name in _POOLED},
        said_at=latest.said_at,
        arrival=latest.arrival,
        position=latest.position,
        timer_from=max(note.timer_from for note in [base, *group]),
        unmatched=False,
    )


def save_preview(tx: Transaction, diff: CompactionDiff, policy: CompactionPolicy, at: datetime) -> None:
    own = _PREVIEW.scope == tx.scope
    latest = sa.select(_PREVIEW.id).where(own, _PREVIEW.id != diff.id).order_by(_PREVIEW.at.desc())
    staying = tx.run(latest.limit(MOST_SAVED - 1)).scalars().all()
    tx.run(sa.delete(tables.previews).where(own, _PREVIEW.id.not_in(staying)))
    row = {"id": diff.id, "at": at, "basis": diff.basis, "policy": json.dumps(policy.to_json())}
    tx.insert_missing(tables.previews, [row])


def load_preview(view: View, id: str) -> CompactionDiff:
    """It keeps its id and its basis, so it is stale if memory has changed since."""
    saved = sa.select(_PREVIEW.at, _PREVIEW.basis, _PREVIEW.policy)
    row = view.run(saved.where(_PREVIEW.scope == view.scope, _PREVIEW.id == id)).first()
    if row is None:
        raise NotFound(
            f"There is no preview {id!r} among the latest {MOST_SAVED} that were saved.",
            "Preview the compaction again.",
            value=id,
        )
    at, basis, policy = row
    diff = preview(view, CompactionPolicy.from_json(json.loads(policy)), at)
    return replace(diff, id=id, basis=basis)
