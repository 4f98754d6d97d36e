"""What time does: timers run out, duplicates merge, the bin empties, and notes of old formats are read again.

`losses_of` tells beforehand how much of that would happen at once under tighter settings.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from bide.memory.compaction.planning import is_protected, plan_merges
from bide.memory.embedded import lasting_facts
from bide.memory.embedder import shared_embedder
from bide.memory.lifecycle import compact, edit, tiers
from bide.memory.lifecycle.budget import (
    bin_excess,
    bounded,
    empty_bin,
    has_room_to_fix,
    hold_budget,
)
from bide.memory.lifecycle.reading import reading_of
from bide.memory.notes import ChangeKind, Tier
from bide.memory.proposals import ALWAYS, Fact, Reading
from bide.memory.settings import settings_of
from bide.memory.store import tables
from bide.memory.store.records import Embeddings, Exit, NoteRecord, Pin, new_id
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, SCOPE, TURN, UNEMBEDDED, UNJUDGED, UNMATCHED, View

_BATCH = 200
_MOST_TWINS = 200
_REREAD_BATCH = 10
_LIMITS = ("fade_days", "bin_days", "budget_tokens")

_WAITING = sa.select(
    *(sa.exists().where(NOTE.scope == SCOPE, flag) for flag in (UNJUDGED, UNEMBEDDED, UNMATCHED)),
    *(
        sa.select(sa.func.min(at)).where(at.table.c.scope == SCOPE, at.is_not(None)).scalar_subquery()
        for at in (NOTE.expires_at, NOTE.left_at, TURN.left_at, tables.undo.c.at)
    ),
)


class Waiting(NamedTuple):
    """Whether any note is yet to be read again, embedded or searched for duplicates."""

    unjudged: bool
    unembedded: bool
    unmatched: bool
    next_at: datetime | None
    """When the next timer runs out, or the oldest thing in the bin is to be erased."""


def waiting_in(view: View) -> Waiting:
    unjudged, unembedded, unmatched, expiry, *binned = view.run(_WAITING).one()
    days = view.settings.bin_days
    times: list[datetime] = [at + timedelta(days=days) for at in binned if at and days is not None]
    times += [expiry] if expiry else []
    return Waiting(unjudged, unembedded, unmatched, min(times, default=None))


def age(scope: Scope) -> bool:
    """Does one batch, and says whether there may be more. With nothing due, it writes nothing."""
    with scope.read() as view:
        waiting = waiting_in(view)
        overfull = bin_excess(view.settings.budget_tokens, view.state.bin_tokens)
        unembedded = view.notes(UNEMBEDDED, limit=_BATCH) if waiting.unembedded and shared_embedder() else []
    # These go first, so that the bin is not emptied of what is about to be given back.
    if waiting.unjudged:
        _reread(scope)
        return True
    due = waiting.next_at and waiting.next_at <= scope.store.now()
    if not (due or overfull or unembedded or waiting.unmatched):
        return False
    embeddings = Embeddings(note.entry() for note in unembedded)
    with bounded(scope, embeddings) as tx:
        expired = _expire(tx, _BATCH)
        unmatched = tx.take_unmatched(_BATCH)
        _merge(tx, unmatched)
        tx.embed_notes(tx.notes_by_id(note.id for note in unembedded))
        empty_bin(tx)
    return _BATCH in (expired, len(unmatched), len(unembedded))


def _expire(tx: Transaction, limit: int | None = None) -> int:
    """Returns how many timers had run out."""
    policy, reason = tx.settings.policy, "It was not mentioned again before its timer ran out."
    after = [
        tiers.steady(note) if is_protected(note, policy) else note.binned(Exit.EXPIRED, reason, tx.now)
        for note in tx.notes(NOTE.expires_at <= tx.now, order=[NOTE.expires_at], limit=limit)
    ]
    tx.update_notes(after)
    for note in after:
        if not note.live:
            tx.report(ChangeKind.FADED, note)
    return len(after)


def _merge(tx: Transaction, hashes: list[int]) -> None:
    """Only notes that share a hash with a new one are read, so the cost does not grow with the store."""
    settings = tx.settings
    if not (hashes and settings.policy.merge_duplicates):
        return
    shared = (
        sa.select(NOTE.fingerprint)
        .where(NOTE.scope == SCOPE, NOTE.fingerprint.in_(set(hashes)))
        .group_by(NOTE.fingerprint)
        .having(sa.func.count() > 1)
    )
    for hashed in tx.run(shared).scalars().all():
        twins = tx.notes(NOTE.fingerprint == hashed, order=[NOTE.seq.desc()], limit=_MOST_TWINS)
        # An import's notes merge only with each other, so that undoing it takes nothing else along.
        for import_id in {note.import_id for note in twins}:
            group = [note.public() for note in twins if note.import_id == import_id]
            compact.apply(tx, plan_merges(group, settings.policy, tx.now, timezone=settings.timezone))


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
            edit.configure(tx, settings_text)
            _catch_up(tx)
            still_live, notes_left, turns_left = _held(tx)
            faded = (live - still_live) & notes_left
            losses = Losses(len(faded), len(notes - notes_left), turns - turns_left)
        raise _Rehearsed
    return losses


def _catch_up(tx: Transaction) -> None:
    hold_budget(tx)
    _expire(tx)
    empty_bin(tx)


def _held(tx: Transaction) -> tuple[set[str], set[str], int]:
    """The ids of the live notes and of all notes, and the number of turns."""
    rows = tx.run(sa.select(NOTE.id, NOTE.left_at).where(NOTE.scope == tx.scope)).all()
    turns = tx.run(sa.select(sa.func.count()).where(TURN.scope == tx.scope)).scalar_one()
    return {id for id, left_at in rows if left_at is None}, {id for id, _ in rows}, turns


def _reread(scope: Scope) -> None:
    """Reads a batch of the notes that were made before memory knew what lasts, and gives lasting ones back.

    It only adds: a note may come back from the bin, lose its timer or gain a link, and none is replaced.
    The reader runs outside the transaction.
    """
    with scope.read() as view:
        notes = view.notes(UNJUDGED, limit=_REREAD_BATCH)
        readings = [_reading(scope, view, note) if view.settings.keep_lasting else None for note in notes]
    for note, reading in zip(notes, readings, strict=True):
        facts = lasting_facts(reading, note.content) if reading and (note.live or note.lapsed) else []
        with bounded(scope) as tx:
            if tx.note(note.id) == note:
                _give_back(tx, replace(note, unjudged=False), facts)


def _reading(scope: Scope, view: View, note: NoteRecord) -> Reading:
    """Its message, which shows whose words they were. Once that is erased, the note stands in for it."""
    turn = view.turn(note.sources[0]) if note.sources else None
    return reading_of(scope, view, turn or note)


def _give_back(tx: Transaction, note: NoteRecord, facts: list[Fact]) -> None:
    if note.gist or not facts:
        tx.update_notes([note])
    for fact in facts if note.gist else facts[:1]:
        back = note if note.live else tiers.revived(note, tx.settings, note.updated_at)
        if note.gist:
            back = replace(back, id=new_id(), seq=0, gist=False, key=fact.key, content=fact.content)
        if note.gist or not note.live:
            back = replace(back, key=tx.free_key(back.key), unmatched=True)
        back = _placed(tx, replace(back, memory_type=fact.memory_type), fact)
        others = [other for other in tx.notes_by_id(fact.touches) if other.id != note.id]
        back = replace(back, follows=[other.id for other in others if not other.said.after(back.said)])
        if note.gist:
            tx.insert_notes([back])
        else:
            tx.update_notes([back])
        for later in (other for other in others if other.said.after(back.said)):
            later = replace(later, follows=[*later.follows, back.id])
            tx.update_notes([tiers.outliving(tx, later, [back])])
        if note.gist or not note.live:
            tx.report(ChangeKind.RESTORED, back)


def _placed(tx: Transaction, note: NoteRecord, fact: Fact) -> NoteRecord:
    note = tiers.lasting(note)
    if fact.importance >= ALWAYS and not note.import_id and has_room_to_fix(tx, note.tokens):
        return tiers.pinned(replace(note, importance=fact.importance), Pin.ALWAYS)
    return note if note.tier == Tier.PINNED else tiers.steady(note)
