"""Many presences at once, many presences stored, and a year of chat."""

import argparse
import os
import random
import sys
import tempfile
import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import median
from unittest.mock import patch

import psutil

from benchmarks.imports import ANSWERED, ASKED, fill
from benchmarks.replay import report
from benchmarks.workload import milliseconds
from bide import Client
from bide.clock import utc_now
from bide.routes import Route
from bide.runtime import Runtime
from support.clock import ManualClock
from support.daemon import DaemonProcess, DaemonThread, eventually
from support.postgres import Postgres
from support.scripted import Reply, ScriptedRoute

ANSWER = Reply("Quite so, I will keep it in mind.", delay=0.5)
AT_ONCE = 50
STORED = 10_000
SECONDS = 20
MESSAGES_A_DAY = 10


def sentence(chance: random.Random, forms: list[str] = ASKED) -> str:
    return fill(chance, chance.choice(forms))


@contextmanager
def workers(count: int, database_url: str = "") -> Generator[list[DaemonProcess]]:
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        environment = {"BIDE_DATABASE_URL": database_url}
        yield [
            stack.enter_context(DaemonProcess(home, environment=environment, cold=True)) for _ in range(count)
        ]


def turns_a_second(clients: list[Client]) -> float:
    def talk(number: int) -> float:
        chance, start, turns = random.Random(number), time.perf_counter(), 0
        while time.perf_counter() - start < SECONDS:
            clients[number].say(sentence(chance))
            turns += 1
        return turns / (time.perf_counter() - start)

    with ThreadPoolExecutor(len(clients)) as pool:
        [*pool.map(lambda client: client.say("Hello."), clients)]
        return sum(pool.map(talk, range(len(clients))))


def at_once(title: str, count: int, database_url: str = "") -> bool:
    with ScriptedRoute(default=ANSWER) as model, workers(count, database_url) as daemons:
        clients = [daemons[number % count].raise_presence(model, f"Ada{number}") for number in range(AT_ONCE)]
        one, many = turns_a_second(clients[:1]), turns_a_second(clients)
    figures = {"one presence": one, f"{AT_ONCE} presences": many, "ratio": many / one}
    return report(f"Turns a second, {title}", figures, {"ratio": (20, 1000)})


def stored() -> bool:
    def measure() -> tuple[float, float]:
        time.sleep(5)
        ada.say("Hello.")
        took = milliseconds(lambda _: ada.say(sentence(chance)), range(15))
        return took, psutil.Process(daemon.process.pid).memory_info().rss / 1e6

    chance = random.Random(0)
    with ScriptedRoute(default=ANSWER) as model, workers(1) as (daemon,):
        ada, *_ = [daemon.raise_presence(model, f"Ada{number}") for number in range(10)]
        few = measure()
        daemon.stop()
        with closing(Runtime(daemon.home, utc_now)) as runtime:
            route = Route("scripted", model.url)
            with patch("bide.presence.Presence.warm"), runtime.database.write():
                for number in range(10, STORED):
                    memory = runtime.raise_presence(f"Ada{number}", "Be honest.", route, None, {}).memory
                    memory.add(sentence(chance))
                    memory.settle()
        daemon.start()
        many = measure()
    figures = {
        "a turn with 10, ms": few[0],
        f"a turn with {STORED:,}, ms": many[0],
        "ratio": many[0] / few[0],
        "the daemon with 10, MB": few[1],
        f"the daemon with {STORED:,}, MB": many[1],
    }
    return report("Presences stored", figures, {"ratio": (0, 1.2)})


def year() -> bool:
    """The route answers at once here, so that any growth in bide's own share shows."""
    chance, clock = random.Random(0), ManualClock()
    latency, size = {}, {}
    with (
        tempfile.TemporaryDirectory() as home,
        ScriptedRoute(default=lambda _: sentence(chance, ANSWERED)) as model,
        DaemonThread(Path(home), clock) as daemon,
    ):
        ada, times = daemon.raise_presence(model), []
        for day in range(1, 366):
            for _ in range(MESSAGES_A_DAY):
                times.append(milliseconds(lambda _: ada.say(sentence(chance)), range(1)))
                eventually(lambda: not ada.me()["memory"]["backlog"])
            # The route shares this process, and its record of requests would slow the garbage collector.
            model.requests.clear()
            clock.now += timedelta(days=1)
            daemon.runtime.tend()
            if day in (30, 182, 274, 365):
                daemon.runtime.database.scrub()
                latency[day] = median(times[-20 * MESSAGES_A_DAY :])
                size[day] = os.path.getsize(daemon.home.database) / 1e6  # noqa: PTH202
    figures = {f"a turn on day {day}, ms": took for day, took in latency.items()}
    figures |= {f"the store on day {day}, MB": megabytes for day, megabytes in size.items()}
    growth = {"latency": latency[365] / latency[182], "size": size[365] / size[182]}
    figures |= {f"{name}, over the second half": ratio for name, ratio in growth.items()}
    targets = {f"{name}, over the second half": (0, 1.2) for name in growth}
    return report(f"A year of {MESSAGES_A_DAY} messages a day", figures, targets)


def concurrent() -> bool:
    with Postgres() as postgres:
        return all([at_once("SQLite", 1), at_once("two workers on PostgreSQL", 2, postgres.new_database())])


def main() -> None:
    parts = {part.__name__: part for part in (concurrent, stored, year)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    os.environ.pop("BIDE_DATABASE_URL", None)
    met = [part() for name, part in parts.items() if only in (None, name)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
