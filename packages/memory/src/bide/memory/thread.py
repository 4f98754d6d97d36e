"""The conversation, as a view of memory's turns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from bide.errors import Conflict, NotFound
from bide.memory import arguments
from bide.memory.browse import always_given
from bide.memory.lifecycle.undo import Effects, effects_of
from bide.memory.notes import OWNER, Note, Role, Tier, Turn
from bide.memory.recall import question_answered
from bide.memory.settings import MemorySettings
from bide.memory.store.records import THREAD, Embeddings, Stage, TurnRecord, new_id
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import RECENT, Transaction
from bide.memory.store.view import IN_ORDER, NEWEST_FIRST, NOTE, TURN
from bide.text.secrets import mask

_LOOK_BACK = 4


@dataclass(frozen=True, slots=True)
class Opened:
    id: str
    masked: tuple[str, ...]
    """The kinds of secret that were taken out of the message."""


@dataclass(frozen=True, slots=True)
class InMind:
    """What every window is made of. Later turns are given the same objects, so nobody may change them."""

    settings: MemorySettings
    standing: Sequence[Note]
    always: Sequence[Note]
    recent: Sequence[Turn]
    derived: dict[str, Any]
    """A place for what the caller makes of the turns. It is emptied when anything is erased."""


class Thread:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def open(
        self,
        text: str,
        *,
        id: str | None = None,
        origin: str = OWNER,
        private: bool = False,
        payload: object = None,
    ) -> Opened:
        """Stores a message that awaits its reply. The compactor, recall and `recent` pass over it until then.

        A `private` one and its reply leave neither note nor gist. Opening an id twice is a no-op.
        One with a payload may be empty, and loses the payload when any of its words are forgotten.
        """
        check = arguments.filled if payload is None else arguments.string
        masked = mask(check("The message", text, arguments.LONGEST_TURN), self._scope.is_public)
        turn = draft(self._scope, masked.text, "user", id=id, origin=origin)
        turn = replace(turn, payload=arguments.payload(payload))
        turn = turn.struck("private") if private else turn
        with self._scope.write(checks_first=True) as tx:
            if not tx.seen([turn.id]):
                seq = tx.next_seq()
                tx.insert_turns([replace(turn, stage=Stage.OPEN, seq=seq, exchange=seq)])
        return Opened(turn.id, masked.kinds)

    def finish(
        self,
        id: str,
        reply: str | None = None,
        *,
        reply_id: str | None = None,
        payload: object = None,
        further: bool = False,
        origin: str = OWNER,
        command: bool = False,
        embeddings: Embeddings | None = None,
    ) -> Turn | None:
        """Releases the message, and stores the reply with it. Returns the reply, if there is one.

        A reply may be empty when it has a payload. A message that was finished without a reply can get one
        later; one that has its reply keeps it, and gets another after it only with `further`. It has the
        message's origin, or `origin` if the message is the owner's. No facts are taken from a `command`.
        """
        arguments.filled("id", id)
        text, payload = self._masked("The reply", "" if reply is None else reply, payload)
        answer = replace(draft(self._scope, text, "assistant", id=reply_id, origin=origin), payload=payload)
        with self._scope.write(embeddings or self.embed(id, text), checks_first=True) as tx:
            message, before = tx.with_before(id, _LOOK_BACK)
            if message is None and not tx.seen([id]):
                raise NotFound(f"No message has the id {id!r}.", "Open it first.", value=id)
            if message is None or message.cleared:
                return None
            stored = None
            if message.stage != Stage.OPEN:
                replies = (turn for turn in tx.exchange(message) if turn.reply_to == id)
                stored = next((turn for turn in replies if not further or turn.id == answer.id), None)
            if stored is None and (text.strip() or payload is not None):
                stored = _attach(tx, message, _answering(answer, [*before, message]))
            if message.stage == Stage.OPEN:
                stage = Stage.READ if command else Stage.UNREAD
                tx.update_turns([_answering(replace(message, stage=stage), before)])
        return stored and stored.public()

    def embed(self, id: str, reply: str) -> Embeddings:
        """Does the slow part of `finish` ahead, for a caller that will call it inside a write of its own."""
        answer = draft(self._scope, self._masked("The reply", reply, None)[0], "assistant", id=None)
        with self._scope.read(single=True) as view:
            message, before = view.with_before(id, _LOOK_BACK)
        if message is None:
            return Embeddings()
        pair = _answering(message, before), _answering(answer, [*before, message])
        return Embeddings(turn.entry() for turn in pair)

    def volunteer(self, text: str, *, origin: str, id: str | None = None, payload: object = None) -> str:
        """Stores what the assistant says unasked, as an exchange of its own. Returns the turn's id."""
        text, payload = self._masked("The text", text, payload)
        turn = draft(self._scope, text, "assistant", id=id, origin=origin)
        turn = replace(turn, payload=payload)
        with self._scope.write(Embeddings([turn.entry()])) as tx:
            if not tx.seen([turn.id]):
                seq = tx.next_seq()
                tx.insert_turns([replace(turn, seq=seq, exchange=seq)])
        return turn.id

    def get(self, id: str) -> Turn | None:
        """Also one that is unfinished, imported or in the bin."""
        with self._scope.read(single=True) as view:
            turn = view.turn(arguments.filled("id", id))
        return turn.public() if turn and not turn.cleared else None

    def recent(self, *, private: bool = True) -> list[Turn]:
        """The finished turns that are not condensed yet, each reply directly after its message.

        With `private=False`, private messages and their replies are left out.
        """
        with self._scope.read() as view:
            # Sorted here: asked for an order, SQLite would pass over the index that serves the condition.
            found = view.turns(TURN.stage.in_([*map(str, RECENT)]), ~TURN.cleared, order=())
        turns = [turn.public() for turn in sorted(found, key=lambda turn: (turn.exchange, turn.seq))]
        return turns if private else _without_private(turns)

    def in_mind(self, *, private: bool) -> InMind:
        """Has what `recent` gives, with the notes for every window. It reads only what has changed."""
        with self._scope.following() as (view, kept):
            if kept.given is None:
                kept.given = view.public_notes(NOTE.tier == Tier.STANDING.value), always_given(view)
            turns = kept.recent()
            return InMind(
                view.settings, *kept.given, turns if private else _without_private(turns), kept.derived
            )

    def effects(self, ids: Iterable[str]) -> dict[str, Effects]:
        """What each of these turns did to the notes, by its id."""
        with self._scope.read() as view:
            return effects_of(view, arguments.strings("ids", ids))

    def page(self, before: str | None = None, limit: int = 50) -> list[Turn]:
        """The last turns, or those before the one with this id, oldest first. The bin is included."""
        limit = arguments.count("limit", limit, 1)
        where = [TURN.conversation == THREAD, ~TURN.cleared]
        with self._scope.read() as view:
            if before is not None:
                if (last := view.turn(arguments.filled("before", before))) is None:
                    raise NotFound(
                        f"No turn has the id {before!r}.", "It may have been erased.", value=before
                    )
                where.append(sa.tuple_(*IN_ORDER) < (last.exchange, last.seq))
            return [turn.public() for turn in reversed(view.turns(*where, order=NEWEST_FIRST, limit=limit))]

    def clear(self) -> None:
        """Deletes the finished turns and keeps the notes. An unread one is hidden, and goes once read."""
        with self._scope.write() as tx:
            turns = tx.turns(TURN.conversation == THREAD)
            tx.delete_turns([turn for turn in turns if turn.stage in (Stage.READ, Stage.BINNED)])
            tx.update_turns([replace(turn, cleared=True) for turn in turns if turn.stage == Stage.UNREAD])
            tx.state.erasures += 1

    def _masked(self, name: str, text: str, payload: object) -> tuple[str, Any]:
        """The text may repeat a hash that its own tool calls have shown."""
        text, is_public = arguments.string(name, text, arguments.LONGEST_TURN), self._scope.is_public
        kept = arguments.payload(payload, is_public)
        return mask(text, lambda digits: digits in str(kept).lower() or is_public(digits)).text, kept


def draft(
    scope: Scope,
    text: str,
    role: Role,
    *,
    id: str | None,
    origin: str = OWNER,
    speaker: str | None = None,
    at: datetime | None = None,
) -> TurnRecord:
    """A turn that has no place in the conversation yet. `text` is masked already."""
    now = scope.store.now()
    return TurnRecord(
        id=new_id() if id is None else arguments.filled("id", id),
        role=role,
        text=text,
        at=now if at is None else arguments.moment("at", at),
        speaker=None if speaker is None else arguments.label("speaker", speaker),
        origin=arguments.label("origin", origin),
        stage=Stage.UNREAD if role == "user" else Stage.READ,
        stored_at=now,
        undated=at is None,
        seq=0,
        exchange=0,
    )


def append(scope: Scope, turns: Sequence[TurnRecord]) -> None:
    """Stores all of them or none. An assistant's turn that follows a user's is the reply to it."""
    with scope.read() as view:
        seen = view.seen(turn.id for turn in turns)
    if new := [turn for turn in turns if turn.id not in seen]:
        with scope.write(Embeddings(turn.entry() for turn in new)) as tx:
            for turn in new:
                _append(tx, turn)


def _append(tx: Transaction, turn: TurnRecord) -> None:
    if tx.seen([turn.id]):
        return
    seq = tx.next_seq()
    before = tx.before(THREAD, seq, seq, _LOOK_BACK)
    turn = replace(turn, seq=seq, exchange=seq)
    if turn.role == "assistant" and before and (last := before[-1]).stage in RECENT:
        if last.role == "user":
            turn = replace(turn, exchange=last.exchange, reply_to=last.id)
        elif last.off_record:  # A further reply to a private message is as private as the first.
            turn = replace(turn, exchange=last.exchange, reply_to=last.reply_to)
        turn = turn.struck() if last.off_record else turn
    tx.insert_turns([_answering(turn, before)])


def _without_private(turns: list[Turn]) -> list[Turn]:
    """A reply is left out also once its message is condensed, since that may have been private."""
    shown = {None, *(turn.id for turn in turns if not turn.private)}
    return [turn for turn in turns if turn.id in shown and turn.reply_to in shown]


def _attach(tx: Transaction, message: TurnRecord, reply: TurnRecord) -> TurnRecord:
    if tx.seen([reply.id]):
        raise Conflict(f"Another turn has the id {reply.id!r}.", "Give the reply its own id.", value=reply.id)
    origin = reply.origin if message.origin == OWNER else message.origin
    placed = replace(reply, seq=tx.next_seq(), exchange=message.exchange, reply_to=message.id, origin=origin)
    tx.insert_turns([placed := placed.struck() if message.off_record else placed])
    return placed


def _answering(turn: TurnRecord, before: Sequence[TurnRecord]) -> TurnRecord:
    return replace(
        turn,
        asked=question_answered(
            turn, [earlier for earlier in before if not (earlier.cleared or earlier.off_record)]
        ),
    )
