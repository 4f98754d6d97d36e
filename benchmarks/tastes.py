"""Twenty preferences, each said once: a month on, does each come with a request that it bears on?

They are PrefEval's explicit preferences (Zhao et al., CC BY-NC 4.0). A person has one of every topic.
"""

import json
import sys
from datetime import timedelta
from statistics import mean

from benchmarks.replay import Replay, add_limit, arguments, report, stems, unpacked

TARGETS = {"reached": (90, 100)}
PEOPLE = 12
BUDGET = 250
WORDS_SHOWN = 0.6


def reached(cases: list[dict[str, str]]) -> list[bool]:
    replay, found = Replay(), []
    with replay.memory:
        replay.tell([case["preference"] for case in cases], timedelta(hours=6))
        replay.wait(28)
        for number, case in enumerate(cases):
            items, said = replay.given(case["question"], BUDGET), stems(case["preference"])
            shown = stems(" ".join(item.text for item in items if f"u{number}" in item.sources))
            found.append(len(said & shown) >= WORDS_SHOWN * len(said))
    return found


def main() -> bool:
    options = add_limit(arguments(__doc__), "people", PEOPLE).parse_args()
    topics = json.loads(unpacked(options.data / "prefeval" / "explicit.json.gz")).values()
    people = list(zip(*topics, strict=False))[: options.limit]
    found = [result for cases in people for result in reached(list(cases))]
    return report("Tastes, %", {"reached": 100 * mean(found), "preferences": len(found)}, TARGETS)


if __name__ == "__main__":
    sys.exit(not main())
