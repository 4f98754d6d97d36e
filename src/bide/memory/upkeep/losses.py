"""What tighter settings would take from memory at once."""

from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from bide.memory.settings import settings_of
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, TURN
from bide.memory.upkeep import editing
from bide.memory.upkeep.ageing import expire
from bide.memory.upkeep.budget import empty_bin, hold_budget

_LIMITS = ("fade_days", "bin_days", "budget_tokens")


@dataclass(frozen=True, slots=True)
class Losses:
    faded_notes: int = 0
    """Live notes that go to the bin."""
    erased_notes: int = 0
    """Notes, live or in the bin, that are erased for good."""
    erased_turns: int = 0

    def __bool__(self) -> bool:
        return bool(self.faded_notes or self.erased_notes or self.erased_turns)


class _Rehearsed(Exception):
    """Rolls the rehearsal back."""


def losses_of(scope: Scope, settings_text: str) -> Losses:
    """Makes the change in a transaction that is rolled back, so the counts are those of the real one."""
    losses = Losses()
    with suppress(_Rehearsed), scope.write() as tx:
        old, new = ([getattr(one, n) for n in _LIMITS] for one in (tx.settings, settings_of(settings_text)))
        if any(now is not None and (was is None or now < was) for was, now in zip(old, new, strict=True)):
            _catch_up(tx)
            live, notes, turns = _held(tx)
            editing.configure(tx, settings_text)
            _catch_up(tx)
            still_live, notes_left, turns_left = _held(tx)
            faded = (live - still_live) & notes_left
            losses = Losses(len(faded), len(notes - notes_left), turns - turns_left)
        raise _Rehearsed
    return losses


def _catch_up(tx: Transaction) -> None:
    hold_budget(tx)
    expire(tx, tx.notes(NOTE.expires_at <= tx.now, order=()))
    empty_bin(tx)


def _held(tx: Transaction) -> tuple[set[str], set[str], int]:
    """The ids of the live notes and of all notes, and the number of turns."""
    rows = tx.run(sa.select(NOTE.id, NOTE.left_at).where(NOTE.scope == tx.scope)).all()
    turns = tx.run(sa.select(sa.func.count()).where(TURN.scope == tx.scope)).scalar_one()
    return {id for id, left_at in rows if left_at is None}, {id for id, _ in rows}, turns
