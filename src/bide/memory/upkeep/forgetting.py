"""The one removal with no undo."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from bide.errors import InvalidRequest
from bide.memory.changes import ChangeKind
from bide.memory.notes import Tier
from bide.memory.store import tables
from bide.memory.store.records import ERASED, Claim, NoteRecord, Stage, TurnRecord
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE, TURN, View, chunks
from bide.memory.upkeep import tickets, undoing
from bide.memory.upkeep.cuts import Cut, combined, text_of
from bide.memory.upkeep.listing import Listing, chosen
from bide.memory.upkeep.retiring import overlap
from bide.memory.upkeep.tickets import ForgetPreview
from bide.memory.upkeep.traces import Traces, without


@dataclass(frozen=True, slots=True, kw_only=True)
class Forgotten:
    note_ids: list[str]
    """Every note that was erased, the one asked for first."""
    turn_ids: list[str]
    """The turns that lost a sentence, a payload or all of their text."""
    also_in: list[str]
    """The kept notes that share a rare word or number with it: keys, or ids of those in the bin."""
    _traces: Traces = field(repr=False, compare=False)

    def scrub(self, value: Any) -> Any:
        """A copy of the caller's own text or JSON, without the sentences that hold what was forgotten."""
        return self._traces.scrub(value)


def preview(view: View, keys: Sequence[str], subject: str) -> ForgetPreview:
    return tickets.preview(view, _listing(view, keys, subject, unasked=False))


def forget(tx: Transaction, key: str) -> Forgotten:
    """With nobody to ask, it cuts what turns and gists share with the note, and leaves other notes."""
    listing = _listing(tx, [key], "", unasked=True)
    return _erase(tx, listing, [*listing.erased().values(), *listing.sharing_talk()])


def apply(tx: Transaction, ticket_text: str, also: Collection[str]) -> Forgotten:
    ticket = tickets.parse(ticket_text)
    cuts = tickets.redeemed(tx, [*ticket.erased, *(s for id in also for s in ticket.sharing.get(id, ()))])
    notes = [cut.record for cut in cuts if isinstance(cut.record, NoteRecord) and not cut.record.gist]
    listing = Listing(tx, notes, ticket.subject, unasked=True)
    unlisted = [id for id in also if id not in ticket.sharing]
    if unknown := set(unlisted) - tx.seen(unlisted):
        raise InvalidRequest(
            f"{min(unknown)!r} is not on the list.", "Choose from what the list offers.", value=min(unknown)
        )
    cuts += map(listing.cut_of, tx.turns_by_id(unlisted))
    # A turn that was condensed since it was listed has left the same words in a gist.
    for cut in [cut for cut in cuts if isinstance(cut.record, TurnRecord)]:
        gone = not without(text_of(cut.record), cut.spans)
        for gist in tx.citing(cut.record.id):
            if gist.gist and gist.seq > ticket.last_seq:
                cuts.append(listing.gist_cut(gist, (lambda _: True) if gone else listing.traces.in_sentence))
    return _erase(tx, listing, cuts)


def _listing(view: View, keys: Sequence[str], subject: str, *, unasked: bool) -> Listing:
    listing = Listing(view, [note for key in keys for note in chosen(view, key)], subject, unasked=unasked)
    listing.widen()
    return listing


def _erase(tx: Transaction, listing: Listing, all_cuts: Iterable[Cut]) -> Forgotten:
    traces, sharing = listing.traces, listing.sharing_notes()
    cuts = list(combined(all_cuts).values())
    notes = [(cut.record, cut.spans) for cut in cuts if isinstance(cut.record, NoteRecord)]
    left = {note.id: without(note.content, spans) if note.gist else "" for note, spans in notes}
    doomed = {note.id: note for note, _ in notes if not left[note.id]}
    tx.update_notes([replace(note, content=left[note.id]) for note, _ in notes if left[note.id]])
    turns = [_cut_turn(tx, cut.record, cut, doomed) for cut in cuts if isinstance(cut.record, TurnRecord)]
    _bridge_history(tx, doomed)
    tx.delete_notes(list(doomed.values()))
    lost = [text_of(cut.record)[start:end] for cut in cuts for start, end in cut.spans]
    _drop_questions(tx, lost)

    def recorded(note: NoteRecord) -> NoteRecord | None:
        content = left.get(note.id, note.content)
        if not content or (traces.spans(content) and tx.note(note.id) is None):
            return None
        return replace(note, content=content, asked=_unless_lost(note.asked, lost))

    undoing.rewrite(tx, recorded)
    # What only lost some words is marked too, since an earlier export still has them.
    _mark(tx, {*left, *turns, *(source for note in doomed.values() for source in note.sources)})
    tx.state.erasures += 1
    if tx.state.last_error:
        tx.state.last_error = traces.scrub(tx.state.last_error)
    for note in doomed.values():
        tx.report(ChangeKind.FORGOTTEN, replace(note, tier=Tier.FADED))
    also_in = [note.key if note.live else note.id for note in sharing if note.id not in doomed]
    return Forgotten(note_ids=list(doomed), turn_ids=turns, also_in=also_in, _traces=traces)


def _cut_turn(tx: Transaction, turn: TurnRecord, cut: Cut, doomed: Collection[str]) -> str:
    text = without(turn.text, cut.spans) or (turn.text and ERASED)
    claims: list[Claim] = []
    for claim in turn.claims:
        first = turn.text.find(claim.span)
        last = first + len(claim.span)
        inside = [
            (max(a, first) - first, min(b, last) - first) for a, b in cut.spans if a < last and first < b
        ]
        span = without(claim.span, inside)
        if span and span in text and (claim.retired or claim.note_id not in doomed):
            claims.append(claim._replace(span=span))
    clean = replace(
        turn,
        text=text,
        claims=tuple(claims),
        # All of it: a payload with a part cut out may no longer mean anything to its author.
        payload=None if cut.payload else turn.payload,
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
    notes = tx.run(sa.select(NOTE.id, NOTE.asked).where(NOTE.scope == tx.scope, NOTE.asked != "")).all()
    turns = tx.run(sa.select(TURN.id, TURN.asked).where(TURN.scope == tx.scope, TURN.asked != "")).all()
    note_ids, turn_ids = (
        [id for id, asked in rows if not _unless_lost(asked, lost)] for rows in (notes, turns)
    )
    tx.update_notes([replace(note, asked="") for note in tx.notes_by_id(note_ids)])
    tx.update_turns([replace(turn, asked="") for turn in tx.turns_by_id(turn_ids)])


def _unless_lost(question: str, lost: Sequence[str]) -> str:
    return "" if any(overlap(question, passage) for passage in lost) else question


def _mark(tx: Transaction, ids: Collection[str]) -> None:
    marks = tables.marks.c
    for chunk in chunks(ids):
        tx.run(sa.delete(tables.marks).where(marks.scope == tx.scope, marks.id.in_(chunk)))
    tx.mark((id, None) for id in ids)
