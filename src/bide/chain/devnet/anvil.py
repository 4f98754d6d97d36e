"""The anvil process."""

import gzip
import subprocess
import tempfile
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from bide.chain.networks import DEVNET
from bide.chain.node import Node, printable
from bide.errors import ChainFailed, Conflict

START_SECONDS = 120
BASE_FEE = 5_000_000
"""In wei, at first: about what Base asks."""

# The shell becomes anvil. Its child waits for our end of the pipe to close, which happens however we die.
_TETHER = 'exec 3<&0; (read _ <&3; kill 0) & exec "$@"'
_OPTIONS = {
    "--network": "optimism",
    "--chain-id": DEVNET.chain_id,
    "--host": "127.0.0.1",
    "--accounts": 1,
    "--balance": 10**9,
    "--block-base-fee-per-gas": BASE_FEE,
    # Otherwise it keeps every block's state, on disk.
    "--prune-history": 64,
}


@dataclass(frozen=True)
class Anvil:
    url: str
    node: Node
    process: subprocess.Popen[bytes]

    def state(self) -> str:
        """The whole chain, as `running` can load it."""
        return gzip.decompress(self.node.data(self.node.request("anvil_dumpState"))).decode()


@contextmanager
def running(program: Path, *, port: int = 0, state: Path | None = None) -> Generator[Anvil]:
    """On loopback. With port 0 it takes a free one."""
    options = {**_OPTIONS, "--port": port, **({"--load-state": state} if state else {})}
    command = [str(program), "--quiet", "--no-cors", *(f"{name}={value}" for name, value in options.items())]
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "anvil", *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env={},
            # Ctrl-C then reaches only us, and the chain can be saved before it stops.
            start_new_session=True,
        ) as process,
    ):
        try:
            if (found := _port(process)) is None:
                output.seek(0)
                raise _failure(output.read(4096).decode(errors="replace"), port, state)
            url = f"http://127.0.0.1:{found}"
            yield Anvil(url, Node(DEVNET, url), process)
        finally:
            process.kill()


def _port(process: subprocess.Popen[bytes]) -> int | None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(psutil.Error):
            for connection in psutil.Process(process.pid).net_connections("tcp4"):
                if connection.status == psutil.CONN_LISTEN and connection.laddr:
                    return connection.laddr.port
        time.sleep(0.02)
    return None


def _failure(said: str, port: int, state: Path | None) -> Conflict | ChainFailed:
    if "in use" in said:
        return Conflict(f"Port {port} is in use.", "Choose another with --port.", value=port)
    if state and "--load-state" in said:
        return ChainFailed(f"The saved chain in {state} cannot be read.", "Start afresh with --reset.")
    return ChainFailed(f"anvil did not start. {printable(said, 300)}")
