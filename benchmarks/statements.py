"""Two things said a day apart: does a repeat pin, a change fold, and a compatible pair both stay?

The pairs are model-labelled and come with the project, so the data folder is not read. A held-out pair
that has guided a fix belongs in training/data, with a fresh one in its place.
"""

import csv
from datetime import timedelta
from pathlib import Path
from statistics import mean

from benchmarks.replay import Replay, arguments, report, utc

TARGETS = {"repeat": (85, 100), "change": (85, 100), "both": (98, 100)}
DATA = Path(__file__).parent / "data"
SETS = {"tuning": DATA / "statements.tsv", "held-out": DATA / "statements-held-out.tsv"}


def read_pairs(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def is_right(row: dict[str, str]) -> bool:
    replay, monday = Replay(), utc("2026-03-02 10", "%Y-%m-%d %H")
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


def measure(rows: list[dict[str, str]]) -> dict[str, float]:
    figures = {kind: 100 * mean(is_right(row) for row in rows if row["kind"] == kind) for kind in TARGETS}
    return figures | {"pairs": len(rows)}


def _holds(text: str, word: str) -> bool:
    return word.lower() in text.lower()


def main() -> int:
    arguments(__doc__).parse_args()
    met = [report(f"Statements, {name} set", measure(read_pairs(SETS[name])), TARGETS) for name in SETS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
