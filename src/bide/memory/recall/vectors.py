"""Embeddings in blocks, so that adding one never copies the rest."""

import numpy as np
from numpy.typing import NDArray

from bide.memory.embedder import DIMENSIONS, Vectors

_BLOCK = 512


class VectorRows:
    """The bin's vectors have blocks of their own, which a search of live entries passes over."""

    def __init__(self) -> None:
        self._blocks: list[Vectors] = []
        self._free: dict[bool, list[int]] = {False: [], True: []}

    def add(self, vector: Vectors, *, faded: bool) -> int:
        """Gives the row that now holds it."""
        if not (free := self._free[faded]):
            first = len(self._blocks) * _BLOCK
            free += reversed(range(first, first + _BLOCK))
            self._blocks.append(np.zeros((_BLOCK, DIMENSIONS), np.float32))
        self[row := free.pop()][:] = vector
        return row

    def remove(self, row: int, *, faded: bool) -> None:
        self[row][:] = 0
        self._free[faded].append(row)

    def __getitem__(self, row: int) -> Vectors:
        return self._blocks[row // _BLOCK][row % _BLOCK]

    def cosines(self, vector: Vectors, rows: NDArray[np.int32]) -> Vectors:
        """One for each of the rows, and 0 for the row -1."""
        found = np.zeros((len(self._blocks) + 1, _BLOCK), np.float32)
        wanted = np.zeros(found.shape, bool)
        wanted.flat[rows] = True
        for n, count in enumerate(wanted[:-1].sum(axis=1).tolist()):
            some = slice(None) if count > _BLOCK // 4 else wanted[n]
            if count:
                # Not `@`: that wakes BLAS threads, which spin on every core for the sake of a millisecond.
                found[n, some] = np.einsum("ij,j->i", self._blocks[n][some], vector)
        return found.ravel()[rows]
