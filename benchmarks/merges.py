"""Pairs that differ in meaning must stay two notes, and restatements must become one.

The pairs are from PAWS-Wiki (Zhang et al.), SICK (Marelli et al.) and Symmetric FEVER (Schuster et al.).
"""

import csv
import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from benchmarks.replay import arguments, report
from bide.memory import CompactionPolicy, Memory

TARGETS = {"wrongly merged": (0, 0.5), "restatements merged": (99, 100)}

Pair = tuple[str, str]


def labelled(path: Path, column: int, label: str, rows: int | None = None) -> list[Pair]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]
    return [(row[1], row[2]) for row in table[:rows] if row[column].strip() == label]


def edited(path: Path) -> list[Pair]:
    """The evidence that supports a claim, and its edited copy that refutes it."""
    claims = defaultdict(dict)
    for row in map(json.loads, path.read_text("utf-8-sig").splitlines()):
        claims[row["claim"]][row["label"]] = row["evidence"]
    return sorted({(sides["SUPPORTS"], sides["REFUTES"]) for sides in claims.values() if len(sides) == 2})


def percent_merged(pairs: Sequence[Pair]) -> float:
    merged = 0
    with Memory() as store:
        for number, pair in enumerate(pairs):
            memory = store.scope(f"pair-{number}")
            for text in pair:
                memory.add(text)
            merged += bool(memory.preview_compaction(CompactionPolicy(min_score_to_keep=0)).merged)
    return 100 * merged / len(pairs)


def measure(data: Path) -> dict[str, float]:
    folder = data / "pairs"
    different = [
        *labelled(folder / "paws_dev.tsv", 3, "0", rows=1000),
        *labelled(folder / "SICK_train.txt", 4, "CONTRADICTION")[:300],
        *edited(folder / "fever_symmetric_dev.jsonl")[:300],
    ]
    paraphrases = labelled(folder / "paws_dev.tsv", 3, "1", rows=1000)
    restatements = [(text, f"  {text.lower().rstrip(' .')}!") for text, _ in paraphrases[:200]]
    return {
        "wrongly merged": percent_merged(different),
        "restatements merged": percent_merged(restatements),
        "PAWS paraphrases merged": percent_merged(paraphrases),
        "pairs that differ": len(different),
    }


if __name__ == "__main__":
    sys.exit(not report("Merges, %", measure(arguments(__doc__).parse_args().data), TARGETS))
