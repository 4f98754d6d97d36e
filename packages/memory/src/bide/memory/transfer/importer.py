"""Reads a path, decides what there is room for, and stores it in many short transactions."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import sqlalchemy as sa

from bide.clock import zone
from bide.errors import Conflict, InvalidRequest
from bide.memory import arguments
from bide.memory.lifecycle.budget import BUDGETS_IN_THE_BIN
from bide.memory.notes import Tier
from bide.memory.proposals import Compactor
from bide.memory.settings import MemorySettings, settings_text
from bide.memory.store.records import FOUNDING, Exit, NoteRecord, Stage, TurnRecord
from bide.memory.store.rows import Embeddings
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, State, View, chunks
from bide.memory.transfer import ImportReport, Progress
from bide.memory.transfer.detect import read_path
from bide.memory.transfer.files import local_path
from bide.memory.transfer.foreign import ForeignContents, revise
from bide.memory.transfer.history import bookmark, record_start, set_bookmark
from bide.memory.transfer.native import NativeContents
from bide.memory.transfer.records import Findings, Item, Spool, file_name
from bide.memory.transfer.storing import Extractor, import_write, needs_reading
from bide.text.words import counted

STEPS = 1000
"""The total that `on_progress` is given."""

_READING_STEPS = 200
_TICKS_PER_CALL = 100
_BATCH = 16
_SAMPLES = 5
_TURNS_TO_SAMPLE = 60


Contents = NativeContents | ForeignContents
"""What is to be imported. Notes and turns come in the order in which to keep them when room is short."""


def import_from(
    scope: Scope,
    path: str | os.PathLike[str],
    *,
    preview: bool = False,
    user: str | None = None,
    on_progress: Progress | None = None,
    compactor: Compactor | None = None,
    standing: bool = True,
) -> ImportReport:
    """Imports a file, a folder or a zip. Nothing is stored until all of it has been read.

    `user` chooses among a mem0 dump's users. Chats are read by `compactor`, or without one by the embedded
    compactor: never by the scope's own. With `standing=False`, the standing instructions of a bide export
    become ordinary notes. An import that was interrupted is finished by running it again.
    """
    path = local_path(path)
    user = None if user is None else arguments.filled("user", user)
    with scope.read() as view:
        timezone = zone(view.settings.timezone)
    meter, name = _Meter(on_progress), file_name(path.resolve().name if path.is_dir() else path.name)
    read_steps = STEPS - 1 if preview else _READING_STEPS
    with closing(Spool(timezone, scope.store.now())) as spool:
        found = read_path(path, spool, lambda done, total: meter.reach(read_steps * done // total))
        if found.own:
            contents: Contents = NativeContents(scope, found, spool, standing, meter.tick)
        else:
            contents = ForeignContents(scope, found, spool, user, meter.tick)
        if spool.unclear_times:
            found.warnings.append(
                f"{counted(spool.unclear_times, 'time')} could not be read, could mean two dates, or lay in "
                "the future, and went unused. Write times as 2025-03-14T09:30:00Z."
            )
        _refuse_empty(path, contents, found)
        run = _Run(scope, contents, found, meter)
        report = run.preview() if preview else run.store(name, arguments.compactor(compactor))
    meter.reach(STEPS)
    return replace(report, summary=summary_of(report))


def _refuse_empty(path: Path, contents: Contents, found: Findings) -> None:
    if not (contents.notes or contents.turns):
        causes = "; ".join(f"{cause}: {count:,}" for cause, count in (+found.skipped).most_common())
        raise InvalidRequest(
            f"Nothing was imported: {path.name!r} holds no usable message or note.",
            f"Skipped were {causes}." if causes else "Check that it is the right file.",
        )


class _Meter:
    def __init__(self, on_progress: Progress | None) -> None:
        self._on_progress = on_progress
        self._done = 0
        self._ticks = 0

    def reach(self, done: int) -> None:
        self._done = min(max(self._done, done), STEPS)
        if self._on_progress:
            self._on_progress(self._done, STEPS)

    def tick(self) -> None:
        self._ticks += 1
        if self._ticks % _TICKS_PER_CALL == 0:
            self.reach(self._done)


class _Run:
    def __init__(self, scope: Scope, contents: Contents, found: Findings, meter: _Meter) -> None:
        self._scope = scope
        self._contents = contents
        self._found = found
        self._meter = meter
        self._stored = 0
        known = contents.known | self._known([*contents.notes, *contents.turns])
        self._already = len(known)
        with scope.read() as view:
            settings = contents.settings or view.settings
            space = FreeSpace(settings, view.state)
            self._cut_name = f"turns within {settings.budget_tokens}"
            cut = bookmark(view, contents.id, self._cut_name)
            self._replacing = {new: old for old, new in contents.revisions if new and new not in known}
            freed = {note.id: note.tokens for note in view.notes_by_id(self._replacing.values())}
            back = {note.id for note in view.notes_by_id(new for _, new in contents.revisions if new)}
        # These need no new note: the value is one that the bin has, or there is none.
        self._reverting = [(old, new) for old, new in contents.revisions if new is None or new in back]
        self._notes = space.place(
            note._replace(tokens=max(0, note.tokens - freed.get(self._replacing.get(note.id, ""), 0)))
            for note in contents.notes
            if note.id not in known
        )
        # The oldest turns are stored first, so a run that went by the room left would leave a gap.
        self._cut = cut or space.fitting(t._replace(tokens=0) if t.id in known else t for t in contents.turns)
        self._turns = [turn for turn in contents.turns[: self._cut] if turn.id not in known]
        self._left = [turn for turn in contents.turns[self._cut :] if turn.id not in known]
        self._binned = [*self._notes.crowded_out, *self._notes.retired]
        self._total = len(self._notes.live) + len(self._binned) + len(self._turns) + len(self._reverting)
        if not (self._total or self._already):
            raise Conflict(
                "Nothing was imported: the budget and the bin have no room for it.",
                "Raise budget_tokens, or forget or compact some notes, and import it again.",
            )

    def preview(self) -> ImportReport:
        samples = list(islice(self._samples(), _SAMPLES))
        report = self._report(len(self._notes.live), len(self._binned))
        return replace(report, id=None, preview=True, samples=samples)

    def store(self, file: str, compactor: Compactor | None) -> ImportReport:
        if not self._total:
            with self._scope.read() as view:
                begun = bookmark(view, self._contents.id, "start") is not None
            if begun:
                self._store_marks()
            return self._report(0, 0)
        contents = self._contents
        with self._scope.write() as tx:
            live, faded = _own_notes(tx, contents.id)
            if contents.settings:
                tx.state.settings = settings_text(contents.settings)
            if self._cut:
                set_bookmark(tx, contents.id, self._cut_name, self._cut)
            record_start(tx, contents.id, file)
            if isinstance(contents, NativeContents):
                contents.begin(tx)
        self._store_notes()
        extractor = Extractor(self._scope, contents.id, compactor)
        self._store_turns(extractor)
        self._store_marks()
        if extractor.fell_back:
            self._found.warnings.append("The compactor failed, so the embedded one read some of the turns.")
        if extractor.failed:
            self._found.warnings.append("Some turns could not be read, and are in the bin without notes.")
        with self._scope.read() as view:
            live_now, faded_now = _own_notes(view, contents.id)
        return self._report(max(0, live_now - live), max(0, faded_now - faded))

    def _known(self, items: Sequence[Item]) -> set[str]:
        known: set[str] = set()
        for ids in chunks(item.id for item in items):
            self._meter.reach(0)
            with self._scope.read() as view:
                known |= _known_among(view, ids)
        return known

    def _samples(self) -> Iterator[str]:
        for item in self._notes.live:
            yield self._contents.note(item).content
        extractor = Extractor(self._scope, self._contents.id, None)
        for item in self._turns[:_TURNS_TO_SAMPLE]:
            self._meter.reach(0)
            if (turn := self._contents.turn(item)).stage == Stage.UNREAD:
                yield from extractor.facts(turn)

    def _store_notes(self) -> None:
        crowded_out = {item.id for item in self._notes.crowded_out}
        reason = "The budget had no room for it when it was imported."
        for items in chunks(reversed([*self._notes.live, *self._binned]), _BATCH):
            now = self._scope.store.now()
            notes = [self._contents.note(item) for item in items]
            notes = [n.binned(Exit.EVICTED, reason, now) if n.id in crowded_out else n for n in notes]
            embeddings = Embeddings()
            for note in notes:
                if note.live or note.lapsed:
                    embeddings.of(note.entry())
                self._advance()
            with import_write(self._scope, self._contents.id, embeddings) as tx:
                known = _known_among(tx, [note.id for note in notes])
                _insert_notes(tx, [note for note in notes if note.id not in known])
                revise(tx, [(self._replacing[n.id], n.id) for n in notes if n.id in self._replacing])
        for chunk in chunks(self._reverting, _BATCH):
            with import_write(self._scope, self._contents.id) as tx:
                revise(tx, chunk)

    def _store_turns(self, extractor: Extractor) -> None:
        """In the order they were said, so that a later turn can withdraw what an earlier one stated."""
        waiting: list[TurnRecord] = []
        self._turns.reverse()
        for item in sorted(self._turns, key=lambda item: item.at or self._scope.store.now()):
            turn = self._contents.turn(item)
            if needs_reading(turn):
                self._insert_turns(waiting)
                extractor.store(turn)
            else:
                waiting.append(turn)
            if len(waiting) == _BATCH:
                self._insert_turns(waiting)
            self._advance()
        self._insert_turns(waiting)

    def _insert_turns(self, turns: list[TurnRecord]) -> None:
        """Empties the list."""
        if turns:
            embeddings = Embeddings(turn.entry() for turn in turns if turn.stage != Stage.BINNED)
            with import_write(self._scope, self._contents.id, embeddings) as tx:
                seen = tx.seen(turn.id for turn in turns)
                tx.insert_turns([turn for turn in turns if turn.id not in seen])
            turns.clear()

    def _store_marks(self) -> None:
        """Last, since a turn that lost a sentence to `forget` is both stored and marked."""
        for marks in chunks(self._contents.marks):
            self._meter.reach(0)
            with self._scope.write() as tx:
                tx.mark((mark, self._contents.id) for mark in marks)

    def _advance(self) -> None:
        self._stored += 1
        self._meter.reach(_READING_STEPS + (STEPS - 1 - _READING_STEPS) * self._stored // self._total)

    def _report(self, notes: int, faded: int) -> ImportReport:
        left = {
            "conversations": len({turn.conversation for turn in self._left}),
            "turns": len(self._left),
            "notes": self._notes.left,
        }
        warnings = list(dict.fromkeys(self._found.warnings))
        if self._notes.crowded_out:
            count = counted(len(self._notes.crowded_out), "note")
            warnings.append(f"The budget is full, which sends the oldest {count} to the bin.")
        if any(left.values()):
            warnings.append("To bring what was left, raise budget_tokens and import it again.")
        unread = (turn for turn in self._turns if turn.live or "bide" not in self._found.formats)
        return ImportReport(
            id=self._contents.id if self._total else None,
            format="+".join(sorted(self._found.formats)),
            preview=False,
            conversations=len({turn.conversation for turn in self._turns}),
            turns=len(self._turns),
            notes=notes,
            faded=faded,
            replaced=len(self._reverting) + sum(note.id in self._replacing for note in self._notes.live),
            already=self._already,
            skipped=dict((+self._found.skipped).most_common()),
            left={name: count for name, count in left.items() if count},
            compactor_tokens=sum(turn.tokens for turn in unread),
            warnings=warnings,
            samples=[],
            summary="",
        )


def _known_among(view: View, ids: list[str]) -> set[str]:
    notes = sa.select(NOTE.id).where(NOTE.scope == view.scope, NOTE.id.in_(ids))
    return view.seen(ids) | set(view.run(notes).scalars())


def _own_notes(view: View, import_id: str) -> tuple[int, int]:
    """How many are live, and how many in the bin."""
    counts = sa.select(sa.func.count(), sa.func.count(NOTE.left_at))
    every, faded = view.run(counts.where(NOTE.scope == view.scope, NOTE.import_id == import_id)).one()
    return every - faded, faded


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


@dataclass(slots=True)
class Placement:
    live: list[Item] = field(default_factory=list[Item])
    crowded_out: list[Item] = field(default_factory=list[Item])
    """Notes that would be live, had the budget room for them."""
    retired: list[Item] = field(default_factory=list[Item])
    left: int = 0


class FreeSpace:
    """The tokens that are free. They are given out in the order asked, up to the first that does not fit."""

    def __init__(self, settings: MemorySettings, state: State) -> None:
        budget = settings.budget_tokens or math.inf
        self._keeps_a_bin = settings.bin_days != 0
        self._live = max(0, budget - state.live_tokens)
        self._bin = max(0, BUDGETS_IN_THE_BIN * budget - state.bin_tokens) if self._keeps_a_bin else 0

    def place(self, notes: Iterable[Item]) -> Placement:
        placement = Placement()
        budget_full = bin_full = False
        for note in notes:
            budget_full |= note.live and note.tokens > self._live
            if note.live and not budget_full:
                self._live -= note.tokens
                placement.live.append(note)
            elif bin_full := bin_full or note.tokens > self._bin:
                placement.left += 1
            else:
                self._bin -= note.tokens
                (placement.crowded_out if note.live else placement.retired).append(note)
        return placement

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


def summary_of(report: ImportReport) -> str:
    brought = [counted(report.notes, "note")] if report.notes else []
    if report.faded:
        brought.append(f"{counted(report.faded, 'note')} for the bin")
    if report.turns:
        brought.insert(
            0, f"{counted(report.turns, 'turn')} of {counted(report.conversations, 'conversation')}"
        )
    verb = "Would import" if report.preview else "Imported"
    clauses = [f"{verb} {', '.join(brought)} ({report.format})" if brought else "Nothing new to import"]
    if report.replaced:
        clauses.append(f"{counted(report.replaced, 'earlier note')} replaced")
    if report.already:
        clauses.append(f"{report.already:,} already known")
    if report.skipped:
        clauses.append(f"{sum(report.skipped.values()):,} skipped")
    if left := [
        counted(report.left[f"{noun}s"], noun) for noun in ("turn", "note") if f"{noun}s" in report.left
    ]:
        clauses.append(f"no room for the oldest {' and '.join(left)}")
    return "; ".join(clauses) + "."
