"""With the default settings, ten quiet days after the last turn: do preferences stay, and little else?"""

from datetime import timedelta
from statistics import mean

from benchmarks.memora import halves, play
from benchmarks.replay import Replay, arguments, report

TARGETS = {"kept": (95, 100), "size": (0, 5)}


def measure(personas: list[list[dict]]) -> dict[str, float]:
    kept, sizes = [], []
    for sessions in personas:
        replay = Replay()
        items = play(sessions, replay)
        replay.finish()
        replay.now += timedelta(days=6)
        sizes.append(replay.finish())
        kept += [item.is_recalled(replay) for item in items if item.standing and item.kind == "preference"]
        replay.memory.close()
    return {"kept": 100 * mean(kept), "size": mean(sizes), "preferences": len(kept)}


def main() -> int:
    personas = halves(arguments(__doc__).parse_args().data)
    met = [report(f"Retention, {half} half", measure(personas[half]), TARGETS) for half in personas]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
