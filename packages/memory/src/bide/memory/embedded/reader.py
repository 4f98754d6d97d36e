"""Runs the trained encoder, which cuts a message into statements and compares a statement with a note."""

import re
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bide.clock import let_others_pass
from bide.memory.embedded.encoding import (
    FOLDER,
    MOST_PIECES,
    Before,
    Encoder,
    Input,
    Kind,
    Mark,
    Word,
    fitting,
)
from bide.memory.embedder import ModelDamaged, open_session
from bide.memory.notes import MemoryType
from bide.text.words import STOP_WORDS, words

BRIEF = frozenset({Kind.TODO, Kind.PASSING})
UNNOTED = frozenset({Kind.ASK, Kind.TALK, Kind.QUOTED, Kind.KEEP, Kind.PRIVATE})
LASTING = frozenset(Kind) - BRIEF - UNNOTED
ONE_EACH = frozenset({Kind.HOME, Kind.EMPLOYER, Kind.JOB, Kind.NAME})
"""A person has one value of each of these at a time."""

_IN_EVERY_WINDOW = frozenset({Kind.NAME, Kind.ALLERGY, Kind.MED, Kind.STYLE})

# Each is the least chance at which memory acts on that reading. Losing a lasting fact costs more than
# keeping a passing one, and taking a stranger's name or allergy for the owner's costs more than either.
_QUOTED_FROM, _SURELY_QUOTED_FROM = 0.45, 0.9
_PRIVATE_FROM = 0.5
_NOTED_FROM = 0.4
_LASTING_FROM = 0.25
_SPECIFIC_FROM = 0.4

_TYPES = {
    **dict.fromkeys((Kind.LIKE, Kind.DISLIKE, Kind.STYLE), MemoryType.PREFERENCE),
    **dict.fromkeys((*BRIEF, Kind.QUOTED), MemoryType.EPISODIC),
    Kind.RULE: MemoryType.OPERATIONAL,
}

MOST_WORDS = 1200
"""Of a longer message, only this many words from its start and `LAST_WORDS` from its end are read."""
LAST_WORDS = 60

_PIECES_TO_A_WORD = 2
"""Where words are longer than this on average, as in a pasted dump, fewer are read."""
_EDGE_PIECES = 14
_LONG_STATEMENT = 400
_LONGEST_STATEMENT = 1200
# How sure the reader must be that a statement starts: after a sentence, after a comma, and after a bare word.
_AFTER_SENTENCE, _AFTER_PAUSE, _AFTER_WORD = 0.35, 0.5, 0.65
_TOPIC_FROM, _FAINT_TOPIC_FROM = 0.3, 0.15
_FOREIGN_FROM = 0.3
_REMEMBER = re.compile(r"(?i)remember(?::| that (?:my|i|we|our) [^?\n]{1,300}(?:\n|$))")
"""The exact forms that the manual promises."""
_STARTS = len(Kind) + Mark.STARTS

Logits = NDArray[np.float32]
_loading = threading.Lock()


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    text: str
    start: int = 0
    end: int = 0
    chances: Mapping[Kind, float]
    topic: tuple[str, ...]
    """The words that it is filed under. It may have none."""
    asked: bool
    """It asks to be remembered."""
    leans: bool = False
    """It cannot be understood without something that was said before."""
    foreign: bool = False

    @property
    def kind(self) -> Kind:
        quoted, likeliest = self.chances[Kind.QUOTED], self.likeliest(LASTING)
        if quoted >= _SURELY_QUOTED_FROM or (quoted >= _QUOTED_FROM and likeliest in _IN_EVERY_WINDOW):
            return Kind.QUOTED
        if self.chances[Kind.PRIVATE] >= _PRIVATE_FROM:
            return Kind.PRIVATE
        if self.chance_of(LASTING) >= _LASTING_FROM * (1 - quoted):
            is_clear = self.chances[likeliest] >= _SPECIFIC_FROM * self.chance_of(LASTING)
            return likeliest if is_clear else Kind.FACT
        if quoted >= _QUOTED_FROM:
            return Kind.QUOTED
        if self.chance_of(LASTING | BRIEF) >= _NOTED_FROM:
            return self.likeliest(BRIEF)
        return self.likeliest((Kind.ASK, Kind.TALK, Kind.KEEP))

    @property
    def memory_type(self) -> MemoryType:
        return _TYPES.get(self.kind, MemoryType.SEMANTIC)

    def chance_of(self, kinds: Collection[Kind]) -> float:
        return sum(self.chances[kind] for kind in kinds)

    def likeliest(self, kinds: Collection[Kind]) -> Kind:
        return max(sorted(kinds), key=self.chances.__getitem__)


class Reader:
    def __init__(self, folder: Path = FOLDER) -> None:
        fix = "Install bide again. Until then, messages are stored and wait to be read."
        with ModelDamaged.blamed(folder, fix):
            self._encoder = Encoder(folder)
            self._session = open_session(folder / "reader.onnx")

    def statements(self, text: str, before: Before) -> list[Statement]:
        """The statements of a message, in order."""
        start = fitting(self._encoder.words(text, most=MOST_WORDS), _PIECES_TO_A_WORD * MOST_WORDS)
        last_from = max(start[-1].end, len(text) - 10 * LAST_WORDS) if start else len(text)
        last = self._encoder.words(text, last_from)[-LAST_WORDS:]
        found: list[Statement] = []
        for stretch in filter(None, (start, last)):
            logits = np.concatenate([*self._in_windows(stretch, start, last or start, before)])
            cuts = [*_cuts(text, stretch, _sigmoid(logits[:, _STARTS])), len(stretch)]
            found += [_statement(text, stretch[a:b], logits[a:b]) for a, b in pairwise(cuts)]
        return found

    def statement(self, text: str) -> Statement:
        """The text read as one statement, such as a note. Only its opening is looked at."""
        opening = self._encoder.side(text) or self._encoder.side("?")
        return _statement(text, opening, self._labels(opening, Before()))

    def relations(self, statement: str, note: str) -> list[float]:
        """The chance of each `Relation`."""
        return _softmax(self._run(self._encoder.pair(statement, note))[1]).tolist()

    def _in_windows(
        self, stretch: list[Word], start: list[Word], end: list[Word], before: Before
    ) -> Iterator[Logits]:
        """Each window of a long message also sees its two ends, where people say what a pasted text is."""
        if stretch is start and len(fitting(stretch, MOST_PIECES)) == len(stretch):
            yield self._labels(stretch, before)
            return
        lead, tail = fitting(start, _EDGE_PIECES), fitting(reversed(end), _EDGE_PIECES)[::-1]
        while window := fitting(stretch, MOST_PIECES - 2 * _EDGE_PIECES):
            ahead = [word for word in lead if word.end <= window[0].start]
            behind = [word for word in tail if word.start >= window[-1].end]
            yield self._labels([*ahead, *window, *behind], before)[len(ahead) : len(ahead) + len(window)]
            stretch = stretch[len(window) :]

    def _labels(self, read: Sequence[Word], before: Before) -> Logits:
        given = self._encoder.message(read, before)
        return self._run(given)[0][given.places]

    def _run(self, given: Input) -> tuple[Logits, Logits]:
        let_others_pass()
        inputs = {"pieces": np.array([given.pieces], np.int64), "parts": np.array([given.parts], np.int64)}
        labels, relations = self._session.run(None, inputs)
        return labels[0], relations[0]


def shared_reader() -> Reader:
    """The process's one reader, loaded when it is first needed."""
    with _loading:
        return _load()


@cache
def _load() -> Reader:
    return Reader()


def _cuts(text: str, read: Sequence[Word], chances: Logits) -> Iterator[int]:
    """The number of each word that starts a statement."""
    yield 0
    opened = read[0].start
    for number, (last, word) in enumerate(pairwise(read), 1):
        mark, length = text[last.end - 1], word.start - opened
        if mark in ".!?。！？" or "\n" in text[last.end : word.start]:
            needed = _AFTER_SENTENCE if length < _LONG_STATEMENT else 0
        else:
            needed = _AFTER_WORD if mark.isalnum() else _AFTER_PAUSE
        commands = needed <= _AFTER_SENTENCE and _REMEMBER.match(text, word.start)
        if chances[number] >= needed or commands or length > _LONGEST_STATEMENT:
            opened = word.start
            yield number


def _statement(text: str, read: Sequence[Word], logits: Logits) -> Statement:
    marks = _sigmoid(logits[:, len(Kind) :])
    means = marks.mean(axis=0)
    topical = marks[:, Mark.TOPIC]
    least = min(_TOPIC_FROM, max(_FAINT_TOPIC_FROM, topical.max()))
    marked = [
        text[word.start : word.end] for word, chance in zip(read, topical, strict=True) if chance >= least
    ]
    return Statement(
        text=text[read[0].start : read[-1].end],
        start=read[0].start,
        end=read[-1].end,
        chances=dict(zip(Kind, _softmax(logits[:, : len(Kind)].mean(axis=0)).tolist(), strict=True)),
        topic=tuple(dict.fromkeys(word for word in words(" ".join(marked)) if word not in STOP_WORDS))[:3],
        asked=bool(means[Mark.ASKED] >= 0.5 or _REMEMBER.match(text, read[0].start)),
        leans=bool(means[Mark.LEANS] >= 0.5),
        foreign=bool(means[Mark.FOREIGN] >= _FOREIGN_FROM),
    )


def _sigmoid(logits: Logits) -> Logits:
    return ((1 + np.tanh(logits / 2)) / 2).astype(np.float32)


def _softmax(logits: Logits) -> Logits:
    raised = np.exp(logits - logits.max())
    return raised / raised.sum()
