"""The part of a long text that bears on a query."""

import re
from collections.abc import Mapping

from bide.memory.recall.index import search_terms
from bide.memory.words import sentences
from bide.tokens import count_tokens

_GAP = " … "


def excerpt(text: str, rarity: Mapping[str, float], tokens: int) -> str:
    """The sentences that hold the rarest terms, in their order; the opening ones if none holds any."""
    pieces = [piece for sentence in sentences(text) for piece in _cut(sentence, tokens - 1)]
    weights = [sum(rarity.get(term, 0) for term in set(search_terms(piece))) for piece in pieces]
    best = max(weights, default=0)
    wanted = sorted((n for n, weight in enumerate(weights) if weight >= best / 3), key=lambda n: -weights[n])
    # The sentence after a match often finishes its thought.
    chosen: set[int] = set()
    for n in [*wanted, *(n + 1 for n in wanted[:3] if n + 1 < len(pieces))]:
        if n not in chosen:
            if (tokens := tokens - count_tokens(pieces[n]) - 1) < 0:
                break
            chosen.add(n)
    shown = "".join((" " if n - 1 in chosen else _GAP) + pieces[n] for n in sorted(chosen))
    return shown.removeprefix(_GAP)


def _cut(sentence: str, tokens: int) -> list[str]:
    """A sentence that is too long in itself falls into runs of whole words."""
    if (size := count_tokens(sentence)) <= tokens:
        return [sentence]
    width = max(1, min(tokens, 60) * len(sentence) // size - 2)
    runs = re.findall(rf"\S.{{0,{width}}}(?=\s|$)|\S{{1,{width}}}", sentence)
    return [f"{run.strip()}…" for run in runs[:-1]] + runs[-1:]
