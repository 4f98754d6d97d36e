"""How well each entry matches a query on its own: BM25 for the words, and the cosine for the meaning."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bide.memory.recall.conversation import Conversation
from bide.memory.recall.index import Index, Scores, Slots
from bide.memory.recall.query import Query
from bide.memory.recall.related import related

_SATURATION = 1.2
_RELATED_SHARE = 0.6
_ASIDE_SHARE = 0.6
_MOST_TERMS = 24
_TERMS_THAT_COVER = 4


class Match:
    """Arrays with a value for each of `slots`. Other entries have no part in any of them."""

    def __init__(self, index: Index, slots: Slots, query: Query) -> None:
        self.columns: NDArray[Any] = index.columns.take(slots)
        self._holders = _rarest_terms(index, slots, query)
        self._shares = {term: 1 if term in query.topics else _ASIDE_SHARE for term in self._holders}
        self.rarity = {
            term: self._shares[term] * _rarity(len(held), len(slots))
            for term, (held, _) in self._holders.items()
        }

        self.words: Scores = np.zeros(len(slots))
        """0 to 1, where 1 is the best match that there is."""
        self.coverage: Scores = np.zeros(len(slots))
        """0 to 1: how much of the query's subject the entry names."""
        damping = _damping(self.columns["terms"], 0.3)
        for term, (held, counts) in self._holders.items():
            self.words[held] += self.rarity[term] * counts / (counts + damping[held])
            if term in query.topics:
                self.coverage[held] += self.rarity[term] * np.minimum(counts, 1)
        self.words /= self.words.max() or 1
        unheard = _rarity(1, len(slots))
        wanted = sorted(self.rarity.get(term, unheard) for term in query.topics)[-_TERMS_THAT_COVER:]
        self.coverage = np.minimum(self.coverage / (sum(wanted) or 1), 1)

        self.embedded: NDArray[np.bool_] = (self.columns["row"] >= 0) & (query.vector is not None)
        # An entry without a vector gets the cosine that usually comes with its share of the words.
        self.meaning: Scores = np.where(self.coverage > 0, 0.2 + 0.45 * self.coverage, 0.05)
        if query.vector is not None:
            cosines = index.vectors.cosines(query.vector, self.columns["row"])
            self.meaning = np.where(self.embedded, cosines, self.meaning)

    def holds(self, term: str | None) -> NDArray[np.bool_]:
        """Whether each entry has that term of the query, or a related one."""
        found = np.zeros(len(self.words), bool)
        if term in self._holders:
            found[self._holders[term][0]] = True
        return found

    def words_of(self, entries: list[int], query: Query) -> dict[int, list[str]]:
        """The query's words that each of those entries holds in its own text, the rarest first."""
        wanted = np.zeros(len(self.words), bool)
        wanted[entries] = True
        found: dict[int, list[str]] = {}
        for term, (held, counts) in self._holders.items():
            for entry in held[wanted[held] & (counts >= 1)].tolist():
                found.setdefault(entry, []).append(query.spelling.get(term, term))
        return found

    def passages(self, conversation: Conversation) -> Scores:
        """Like `words`, for each entry together with the turns around it."""
        damping = _damping(conversation.passage_total(self.columns["terms"]), 0.75)
        scores = np.zeros(conversation.turns)
        for term, (held, counts) in self._holders.items():
            around = conversation.passage_total(counts, held)
            rarity = self._shares[term] * _rarity(int(np.count_nonzero(around)), len(around))
            scores += rarity * around / (around + damping)
        return (scores / (scores.max() or 1))[conversation.turn_of]


def best_by_words(index: Index, among: NDArray[np.bool_], query: Query, limit: int) -> Slots:
    """The slots `among` those that hold most of the query's subject. It looks at the matches alone."""
    scores = np.zeros(len(among))
    for term in sorted(query.topics)[: 2 * _MOST_TERMS]:
        held, counts = _holding_or_related(index, term)
        scores[held] += _rarity(len(held), len(index)) * np.minimum(counts, 1)
    found = np.flatnonzero((scores > 0) & among)
    return found[np.lexsort((-index.columns["at"][found], -scores[found]))[:limit]]


def _rarest_terms(index: Index, slots: Slots, query: Query) -> dict[str, tuple[Slots, Scores]]:
    """For each term that occurs, where in `slots` it does and how often."""
    place = np.full(len(index.columns), -1, np.intp)
    place[slots] = np.arange(len(slots))
    found: dict[str, tuple[Slots, Scores]] = {}
    for term in query.terms:
        held, counts = _holding_or_related(index, term)
        if (seen := place[held] >= 0).any():
            found[term] = place[held[seen]], counts[seen]
    return dict(sorted(found.items(), key=lambda pair: len(pair[1][0]))[:_MOST_TERMS])


def _holding_or_related(index: Index, term: str) -> tuple[Slots, Scores]:
    if not (others := related(term)):
        return index.holding(term)
    counts = np.zeros(len(index.columns))
    for other in others:
        counts[index.holding(other)[0]] = _RELATED_SHARE
    held, exact = index.holding(term)
    counts[held] += exact
    held = np.flatnonzero(counts)
    return held, counts[held]


def _rarity(holders: int, among: int) -> float:
    return math.log(1 + (among - holders + 0.5) / (holders + 0.5))


def _damping(lengths: Scores, strength: float) -> Scores:
    return _SATURATION * (1 - strength + strength * lengths / (lengths.mean() or 1))
