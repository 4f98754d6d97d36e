"""1,000 quiet watches a minute over 100 presences, on the devnet, and the database under endless runs."""

import argparse
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import mean, median

import psutil

from benchmarks.replay import report
from bide import Client
from bide.chain.networks import DEVNET
from bide.chain.node import url_variable
from bide.intents.store import LANES_DUE, RUNS_KEPT, UNDER_WAY
from bide.work import events
from bide.work.inbox import PRESENCES_WAITING
from support.clock import ManualClock
from support.daemon import DaemonProcess, DaemonThread, eventually
from support.devnet import Devnet, started
from support.scripted import Reply, ScriptedRoute

PRESENCES = 100
FIRST_TOKEN_SECONDS = 0.5


def watches(devnet: Devnet) -> list[str]:
    """Seven on the price, and three on an address that no other presence watches."""
    address = devnet.address()
    devnet.fund(address, "1 ETH", "100 USDC")
    prices = ["moves 5%", "moves 10%", "falls 3%", "rises 20%", "below 1000", "below 2000", "above 9000"]
    own = [f"ETH balance of {address} below 0.5", f"USDC balance of {address} moves 1"]
    return [*(f"ETH {test}" for test in prices), *own, f"positions of {address} move 10%"]


def first_tokens(client: Client, seconds: float) -> list[float]:
    times, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        start = time.perf_counter()
        stream = client.stream("Hello.")
        next(event for event in stream if event.type == "token")
        times.append(1000 * (time.perf_counter() - start))
        list(stream)
    return times


def quiet_watches(folder: Path, devnet: Devnet, minutes: int) -> bool:
    answer = Reply("Hello to you.", delay=FIRST_TOKEN_SECONDS)
    with (
        ScriptedRoute(default=answer) as chat,
        ScriptedRoute() as unused,
        DaemonProcess(folder, cold=True) as daemon,
    ):
        talker = daemon.raise_presence(chat, "Talker")
        watchers = [daemon.raise_presence(unused, f"Watcher {number}") for number in range(PRESENCES)]
        talker.say("Hello.")
        idle = first_tokens(talker, 20)
        for client in watchers:
            for watch in watches(devnet):
                client.intents.add(watch=watch)

        def totals() -> tuple[int, int, int]:
            intents = [intent for client in watchers for intent in client.intents.all()]
            runs, missed, failures = (
                sum(each[n] for each in intents) for n in ("runs", "missed", "failures")
            )
            return runs, missed, failures

        # Watches are due on the minute, so counting from half past gives whole rounds.
        time.sleep((30 - time.time()) % 60)
        end, before = time.monotonic() + 60 * minutes, totals()[0]
        process = psutil.Process(daemon.process.pid)
        busy = first_tokens(talker, end - time.monotonic() - 60)
        process.cpu_percent()
        time.sleep(end - time.monotonic())
        load = process.cpu_percent()
        runs, missed, failures = totals()
        figures = {
            "runs a minute": (runs - before) / minutes,
            "missed": missed,
            "failing": failures,
            "model calls": len(unused.requests),
            "% of a core, without chat": load,
            "first token idle, ms": median(idle),
            "first token busy, ms": median(busy),
            "slowest busy, ms": max(busy),
            "ratio of medians": median(busy) / median(idle),
            "ratio of means": mean(busy) / mean(idle),
        }
    targets = dict.fromkeys(("missed", "failing", "model calls"), (0, 0))
    targets |= {"runs a minute": (1000, 1000), "ratio of medians": (0, 1.3), "ratio of means": (0, 1.3)}
    return report(f"Quiet watches over {PRESENCES} presences", figures, targets)


def used_bytes(file: Path) -> int:
    with closing(sqlite3.connect(file)) as connection:
        pages, free, size = (
            connection.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
    return (pages - free) * size


def growth(folder: Path) -> bool:
    """Two thoughts and eighteen quiet watches each minute of a clock that is moved by hand."""
    clock, sizes = ManualClock(), []
    with ScriptedRoute(default="Nothing new.") as model, DaemonThread(folder, clock) as daemon:
        client, runtime = daemon.raise_presence(model), daemon.runtime
        client.set_preferences({"daily_tokens": None})
        for matter in ("tides", "weather"):
            client.intents.add(schedule="every 1m", think=f"Look at the {matter}.")
        for number in range(18):
            client.intents.add(watch=f"ETH below {number + 1}")

        def idle() -> bool:
            runtime.engine.sweep(runtime.automations.rounds)
            return not any(map(daemon.due, (LANES_DUE, UNDER_WAY, PRESENCES_WAITING)))

        # The event log is bounded too, and is filled beforehand rather than by 5,000 more minutes.
        filler = [("intent", {"id": f"in_{0:016}", "change": "thought"})] * events.KEPT
        runtime.events.append(runtime.named("Ada").id, filler)
        for minute in range(1, 3 * RUNS_KEPT + 1):
            clock.advance(minutes=1)
            eventually(idle)
            if minute % 10 == 0:
                runtime.tend()
            if minute % RUNS_KEPT == 0:
                sizes.append(used_bytes(Path(daemon.home.database)) + used_bytes(daemon.home.engine_file))
    figures = {f"after {n * RUNS_KEPT * 20:,} runs, KB": size / 1000 for n, size in enumerate(sizes, 1)}
    figures["ratio of the last two"] = sizes[-1] / sizes[-2]
    return report("The database and the engine's records", figures, {"ratio of the last two": (0, 1.02)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=3, help="of watching, at least 2")
    parser.add_argument("--only", choices=["watches", "growth"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, started() as devnet:
        os.environ[url_variable(DEVNET)] = devnet.url
        met = [
            options.only == "growth"
            or quiet_watches(Path(folder, "watches"), devnet, max(options.minutes, 2)),
            options.only == "watches" or growth(Path(folder, "growth")),
        ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
