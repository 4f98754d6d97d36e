"""Stores an import's notes and turns, within the budget and never at the expense of others.

A turn is stored in the same transaction as its notes. So none ever waits in the store, where the scope's own
compactor would find it and might spend tokens that the owner has not agreed to.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

import sqlalchemy as sa

from bide.errors import BideError
from bide.memory.embedded import EmbeddedCompactor
from bide.memory.lifecycle import tiers, undo
from bide.memory.lifecycle.apply import Application, drafted
from bide.memory.lifecycle.budget import bounded, hold_budget, trim_bin
from bide.memory.lifecycle.reading import Evidence, checked, reading_of
from bide.memory.notes import MemoryType, Tier
from bide.memory.proposals import Compactor, Fact, Mention, OffRecord, Proposal, Reading
from bide.memory.recall import question_answered
from bide.memory.store.records import FOUNDING, THREAD, Embeddings, NoteRecord, Stage, TurnRecord
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, View, chunks
from bide.memory.transfer.foreign import Revision, revise
from bide.memory.transfer.records import Tick

BATCH = 16

_TURNS_BEFORE = 4
_MOST_FAILURES_IN_A_ROW = 3

T = TypeVar("T")


class Writer:
    def __init__(self, scope: Scope, import_id: str, compactor: Compactor | None, advance: Tick) -> None:
        """`advance` is called once for each note and turn."""
        self._advance = advance
        self._scope = scope
        self._import_id = import_id
        self._compactor = compactor
        self._embedded = EmbeddedCompactor()
        self._failures = 0
        self.fell_back = False
        """The embedded compactor has had to stand in for the one that was given."""
        self.failed = False
        """The embedded compactor failed on a turn, which was stored without notes."""

    def store_notes(self, notes: Sequence[NoteRecord], revisions: Sequence[Revision]) -> None:
        embeddings = Embeddings()
        for note in notes:
            if note.live or note.lapsed:
                embeddings.of(note.entry())
            self._advance()
        with self._write(embeddings) as tx:
            known = known_among(tx, [note.id for note in notes])
            _insert_notes(tx, [note for note in notes if note.id not in known])
            revise(tx, revisions)

    def store_turns(self, turns: Iterable[TurnRecord]) -> None:
        for to_read, run in groupby(turns, _needs_reading):
            if to_read:
                for turn in run:
                    while not self._read(turn):
                        pass
                    self._advance()
            else:
                for batch in chunks(run, BATCH):
                    self._insert_turns(batch)

    def facts(self, turn: TurnRecord) -> list[str]:
        """What would be noted, without storing anything."""
        with self._scope.read() as view:
            reading = replace(reading_of(self._scope, view, turn), before=[])
        return [fact.content for fact in self._extract(reading) if isinstance(fact, Fact)]

    @contextmanager
    def _write(self, embeddings: Embeddings) -> Generator[Transaction]:
        """A write after which only the import's own notes and turns give way, and which can be undone."""
        with bounded(self._scope, embeddings) as tx:
            yield tx
            hold_budget(tx, self._import_id)
            hold_budget(tx)
            undo.record(tx, self._import_id, older_only=True)
            trim_bin(tx, self._import_id)

    def _insert_turns(self, turns: Sequence[TurnRecord]) -> None:
        with self._write(Embeddings(turn.entry() for turn in turns if turn.stage != Stage.BINNED)) as tx:
            seen = tx.seen(turn.id for turn in turns)
            tx.insert_turns([turn for turn in turns if turn.id not in seen])
        for _ in turns:
            self._advance()

    def _read(self, turn: TurnRecord) -> bool:
        """Takes facts from an unread turn, and gists from any, and stores it in the bin.

        A turn without a `seq` goes at the end of its conversation. Nothing is stored, and the answer is
        False, if something was forgotten meanwhile, which the compactor may have seen.
        """
        with self._scope.read() as view:
            erasures, end = view.state.erasures, view.state.last_seq + 1
            before = view.before(turn.conversation, turn.exchange or end, turn.seq or end, _TURNS_BEFORE)
            turn = turn if turn.seq else _following(turn, before)
            reading = reading_of(self._scope, view, turn)
        proposals = self._extract(reading) if turn.stage == Stage.UNREAD and not turn.off_record else ()
        gists = self._condense(turn, reading, proposals)
        texts = [*gists, *(fact.content for fact in proposals if isinstance(fact, Fact))]
        embeddings = Embeddings(drafted(turn, text).entry() for text in texts)
        with self._write(embeddings) as tx:
            if tx.state.erasures != erasures:
                return False
            if not tx.seen([turn.id]):
                _store(tx, turn, proposals, gists)
        return True

    def _condense(self, turn: TurnRecord, reading: Reading, proposals: Sequence[Proposal]) -> list[str]:
        if turn.off_record or any(isinstance(proposal, OffRecord) for proposal in proposals):
            return []
        spans = [p.span for p in proposals if not isinstance(p, Mention) or p.restated]
        covered = list(dict.fromkeys([*(claim.span for claim in turn.claims), *spans]))
        return Evidence(reading).gists(self._ask(lambda compactor: compactor.condense(reading, covered)))

    def _extract(self, reading: Reading) -> Sequence[Proposal]:
        proposed = self._ask(lambda compactor: compactor.extract(reading))
        with self._scope.read() as view:
            supported = checked(view, reading, proposed)
        # What was due on some date is an event, not a lasting fact, also when that date is long past.
        return [
            replace(p, memory_type=MemoryType.EPISODIC)
            if isinstance(p, Fact) and p.due and not p.lasting
            else p
            for p in supported
        ]

    def _ask(self, question: Callable[[Compactor], Sequence[T]]) -> list[T]:
        if self._compactor and self._failures < _MOST_FAILURES_IN_A_ROW:
            try:
                answer = list(question(self._compactor))
            except (BideError, OSError):
                self._failures += 1
                self.fell_back = True
            else:
                self._failures = 0
                return answer
        try:
            return list(question(self._embedded))
        except (ValueError, LookupError, ArithmeticError, RecursionError):
            # One odd message among years of them must not block the rest on every run.
            self.failed = True
            return []


def _needs_reading(turn: TurnRecord) -> bool:
    """A read turn of the thread does not: it goes into the recent window as it is."""
    return turn.stage == Stage.UNREAD or (turn.stage == Stage.READ and turn.conversation != THREAD)


def _following(turn: TurnRecord, before: Sequence[TurnRecord]) -> TurnRecord:
    turn = replace(turn, asked=question_answered(turn, before))
    if turn.role == "assistant" and before:
        last = before[-1]
        turn = turn.struck() if last.off_record else turn
        return replace(
            turn, exchange=last.exchange, reply_to=last.id if last.role == "user" else last.reply_to
        )
    return turn


def _store(tx: Transaction, turn: TurnRecord, proposals: Sequence[Proposal], gists: Sequence[str]) -> None:
    seq = turn.seq or tx.next_seq()
    turn = replace(turn, seq=seq, exchange=turn.exchange or seq, stage=Stage.BINNED, left_at=tx.now)
    tx.insert_turns([turn])
    if claims := Application(tx, turn).run(proposals):
        [turn] = tx.turns_by_id([turn.id])
        tx.update_turns([replace(turn, claims=(*turn.claims, *claims))])
    tx.insert_notes(tiers.one_off(drafted(turn, gist), tx.settings) for gist in gists)


def known_among(view: View, ids: list[str]) -> set[str]:
    notes = sa.select(NOTE.id).where(NOTE.scope == view.scope, NOTE.id.in_(ids))
    return view.seen(ids) | set(view.run(notes).scalars())


def _insert_notes(tx: Transaction, notes: Sequence[NoteRecord]) -> None:
    """All at once, unless a key is taken or wanted twice."""
    keys = [note.key for note in notes if note.live]
    taken = tx.notes(NOTE.key.in_(keys), order=(), limit=1)
    if taken or FOUNDING in keys or len(set(keys)) < len(keys):
        for note in notes:
            tx.insert_notes([_with_free_key(tx, note)])
    else:
        tx.insert_notes(notes)


def _with_free_key(view: View, note: NoteRecord) -> NoteRecord:
    founds = note.key == FOUNDING and note.tier == Tier.STANDING and view.holder(FOUNDING) is None
    return replace(note, key=view.free_key(note.key)) if note.live and not founds else note
