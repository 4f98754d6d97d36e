"""Works out which notes and passages forgetting would erase, and what else shares their words.

A passage that states a note which is kept has to stay. Nothing here writes.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sqlalchemy as sa

from bide.errors import Conflict
from bide.memory.lifecycle import matching
from bide.memory.lifecycle.edit import find, follow, lineage
from bide.memory.lifecycle.matching import RARE, Matcher, Phrase, Span, Value, has_subject, numbers, undated
from bide.memory.notes import Tier
from bide.memory.store.records import ERASED, FOUNDING, Exit, NoteRecord, TurnRecord
from bide.memory.store.view import NOTE, TURN, View
from bide.memory.substance import topical
from bide.text.sentences import sentence_spans
from bide.text.words import stem, terms, words

Record = NoteRecord | TurnRecord

_WORDS = re.compile(r"\d(?:[\d .,/-]*\d)?(?![^\W_])|[^\s,;.!?、。，]+(?:[.,][^\s,;.!?]+)*")
_EDGES = " \t,;:.!?"

_FEW = 20
"""A common word that stands in more turns than this is not taken to give a value away."""
_MOST_WORDS = 200


@dataclass(frozen=True, slots=True)
class Cut:
    """What one note, gist or turn loses. A note only ever goes whole."""

    record: Record
    spans: Sequence[Span]
    payload: bool = False

    def __or__(self, other: "Cut") -> "Cut":
        return Cut(self.record, matching.joined([*self.spans, *other.spans]), self.payload or other.payload)


def text_of(record: Record) -> str:
    return record.content if isinstance(record, NoteRecord) else record.text


def is_founding(record: Record) -> bool:
    return isinstance(record, NoteRecord) and record.live and record.key == FOUNDING


def whole(record: Record) -> Cut:
    text = text_of(record)
    spans = [(0, len(text))] if text else []
    return Cut(record, spans, isinstance(record, TurnRecord) and record.payload is not None)


def combined(cuts: Iterable[Cut]) -> dict[str, Cut]:
    """One cut for each id, without those that take nothing."""
    found: dict[str, Cut] = {}
    for cut in cuts:
        if cut.spans or cut.payload:
            id = cut.record.id
            found[id] = found[id] | cut if id in found else cut
    return found


def copy_key(text: str) -> str:
    """Two texts are exact copies if this is the same."""
    return " ".join(text.casefold().split()).rstrip(" .!。")


def passages(
    text: str,
    goes: Callable[[str], bool],
    *,
    stated: Sequence[tuple[str, NoteRecord]] = (),
    kept: Sequence[tuple[str, NoteRecord]] = (),
    matcher: Matcher,
) -> list[Span]:
    """The sentences that `goes` picks or that hold a `stated` passage, less what the `kept` notes rest on.

    `stated` and `kept` pair a passage of the text with the note that was made of it.
    """
    own = [(span, note) for passage, note in stated for span in _located(text, passage, note)]
    others = [(span, note) for passage, note in kept for span in _located(text, passage, note)]
    found: list[Span] = []
    for sentence in sentence_spans(text):
        said = text[slice(*sentence)]
        lost = [note for span, note in own if _overlap(span, sentence)]
        if said == ERASED or not (lost or goes(said)):
            continue
        if resting := [(span, note) for span, note in others if _overlap(span, sentence)]:
            found += _around(text, sentence, resting, lost, matcher)
        else:
            found.append(sentence)
    return found


def _located(text: str, passage: str, note: NoteRecord) -> Iterator[Span]:
    """Where the passage stands, or the part of it that is the note word for word."""
    quoted = re.search(rf"(?<!\w){re.escape(note.content.strip(_EDGES))}(?!\w)", passage, re.IGNORECASE)
    first, last = quoted.span() if quoted else (0, len(passage))
    for match in re.finditer(re.escape(passage), text):
        yield match.start() + first, match.start() + last


def _around(
    text: str,
    sentence: Span,
    resting: Sequence[tuple[Span, NoteRecord]],
    lost: Sequence[NoteRecord],
    matcher: Matcher,
) -> Iterator[Span]:
    """A word stays if it is in a kept note's passage, unless it gives away what that note does not say."""
    still_said = {word for _, note in resting for word in (*terms(note.content), *words(note.content))}
    lost_terms = {term for note in lost for term in terms(note.content)}
    tokens = list(_WORDS.finditer(text, *sentence))
    outside = [not any(_overlap(span, token.span()) for span, _ in resting) for token in tokens]
    telling = [
        not still_said.issuperset(terms(token[0]))
        and (matcher.gives_away(token[0]) or not (lost_terms - still_said).isdisjoint(terms(token[0])))
        for token in tokens
    ]
    if not (lost or any(telling)):
        return
    run: Span | None = None
    for token, *reasons in zip(tokens, outside, telling, strict=True):
        if any(reasons) and ERASED not in token[0]:
            run = (run[0] if run else token.start(), token.end())
        elif run:
            yield run
            run = None
    if run:
        yield run


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _chosen(view: View, key: str) -> Sequence[Record]:
    """The note that the key or id names, and then its history. Or else a turn, with what came of it."""
    if not (view.note(key) or view.under(key)) and (turn := view.turn(key)):
        return _with_offspring(view, turn)
    target = find(view, key, retired_too=True)
    if is_founding(target):
        raise Conflict(
            "The founding instruction cannot be forgotten.", "Edit it to change it.", value=FOUNDING
        )
    target = follow(view, target)
    return _with_history(view, target, whole_key=key == target.key)


def _with_offspring(view: View, turn: TurnRecord) -> list[Record]:
    """The turn, its replies, and the notes and gists that no other turn states."""
    turns = view.with_replies(turn)
    ids = {said.id for said in turns}
    notes = [note for said in turns for note in view.citing(said.id) if ids.issuperset(note.sources)]
    return [*turns, *(note for note in notes if note.tier != Tier.STANDING)]


def _with_history(view: View, note: NoteRecord, *, whole_key: bool = False) -> list[NoteRecord]:
    """An old wording goes alone, since the values before and after it are another note's history."""
    if note.live or whole_key:
        earlier = lineage(view, [note, *view.under(note.key)])
    elif note.exit == Exit.REPLACED:
        earlier = [part for part in view.notes(NOTE.successor == note.id) if part.exit == Exit.MERGED]
    else:
        earlier = lineage(view, [note])
    return [note, *(one for one in earlier if one.id != note.id and (not one.live or one.key == note.key))]


class ForgetPlan:
    """`unasked` is for an erasure whose list nobody will see: it spares common words that kept notes use."""

    def __init__(self, view: View, named: Sequence[Record], subject: str, *, unasked: bool) -> None:
        self._view = view
        self._subject = subject
        self._unasked = unasked
        self.doomed = {note.id: note for note in named if isinstance(note, NoteRecord)}
        self.whole_turns = [turn for turn in named if isinstance(turn, TurnRecord)]

    @classmethod
    def of(cls, view: View, keys: Sequence[str], subject: str, *, unasked: bool) -> "ForgetPlan":
        plan = cls(view, [record for key in keys for record in _chosen(view, key)], subject, unasked=unasked)
        plan._widen()
        return plan

    def _widen(self) -> None:
        """Adds the notes that hold the subject, and the exact copies of all that goes."""
        if self._subject:
            for note in self._suspect_notes(Matcher(digits=self._digits(), subject=self._subject)):
                if not note.gist and note.tier != Tier.STANDING and has_subject(note.content, self._subject):
                    self.doomed |= {one.id: one for one in _with_history(self._view, note)}
        originals = {(note.speaker, copy_key(note.content)): note for note in self.doomed.values()}
        for note in self._suspect_notes(self._base_matcher()):
            original = originals.get((note.speaker, copy_key(note.content)))
            if original and note.tier != Tier.STANDING and not note.gist and _is_copy(note, original):
                self.doomed.setdefault(note.id, note)

    @cached_property
    def matcher(self) -> Matcher:
        """What is cut. With nobody to ask, a common word that a kept note uses too is spared."""
        kept = {term for note in self._notes if note.live and not note.gist for term in terms(note.content)}
        rare, common = self._telling
        spared = {phrase for phrase in common if self._unasked and phrase[0] in kept}
        return replace(self._base_matcher(), telling=frozenset(rare | common - spared))

    @cached_property
    def _telling(self) -> tuple[set[Phrase], set[Phrase]]:
        """The names and rare words; and of each note that has none, nor a number, its least common word."""
        uses = Counter(term for turn in self._turns for term in set(terms(turn.text)))
        rare = {
            name for value in self._base_matcher().values for name in value.names if not name[0].isdigit()
        }
        common = set[Phrase]()
        for text in map(undated, self._texts()):
            said, topics = words(text)[:_MOST_WORDS], set(topical(text))
            found = matching.rarities(set(said))
            # Where most words are unlisted, the language may be unknown, so memory's own counts decide.
            reliable = 2 * sum(rarity >= RARE for rarity in found.values()) <= len(found)
            ranked = [
                (found[word], stem(word))
                for word in reversed(said)
                if stem(word) in topics and len(word) > 1 and not word[0].isdigit()
            ]
            own = {(term,) for rarity, term in ranked if rarity >= RARE and (reliable or uses[term] <= _FEW)}
            rare |= own
            if ranked and not (own or numbers(text)):
                common.add((max(ranked, key=lambda pair: pair[0])[1],))
        return rare, {phrase for phrase in common if uses[phrase[0]] <= _FEW}

    def erased(self) -> dict[str, Cut]:
        """The notes, the passages that stated them, the replies to those, and their copies in other talk."""
        copies = {copy_key(note.content) for note in self.doomed.values() if len(words(note.content)) > 2}

        def goes(sentence: str) -> bool:
            return copy_key(sentence) in copies or has_subject(sentence, self._subject)

        cuts = [*self._with_sources(list(self.doomed.values())), *self._talk(goes)]
        found = combined([*cuts, *map(whole, self.whole_turns)])
        return found | combined(
            cut for cut in self._talk(self.matcher.in_sentence) if self._joins(cut, found)
        )

    def sharing(self, erased: dict[str, Cut]) -> list[list[Cut]]:
        """Each other note, gist or turn that holds a trace, followed by what would go with it."""
        offers = [self._with_sources(_with_history(self._view, note)) for note in self.sharing_notes()]
        offers += [[cut] for cut in self.sharing_talk()]
        beyond = ([*combined(_beyond(cut, erased) for cut in offer).values()] for offer in offers)
        return [offer for offer in beyond if offer]

    def sharing_talk(self) -> list[Cut]:
        return list(self._talk(self.matcher.in_sentence, payloads=True))

    def sharing_notes(self) -> list[NoteRecord]:
        """The founding instruction is left out, since it cannot be chosen."""
        matcher = replace(self.matcher, telling=self.matcher.telling | self._telling[1])
        restated = {note.id: note for turn in self.whole_turns for note in self._view.citing(turn.id)}
        return [
            note
            for note in ({note.id: note for note in self._notes} | restated).values()
            if not (note.gist or note.id in self.doomed or is_founding(note))
            and (
                note.id in restated
                or matcher.spans(note.content)
                or matcher.in_json(note.metadata)
                or any(map(matcher.gives_away, [_label(note), *note.tags]))
            )
        ]

    def cut_of(self, turn: TurnRecord) -> Cut:
        """All that the turn holds of the value."""
        return self._turn_cut(turn, self.matcher.in_sentence, self.doomed, _in_json(self.matcher, turn))

    def gist_cut(self, gist: NoteRecord, goes: Callable[[str], bool]) -> Cut:
        return Cut(gist, passages(gist.content, goes, matcher=self.matcher))

    def _joins(self, cut: Cut, erased: dict[str, Cut]) -> bool:
        """A gist of a turn that is cut says the same in other words."""
        record = cut.record
        is_new = record.id not in erased
        return is_new and isinstance(record, NoteRecord) and any(id in erased for id in record.sources)

    def _with_sources(self, notes: Sequence[NoteRecord]) -> list[Cut]:
        view, cuts = self._view, [whole(note) for note in notes]
        doomed = self.doomed | {note.id: note for note in notes}
        for turn in view.turns_by_id(source for note in notes if not note.gist for source in note.sources):
            cuts.append(self._turn_cut(turn, lambda _: False, doomed, _in_json(self.matcher, turn)))
            for reply in (later for later in view.exchange(turn) if later.seq > turn.seq):
                cuts.append(self._turn_cut(reply, lambda _: True, doomed, reply.payload is not None))
                cuts += [whole(gist) for gist in view.citing(reply.id) if gist.gist]
        return cuts

    def _talk(self, goes: Callable[[str], bool], *, payloads: bool = False) -> Iterator[Cut]:
        about = self.matcher if payloads else Matcher(subject=self._subject)
        for gist in (note for note in self._notes if note.gist):
            yield replace(self.gist_cut(gist, goes), payload=about.in_json(gist.metadata))
        for turn in self._turns:
            yield self._turn_cut(turn, goes, self.doomed, _in_json(about, turn))

    def _turn_cut(
        self, turn: TurnRecord, goes: Callable[[str], bool], doomed: dict[str, NoteRecord], payload: bool
    ) -> Cut:
        # A claim names the note as it was made, which an edit or a merge has since given another id.
        citing = [note for note in self._view.citing(turn.id) if not note.gist] if turn.claims else []
        stated: list[tuple[str, NoteRecord]] = []
        kept: list[tuple[str, NoteRecord]] = []
        for note in citing:
            ids = (note.id, note.successor, *note.related_memory_ids)
            spans = [claim.span for claim in turn.claims if claim.note_id in ids] or [note.content]
            (stated if note.id in doomed else kept).extend((span, note) for span in spans)
        spans = passages(turn.text, goes, stated=stated, kept=kept, matcher=self.matcher)
        return Cut(turn, spans, payload or bool(spans and turn.role == "user" and turn.payload is not None))

    def _texts(self) -> list[str]:
        return [self._subject, *(note.content for note in self.doomed.values())]

    def _digits(self) -> frozenset[str]:
        return frozenset(number for text in self._texts() for number in numbers(undated(text)))

    def _base_matcher(self) -> Matcher:
        values = list(dict.fromkeys(map(Value.of, self.doomed.values())))
        return Matcher(values, digits=self._digits(), subject=self._subject)

    @cached_property
    def _notes(self) -> list[NoteRecord]:
        return self._suspect_notes(self._base_matcher())

    @cached_property
    def _turns(self) -> list[TurnRecord]:
        columns = TURN.id, TURN.text, TURN.payload, TURN.metadata
        ids = self._suspects(self._base_matcher(), TURN.scope, *columns)
        return sorted(self._view.turns_by_id(ids), key=lambda turn: turn.seq)

    def _suspect_notes(self, matcher: Matcher) -> list[NoteRecord]:
        ids = self._suspects(matcher, NOTE.scope, NOTE.id, NOTE.key, NOTE.content, NOTE.tags, NOTE.metadata)
        notes = self._view.notes_by_id(id for id in ids if id not in self.doomed)
        return sorted(notes, key=lambda note: note.seq)

    def _suspects(self, matcher: Matcher, scope: sa.Column[str], *columns: sa.Column[str]) -> list[str]:
        rows = self._view.run(sa.select(*columns).where(scope == self._view.scope))
        return [id for id, *texts in rows if matcher.may_be_in(" ".join(filter(None, texts)))]


def _in_json(matcher: Matcher, turn: TurnRecord) -> bool:
    return matcher.in_json(turn.payload) or matcher.in_json(turn.metadata)


def _is_copy(note: NoteRecord, original: NoteRecord) -> bool:
    """A word or two, such as "Lisbon", says different things under different keys."""
    return len(words(note.content)) > 2 or _label(note) == _label(original)


def _label(note: NoteRecord) -> str:
    """The key, unless memory made it up."""
    return "" if note.key.startswith(("note:", "gist:")) else note.key.partition("~")[0]


def _beyond(cut: Cut, erased: dict[str, Cut]) -> Cut:
    if not (sure := erased.get(cut.record.id)):
        return cut
    spans = [span for span in cut.spans if not any(a <= span[0] and span[1] <= b for a, b in sure.spans)]
    return Cut(cut.record, spans, cut.payload and not sure.payload)
