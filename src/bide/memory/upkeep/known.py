"""The facts that a compactor may look up while it reads a turn."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bide.memory.arguments import storable
from bide.memory.embedder import shared_embedder
from bide.memory.notes import Note
from bide.memory.recall import similar
from bide.memory.store.records import LAPSED, NoteRecord
from bide.memory.store.scope import Scope
from bide.memory.store.view import NOTE, key_starts
from bide.memory.upkeep.applying import is_known_fact

_MOST_UNDER_A_PREFIX = 500


class StoredFacts:
    """Each look-up is a short read of its own, so nothing is held while the compactor thinks."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def under(self, key_prefix: str) -> Sequence[Note]:
        with self._scope.read() as view:
            notes = view.notes(
                key_starts(storable(key_prefix)),
                NOTE.exit.is_(None) | NOTE.exit.in_([str(exit) for exit in LAPSED]),
                ~NOTE.gist,
                order=[NOTE.said_at.desc(), NOTE.seq.desc()],
                limit=_MOST_UNDER_A_PREFIX,
            )
        return _shown(notes)

    def similar(self, text: str, limit: int) -> Sequence[Note]:
        embedder = shared_embedder()
        with self._scope.search() as (view, index):
            return _shown(view.notes_by_id(e.id for e in similar(index, text, limit, embedder=embedder)))

    def stated_in(self, turn_id: str) -> Sequence[Note]:
        with self._scope.read() as view:
            return _shown(view.citing(turn_id))


def _shown(notes: Iterable[NoteRecord]) -> list[Note]:
    # An imported note counts as updated at its import, but a compactor orders values by when they were said.
    return [
        (replace(note, updated_at=note.said_at) if note.import_id else note).public()
        for note in notes
        if is_known_fact(note)
    ]
