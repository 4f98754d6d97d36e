"""Other tools' messages and notes as memory's turns and notes."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from bide.errors import InvalidRequest
from bide.memory import arguments
from bide.memory.embedded import is_listed
from bide.memory.notes import Tier
from bide.memory.proposals import ALWAYS
from bide.memory.secrets import mask
from bide.memory.settings import MemorySettings
from bide.memory.store.records import Exit, NoteRecord, Stage, TurnRecord
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, TURN, View
from bide.memory.transfer.cargo import Tick, distinct, import_id
from bide.memory.transfer.fields import clean
from bide.memory.transfer.records import OWN_ID, Conversation, Entry, Findings, Item, Kept, Spool, fingerprint
from bide.memory.transfer.report import SeveralUsers, counted
from bide.tokens import count_tokens

ORIGIN = "import"
"""Of notes that another tool wrote. They are not the owner's own words, so they pin and replace nothing."""
_OPENING = 300


class ForeignCargo:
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
        self._undated = 0
        self.notes = self._distinct(self._notes(scope, _of_user(found, user)))
        self.turns = self._distinct(self._turns())
        self.id = import_id(self.notes, self.turns)
        if self._undated:
            found.warnings.append(
                f"{counted(self._undated, 'message')} had no time. They count as said on "
                f"{self._undated_at:%Y-%m-%d}, before anything that memory was told itself."
            )

    def begin(self, tx: Transaction) -> None:
        pass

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
        )
        if not entry.retired:
            return note
        exit = Exit.REPLACED if entry.retired == "superseded" else Exit.DISCARDED
        return note.binned(exit, f"It was {entry.retired} in the store that it came from.", now)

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
        unusable = 0
        for kept in entries:
            self._tick()
            entry = self._spool.entry(kept.place)
            content, day = mask(entry.content).text, kept.at and kept.at.astimezone(self._spool.zone).date()
            id = fingerprint(entry.source_id, _wording(content), entry.created_at)
            days = self._days.get(_wording(content), ())
            if (days and day in (None, *days)) or _was_exported(scope, entry):
                self.known.add(id)
            if _has_storable_labels(entry):
                yield Item(id, count_tokens(content), kept.place, kept.at, live=not kept.retired)
            else:
                unusable += 1
        self._found.skipped["note with tags or metadata that cannot be stored"] += unusable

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
            wording = _wording(f"{speaker}: {content}" if speaker else content)
            days.setdefault(wording, set()).add(said_at.astimezone(self._spool.zone).date())
        return days


def _wording(content: str) -> str:
    return " ".join(clean(content).split())


def _was_exported(scope: Scope, entry: Entry) -> bool:
    """It is this memory's own note, which has been edited or forgotten since it was exported.

    Markdown is for people to edit, so there a note that still exists is judged by its words.
    """
    if not OWN_ID.fullmatch(entry.source_id):
        return False
    with scope.read() as view:
        return bool(
            view.seen([entry.source_id]) or (entry.format != "markdown" and view.note(entry.source_id))
        )


def _has_storable_labels(entry: Entry) -> bool:
    try:
        arguments.labels("tags", entry.tags)
        arguments.metadata(entry.metadata)
    except InvalidRequest:
        return False
    return True


def _of_user(found: Findings, user: str | None) -> list[Kept]:
    users = sorted({kept.user for kept in found.entries} - {""})
    if user is None and len(users) > 1:
        raise SeveralUsers(f"The mem0 dump holds the memories of {len(users):,} users.", users)
    if user is not None and users and user not in users:
        raise SeveralUsers(f"The mem0 dump has no user {user!r}.", users)
    chosen = [kept for kept in found.entries if user is None or kept.user in ("", user)]
    found.skipped["another user's note"] += len(found.entries) - len(chosen)
    return chosen


def _before_everything(view: View, now: datetime) -> datetime:
    """A time for messages without one, such that they overrule nothing that the owner has said here."""
    notes = sa.select(sa.func.min(NOTE.said_at)).where(
        NOTE.scope == view.scope, NOTE.import_id.is_(None), NOTE.tier != Tier.STANDING.value
    )
    turns = sa.select(sa.func.min(TURN.at)).where(TURN.scope == view.scope, TURN.import_id.is_(None))
    firsts: list[datetime | None] = [view.run(first).scalar() for first in (notes, turns)]
    return min(first or now for first in (*firsts, now)) - timedelta(seconds=1)
