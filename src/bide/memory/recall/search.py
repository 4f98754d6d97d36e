"""The two searches: for a prompt, and for the compactor."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from bide.memory.embedder import Embedder
from bide.memory.notes import Tier
from bide.memory.recall.context import Context, Item
from bide.memory.recall.entry import Entry
from bide.memory.recall.index import Index
from bide.memory.words import terms
from bide.tokens import count_tokens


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
    entries = [
        entry
        for entry in _ranked(index, query, embedder)
        if entry.id not in exclude
        and (faded or entry.tier != Tier.FADED)
        and set(tags or ()) <= set(entry.tags)
        and (metadata or {}).items() <= entry.metadata.items()
    ]
    text, items = "", list[Item]()
    for e in entries:
        if count_tokens(longer := f"{text}{e.at:%Y-%m-%d} {e.text}\n") <= budget:
            text = longer
            items.append(
                Item(
                    id=e.id,
                    text=e.text,
                    key=e.key,
                    tier=e.tier,
                    at=e.at,
                    sources=[*e.sources],
                    reason="words",
                )
            )
    return Context(text=text, tokens=count_tokens(text), items=items)


def similar(index: Index, text: str, limit: int, *, embedder: Embedder | None) -> list[Entry]:
    """The facts nearest to the text, the nearest first: live or expired ones, and no standing instruction."""
    return [
        entry
        for entry in _ranked(index, text, embedder)
        if entry.kind == "fact"
        and entry.tier != Tier.STANDING
        and (entry.tier != Tier.FADED or entry.expired)
    ][:limit]


def _ranked(index: Index, text: str, embedder: Embedder | None) -> list[Entry]:
    wanted = set(terms(text))
    vector = embedder.embed([text])[0] if embedder else None
    with index.lock:
        entries = list(index.entries.values())

    def score(entry: Entry) -> float:
        meaning = 0.0 if vector is None or entry.vector is None else float(vector @ entry.vector)
        return meaning + len(wanted.intersection(terms(entry.text))) / (1 + len(wanted))

    return [
        entry
        for value, entry in sorted(((score(e), e) for e in entries), key=lambda p: -p[0])
        if value > 0.15
    ]
