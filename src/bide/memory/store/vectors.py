"""Embeddings as they are stored: half precision, which ranks alike in half the space."""

from collections.abc import Iterable

import numpy as np

from bide.memory.embedder import Vectors, shared_embedder
from bide.memory.recall import Entry, embedded_text

_STORED = np.dtype("<f2")


class Embeddings:
    """Embeds each text once. Made before a transaction, it keeps the slow part outside of it."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._made: dict[str, bytes | None] = {}
        for entry in entries:
            self.of(entry)

    def of(self, entry: Entry) -> bytes | None:
        """None without the embedding model."""
        text = embedded_text(entry)
        if text not in self._made:
            embedder = shared_embedder() if entry.text else None
            self._made[text] = embedder and embedder.embed([text])[0].astype(_STORED).tobytes()
        return self._made[text]


def vector_of(stored: bytes | None) -> Vectors | None:
    return np.frombuffer(stored, _STORED).astype(np.float32) if stored else None
