"""The one removal with no undo."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from bide.errors import Conflict
from bide.memory.changes import ChangeKind
from bide.memory.notes import Tier
from bide.memory.store import tables
from bide.memory.store.records import ERASED, FOUNDING, Claim, Exit, NoteRecord, Stage, TurnRecord
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, TURN, chunks
from bide.memory.upkeep import undoing
from bide.memory.upkeep.editing import find, follow, lineage
from bide.memory.upkeep.retiring import overlap
from bide.memory.upkeep.traces import Traces
from bide.memory.upkeep.values import Phrase, Value
from bide.memory.words import terms

_COMMON_FROM = 20
"""An ordinary word that stands in more turns and gists than this is not taken to give a value away."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Forgotten:
    note_ids: list[str]
    """Every note that was erased, the one asked for first."""
    turn_ids: list[str]
    """The turns that lost a sentence, a payload or all of their text."""
    also_in: list[str]
    """The keys of live notes that were kept because they say something else, though they share the value."""
    _traces: Traces = field(repr=False, compare=False)

    def scrub(self, value: Any) -> Any:
        """A copy of the caller's own text or JSON, without the sentences that hold what was forgotten."""
        return self._traces.scrub(value)


def forget(tx: Transaction, key: str) -> Forgotten:
    target = find(tx, key, retired_too=True)
    if target.key == FOUNDING and target.live:
        raise Conflict(
            "The founding instruction cannot be forgotten.", "Edit it to change it.", value=FOUNDING
        )
    target = follow(tx, target)
    # An earlier value that is forgotten by its id goes without the values that came after it.
    whole_key = tx.under(target.key) if target.live or key == target.key else []
    return _Forgetting(tx, lineage(tx, [target, *whole_key]), target).run()


class _Forgetting:
    def __init__(self, tx: Transaction, doomed: Sequence[NoteRecord], target: NoteRecord) -> None:
        self._tx = tx
        self._doomed = {note.id: note for note in (target, *doomed)}
        self._values = list(dict.fromkeys(map(Value.of, doomed)))
        self._traces = Traces(self._values)

    def run(self) -> Forgotten:
        tx = self._tx
        notes, turns = self._suspects()
        self._doom_restatements(notes)
        self._traces = Traces(self._values, self._telling(notes, turns))
        stating = tx.turns_by_id(source for note in self._doomed.values() for source in note.sources)
        self._doom_siblings(stating)
        replies = [t for source in stating for t in tx.exchange(source) if t.seq > source.seq]
        touched = self._clean_turns([*turns, *stating, *replies], {reply.id for reply in replies})
        for gist in (note for reply in replies for note in tx.citing(reply.id) if note.gist):
            self._doomed[gist.id] = gist
        kept = self._clean_notes(notes)
        said = {note.id: note.content for note in notes}
        self._erase([*touched, *(note for note in kept if note.content != said[note.id])])
        return Forgotten(
            note_ids=list(self._doomed),
            turn_ids=[turn.id for turn in touched],
            also_in=[note.key for note in kept if note.live and self._traces.in_sentence(note.content)],
            _traces=self._traces,
        )

    def _suspects(self) -> tuple[list[NoteRecord], list[TurnRecord]]:
        """Every note and turn that could hold a trace, in any of its columns."""
        tx = self._tx
        found: list[list[str]] = []
        for scope, *columns in (
            (NOTE.scope, NOTE.id, NOTE.key, NOTE.content, NOTE.asked, NOTE.tags, NOTE.metadata, NOTE.reason),
            (TURN.scope, TURN.id, TURN.text, TURN.asked, TURN.claims, TURN.payload),
        ):
            rows = tx.run(sa.select(*columns).where(scope == tx.scope))
            found.append([id for id, *texts in rows if self._traces.may_be_in(" ".join(filter(None, texts)))])
        return tx.notes_by_id(found[0]), tx.turns_by_id(found[1])

    def _doom_restatements(self, notes: Sequence[NoteRecord]) -> None:
        speakers = {note.speaker for note in self._doomed.values()}
        copies = [
            note
            for note in notes
            if note.id not in self._doomed and note.speaker in speakers and self._is_copy(note)
        ]
        merged = [n for n in lineage(self._tx, copies) if n.exit == Exit.MERGED and self._is_copy(n)]
        self._doomed |= {note.id: note for note in (*copies, *merged)}

    def _is_copy(self, note: NoteRecord) -> bool:
        is_fact = not note.gist and note.tier != Tier.STANDING
        return is_fact and any(value.is_quoted_in(note.content) for value in self._values)

    def _telling(self, notes: Sequence[NoteRecord], turns: Sequence[TurnRecord]) -> set[Phrase]:
        def counted(texts: Iterable[str]) -> Counter[Phrase]:
            said = map(terms, texts)
            return Counter(p for text in said for p in {p for v in self._values for p in v.phrases_in(text)})

        others = [note for note in notes if note.id not in self._doomed]
        in_facts = counted(note.content for note in others if note.live and not note.gist)
        in_talk = counted([*(turn.text for turn in turns), *(note.content for note in others if note.gist)])
        rare = {phrase for v in self._values for phrase in v.objects if in_talk[phrase] <= _COMMON_FROM}
        return rare.union(*(value.names for value in self._values)) - set(in_facts)

    def _doom_siblings(self, stating: Sequence[TurnRecord]) -> None:
        """Another fact from the same passage goes too, if it repeats the value."""
        for turn in stating:
            spans = self._own_spans(turn)
            near = [
                claim.note_id for claim in turn.claims if any(overlap(claim.span, span) for span in spans)
            ]
            for note in self._tx.notes_by_id(near):
                if self._traces.in_sentence(note.content):
                    self._doomed.setdefault(note.id, note)

    def _own_spans(self, turn: TurnRecord) -> list[str]:
        own = {id for note in self._doomed.values() for id in (note.id, *note.related_memory_ids)}
        return [claim.span for claim in turn.claims if claim.note_id in own]

    def _clean_turns(self, turns: Sequence[TurnRecord], replies: set[str]) -> list[TurnRecord]:
        touched: list[TurnRecord] = []
        for turn in {turn.id: turn for turn in turns}.values():
            if turn.id in replies:
                clean = replace(turn, text=ERASED, payload=None, asked="", claims=())
            else:
                clean = self._clean_turn(turn)
            if clean.text == ERASED and clean.stage == Stage.UNREAD:
                clean = replace(clean, stage=Stage.READ)
            self._tx.update_turns([clean])
            if clean.cleared and clean.stage == Stage.READ:
                self._tx.delete_turns([clean])
            if (clean.text, clean.payload) != (turn.text, turn.payload):
                touched.append(turn)
        return touched

    def _clean_turn(self, turn: TurnRecord) -> TurnRecord:
        traces, own = self._traces, self._own_spans(turn)
        others = [c for c in turn.claims if c.span not in own and c.note_id not in self._doomed]
        spared = {note.id for note in self._tx.notes_by_id(c.note_id for c in others) if note.live}

        def doomed(sentence: str) -> bool:
            if any(overlap(sentence, span) for span in own):
                return True
            states_another = any(overlap(sentence, c.span) for c in others if c.note_id in spared)
            return not states_another and traces.in_sentence(sentence)

        text = traces.mask_codes(traces.cut(turn.text, doomed)) or ERASED
        spans = ((claim, traces.mask_codes(traces.cut(claim.span, doomed))) for claim in others)
        return replace(
            turn,
            text=text,
            asked=traces.cut(turn.asked),
            claims=tuple(
                Claim(claim.note_id, span, claim.retired) for claim, span in spans if span and span in text
            ),
            # All of it: a payload with a part cut out may no longer mean anything to its author.
            payload=None if traces.in_json(turn.payload) else turn.payload,
        )

    def _clean_notes(self, notes: Sequence[NoteRecord]) -> list[NoteRecord]:
        kept: list[NoteRecord] = []
        for note in notes:
            if clean := self._clean_note(note):
                kept.append(clean)
            else:
                self._doomed.setdefault(note.id, note)
        self._tx.update_notes(kept)
        return kept

    def _clean_note(self, note: NoteRecord) -> NoteRecord | None:
        """None if it has to go."""
        traces = self._traces
        if note.id in self._doomed:
            return None
        if note.tier == Tier.STANDING:
            return note
        content = note.content if note.gist else traces.mask_codes(note.content)
        if note.gist or not note.live:
            content = traces.cut(content)
        if not content:
            return None
        shares_value = traces.in_sentence(content)
        return replace(
            note,
            content=content,
            key=f"note:{note.id[:12]}" if not shares_value and self._in_label(note.key) else note.key,
            asked=traces.cut(note.asked),
            tags=[tag for tag in note.tags if shares_value or not self._in_label(tag)],
            metadata=traces.scrub(note.metadata),
        )

    def _in_label(self, label: str) -> bool:
        said = terms(label)
        named = any(p in self._traces.telling for value in self._values for p in value.phrases_in(said))
        return named or self._traces.mask_codes(label) != label

    def _erase(self, reworded: Sequence[TurnRecord | NoteRecord]) -> None:
        """Also marks what only lost some words, since an earlier export still has them."""
        tx, doomed = self._tx, list(self._doomed.values())
        tx.delete_notes(doomed)
        undoing.rewrite(tx, lambda note: None if self._is_copy(note) else self._clean_note(note))
        ids = {*self._doomed, *(s for note in doomed for s in note.sources), *(one.id for one in reworded)}
        marks = tables.marks.c
        for chunk in chunks(ids):
            tx.run(sa.delete(tables.marks).where(marks.scope == tx.scope, marks.id.in_(chunk)))
        tx.mark((id, None) for id in ids)
        tx.state.erasures += 1
        if tx.state.last_error:
            tx.state.last_error = self._traces.scrub(tx.state.last_error)
        for note in doomed:
            tx.report(ChangeKind.FORGOTTEN, replace(note, tier=Tier.FADED))
