"""How well each entry matches a query on its own: BM25 for the words, and the cosine for the meaning."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bide.memory.recall.index import Index, Scores, Slots
from bide.memory.recall.query import Query
from bide.text.words import terms

# Distance is in tokens, not turns: five short messages in a row are as close as the parts of one long one.
_TOKENS_AN_HOUR = 30
_LONGEST_TURN = 80
_PASSAGE = 75
_FAR = 10_000.0

_SATURATION = 1.2
_RELATED_SHARE = 0.6
_ASIDE_SHARE = 0.6
_MOST_TERMS = 24
_TERMS_THAT_COVER = 4

# The words on the left of a line are also found by those on either side of it.
_RELATED = """
    live home address reside: moved apartment flat house based relocated
    job work career profession occupation employer: employed hired company office
    kid child: son daughter baby toddler
    parent: mom dad mother father
    mom mother mama:
    dad father papa:
    sibling: brother sister
    grandma grandmother granny:
    grandpa grandfather:
    family relative: mom dad mother father brother sister son daughter wife husband aunt uncle cousin
    partner spouse married: wife husband boyfriend girlfriend fiance wedding
    friend buddy pal:
    pet animal: dog cat puppy kitten rabbit hamster parrot turtle snake horse
    dog puppy pup:
    cat kitten kitty:
    car vehicle: drive truck van
    bike bicycle cycling:
    commute: bus tram train subway bike cycle
    like love enjoy prefer favorite preference: fan adore
    dislike hate:
    eat food meal dinner lunch recipe restaurant diet: vegetarian vegan allergic cook dish
    drink beverage: tea coffee wine beer juice
    medication medicine meds pill drug: mg dose prescription tablet
    allergy allergic: intolerant
    health ill sick: doctor hospital pain injury surgery diagnosed
    exercise workout fitness: gym run yoga swim
    sport: football soccer basketball tennis baseball golf swim ski surf
    music song: band album concert jazz rock
    instrument: guitar piano violin cello drums
    movie film: cinema watch
    book novel: read author
    travel trip vacation holiday visit: flight abroad
    study school college university education: degree class course major
    todo task chore errand: need remind
    buy purchase: order
    age old birthday: born
    phone mobile:
    recommend suggest advice advise suggestion recommendation: try should
"""


class Conversation:
    """A line of turns. An entry that no turn stated stands alone on it, far from all others."""

    def __init__(self, columns: NDArray[Any]) -> None:
        order = np.lexsort((columns["position"], columns["at"], ~columns["placed"]))
        placed, position, at = (columns[name][order] for name in ("placed", "position", "at"))
        opens = np.ones(len(order), bool)
        opens[1:] = (position[1:] != position[:-1]) | ~placed[1:]
        starts = np.flatnonzero(opens)
        self.turn_of: Slots = np.empty(len(order), np.intp)
        self.turn_of[order] = np.cumsum(opens) - 1
        self.turns = len(starts)
        length = np.minimum(self.total(columns["tokens"]), _LONGEST_TURN)
        pause = np.minimum(np.diff(at[starts]) * (_TOKENS_AN_HOUR / 3600), _FAR).round()
        steps = np.where(placed[starts[1:]], pause + (length[1:] + length[:-1]) / 2, _FAR)
        self._place: Scores = np.concatenate([[0.0], np.cumsum(steps)])
        self._first = np.searchsorted(self._place, self._place - _PASSAGE)
        self._last = np.searchsorted(self._place, self._place + _PASSAGE, side="right")

    def total(self, values: Scores, entries: Slots | slice = slice(None)) -> Scores:
        """For each turn, the sum of its entries' values."""
        return np.bincount(self.turn_of[entries], values, self.turns).astype(np.float64, copy=False)

    def passage_total(self, values: Scores, entries: Slots | slice = slice(None)) -> Scores:
        """For each turn, the sum over it and the few turns around it."""
        running = np.concatenate([[0.0], np.cumsum(self.total(values, entries))])
        return running[self._last] - running[self._first]

    def best_around(self, values: Scores, loss: float) -> Scores:
        """For each entry, the best value of any entry, less `loss` for each token between the two."""
        best = np.full(self.turns, -np.inf)
        np.maximum.at(best, self.turn_of, values)
        slope = self._place * loss
        behind = np.maximum.accumulate(best + slope) - slope
        ahead = np.maximum.accumulate((best - slope)[::-1])[::-1] + slope
        return np.maximum(behind, ahead)[self.turn_of]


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
            word = query.spelling.get(term, term)
            for entry in held[wanted[held] & (counts >= 1)].tolist():
                found.setdefault(entry, []).append(word)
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
    """The slots `among` those that hold most of the query's subject, and then the newest."""
    if not among.any():
        return np.flatnonzero(among)
    scores = np.zeros(len(among))
    for term in sorted(query.topics)[: 2 * _MOST_TERMS]:
        held, counts = _holding_or_related(index, term)
        scores[held] += _rarity(len(held), len(index)) * np.minimum(counts, 1)
    found = np.flatnonzero((scores > 0) & among)
    if len(found) < limit:
        others = np.flatnonzero((scores == 0) & among & (index.columns["row"] >= 0))
        if len(others) > limit:
            others = others[np.argpartition(-index.columns["at"][others], limit)[:limit]]
        found = np.concatenate([found, others])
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


def related(term: str) -> frozenset[str]:
    return _table().get(term, frozenset())


@cache
def _table() -> dict[str, frozenset[str]]:
    table: dict[str, frozenset[str]] = {}
    for line in _RELATED.strip().splitlines():
        for term in terms(line.partition(":")[0]):
            table[term] = table.get(term, frozenset()).union(terms(line)) - {term}
    return table
