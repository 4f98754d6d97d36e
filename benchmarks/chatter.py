"""500 everyday requests over ten days: how many notes are live a month on, and stored a year on?

The requests are from CLINC150's validation set (Larson et al., CC BY 3.0).
"""

import json
import random
import sys
from datetime import timedelta
from pathlib import Path

from benchmarks.replay import Replay, add_limit, arguments, report, unpacked

TARGETS = {"live": (0, 2), "stored": (0, 12)}
REQUESTS = 500
IMPERSONAL = (
    *("calculator", "calories", "cook_time", "definition", "exchange_rate", "ingredient_substitution"),
    *("measurement_conversion", "roll_dice", "spelling", "translate"),
)


def everyday_requests(data: Path) -> list[str]:
    """Those that tell nothing of the asker's life, in a fixed random order."""
    sets = json.loads(unpacked(data / "requests" / "clinc.json.gz"))
    labels = {*sets["domains"]["small_talk"], *IMPERSONAL}
    texts = [text for text, label in sets["val"] if label in labels]
    random.Random(0).shuffle(texts)
    return texts


def measure(texts: list[str]) -> dict[str, float]:
    replay = Replay()
    with replay.memory as memory:
        replay.tell(texts, timedelta(minutes=30))
        replay.wait(28)
        live = len(memory.notes())
        replay.wait(335)
        stored = len(replay.stored())
    return {"live": 100 * live / len(texts), "stored": 100 * stored / len(texts), "requests": len(texts)}


def main() -> bool:
    options = add_limit(arguments(__doc__), "requests", REQUESTS).parse_args()
    texts = everyday_requests(options.data)[: options.limit]
    return report("Chatter, notes for each 100 requests", measure(texts), TARGETS)


if __name__ == "__main__":
    sys.exit(not main())
