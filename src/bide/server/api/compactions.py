from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from bide.memory import CompactionDecision, CompactionDiff
from bide.presence import Presence, batches
from bide.server.access import ReadMemory, Who, WriteMemory
from bide.server.bodies import Body
from bide.server.idempotency import atomic
from bide.server.views import all_shown
from bide.shapes import Compaction, DecisionInfo, Undone

router = APIRouter(tags=["compaction"])


class CompactionRequest(Body):
    preview: bool = False
    policy: Annotated[
        dict[str, Any] | None, Field(description="Overrides fields of the presence's policy")
    ] = None


class UndoRequest(Body):
    id: str | None = Field(default=None, description="A compaction's or an import's. By default, the latest")
    preview: bool = Field(default=False, description="Says what would be undone, and changes nothing")


@router.post("/compactions")
def compact(body: CompactionRequest, presence: ReadMemory, caller: Who) -> Compaction:
    """A decision, with its reason, for every live note. Unless it is a preview, it needs `memory:write`."""
    if not body.preview:
        caller.require("memory:write")
    diff = (batches.preview if body.preview else batches.compact)(presence, body.policy)
    return _compaction(presence, diff, applied=not body.preview)


@router.post("/compactions/{id}/apply")
@atomic
def apply_compaction(id: str, presence: ReadMemory, _: WriteMemory) -> Compaction:
    """Applies a preview exactly, or refuses if memory has changed since."""
    return _compaction(presence, batches.apply(presence, id), applied=True)


@router.post("/undo")
@atomic
def undo(body: UndoRequest, presence: WriteMemory) -> Undone:
    """Reverses a compaction or an import."""
    return batches.undo(presence, body.id, preview=body.preview)


def _compaction(presence: Presence, diff: CompactionDiff, *, applied: bool) -> Compaction:
    def infos(decisions: list[CompactionDecision]) -> list[DecisionInfo]:
        return [
            {
                "memory_id": decision.memory_id,
                "key": decision.key,
                "note": decision.content,
                "reason": decision.reason,
                "score_before": decision.score_before,
                "related_memory_ids": decision.related_memory_ids,
                "resulting_memory_id": decision.resulting_memory_id,
            }
            for decision in decisions
        ]

    return {
        "id": diff.id,
        "applied": applied,
        "summary": diff.summary,
        "stats": asdict(diff.stats),
        "created": all_shown(presence, diff.created),
        "kept": infos(diff.kept),
        "merged": infos(diff.merged),
        "discarded": infos(diff.discarded),
    }
