"""Compactions and imports: changes to many notes at once, which the owner can preview and undo."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bide.clock import stamp
from bide.errors import Conflict, NotFound
from bide.memory import CompactionDiff, CompactionPolicy
from bide.memory.transfer import ID_PREFIX
from bide.presence.presence import Presence, merged
from bide.shapes import Undone
from bide.text.words import counted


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
    standing = undoable(presence)
    if not (id or standing):
        raise NotFound("There is no recent compaction or import to undo.", "For an older one, give its id.")
    batch = next((each for each in standing if not id or id == each["id"]), None) or Undone(
        id=id or "", kind="import" if (id or "").startswith(ID_PREFIX) else "compaction", erases=0
    )
    if not preview:
        presence.memory.undo(batch["id"])
        presence.events.append(presence.id, [("undo", {"id": batch["id"]})])
    return batch


def undoable(presence: Presence) -> list[Undone]:
    """Lists the imports and the recent compactions that still stand, the latest first."""
    # Whichever of a compaction and its undo came last says whether it stands.
    states = {e.data["id"]: e for e in presence.events.of_types(presence.id, "compaction", "undo")}
    found = [
        (e.at, e.number, Undone(id=id, kind="compaction", summary=e.data["summary"], erases=0))
        for id, e in states.items()
        if e.type == "compaction"
    ]
    for past in presence.memory.past_imports():
        brought = counted(past.notes, "note") + f" and {counted(past.turns, 'turn')}" * bool(past.turns)
        summary = f"It brought {brought} from {past.file or 'a file'}."
        found.append(
            (past.at, 0, Undone(id=past.id, kind="import", summary=summary, erases=past.notes + past.turns))
        )
    return [
        {**batch, "at": stamp(at)} for at, _, batch in sorted(found, key=lambda each: each[:2], reverse=True)
    ]


def _logged(presence: Presence, diff: CompactionDiff) -> CompactionDiff:
    if diff.merged or diff.discarded:
        presence.events.append(presence.id, [("compaction", {"id": diff.id, "summary": diff.summary})])
    return diff


def _policy(presence: Presence, overrides: Mapping[str, Any] | None) -> CompactionPolicy:
    return CompactionPolicy.from_json(merged(presence.memory.settings.policy.to_json(), overrides or {}))
