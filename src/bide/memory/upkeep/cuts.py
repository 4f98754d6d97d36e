"""Which passages of a turn or gist go, when those that state a kept note have to stay."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from bide.memory.store.records import ERASED, NoteRecord, TurnRecord
from bide.memory.upkeep.traces import Span, Traces, joined
from bide.memory.words import sentence_spans, terms, words

Record = NoteRecord | TurnRecord

_WORDS = re.compile(r"\d(?:[\d .,/-]*\d)?(?![^\W_])|[^\s,;.!?、。，]+(?:[.,][^\s,;.!?]+)*")
_EDGES = " \t,;:.!?"


@dataclass(frozen=True, slots=True)
class Cut:
    """What one note, gist or turn loses. A note only ever goes whole."""

    record: Record
    spans: Sequence[Span]
    payload: bool = False

    def __or__(self, other: "Cut") -> "Cut":
        return Cut(self.record, joined([*self.spans, *other.spans]), self.payload or other.payload)


def text_of(record: Record) -> str:
    return record.content if isinstance(record, NoteRecord) else record.text


def whole(note: NoteRecord) -> Cut:
    return Cut(note, [(0, len(note.content))])


def combined(cuts: Iterable[Cut]) -> dict[str, Cut]:
    """One cut for each id, without those that take nothing."""
    found: dict[str, Cut] = {}
    for cut in cuts:
        if cut.spans or cut.payload:
            id = cut.record.id
            found[id] = found[id] | cut if id in found else cut
    return found


def wording(text: str) -> str:
    """Two texts are exact copies if this is the same."""
    return " ".join(text.casefold().split()).rstrip(" .!。")


def passages(
    text: str,
    goes: Callable[[str], bool],
    *,
    stated: Sequence[tuple[str, NoteRecord]] = (),
    kept: Sequence[tuple[str, NoteRecord]] = (),
    traces: Traces,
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
            found += _around(text, sentence, resting, lost, traces)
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
    traces: Traces,
) -> Iterator[Span]:
    """A word stays if it is in a kept note's passage, unless it gives away what that note does not say."""
    still_said = {word for _, note in resting for word in (*terms(note.content), *words(note.content))}
    lost_terms = {term for note in lost for term in terms(note.content)}
    tokens = list(_WORDS.finditer(text, *sentence))
    outside = [not any(_overlap(span, token.span()) for span, _ in resting) for token in tokens]
    telling = [
        not still_said.issuperset(terms(token[0]))
        and (traces.gives_away(token[0]) or not (lost_terms - still_said).isdisjoint(terms(token[0])))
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
