"""Forgetting, the one removal with no undo.

A preview lists what would be erased. Its ticket names those passages without quoting them, so that any
process can later erase exactly what the owner saw.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from bide.errors import Conflict, InvalidRequest
from bide.memory.lifecycle import undo
from bide.memory.lifecycle.forget_plan import Cut, ForgetPlan, Record, combined, is_founding, text_of
from bide.memory.lifecycle.matching import Matcher, Span, without
from bide.memory.lifecycle.tiers import overlap
from bide.memory.notes import ChangeKind, Role, Tier
from bide.memory.store import tables
from bide.memory.store.records import ERASED, Claim, NoteRecord, Stage, TurnRecord
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, SCOPE, View, chunks


@dataclass(frozen=True, slots=True, kw_only=True)
class Listed:
    id: str
    kind: Literal["note", "gist", "turn"]
    key: str | None
    tier: Tier
    """An old wording is faded, and a turn is recent or faded."""
    role: Role
    at: datetime
    passages: list[str]
    """The words that go."""
    whole: bool
    """Nothing of its text is left."""
    tool_record: bool
    """The turn's payload goes, and whatever its metadata holds of the value."""
    along: list["Listed"] = field(default_factory=list["Listed"])
    """What goes with a sharing note if it is chosen: its old wordings, its source and the reply to that."""


@dataclass(frozen=True, slots=True, kw_only=True)
class _Traces:
    """Finds what is forgotten, or about to be, in what the caller has stored."""

    _matcher: Matcher = field(repr=False, compare=False)

    def scrub(self, value: Any) -> Any:
        """A copy of the text or JSON, without the sentences that hold a trace."""
        return self._matcher.scrub(value)

    def is_in(self, text: str) -> bool:
        return self._matcher.is_in(text)


@dataclass(frozen=True, slots=True, kw_only=True)
class ForgetPreview(_Traces):
    erased: list[Listed]
    """What `apply_forget` erases or cuts."""
    sharing: list[Listed]
    """What shares a rare word or number with it, and stays unless it is chosen."""
    ticket: str
    """What `apply_forget` takes, in any process. It holds no words but the subject."""


def as_lines(preview: ForgetPreview) -> str:
    """What would be erased, one quoted passage to a line."""
    return "\n".join(
        f"- {entry.kind}, {entry.at:%Y-%m-%d}: {passage}"
        for entry in preview.erased
        for passage in [*map(repr, entry.passages)] or ["the data that is stored with it"]
    )


class _TicketCut(NamedTuple):
    """A cut without its words."""

    id: str
    is_turn: bool
    digest: str
    spans: list[Span]
    payload: bool


class Ticket(NamedTuple):
    subject: str
    last_seq: int
    erased: list[_TicketCut]
    sharing: dict[str, list[_TicketCut]]


def preview(view: View, keys: Sequence[str], subject: str) -> ForgetPreview:
    plan = ForgetPlan.of(view, keys, subject, unasked=False)
    erased = plan.erased()
    cuts = sorted(erased.values(), key=lambda cut: ("note", "gist", "turn").index(_kind(cut.record)))
    offers = plan.sharing(erased)
    ticket = Ticket(
        subject,
        view.state.last_seq,
        [*map(_ticket_cut, cuts)],
        {offer[0].record.id: [*map(_ticket_cut, offer)] for offer in offers},
    )
    return ForgetPreview(
        erased=[*map(_listed, cuts)],
        sharing=[replace(_listed(first), along=[*map(_listed, rest)]) for first, *rest in offers],
        ticket=json.dumps(ticket, ensure_ascii=False, separators=(",", ":")),
        _matcher=plan.matcher,
    )


def _parse(text: str) -> Ticket:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(Ticket).validate_json(text)
    except ValidationError:
        raise InvalidRequest("That is not the ticket of a list.", "Ask for the list again.") from None


def _redeemed(view: View, items: Sequence[_TicketCut]) -> list[Cut]:
    """The cuts, but for those of which nothing is stored any more."""
    notes = view.notes_by_id(item.id for item in items if not item.is_turn)
    turns = view.turns_by_id(item.id for item in items if item.is_turn)
    records = {(isinstance(record, TurnRecord), record.id): record for record in (*notes, *turns)}
    cuts: list[Cut] = []
    for item in items:
        if (record := records.get((item.is_turn, item.id))) is None:
            continue
        if is_founding(record) or item.digest != _digest(record):
            raise Conflict(
                "Something on the list has been reworded since, so nothing was erased.",
                "Ask for the list again.",
            )
        cuts.append(Cut(record, item.spans, item.payload))
    return cuts


def _kind(record: Record) -> Literal["note", "gist", "turn"]:
    return "turn" if isinstance(record, TurnRecord) else "gist" if record.gist else "note"


def _digest(record: Record) -> str:
    return hashlib.sha256(text_of(record).encode()).hexdigest()[:8]


def _ticket_cut(cut: Cut) -> _TicketCut:
    record = cut.record
    return _TicketCut(record.id, isinstance(record, TurnRecord), _digest(record), [*cut.spans], cut.payload)


def _listed(cut: Cut) -> Listed:
    text, entry = text_of(cut.record), cut.record.entry()
    return Listed(
        id=cut.record.id,
        kind=_kind(cut.record),
        key=cut.record.key if isinstance(cut.record, NoteRecord) else None,
        tier=entry.tier,
        role=cut.record.role,
        at=entry.at,
        passages=[text[start:end] for start, end in cut.spans],
        whole=bool(cut.spans) and not without(text, cut.spans),
        tool_record=cut.payload,
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class Forgotten(_Traces):
    note_ids: list[str]
    """Every note that was erased, the one asked for first."""
    turn_ids: list[str]
    """The turns that lost a sentence, a payload or all of their text."""
    also_in: list[str]
    """The kept notes that share a rare word or number with it: keys, or ids of those in the bin."""


def forget(tx: Transaction, key: str) -> Forgotten:
    """With nobody to ask, it cuts what turns and gists share with a note, and leaves other notes."""
    plan = ForgetPlan.of(tx, [key], "", unasked=True)
    return _erase(tx, plan, [*plan.erased().values(), *(() if plan.whole_turns else plan.sharing_talk())])


def apply(tx: Transaction, ticket_text: str, also: Collection[str]) -> Forgotten:
    ticket = _parse(ticket_text)
    cuts = _redeemed(tx, [*ticket.erased, *(s for id in also for s in ticket.sharing.get(id, ()))])
    notes = [cut.record for cut in cuts if isinstance(cut.record, NoteRecord) and not cut.record.gist]
    plan = ForgetPlan(tx, notes, ticket.subject, unasked=True)
    unlisted = [id for id in also if id not in ticket.sharing]
    if unknown := set(unlisted) - tx.seen(unlisted):
        raise InvalidRequest(
            f"{min(unknown)!r} is not on the list.", "Choose from what the list offers.", value=min(unknown)
        )
    cuts += map(plan.cut_of, tx.turns_by_id(unlisted))
    # A turn that was condensed since it was listed has left the same words in a gist.
    for cut in [cut for cut in cuts if isinstance(cut.record, TurnRecord)]:
        gone = not without(text_of(cut.record), cut.spans)
        for gist in tx.citing(cut.record.id):
            if gist.gist and gist.seq > ticket.last_seq:
                cuts.append(plan.gist_cut(gist, (lambda _: True) if gone else plan.matcher.in_sentence))
    return _erase(tx, plan, cuts)


def _erase(tx: Transaction, plan: ForgetPlan, all_cuts: Iterable[Cut]) -> Forgotten:
    matcher, sharing = plan.matcher, plan.sharing_notes()
    cuts = list(combined(all_cuts).values())
    notes = [(cut.record, cut.spans) for cut in cuts if isinstance(cut.record, NoteRecord)]
    left = {note.id: without(note.content, spans) if note.gist else "" for note, spans in notes}
    doomed = {note.id: note for note, _ in notes if not left[note.id]}
    shortened = [note for note, _ in notes if left[note.id]]
    tx.update_notes([replace(n, content=left[n.id], metadata=matcher.scrub(n.metadata)) for n in shortened])
    turns = [
        _cut_turn(tx, cut.record, cut, doomed, matcher) for cut in cuts if isinstance(cut.record, TurnRecord)
    ]
    _bridge_history(tx, doomed)
    tx.delete_notes(list(doomed.values()))
    lost = [text_of(cut.record)[start:end] for cut in cuts for start, end in cut.spans]
    _drop_questions(tx, lost)

    def recorded(note: NoteRecord) -> NoteRecord | None:
        content = left.get(note.id, note.content)
        if not content or (matcher.spans(content) and tx.note(note.id) is None):
            return None
        metadata = matcher.scrub(note.metadata) if note.gist else note.metadata
        return replace(note, content=content, metadata=metadata, asked=_unless_lost(note.asked, lost))

    undo.rewrite(tx, recorded)
    # What only lost some words is marked too, since an earlier export still has them.
    _mark(tx, {*left, *turns, *(source for note in doomed.values() for source in note.sources)})
    tx.state.erasures += 1
    if tx.state.last_error:
        tx.state.last_error = matcher.scrub(tx.state.last_error)
    for note in doomed.values():
        tx.report(ChangeKind.FORGOTTEN, replace(note, tier=Tier.FADED))
    also_in = [note.key if note.live else note.id for note in sharing if note.id not in doomed]
    return Forgotten(note_ids=list(doomed), turn_ids=turns, also_in=also_in, _matcher=matcher)


def _cut_turn(tx: Transaction, turn: TurnRecord, cut: Cut, doomed: Collection[str], matcher: Matcher) -> str:
    text = without(turn.text, cut.spans) or (ERASED if turn.text or turn.role == "user" else "")
    claims: list[Claim] = []
    for claim in turn.claims:
        first = turn.text.find(claim.span)
        last = first + len(claim.span)
        inside = [
            (max(a, first) - first, min(b, last) - first) for a, b in cut.spans if a < last and first < b
        ]
        span = without(claim.span, inside)
        # A claim without words says that the turn is private or off the record, which the rest of it stays.
        if not claim.span or (span and span in text and (claim.retired or claim.note_id not in doomed)):
            claims.append(claim._replace(span=span))
    clean = replace(
        turn,
        text=text,
        claims=tuple(claims),
        # All of it: a payload with a part cut out may no longer mean anything to its author.
        payload=None if cut.payload else turn.payload,
        metadata={} if text == ERASED else matcher.scrub(turn.metadata),
        stage=Stage.READ if text == ERASED and turn.stage == Stage.UNREAD else turn.stage,
    )
    tx.update_turns([clean])
    if clean.cleared and clean.stage == Stage.READ:
        tx.delete_turns([clean])
    return turn.id


def _bridge_history(tx: Transaction, doomed: dict[str, NoteRecord]) -> None:
    """What an erased wording had replaced stays in the history of the note that came after it."""
    for ids in chunks(doomed):
        for note in tx.notes(NOTE.successor.in_(ids), order=()):
            successor, passed = note.successor, set[str]()
            while successor in doomed and successor not in passed:
                passed.add(successor)
                successor = doomed[successor].successor
            tx.update_notes([replace(note, successor=successor)])


def _drop_questions(tx: Transaction, lost: Sequence[str]) -> None:
    """An answer keeps a copy of the question before it, to be found by."""

    def answering(table: sa.Table) -> list[str]:
        rows = tx.run(sa.select(table.c.id, table.c.asked).where(table.c.scope == SCOPE, table.c.asked != ""))
        return [id for id, asked in rows if not _unless_lost(asked, lost)]

    tx.update_notes([replace(note, asked="") for note in tx.notes_by_id(answering(tables.notes))])
    tx.update_turns([replace(turn, asked="") for turn in tx.turns_by_id(answering(tables.turns))])


def _unless_lost(question: str, lost: Sequence[str]) -> str:
    return "" if any(overlap(question, passage) for passage in lost) else question


def _mark(tx: Transaction, ids: Collection[str]) -> None:
    marks = tables.marks.c
    for chunk in chunks(ids):
        tx.run(sa.delete(tables.marks).where(marks.scope == tx.scope, marks.id.in_(chunk)))
    tx.mark((id, None) for id in ids)
