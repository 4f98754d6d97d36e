"""A shell call beside bare bubblewrap, taken in turns so that both meet the same load."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.replay import report
from bide.clock import utc_now
from bide.faculties.space import Shell
from bide.loop.tools import Occasion
from bide.space import layout
from support.daemon import DaemonThread
from support.scripted import ScriptedRoute

ROUNDS = 100
TARGET = 3
FILES = 20_000
BARE = [
    *("bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--ro-bind", "/usr", "/usr"),
    *(word for name in ("bin", "lib", "lib64") for word in ("--symlink", f"usr/{name}", f"/{name}")),
    *("--proc", "/proc", "--dev", "/dev", "/bin/bash", "-c", "echo ok"),
]


def compare(label: str, call: Callable[[], str]) -> bool:
    def bare() -> str:
        return subprocess.run(BARE, capture_output=True, text=True, check=True).stdout

    times: dict[Callable[[], str], list[float]] = {bare: [], call: []}
    for _ in range(ROUNDS):
        for job, taken in times.items():
            started = time.perf_counter()
            output = job()
            taken.append(time.perf_counter() - started)
            assert output.strip() == "ok", output
    ours, theirs = median(times[call]), median(times[bare])
    figures = {"bide, ms": 1000 * ours, "bare bubblewrap, ms": 1000 * theirs, "ratio": ours / theirs}
    return report(label, figures, {"ratio": (0, TARGET)})


def main() -> None:
    print(f"Medians of {ROUNDS}, as {'root' if layout.is_root() else 'an ordinary user'}.")
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedRoute() as model,
        DaemonThread(Path(folder, "home"), utc_now) as daemon,
    ):
        client = daemon.raise_presence(model)
        client.say("Hello.")
        occasion = Occasion(
            id="bench", kind="message", message="", scopes=["admin"], allow_act=False, small_model=False
        )
        [tool] = daemon.runtime.spaces.tools(daemon.runtime.named("Ada"), occasion)

        def call() -> str:
            return tool.run(Shell(command="echo ok"), occasion).text

        met = [compare("A shell call", call)]
        met.append(compare("The same over HTTP", lambda: client.space.run("echo ok")["stdout"]))
        client.space.run(f"seq {FILES} | xargs touch")
        met.append(compare(f"In a space of {FILES:,} files", call))
        client.space.allow("example.com")
        met.append(compare("And with an allowed host", call))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
