"""Four or five things that are all true of one person, each said once: is any retired, or pinned as a repeat?

The people are the first 200 of Synthetic-Persona-Chat's validation set (Jandaghi et al., CC BY 4.0).
"""

import csv
import io
import sys
from datetime import timedelta
from pathlib import Path

from benchmarks.replay import Replay, add_limit, arguments, report, unpacked

TARGETS = {"retired": (0, 0.3), "pinned": (0, 1.5)}
PEOPLE = 200


def load(data: Path) -> list[list[str]]:
    """Each person's sentences. A person takes part in several chats, with the sentences in another order."""
    _, *rows = csv.reader(io.StringIO(unpacked(data / "personas" / "spc_valid.csv.gz")))
    people = (row[0].strip().splitlines() for row in rows)
    return list({frozenset(sentences): sentences for sentences in people}.values())


def measure(people: list[list[str]]) -> dict[str, float]:
    retired = pinned = 0
    for sentences in people:
        replay = Replay()
        with replay.memory as memory:
            replay.tell(sentences, timedelta(hours=12))
            retired += len(replay.retired())
            pinned += sum(note.mentions > 1 for note in memory.notes("pinned"))
    said = sum(map(len, people))
    return {"retired": 100 * retired / said, "pinned": 100 * pinned / said, "sentences": said}


def main() -> bool:
    options = add_limit(arguments(__doc__), "people", PEOPLE).parse_args()
    return report("Personas, %", measure(load(options.data)[: options.limit]), TARGETS)


if __name__ == "__main__":
    sys.exit(not main())
