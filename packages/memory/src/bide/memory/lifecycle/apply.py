"""Applying checked proposals about one turn. The rules of mentions, origins and time are all here."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bide.memory.lifecycle import tiers
from bide.memory.lifecycle.budget import has_room_to_fix
from bide.memory.lifecycle.undo import strike
from bide.memory.notes import OWNER, QUOTED, ChangeKind, MemoryType, Tier
from bide.memory.proposals import ALWAYS, Fact, Mention, OffRecord, Proposal, Withdrawal
from bide.memory.store.records import Claim, NoteRecord, Pin, Said, TurnRecord, new_id
from bide.memory.store.transaction import Transaction

_LASTING = (MemoryType.SEMANTIC, MemoryType.PREFERENCE, MemoryType.PROCEDURAL, MemoryType.OPERATIONAL)
_GIST_IMPORTANCE = 0.3


def drafted(turn: TurnRecord, content: str) -> NoteRecord:
    """A gist of the turn, and what a fact from it starts as."""
    id = new_id()
    return NoteRecord(
        id=id,
        key=f"gist:{id[:12]}",
        content=content,
        tier=Tier.FADING,
        memory_type=MemoryType.EPISODIC,
        importance=_GIST_IMPORTANCE,
        gist=True,
        created_at=turn.at,
        said_at=turn.at,
        arrival=turn.said.arrival,
        updated_at=_heard_at(turn) if turn.import_id else turn.at,
        timer_from=_heard_at(turn),
        origin=turn.origin,
        role=turn.role,
        speaker=turn.speaker,
        sources=[turn.id],
        metadata=turn.metadata,
        asked=turn.asked,
        position=turn.seq,
        import_id=turn.import_id,
        imported_from=turn.imported_from,
    )


def is_known_fact(note: NoteRecord) -> bool:
    """Whether a compactor may see it, and name it in a proposal."""
    return (note.live or note.lapsed) and not note.gist and note.tier != Tier.STANDING


def _heard_at(turn: TurnRecord) -> datetime:
    """Timers start when memory is given a turn, however long before it was said."""
    return max(turn.at, turn.stored_at)


class Application:
    def __init__(self, tx: Transaction, turn: TurnRecord) -> None:
        self._tx = tx
        self._turn = turn
        self._by_owner = turn.origin == OWNER
        self._may_pin = self._by_owner and not turn.import_id
        self._counted: set[str] = set()
        self._claims: list[Claim] = []

    def run(self, proposals: Sequence[Proposal]) -> list[Claim]:
        """Returns the passages that were taken up."""
        if struck := [one.turn_id for one in proposals if isinstance(one, OffRecord)]:
            for turn in self._tx.turns_by_id(struck):
                strike(self._tx, turn)
            if self._turn.id in struck:
                return []
        # A withdrawal goes last, so that a note which is also replaced keeps its successor.
        for kind in Fact, Mention, Withdrawal:
            for proposal in proposals:
                if isinstance(proposal, kind):
                    self._apply(proposal)
        return self._claims

    def _apply(self, proposal: Fact | Mention | Withdrawal) -> None:
        if isinstance(proposal, Fact):
            (self._quotation if proposal.quoted else self._fact)(proposal)
        elif (note := self._tx.note(proposal.note_id)) and is_known_fact(note) and note.origin != QUOTED:
            if isinstance(proposal, Mention):
                self._mention(note, proposal, Pin.ASKED)
            else:
                self._withdraw(note, proposal.span)

    def _may_overrule(self, note: NoteRecord) -> bool:
        return self._by_owner or (note.origin != OWNER and not note.fixed)

    def _quotation(self, fact: Fact) -> None:
        tx, origin = self._tx, QUOTED if self._by_owner else self._turn.origin
        note = replace(
            drafted(self._turn, fact.content), key=tx.free_key(fact.key), gist=False, origin=origin
        )
        [note] = tx.insert_notes([tiers.one_off(note, tx.settings)])
        self._claims.append(Claim(note.id, fact.span))
        tx.report(ChangeKind.NOTED, note, self._turn.id)

    def _fact(self, fact: Fact) -> None:
        tx, turn = self._tx, self._turn
        asked_pin = Pin.ALWAYS if fact.importance >= ALWAYS else Pin.ASKED
        under_key = tx.under(fact.key)
        if same := next((note for note in reversed(under_key) if self._restates(fact, note)), None):
            for other in self._within_reach(fact.replaces):
                if other.id != same.id and not other.said.after(turn.said):
                    self._displace(other, same)
            self._mention(same, Mention(note_id=same.id, span=fact.span, pin=fact.pin), asked_pin)
            return
        note = replace(
            drafted(turn, fact.content),
            key=fact.key,
            gist=False,
            memory_type=fact.memory_type,
            importance=fact.importance,
            timer_from=max(_heard_at(turn), fact.due or turn.at),
        )
        rivals = self._within_reach(fact.replaces)
        ended = [old for old in under_key if old.ended_at and old.said.after(turn.said)]
        if later := [old for old in rivals if old.said.after(turn.said)] or ended:
            self._outdated(note, later[0], fact.span)
            return
        for old in rivals:
            self._displace(old, note)
        lasts = fact.lasting or any(old.lasting for old in rivals)
        if lasts and self._by_owner and tx.settings.keep_lasting:
            note = tiers.lasting(note)
        note = self._placed(self._inheriting(note, rivals), rivals, asked_pin if fact.pin else None)
        [note] = tx.insert_notes([self._linked(replace(note, key=tx.free_key(note.key)), fact)])
        self._counted.add(note.id)
        self._claims.append(Claim(note.id, fact.span))
        tx.report(ChangeKind.PINNED if note.tier == Tier.PINNED else ChangeKind.NOTED, note, turn.id)

    def _linked(self, note: NoteRecord, fact: Fact) -> NoteRecord:
        """Of two linked notes, the one said later follows the other, whichever was read first."""
        tx = self._tx
        touched = self._within_reach(fact.touches)
        older = [old for old in touched if not old.said.after(note.said)]
        tx.update_notes(
            [replace(old, follows=[*old.follows, note.id]) for old in touched if old not in older]
        )
        return tiers.outliving(tx, replace(note, follows=[old.id for old in older]), older)

    def _restates(self, fact: Fact, note: NoteRecord) -> bool:
        """The same event told on another day is another event, which is for the compactor to say."""
        return (
            is_known_fact(note)
            and note.speaker == self._turn.speaker
            and note.origin != QUOTED
            and note.content.casefold().strip(" .!") == fact.content.casefold().strip(" .!")
            and (
                fact.memory_type != MemoryType.EPISODIC or self._turn.id in note.sources or not self._by_owner
            )
        )

    def _within_reach(self, ids: Sequence[str]) -> list[NoteRecord]:
        return [n for n in self._tx.notes_by_id(ids) if is_known_fact(n) and self._may_overrule(n)]

    def _outdated(self, note: NoteRecord, later: NoteRecord, span: str) -> None:
        """It was overtaken before memory heard of it, so it is history from the start."""
        self._tx.insert_notes([tiers.retired(note, Said(later.said.at, note.arrival), self._tx.now, later)])
        self._claims.append(Claim(note.id, span, retired=True))
        tiers.retire_echoes(self._tx, note, later.content if later.live else "")

    def _displace(self, old: NoteRecord, new: NoteRecord | None) -> None:
        gone = tiers.displace(self._tx, old, self._turn.said, new, self._turn.id)
        self._claims = [c._replace(retired=c.retired or c.note_id == old.id) for c in self._claims]
        if old.fixed:
            self._tx.report(ChangeKind.PIN_REPLACED, gone, self._turn.id)

    def _inheriting(self, note: NoteRecord, rivals: Sequence[NoteRecord]) -> NoteRecord:
        """Changing a fact is a mention of it, once for each message."""
        mentions = [
            old.mentions + (old.id not in self._counted)
            for old in rivals
            if self._by_owner and old.origin == OWNER
        ]
        return replace(
            note,
            mentions=max(mentions, default=1),
            tags=list(dict.fromkeys(tag for old in rivals for tag in old.tags)),
            pin=tiers.firmest(None, *(old.pin for old in rivals if old.live and self._by_owner)),
        )

    def _placed(self, note: NoteRecord, rivals: Sequence[NoteRecord], asked_pin: Pin | None) -> NoteRecord:
        pin = note.pin
        if self._may_pin:
            pin = tiers.firmest(pin, asked_pin, Pin.EARNED if note.mentions > 1 else None)
        if pin:
            return self._pinned(replace(note, pin=None), pin)
        waits_for_a_date = note.timer_from > _heard_at(self._turn)
        lasting = asked_pin or note.mentions > 1 or (note.memory_type in _LASTING and not waits_for_a_date)
        if (self._turn.import_id and lasting) or any(old.tier == Tier.STEADY for old in rivals):
            return tiers.steady(note)
        return tiers.one_off(note, self._tx.settings)

    def _pinned(self, note: NoteRecord, pin: Pin) -> NoteRecord:
        if pin == Pin.EARNED or note.fixed or has_room_to_fix(self._tx, note.tokens):
            return tiers.pinned(note, pin)
        earned = tiers.pinned(note, Pin.EARNED)
        self._tx.report(ChangeKind.PIN_REFUSED, earned, self._turn.id)
        return earned

    def _mention(self, old: NoteRecord, mention: Mention, asked_pin: Pin) -> None:
        tx, turn = self._tx, self._turn
        if mention.restated:
            self._claims.append(Claim(old.id, mention.span))
        if not self._by_owner or (old.origin != OWNER and not (mention.restated or mention.pin)):
            return
        note = old
        if not old.live:
            # The key's holder, if it has one, may be the newer truth; both stay, and recall dates them.
            note = replace(tiers.steady(tiers.revived(old, tx.settings, turn.at)), key=tx.free_key(old.key))
        note = self._placed_again(self._counting(note, mention), old, asked_pin if mention.pin else None)
        tx.update_notes([note])
        newly_pinned = note.tier == Tier.PINNED and (old.tier != Tier.PINNED or note.fixed != old.fixed)
        if note != old:
            tx.report(ChangeKind.PINNED if newly_pinned else ChangeKind.REPEATED, note, turn.id)

    def _counting(self, note: NoteRecord, mention: Mention) -> NoteRecord:
        turn = self._turn
        # What someone else said is the owner's from the first time that the owner says it.
        counts = note.origin == OWNER and note.id not in self._counted and turn.id not in note.sources
        self._counted.add(note.id)
        note = replace(
            note,
            origin=OWNER,
            mentions=note.mentions + counts,
            updated_at=max(note.updated_at, turn.at),
            timer_from=max(note.timer_from, _heard_at(turn)),
            import_id=note.import_id if turn.import_id else None,
        )
        if mention.restated and turn.id not in note.sources:
            note = replace(
                note, sources=[*note.sources, turn.id], metadata={**note.metadata, **turn.metadata}
            )
            if not note.said.after(turn.said):
                note = replace(note, said_at=turn.at, arrival=turn.said.arrival, position=turn.seq)
        return note

    def _placed_again(self, note: NoteRecord, old: NoteRecord, asked_pin: Pin | None) -> NoteRecord:
        pin = tiers.firmest(asked_pin, Pin.EARNED if note.mentions > 1 else None)
        if pin and self._may_pin:
            return self._pinned(note, pin)
        if note.tier == Tier.PINNED or old.tier == Tier.STEADY:
            return note
        return tiers.steady(note) if pin else tiers.one_off(note, self._tx.settings)

    def _withdraw(self, note: NoteRecord, span: str) -> None:
        if self._may_overrule(note) and not note.said.after(self._turn.said):
            self._displace(note, None)
            self._claims.append(Claim(note.id, span))
