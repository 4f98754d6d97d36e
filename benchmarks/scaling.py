"""How the time and the memory of recall and of a compaction preview grow, from 1,000 notes to 100,000.

Each size is measured in a new process. Memory is the peak of what Python and NumPy allocate; recall's
includes building the index. Filling the store is not measured, and to shorten it a note's vector is the mean
of its sentences' vectors.
"""

import multiprocessing
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks.replay import report
from benchmarks.workload import MeanVectors, milliseconds, notes_and_queries, timing_arguments, unbounded
from bide.database import Database

SIZES = (1_000, 10_000, 100_000)
QUERIES = 50
MOST_GROWTH = 15
VECTORS = MeanVectors()


def fill(path: Path, notes: list[str]) -> None:
    with (
        closing(Database(path)) as database,
        unbounded(database) as memory,
        VECTORS.in_use(),
        database.write(),
    ):
        for note in notes:
            memory.add(note)


def megabytes(call: Callable, given: object) -> float:
    tracemalloc.start()
    call(given)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def measure(path: Path, queries: list[str], cpu: bool) -> dict[str, float]:
    timed = partial(milliseconds, cpu=cpu)
    # What is loaded once for a process would hide the growth of the rest.
    with unbounded(path.with_name("warm-up.db")) as memory:
        memory.add(queries[0])
        memory.recall(queries[0])
        memory.preview_compaction()
    with unbounded(path) as memory:
        figures = {
            "first recall, ms": timed(memory.recall, queries[:1]),
            "recall, ms": timed(memory.recall, queries),
            "preview, ms": timed(memory.preview_compaction, [None] * 5),
        }
    with unbounded(path) as memory:
        figures["recall, MB"] = megabytes(memory.recall, queries[0])
        figures["preview, MB"] = megabytes(memory.preview_compaction, None)
    return figures


def main() -> bool:
    parser = timing_arguments(__doc__)
    parser.add_argument("--up-to", type=int, choices=SIZES[1:], default=SIZES[-1], help="the largest size")
    options = parser.parse_args()
    sizes = [size for size in SIZES if size <= options.up_to]
    notes, queries = notes_and_queries(options.data, sizes[-1], QUERIES)
    found, met = {}, True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "memory.db"
        for held, size in pairwise([0, *sizes]):
            fill(path, notes[held:size])
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                found[size] = process.submit(measure, path, queries, options.cpu).result()
            report(f"At {size:,} notes", found[size])
    for small, large in pairwise(sizes):
        growth = {name: value / found[small][name] for name, value in found[large].items()}
        targets = dict.fromkeys(growth, (0, MOST_GROWTH))
        met &= report(f"Growth from {small:,} to {large:,} notes, times", growth, targets)
    return met


if __name__ == "__main__":
    sys.exit(not main())
