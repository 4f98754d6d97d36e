"""What a piece of plain text is about: its ideas and its typed values."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from bide.memory.embedded.english import cues, grammar, vocabulary
from bide.memory.embedded.spelling import DAY, HANDLE, NUMBER
from bide.memory.words import STOP_WORDS, stem, words

COLOUR, FREQUENCY, DAYTIME, SEASON = "%", "~", "^", "*"
VALUE_KINDS = (NUMBER, DAY, HANDLE, COLOUR, FREQUENCY, DAYTIME, SEASON)
GENERAL_WEIGHT = 0.25

_VALUE = re.compile(rf"[{DAY}{HANDLE}{NUMBER}][a-z0-9_]+|\b[ap]m_")


@dataclass(frozen=True, slots=True)
class Topic:
    spellings: dict[str, str]
    """Each idea in order, with the word that gave it. An idea is a stem that its near synonyms share."""
    values: frozenset[str]
    """Each starts with the mark of its kind."""

    @property
    def ideas(self) -> frozenset[str]:
        return frozenset(self.spellings)

    @property
    def specific(self) -> frozenset[str]:
        return self.ideas - _general()

    def of_kind(self, kind: str) -> frozenset[str]:
        return frozenset(value for value in self.values if value[0] == kind)


def joined(topics: Sequence[Topic]) -> Topic:
    spellings = {one: word for topic in topics for one, word in topic.spellings.items()}
    return Topic(spellings, frozenset(value for topic in topics for value in topic.values))


def topic_of(plain: str) -> Topic:
    values = {FREQUENCY + found if found.endswith("m_") else found for found in _VALUE.findall(plain)}
    spellings: dict[str, str] = {}
    for word in words(_VALUE.sub(" ", plain)):
        if word in vocabulary.COLOURS:
            values.add(COLOUR + word)
        elif word in vocabulary.FREQUENCIES:
            values.add(FREQUENCY + word)
        elif word.removesuffix("s") in vocabulary.DAYTIMES:
            values.add(DAYTIME + word.removesuffix("s"))
        elif word in vocabulary.SEASONS:
            values.add(SEASON + word)
        elif word not in _empty():
            spellings.setdefault(idea(word), word)
    return Topic(spellings, frozenset(values))


def idea(word: str) -> str:
    root = stem(word)
    return _synonyms().get(root, root)


def weight(ideas: Iterable[str]) -> float:
    general = _general()
    return sum(GENERAL_WEIGHT if one in general else 1.0 for one in ideas)


def share(ideas: Collection[str], found_in: Collection[str]) -> float:
    """How much of `ideas`, by weight, is among the others. Nothing of nothing."""
    return weight(one for one in ideas if one in found_in) / weight(ideas) if ideas else 0.0


@cache
def ideas_of(listed: frozenset[str]) -> frozenset[str]:
    return frozenset(map(idea, listed))


@cache
def _general() -> frozenset[str]:
    return ideas_of(vocabulary.GENERAL)


@cache
def _synonyms() -> dict[str, str]:
    lines = [line.split() for line in vocabulary.SYNONYMS.strip().splitlines()]
    return {stem(word): stem(line[0]) for line in lines for word in line}


@cache
def _empty() -> frozenset[str]:
    cue_words = [word + ending for word in cues.CUE_WORDS.split() for ending in ("", "d", "ed", "ing")]
    return (
        STOP_WORDS
        | vocabulary.EMPTY
        | (grammar.FOREIGN_FUNCTION_WORDS - grammar.ALSO_ENGLISH)
        | frozenset(cue_words)
    )
