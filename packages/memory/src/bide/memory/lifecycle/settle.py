"""Feeds the compactor the unread turns and those that leave the recent window, and schedules its next run.

The compactor runs outside any transaction, so its answer is checked again when it is committed.
"""

import logging
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import accumulate
from typing import TypeVar

import sqlalchemy as sa

from bide.errors import BideError
from bide.memory.arguments import storable
from bide.memory.embedded import EmbeddedCompactor
from bide.memory.embedder import ModelDamaged
from bide.memory.lifecycle import tiers, undo
from bide.memory.lifecycle.age import age, waiting_in
from bide.memory.lifecycle.apply import Application, drafted
from bide.memory.lifecycle.budget import bounded
from bide.memory.lifecycle.reading import Evidence, checked, reading_of
from bide.memory.lifecycle.tiers import overlap
from bide.memory.notes import OWNER
from bide.memory.proposals import Compactor, Fact, Misread, OffRecord, Proposal, Reading
from bide.memory.settings import MemorySettings
from bide.memory.store.records import ERASED, Embeddings, Stage, TurnRecord
from bide.memory.store.rewriting import REWRITE_RETRY_SECONDS
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NEWEST_FIRST, SCOPE, TURN, View
from bide.text.secrets import mask

RETRY_SECONDS = (2, 10, 60, 300)
"""The waits between attempts at one turn. After the last attempt, the embedded compactor reads it."""
CRASHES_BORNE = 3

T = TypeVar("T")

_LOOK_FOR_THE_EMBEDDER = timedelta(hours=1)

_ALWAYS_KEPT = 2
_BLOCKS_OF_TOKENS = 4
_BLOCKS_OF_TIME = 24

_READ = (
    sa.select(TURN.id, TURN.exchange, TURN.origin, TURN.tokens, TURN.at)
    .where(TURN.scope == SCOPE, TURN.stage == Stage.READ.value)
    .order_by(*NEWEST_FIRST)
)
_UNREAD = sa.select(TURN.exchange).where(TURN.scope == SCOPE, TURN.stage == Stage.UNREAD.value)


@dataclass(frozen=True, slots=True)
class _Task:
    turn: TurnRecord
    reading: Reading
    erasures: int
    failures: int
    resting: bool
    """The compactor has failed, and its wait is not over."""


def _last_read(view: View, ids: list[str]) -> TurnRecord | None:
    """Drops those at the end that are condensed or erased by now."""
    while ids:
        if (turn := view.turn(ids[-1])) and turn.stage == Stage.READ:
            return turn
        ids.pop()
    return None


def _unclaimed(turn: TurnRecord, proposals: list[Proposal]) -> list[Proposal]:
    """Leaves out what a compactor makes of the passages that a revision has dealt with."""
    taken = [claim.span for claim in turn.claims if not claim.retired]
    return [p for p in proposals if isinstance(p, OffRecord) or not any(overlap(p.span, s) for s in taken)]


class Settler:
    def __init__(self, scope: Scope, compactor: Compactor | None) -> None:
        self._scope = scope
        self._embedded = EmbeddedCompactor()
        self._compactor = compactor or self._embedded
        self._compactors = [compactor, self._embedded] if compactor else [self._embedded]
        self._answered = False

    def run(self, limit: int | None) -> bool:
        """Whether more is ready now."""
        try:
            return self._run(limit)
        except ModelDamaged as error:
            with self._scope.write() as tx:
                tx.state.last_error = str(error)
                tx.state.due_at = tx.now + timedelta(seconds=RETRY_SECONDS[-1])
            return False

    def _run(self, limit: int | None) -> bool:
        self._scope.store.rewriter.retry()
        with self._scope.store.settling(self._scope.name):
            for handled, task in enumerate(self._tasks()):
                if task.resting and task.failures <= len(RETRY_SECONDS):
                    break
                if handled == limit:
                    age(self._scope)
                    return True
                step = self._extract if task.turn.stage == Stage.UNREAD else self._condense
                if not step(task):
                    break
            while (more := age(self._scope)) and limit is None:
                pass
            if not more:
                _schedule(self._scope)
            return more

    def _tasks(self) -> Iterator[_Task]:
        """Facts come before gists, also those of a turn that arrives meanwhile."""
        while True:
            with self._scope.read() as view:
                if (turn := self._next(view)) is None:
                    return
                task = self._task(view, turn)
            yield task

    def _next(self, view: View) -> TurnRecord | None:
        if unread := view.first_unread():
            return unread
        # The block outlasts this run. With its first turn gone, the window would no longer ask for the rest.
        store = self._scope.store
        block = store.leaving.pop(view.scope, [])
        if not (turn := _last_read(view, block)):
            block = _leaving(_exchanges(view), view.settings, store.now())
            turn = _last_read(view, block)
        if turn:
            store.leaving[view.scope] = block
        return turn

    def _task(self, view: View, turn: TurnRecord) -> _Task:
        state, reading = view.state, reading_of(self._scope, view, turn)
        waiting = state.retry_at is not None and self._scope.store.now() < state.retry_at
        resting = waiting and self._compactor is not self._embedded
        return _Task(turn, reading, state.erasures, state.failures, resting)

    def _extract(self, task: _Task) -> bool:
        turn = task.turn
        proposed = self._ask(task, lambda compactor: compactor.extract(task.reading))
        if proposed is None:
            return False
        with self._scope.read() as view:
            proposals = _unclaimed(turn, checked(view, task.reading, proposed))
        embeddings = Embeddings(drafted(turn, p.content).entry() for p in proposals if isinstance(p, Fact))
        with bounded(self._scope, embeddings) as tx:
            if self._still_stands(tx, task):
                claims = Application(tx, turn).run(proposals)
                undo.record(tx, undo.batch_of(turn.id), older_only=True)
                [turn] = tx.turns_by_id([turn.id])
                tx.update_turns([replace(turn, stage=Stage.READ, claims=(*turn.claims, *claims))])
                if turn.cleared:
                    tx.delete_turns([turn])
        return True

    def _condense(self, task: _Task) -> bool:
        turn = task.turn
        covered = list(dict.fromkeys(claim.span for claim in turn.claims))
        proposed = self._ask(task, lambda compactor: compactor.condense(task.reading, covered))
        if proposed is None:
            return False
        gists = [drafted(turn, text) for text in Evidence(task.reading).gists(proposed)] if proposed else []
        with bounded(self._scope, Embeddings(gist.entry() for gist in gists)) as tx:
            if self._still_stands(tx, task):
                tx.insert_notes(tiers.one_off(gist, tx.settings) for gist in gists)
                tx.update_turns([replace(turn, stage=Stage.BINNED, left_at=tx.now)])
        return True

    def _still_stands(self, tx: Transaction, task: _Task) -> bool:
        """Meanwhile another process may have handled the turn, or the owner forgotten something in it."""
        if self._answered:
            tx.state.failures, tx.state.retry_at, tx.state.last_error = 0, None, None
        return tx.state.erasures == task.erasures and tx.turn(task.turn.id) == task.turn

    def _ask(self, task: _Task, question: Callable[[Compactor], Sequence[T]]) -> Sequence[T] | None:
        """None when the turn has to wait."""
        self._answered = False
        readable = task.turn.text not in (ERASED, "") and not task.turn.off_record
        # A turn that keeps crashing one compactor goes to the next, and in the end makes no notes.
        for compactor in self._compactors[task.turn.crashes // CRASHES_BORNE :] if readable else ():
            if compactor is not self._embedded and task.resting:
                continue
            try:
                answer = list(question(compactor))
            except ModelDamaged:
                # The turn is not at fault, and waits for as long as it takes.
                raise
            except Misread as error:
                with self._scope.write() as tx:
                    tx.state.last_error = str(error)
            except Exception as error:
                if compactor is self._embedded or not isinstance(error, BideError | OSError):
                    self._crashed(task.turn, error)
                    raise
                if self._failed(error) <= len(RETRY_SECONDS):
                    return None
            else:
                # Condensing may ask no model, and so does not show that one works again.
                self._answered = compactor is self._compactor and task.turn.stage == Stage.UNREAD
                return answer
        return []

    def _crashed(self, turn: TurnRecord, error: Exception) -> None:
        with self._scope.write() as tx:
            if found := tx.turn(turn.id):
                tx.update_turns([replace(found, crashes=found.crashes + 1)])
            tx.state.last_error = f"The compactor raised {type(error).__name__}."

    def _failed(self, error: Exception) -> int:
        logging.getLogger(__name__).warning("The compactor failed with %s.", type(error).__name__)
        with self._scope.write() as tx:
            state = tx.state
            state.failures += 1
            state.last_error = mask(storable(str(error)[:1000])).text or type(error).__name__
            # After giving up on a turn, the next is tried at once: the fault may have been the turn's.
            gave_up = state.failures == len(RETRY_SECONDS) + 1
            wait = 0 if gave_up else RETRY_SECONDS[min(state.failures, len(RETRY_SECONDS)) - 1]
            state.retry_at = tx.now + timedelta(seconds=wait)
            return state.failures


def _schedule(scope: Scope) -> None:
    now, owes_a_rewrite = scope.store.now(), scope.store.rewriter.is_owed()
    with scope.read() as view:
        state, waiting = view.state, waiting_in(view)
        compactor = now if view.first_unread() else _next_leaving(view, now)
    times = [
        waiting.next_at,
        compactor and max(compactor, state.retry_at or compactor),
        now + _LOOK_FOR_THE_EMBEDDER if waiting.unembedded else None,
        now + timedelta(seconds=REWRITE_RETRY_SECONDS) if owes_a_rewrite else None,
    ]
    due_at = min(filter(None, times), default=None)
    if state.epoch and due_at != state.due_at:
        with scope.write() as tx:
            # Whatever was written since has made the scope due at once.
            if tx.state == state:
                tx.state.due_at = due_at


@dataclass(eq=False, slots=True)
class _Exchange:
    """A message and its replies, which leave the recent window together."""

    at: datetime
    ids: list[str]
    tokens: int = 0
    with_owner: bool = True


def _next_leaving(view: View, now: datetime) -> datetime | None:
    """When the next turn is to be condensed, if no other is said."""
    exchanges, hours = _exchanges(view), view.settings.recent_hours
    if _leaving(exchanges, view.settings, now):
        return now
    times = [each.at for each in set(exchanges) - _always_kept(exchanges)]
    return min(times) + timedelta(hours=hours) if times and hours is not None else None


def _always_kept(exchanges: list[_Exchange]) -> set[_Exchange]:
    return {*[each for each in exchanges if each.with_owner][:_ALWAYS_KEPT], *exchanges[:_ALWAYS_KEPT]}


def _leaving(exchanges: list[_Exchange], settings: MemorySettings, now: datetime) -> list[str]:
    """The ids of the read turns to condense, newest first.

    When any must go, a block goes, so that a prompt's start stays the same, and cached, for many turns. The
    owner's exchanges take their room first, so that no number of wake-ups pushes them out.
    """
    kept = _always_kept(exchanges)
    for with_owner in (True, False):
        staying = [each for each in exchanges if each.with_owner == with_owner and each not in kept]
        if settings.recent_hours is not None:
            staying = _young_enough(staying, now, timedelta(hours=settings.recent_hours))
        if (limit := settings.recent_tokens) is not None:
            staying = _fitting(staying, limit - sum(each.tokens for each in kept), limit // _BLOCKS_OF_TOKENS)
        kept.update(staying)
    return [id for each in exchanges if each not in kept for id in each.ids]


def _young_enough(exchanges: list[_Exchange], now: datetime, age: timedelta) -> list[_Exchange]:
    if all(now - each.at < age for each in exchanges):
        return exchanges
    return [each for each in exchanges if now - each.at < age - age / _BLOCKS_OF_TIME]


def _fitting(newest_first: list[_Exchange], room: int, block: int) -> list[_Exchange]:
    totals = list(accumulate(each.tokens for each in newest_first))
    if not totals or totals[-1] <= room:
        return newest_first
    return newest_first[: bisect_right(totals, room - block)]


def _exchanges(view: View) -> list[_Exchange]:
    """Those that the compactor has read, newest first."""
    exchanges: dict[int, _Exchange] = {}
    for id, number, origin, tokens, at in view.run(_READ):
        exchange = exchanges.get(number) or exchanges.setdefault(number, _Exchange(at, []))
        exchange.ids.append(id)
        exchange.tokens += tokens
        exchange.with_owner = origin == OWNER
    for number in view.run(_UNREAD).scalars():
        exchanges.pop(number, None)
    return list(exchanges.values())
