"""Compactions and imports: changes to many notes at once, which the owner can preview and undo."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bide.errors import Conflict, NotFound
from bide.memory import CompactionDiff, CompactionPolicy
from bide.memory.transfer import ID_PREFIX
from bide.presence.presence import Presence, merged
from bide.shapes import Undone


def preview(presence: Presence, overrides: Mapping[str, Any] | None = None) -> CompactionDiff:
    return presence.memory.preview_compaction(_policy(presence, overrides), save=True)


def compact(presence: Presence, overrides: Mapping[str, Any] | None = None) -> CompactionDiff:
    policy = _policy(presence, overrides)
    # Planned outside the write if it can be, so that chat waits only for the changes.
    with suppress(Conflict):
        return apply(presence, presence.memory.preview_compaction(policy))
    with presence.database.write():
        return _logged(presence, presence.memory.compact(policy))


def apply(presence: Presence, preview: CompactionDiff | str) -> CompactionDiff:
    with presence.database.write():
        return _logged(presence, presence.memory.apply(preview))


def undo(presence: Presence, id: str | None, *, preview: bool) -> Undone:
    """Without an id, the latest that changed something and still stands."""
    id = id or _latest(presence)
    erases = sum(past.notes + past.turns for past in presence.memory.past_imports() if past.id == id)
    if not preview:
        presence.memory.undo(id)
        presence.events.append(presence.id, [("undo", {"id": id})])
    return {"id": id, "kind": "import" if id.startswith(ID_PREFIX) else "compaction", "erases": erases}


def _latest(presence: Presence) -> str:
    # Whichever of a compaction and its undo came last says whether it stands.
    states = {e.data["id"]: e for e in presence.events.of_types(presence.id, "compaction", "undo")}
    standing = [(event.at, event.number, id) for id, event in states.items() if event.type == "compaction"]
    standing += [(past.at, 0, past.id) for past in presence.memory.past_imports()[:1]]
    if not standing:
        raise NotFound("There is no recent compaction or import to undo.", "For an older one, give its id.")
    return max(standing)[-1]


def _logged(presence: Presence, diff: CompactionDiff) -> CompactionDiff:
    if diff.merged or diff.discarded:
        presence.events.append(presence.id, [("compaction", {"id": diff.id, "summary": diff.summary})])
    return diff


def _policy(presence: Presence, overrides: Mapping[str, Any] | None) -> CompactionPolicy:
    return CompactionPolicy.from_json(merged(presence.memory.settings.policy.to_json(), overrides or {}))
