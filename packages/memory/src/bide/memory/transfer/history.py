"""Keeps a record of each import, so that it can be finished, listed and undone.

The record is made of bookmarks: marks of the form "IMPORT:NAME=VALUE", which go when the import is undone.
"""

from datetime import UTC, datetime

import sqlalchemy as sa

from bide.errors import NotFound
from bide.memory import arguments
from bide.memory.lifecycle import undo
from bide.memory.lifecycle.budget import bounded
from bide.memory.notes import Note, Tier
from bide.memory.store import tables
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, View, chunks
from bide.memory.transfer import ID_PREFIX, PastImport

_BATCH = 100


def past_imports(scope: Scope) -> list[PastImport]:
    """Those that can be undone, interrupted ones too, the latest first."""
    with scope.read() as view:
        notes, turns = _counts(view, tables.notes), _counts(view, tables.turns)
        files = _bookmarks(view, "file")
        found = [
            PastImport(
                id=id,
                at=datetime.fromtimestamp(int(start) / 1e6, UTC),
                file=files.get(id, ""),
                notes=notes.get(id, 0),
                turns=turns.get(id, 0),
            )
            for id, start in _bookmarks(view, "start").items()
        ]
    return sorted(found, key=lambda past: past.at, reverse=True)


def imported_notes(scope: Scope, import_id: str) -> list[Note]:
    """The live notes come first, and then those in the bin."""
    with scope.read() as view:
        _require(view, import_id)
        notes = view.public_notes(NOTE.import_id == import_id)
    return sorted(notes, key=lambda note: note.tier == Tier.FADED)


def undo_import(scope: Scope, import_id: str) -> None:
    """Erases what the import brought, and takes back what it did to the notes that were there before.

    A note that the owner has since repeated, edited or pinned is theirs, and stays. An undo that was
    interrupted is finished by running it again.
    """
    with scope.read() as view:
        _require(view, import_id)
        notes, turns = (_ids(view, table, import_id) for table in (tables.notes, tables.turns))
    for ids in chunks([*notes, *turns], _BATCH):
        with scope.write() as tx:
            doomed = [note for note in tx.notes_by_id(ids) if note.import_id == import_id]
            tx.delete_notes(doomed)
            tx.delete_turns(tx.turns_by_id(ids))
            undo.drop_notes(tx, [note.id for note in doomed])
    with bounded(scope) as tx:
        undo.undo_import(tx, import_id)
        tx.state.erasures += 1


def record_start(tx: Transaction, import_id: str, file: str) -> None:
    if bookmark(tx, import_id, "start") is None:
        set_bookmark(tx, import_id, "start", round(tx.now.timestamp() * 1e6))
        set_bookmark(tx, import_id, "file", file)


def bookmark(view: View, import_id: str, name: str) -> int | None:
    """A number that an earlier run of the same import decided on, and that this run has to keep to."""
    value = _bookmarks(view, name).get(import_id)
    return None if value is None else int(value)


def set_bookmark(tx: Transaction, import_id: str, name: str, value: int | str) -> None:
    tx.mark([(f"{import_id}:{name}={value}", import_id)])


def _bookmarks(view: View, name: str) -> dict[str, str]:
    """The value that each import has under this name, by the import's id."""
    marks = tables.marks.c
    found = sa.select(marks.import_id, marks.id).where(
        marks.scope == view.scope,
        marks.id > ID_PREFIX,
        marks.id < f"{ID_PREFIX}~",
        marks.id.startswith(marks.import_id + f":{name}="),
    )
    return {id: mark.partition("=")[2] for id, mark in view.run(found)}


def _require(view: View, import_id: str) -> None:
    if bookmark(view, arguments.filled("The import's id", import_id), "start") is None:
        raise NotFound(
            f"There is no import {import_id!r}.", "Check the id. It may have been undone.", value=import_id
        )


def _ids(view: View, table: sa.Table, import_id: str) -> list[str]:
    own = sa.select(table.c.id).where(table.c.scope == view.scope, table.c.import_id == import_id)
    return list(view.run(own).scalars())


def _counts(view: View, table: sa.Table) -> dict[str, int]:
    counts = sa.select(table.c.import_id, sa.func.count()).where(table.c.scope == view.scope)
    return {id: count for id, count in view.run(counts.group_by(table.c.import_id)) if id}
