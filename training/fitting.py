"""Fitting a `Network` by gradient descent, from a fixed seed."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from bide.memory.embedded.network import Network

WEIGHTS = Path(__file__).parent.parent / "src/bide/memory/embedded/weights"
_BATCH, _RATE = 256, 0.01


def fit(rows, labels, weights, *, units: int, decay: float, steps: int, members: int = 1) -> Network:
    """The mean of several networks from different starts, which is steadier than any one of them."""
    rows, labels, weights = np.asarray(rows, np.float32), np.asarray(labels), np.asarray(weights, float)
    fitted = [_descend(rows, labels, weights, units, decay, steps, seed) for seed in range(members)]
    return Network(
        direct=np.mean([one.direct for one in fitted], axis=0),
        bias=np.mean([one.bias for one in fitted], axis=0),
        hidden=np.hstack([one.hidden for one in fitted]),
        hidden_bias=np.hstack([one.hidden_bias for one in fitted]),
        output=np.vstack([one.output for one in fitted]) / members,
    )


def save(network: Network, name: str) -> None:
    arrays = {key: array.astype(np.float16) for key, array in asdict(network).items()}
    np.savez_compressed(WEIGHTS / f"{name}.npz", **arrays)


def _descend(rows, labels, weights, units, decay, steps, seed) -> Network:
    """Adam on the cross-entropy, drawing each row as often as its weight says."""
    random = np.random.default_rng(seed)
    width, classes = rows.shape[1], labels.max() + 1
    shapes = [(width, classes), (classes,), (width, units), (units,), (units, classes)]
    parts = [random.normal(0, 0.1 * (n >= 2), shape).astype(np.float32) for n, shape in enumerate(shapes)]
    network = Network(*parts)
    means, squares = [np.zeros_like(part) for part in parts], [np.zeros_like(part) for part in parts]
    batches = random.choice(len(rows), (steps, _BATCH), p=weights / weights.sum())
    for step, batch in enumerate(batches):
        gradients = _gradients(network, rows[batch], labels[batch])
        for part, gradient, mean, square in zip(parts, gradients, means, squares, strict=True):
            gradient += decay * part * (part.ndim == 2)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            part -= _RATE * (1 - step / steps) * mean / (np.sqrt(square) + 1e-7)
    return network


def _gradients(network: Network, rows, labels):
    error = network.chances(rows)
    error[np.arange(len(rows)), labels] -= 1
    error /= len(rows)
    units = np.maximum(rows @ network.hidden + network.hidden_bias, 0)
    back = (error @ network.output.T) * (units > 0)
    return rows.T @ error, error.sum(axis=0), rows.T @ back, back.sum(axis=0), units.T @ error
