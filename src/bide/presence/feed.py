"""Events as a client gets them. The log holds ids, and the words are looked up here."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from bide.errors import NotFound
from bide.memory import Change, ChangeKind
from bide.presence.faculty import Faculty
from bide.presence.presence import MESSAGE_PREFIX, Presence
from bide.shapes import Scope
from bide.work.events import Event, Events

_NOTICES = {
    ChangeKind.PIN_REPLACED: "You had pinned “{note}”, and what you said since has replaced it. "
    "`bide memory restore {id}` brings it back.",
    ChangeKind.PIN_REFUSED: "“{note}” could not be pinned: your pins fill the memory's budget. "
    "Unpin some, or raise `memory.budget_tokens` with `bide prefs set`.",
    ChangeKind.EVICTED: "Memory is full, so “{note}” went to the bin. "
    "`bide memory restore {id}` brings it back.",
}


def log_changes(events: Events, presence_id: str, changes: Sequence[Change]) -> None:
    """Logs an event for each change to a note, inside the write that makes it."""
    # What the compactor makes of imported turns would bury every other event.
    live = [c for c in changes if c.turn_id is None or c.turn_id.startswith(MESSAGE_PREFIX)]
    logged = [
        ("message" if c.kind in _NOTICES else "memory", {"id": c.note_id, "tier": c.tier, "change": c.kind})
        for c in live
    ]
    events.append(presence_id, logged)


class Feed:
    def __init__(self, faculties: Sequence[Faculty]) -> None:
        self._faculties = faculties

    def scope(self, presence: Presence, event: Event) -> Scope:
        """What a key needs in order to see it."""
        if faculty := self._logger_of(event):
            return faculty.scope_of(presence, event)
        return (
            "talk" if event.type in ("reply", "thread_cleared") or "turn_id" in event.data else "memory:read"
        )

    def worded(self, presence: Presence, event: Event) -> dict[str, Any] | None:
        """None for an event about something that has been erased."""
        if faculty := self._logger_of(event):
            return faculty.worded(presence, event)
        if event.type not in ("memory", "message"):
            return event.data
        if "turn_id" in event.data:
            turn = presence.memory.thread.get(event.data["turn_id"])
            return turn and {**event.data, "text": turn.text}
        with suppress(NotFound):
            note = presence.memory.get(event.data["id"])
            if event.type == "memory":
                return {**event.data, "key": note.key, "note": note.content}
            text = _NOTICES[event.data["change"]].format(note=note.content, id=note.id)
            return {"text": text, "cause": event.data["change"]}
        return None

    def _logger_of(self, event: Event) -> Faculty | None:
        return next((faculty for faculty in self._faculties if event.type in faculty.events), None)
