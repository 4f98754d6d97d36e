"""Recognising a note's value in other text, so that it can be retired or forgotten there too."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from bide.memory.notes import Note
from bide.memory.substance import topical
from bide.memory.words import STOP_WORDS, sentences, stem, terms, words

Phrase = tuple[str, ...]

_MONTHS = "january february march april may june july august september october november december"
_TIME_LIST = """
    monday tuesday wednesday thursday friday saturday sunday today tonight tomorrow yesterday ago daily weekly
    morning afternoon evening night day week weekend month year every last next recently currently usually
    often twice anymore longer
"""
_ADDED_DATE = re.compile(r"\((?=[^()]{0,60}\b[12]\d{3}\b)[^()]{0,80}\)")
_YEAR_OF_A_DATE = re.compile(rf"(?i)\b((?:{_MONTHS.replace(' ', '|')})(?: \d\d?)?),? [12]\d{{3}}\b")
_SUBJECTS = frozenset(["i", "we", "he", "she", "they"])
_LONGEST_PHRASE = 3
_MOST_PHRASES = 50


@dataclass(frozen=True, slots=True)
class Value:
    wording: Phrase
    """Every word of the note, in order."""
    topics: frozenset[str]
    """The terms that say what it is about."""
    names: frozenset[Phrase]
    """Names and longer numbers, which mean the same wherever they stand."""
    objects: frozenset[Phrase]
    """Ordinary words that its sentences end on, and small numbers: "peanuts", "42"."""

    @classmethod
    def of(cls, note: Note) -> "Value":
        content = undated(note.content)
        times = frozenset(terms(_TIME_LIST))
        subject = frozenset(terms(note.key.partition(":")[0])) if ":" in note.key else frozenset[str]()
        names, objects = set[Phrase](), set[Phrase]()
        for sentence in sentences(content)[:_MOST_PHRASES]:
            for phrase in _marked(sentence, times):
                if not subject.issuperset(phrase):
                    (names if _is_distinct(phrase) else objects).add(phrase)
            objects.add(_ending(sentence, times))
        objects = {phrase for phrase in objects - names if len("".join(phrase)) > 1}
        return cls(
            tuple(words(content)), frozenset(topical(content)) - times, frozenset(names), frozenset(objects)
        )

    def is_quoted_in(self, text: str) -> bool:
        said = tuple(words(text))
        return bool(said) and (
            said == self.wording or (len(self.wording) > 2 and contains(said, self.wording))
        )

    def is_restated_in(self, said: Sequence[str]) -> bool:
        """`said` holds terms, as do the phrases."""
        shared = self.topics.intersection(said)
        return len(shared) > 1 and len(shared) >= 0.75 * len(self.topics)

    def phrases_in(self, said: Sequence[str]) -> list[Phrase]:
        return [phrase for phrase in self.names | self.objects if contains(said, phrase)]


def undated(content: str) -> str:
    """A note's words without the dates and years that memory added to them."""
    return _YEAR_OF_A_DATE.sub(r"\1", _ADDED_DATE.sub(" ", content))


def contains(said: Sequence[str], phrase: Phrase) -> bool:
    return phrase[0] in said and f" {' '.join(phrase)} " in f" {' '.join(said)} "


def _marked(sentence: str, times: frozenset[str]) -> Iterator[Phrase]:
    """Each run of capitalised words, and each word with a digit or an @ in it."""
    run: list[str] = []
    for n, token in enumerate([*sentence.split(), ""]):
        bare = token.lstrip("\"'(“‘[")
        said = [term for term in terms(bare) if term not in times]
        coded = "@" in bare or any(map(str.isdigit, bare))
        named = n > 0 and bare[:1].isupper() and bool(said) and not coded
        if named:
            run += said
        if run and not (named and bare[-1].isalnum()):
            yield tuple(run)
            run = []
        if coded and said:
            yield tuple(said)


def _is_distinct(phrase: Phrase) -> bool:
    joined = "".join(phrase)
    is_ordinary = joined in terms(_MONTHS) or re.fullmatch(r"\d\d?(?:st|nd|rd|th|am|pm)?|\d+00", joined)
    return len(joined) > 2 and not is_ordinary


def _ending(sentence: str, times: frozenset[str]) -> Phrase:
    """The last run of topical words, without a verb that opens it."""
    ending: list[str] = []
    previous = ""
    for telling, group in groupby(words(sentence), lambda w: bool(topical(w)) and stem(w) not in times):
        run = list(group)
        if telling:
            ending = run[1:] if previous in _SUBJECTS and len(run) > 1 else run
        previous = run[-1]
    return tuple(stem(word) for word in ending[-_LONGEST_PHRASE:] if word not in STOP_WORDS)
