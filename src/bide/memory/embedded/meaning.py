"""Nearness in meaning, by MiniLM. Without the model there is no `Meaning`, and callers use words alone."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from bide.memory.embedded.english.vocabulary import KINDS, PLACES
from bide.memory.embedder import Embedder, Vectors, shared_embedder


class Meaning:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self.vector = lru_cache(maxsize=4096)(self._embed)

    def near(self, one: str, other: str) -> float:
        return float(self.vector(one) @ self.vector(other)) if one and other else 0.0

    def nearest(self, these: Sequence[str], those: Sequence[str]) -> list[float]:
        """For each of these words, how near the nearest of those is."""
        return [max((self.near(one, other) for other in those), default=0.0) for one in these]

    def same_kind(self, one: str, other: str) -> float:
        """From -1 to 1: whether two values are the same sort of thing, such as two cities."""
        if not (one and other):
            return 0.0
        kinds = np.stack([self.vector(kind) for kind in KINDS])
        return float(np.corrcoef(kinds @ self.vector(one), kinds @ self.vector(other))[0, 1])

    def placeness(self, value: str) -> float:
        """Above 0 when the value is more like a place than like any other sort of thing."""
        if not value:
            return 0.0
        others = [kind for kind in KINDS if kind not in PLACES]
        return self.nearest([value], PLACES)[0] - self.nearest([value], others)[0]

    def _embed(self, text: str) -> Vectors:
        return self._embedder.embed([text])[0]


def shared_meaning() -> Meaning | None:
    embedder = shared_embedder()
    return _meaning(embedder) if embedder else None


@cache
def _meaning(embedder: Embedder) -> Meaning:
    return Meaning(embedder)
