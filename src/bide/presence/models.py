"""The way from the loop's threads to the routes, which are asynchronous and have a thread of their own."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

from bide.errors import RouteFailed
from bide.presence.route_keys import RouteKeys
from bide.routes import Route, Routes
from bide.routes.messages import Answer, Prompt
from bide.routes.pool import Trial
from bide.work.progress import Progress

T = TypeVar("T")
OnProgress = Callable[[str, int, int], None]
"""A label, the work done, and its total, which is 0 where nothing is counted."""


class Stopping(RouteFailed):
    """The daemon is shutting down, so no fallback is to be asked."""


class Models:
    def __init__(self, keys: RouteKeys) -> None:
        self.keys = keys
        self._routes = Routes()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="routes", daemon=True)
        self._thread.start()

    def prepare(self, presence_id: str, route: Route, on_progress: OnProgress | None = None) -> Future[None]:
        return self._start(self._routes.prepare(route, self.keys.get(presence_id, route), on_progress))

    def ask(self, presence_id: str, route: Route, prompt: Prompt, progress: Progress) -> Answer:
        """Streams the answer into `progress`."""
        key = self.keys.get(presence_id, route)

        def on_progress(label: str, done: int, total: int) -> None:
            progress.tell("progress", label=label, done=done, total=total or None)

        async def ask() -> Answer:
            await self._routes.prepare(route, key, on_progress)
            return await self._routes.ask(route, key, prompt, progress.token, progress.reset)

        return progress.wait(self._start(ask()))

    def fitted(self, presence_id: str, route: Route, progress: Progress | None = None) -> Route:
        """Returns the route with its real context, which the server is asked for now and then."""
        if not self._routes.knows_context(route):
            asking = self._start(self._routes.ask_context(route, self.keys.get(presence_id, route)))
            (progress.wait if progress else _result)(asking)
        return self._routes.fitted(route)

    def ask_json(self, presence_id: str, route: Route, prompt: Prompt, schema: dict[str, Any]) -> Answer:
        key = self.keys.get(presence_id, route)
        return _result(self._start(self._routes.ask_json(route, key, prompt, schema)))

    def try_out(self, presence_id: str, route: Route) -> Trial:
        return _result(self._start(self._routes.try_out(route, self.keys.get(presence_id, route))))

    def notice(self, route: Route) -> str | None:
        status = self._routes.status(route)
        return status and status.notice

    def cancel_all(self) -> None:
        async def cancel() -> None:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        self._start(cancel()).result()

    def close(self) -> None:
        self.cancel_all()
        self._start(self._routes.close()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)


def _result(future: Future[T]) -> T:
    try:
        return future.result()
    except CancelledError:
        raise Stopping("The daemon stopped while a route was answering.") from None
