"""Lists imports, and takes one back."""

import sqlalchemy as sa

from bide.errors import NotFound
from bide.memory import arguments
from bide.memory.store import tables
from bide.memory.store.scope import Scope
from bide.memory.store.view import View, chunks
from bide.memory.transfer.budget import starts
from bide.memory.transfer.report import PastImport
from bide.memory.upkeep import undoing
from bide.memory.upkeep.budget import bounded

_BATCH = 100


def past_imports(scope: Scope) -> list[PastImport]:
    """Those that can be undone, interrupted ones too, the latest first."""
    with scope.read() as view:
        notes, turns = _counts(view, tables.notes), _counts(view, tables.turns)
        found = [
            PastImport(id=id, at=at, notes=notes.get(id, 0), turns=turns.get(id, 0))
            for id, at in starts(view).items()
        ]
    return sorted(found, key=lambda past: past.at, reverse=True)


def undo_import(scope: Scope, import_id: str) -> None:
    """Erases what the import brought, and takes back what it did to the notes that were there before.

    A note that the owner has since repeated, edited or pinned is theirs, and stays. An undo that was
    interrupted is finished by running it again.
    """
    arguments.filled("The import's id", import_id)
    with scope.read() as view:
        if import_id not in starts(view):
            raise NotFound(
                f"There is no import {import_id!r} to undo.",
                "Check the id. It may have been undone already.",
                value=import_id,
            )
        notes, turns = (_ids(view, table, import_id) for table in (tables.notes, tables.turns))
    for ids in chunks([*notes, *turns], _BATCH):
        with scope.write() as tx:
            doomed = [note for note in tx.notes_by_id(ids) if note.import_id == import_id]
            tx.delete_notes(doomed)
            tx.delete_turns(tx.turns_by_id(ids))
            undoing.drop_notes(tx, [note.id for note in doomed])
    with bounded(scope) as tx:
        undoing.undo_import(tx, import_id)
        tx.state.erasures += 1


def _ids(view: View, table: sa.Table, import_id: str) -> list[str]:
    own = sa.select(table.c.id).where(table.c.scope == view.scope, table.c.import_id == import_id)
    return list(view.run(own).scalars())


def _counts(view: View, table: sa.Table) -> dict[str, int]:
    counts = sa.select(table.c.import_id, sa.func.count()).where(table.c.scope == view.scope)
    return {id: count for id, count in view.run(counts.group_by(table.c.import_id)) if id}
