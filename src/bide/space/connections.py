"""Serving the connections that one command makes."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

MOST_AT_ONCE = 64


class Connections:
    """Each is served on a thread of its own, until it ends or `close` breaks it."""

    def __init__(self, serve: Callable[[socket.socket], None]) -> None:
        self._serve = serve
        self._open: set[socket.socket] = set()
        self._lock = threading.Lock()

    def accept(self, listener: socket.socket) -> None:
        with suppress(OSError), self._lock:
            connection, _ = listener.accept()
            if len(self._open) >= MOST_AT_ONCE:
                connection.close()
                return
            self._open.add(connection)
            threading.Thread(target=self._run, args=(connection,), name="space", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            for connection in self._open:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def _run(self, connection: socket.socket) -> None:
        try:
            with suppress(OSError):
                self._serve(connection)
        finally:
            with self._lock:
                self._open.discard(connection)
                connection.close()
