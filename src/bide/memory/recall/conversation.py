"""Entries laid out along the conversation, so that a match can lift what was said around it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bide.memory.recall.index import Scores, Slots

# Distance is in tokens, not turns: five short messages in a row are as close as the parts of one long one.
_TOKENS_AN_HOUR = 30
_LONGEST_TURN = 80
_PASSAGE = 75
_FAR = 10_000.0


class Conversation:
    """A line of turns. An entry that no turn stated stands alone on it, far from all others."""

    def __init__(self, columns: NDArray[Any]) -> None:
        order = np.lexsort((columns["position"], columns["at"], ~columns["placed"]))
        placed, position, at = (columns[name][order] for name in ("placed", "position", "at"))
        opens = np.ones(len(order), bool)
        opens[1:] = (position[1:] != position[:-1]) | ~placed[1:]
        starts = np.flatnonzero(opens)
        self.turn_of: Slots = np.empty(len(order), np.intp)
        self.turn_of[order] = np.cumsum(opens) - 1
        self.turns = len(starts)
        length = np.minimum(self.total(columns["tokens"]), _LONGEST_TURN)
        pause = np.minimum(np.diff(at[starts]) * (_TOKENS_AN_HOUR / 3600), _FAR).round()
        steps = np.where(placed[starts[1:]], pause + (length[1:] + length[:-1]) / 2, _FAR)
        self._place: Scores = np.concatenate([[0.0], np.cumsum(steps)])
        self._first = np.searchsorted(self._place, self._place - _PASSAGE)
        self._last = np.searchsorted(self._place, self._place + _PASSAGE, side="right")

    def total(self, values: Scores, entries: Slots | slice = slice(None)) -> Scores:
        """For each turn, the sum of its entries' values."""
        return np.bincount(self.turn_of[entries], values, self.turns).astype(np.float64, copy=False)

    def passage_total(self, values: Scores, entries: Slots | slice = slice(None)) -> Scores:
        """For each turn, the sum over it and the few turns around it."""
        running = np.concatenate([[0.0], np.cumsum(self.total(values, entries))])
        return running[self._last] - running[self._first]

    def best_around(self, values: Scores, loss: float) -> Scores:
        """For each entry, the best value of any entry, less `loss` for each token between the two."""
        best = np.full(self.turns, -np.inf)
        np.maximum.at(best, self.turn_of, values)
        slope = self._place * loss
        behind = np.maximum.accumulate(best + slope) - slope
        ahead = np.maximum.accumulate((best - slope)[::-1])[::-1] + slope
        return np.maximum(behind, ahead)[self.turn_of]
