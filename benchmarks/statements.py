"""Two things said a day apart: does a repeat pin, a change fold, and a compatible pair both stay?

The pairs are model-labelled and come with the project, so the data folder is not read. A held-out pair
that has guided a fix belongs in training/pairs, with a fresh one in its place.
"""

import csv
from datetime import timedelta
from pathlib import Path
from statistics import mean

from benchmarks.replay import START, Replay, add_limit, arguments, report

TARGETS = {"repeat": (85, 100), "change": (85, 100), "both": (98, 100)}
DATA = Path(__file__).parent / "data"
SETS = {
    "tuning": (DATA / "statements.tsv", TARGETS),
    "held-out": (DATA / "statements-held-out.tsv", TARGETS),
    "typed": (DATA / "statements-typed.tsv", TARGETS | {"repeat": (90, 100)}),
}


def read_pairs(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def is_right(row: dict[str, str]) -> bool:
    replay, monday = Replay(), START
    replay.say("first", row["first"], monday)
    replay.say("second", row["second"], monday + timedelta(days=1))
    # The last two exchanges are never condensed, so filler has to follow.
    for n, role in enumerate(("assistant", "user") * 3):
        replay.say(f"pad{n}", "Thanks!", monday + timedelta(days=1, minutes=n + 1), role)
    replay.finish()
    with replay.memory as memory:
        old, new = ([note for note in memory.notes() if _holds(note.content, row[side])] for side in "ab")
        if row["kind"] == "repeat":
            return sum(note.tier == "pinned" for note in old) == 1
        if row["kind"] == "both":
            return bool(old and new)
        shown = [item.text for item in replay.recall(row["a"], 500) if "first" in item.sources]
        return bool(new) and not any(_holds(text, row["a"]) for text in shown)


def measure(rows: list[dict[str, str]], limit: int | None = None) -> dict[str, float]:
    kinds = {kind: [row for row in rows if row["kind"] == kind][:limit] for kind in TARGETS}
    figures = {kind: 100 * mean(map(is_right, pairs)) for kind, pairs in kinds.items()}
    return figures | {"pairs": sum(map(len, kinds.values()))}


def _holds(text: str, word: str) -> bool:
    return word.lower() in text.lower()


def main() -> int:
    limit = add_limit(arguments(__doc__), "pairs of each kind").parse_args().limit
    met = [
        report(f"Statements, {name} set", measure(read_pairs(path), limit), targets)
        for name, (path, targets) in SETS.items()
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
