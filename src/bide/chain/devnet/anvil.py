"""Runs anvil: for a moment, or as a home's own devnet, which is the same chain after a restart."""

import gzip
import subprocess
import tempfile
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from bide.chain.networks import DEVNET
from bide.chain.node import Node, devnet_url_file, printable
from bide.errors import ChainFailed, Conflict
from bide.settings import Home, write_private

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

DEFAULT_PORT = 8545
SAVE_SECONDS = 0.5


@dataclass(frozen=True)
class DevnetFiles:
    """The files that a devnet starts from."""

    folder: Path

    @property
    def anvil(self) -> Path:
        return self.folder / "anvil"

    @property
    def genesis(self) -> Path:
        return self.folder / "genesis.json"

    @property
    def code_file(self) -> Path:
        """Each contract's init code, by its name."""
        return self.folder / "code.json"

    @property
    def is_whole(self) -> bool:
        """Whatever cleans a cache may have taken only some of it."""
        return all(file.exists() for file in (self.anvil, self.genesis, self.code_file))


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
    """Runs anvil on loopback. With port 0 it takes a free port."""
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


def serve(
    home: Home,
    files: DevnetFiles,
    stopping: Callable[[], bool],
    ready: Callable[[str], object],
    *,
    port: int | None,
    reset: bool,
) -> None:
    """Runs until `stopping` says so, and gives `ready` its URL. With no port it prefers its last one."""
    url_file = devnet_url_file(home)
    saved = url_file.with_name("chain.json")
    with _alone(home):
        state = saved if saved.exists() and not reset else files.genesis
        with _listening(files, state, port, _last_port(home)) as anvil:
            # anvil's own saving would rewrite the file every second, changed or not, and in place.
            def save(since: int | None) -> int:
                if (block := anvil.node.block_number()) != since:
                    write_private(saved, anvil.state())
                return block

            block = save(None)
            write_private(url_file, anvil.url)
            ready(anvil.url)
            while not stopping():
                time.sleep(SAVE_SECONDS)
                if anvil.process.poll() is not None:
                    raise ChainFailed("anvil has stopped.", "Run `bide devnet` again: the chain was saved.")
                # A request may time out across the machine's sleep. The next one will do.
                with suppress(ChainFailed):
                    block = save(block)
            save(None)


@contextmanager
def _alone(home: Home) -> Generator[None]:
    url_file = devnet_url_file(home)
    home.create()
    url_file.parent.mkdir(exist_ok=True)
    try:
        held = FileLock(url_file.with_name("lock")).acquire(blocking=False)
    except Timeout:
        where = f" at {url_file.read_text()}" if url_file.exists() else ""
        raise Conflict(f"The devnet is already running{where}.", "Stop it with Ctrl-C there.") from None
    with held:
        yield


def _last_port(home: Home) -> int:
    url_file = devnet_url_file(home)
    port = url_file.read_text().rpartition(":")[2] if url_file.exists() else ""
    return int(port) if port.isdecimal() else DEFAULT_PORT


@contextmanager
def _listening(files: DevnetFiles, state: Path, port: int | None, preferred: int) -> Generator[Anvil]:
    with ExitStack() as stack:
        try:
            anvil = stack.enter_context(
                running(files.anvil, port=preferred if port is None else port, state=state)
            )
        except Conflict:
            if port is not None:
                raise
            anvil = stack.enter_context(running(files.anvil, state=state))
        yield anvil
