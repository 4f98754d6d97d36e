"""The searches: for a query, for a presence's message, and for the compactor.

A presence is given more than the live matches: tastes, near facts, the bin, follow-ups and one hop.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any

import numpy as np

from bide.clock import zone
from bide.memory.embedder import Embedder
from bide.memory.notes import Tier
from bide.memory.recall.index import Entry, Index, Scores, Slots
from bide.memory.recall.matching import best_by_words
from bide.memory.recall.packing import Context, pack
from bide.memory.recall.query import Query, plain_query, read_query
from bide.memory.recall.ranking import Hit, Mask, Ranking, linked, nearest, rank
from bide.memory.substance import topical

_SHORT_LINE = 10
_BIN_CANDIDATES = 300
# Evidence is on the scale of a cosine. One clear match opens the bin, and weaker ones may then come along.
_OPENS_THE_BIN, _OPENS_FOR_ONES_OWN, _OPENS_FOR_THE_LISTENER = 0.72, 0.47, 0.9
_COMES_ALONG = 0.2
_MOST_TASTES, _TASTE_FROM = 8, 0.05
_HOP_FROM, _HOP_SOURCES, _MOST_HOPS = 0.45, 2, 3
_LONGEST_HOP_SOURCE = 12
_MOST_BACKGROUND, _BACKGROUND_FROM = 30, -0.05
_COMMONEST_NAME = 30
_FOLLOWS_UP_WITHIN = 12 * 3600
_CONTINUES = re.compile(
    r"(?i)^\W*(?:and|but|also|what about|how about)\b"
    r"|\b(?:he|she|they|him|her|them|his|hers|their|its?|that|those|there|one)\b"
)
_LONGEST_FOLLOW_UP, _LONGEST_SUBJECT = 120, 200


def recall(
    index: Index,
    query: str,
    *,
    embedder: Embedder | None,
    now: datetime,
    timezone: str = "UTC",
    budget: int = 2000,
    faded: bool = False,
    tags: Sequence[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
    exclude: Collection[str] = (),
) -> Context:
    """What bears on the query, in at most `budget` tokens.

    `faded` searches the bin as well. An entry must have all of `tags` and all of `metadata`. `exclude` holds
    the ids of entries that the prompt has already.
    """
    local = zone(timezone)
    # Embedding the query takes longest, and needs no lock.
    asked = read_query(query, _speakers(index, faded), now.astimezone(local), embedder)
    with index.lock:
        slots = _searched(index, faded, tags or (), metadata or {}, exclude)
        if asked is None or not len(slots):
            return Context(text="", tokens=0, items=[])
        ranking = rank(index, slots, asked, now, _most_hits(budget))
        ranking = linked(
            index, ranking, lambda e: e.id not in exclude and _has(e, tags or (), metadata or {})
        )
    return pack(ranking, budget, local)


def context_for(
    index: Index,
    message: str,
    *,
    embedder: Embedder | None,
    now: datetime,
    timezone: str = "UTC",
    budget: int = 2000,
    exclude: Collection[str] = (),
) -> Context:
    """What a presence should know to answer the message, in at most `budget` tokens."""
    local = zone(timezone)
    with index.lock:
        texts = filter(None, (_with_last_turn(index, message, now), message))
    speakers = _speakers(index, faded=True)
    queries = [
        asked for text in texts if (asked := read_query(text, speakers, now.astimezone(local), embedder))
    ]
    with index.lock:
        searched = np.zeros(len(index.columns), bool)
        searched[_searched(index, True, (), {}, exclude)] = True
        limit = _most_hits(budget // max(len(queries), 1))
        rankings = [_reached(index, searched, asked, now, limit) for asked in queries]
        hits = _in_turn(*((ranking.hits, 1) for ranking in rankings))
        rarity = {term: weight for ranking in rankings for term, weight in ranking.rarity.items()}
        ranking = linked(index, Ranking(hits, rarity), lambda entry: entry.id not in exclude)
    return pack(ranking, budget, local)


def _reached(index: Index, searched: Mask, query: Query, now: datetime, limit: int) -> Ranking:
    """Only the bin's best matches by words are ranked, so that a full bin costs little."""
    live = searched & ~index.columns["faded"]
    faded = best_by_words(index, searched & ~live, query, _BIN_CANDIDATES)
    if not len(slots := np.concatenate([np.flatnonzero(live), faded])):
        return Ranking([], {})
    ranking = rank(index, slots, query, now, limit)
    hits = _clearly_asked(ranking.hits, query)
    tastes, facts = (find(index, live, ranking.meaning) for find in (_tastes, _background))
    hops = _hops(index, live, ranking.meaning, query, hits)
    return Ranking(_in_turn((hits, 3), (tastes, 2), (hops, 1), (facts, 3)), ranking.rarity)


def _most_hits(budget: int) -> int:
    return max(budget, 0) // _SHORT_LINE + 20


def similar(index: Index, text: str, limit: int, *, embedder: Embedder | None) -> list[Entry]:
    """The facts nearest to the text, the nearest first: live or expired ones, and no standing instruction."""
    asked = plain_query(text, embedder)
    with index.lock:
        slots = np.flatnonzero(index.columns["used"] & index.columns["known"])
        return nearest(index, slots, asked, limit) if len(slots) else []


def _speakers(index: Index, faded: bool) -> list[str]:
    with index.lock:
        if not index.speakers:
            return []
        present = set(np.unique(index.columns["speaker"][_searched(index, faded, (), {}, ())]).tolist())
        return [name for name, number in index.speakers.items() if number in present]


def _searched(
    index: Index, faded: bool, tags: Sequence[str], metadata: Mapping[str, Any], exclude: Collection[str]
) -> Slots:
    searched = index.columns["used"] & (faded | ~index.columns["faded"])
    searched[[index.slots[entry_id] for entry_id in exclude if entry_id in index.slots]] = False
    if tags or metadata:
        for slot, entry in index.entries.items():
            if not _has(entry, tags, metadata):
                searched[slot] = False
    return np.flatnonzero(searched)


def _has(entry: Entry, tags: Sequence[str], metadata: Mapping[str, Any]) -> bool:
    return all(tag in entry.tags for tag in tags) and metadata.items() <= entry.metadata.items()


def _with_last_turn(index: Index, message: str, now: datetime) -> str | None:
    """A short message that may point back ("and her birthday?"), together with the exchange before it."""
    if len(message) > _LONGEST_FOLLOW_UP or not _CONTINUES.search(message):
        return None
    columns = index.columns
    turns = np.flatnonzero(columns["used"] & columns["turn"])
    turns = turns[columns["at"][turns] > now.timestamp() - _FOLLOWS_UP_WITHIN]
    latest = (index.entries[slot] for slot in turns[np.argsort(columns["position"][turns])[-3:]].tolist())
    before = [turn.text[:_LONGEST_SUBJECT] for turn in latest if turn.text != message.strip()][-2:]
    return " ".join([*before, message]) if before else None


def _clearly_asked(hits: Sequence[Hit], query: Query) -> list[Hit]:
    """Without the faded hits, unless the query clearly asks for one of them."""
    clearest = max((hit.evidence for hit in hits if hit.entry.tier == Tier.FADED), default=0)
    needed = _OPENS_FOR_ONES_OWN if query.personal else _OPENS_THE_BIN
    opened = clearest >= (_OPENS_FOR_THE_LISTENER if query.of_listener else needed)
    return [hit for hit in hits if hit.entry.tier != Tier.FADED or (opened and hit.evidence >= _COMES_ALONG)]


def _tastes(index: Index, live: Mask, meaning: Scores) -> list[Hit]:
    """The preferences nearest in meaning. The bar is low, since "a hotel" is not near "traffic"."""
    near = live & index.columns["taste"] & (meaning >= _TASTE_FROM)
    return _nearest_hits(index, near, meaning, _MOST_TASTES, "is a taste that may bear on the request")


def _background(index: Index, live: Mask, meaning: Scores) -> list[Hit]:
    """The nearest lasting facts, clear matches or not: "I report to Declan" for "who is my boss?"."""
    near = live & index.columns["lasting"] & (meaning >= _BACKGROUND_FROM)
    return _nearest_hits(
        index, near, meaning, _MOST_BACKGROUND, "is a lasting fact that may bear on the message"
    )


def _hops(index: Index, live: Mask, meaning: Scores, query: Query, hits: Sequence[Hit]) -> list[Hit]:
    """Facts that share a rare word with a best match: "Rui is a teacher" with "My husband is Rui"."""
    sources = [
        hit.entry for hit in hits[:_HOP_SOURCES] if hit.evidence >= _HOP_FROM and hit.entry.kind == "fact"
    ]
    reached = np.zeros(len(live), bool)
    for said in (set(topical(source.text[:500])) for source in sources):
        for term in said - set(query.terms) if len(said) <= _LONGEST_HOP_SOURCE else ():
            held, _ = index.holding(term)
            held = held[live[held] & index.columns["fact"][held]]
            reached[held] |= len(held) <= _COMMONEST_NAME and term.isalpha()
    reached[[index.slots[source.id] for source in sources]] = False
    return _nearest_hits(index, reached, meaning, _MOST_HOPS, "names what a match names")


def _in_turn(*lists: tuple[Sequence[Hit], int]) -> list[Hit]:
    """Takes so many from each list in turn, so that a small budget holds the best of each."""
    runs = ([hits[n : n + step] for n in range(0, len(hits), step)] for hits, step in lists)
    merged: Iterator[Hit] = (hit for turn in zip_longest(*runs, fillvalue=()) for run in turn for hit in run)
    found: dict[str, Hit] = {}
    for hit in merged:
        found.setdefault(hit.entry.id, hit)
    return [*found.values()]


def _nearest_hits(index: Index, among: Mask, meaning: Scores, most: int, cause: str) -> list[Hit]:
    """The nearest first, and of equals the newest."""
    slots = np.flatnonzero(among)
    if len(slots) > most:
        slots = slots[meaning[slots] >= np.partition(meaning[slots], -most)[-most]]
    order = np.lexsort((-index.columns["at"][slots], -meaning[slots]))
    nearest = slots[order[:most]].tolist()
    return [Hit(index.entries[slot], evidence=float(meaning[slot]), cause=cause) for slot in nearest]
