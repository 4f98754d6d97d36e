"""Has a compactor read imported turns, one at a time.

A turn is stored in the same transaction as its notes. So none ever waits in the store, where the scope's own
compactor would find it and might spend tokens that the owner has not agreed to.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from bide.errors import BideError
from bide.memory.embedded import EmbeddedCompactor
from bide.memory.lifecycle import tiers, undo
from bide.memory.lifecycle.apply import Application, drafted
from bide.memory.lifecycle.budget import bin_excess, bounded, hold_budget
from bide.memory.lifecycle.reading import Evidence, checked, reading_of
from bide.memory.notes import MemoryType
from bide.memory.proposals import Compactor, Fact, Mention, OffRecord, Proposal, Reading
from bide.memory.recall import question_answered
from bide.memory.store.records import THREAD, Stage, TurnRecord
from bide.memory.store.rows import Embeddings
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, TURN

_TURNS_BEFORE = 4
_MOST_FAILURES_IN_A_ROW = 3

T = TypeVar("T")


def needs_reading(turn: TurnRecord) -> bool:
    """A read turn of the thread does not: it goes into the recent window as it is."""
    return turn.stage == Stage.UNREAD or (turn.stage == Stage.READ and turn.conversation != THREAD)


class Extractor:
    def __init__(self, scope: Scope, import_id: str, compactor: Compactor | None) -> None:
        self._scope = scope
        self._import_id = import_id
        self._compactor = compactor
        self._embedded = EmbeddedCompactor()
        self._failures = 0
        self.fell_back = False
        """The embedded compactor has had to stand in for the one that was given."""
        self.failed = False
        """The embedded compactor failed on a turn, which was stored without notes."""

    def facts(self, turn: TurnRecord) -> list[str]:
        """What would be noted, without storing anything."""
        with self._scope.read() as view:
            reading = replace(reading_of(self._scope, view, turn), before=[])
        return [fact.content for fact in self._extract(reading) if isinstance(fact, Fact)]

    def store(self, turn: TurnRecord) -> None:
        """Facts are taken from an unread turn, and gists from any. Then it goes to the bin.

        A turn without a `seq` goes at the end of its conversation.
        """
        while not self._attempt(turn):
            pass

    def _attempt(self, turn: TurnRecord) -> bool:
        """False if something was forgotten meanwhile, which the compactor may have seen."""
        with self._scope.read() as view:
            erasures, end = view.state.erasures, view.state.last_seq + 1
            before = view.before(turn.conversation, turn.exchange or end, turn.seq or end, _TURNS_BEFORE)
            turn = turn if turn.seq else _following(turn, before)
            reading = reading_of(self._scope, view, turn)
        proposals = self._extract(reading) if turn.stage == Stage.UNREAD and not turn.off_record else ()
        gists = self._condense(turn, reading, proposals)
        texts = [*gists, *(fact.content for fact in proposals if isinstance(fact, Fact))]
        embeddings = Embeddings(drafted(turn, text).entry() for text in texts)
        with import_write(self._scope, self._import_id, embeddings) as tx:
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


@contextmanager
def import_write(
    scope: Scope, import_id: str, embeddings: Embeddings | None = None
) -> Generator[Transaction]:
    """A write after which only the import's own notes and turns give way, and which can be undone."""
    with bounded(scope, embeddings) as tx:
        yield tx
        hold_budget(tx, import_id)
        hold_budget(tx)
        undo.record(tx, import_id, older_only=True)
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
