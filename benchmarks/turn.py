"""What one plain message costs the daemon: SQL statements, CPU time, and the source files that it crosses.

The presence has a full recent window and no wallet. The compactor is held still, since no reply waits for it.
"""

import argparse
import random
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from types import FrameType
from unittest.mock import patch

from sqlalchemy import event

import bide
from benchmarks.imports import ANSWERED, ASKED, fill
from benchmarks.replay import report
from bide import Client
from bide.clock import utc_now
from support.daemon import DaemonThread
from support.scripted import Reply, ScriptedRoute

EXCHANGES = 150
MESSAGES = 12
SOURCE = str(Path(bide.__file__).parent)
TARGETS = {"SQL statements": (0, 40), "source files": (0, 30)}


def frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def serves_the_message() -> bool:
    """Says whether this thread is at the request, the turn or the model call, and not at periodic work."""
    places = {(f.f_code.co_filename, f.f_code.co_name) for f in frames(sys._getframe())}
    return threading.current_thread().name in ("routes", "AnyIO worker thread") or any(
        name == "drain" or (file.startswith(f"{SOURCE}/server/") and name != "tend") for file, name in places
    )


class Trace:
    """Collects what the daemon's threads do between `start` and the client's having the whole reply."""

    def __init__(self) -> None:
        self.statements: list[str] = []
        self.files: set[str] = set()

    def start(self) -> None:
        self.statements, self.files = [], set()

    def on_statement(self, _connection: object, _cursor: object, statement: str, *_: object) -> None:
        if serves_the_message():
            self.statements.append(" ".join(statement.split()))

    def on_call(self, frame: FrameType, *_: object) -> None:
        file = frame.f_code.co_filename
        if file.startswith(SOURCE) and file not in self.files and serves_the_message():
            self.files.add(file)


def sentences(chance: random.Random, forms: list[str], count: int) -> str:
    return " ".join(fill(chance, form) for form in chance.choices(forms, k=count))


def cpu_of_a_turn(client: Client, text: str) -> float:
    """Milliseconds of CPU in every thread but the client's."""
    before = time.process_time() - time.thread_time()
    client.say(text)
    return 1000 * (time.process_time() - time.thread_time() - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="also print each statement and each file")
    listing, chance, trace = parser.parse_args().list, random.Random(0), Trace()
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("bide.memory.Memory.settle", return_value=False),
        ScriptedRoute(default=Reply("Quite so, I will keep it in mind.")) as model,
        DaemonThread(Path(folder, "home"), utc_now) as daemon,
    ):
        client = daemon.raise_presence(model, context=200_000)
        memory = daemon.runtime.named("Ada").memory
        for _ in range(EXCHANGES):
            memory.observe(sentences(chance, ASKED, 2))
            memory.observe(sentences(chance, ANSWERED, 10), "assistant")
        client.say("Hello.")
        times = [cpu_of_a_turn(client, sentences(chance, ASKED, 1)) for _ in range(MESSAGES)]
        # A profile function reaches only the threads that start after it is set.
        threading.setprofile(trace.on_call)
        daemon.restart()
        event.listen(daemon.runtime.database.engine, "before_cursor_execute", trace.on_statement)
        for text in ("Hello again.", "It is a fine day.", "I had soup for lunch."):
            trace.start()
            client.say(text)
        statements, files = [*trace.statements], sorted(trace.files)
        threading.setprofile(None)
        window = len(model.requests[-1].text) // 4
    if listing:
        print(*statements, *(file.removeprefix(f"{SOURCE}/") for file in files), sep="\n")
    figures = {
        "window, tokens": window,
        "SQL statements": len(statements),
        "of them BEGIN, SAVEPOINT or RELEASE": sum(
            s.startswith(("BEGIN", "SAVE", "RELE")) for s in statements
        ),
        "CPU, ms": median(times),
        "source files": len(files),
    }
    sys.exit(not report("One turn", figures, TARGETS))


if __name__ == "__main__":
    main()
