"""How much an import may bring, and how it makes room at its own expense."""

import math
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

import sqlalchemy as sa

from bide.memory.settings import MemorySettings
from bide.memory.store import tables
from bide.memory.store.records import Stage
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.vectors import Embeddings
from bide.memory.store.view import NOTE, TURN, State, View
from bide.memory.transfer.records import Item
from bide.memory.upkeep import undoing
from bide.memory.upkeep.budget import BUDGETS_IN_THE_BIN, bin_excess, bounded, hold_budget

ID_PREFIX = "import-"


@dataclass(slots=True)
class Placing:
    live: list[Item] = field(default_factory=list[Item])
    crowded_out: list[Item] = field(default_factory=list[Item])
    """Notes that would be live, had the budget room for them."""
    retired: list[Item] = field(default_factory=list[Item])
    left: int = 0


class Room:
    """The tokens that are free. They are given out in the order asked, up to the first that does not fit."""

    def __init__(self, settings: MemorySettings, state: State) -> None:
        budget = settings.budget_tokens or math.inf
        self._keeps_a_bin = settings.bin_days != 0
        self._live = max(0, budget - state.live_tokens)
        self._bin = max(0, BUDGETS_IN_THE_BIN * budget - state.bin_tokens) if self._keeps_a_bin else 0

    def place(self, notes: Iterable[Item]) -> Placing:
        placing = Placing()
        budget_full = bin_full = False
        for note in notes:
            budget_full |= note.live and note.tokens > self._live
            if note.live and not budget_full:
                self._live -= note.tokens
                placing.live.append(note)
            elif bin_full := bin_full or note.tokens > self._bin:
                placing.left += 1
            else:
                self._bin -= note.tokens
                (placing.crowded_out if note.live else placing.retired).append(note)
        return placing

    def fitting(self, turns: Iterable[Item]) -> int:
        """How many to take. Without a bin their words take no room, but their notes still need some."""
        free = self._live + (self._bin if self._keeps_a_bin else BUDGETS_IN_THE_BIN * self._live)
        taken = 0
        for turn in turns:
            free -= 0 if turn.live else turn.tokens
            if free < 0:
                break
            taken += 1
        return taken


@contextmanager
def contained(scope: Scope, import_id: str, embeddings: Embeddings | None = None) -> Generator[Transaction]:
    """A write after which only the import's own notes and turns give way, and which can be undone."""
    with bounded(scope, embeddings) as tx:
        yield tx
        hold_budget(tx, import_id)
        hold_budget(tx)
        undoing.record(tx, import_id, older_only=True)
        while bin_excess(tx.settings.budget_tokens, tx.state.bin_tokens) and _erase_oldest(tx, import_id):
            pass


def _erase_oldest(tx: Transaction, import_id: str) -> bool:
    binned = TURN.import_id == import_id, TURN.stage == Stage.BINNED.value
    if turns := tx.turns(*binned, order=[TURN.at, TURN.seq], limit=1):
        tx.delete_turns(turns)
    elif notes := tx.notes(
        NOTE.import_id == import_id, NOTE.left_at.is_not(None), order=[NOTE.left_at], limit=1
    ):
        tx.delete_notes(notes)
    else:
        return False
    return True


def bookmark(view: View, import_id: str, name: str) -> int | None:
    """A number that an earlier run of the same import decided on, and that this run has to keep to."""
    marks, start = tables.marks.c, f"{import_id}:{name}="
    found = sa.select(marks.id).where(marks.scope == view.scope, marks.id > start, marks.id < f"{start}:")
    mark: str | None = view.run(found).scalar()
    return None if mark is None else int(mark.removeprefix(start))


def set_bookmark(tx: Transaction, import_id: str, name: str, number: int) -> None:
    """It is kept as one of the import's marks, so it goes when the import is undone."""
    tx.mark([(f"{import_id}:{name}={number}", import_id)])


def set_start(tx: Transaction, import_id: str) -> None:
    if bookmark(tx, import_id, "start") is None:
        set_bookmark(tx, import_id, "start", round(tx.now.timestamp() * 1e6))


def starts(view: View) -> dict[str, datetime]:
    """When each import began, by its id."""
    marks = tables.marks.c
    found = sa.select(marks.import_id, marks.id).where(
        marks.scope == view.scope,
        marks.id > ID_PREFIX,
        marks.id < f"{ID_PREFIX}~",
        marks.id.startswith(marks.import_id + ":start="),
    )
    return {
        id: datetime.fromtimestamp(int(mark.rpartition("=")[2]) / 1e6, UTC) for id, mark in view.run(found)
    }
