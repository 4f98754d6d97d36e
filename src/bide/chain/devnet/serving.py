"""A home's own devnet, which is the same chain after a restart."""

import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bide.chain.devnet.anvil import Anvil, running
from bide.chain.devnet.genesis import Kit
from bide.chain.endpoints import devnet_url_file
from bide.errors import ChainFailed, Conflict
from bide.settings import Home, write_private

DEFAULT_PORT = 8545
SAVE_SECONDS = 0.5


def serve(
    home: Home,
    kit: Kit,
    stopping: Callable[[], bool],
    ready: Callable[[str], object],
    *,
    port: int | None,
    reset: bool,
) -> None:
    """Until `stopping` says so. `ready` gets its URL. With no port given, it prefers the one it had last."""
    url_file = devnet_url_file(home)
    saved = url_file.with_name("chain.json")
    with _alone(home):
        state = saved if saved.exists() and not reset else kit.genesis
        with _listening(kit, state, port, _last_port(home)) as anvil:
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
def _listening(kit: Kit, state: Path, port: int | None, preferred: int) -> Generator[Anvil]:
    with ExitStack() as stack:
        try:
            anvil = stack.enter_context(
                running(kit.anvil, port=preferred if port is None else port, state=state)
            )
        except Conflict:
            if port is not None:
                raise
            anvil = stack.enter_context(running(kit.anvil, state=state))
        yield anvil
