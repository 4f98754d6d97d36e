"""Fills a store and times a search in it. The release runs this too, so it imports only what both have."""

import time
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

from bide.database import Database
from bide.memory import Memory, MemorySettings
from bide.memory.embedder import Embedder

NOTES_TO_A_TASTE = 10


@cache
def opened(path: Path) -> tuple[Database, Memory]:
    """For as long as the process lives, as in a daemon."""
    database = Database(path)
    return database, Memory(database, settings=MemorySettings(budget_tokens=None))


def fill(path: Path, notes: dict[str, np.ndarray]) -> None:
    """The notes with their vectors, and an exchange that a query may follow up."""
    database, memory = opened(path)
    embed = mock.patch.object(Embedder, "embed", lambda _, texts: np.array([notes[text] for text in texts]))
    with embed, database.write():
        for number, note in enumerate(notes):
            memory.add(note, "semantic" if number % NOTES_TO_A_TASTE else "preference")
    for text, role in zip(notes, ("user", "assistant"), strict=False):
        memory.observe(text, role)


def took(path: Path, method: str, query: str, cpu: bool) -> float:
    """In milliseconds."""
    clock = time.thread_time if cpu else time.perf_counter
    start = clock()
    getattr(opened(path)[1], method)(query)
    return 1000 * (clock() - start)
