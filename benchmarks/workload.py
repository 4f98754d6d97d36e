"""The notes and queries that the timing benchmarks use, and how a call is timed."""

import argparse
import random
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median

from benchmarks import locomo
from benchmarks.replay import arguments
from bide.database import Database
from bide.memory import Memory, MemorySettings
from bide.memory.words import sentences


def notes_and_queries(data: Path, notes: int, queries: int) -> tuple[list[str], list[str]]:
    """LoCoMo's questions, and distinct notes of two of its sentences each: about the length of one turn."""
    chats, chance = locomo.load(data), random.Random(0)
    asked = chance.sample([question.text for chat in chats for question in chat.questions], queries)
    said = sorted({s for chat in chats for turn in chat.turns.values() for s in sentences(turn.text)})
    made: dict[str, None] = {}
    while len(made) < notes:
        made[" ".join(chance.sample(said, 2))] = None
    return list(made), asked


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
        start = clock()
        call(given)
        times.append(clock() - start)
    return 1000 * median(times)
