"""One chat line that gives a job, home, relative, pet, car, diet or illness: is it stored a year on?

The lines are a sample of PersonaExt (Zhu et al.), which people typed for ConvAI2.
"""

import sys
from statistics import mean

from benchmarks.replay import Replay, add_limit, arguments, report, stems
from benchmarks.statements import read_pairs

TARGETS = {"kept": (90, 100)}


def is_kept(text: str, value: str) -> bool:
    replay = Replay()
    with replay.memory:
        replay.tell([text])
        replay.wait(28)
        replay.wait(335)
        return any("u0" in note.sources and stems(value) <= stems(note.content) for note in replay.stored())


def main() -> bool:
    options = add_limit(arguments(__doc__), "lines").parse_args()
    rows = read_pairs(options.data / "personas" / "personaext.tsv")[: options.limit]
    kept = 100 * mean(is_kept(row["text"], row["value"]) for row in rows)
    return report("Lasting facts, %", {"kept": kept, "lines": len(rows)}, TARGETS)


if __name__ == "__main__":
    sys.exit(not main())
