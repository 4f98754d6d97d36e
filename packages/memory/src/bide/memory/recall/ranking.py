"""Which entries bear on a query, and in what order.

Two numbers are kept apart. The score orders entries against each other, so something always has the best.
The evidence is absolute, and decides whether an entry is relevant at all.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bide.memory.notes import Tier
from bide.memory.recall.index import Entry, Index, Scores, Slots
from bide.memory.recall.matching import Conversation, Match
from bide.memory.recall.query import Query
from bide.text.words import terms

Mask = NDArray[np.bool_]

_DAY = 86_400

# A point of score multiplies the odds that an entry is the one wanted by about e.
_WORDS = 1.6
_MEANING = 5.6
_PASSAGE = 1.7
_NEIGHBOUR, _NEIGHBOUR_LOSS = 0.25, 1 / 100
_SITTING, _SITTING_LOSS = 0.6, 1 / 600
_SPEAKER = 2.5
_PERIOD = 4.3
_SUBSTANCE = 1.4
_TELLS_WHEN = 2.0
_OWNER = 1.0
_OF_SELF = 1.0
_RECENCY, _RECENCY_DAYS = 0.2, 30

# Evidence is on the scale of a cosine.
_COVERAGE = 0.35
_NAMED = 0.15
_ENOUGH, _CHANCE = 0.23, 0.012
_CERTAIN = 0.5
_SHARE_OF_BEST = 0.6
_WEAKEST = 0.18
_EVIDENCE_LOSS, _LEANING_LOSS = 1 / 400, 1 / 100
_LONG_SHOTS = 0.2
_CLOSE = 0.3

_RIVALS, _SAME_SUBJECT = 5, 0.7

FOLLOWS = "was said later of a note that is given"
_PRECEDES = "is an earlier note that a match refers to"
_MOST_EARLIER = 3


class Hit(NamedTuple):
    entry: Entry
    words: Sequence[str] = ()
    """Those of the query that it holds, the rarest first."""
    evidence: float = 0
    """How clearly it matches in itself, on the scale of a cosine."""
    close: bool = False
    """In meaning."""
    by_speaker: bool = False
    in_period: bool = False
    beside_match: bool = False
    cause: str = ""
    """Why it is given, if not for matching the query: the rest of a sentence that starts with "It"."""


@dataclass(frozen=True, slots=True)
class Ranking:
    hits: list[Hit]
    rarity: Mapping[str, float]
    """The weight of each term of the query that some entry holds."""
    sequels: Mapping[str, Sequence[Entry]] = field(default_factory=dict[str, Sequence[Entry]])
    """By an entry's id, the later notes that it must not be given without."""
    meaning: Scores = field(default_factory=lambda: np.zeros(0))
    """By slot, the cosine of each entry with the query, or -1 if it was not searched."""


def rank(index: Index, slots: Slots, query: Query, now: datetime, limit: int) -> Ranking:
    """The relevant entries among `slots`, the best first. The caller holds the index's lock."""
    match = Match(index, slots, query)
    columns, conversation = match.columns, Conversation(match.columns)
    speaker, period = _by_speaker(index, slots, query), _in_period(index, slots, query)
    # An earlier asking of the same question is the closest match there can be, and no answer.
    answers = np.where(columns["asks"], 0.5, 1.0)

    direct = answers * (_WORDS * match.words + _MEANING * match.meaning)
    own = direct + _SPEAKER * speaker + _PERIOD * period + _standing(match, query, now)
    score = (
        own
        + _PASSAGE * match.passages(conversation)
        + _NEIGHBOUR * conversation.best_around(direct, _NEIGHBOUR_LOSS)
        + _SITTING * conversation.best_around(direct, _SITTING_LOSS)
    )

    evidence = answers * (match.meaning + _COVERAGE * match.coverage)
    named = _NAMED * (speaker + period)
    if query.broad:
        own = score = own + 2 * (columns["weight"] + columns["fact"])
        alone = relevant = _all_asked_for(match, query, speaker, period)
    else:
        alone, relevant = _relevant(evidence, named, score, columns, conversation)
        relevant = relevant | (match.holds(query.stance) & columns["fact"])

    order = _best_first(index, slots, score, np.flatnonzero(relevant), limit)
    if alone.any():
        (first,) = _best_first(index, slots, own, np.flatnonzero(alone), 1)
        order = [first, *(n for n in order if n != first)]
    _newer_rival_first(index, match, order)
    close = match.embedded & (match.meaning >= _CLOSE)
    causes = np.stack([close, speaker == 1, period > 0.25, ~alone & (match.words == 0)], axis=1)[order]
    said = match.words_of(order, query)
    found = zip(
        order, slots[order].tolist(), (evidence + named)[order].tolist(), causes.tolist(), strict=True
    )
    hits = [Hit(index.entries[slot], said.get(n, []), clear, *holding) for n, slot, clear, holding in found]
    meaning = np.full(len(index.columns), -1.0)
    meaning[slots] = match.meaning
    return Ranking(hits, match.rarity, meaning=meaning)


def nearest(index: Index, slots: Slots, query: Query, limit: int) -> list[Entry]:
    """By words and meaning alone. The caller holds the index's lock."""
    match = Match(index, slots, query)
    score = _WORDS * match.words + _MEANING * match.meaning
    found = np.flatnonzero(match.embedded | (match.words > 0))
    return [index.entries[int(slots[n])] for n in _best_first(index, slots, score, found, limit)]


def _relevant(
    evidence: Scores, named: Scores, score: Scores, columns: NDArray[Any], conversation: Conversation
) -> tuple[Mask, Mask]:
    """Those that are relevant in themselves, and those together with what the talk around them adds."""
    # An earlier asking of the same question must not set the standard that its answer has to meet.
    best = float((evidence + named).max(initial=0, where=~columns["asks"]))
    # The more entries there are, the closer one of them comes by chance.
    enough = _ENOUGH + _CHANCE * math.log(len(evidence))
    least = max(enough, _SHARE_OF_BEST * min(best, 0.7))
    alone = evidence + named >= least
    says_something = columns["substance"] > 0
    follows = columns["leans"] & says_something & (conversation.best_around(evidence, _LEANING_LOSS) >= least)
    # In a large memory the best match is often not the answer, so a clear query gets some long shots too.
    long_shots = int(_LONG_SHOTS * (len(evidence) - 20) * np.interp(best, [enough, _CERTAIN], [0, 1]))
    if long_shots <= 0:
        return alone, alone | follows
    plausible = says_something & (conversation.best_around(evidence, _EVIDENCE_LOSS) + named >= _WEAKEST)
    return alone, alone | follows | (plausible & (score >= np.partition(score, -long_shots)[-long_shots]))


def _best_first(index: Index, slots: Slots, score: Scores, among: Slots, limit: int) -> list[int]:
    """Ties go to the newer entry, so that the order in which entries were put does not matter."""
    columns, score = index.columns, score.round(6)
    if len(among) > limit > 0:
        among = among[score[among] >= np.partition(score[among], -limit)[-limit]]
    held = slots[among]
    ids = np.array([index.entries[slot].id for slot in held.tolist()], dtype=object)
    order = np.lexsort((ids, -columns["position"][held], -columns["at"][held], -score[among]))
    return among[order[:limit]].tolist()


def _standing(match: Match, query: Query, now: datetime) -> Scores:
    """What speaks for an entry before its subject is known."""
    columns = match.columns
    age = np.maximum(now.timestamp() - columns["at"], 0) / _DAY
    return (
        _SUBSTANCE * np.log1p(columns["substance"])
        + columns["weight"]
        + _TELLS_WHEN * (columns["timed"] & query.asks_when)
        + _OWNER * (columns["assistant"] == query.asks_the_presence)
        + _OF_SELF * (columns["of_self"] & query.of_self)
        + _RECENCY / (1 + age / _RECENCY_DAYS)
    )


def _by_speaker(index: Index, slots: Slots, query: Query) -> Scores:
    """1 for what a named speaker said, nearly 1 for a note of nobody's that names them, less for others."""
    if not query.speakers:
        return np.zeros(len(slots))
    speakers = index.columns["speaker"]
    found = np.zeros(len(speakers))
    for term in terms(" ".join(query.speakers)):
        held, _ = index.holding(term)
        found[held] = np.where(speakers[held] < 0, 0.99, 0.3)
    found[np.isin(speakers, [index.speakers[name] for name in query.speakers])] = 1
    return found[slots]


def _in_period(index: Index, slots: Slots, query: Query) -> Scores:
    """Up to 1, for one exact day. People tell of things for some days afterwards, and a little before."""
    if not (query.days or query.periods):
        return np.zeros(len(slots))
    about = np.zeros(len(index.columns))
    for day in query.days:
        about[index.holding(day)[0]] = 1
    found, at = about[slots], index.columns["at"][slots]
    for start, end in query.periods:
        distance = np.maximum((at - end) / (7 * _DAY), (start - at) / (3 * _DAY)).clip(0, 50)
        exactness = np.interp((end - start) / _DAY, [1, 31, 365], [1, 0.7, 0.3])
        found = np.maximum(found, exactness * np.where(distance > 0, 0.8, 1) * np.exp(-distance))
    return found


def _all_asked_for(match: Match, query: Query, speaker: Scores, period: Scores) -> Mask:
    found = match.columns["substance"] > 1
    if query.speakers:
        found &= speaker > 0
    if query.periods:
        return found & ((period > 0.1) | (match.coverage > 0.9))
    return found & ~match.columns["assistant"]


def _newer_rival_first(index: Index, match: Match, order: list[int]) -> None:
    """Of two leading entries that may conflict, the newer must be the one that a small budget keeps."""
    for high, low in combinations(range(min(len(order), _RIVALS)), 2):
        leader, rival = match.columns[order[high]], match.columns[order[low]]
        if (
            rival["at"] > leader["at"]
            and min(leader["row"], rival["row"]) >= 0
            and all(leader[name] == rival[name] for name in ("speaker", "assistant", "asks"))
            and index.vectors[leader["row"]] @ index.vectors[rival["row"]] >= _SAME_SUBJECT
            and match.coverage[order[low]] >= match.coverage[order[high]]
        ):
            order[high], order[low] = order[low], order[high]


def linked(index: Index, ranking: Ranking, may_give: Callable[[Entry], bool]) -> Ranking:
    """Each hit is followed by its linked notes, so that the newest are given even where not all fit."""
    hits: dict[str, Hit] = {}
    for hit in ranking.hits:
        hits.setdefault(hit.entry.id, hit)
        if hit.entry.follows or index.is_followed(hit.entry.id):
            for other in _linked_to(index, hit.entry):
                if may_give(other.entry):
                    hits.setdefault(other.entry.id, other)
    sequels = {id: [*filter(may_give, index.sequels(id))] for id in hits if index.is_followed(id)}
    return Ranking([*hits.values()], ranking.rarity, sequels)


def _linked_to(index: Index, entry: Entry) -> Iterator[Hit]:
    yield from (Hit(later, cause=FOLLOWS) for later in index.sequels(entry.id))
    for id in entry.follows[-_MOST_EARLIER:]:
        if id in index and (older := index.entries[index.slots[id]]).tier != Tier.FADED:
            yield Hit(older, cause=_PRECEDES)
