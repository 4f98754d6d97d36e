"""Converts other tools' messages and notes into memory's turns and notes."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from bide.errors import InvalidRequest
from bide.memory import arguments
from bide.memory.embedded import is_listed
from bide.memory.notes import Tier
from bide.memory.proposals import ALWAYS
from bide.memory.settings import MemorySettings
from bide.memory.store.records import NoteRecord, Stage, TurnRecord
from bide.memory.store.scope import Scope
from bide.memory.store.view import NOTE, TURN, View
from bide.memory.transfer import stores
from bide.memory.transfer.records import (
    ORIGIN,
    OWN_ID,
    Conversation,
    Entry,
    Findings,
    Item,
    Kept,
    Spool,
    Tick,
    distinct,
    fingerprint,
    import_id,
)
from bide.memory.transfer.revisions import Comparison, binned_as, note_id, wording
from bide.text.secrets import mask
from bide.text.words import counted
from bide.tokens import count_tokens

_OPENING = 300


class ForeignContents:
    """The records of any format but bide's own, as the importer takes them."""

    def __init__(self, scope: Scope, found: Findings, spool: Spool, user: str | None, tick: Tick) -> None:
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
            self._comparison = Comparison(view)
        self._undated = 0
        self.notes = self._distinct(self._notes(scope, stores.notes_of_user(found, user)))
        self.revisions = self._comparison.revisions()
        if dropped := self._comparison.dropped:
            found.warnings.append(
                f"Memory keeps {counted(dropped, 'note')} that an earlier import brought and the file no "
                "longer has. Forget any that no longer hold."
            )
        self.turns = self._distinct(self._turns())
        self.id = import_id(self.notes, self.turns)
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
        return binned_as(note, entry.retired, now) if entry.retired else note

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

    def _distinct(self, items: Iterator[Item]) -> list[Item]:
        every = list(items)
        kept = distinct(every)
        self._found.skipped["repeated record"] += len(every) - len(kept)
        return kept

    def _notes(self, scope: Scope, entries: list[Kept]) -> Iterator[Item]:
        entries.sort(
            key=lambda kept: (not kept.retired, kept.at or self._spool.now, kept.place), reverse=True
        )
        for kept in entries:
            self._tick()
            entry = self._spool.entry(kept.place)
            if not _has_storable_labels(entry):
                self._found.skipped["note with tags or metadata that cannot be stored"] += 1
                continue
            content, day = mask(entry.content).text, kept.at and kept.at.astimezone(self._spool.zone).date()
            id, days = note_id(entry, content), self._days.get(wording(content), ())
            if (days and day in (None, *days)) or _was_stored(scope, entry):
                self.known.add(id)
            item = Item(id, count_tokens(content), kept.place, kept.at, live=not kept.retired, file=kept.file)
            self._comparison.add(item, entry, content, known=id in self.known)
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
            words = wording(f"{speaker}: {content}" if speaker else content)
            days.setdefault(words, set()).add(said_at.astimezone(self._spool.zone).date())
        return days


def _was_stored(scope: Scope, entry: Entry) -> bool:
    """Whether memory has had the entry under another id, and has since changed or forgotten it.

    That is so for its own exported notes, and for an item that was imported without its lead-in.
    Markdown is for people to edit, so there a note that still exists is judged by its words.
    """
    ids = [entry.source_id] if OWN_ID.fullmatch(entry.source_id) else []
    ids += [note_id(entry, mask(entry.without_lead_in).text)] if entry.without_lead_in else []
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
