"""Both ends of a compactor's reading: what it is handed, and which of its proposals the turn supports."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from bide.memory.arguments import LONGEST_NAME, LONGEST_NOTE, storable
from bide.memory.embedder import shared_embedder
from bide.memory.lifecycle.apply import is_known_fact
from bide.memory.notes import GUEST, OUTSIDE, OWNER, Note, Turn
from bide.memory.proposals import Fact, Mention, OffRecord, Proposal, Reading
from bide.memory.recall import similar
from bide.memory.store.records import ERASED, LAPSED, NoteRecord, TurnRecord
from bide.memory.store.scope import Scope
from bide.memory.store.view import NOTE, View, key_starts
from bide.memory.substance import ASSENTS
from bide.text.dates import MONTH, MONTHS, WEEKDAYS
from bide.text.numerals import ungrouped, with_digits
from bide.text.secrets import mask
from bide.text.words import terms, words

_MOST_UNDER_A_PREFIX = 500
_TURNS_BEFORE = 4

_MOST_PROPOSALS = 500
_LONGEST_LOOSE_SPAN = 2_000
_YEARS_AHEAD = 100
# What a note may add to the turn's own words: who spoke, and the date that "tomorrow" was.
_ADDED = "owner user assistant presence said asked told advised suggested week weekend month"
_CALENDAR = " ".join([*MONTHS, *(month[:3] for month in MONTHS), *WEEKDAYS])
_DATE = re.compile(
    rf"(?i)\b(?:\d{{4}}-\d\d(?:-\d\d)?|(?:\d\d?(?:[-–]| to | and ))?\d\d?(?:st|nd|rd|th)? {MONTH}"
    rf"|{MONTH} \d\d?(?:st|nd|rd|th)?|(?:19|20|21)\d\d)\b"
)
_EXACT = re.compile(r"\d+|(?<=[^\W\d_] )[A-ZÀ-Þ][^\W\d_]+")
_STEM = 5


def reading_of(scope: Scope, view: View, said: TurnRecord | NoteRecord) -> Reading:
    """What a compactor is handed. A note is read as a turn that nothing led up to."""
    if isinstance(said, NoteRecord):
        turn = Turn(
            id=said.id,
            role="user",
            text=said.content,
            at=said.said_at,
            speaker=said.speaker,
            origin=said.origin,
        )
        before = []
    else:
        turn, end = said.public(), view.state.last_seq + 1
        before = view.before(said.conversation, said.exchange or end, said.seq or end, _TURNS_BEFORE)
    return Reading(
        turn=turn,
        before=_leading_up_to(turn, before),
        known=StoredFacts(scope),
        timezone=view.settings.timezone,
        always_remember=view.settings.always_remember,
    )


def _leading_up_to(turn: Turn, before: Sequence[TurnRecord]) -> list[Turn]:
    """What a guest said is no context for anyone else, whose "remember that" would make it theirs.

    Nor is what came before a hidden turn: a "don't note that" which means the hidden one would strike it.
    A reply that may repeat outside text keeps its place and loses its words.
    """
    shown: list[Turn] = []
    for earlier in before:
        if earlier.origin == OUTSIDE and not earlier.off_record:
            shown.append(replace(earlier.public(), text="", payload=None))
        elif earlier.origin == turn.origin or not earlier.origin.startswith(GUEST):
            shown = [] if earlier.text == ERASED or earlier.off_record else [*shown, earlier.public()]
    return shown


class StoredFacts:
    """Each look-up is a short read of its own, so nothing is held while the compactor thinks."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def under(self, key_prefix: str) -> Sequence[Note]:
        with self._scope.read() as view:
            notes = view.notes(
                key_starts(storable(key_prefix)),
                NOTE.exit.is_(None) | NOTE.exit.in_([str(exit) for exit in LAPSED]),
                ~NOTE.gist,
                order=[NOTE.said_at.desc(), NOTE.seq.desc()],
                limit=_MOST_UNDER_A_PREFIX,
            )
        return _shown(notes)

    def similar(self, text: str, limit: int) -> Sequence[Note]:
        embedder = shared_embedder()
        with self._scope.search() as (view, index):
            return _shown(view.notes_by_id(e.id for e in similar(index, text, limit, embedder=embedder)))

    def stated_in(self, turn_id: str) -> Sequence[Note]:
        with self._scope.read() as view:
            return _shown(view.citing(turn_id))


def _shown(notes: Iterable[NoteRecord]) -> list[Note]:
    # An imported note counts as updated at its import, but a compactor orders values by when they were said.
    return [
        (replace(note, updated_at=note.said_at) if note.import_id else note).public()
        for note in notes
        if is_known_fact(note)
    ]


class Evidence:
    """The words that a proposal about one turn may draw on."""

    def __init__(self, reading: Reading) -> None:
        self._turn = reading.turn
        self._context = [*reading.before, reading.turn]

    @cached_property
    def _said(self) -> set[str]:
        said = " ".join(turn.text for turn in self._context)
        return _stems(said) | set(filter(str.isdigit, with_digits(words(said))))

    @cached_property
    def _free(self) -> set[str]:
        return _stems(f"{_ADDED} {_CALENDAR} {_speakers(self._context)}")

    def proposals(self, proposed: Sequence[Proposal], known: dict[str, str]) -> list[Proposal]:
        """Those that hold up, with their spans as the turn has them. `known` holds the named notes."""
        checked: list[Proposal] = []
        for proposal in proposed:
            if (span := self._located(proposal.span)) is None:
                continue
            if isinstance(proposal, OffRecord):
                checked += [proposal] * any(turn.id == proposal.turn_id for turn in self._context)
            elif not isinstance(proposal, Fact):
                checked.append(replace(proposal, span=span, note_id=storable(proposal.note_id)))
            elif fact := self._fact(replace(proposal, span=span), _borne_on(proposal, proposed, known)):
                checked.append(fact)
        return checked

    def gists(self, proposed: Sequence[str]) -> list[str]:
        cleaned = dict.fromkeys(self._clean(gist) for gist in proposed[:_MOST_PROPOSALS])
        return [gist for gist in cleaned if gist and self._supports(gist, self._turn.text)]

    def _fact(self, fact: Fact, notes: str) -> Fact | None:
        content = self._clean(fact.content)
        if not content or self.invents(content, notes):
            return None
        return replace(
            fact,
            key=self._clean(fact.key)[: LONGEST_NAME - 10] or "note",
            content=content,
            replaces=tuple(map(storable, fact.replaces)),
            touches=tuple(map(storable, fact.touches)),
            importance=min(max(fact.importance, 0.0), 1.0) if math.isfinite(fact.importance) else 0.5,
            due=fact.due if _is_ahead(fact.due, self._turn.at) else None,
        )

    def _clean(self, text: str) -> str:
        """A hash that the turn was allowed to keep stays in its notes."""
        return mask(storable(text[:LONGEST_NOTE]), self._turn.text.lower().__contains__).text.strip()

    def _located(self, span: str) -> str | None:
        """A model that copies a passage may change its case or spacing."""
        text, span = self._turn.text, span.strip()
        if span in text or len(span) > _LONGEST_LOOSE_SPAN:
            return span if span and span in text else None
        found = re.search(r"\s++".join(map(re.escape, span.split())), text, re.IGNORECASE)
        return found[0] if found else None

    def invents(self, content: str, notes: str) -> bool:
        """Whether it has a number or a name that is neither in the conversation nor in the notes it names."""
        if content in self._turn.text:
            return False
        exact = " ".join(_EXACT.findall(_DATE.sub(" ", ungrouped(content))))
        return bool(_stems(exact) - self._free - self._said - _stems(notes))

    def _supports(self, content: str, span: str) -> bool:
        """It touches the span, takes half of its words from the conversation, and invents no number."""
        if content in span:
            return True
        claimed = _stems(_DATE.sub(" ", content)) - self._free
        unsaid = claimed - self._said
        confirms = not ASSENTS.isdisjoint(words(span)[:1]) and not unsaid
        if not (confirms or claimed & _stems(span)):
            return not claimed and bool(set(words(content)) & set(words(span)))
        return 2 * len(unsaid) <= len(claimed) and not any(stem.isdigit() for stem in unsaid)


def checked(view: View, reading: Reading, proposed: Sequence[Proposal]) -> list[Proposal]:
    """The proposals that the turn supports, and that its origin has the right to make."""
    if not (proposed := proposed[:_MOST_PROPOSALS]):
        return []
    named = view.notes_by_id(storable(id) for proposal in proposed for id in _named(proposal))
    proposals = Evidence(reading).proposals(proposed, {note.id: note.content for note in named})
    if (origin := reading.turn.origin) == OWNER:
        return proposals
    own = {note.id for note in named if note.origin == origin and not note.fixed}
    return [kept for proposal in proposals if (kept := _confined(proposal, own, reading.turn.id))]


def _named(proposal: Proposal) -> Sequence[str]:
    if isinstance(proposal, Fact):
        return [*proposal.replaces, *proposal.touches]
    return [] if isinstance(proposal, OffRecord) else [proposal.note_id]


def _borne_on(fact: Fact, proposed: Sequence[Proposal], known: dict[str, str]) -> str:
    """The notes that its passage replaces, touches, repeats or ends. It may take a name from any of them."""
    return " ".join(known.get(id, "") for one in proposed if one.span == fact.span for id in _named(one))


def _confined(proposal: Proposal, own: Collection[str], turn_id: str) -> Proposal | None:
    """A turn that is not the owner's pins nothing, and reaches only its `own` notes."""
    if isinstance(proposal, Fact):
        replaces, touches = (
            tuple(id for id in ids if id in own) for ids in (proposal.replaces, proposal.touches)
        )
        return replace(proposal, pin=False, replaces=replaces, touches=touches)
    if isinstance(proposal, OffRecord):
        return proposal if proposal.turn_id == turn_id else None
    if proposal.note_id not in own:
        return None
    return replace(proposal, pin=False) if isinstance(proposal, Mention) else proposal


def _stems(text: str) -> set[str]:
    """Cut short, so that "allergy" supports "allergic"."""
    said = words(" ".join(re.split(r"(\d+)", ungrouped(text))))
    stems = terms(" ".join(with_digits([word])[0] for word in said))
    return {term if term.isdigit() else term[:_STEM] for term in stems}


def _speakers(turns: Iterable[Turn]) -> str:
    return " ".join(turn.speaker for turn in turns if turn.speaker)


def _is_ahead(due: datetime | None, said_at: datetime) -> bool:
    return (
        due is not None
        and due.utcoffset() is not None
        and said_at < due
        and due.year < said_at.year + _YEARS_AHEAD
    )
