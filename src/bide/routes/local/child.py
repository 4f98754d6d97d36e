"""The process that fetches and serves a local model.

It reads one line of JSON on standard input, reports in lines of JSON on standard output, and exits as soon as
standard input closes, which it does however the daemon ends.
"""

import json
import os
import sys
import threading
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from bide.errors import BideError, RouteFailed
from bide.routes.local.weights import obtain

PROMPT_CACHE_MIB = 512


def main() -> None:
    order = json.loads(sys.stdin.readline() or "null")
    if not order:
        return
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # llama.cpp's own output can quote the conversation, so only Python keeps the two streams.
    reports, sys.stderr = os.fdopen(os.dup(1), "w"), os.fdopen(os.dup(2), "w", buffering=1)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)

    def report(*fields: object) -> None:
        reports.write(json.dumps(fields) + "\n")
        reports.flush()

    try:
        weights = obtain(order["source"], partial(report, "progress"))
        report("chosen", weights.path.name, weights.notice)
        report("progress", f"Loading {weights.path.stem}", 0, 0)
        server = _serve(weights.path, order["context"], order["key"])
        report("ready", f"{server.listening_address}/v1")
    except BideError as error:
        report("failed", error.type, error.cause, error.fix)
    threading.Event().wait()


def _exit_with_parent() -> None:
    while os.read(0, 1024):
        pass
    os._exit(0)


def _serve(path: Path, context: int, key: str) -> Any:
    try:
        import xllamacpp
    except ImportError as error:
        fix = "It needs the OpenMP library: on Debian and Ubuntu, `apt install libgomp1`."
        raise RouteFailed(f"llama.cpp does not load on this machine: {error}.", fix) from None

    llama: Any = xllamacpp
    params = llama.CommonParams()
    params.model.path = str(path)
    params.n_ctx = context
    params.n_parallel = 1
    params.cache_ram_mib = PROMPT_CACHE_MIB
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _cores()
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.cors_origins, params.cors_origins_explicit, params.cors_credentials = "", True, False
    params.ui = params.endpoint_slots = False
    params.offline = True
    if "smollm2" in path.name.lower():
        # The template that it is published with leaves tools out.
        params.chat_template = Path(__file__).with_name("smollm2.jinja").read_text(encoding="utf-8")
    try:
        return llama.Server(params)
    except RuntimeError:
        raise RouteFailed(
            f"llama.cpp could not load {path}.",
            "It may be damaged, of an unknown kind or too large for the memory. Delete it or choose another.",
        ) from None


def _cores() -> int:
    """Threads beyond the physical cores that this process may use slow llama.cpp down."""
    physical = psutil.cpu_count(logical=False) or 4
    return min(physical, len(os.sched_getaffinity(0))) if sys.platform == "linux" else physical


if __name__ == "__main__":
    main()
