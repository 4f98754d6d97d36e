"""`context` at 10,000 notes with a full bin, beside the `recall` of release 0.1.0 on the same notes.

The two take turns at each query, so that both meet the same load. The budget is the least that holds the
notes, and the bin is also measured at the size that the default budget gives it.
"""

import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor
from datetime import timedelta
from itertools import islice
from pathlib import Path
from statistics import median
from types import ModuleType
from unittest import mock

from benchmarks import release
from benchmarks.replay import report, tokens
from benchmarks.stores import fill, opened, took
from benchmarks.workload import (
    MeanVectors,
    milliseconds,
    notes_and_queries,
    percentile_95,
    timing_arguments,
)
from bide.memory import Memory, MemorySettings
from bide.memory.lifecycle.apply import drafted
from bide.memory.lifecycle.budget import BUDGETS_IN_THE_BIN
from bide.memory.store.records import Exit, Stage, TurnRecord, new_id

TARGETS = {"ratio": (0, 1.5)}
QUERIES = 100
GISTS_IN_THE_BIN = 0.4
"""Their share of its tokens. The rest are turns."""
BATCH = 1000


def fill_bin(memory: Memory, size: int, texts: Iterator[str], vectors: MeanVectors) -> None:
    """Writes to the store what 90 days would have left there, since reading that much would take hours."""
    while True:
        with vectors.in_use(), memory._scope.write() as tx:
            if (room := size - tx.state.bin_tokens) <= 0:
                return
            turns, gists, of_turns, of_gists = [], [], 0, 0
            for text in islice(texts, BATCH):
                seq = tx.next_seq()
                at = tx.now - timedelta(days=8 + seq % 82)
                turn = TurnRecord(
                    id=new_id(),
                    role="user",
                    text=text,
                    at=at,
                    stored_at=at,
                    seq=seq,
                    exchange=seq,
                    stage=Stage.BINNED,
                    left_at=at,
                )
                turns.append(turn)
                of_turns += tokens(text)
                if of_gists < GISTS_IN_THE_BIN * (of_turns + of_gists):
                    gist = drafted(turn, text)
                    gists.append(gist.binned(Exit.EXPIRED, "Its timer ran out.", at))
                    of_gists += tokens(text)
                if of_turns + of_gists >= room:
                    break
            if not turns:
                raise AssertionError("The texts ran out before the bin was full.")
            tx.insert_turns(turns)
            tx.insert_notes(gists)


def compare(old: Executor, before: Path, now: Path, queries: list[str], cpu: bool) -> dict[str, float]:
    """The first query builds the indexes, and is left out."""
    pairs = [
        (
            old.submit(took, before, "recall", query, cpu).result(),
            milliseconds(opened(now)[1].context, [query], cpu=cpu),
        )
        for query in queries
    ]
    theirs, ours = zip(*pairs[1:], strict=True)
    return {
        "the release's recall, median": median(theirs),
        "the release's recall, 95th percentile": percentile_95(theirs),
        "context, median": median(ours),
        "context, 95th percentile": percentile_95(ours),
        "ratio": median(ours) / median(theirs),
    }


def main() -> bool:
    parser = timing_arguments(__doc__)
    parser.add_argument("--notes", type=int, default=10_000)
    options, vectors, met = parser.parse_args(), MeanVectors(), True
    texts, queries = notes_and_queries(options.data, options.notes * (1 + BUDGETS_IN_THE_BIN), 1 + QUERIES)
    notes, others = texts[: options.notes], iter(texts[options.notes :])
    budget = sum(map(tokens, notes))
    # A new process would import this script, and the release lacks some of what it imports.
    hidden = mock.patch.dict(sys.modules, __main__=ModuleType("__main__"))
    with hidden, tempfile.TemporaryDirectory() as folder, release.process() as old:
        before, now = Path(folder, "release.db"), Path(folder, "today.db")
        embedded = dict(zip(notes, vectors.embed(notes), strict=True))
        filling = old.submit(fill, before, embedded)
        fill(now, embedded)
        filling.result()
        memory = opened(now)[1]
        for each in sorted({0, min(budget, MemorySettings().budget_tokens), budget}):
            fill_bin(memory, size := BUDGETS_IN_THE_BIN * each, others, vectors)
            title = f"{len(notes):,} notes, and a bin of {size:,} tokens with {memory.stats().faded:,} gists"
            figures = compare(old, before, now, queries, options.cpu)
            met &= report(f"{title}, ms{' of CPU time' if options.cpu else ''}", figures, TARGETS)
    return met


if __name__ == "__main__":
    sys.exit(not main())
