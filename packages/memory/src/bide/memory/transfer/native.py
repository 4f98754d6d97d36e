"""bide's own export, which holds a whole memory. Anyone may have edited one, so every row is checked."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError

from bide.errors import InvalidRequest
from bide.memory import arguments
from bide.memory.notes import OWNER, Tier
from bide.memory.settings import MemorySettings
from bide.memory.store.records import (
    ERASED,
    FOUNDING,
    THREAD,
    Claim,
    Exit,
    NoteRecord,
    Stage,
    TurnRecord,
    turn_tokens,
)
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import TURN
from bide.memory.transfer import ID_PREFIX
from bide.memory.transfer.history import bookmark, set_bookmark
from bide.memory.transfer.records import ORIGIN, Findings, Item, Spool, Tick, distinct, import_id
from bide.text.secrets import mask
from bide.text.words import counted

FORMAT = "bide.memory_export"
VERSION = 1
LISTS = ("notes", "turns", "forgotten")

R = TypeVar("R")


def _masked(text: str) -> str:
    """The limit allows for text that grew when it was masked."""
    return mask(arguments.string("text", text, 2 * arguments.LONGEST_TURN), _was_kept).text


def _was_kept(digits: str) -> bool:
    """The store that made the export knew its hashes from its keys, and this one may not."""
    return True


_Id = Annotated[str, AfterValidator(partial(arguments.filled, "id"))]
_Label = Annotated[str, AfterValidator(partial(arguments.label, "label"))]
_Text = Annotated[str, AfterValidator(_masked)]
_Moment = Annotated[datetime, AfterValidator(partial(arguments.moment, "time"))]
_Number = Annotated[int, Field(ge=1, le=10**12)]


class _Checked(BaseModel, from_attributes=True, defer_build=True):
    """The fields of a row that need more than the right type. Their text comes out with secrets masked."""

    id: _Id
    seq: _Number
    origin: _Label
    speaker: _Label | None
    asked: _Text
    left_at: _Moment | None
    imported_from: _Text | None
    metadata: Annotated[Any, AfterValidator(arguments.metadata)]


class _CheckedNote(_Checked):
    key: Annotated[_Text, AfterValidator(arguments.key)]
    content: Annotated[str, Field(max_length=2 * arguments.LONGEST_NOTE), AfterValidator(_masked)]
    importance: Annotated[float, Field(ge=0, le=1)]
    tags: list[_Label]
    reason: _Text | None
    successor: _Id | None
    sources: list[_Id]
    related_memory_ids: list[_Id]
    follows: list[_Id]
    mentions: _Number
    position: _Number | None
    created_at: _Moment
    updated_at: _Moment
    said_at: _Moment
    timer_from: _Moment
    expires_at: _Moment | None
    ended_at: _Moment | None


class _CheckedTurn(_Checked):
    text: _Text
    conversation: Annotated[_Text, Field(max_length=arguments.LONGEST_NAME)]
    reply_to: _Id | None
    exchange: _Number
    at: _Moment
    stored_at: _Moment
    claims: Annotated[
        tuple[tuple[_Id, _Text, bool], ...], AfterValidator(lambda rows: tuple(map(Claim._make, rows)))
    ]
    payload: Annotated[Any, AfterValidator(partial(arguments.payload, is_public=_was_kept))]


class NativeContents:
    """The rows of a bide export, as the importer takes them."""

    def __init__(self, scope: Scope, found: Findings, spool: Spool, standing: bool, tick: Tick) -> None:
        self._found = found
        self._spool = spool
        self._tick = tick
        self._standing = standing
        self._head = _checked_head(found)
        self._notes, self._turns = TypeAdapter(NoteRecord), TypeAdapter(TurnRecord)
        self._offset = self._last_seq = 0
        self.known: set[str] = set()
        self.revisions: list[tuple[str, str | None]] = []
        with scope.read() as view:
            self._founding = view.holder(FOUNDING)
            self.settings = self._settings(view.settings, is_new=view.state.last_seq == 0)
        self.notes = self._note_items()
        turns = sorted(self._turn_items(), key=lambda pair: pair[0], reverse=True)
        self.turns = distinct(item for _, item in turns)
        self.marks = [mark for mark, _ in self._rows("forgotten", _mark)]
        self.id = import_id([*self.notes, *self.turns])
        with scope.read() as view:
            others = TURN.conversation == THREAD, TURN.import_id.is_distinct_from(self.id)
            self._has_a_thread = bool(view.turns(*others, limit=1))

    def begin(self, tx: Transaction) -> None:
        """Sets a range of sequence numbers aside, so that the rows keep their order among themselves."""
        offset = bookmark(tx, self.id, "offset")
        if offset is None:
            offset = tx.state.last_seq
            tx.state.last_seq += self._last_seq
            set_bookmark(tx, self.id, "offset", offset)
        self._offset = offset

    def note(self, item: Item) -> NoteRecord:
        note = self._note(self._spool.get(item.place))
        if Tier.STANDING in (note.tier, note.left_from) and not self._may_stand(note):
            note = replace(
                note,
                key=f"note:{note.id[:12]}",
                tier=Tier.STEADY if note.live else Tier.FADED,
                left_from=note.left_from and Tier.STEADY,
                origin=ORIGIN,
            )
        position = note.position and note.position + self._offset
        return replace(note, seq=note.seq + self._offset, position=position, import_id=self.id)

    def turn(self, item: Item) -> TurnRecord:
        """A thread cannot go into the middle of another: there it is condensed like any imported chat."""
        turn = self._turn(self._spool.get(item.place))
        aside = self._has_a_thread and turn.conversation == THREAD
        stage, left_at = turn.stage, turn.left_at
        if stage != Stage.BINNED and turn.text == ERASED and (aside or stage != Stage.READ):
            stage, left_at = Stage.BINNED, self._spool.now
        elif stage == Stage.OPEN:
            stage = Stage.UNREAD
        return replace(
            turn,
            stage=stage,
            left_at=left_at,
            conversation=self.id if aside else turn.conversation,
            seq=turn.seq + self._offset,
            exchange=turn.exchange + self._offset,
            import_id=self.id,
        )

    def _may_stand(self, note: NoteRecord) -> bool:
        own = self._founding
        if note.key == FOUNDING and own and own.id != note.id:
            return False
        return self._standing

    def _settings(self, own: MemorySettings, is_new: bool) -> MemorySettings | None:
        theirs = MemorySettings.from_json(self._head.get("settings", own.to_json()))
        # An export from before that setting gave the strict rule by these two alone.
        strict = theirs.bin_days == 0 and not theirs.policy.preserve_memory_types
        if strict and "keep_lasting" not in self._head.get("settings", ["keep_lasting"]):
            theirs = replace(theirs, keep_lasting=False)
        given = theirs.to_json()
        names = ", ".join(name for name, value in own.to_json().items() if given[name] != value)
        if not names:
            return None
        if is_new and own == MemorySettings():
            self._found.warnings.append(f"This memory is new, so it takes the export's settings: {names}.")
            return theirs
        self._found.warnings.append(f"This memory keeps its settings. The export's differ in: {names}.")
        return None

    def _note_items(self) -> list[Item]:
        ranked: list[tuple[tuple[object, ...], Item]] = []
        merged: dict[str, str | None] = {}
        standing = demoted = 0
        for note, place in self._rows("notes", self._note):
            self._last_seq = max(self._last_seq, note.seq, note.position or 0)
            rank = (note.live, note.fixed, note.tier == Tier.PINNED, note.said_at, note.id)
            ranked.append((rank, Item(note.id, note.tokens, place, note.said_at, live=note.live)))
            if note.exit == Exit.MERGED:
                merged[note.id] = note.successor
            if note.key == FOUNDING and self._founding and self._founding.content == note.content:
                self.known.add(note.id)
            elif note.tier == Tier.STANDING:
                standing += self._may_stand(note)
                demoted += not self._may_stand(note)
        _refuse_circles(merged)
        self._warn_of_instructions(standing, demoted)
        return distinct(item for _, item in sorted(ranked, key=lambda pair: pair[0], reverse=True))

    def _warn_of_instructions(self, standing: int, demoted: int) -> None:
        if standing:
            self._found.warnings.append(
                f"The export restores {counted(standing, 'standing instruction')}, for every window."
            )
        if demoted:
            why = "this memory has its own founding one" if self._standing else "this import may add none"
            self._found.warnings.append(
                f"{counted(demoted, 'standing instruction')} will be kept as ordinary notes, since {why}."
            )

    def _turn_items(self) -> Iterator[tuple[int, Item]]:
        for turn, place in self._rows("turns", self._turn):
            self._last_seq = max(self._last_seq, turn.seq, turn.exchange)
            recent = turn.stage != Stage.BINNED
            yield turn.seq, Item(turn.id, turn_tokens(turn), place, turn.at, turn.conversation, live=recent)

    def _rows(self, name: str, check: Callable[[Any], R]) -> Iterator[tuple[R, int]]:
        for place in self._head[name]:
            self._tick()
            try:
                yield check(self._spool.get(place)), place
            except (ValidationError, InvalidRequest):
                self._found.skipped[f"invalid row among the {name}"] += 1

    def _note(self, row: object) -> NoteRecord:
        note = self._notes.validate_python(row)
        in_the_bin = [note.tier == Tier.FADED, note.left_at is not None, note.exit is not None]
        misplaced = Tier.RECENT in (note.tier, note.left_from) or (
            note.expires_at and note.tier != Tier.FADING
        )
        if len(set(in_the_bin)) > 1 or misplaced:
            raise InvalidRequest("The note's tier and its dates disagree.")
        unjudged = note.unjudged or (isinstance(row, dict) and "lasting" not in row and _is_said(note))
        return replace(note, **dict(_CheckedNote.model_validate(note)), arrival=None, unjudged=unjudged)

    def _turn(self, row: object) -> TurnRecord:
        turn = self._turns.validate_python(row)
        if (turn.stage == Stage.BINNED) != (turn.left_at is not None):
            raise InvalidRequest("The turn's stage and its dates disagree.")
        return replace(turn, **dict(_CheckedTurn.model_validate(turn)), cleared=False, undated=None)


def _is_said(note: NoteRecord) -> bool:
    return bool(note.sources) and note.origin == OWNER and note.role == "user"


def _checked_head(found: Findings) -> dict[str, Any]:
    if len(found.own) > 1 or len(found.formats) > 1:
        raise InvalidRequest("A bide export cannot be imported together with other files.", "Name it alone.")
    [head] = found.own
    if head.get("version") not in (VERSION, str(VERSION)):
        raise InvalidRequest(
            f"This export has version {head.get('version')!r:.20}, and this bide reads {VERSION}.",
            "Upgrade bide.",
        )
    if missing := [name for name in LISTS if name not in head]:
        raise InvalidRequest(f"This export is damaged: it has no list of {missing[0]}.", "Export it again.")
    return head


def _refuse_circles(merged: dict[str, str | None]) -> None:
    while merged:
        chain: set[str] = set()
        id: str | None = next(reversed(merged))
        while id is not None and id in merged:
            chain.add(id)
            id = merged.pop(id)
        if id in chain:
            raise InvalidRequest("This export is damaged: a note is merged into itself.", "Export it again.")


def _mark(row: object) -> str:
    mark = arguments.filled("id", row)
    if mark.startswith(ID_PREFIX) and "=" in mark:
        raise InvalidRequest("An import's bookmark is not a mark.")
    return mark
