"""Running the small networks that `training/` fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from bide.memory.embedder import Vectors


@dataclass(frozen=True, slots=True)
class Network:
    """A linear layer, and beside it one hidden layer of rectified units."""

    direct: Vectors
    bias: Vectors
    hidden: Vectors
    hidden_bias: Vectors
    output: Vectors

    def scores(self, features: Vectors) -> Vectors:
        units = np.maximum(features @ self.hidden + self.hidden_bias, 0)
        return features @ self.direct + units @ self.output + self.bias

    def chances(self, features: Sequence[float] | Vectors) -> Vectors:
        """The chance of each class, for one row of features or for many."""
        scores = self.scores(np.asarray(features, np.float32))
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)


@cache
def shipped(name: str) -> Network:
    path = files("bide.memory.embedded") / "weights" / f"{name}.npz"
    with path.open("rb") as file, np.load(file) as arrays:
        return Network(**{key: arrays[key].astype(np.float32) for key in arrays.files})
