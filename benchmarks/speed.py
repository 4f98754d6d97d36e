"""Recall at 10,000 notes and a compaction preview of 1,000, beside Mneno and mem0."""

import math
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.replay import report, tokens
from benchmarks.workload import milliseconds, notes_and_queries, timing_arguments, unbounded

SEARCHED, PREVIEWED, QUERIES = 10_000, 1_000, 50
FULL_MEMORY = 100_000
TARGETS = {
    "recall, times faster than Mneno": (100, math.inf),
    "recall, times faster than mem0": (5, math.inf),
    "preview, times faster than Mneno": (100, math.inf),
}


def time_bide(notes: list[str], queries: list[str], folder: Path, cpu: bool) -> dict[str, float]:
    times, held, timed = {}, 0, partial(milliseconds, cpu=cpu)
    with unbounded(folder / "bide.db") as memory:
        for count, note in enumerate(notes, 1):
            memory.add(note)
            if count == PREVIEWED:
                times["bide preview"] = timed(memory.preview_compaction, [None] * 5)
            if held < FULL_MEMORY <= held + tokens(note):
                times["bide recall, 100,000 tokens"] = timed(memory.recall, queries)
            held += tokens(note)
        times["bide recall"] = timed(memory.recall, queries)
        if not all(memory.recall(query).items for query in queries[:5]):
            raise AssertionError("bide recalled nothing.")
        # Each query is new to the index, as a message is in a chat.
        changed = (query for query in queries if memory.observe(query))
        times["bide recall, just after a change"] = timed(memory.recall, changed)
    return times


def main() -> bool:
    options = timing_arguments(__doc__).parse_args()
    notes, queries = notes_and_queries(options.data, SEARCHED, QUERIES)
    with tempfile.TemporaryDirectory() as folder:
        times = time_bide(notes, queries, Path(folder), options.cpu)
    times |= peers.run(peers.timed, notes=notes, queries=queries, previewed=PREVIEWED, cpu=options.cpu)
    report(f"Speed, median ms{' of CPU time' if options.cpu else ''}", times)
    ratios = {
        "recall, times faster than Mneno": times["Mneno search"] / times["bide recall"],
        "recall, times faster than mem0": times["mem0 search"] / times["bide recall"],
        "preview, times faster than Mneno": times["Mneno preview"] / times["bide preview"],
    }
    return report("Speed, beside the peers", ratios, TARGETS)


if __name__ == "__main__":
    sys.exit(not main())
