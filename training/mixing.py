"""Makes one epoch's examples: the written ones, varied as people type, and crossed with each other."""

import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random

import numpy as np

from bide.memory.embedded.encoding import Before, Kind, Relation
from bide.memory.embedder import Embedder
from bide.memory.words import terms
from training.examples import Message, Pair, Passage, text_of

_BRIEF = {Kind.ASK, Kind.TALK, Kind.PASSING}
_NO_NOTE = {Kind.ASK, Kind.TALK, Kind.QUOTED, Kind.KEEP, Kind.PRIVATE}
_POINTING = {Kind.QUOTED, Kind.KEEP, Kind.PRIVATE}
_SINGLE = {Kind.HOME, Kind.EMPLOYER, Kind.JOB, Kind.NAME, Kind.STYLE}
_REPLIES = ["Noted.", "Got it.", "I see.", "Okay.", "Done.", "Understood.", "Sure."]


class Mixer:
    def __init__(self, messages: list[Message], pairs: list[Pair], chance: Random) -> None:
        self._messages, self._pairs, self._chance = messages, pairs, chance
        self._openings = [m for m in messages if m.before is None and _is_closed(m)]
        self._plain = [m for m in self._openings if not _kinds(m.passages) & _POINTING]
        tagged = [p for m in messages for p in m.passages] + [p for pair in pairs for p in pair.statement]
        self._statements = [p for p in tagged if p.tagged and not p.leans and not p.kinds & _POINTING]
        self._vectors = Embedder().embed([p.text for p in self._statements])

    def epoch(self) -> Iterator[Message | Pair]:
        chance = self._chance
        alone = [Message(pair.statement) for pair in self._pairs if pair.statement[0].tagged]
        alone = [message for message in alone if not message.passages[0].leans]
        for message in self._messages + chance.sample(alone, len(alone) // 6) + [*self._joined(400)]:
            yield replace(message, passages=self._typed(message.passages), before=self._before(message))
        for pair in self._pairs:
            if pair.note[0].tagged or chance.random() < 0.6:
                yield replace(pair, statement=self._typed(pair.statement), note=self._typed(pair.note))
        yield from self._crossed(2200)

    def _before(self, message: Message) -> Before:
        """Most real messages follow one about something else."""
        if message.before or self._chance.random() < 0.6:
            return message.before or Before()
        other = self._chance.choice(self._openings)
        reply = other.reply or self._chance.choice([*_REPLIES, "", ""])
        return Before(text_of(other.passages), reply, Kind.QUOTED in _kinds(other.passages))

    def _joined(self, count: int) -> Iterator[Message]:
        for _ in range(count):
            first, second = (m.passages for m in self._chance.sample(self._plain, 2))
            gap = self._chance.choice([". ", ". ", "\n", ". also ", ", and "])
            last = first[-1].starred.rstrip()
            yield Message(
                (
                    *first[:-1],
                    replace(first[-1], starred=last + (gap if last[-1].isalnum() else " ")),
                    *second,
                )
            )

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
        elif roll < 0.3 and re.search(r"[\w*]$", texts[-1]) and Kind.ASK not in passages[-1].kinds:
            texts[-1] += "."
        return tuple(replace(passage, starred=text) for passage, text in zip(passages, texts, strict=True))


def _kinds(passages: tuple[Passage, ...]) -> set[Kind]:
    return {kind for passage in passages for kind in passage.kinds}


def _is_closed(message: Message) -> bool:
    """Whether anything may follow it. A question of the presence, or a game, would colour what does."""
    opens = re.search(
        r"role.?play|pretend|game|story|in character|you are|you're", text_of(message.passages), re.I
    )
    return message.passages[0].tagged and "?" not in message.reply and not opens


def _may_clash(one: Passage, other: Passage) -> bool:
    topics = [set(terms(" ".join(passage.starred.split("*")[1::2]))) for passage in (one, other)]
    shared = topics[0] & set(terms(other.text)) or topics[1] & set(terms(one.text))
    return bool(one.kinds & other.kinds & _SINGLE or shared)
