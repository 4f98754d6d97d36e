"""Reads a path, decides what there is room for, and stores it in many short transactions."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import sqlalchemy as sa

from bide.clock import zone
from bide.errors import Conflict, InvalidRequest
from bide.memory import arguments
from bide.memory.lifecycle.budget import BUDGETS_IN_THE_BIN
from bide.memory.proposals import Compactor
from bide.memory.settings import MemorySettings, settings_text
from bide.memory.store.records import Exit, Stage
from bide.memory.store.scope import Scope
from bide.memory.store.view import NOTE, State, View, chunks
from bide.memory.transfer import ImportReport, Progress
from bide.memory.transfer.detect import read_path
from bide.memory.transfer.files import local_path
from bide.memory.transfer.foreign import ForeignContents
from bide.memory.transfer.history import bookmark, record_start, set_bookmark
from bide.memory.transfer.native import NativeContents
from bide.memory.transfer.records import Findings, Item, Spool, file_name
from bide.memory.transfer.storing import BATCH, Writer, known_among
from bide.text.words import counted

STEPS = 1000
"""The total that `on_progress` is given."""

_READING_STEPS = 200
_TICKS_PER_CALL = 100
_SAMPLES = 5
_TURNS_TO_SAMPLE = 60


Contents = NativeContents | ForeignContents
"""What is to be imported. Notes and turns come in the order in which to keep them when room is short."""


def import_from(
    scope: Scope,
    path: str | os.PathLike[str],
    *,
    preview: bool,
    user: str | None,
    on_progress: Progress | None,
    compactor: Compactor | None,
    standing: bool,
) -> ImportReport:
    """Nothing is stored until all has been read. Without a `compactor`, the embedded one reads the chats."""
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
        report = run.preview() if preview else run.store(name, compactor)
    meter.reach(STEPS)
    return replace(report, summary=_summary(report))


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
            room = _Room(settings, view.state)
            self._cut_name = f"turns within {settings.budget_tokens}"
            cut = bookmark(view, contents.id, self._cut_name)
            self._replacing = {new: old for old, new in contents.revisions if new and new not in known}
            freed = {note.id: note.tokens for note in view.notes_by_id(self._replacing.values())}
            back = {note.id for note in view.notes_by_id(new for _, new in contents.revisions if new)}
        # These need no new note: the value is one that the bin has, or there is none.
        self._reverting = [(old, new) for old, new in contents.revisions if new is None or new in back]
        self._live, self._binned, self._notes_left = room.place(
            note._replace(tokens=max(0, note.tokens - freed.get(self._replacing.get(note.id, ""), 0)))
            for note in contents.notes
            if note.id not in known
        )
        # The oldest turns are stored first, so a run that went by the room left would leave a gap.
        self._cut = cut or room.fitting(t._replace(tokens=0) if t.id in known else t for t in contents.turns)
        self._turns = [turn for turn in contents.turns[: self._cut] if turn.id not in known]
        self._left = [turn for turn in contents.turns[self._cut :] if turn.id not in known]
        self._crowded_out = {note.id for note in self._binned if note.live}
        self._total = len(self._live) + len(self._binned) + len(self._turns) + len(self._reverting)
        if not (self._total or self._already):
            raise Conflict(
                "Nothing was imported: the budget and the bin have no room for it.",
                "Raise budget_tokens, or forget or compact some notes, and import it again.",
            )

    def preview(self) -> ImportReport:
        samples = list(islice(self._samples(), _SAMPLES))
        report = self._report(len(self._live), len(self._binned))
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
        writer = Writer(self._scope, contents.id, compactor, self._advance)
        self._store_notes(writer)
        # In the order they were said, so that a later turn can withdraw what an earlier one stated.
        newest_first = sorted(self._turns, key=lambda item: item.at or self._scope.store.now(), reverse=True)
        writer.store_turns(map(contents.turn, reversed(newest_first)))
        self._store_marks()
        if writer.fell_back:
            self._found.warnings.append("The compactor failed, so the embedded one read some of the turns.")
        if writer.failed:
            self._found.warnings.append("Some turns could not be read, and are in the bin without notes.")
        with self._scope.read() as view:
            live_now, faded_now = _own_notes(view, contents.id)
        return self._report(max(0, live_now - live), max(0, faded_now - faded))

    def _known(self, items: Sequence[Item]) -> set[str]:
        known: set[str] = set()
        for ids in chunks(item.id for item in items):
            self._meter.reach(0)
            with self._scope.read() as view:
                known |= known_among(view, ids)
        return known

    def _samples(self) -> Iterator[str]:
        for item in self._live:
            yield self._contents.note(item).content
        writer = Writer(self._scope, self._contents.id, None, self._advance)
        for item in self._turns[:_TURNS_TO_SAMPLE]:
            self._meter.reach(0)
            if (turn := self._contents.turn(item)).stage == Stage.UNREAD:
                yield from writer.facts(turn)

    def _store_notes(self, writer: Writer) -> None:
        reason = "The budget had no room for it when it was imported."
        for items in chunks(reversed([*self._live, *self._binned]), BATCH):
            now = self._scope.store.now()
            notes = [self._contents.note(item) for item in items]
            writer.store_notes(
                [n.binned(Exit.EVICTED, reason, now) if n.id in self._crowded_out else n for n in notes],
                [(self._replacing[note.id], note.id) for note in notes if note.id in self._replacing],
            )
        for revisions in chunks(self._reverting, BATCH):
            writer.store_notes([], revisions)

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
            "notes": self._notes_left,
        }
        warnings = list(dict.fromkeys(self._found.warnings))
        if self._crowded_out:
            count = counted(len(self._crowded_out), "note")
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
            replaced=len(self._reverting) + sum(note.id in self._replacing for note in self._live),
            already=self._already,
            skipped=dict((+self._found.skipped).most_common()),
            left={name: count for name, count in left.items() if count},
            compactor_tokens=sum(turn.tokens for turn in unread),
            warnings=warnings,
            samples=[],
            summary="",
        )


def _own_notes(view: View, import_id: str) -> tuple[int, int]:
    """How many are live, and how many in the bin."""
    counts = sa.select(sa.func.count(), sa.func.count(NOTE.left_at))
    every, faded = view.run(counts.where(NOTE.scope == view.scope, NOTE.import_id == import_id)).one()
    return every - faded, faded


class _Room:
    """The tokens that are free. They are given out in the order asked, up to the first that does not fit."""

    def __init__(self, settings: MemorySettings, state: State) -> None:
        budget = settings.budget_tokens or math.inf
        self._keeps_a_bin = settings.bin_days != 0
        self._live = max(0, budget - state.live_tokens)
        self._bin = max(0, BUDGETS_IN_THE_BIN * budget - state.bin_tokens) if self._keeps_a_bin else 0

    def place(self, notes: Iterable[Item]) -> tuple[list[Item], list[Item], int]:
        """Returns those that stay live, those that go to the bin, and how many there is no room for."""
        live: list[Item] = []
        binned: list[Item] = []
        left, budget_full = 0, False
        for note in notes:
            budget_full |= note.live and note.tokens > self._live
            if note.live and not budget_full:
                self._live -= note.tokens
                live.append(note)
            elif left or note.tokens > self._bin:
                left += 1
            else:
                self._bin -= note.tokens
                binned.append(note)
        return live, binned, left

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


def _summary(report: ImportReport) -> str:
    chats = counted(report.conversations, "conversation")
    brought = [f"{counted(report.turns, 'turn')} of {chats}"] if report.turns else []
    if report.notes:
        brought.append(counted(report.notes, "note"))
    if report.faded:
        brought.append(f"{counted(report.faded, 'note')} for the bin")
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
