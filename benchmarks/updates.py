"""Do withdrawn and replaced statements leave recall, while those still true stay?"""

from statistics import mean

from benchmarks.memora import halves, play
from benchmarks.replay import Replay, arguments, report

TARGETS = {"retired": (85, 100), "kept": (95, 100)}


def measure(personas: list[list[dict]]) -> dict[str, float]:
    withdrawn, standing = [], []
    for sessions in personas:
        replay = Replay(fade_days=None)
        items = play(sessions, replay)
        replay.finish()
        for item in items:
            (standing if item.standing else withdrawn).append(item.is_recalled(replay))
        replay.memory.close()
    return {
        "retired": 100 - 100 * mean(withdrawn),
        "kept": 100 * mean(standing),
        "withdrawn items": len(withdrawn),
        "standing items": len(standing),
    }


def main() -> int:
    personas = halves(arguments(__doc__).parse_args().data)
    met = [report(f"Updates, {half} half", measure(personas[half]), TARGETS) for half in personas]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
