"""The two searches: for a prompt, and for the compactor."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from bide.clock import zone
from bide.memory.embedder import Embedder
from bide.memory.recall.context import Context
from bide.memory.recall.entry import Entry
from bide.memory.recall.index import Index, Slots
from bide.memory.recall.packing import pack
from bide.memory.recall.query import plain_query, read_query
from bide.memory.recall.ranking import nearest, rank

_SHORT_LINE = 10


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
        ranking = rank(index, slots, asked, now, limit=max(budget, 0) // _SHORT_LINE + 20)
    return pack(ranking, budget, local)


def similar(index: Index, text: str, limit: int, *, embedder: Embedder | None) -> list[Entry]:
    """The facts nearest to the text, the nearest first: live or expired ones, and no standing instruction.

    They come without their vectors.
    """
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
        wanted = set(tags)
        for slot, entry in index.entries.items():
            if not (wanted.issubset(entry.tags) and metadata.items() <= entry.metadata.items()):
                searched[slot] = False
    return np.flatnonzero(searched)
