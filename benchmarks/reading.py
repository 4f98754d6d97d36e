"""The CPU time of reading one message: the whole `settle` after each of the owner's messages in the lives."""

import argparse
import sys
import time
from statistics import median

from benchmarks import lives
from benchmarks.replay import Replay, add_limit, report
from benchmarks.workload import percentile_95

TARGETS = {"median": (0, 100)}


def times_of(days: list[lives.Day], replay: Replay) -> list[float]:
    times = []
    for day in days:
        replay.now = day.start
        replay.memory.settle()
        for message in day.messages:
            replay.say(message.id, message.text, message.at)
            start = time.process_time()
            replay.memory.settle()
            times.append(1000 * (time.process_time() - start))
            replay.say(f"reply-{message.id}", message.reply, message.at + lives.REPLY_AFTER, "assistant")
            replay.memory.settle()
    return times


def main() -> bool:
    options = add_limit(argparse.ArgumentParser(description=__doc__), "messages of each life").parse_args()
    times = []
    for days in lives.load(options.limit):
        replay = Replay()
        with replay.memory:
            times += times_of(days, replay)
    first, *times = times
    figures = {"median": median(times), "95th percentile": percentile_95(times), "slowest": max(times)}
    figures |= {"the first, which loads the reader": first, "other messages": len(times)}
    return report("Reading a message, ms of CPU time", figures, TARGETS)


if __name__ == "__main__":
    sys.exit(not main())
