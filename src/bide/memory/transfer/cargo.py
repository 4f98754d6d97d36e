"""What is to be imported, as the importer sees it whatever the format."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from bide.memory.settings import MemorySettings
from bide.memory.store.records import NoteRecord, TurnRecord
from bide.memory.store.transaction import Transaction
from bide.memory.transfer.budget import ID_PREFIX
from bide.memory.transfer.records import Item

Tick = Callable[[], object]
"""Called often during long work, outside any transaction."""


class Cargo(Protocol):
    id: str
    notes: list[Item]
    """Those to keep first when room is short come first."""
    turns: list[Item]
    """The newest first."""
    known: set[str]
    """Ids of notes that memory holds under another id."""
    marks: list[str]
    settings: MemorySettings | None
    """To be adopted."""

    def begin(self, tx: Transaction) -> None:
        """Called in the first transaction, before any record is asked for."""

    def note(self, item: Item) -> NoteRecord: ...

    def turn(self, item: Item) -> TurnRecord: ...


def import_id(*lists: Sequence[Item]) -> str:
    """The same records give the same id, so a run that finishes an interrupted one is the same import."""
    digest = hashlib.sha256()
    for items in lists:
        for item in items:
            digest.update(item.id.encode())
    return ID_PREFIX + digest.hexdigest()[:16]


def distinct(items: Iterable[Item]) -> list[Item]:
    seen: set[str] = set()
    return [item for item in items if not (item.id in seen or seen.add(item.id))]
