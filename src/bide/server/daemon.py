"""The daemon's life: from taking the lock to the last turn put down."""

import asyncio
import errno
import gc
import ipaddress
import json
import logging
import os
import secrets
import signal
import socket
import threading
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

import uvicorn
from filelock import FileLock, Timeout

from bide.clock import Clock, utc_now
from bide.errors import Conflict, InvalidRequest, StorageFailed
from bide.runtime import Runtime
from bide.server.access import Services
from bide.server.app import create_app
from bide.server.keys import Keys
from bide.server.logs import log_to
from bide.server.streams import DAEMON
from bide.settings import Home, lasting_secret, write_private

DEFAULT_PORT = 7421
# A command that looks whether a daemon is running holds the lock for an instant.
LOCK_WAIT_SECONDS = 1
STOP_SECONDS = 20

log = logging.getLogger(__name__)


def serve(home: Home, *, host: str = "127.0.0.1", port: int | None = None) -> None:
    """Runs the daemon until it is told to stop."""
    os.umask(0o077)
    with running(home, host=host, port=port, on_occupied=lambda own: log_to(own.log_file)) as daemon:
        daemon.on_stopping = _set_deadline
        # Without this, the collector walks every imported library in the middle of a turn.
        gc.freeze()
        gc.set_threshold(20_000, 20, 20)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda _signal, _frame: daemon.stop())
        print(f"bide is listening at {daemon.url}", flush=True)
        daemon.run()


class Daemon(uvicorn.Server):
    def __init__(self, home: Home, runtime: Runtime, listener: socket.socket, host: str) -> None:
        address = ipaddress.ip_address(listener.getsockname()[0])
        reach = ("::1" if address.version == 6 else "127.0.0.1") if address.is_unspecified else str(address)
        self.url = f"http://{f'[{reach}]' if ':' in reach else reach}:{listener.getsockname()[1]}"
        self.runtime = runtime
        self.on_stopping: Callable[[], object] = lambda: None
        self._listener = listener
        keys = Keys(runtime.database, home.operator_key_file, runtime.clock)
        metrics_key = lasting_secret(home.secrets / "metrics.key", secrets.token_urlsafe)
        services = Services(runtime, keys, self.url, self.stop, metrics_key)
        hosts = [host, *os.environ.get("BIDE_ALLOWED_HOSTS", "").replace(",", " ").split()]
        exposed = not address.is_loopback
        app = create_app(
            services, hosts=[*hosts, socket.gethostname()] if exposed else hosts, exposed=exposed
        )
        # Access logs would hold note keys, which are part of a note's words.
        options: dict[str, Any] = {"access_log": False, "proxy_headers": False, "server_header": False}
        super().__init__(
            uvicorn.Config(
                app, log_config=None, lifespan="off", ws="none", timeout_graceful_shutdown=5, **options
            )
        )

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run([self._listener])

    def stop(self) -> None:
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.on_stopping()
        self.runtime.bus.stopping = True
        self.runtime.bus.deliver(DAEMON, "stopping")
        await asyncio.to_thread(self.runtime.halt)
        await super().shutdown(sockets)


@contextmanager
def running(
    home: Home,
    *,
    host: str,
    port: int | None,
    clock: Clock = utc_now,
    on_occupied: Callable[[Home], object] = lambda _: None,
) -> Generator[Daemon]:
    """A daemon that has its home and its port, and is working. It answers requests during its `run`."""
    home.create()
    with ExitStack() as stack:
        home = _occupy(home, stack)
        on_occupied(home)
        home.address_file.unlink(missing_ok=True)
        listener = stack.enter_context(_listen(host, port))
        runtime = Runtime(home, clock)
        stack.callback(runtime.close)
        daemon = Daemon(home, runtime, listener, host)
        runtime.start()
        write_private(home.address_file, json.dumps({"url": daemon.url, "pid": os.getpid()}))
        stack.callback(home.address_file.unlink, missing_ok=True)
        yield daemon


def _occupy(home: Home, stack: ExitStack) -> Home:
    lock = FileLock(home.lock_file, thread_local=False)
    try:
        stack.enter_context(lock.acquire(timeout=LOCK_WAIT_SECONDS if home.worker == 1 else 0))
    except Timeout:
        if home.on_postgres:
            return _occupy(replace(home, worker=home.worker + 1), stack)
        where = ""
        with suppress(OSError, ValueError, KeyError):
            where = " (pid {pid}, at {url})".format(**json.loads(home.address_file.read_text()))
        raise Conflict(
            f"A daemon is already running on {home.path}{where}.",
            "Use it, end it with `bide stop`, or give this one another BIDE_HOME.",
        ) from None
    except OSError as error:
        raise StorageFailed(
            f"{home.lock_file} cannot be made: {error.strerror}.", "Free some space."
        ) from error
    return home


def _listen(host: str, port: int | None) -> socket.socket:
    try:
        family = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0][0]
        listener = socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except (OSError, OverflowError, UnicodeError) as error:
        code = (error.errno or 0) if isinstance(error, OSError) else 0
        if port is None and code == errno.EADDRINUSE:
            return _listen(host, 0)
        reason = os.strerror(code) if code > 0 else error
        raise InvalidRequest(
            f"The daemon cannot listen on {host}, port {port or DEFAULT_PORT}: {reason}.",
            "Choose another --host or --port, or leave them out.",
        ) from error
    # Connections inherit this. Without it a token can wait 40 ms for the one before it to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _set_deadline() -> None:
    """The engine waits for an absent database without end. Leaving without it is as safe as a kill."""

    def leave() -> None:
        log.warning(
            "Some work had not ended after %d seconds, and is left for the next daemon.", STOP_SECONDS
        )
        os._exit(0)

    deadline = threading.Timer(STOP_SECONDS, leave)
    deadline.daemon = True
    deadline.start()
