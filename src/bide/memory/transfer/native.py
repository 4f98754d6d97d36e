"""bide's own export as memory's notes and turns again. Anyone may have edited it, so every row is checked."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from bide.errors import InvalidRequest
from bide.memory import arguments
from bide.memory.notes import OWNER, Tier
from bide.memory.secrets import mask
from bide.memory.settings import MemorySettings
from bide.memory.store.records import ERASED, FOUNDING, THREAD, Exit, NoteRecord, Stage, TurnRecord
from bide.memory.store.rows import turn_tokens
from bide.memory.store.scope import Scope
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import TURN
from bide.memory.transfer.budget import ID_PREFIX, bookmark, set_bookmark
from bide.memory.transfer.cargo import Tick, distinct, import_id
from bide.memory.transfer.convert import ORIGIN
from bide.memory.transfer.documents import OWN_LISTS, OWN_VERSION
from bide.memory.transfer.records import Findings, Item, Spool
from bide.memory.transfer.report import counted

_LARGEST_NUMBER = 10**12

R = TypeVar("R")


class NativeCargo:
    def __init__(self, scope: Scope, found: Findings, spool: Spool, standing: bool, tick: Tick) -> None:
        self._found = found
        self._spool = spool
        self._tick = tick
        self._standing = standing
        self._head = _checked_head(found)
        self._notes, self._turns = TypeAdapter(NoteRecord), TypeAdapter(TurnRecord)
        self._offset = self._last_seq = 0
        self.known: set[str] = set()
        with scope.read() as view:
            self._founding = view.holder(FOUNDING)
            self.settings = self._settings(view.settings, is_new=view.state.last_seq == 0)
        self.notes = self._note_items()
        turns = sorted(self._turn_items(), key=lambda pair: pair[0], reverse=True)
        self.turns = distinct(item for _, item in turns)
        self.marks = [mark for mark, _ in self._rows("forgotten", _mark)]
        self.id = import_id(self.notes, self.turns)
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
        differing = ", ".join(
            name for name, value in own.to_json().items() if theirs.to_json()[name] != value
        )
        adopted = is_new and own == MemorySettings()
        if differing and adopted:
            self._found.warnings.append(
                f"This memory is new, so it takes the export's settings: {differing}."
            )
        elif differing:
            self._found.warnings.append(
                f"This memory keeps its settings. The export's differ in: {differing}."
            )
        return theirs if differing and adopted else None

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
        _check_names(note.id, note.successor, *note.sources, *note.related_memory_ids, *note.follows)
        _check_moments(note.created_at, note.updated_at, note.said_at, note.timer_from)
        _check_moments(note.expires_at, note.left_at, note.ended_at)
        _check_numbers(note.seq, note.mentions, note.position)
        in_the_bin = [note.tier == Tier.FADED, note.left_at is not None, note.exit is not None]
        misplaced = Tier.RECENT in (note.tier, note.left_from) or (
            note.expires_at and note.tier != Tier.FADING
        )
        if len(set(in_the_bin)) > 1 or misplaced:
            raise InvalidRequest("The note's tier and its dates disagree.")
        return replace(
            note,
            key=mask(arguments.key(note.key)).text,
            content=_text(note.content, 2 * arguments.LONGEST_NOTE),
            importance=arguments.number("importance", note.importance, 0, 1),
            tags=[arguments.label("tag", tag) for tag in note.tags],
            metadata=arguments.metadata(note.metadata),
            origin=arguments.label("origin", note.origin),
            speaker=note.speaker and arguments.label("speaker", note.speaker),
            asked=_text(note.asked),
            reason=note.reason and _text(note.reason),
            arrival=None,
            unjudged=note.unjudged or (isinstance(row, dict) and "lasting" not in row and _is_said(note)),
        )

    def _turn(self, row: object) -> TurnRecord:
        turn = self._turns.validate_python(row)
        _check_names(turn.id, turn.reply_to, turn.conversation or None, *(c.note_id for c in turn.claims))
        _check_moments(turn.at, turn.stored_at, turn.left_at)
        _check_numbers(turn.seq, turn.exchange)
        if (turn.stage == Stage.BINNED) != (turn.left_at is not None):
            raise InvalidRequest("The turn's stage and its dates disagree.")
        return replace(
            turn,
            text=_text(turn.text),
            origin=arguments.label("origin", turn.origin),
            speaker=turn.speaker and arguments.label("speaker", turn.speaker),
            asked=_text(turn.asked),
            claims=tuple(claim._replace(span=_text(claim.span)) for claim in turn.claims),
            payload=arguments.payload(turn.payload, _was_kept),
            cleared=False,
            undated=None,
        )


def _is_said(note: NoteRecord) -> bool:
    return bool(note.sources) and note.origin == OWNER and note.role == "user"


def _checked_head(found: Findings) -> dict[str, Any]:
    if len(found.own) > 1 or len(found.formats) > 1:
        raise InvalidRequest("A bide export cannot be imported together with other files.", "Name it alone.")
    [head] = found.own
    if head.get("version") not in (OWN_VERSION, str(OWN_VERSION)):
        raise InvalidRequest(
            f"This export has version {head.get('version')!r:.20}, and this bide reads {OWN_VERSION}.",
            "Upgrade bide.",
        )
    if missing := [name for name in OWN_LISTS if name not in head]:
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


def _text(text: str, longest: int = 2 * arguments.LONGEST_TURN) -> str:
    """The limits allow for text that grew when it was masked."""
    return mask(arguments.string("text", text, longest), _was_kept).text


def _was_kept(digits: str) -> bool:
    """The store that made the export knew its hashes from its keys, and this one may not."""
    return True


def _check_names(*names: str | None) -> None:
    for name in names:
        if name is not None:
            arguments.filled("id", name)


def _check_moments(*moments: object) -> None:
    for moment in filter(None, moments):
        arguments.moment("time", moment)


def _check_numbers(*numbers: int | None) -> None:
    for number in numbers:
        if number is not None:
            arguments.number("number", number, 1, _LARGEST_NUMBER)
