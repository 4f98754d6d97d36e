"""Embeddings in blocks, so that adding one never copies the rest."""

import numpy as np

from bide.memory.embedder import DIMENSIONS, Vectors

_BLOCK = 512


class VectorRows:
    def __init__(self) -> None:
        self._blocks: list[Vectors] = []
        self._free: list[int] = []
        self._used = 0

    def add(self, vector: Vectors) -> int:
        """Gives the row that now holds it."""
        if self._free:
            row = self._free.pop()
        else:
            row, self._used = self._used, self._used + 1
            if row % _BLOCK == 0:
                self._blocks.append(np.zeros((_BLOCK, DIMENSIONS), np.float32))
        self[row][:] = vector
        return row

    def remove(self, row: int) -> None:
        self[row][:] = 0
        self._free.append(row)

    def __getitem__(self, row: int) -> Vectors:
        return self._blocks[row // _BLOCK][row % _BLOCK]

    def cosines(self, vector: Vectors) -> Vectors:
        """One for each row, and a last one of 0 for the row -1."""
        found = np.zeros(len(self._blocks) * _BLOCK + 1, np.float32)
        for n, block in enumerate(self._blocks):
            # Not `@`: that wakes BLAS threads, which spin on every core for the sake of a millisecond.
            found[n * _BLOCK : (n + 1) * _BLOCK] = np.einsum("ij,j->i", block, vector)
        return found
