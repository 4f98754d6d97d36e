"""How well each entry matches a query on its own: BM25 for the words, and the cosine for the meaning."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bide.memory.recall.conversation import Conversation
from bide.memory.recall.index import Index, Scores, Slots
from bide.memory.recall.query import Query

_SATURATION = 1.2
_MOST_TERMS = 24
_TERMS_THAT_COVER = 4


class Match:
    """Arrays with a value for each of `slots`. Other entries have no part in any of them."""

    def __init__(self, index: Index, slots: Slots, query: Query) -> None:
        self.columns: NDArray[Any] = index.columns.take(slots)
        self._holders = _rarest_terms(index, slots, query)
        self.rarity = {term: _rarity(len(held), len(slots)) for term, (held, _) in self._holders.items()}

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
        # Where there is no cosine, the one that such a share of words usually comes with keeps the entry level.
        self.meaning: Scores = np.where(self.coverage > 0, 0.2 + 0.45 * self.coverage, 0.05)
        if query.vector is not None:
            cosines = index.vectors.cosines(query.vector)[self.columns["row"]]
            self.meaning = np.where(self.embedded, cosines, self.meaning)

    def passages(self, conversation: Conversation) -> Scores:
        """Like `words`, for each entry together with the turns around it."""
        damping = _damping(conversation.passage_total(self.columns["terms"]), 0.75)
        scores = np.zeros(conversation.turns)
        for held, counts in self._holders.values():
            around = conversation.passage_total(counts, held)
            scores += _rarity(int(np.count_nonzero(around)), len(around)) * around / (around + damping)
        return (scores / (scores.max() or 1))[conversation.turn_of]


def _rarest_terms(index: Index, slots: Slots, query: Query) -> dict[str, tuple[Slots, Scores]]:
    """For each term that occurs, where in `slots` it does and how often."""
    place = np.full(len(index.columns), -1, np.intp)
    place[slots] = np.arange(len(slots))
    found: dict[str, tuple[Slots, Scores]] = {}
    for term in query.terms:
        held, counts = index.holding(term)
        if (seen := place[held] >= 0).any():
            found[term] = place[held[seen]], counts[seen]
    return dict(sorted(found.items(), key=lambda pair: len(pair[1][0]))[:_MOST_TERMS])


def _rarity(holders: int, among: int) -> float:
    return math.log(1 + (among - holders + 0.5) / (holders + 0.5))


def _damping(lengths: Scores, strength: float) -> Scores:
    return _SATURATION * (1 - strength + strength * lengths / (lengths.mean() or 1))
