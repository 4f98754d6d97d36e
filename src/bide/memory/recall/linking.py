"""Linked notes in a ranking, so that none is given without the later ones that bear on it."""

from collections.abc import Callable, Iterator, Sequence

from bide.memory.notes import Tier
from bide.memory.recall.entry import Entry
from bide.memory.recall.index import Index
from bide.memory.recall.ranking import Hit, Ranking

FOLLOWS = "was said later of a note that is given"
_PRECEDES = "is an earlier note that a match refers to"
_MOST_EARLIER = 3


def linked(index: Index, ranking: Ranking, may_give: Callable[[Entry], bool]) -> Ranking:
    """Each hit is followed by its linked notes, so that the newest are given even where not all fit."""
    hits: dict[str, Hit] = {}
    for hit in ranking.hits:
        for one in (hit, *_linked_to(index, hit.entry)):
            if one is hit or may_give(one.entry):
                hits.setdefault(one.entry.id, one)
    sequels: dict[str, Sequence[Entry]] = {id: [*filter(may_give, index.sequels(id))] for id in hits}
    return Ranking([*hits.values()], ranking.rarity, sequels)


def _linked_to(index: Index, entry: Entry) -> Iterator[Hit]:
    yield from (Hit(later, cause=FOLLOWS) for later in index.sequels(entry.id))
    for id in entry.follows[-_MOST_EARLIER:]:
        if id in index and (older := index.entries[index.slots[id]]).tier != Tier.FADED:
            yield Hit(older, cause=_PRECEDES)
