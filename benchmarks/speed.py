"""Recall at 10,000 notes and a compaction preview of 1,000, beside Mneno and mem0.

The peers are installed into .venv-peers on the first run. Their telemetry is off, and they get no API key.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.replay import arguments, report, tokens
from benchmarks.workload import milliseconds, notes_and_queries, unbounded

ROOT = Path(__file__).resolve().parent.parent
SEARCHED, PREVIEWED, QUERIES = 10_000, 1_000, 50
FULL_MEMORY = 100_000
TARGETS = {
    "recall, times faster than Mneno": (100, math.inf),
    "recall, times faster than mem0": (5, math.inf),
    "preview, times faster than Mneno": (100, math.inf),
}


def peers_python() -> Path:
    folder, uv = ROOT / ".venv-peers", Path(sys.executable).with_name("uv")
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    pins = ROOT / "benchmarks" / "peers.txt"
    subprocess.run([uv, "pip", "sync", "--quiet", "--compile-bytecode", "--python", python, pins], check=True)
    return python


def time_peers(notes: list[str], queries: list[str], folder: Path) -> dict[str, float]:
    out = folder / "peers.json"
    job = {"notes": notes, "queries": queries, "previewed": PREVIEWED}
    job |= {"folder": str(folder), "out": str(out), "path": sys.path}
    # Enough to find the embedding model, which is on this machine by now.
    kept = {
        name: os.environ[name]
        for name in ("HOME", "HF_HOME", "BIDE_HOME", "XDG_DATA_HOME")
        if name in os.environ
    }
    environment = kept | {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder / "mem0"), "HF_HUB_OFFLINE": "1"}
    command = [peers_python(), "-m", "benchmarks.peers"]
    subprocess.run(command, input=json.dumps(job), text=True, cwd=ROOT, env=environment, check=True)
    return json.loads(out.read_text())


def time_bide(notes: list[str], queries: list[str], folder: Path) -> dict[str, float]:
    times, held = {}, 0
    with unbounded(folder / "bide.db") as memory:
        for count, note in enumerate(notes, 1):
            memory.add(note)
            if count == PREVIEWED:
                times["bide preview"] = milliseconds(memory.preview_compaction, [None])
            if held < FULL_MEMORY <= held + tokens(note):
                times["bide recall, 100,000 tokens"] = milliseconds(memory.recall, queries)
            held += tokens(note)
        times["bide recall"] = milliseconds(memory.recall, queries)
        if not all(memory.recall(query).items for query in queries[:5]):
            raise AssertionError("bide recalled nothing.")
        # Each query is new to the index, as a message is in a chat.
        changed = (query for query in queries if memory.observe(query))
        times["bide recall, just after a change"] = milliseconds(memory.recall, changed)
    return times


def main() -> bool:
    notes, queries = notes_and_queries(arguments(__doc__).parse_args().data, SEARCHED, QUERIES)
    with tempfile.TemporaryDirectory() as folder:
        times = time_bide(notes, queries, Path(folder)) | time_peers(notes, queries, Path(folder))
    report("Speed, median ms", times)
    ratios = {
        "recall, times faster than Mneno": times["Mneno search"] / times["bide recall"],
        "recall, times faster than mem0": times["mem0 search"] / times["bide recall"],
        "preview, times faster than Mneno": times["Mneno preview"] / times["bide preview"],
    }
    return report("Speed, beside the peers", ratios, TARGETS)


if __name__ == "__main__":
    sys.exit(not main())
