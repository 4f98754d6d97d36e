"""The life of one local model, as the daemon sees it.

Downloading, converting and serving all happen in the child, so the daemon stays small, and stopping any of
them is one signal.
"""

import asyncio
import json
import os
import secrets
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Literal

from bide.downloads import Progress
from bide.errors import BideError, DownloadFailed, RouteFailed


@dataclass(frozen=True)
class LocalStatus:
    state: Literal["stopped", "starting", "ready", "failed"] = "stopped"
    model: str | None = None
    """The file's name, once it is known."""
    notice: str | None = None
    """What the owner should know: that this is the fallback model, or why the start failed."""
    progress: tuple[str, int, int] | None = None
    """While starting: a label, and the bytes done of a total, which is 0 where nothing is counted."""
    pid: int | None = None


class LocalModel:
    def __init__(self, source: str, context: int, idle: float) -> None:
        self.status = LocalStatus()
        self._order = {"source": source, "context": context}
        self._idle = idle
        self._life: asyncio.Task[None] | None = None
        self._started: asyncio.Future[tuple[str, str] | BideError] | None = None
        self._users: list[Progress | None] = []
        self._unload: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def serving(self, on_progress: Progress | None) -> AsyncGenerator[tuple[str, str]]:
        """The server's URL and key. It is started if need be, and not unloaded while in use."""
        self._users.append(on_progress)
        try:
            if self._life and self._life.cancelling():
                await asyncio.wait([self._life])
            if not (self._started and self._life and not self._life.done()):
                self._started = asyncio.get_running_loop().create_future()
                self._life = asyncio.create_task(self._live(self._started))
                self.status = replace(self.status, state="starting")
            elif on_progress and self.status.progress:
                on_progress(*self.status.progress)
            outcome = await asyncio.shield(self._started)
            if isinstance(outcome, BideError):
                raise outcome
            yield outcome
        finally:
            self._users.remove(on_progress)
            self._rest()

    async def stop(self) -> None:
        if self._life:
            # A task that is cancelled before its first step would skip its clean-up.
            await asyncio.sleep(0)
            self._life.cancel()
            await asyncio.wait([self._life])

    def _rest(self) -> None:
        if self._unload:
            self._unload.cancel()
        self._unload = asyncio.get_running_loop().call_later(self._idle, self._unload_if_unused)

    def _unload_if_unused(self) -> None:
        if self._life and not self._users and self.status.state == "ready":
            self._life.cancel()

    async def _live(self, started: "asyncio.Future[tuple[str, str] | BideError]") -> None:
        failure: BideError = RouteFailed("The local model was stopped while it started.", "Try again.")
        child = None
        try:
            # -P keeps the working folder off the child's import path; its own session keeps Ctrl-C from it.
            command = (sys.executable, "-P", "-m", "bide.routes.local.child")
            child = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, env=_environment(), start_new_session=True
            )
            self.status = LocalStatus("starting", pid=child.pid)
            started.set_result(await self._start(child))
            self.status = replace(self.status, state="ready", progress=None)
            self._rest()
            await child.wait()
        except BideError as error:
            failure = error
        except OSError as error:
            failure = RouteFailed(f"The local model could not be started: {error.strerror}.", "Try again.")
        finally:
            if child:
                with suppress(ProcessLookupError):
                    child.kill()
                await child.communicate(b"")
            if started.done():
                self.status = replace(self.status, state="stopped", pid=None)
            else:
                self.status = LocalStatus("failed", notice=str(failure))
                started.set_result(failure)

    async def _start(self, child: Process) -> tuple[str, str]:
        assert child.stdin
        assert child.stdout
        # By pipe, since any user can read a command line. The child exits when this pipe closes.
        key = secrets.token_urlsafe(32)
        child.stdin.write(json.dumps({**self._order, "key": key}).encode() + b"\n")
        async for line in child.stdout:
            match json.loads(line):
                case ["progress", str(label), int(done), int(total)]:
                    self.status = replace(self.status, progress=(label, done, total))
                    for listener in filter(None, self._users):
                        asyncio.get_running_loop().call_soon(listener, label, done, total)
                case ["chosen", str(model), notice]:
                    self.status = replace(self.status, model=model, notice=notice)
                case ["failed", str(kind), str(cause), str(fix)]:
                    raise (DownloadFailed if kind == DownloadFailed.type else RouteFailed)(cause, fix)
                case ["ready", str(url)]:
                    return url, key
                case _:
                    pass
        raise RouteFailed(
            f"The local model's process ended as it started (status {await child.wait()}).",
            "Check that about 4 GB of memory is free, or choose another model with `bide route set`.",
        )


def _environment() -> dict[str, str]:
    kept = {
        name: value for name, value in os.environ.items() if not name.endswith(("_API_KEY", "BIDE_TOKEN"))
    }
    # OpenMP's threads otherwise spin for each other, which all but stops the model when cores are busy.
    return {"GOMP_SPINCOUNT": "1000", **kept}
