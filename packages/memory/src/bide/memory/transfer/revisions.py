"""Finds the values that have changed since a file was last imported, and replaces the old ones.

Only notes that an import brought, and that the owner has not since repeated, edited or pinned, are replaced.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from bide.memory.lifecycle import tiers
from bide.memory.lifecycle.tiers import retire
from bide.memory.store.records import Exit, NoteRecord, Said
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, View
from bide.memory.transfer.cleaning import clean
from bide.memory.transfer.records import ORIGIN, Entry, Item, fingerprint
from bide.text.words import words

Revision = tuple[str, str | None]
"""The id of a stored note, and that of its new value. There is none if its own store has retired it."""

_LEAST_SHARED_WORDS = 1 / 3
_MOST_PAIRS = 250_000


class _Stored(NamedTuple):
    id: str
    content: str
    file: str | None
    created_at: datetime
    said_at: datetime
    import_id: str
    key: str


class _Changed(NamedTuple):
    item: Item
    entry: Entry
    content: str


class Comparison:
    """Compares the entries of an import with the live notes of earlier ones."""

    def __init__(self, view: View) -> None:
        imported = NOTE.scope == view.scope, NOTE.origin == ORIGIN, NOTE.import_id.is_not(None)
        times = NOTE.created_at, NOTE.said_at
        columns = sa.select(NOTE.id, NOTE.content, NOTE.imported_from, *times, NOTE.import_id, NOTE.key)
        live = view.run(columns.where(*imported, NOTE.left_at.is_(None)))
        self._stored = {row[0]: _Stored(*row) for row in live}
        replaced = sa.select(NOTE.id).where(*imported, NOTE.successor.is_not(None), NOTE.exit == "replaced")
        self._replaced = set(view.run(replaced).scalars())
        self._wordings = {wording(note.content) for note in self._stored.values()}
        self._unchanged: set[str] = set()
        self._changed: list[_Changed] = []
        self._sizes: dict[str, int] = defaultdict(int)
        self._retired: list[Revision] = []
        self.dropped = 0
        """How many notes are no longer in their file, though nothing replaces them."""

    def add(self, item: Item, entry: Entry, content: str, *, known: bool) -> None:
        self._sizes[_base_name(item.file)] += 1
        if wording(content) in self._wordings:
            self._unchanged.add(wording(content))
            if entry.retired and item.id in self._stored:
                self._retired.append((item.id, None))
        # A value may also change back to one that is in the bin.
        elif self._stored and item.live and (not known or item.id in self._replaced):
            self._changed.append(_Changed(item, entry, content))

    def revisions(self) -> list[Revision]:
        gone = {id: note for id, note in self._stored.items() if wording(note.content) not in self._unchanged}
        pairs: dict[str, str] = {}
        of_files = self._files(gone)
        kept = {_label(note.content) for id, note in self._stored.items() if id not in gone}
        lines = (
            pair
            for old, new in of_files
            for pair in (*_same_labels(old, new, kept), *_similar_lines(old, new))
        )
        for old, new in (*self._same_records(gone), *lines):
            is_older = new.item.at is not None and new.item.at < old.said_at and not new.entry.without_lead_in
            if new.item.id not in pairs and old.id in gone and not is_older:
                pairs[new.item.id] = gone.pop(old.id).id
        self.dropped = sum(note.id in gone for old, _ in of_files for note in old)
        return [*((old, new) for new, old in pairs.items()), *self._retired]

    def _same_records(self, gone: dict[str, _Stored]) -> Iterator[tuple[_Stored, _Changed]]:
        """A stored note is the same record if its id is what the entry's would be with the old words."""
        alike: dict[object, list[_Stored]] = defaultdict(list)
        for note in gone.values():
            alike[note.created_at].append(note)
            alike[_base_name(note.file)].append(note)
        for new in self._changed:
            entry = new.entry
            if entry.without_lead_in and (old := gone.get(note_id(entry, entry.without_lead_in))):
                yield old, new
            notes = alike[entry.created_at or _base_name(new.item.file)] if entry.source_id else []
            if len(notes) * len(notes) <= _MOST_PAIRS:
                yield from ((old, new) for old in notes if note_id(entry, old.content) == old.id)

    def _files(self, gone: dict[str, _Stored]) -> list[tuple[list[_Stored], list[_Changed]]]:
        """For each file that has come again, the notes that it has lost and the lines that it has gained.

        Many files are called notes.md, so one is the same only if it also kept half of its other lines.
        """
        files: dict[tuple[str, str], list[_Stored]] = defaultdict(list)
        gained: dict[str, list[_Changed]] = defaultdict(list)
        for note in self._stored.values():
            # A note with an earlier one's key is a changed value, which came without the rest of its file.
            came_with = f"{note.import_id}/{note.file}" if note.id[:12] in note.key else note.id
            files[_base_name(note.file), came_with].append(note)
        for new in self._changed:
            if not new.entry.source_id or new.entry.format == "markdown":
                gained[_base_name(new.item.file)].append(new)
        overlapping = {_base_name(note.file) for note in self._stored.values() if note.id not in gone}
        lost: dict[str, list[_Stored]] = defaultdict(list)
        for (name, _), notes in files.items():
            missing, size = [note for note in notes if note.id in gone], self._sizes.get(name)
            if size and (size == 1 or name in overlapping) and 2 * len(missing) <= len(notes) + 1:
                lost[name] += missing
        return [(notes, gained[name]) for name, notes in lost.items()]


def apply(tx: Transaction, revisions: Iterable[Revision]) -> None:
    """The new value takes the old one's key, so that the old one is its history."""
    for old_id, new_id in revisions:
        old, new = tx.note(old_id), tx.note(new_id) if new_id else None
        if not (old and old.live and old.import_id):
            continue
        if new_id is None:
            tx.update_notes([binned_as(old, "retired", tx.now)])
        elif new and (new.live or new.exit == Exit.REPLACED):
            new = new if new.live else replace(tiers.revived(new, tx.settings, tx.now), said_at=old.said_at)
            retire(tx, old, Said(new.said_at, None), new)
            tx.update_notes([replace(tiers.succeeding(new, old), key=old.key)])


def binned_as(note: NoteRecord, state: str, now: datetime) -> NoteRecord:
    exit = Exit.REPLACED if state in ("superseded", "retired") else Exit.DISCARDED
    return note.binned(exit, f"It was {state} in the store that it came from.", now)


def note_id(entry: Entry, content: str) -> str:
    return fingerprint(entry.source_id, wording(content), entry.created_at)


def wording(content: str) -> str:
    return " ".join(clean(content).split())


def _same_labels(
    lost: Sequence[_Stored], gained: Sequence[_Changed], kept: set[str]
) -> list[tuple[_Stored, _Changed]]:
    """Pairs such as two values of "Employer:". A label that several lines have is a list's, and says less."""
    labels = Counter(_label(line.content) for line in (*lost, *gained))
    olds = {label: old for old in lost if labels[label := _label(old.content)] == 2 and label not in kept}
    return [(olds[label], new) for new in gained if (label := _label(new.content)) and label in olds]


def _label(content: str) -> str:
    return content.rpartition(": ")[0].casefold()


def _similar_lines(lost: Sequence[_Stored], gained: Sequence[_Changed]) -> list[tuple[_Stored, _Changed]]:
    """Pairs of a lost and a gained line that share enough words, the most alike first."""
    if len(lost) * len(gained) > _MOST_PAIRS:
        return []
    olds = [(old, set(words(old.content))) for old in lost]
    news = [(new, set(words(new.content))) for new in gained]
    scored = [(2 * len(a & b) / (len(a) + len(b) or 1), old, new) for old, a in olds for new, b in news]
    scored.sort(key=lambda pair: pair[0], reverse=True)
    return [(old, new) for share, old, new in scored if share >= _LEAST_SHARED_WORDS]


def _base_name(file: str | None) -> str:
    """Each export comes in a folder of a new name, and a browser numbers a second download."""
    return re.sub(r" ?[(_]\d[)_](?=\.\w+$)", "", (file or "").rpartition("/")[2]).casefold()
