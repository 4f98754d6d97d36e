"""The notes and queries that the timing benchmarks use, and how a call is timed."""

import argparse
import random
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from types import SimpleNamespace
from unittest import mock

import numpy as np

from benchmarks import locomo
from benchmarks.replay import arguments
from bide.database import Database
from bide.memory import Memory, MemorySettings
from bide.memory.embedder import shared_embedder
from bide.text.sentences import sentences


def notes_and_queries(data: Path, notes: int, queries: int) -> tuple[list[str], list[str]]:
    """LoCoMo's questions, and distinct notes of two of its sentences each: about the length of one turn."""
    chats, chance = locomo.load(data), random.Random(0)
    asked = chance.sample([question.text for chat in chats for question in chat.questions], queries)
    said = sorted({s for chat in chats for turn in chat.turns.values() for s in sentences(turn.text)})
    made: dict[str, None] = {}
    while len(made) < notes:
        made[" ".join(chance.sample(said, 2))] = None
    return list(made), asked


class MeanVectors:
    """Fills a store sooner than the embedder would: a text's vector is the mean of its sentences' vectors."""

    def __init__(self) -> None:
        self._of_sentences: dict[str, np.ndarray] = {}

    def embed(self, texts: list[str]) -> np.ndarray:
        sums = np.array([sum(map(self._vector, sentences(text))) for text in texts])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def in_use(self):
        """For what is stored. Queries still go to the embedder."""
        return mock.patch(
            "bide.memory.store.records.shared_embedder", partial(SimpleNamespace, embed=self.embed)
        )

    def _vector(self, sentence: str) -> np.ndarray:
        if sentence not in self._of_sentences:
            self._of_sentences[sentence] = shared_embedder().embed([sentence])[0]
        return self._of_sentences[sentence]


def unbounded(database: Path | Database) -> Memory:
    return Memory(database, settings=MemorySettings(budget_tokens=None))


def timing_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = arguments(description)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a machine that is busy with more")
    return parser


def milliseconds(call: Callable, inputs: Iterable, *, cpu: bool = False) -> float:
    """The median time of calling it with each input: on the wall clock, or the calling thread's CPU time."""
    clock, times = time.thread_time if cpu else time.perf_counter, []
    for given in inputs:
        shared_embedder()._vector.cache_clear()  # A query that was timed before must be embedded again.
        start = clock()
        call(given)
        times.append(clock() - start)
    return 1000 * median(times)


def percentile_95(times: Iterable[float]) -> float:
    return quantiles(times, n=20, method="inclusive")[-1]
