"""Other tools' messages and notes as memory's turns and notes: which are new, known or changed.

Only notes that an import brought, and that the owner has not since repeated, edited or pinned, are replaced.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from bide.errors import InvalidRequest
from bide.memory import arguments
from bide.memory.embedded import is_listed
from bide.memory.lifecycle import tiers
from bide.memory.lifecycle.tiers import retire
from bide.memory.notes import Tier
from bide.memory.proposals import ALWAYS
from bide.memory.settings import MemorySettings
from bide.memory.store.records import Exit, NoteRecord, Said, Stage, TurnRecord
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, TURN, View
from bide.memory.transfer import SeveralUsers
from bide.memory.transfer.cleaning import clean
from bide.memory.transfer.records import (
    ORIGIN,
    OWN_ID,
    Conversation,
    Entry,
    Findings,
    Item,
    Spool,
    Tick,
    distinct,
    fingerprint,
    import_id,
)
from bide.text.secrets import mask
from bide.text.words import counted, words
from bide.tokens import count_tokens

Revision = tuple[str, str | None]
"""The id of a stored note, and that of its new value. There is none if its own store has retired it."""

_LEAST_SHARED_WORDS = 1 / 3
_MOST_PAIRS = 250_000
_OPENING = 300


class ForeignContents:
    """The records of any format but bide's own, as the importer takes them."""

    def __init__(self, scope: Scope, found: Findings, spool: Spool, user: str | None, tick: Tick) -> None:
        _check_user(user, sorted(found.users - {""}))
        self._spool = spool
        self._found = found
        self._tick = tick
        self.marks: list[str] = []
        self.settings: MemorySettings | None = None
        self.known: set[str] = set()
        with scope.read() as view:
            self._always_remember = view.settings.always_remember
            self._undated_at = _before_everything(view, spool.now)
            self._days = self._days_by_wording(view) if found.entries else {}
            self._comparison = _Comparison(view)
        self._undated = 0
        self.notes = self._distinct(self._notes(scope, user))
        self.revisions = self._comparison.revisions()
        if dropped := self._comparison.dropped:
            found.warnings.append(
                f"Memory keeps {counted(dropped, 'note')} that an earlier import brought and the file no "
                "longer has. Forget any that no longer hold."
            )
        self.turns = self._distinct(self._turns())
        self.id = import_id([*self.notes, *self.turns])
        if self._undated:
            found.warnings.append(
                f"{counted(self._undated, 'message')} had no time. They count as said on "
                f"{self._undated_at:%Y-%m-%d}, before anything that memory was told itself."
            )

    def note(self, item: Item) -> NoteRecord:
        entry, now = self._spool.entry(item.place), self._spool.now
        said_at = item.at or now
        note = NoteRecord(
            id=item.id,
            key=f"note:{item.id[:12]}",
            content=mask(entry.content).text,
            tier=Tier.STEADY,
            memory_type=entry.memory_type,
            importance=self._importance(entry),
            tags=arguments.labels("tags", entry.tags),
            metadata=arguments.metadata(entry.metadata),
            origin=ORIGIN,
            created_at=min(entry.created_at or said_at, said_at),
            said_at=said_at,
            # Or the next compaction would discard as stale what has only just been brought.
            updated_at=now,
            timer_from=now,
            import_id=self.id,
            imported_from=item.file,
        )
        return _binned_as(note, entry.retired, now) if entry.retired else note

    def turn(self, item: Item) -> TurnRecord:
        role, text, speaker = self._spool.get(item.place)
        return TurnRecord(
            id=item.id,
            role=role,
            text=mask(text).text,
            at=item.at or self._undated_at,
            speaker=mask(speaker).text or None,
            stage=Stage.UNREAD if role == "user" else Stage.READ,
            stored_at=self._spool.now,
            seq=0,
            exchange=0,
            conversation=item.conversation,
            import_id=self.id,
            imported_from=item.file,
        )

    def _importance(self, entry: Entry) -> float:
        """An import pins nothing, but at the usual importance an allergy would be compacted away in time."""
        listed = is_listed(entry.content[:_OPENING], self._always_remember)
        return max(entry.importance, ALWAYS) if listed else entry.importance

    def _distinct(self, items: Iterable[Item]) -> list[Item]:
        every = list(items)
        kept = distinct(every)
        self._found.skipped["repeated record"] += len(every) - len(kept)
        return kept

    def _notes(self, scope: Scope, user: str | None) -> Iterator[Item]:
        now, zone = self._spool.now, self._spool.zone
        for item in sorted(self._found.entries, key=lambda i: (i.live, i.at or now, i.place), reverse=True):
            self._tick()
            entry = self._spool.entry(item.place)
            if user and entry.user not in ("", user):
                self._found.skipped["another user's note"] += 1
            elif not _has_storable_labels(entry):
                self._found.skipped["note with tags or metadata that cannot be stored"] += 1
            else:
                content, day = mask(entry.content).text, item.at and item.at.astimezone(zone).date()
                item = item._replace(id=_note_id(entry, content), tokens=count_tokens(content))
                days = self._days.get(_wording(content), ())
                if (days and day in (None, *days)) or _was_stored(scope, entry):
                    self.known.add(item.id)
                self._comparison.add(item, entry, content, known=item.id in self.known)
                yield item

    def _turns(self) -> Iterator[Item]:
        chats: list[list[Item]] = []
        while self._found.conversations:
            chats.append(list(self._conversation(self._found.conversations.pop())))
        # Among conversations that have no times, the last in the file counts as the newest.
        chats.sort(key=lambda turns: turns[-1].at or self._undated_at, reverse=True)
        for turns in chats:
            yield from reversed(turns)

    def _conversation(self, chat: Conversation) -> Iterator[Item]:
        """A message is never earlier than the one before it, whatever its clock said."""
        at = next((message.at for message in chat.messages if message.at), chat.at)
        self._undated += 0 if at else len(chat.messages)
        # Without times, the opening exchange is all that tells two conversations that begin "Hi" apart.
        id = name = fingerprint(chat.at, *(message.id for message in chat.messages[:2]))
        for message in chat.messages:
            self._tick()
            id = message.id if message.at else fingerprint(id, message.id)
            at = max(at, message.at) if at and message.at else at
            yield message._replace(id=id, at=at or self._undated_at, conversation=name)

    def _days_by_wording(self, view: View) -> dict[str, set[date]]:
        days: dict[str, set[date]] = {}
        rows = sa.select(NOTE.speaker, NOTE.content, NOTE.said_at).where(NOTE.scope == view.scope)
        for speaker, content, said_at in view.run(rows):
            words = _wording(f"{speaker}: {content}" if speaker else content)
            days.setdefault(words, set()).add(said_at.astimezone(self._spool.zone).date())
        return days


def _check_user(user: str | None, users: list[str]) -> None:
    if user is None and len(users) > 1:
        raise SeveralUsers(f"The mem0 dump holds the memories of {len(users):,} users.", users)
    if user is not None and users and user not in users:
        raise SeveralUsers(f"The mem0 dump has no user {user!r}.", users)


def _was_stored(scope: Scope, entry: Entry) -> bool:
    """Whether memory has had the entry under another id, and has since changed or forgotten it.

    That is so for its own exported notes, and for an item that was imported without its lead-in.
    Markdown is for people to edit, so there a note that still exists is judged by its words.
    """
    ids = [entry.source_id] if OWN_ID.fullmatch(entry.source_id) else []
    ids += [_note_id(entry, mask(entry.without_lead_in).text)] if entry.without_lead_in else []
    if not ids:
        return False
    with scope.read() as view:
        return bool(view.seen(ids) or (entry.format != "markdown" and view.note(entry.source_id)))


def _has_storable_labels(entry: Entry) -> bool:
    try:
        arguments.labels("tags", entry.tags)
        arguments.metadata(entry.metadata)
    except InvalidRequest:
        return False
    return True


def _before_everything(view: View, now: datetime) -> datetime:
    """A time for messages without one, such that they overrule nothing that the owner has said here."""
    notes = sa.select(sa.func.min(NOTE.said_at)).where(
        NOTE.scope == view.scope, NOTE.import_id.is_(None), NOTE.tier != Tier.STANDING.value
    )
    turns = sa.select(sa.func.min(TURN.at)).where(TURN.scope == view.scope, TURN.import_id.is_(None))
    firsts: list[datetime | None] = [view.run(first).scalar() for first in (notes, turns)]
    return min(first or now for first in (*firsts, now)) - timedelta(seconds=1)


class _Changed(NamedTuple):
    item: Item
    entry: Entry
    content: str


_Pair = tuple[NoteRecord, _Changed]


class _Comparison:
    """Compares the entries of an import with the live notes of earlier ones."""

    def __init__(self, view: View) -> None:
        imported = NOTE.origin == ORIGIN, NOTE.import_id.is_not(None)
        self._stored = {note.id: note for note in view.notes(*imported, NOTE.left_at.is_(None), order=())}
        replaced = sa.select(NOTE.id).where(
            NOTE.scope == view.scope, *imported, NOTE.successor.is_not(None), NOTE.exit == "replaced"
        )
        self._replaced = set(view.run(replaced).scalars())
        self._wordings = {_wording(note.content) for note in self._stored.values()}
        self._unchanged: set[str] = set()
        self._changed: list[_Changed] = []
        self._sizes: dict[str, int] = defaultdict(int)
        self._retired: list[Revision] = []
        self.dropped = 0
        """How many notes are no longer in their file, though nothing replaces them."""

    def add(self, item: Item, entry: Entry, content: str, *, known: bool) -> None:
        self._sizes[_base_name(item.file)] += 1
        if _wording(content) in self._wordings:
            self._unchanged.add(_wording(content))
            if entry.retired and item.id in self._stored:
                self._retired.append((item.id, None))
        # A value may also change back to one that is in the bin.
        elif self._stored and item.live and (not known or item.id in self._replaced):
            self._changed.append(_Changed(item, entry, content))

    def revisions(self) -> list[Revision]:
        gone = {
            id: note for id, note in self._stored.items() if _wording(note.content) not in self._unchanged
        }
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

    def _same_records(self, gone: dict[str, NoteRecord]) -> Iterator[_Pair]:
        """A stored note is the same record if its id is what the entry's would be with the old words."""
        alike: dict[object, list[NoteRecord]] = defaultdict(list)
        for note in gone.values():
            alike[note.created_at].append(note)
            alike[_base_name(note.imported_from)].append(note)
        for new in self._changed:
            entry = new.entry
            if entry.without_lead_in and (old := gone.get(_note_id(entry, entry.without_lead_in))):
                yield old, new
            notes = alike[entry.created_at or _base_name(new.item.file)] if entry.source_id else []
            if len(notes) * len(notes) <= _MOST_PAIRS:
                yield from ((old, new) for old in notes if _note_id(entry, old.content) == old.id)

    def _files(self, gone: dict[str, NoteRecord]) -> list[tuple[list[NoteRecord], list[_Changed]]]:
        """For each file that has come again, the notes that it has lost and the lines that it has gained.

        Many files are called notes.md, so one is the same only if it also kept half of its other lines.
        """
        files: dict[tuple[str, str], list[NoteRecord]] = defaultdict(list)
        gained: dict[str, list[_Changed]] = defaultdict(list)
        for note in self._stored.values():
            # A note with an earlier one's key is a changed value, which came without the rest of its file.
            came_with = f"{note.import_id}/{note.imported_from}" if note.id[:12] in note.key else note.id
            files[_base_name(note.imported_from), came_with].append(note)
        for new in self._changed:
            if not new.entry.source_id or new.entry.format == "markdown":
                gained[_base_name(new.item.file)].append(new)
        overlapping = {
            _base_name(note.imported_from) for note in self._stored.values() if note.id not in gone
        }
        lost: dict[str, list[NoteRecord]] = defaultdict(list)
        for (name, _), notes in files.items():
            missing, size = [note for note in notes if note.id in gone], self._sizes.get(name)
            if size and (size == 1 or name in overlapping) and 2 * len(missing) <= len(notes) + 1:
                lost[name] += missing
        return [(notes, gained[name]) for name, notes in lost.items()]


def revise(tx: Transaction, revisions: Iterable[Revision]) -> None:
    """The new value takes the old one's key, so that the old one is its history."""
    for old_id, new_id in revisions:
        old, new = tx.note(old_id), tx.note(new_id) if new_id else None
        if not (old and old.live and old.import_id):
            continue
        if new_id is None:
            tx.update_notes([_binned_as(old, "retired", tx.now)])
        elif new and (new.live or new.exit == Exit.REPLACED):
            new = new if new.live else replace(tiers.revived(new, tx.settings, tx.now), said_at=old.said_at)
            retire(tx, old, Said(new.said_at, None), new)
            tx.update_notes([replace(tiers.succeeding(new, old), key=old.key)])


def _binned_as(note: NoteRecord, state: str, now: datetime) -> NoteRecord:
    exit = Exit.REPLACED if state in ("superseded", "retired") else Exit.DISCARDED
    return note.binned(exit, f"It was {state} in the store that it came from.", now)


def _note_id(entry: Entry, content: str) -> str:
    return fingerprint(entry.source_id, _wording(content), entry.created_at)


def _wording(content: str) -> str:
    return " ".join(clean(content).split())


def _same_labels(lost: Sequence[NoteRecord], gained: Sequence[_Changed], kept: set[str]) -> list[_Pair]:
    """Pairs such as two values of "Employer:". A label that several lines have is a list's, and says less."""
    labels = Counter(_label(line.content) for line in (*lost, *gained))
    olds = {label: old for old in lost if labels[label := _label(old.content)] == 2 and label not in kept}
    return [(olds[label], new) for new in gained if (label := _label(new.content)) and label in olds]


def _label(content: str) -> str:
    return content.rpartition(": ")[0].casefold()


def _similar_lines(lost: Sequence[NoteRecord], gained: Sequence[_Changed]) -> list[_Pair]:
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
