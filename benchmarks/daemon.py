"""The daemon beside its bare parts: first token, a command's time, and its cost when idle."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import httpx2
import psutil

from benchmarks import lives
from benchmarks.imports import ANSWERED, ASKED, fill, write_chatgpt_export
from benchmarks.replay import report
from benchmarks.workload import milliseconds
from bide import Client
from bide.database import Database
from bide.memory import Memory
from support.daemon import DaemonProcess, eventually
from support.scripted import Reply, ScriptedRoute

FIRST_TOKEN_SECONDS = 0.5
MESSAGES = 15
BACKLOG = 1000
READ_BEFORE_IDLE = 30
IDLE_SECONDS = 30


class Bench:
    def __init__(self, daemon: DaemonProcess, model: ScriptedRoute, client: Client):
        self.daemon, self.model, self.client = daemon, model, client
        self.process = psutil.Process(daemon.process.pid)
        self.chance = random.Random(0)
        self.database = Database(daemon.home.database)
        root = Memory(self.database)
        self.memory = root.scope(root.scopes()[0])
        self.bare = self.bare_first_token()

    def sentences(self, forms: list[str], count: int) -> str:
        return " ".join(fill(self.chance, form) for form in self.chance.choices(forms, k=count))

    def fill_memory(self, share: float) -> None:
        """With a share of 1: notes up to the budget, and a recent window that is full too."""
        settings, start = self.memory.settings, datetime.now(UTC) - timedelta(hours=12)
        while self.memory.stats().tokens < share * (settings.budget_tokens - 1000):
            with self.database.write():
                for _ in range(25):
                    self.memory.add(self.sentences(ASKED, 2))
        for number in range(round(share * 330)):
            at = start + timedelta(minutes=number)
            self.memory.observe(self.sentences(ASKED, 2), at=at)
            self.memory.observe(self.sentences(ANSWERED, 5), "assistant", at=at)
        self.memory.settle()

    def add_backlog(self) -> None:
        with self.database.write():
            for _ in range(BACKLOG):
                self.memory.observe(self.sentences(ASKED, 3))

    def bare_first_token(self) -> float:
        body = {"model": "scripted", "stream": True, "messages": [{"role": "user", "content": "Hello."}]}

        def ask(_: int) -> None:
            with http.stream("POST", f"{self.model.url}/chat/completions", json=body) as response:
                next(line for line in response.iter_lines() if "Quite" in line)

        with httpx2.Client(trust_env=False) as http:
            return milliseconds(ask, range(5))

    def first_token(self, title: str, while_true: Callable[[], object] = lambda: True) -> bool:
        """Counts only the messages at whose end the condition still holds."""
        times = []
        while len(times) < MESSAGES:
            start = time.perf_counter()
            events = self.client.stream(self.sentences(ASKED, 1))
            next(event for event in events if event.type == "token")
            took = 1000 * (time.perf_counter() - start)
            list(events)
            if not while_true():
                break
            times.append(took)
        figures = {
            "the route alone, ms": self.bare,
            "through bide, ms": median(times),
            "slowest, ms": max(times),
            "messages": len(times),
            "window, tokens": len(self.model.requests[-1].text) // 4,
            "ratio": median(times) / self.bare,
        }
        return report(f"First token, {title}", figures, {"ratio": (0, 1.15)})

    def first_token_during_import(self, megabytes: float) -> bool:
        export = self.daemon.home.path.parent / "conversations.json"
        write_chatgpt_export(export, megabytes)
        # A full memory would take none of it.
        other = self.daemon.raise_presence(self.model, "Importer")
        begun, peak = threading.Event(), [0]

        def bring_in() -> None:
            with export.open("rb") as file:
                for _ in other.import_memory(iter(lambda: file.read(2**20), b""), export.name):
                    begun.set()
                    peak[0] = max(peak[0], self.process.memory_info().rss)

        importing = threading.Thread(target=bring_in)
        importing.start()
        begun.wait()
        met = self.first_token(f"while {megabytes:g} MB is imported", importing.is_alive)
        importing.join()
        return (
            report("The daemon during that import", {"peak, MB": peak[0] / 1e6}, {"peak, MB": (0, 1000)})
            and met
        )

    def command(self) -> bool:
        environment = {**os.environ, "BIDE_HOME": str(self.daemon.home.path), "BIDE_PRESENCE": "Ada"}
        for name in ("BIDE_URL", "PYTHONDONTWRITEBYTECODE"):
            environment.pop(name, None)

        def timed(*command: object) -> float:
            def run(_: int) -> None:
                subprocess.run([*map(str, command)], env=environment, check=True, stdout=subprocess.DEVNULL)

            run(0)
            return milliseconds(run, range(15))

        bare = timed(sys.executable, "-c", "import httpx2")
        listing = timed(Path(sys.executable).with_name("bide"), "memory", "ls")
        figures = {
            "Python importing httpx2, ms": bare,
            "bide memory ls, ms": listing,
            "ratio": listing / bare,
        }
        notes = len(self.memory.notes())
        return report(f"A warm command, notes listed: {notes:,}", figures, {"ratio": (0, 3)})

    def idle(self) -> bool:
        """After it has read an owner's messages, so that both of memory's models are loaded."""
        for message in [message for day in lives.load()[0] for message in day.messages][:READ_BEFORE_IDLE]:
            self.client.say(message.text)
        eventually(lambda: not self.memory.stats().backlog, 600)
        time.sleep(5)
        self.process.cpu_percent()
        time.sleep(IDLE_SECONDS)
        figures = {
            "memory, MB": self.process.memory_info().rss / 1e6,
            "% of a core": self.process.cpu_percent(),
        }
        return report("The idle daemon", figures, {"memory, MB": (0, 500), "% of a core": (0, 1)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=175, help="of the import; 0 leaves it out")
    parser.add_argument("--share", type=float, default=1, help="how much of the memory is filled, 0 to 1")
    parser.add_argument("--idle", action="store_true", help="only the idle daemon")
    options = parser.parse_args()
    answer = Reply("Quite so, I will keep it in mind.", delay=FIRST_TOKEN_SECONDS)
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedRoute(default=answer) as model,
        DaemonProcess(Path(folder, "home"), cold=True) as daemon,
    ):
        bench = Bench(daemon, model, daemon.raise_presence(model, context=200_000))
        bench.client.say("I live in Lisbon.")
        if options.idle:
            bench.fill_memory(options.share)
            sys.exit(not bench.idle())
        met = [bench.command()]
        bench.fill_memory(options.share)
        bench.client.say("Hello.")
        met += [bench.first_token("with a full memory"), bench.command(), bench.idle()]
        if options.megabytes:
            met.append(bench.first_token_during_import(options.megabytes))
            daemon.client().delete_presence("Importer")
        bench.add_backlog()
        bench.client.say("Hello again.")
        met.append(
            bench.first_token(
                f"from a backlog of {BACKLOG:,} turns", lambda: bench.memory.stats().backlog > 1
            )
        )
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
