"""Makes one epoch's examples: the written ones, varied as people type, and crossed with each other."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from random import Random

import numpy as np

from bide.memory.embedded.encoding import Kind, Relation
from bide.memory.embedded.reader import LASTING
from bide.memory.embedder import Vectors, shared_embedder
from bide.text.words import terms
from training.examples import POINTING, Message, Pair, Passage
from training.recombining import Recombiner

_BRIEF = {Kind.ASK, Kind.TALK, Kind.PASSING}
_NO_NOTE = {Kind.ASK, Kind.TALK, Kind.QUOTED, Kind.KEEP, Kind.PRIVATE}
_SINGLE = {Kind.HOME, Kind.EMPLOYER, Kind.JOB, Kind.NAME, Kind.STYLE}
_NUMBER_GIVEN = re.compile(r"\D+ (?:is|are) \D*(\d+)\D*")
_APOSTROPHE = re.compile(
    r"(?i)\b(i(?=m\b|ve\b)|(?:do|does|did|is|ca|wo|have)n(?=t\b)|(?:that|what|she)(?=s\b))"
)


class Mixer:
    def __init__(self, messages: list[Message], pairs: list[Pair], chance: Random) -> None:
        self._messages, self._pairs, self._chance = messages, pairs, chance
        tagged = [p for m in messages for p in m.passages] + [p for pair in pairs for p in pair.statement]
        self._statements = [p for p in tagged if p.tagged and not p.leans and not p.kinds & POINTING]
        self._vectors = np.array([_vector(p.text) for p in self._statements])
        self._recombiner = Recombiner(messages, self._statements, chance)

    def epoch(self) -> Iterator[Message | Pair]:
        chance = self._chance
        alone = [Message(pair.statement) for pair in self._pairs if pair.statement[0].tagged]
        alone = [message for message in alone if not message.passages[0].leans]
        for message in (*self._messages, *chance.sample(alone, len(alone) // 12), *self._recombiner.epoch()):
            before = message.before or (self._recombiner.unrelated() if chance.random() < 0.35 else None)
            yield replace(message, passages=self._typed(message.passages), before=before)
        for pair in (*self._pairs, *self._renumbered(250), *self._moved(120)):
            if pair.note[0].tagged or chance.random() < 0.4:
                yield replace(pair, statement=self._typed(pair.statement), note=self._typed(pair.note))
        yield from self._crossed(2000)

    def _renumbered(self, count: int) -> Iterator[Pair]:
        """The plainest change: "my locker is 318", and then the same words with another number."""
        given = [(p, found[1]) for p in self._statements if (found := _NUMBER_GIVEN.fullmatch(p.text))]
        for note, number in self._chance.sample([one for one in given if one[0].kinds <= LASTING], count):
            other = str(int(number) + self._chance.randint(1, max(2, int(number) // 2)))
            changed = replace(note, starred=note.starred.replace(number, other))
            yield Pair((changed,), (note,), frozenset({Relation.REPLACES}))

    def _moved(self, count: int) -> Iterator[Pair]:
        """Two of the owner's own homes, from different lives."""
        homes = [p for p in self._statements if p.kinds == {Kind.HOME} and "*" not in p.starred]
        for _ in range(count):
            old, new = self._chance.sample(homes, 2)
            if set(terms(old.text)) & set(terms(new.text)) <= {"live", "move"}:
                yield Pair((new,), (old,), frozenset({Relation.REPLACES}))

    def _crossed(self, count: int) -> Iterator[Pair]:
        """A statement beside a note from elsewhere that a search would bring, and that it leaves alone."""
        for row in self._chance.sample(range(len(self._statements)), count):
            statement, nearness = self._statements[row], self._vectors @ self._vectors[row]
            limit = 0.6 if statement.kinds & _BRIEF else 0.5
            for near in np.argsort(-nearness)[self._chance.randint(1, 30) : 400]:
                note = self._statements[near]
                if nearness[near] < limit and not (note.kinds & _NO_NOTE or _may_clash(statement, note)):
                    yield Pair((statement,), (note,), frozenset({Relation.UNRELATED}))
                    break

    def _typed(self, passages: tuple[Passage, ...]) -> tuple[Passage, ...]:
        """Punctuation must not give the label away, since some people type none and others all."""
        roll, texts = self._chance.random(), [passage.starred for passage in passages]
        if roll < 0.15:
            texts = [re.sub(r"['’]|[.!?]+\s*$", "", text) + " " for text in texts]
        elif roll < 0.35:
            texts = [_APOSTROPHE.sub(r"\1'", text) for text in texts]
            texts[-1] += "." * bool(re.search(r"[\w*]$", texts[-1]) and Kind.ASK not in passages[-1].kinds)
        return tuple(replace(passage, starred=text) for passage, text in zip(passages, texts, strict=True))


@cache
def _vector(text: str) -> Vectors:
    embedder = shared_embedder()
    assert embedder, "Training needs MiniLM, which could not be downloaded."
    return embedder.embed([text])[0]


def _may_clash(one: Passage, other: Passage) -> bool:
    topics = [set(terms(" ".join(passage.starred.split("*")[1::2]))) for passage in (one, other)]
    shared = topics[0] & set(terms(other.text)) or topics[1] & set(terms(one.text))
    return bool(one.kinds & other.kinds & _SINGLE or shared)
