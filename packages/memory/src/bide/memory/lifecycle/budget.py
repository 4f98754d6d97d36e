"""Holding live notes to the budget, and the bin to its own limits."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TypeVar

import sqlalchemy as sa

from bide.errors import Conflict
from bide.memory.compaction.planning import is_protected, score
from bide.memory.lifecycle.tiers import uphold
from bide.memory.notes import GUEST, ChangeKind, Tier
from bide.memory.store import tables
from bide.memory.store.records import Embeddings, Exit, NoteRecord, Pin, Stage, TurnRecord, turn_tokens
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, TURN, Condition

BUDGETS_IN_THE_BIN = 10
_PAGE = 32

Record = TypeVar("Record", NoteRecord, TurnRecord)


@contextmanager
def bounded(scope: Scope, embeddings: Embeddings | None = None) -> Generator[Transaction]:
    """A write that ends within the budget, and with `bin_days=0` leaves nothing in the bin."""
    with scope.write(embeddings) as tx:
        yield tx
        uphold(tx)
        hold_budget(tx)
        if tx.settings.bin_days == 0 and tx.state.bin_tokens:
            empty_bin(tx)


def change_note(
    scope: Scope, change: Callable[[Transaction], NoteRecord], embeddings: Embeddings | None = None
) -> NoteRecord:
    """Returns the note as the budget left it."""
    with bounded(scope, embeddings) as tx:
        note = change(tx)
        if _excess(tx) > 0:
            hold_budget(tx)
            [note] = tx.notes_by_id([note.id])
    return note


def embedded_ahead(scope: Scope, content: str | None) -> Embeddings:
    """Embeds a note's new words before the lock is taken, unless the caller holds it already."""
    embeddings = Embeddings()
    if content and not scope.store.database.writing:
        embeddings.of_text(content)
    return embeddings


def _excess(tx: Transaction) -> int:
    budget = tx.settings.budget_tokens
    return 0 if budget is None else tx.state.live_tokens - budget


def has_room_to_fix(tx: Transaction, tokens: int) -> bool:
    budget = tx.settings.budget_tokens
    return budget is None or tx.state.fixed_tokens + tokens <= budget


def refuse_overfull(tx: Transaction) -> None:
    if not has_room_to_fix(tx, 0):
        raise Conflict(
            f"Standing instructions and deliberate pins would take {tx.state.fixed_tokens:,} tokens, "
            f"and the budget is {tx.settings.budget_tokens:,}.",
            "Unpin or forget some, or raise budget_tokens.",
        )


def hold_budget(tx: Transaction, import_id: str | None = None) -> None:
    """With an import's id, only its own notes give way."""
    budget = tx.settings.budget_tokens
    if budget is None or _excess(tx) <= 0:
        return
    refuse_overfull(tx)
    # What cannot fit even alone must not take everything else with it.
    room = budget - tx.state.fixed_tokens
    _evict(tx, [n for n in tx.notes_by_id(tx.originals) if n.live and not n.fixed and n.tokens > room])
    policy = tx.settings.policy
    among = [NOTE.import_id == import_id] if import_id else []
    if (excess := _excess(tx)) > 0:
        # A guest's notes go first, so that no guest can talk the owner's out of memory.
        guests = tx.notes(NOTE.tier == Tier.FADING.value, NOTE.origin.startswith(GUEST), *among)
        _evict(tx, _enough(guests, excess, tx.now))
    rounds: list[tuple[Sequence[Tier], Callable[[NoteRecord], bool]]] = [
        ([Tier.FADING], lambda note: not is_protected(note, policy)),
        ([Tier.STEADY], lambda note: not is_protected(note, policy)),
        ([Tier.FADING, Tier.STEADY, Tier.PINNED], lambda note: not note.fixed),
    ]
    for tiers, may_go in rounds:
        if (excess := _excess(tx)) > 0:
            candidates = [note for tier in tiers for note in _weakest(tx, tier, may_go, excess, among)]
            _evict(tx, _enough(candidates, excess, tx.now))


def _weakest(
    tx: Transaction, tier: Tier, may_go: Callable[[NoteRecord], bool], tokens: int, among: Sequence[Condition]
) -> list[NoteRecord]:
    """The tier's lowest scores, up to so many tokens, without reading the whole tier.

    It reads the oldest and the least important, until no note that is both newer and more important than
    those could score lower than the ones chosen.
    """
    where = [NOTE.tier == tier.value, *among]
    if tier == Tier.PINNED:
        where.append(sa.func.coalesce(NOTE.pin, "") == Pin.EARNED.value)
    depth = _PAGE
    while True:
        oldest = tx.notes(*where, order=[NOTE.updated_at], limit=depth)
        if len(oldest) < depth:
            return _enough(filter(may_go, oldest), tokens, tx.now)
        slightest = tx.notes(*where, order=[NOTE.importance], limit=depth)
        chosen = _enough(filter(may_go, {n.id: n for n in oldest + slightest}.values()), tokens, tx.now)
        unread = replace(oldest[-1], importance=slightest[-1].importance, mentions=1, expires_at=None)
        suffice = sum(note.tokens for note in chosen) >= tokens
        if suffice and score(chosen[-1], tx.now) <= score(unread, tx.now):
            return chosen
        depth *= 4


def _enough(notes: Iterable[NoteRecord], tokens: int, now: datetime) -> list[NoteRecord]:
    return _first(sorted(notes, key=lambda note: (score(note, now), note.seq)), tokens)


def _first(records: Iterable[Record], tokens: int) -> list[Record]:
    """As many as it takes to make up so many tokens."""
    taken: list[Record] = []
    for record in records:
        if tokens <= 0:
            break
        taken.append(record)
        tokens -= turn_tokens(record) if isinstance(record, TurnRecord) else record.tokens
    return taken


def _evict(tx: Transaction, notes: Sequence[NoteRecord]) -> None:
    reason = f"Memory was over its budget of {tx.settings.budget_tokens:,} tokens."
    # A note must not stay without the later one that corrects it.
    corrected = [old for old in tx.notes_by_id(id for note in notes for id in note.follows) if old.live]
    notes = [*notes, *(old for old in corrected if not old.fixed and old not in notes)]
    gone = [note.binned(Exit.EVICTED, reason, tx.now) for note in notes]
    tx.update_notes(gone)
    for was, note in zip(notes, gone, strict=True):
        tx.report(ChangeKind.EVICTED if is_protected(was, tx.settings.policy) else ChangeKind.FADED, note)


def bin_excess(budget_tokens: int | None, bin_tokens: int) -> int:
    return 0 if budget_tokens is None else max(0, bin_tokens - BUDGETS_IN_THE_BIN * budget_tokens)


def empty_bin(tx: Transaction) -> None:
    """Erases what has lain there for `bin_days`, and then the oldest of what is over ten budgets."""
    if (days := tx.settings.bin_days) is not None:
        horizon = tx.now - timedelta(days=days)
        while turns := tx.turns(TURN.left_at <= horizon, order=[TURN.left_at], limit=500):
            tx.delete_turns(turns)
        while notes := tx.notes(NOTE.left_at <= horizon, order=[NOTE.left_at], limit=500):
            tx.delete_notes(notes)
        tx.run(sa.delete(tables.undo).where(tables.undo.c.scope == tx.scope, tables.undo.c.at <= horizon))
    trim_bin(tx)


def trim_bin(tx: Transaction, import_id: str | None = None) -> None:
    """Erases the oldest of what is over ten budgets. With an import's id, only what it brought goes."""
    its_turns = [TURN.import_id == import_id] if import_id else []
    its_notes = [NOTE.import_id == import_id] if import_id else []
    while excess := bin_excess(tx.settings.budget_tokens, tx.state.bin_tokens):
        if turns := tx.turns(
            TURN.stage == Stage.BINNED.value, *its_turns, order=[TURN.at, TURN.seq], limit=_PAGE
        ):
            tx.delete_turns(_first(turns, excess))
        elif notes := tx.notes(NOTE.left_at.is_not(None), *its_notes, order=[NOTE.left_at], limit=_PAGE):
            tx.delete_notes(_first(notes, excess))
        else:
            break
