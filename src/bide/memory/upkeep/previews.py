"""Previews that are saved for later, as what it takes to plan them again. They hold no note's words."""

import json
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from bide.errors import NotFound
from bide.memory.compaction import CompactionDiff, CompactionPolicy
from bide.memory.store import tables
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import View
from bide.memory.upkeep import compacting

MOST_SAVED = 20

_PREVIEW = tables.previews.c


def save(tx: Transaction, diff: CompactionDiff, policy: CompactionPolicy, at: datetime) -> None:
    own = _PREVIEW.scope == tx.scope
    latest = sa.select(_PREVIEW.id).where(own, _PREVIEW.id != diff.id).order_by(_PREVIEW.at.desc())
    staying = tx.run(latest.limit(MOST_SAVED - 1)).scalars().all()
    tx.run(sa.delete(tables.previews).where(own, _PREVIEW.id.not_in(staying)))
    row = {"id": diff.id, "at": at, "basis": diff.basis, "policy": json.dumps(policy.to_json())}
    tx.insert_missing(tables.previews, [row])


def load(view: View, id: str) -> CompactionDiff:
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
    diff = compacting.preview(view, CompactionPolicy.from_json(json.loads(policy)), at)
    return replace(diff, id=id, basis=basis)
