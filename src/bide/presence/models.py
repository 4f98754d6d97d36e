"""A presence's way to its models, for its turns and its compactor: the keys, and the routes' thread."""

import asyncio
import json
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from bide.errors import InvalidRequest, NotFound, RouteFailed
from bide.loop.window import prompt_tokens, tokens_used
from bide.memory.proposals import Misread
from bide.presence.usage import Meter
from bide.routes import Route, Routes
from bide.routes.failures import ContextOverflow, CutOff
from bide.routes.messages import Answer, Message, Prompt
from bide.routes.pool import Trial
from bide.settings import locked, write_private
from bide.work.progress import Progress

T = TypeVar("T")
OnProgress = Callable[[str, int, int], None]
"""A label, the work done, and its total, which is 0 where nothing is counted."""


class RouteKeys:
    """A key is kept for one presence and one provider or base URL, so that it is sent nowhere else.

    Keys live in files of their own, never in the database.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, presence_id: str, route: Route) -> str | None:
        return self._read(presence_id).get(route.destination)

    def check(self, presence_id: str, route: Route, new_key: str | None) -> None:
        """Refuses a route that could not be used as it is given."""
        if new_key is not None and not (new_key and new_key.isascii() and new_key.isprintable()):
            raise InvalidRequest("The API key is empty, or has characters that no key has.", "Copy it again.")
        if route.needs_key and not (new_key or self.get(presence_id, route)):
            raise InvalidRequest(
                f"{route.label} needs an API key.",
                "Give it as `api_key` (on the command line, with --key-env VARIABLE or --key-stdin).",
                value=route.model,
            )
        if route.is_local and Path(route.name).is_absolute() and not Path(route.name).exists():
            raise InvalidRequest(f"There is no file {route.name}.", "Check the path.", value=route.model)

    def put(self, presence_id: str, route: Route, key: str) -> None:
        with locked(self._folder):
            keys = {**self._read(presence_id), route.destination: key}
            write_private(self._file(presence_id), json.dumps(keys))

    def destinations(self, presence_id: str) -> list[str]:
        return sorted(self._read(presence_id))

    def delete(self, presence_id: str, destination: str) -> None:
        with locked(self._folder):
            keys = self._read(presence_id)
            if keys.pop(destination.rstrip("/"), None) is None:
                fix = (
                    f"Keys are saved for: {', '.join(sorted(keys))}." if keys else "There is none to remove."
                )
                raise NotFound("No key is saved for that provider or base URL.", fix)
            write_private(self._file(presence_id), json.dumps(keys))

    def delete_all(self, presence_id: str) -> None:
        self._file(presence_id).unlink(missing_ok=True)

    def _read(self, presence_id: str) -> dict[str, str]:
        try:
            return json.loads(self._file(presence_id).read_text("utf-8"))
        except FileNotFoundError:
            return {}

    def _file(self, presence_id: str) -> Path:
        return self._folder / f"{presence_id}.json"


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

    def transcribe(self, presence_id: str, route: Route, format: str, audio: bytes) -> str:
        key = self.keys.get(presence_id, route)
        return _result(self._start(self._routes.transcribe(route, key, format, audio)))

    def try_out(self, presence_id: str, route: Route, *, speech: bool = False) -> Trial:
        attempt = self._routes.try_speech if speech else self._routes.try_out
        return _result(self._start(attempt(route, self.keys.get(presence_id, route))))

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


LONGEST_ANSWER = 8192
"""Tokens. The answer quotes and rewords each statement, so it can be three times as long as the message."""
_LEAST_ROOM = 300
_FALLS_BACK = "The embedded compactor read that message instead. If this goes on, choose a larger model."


def complete(
    models: Models,
    meter: Meter,
    presence_id: str,
    route: Route,
    system: str,
    text: str,
    schema: dict[str, Any],
) -> str:
    """Asks the route, and its fallbacks in order if it fails."""
    failures: list[RouteFailed] = []
    for each in route.chain:
        try:
            return _complete(
                models, meter, presence_id, each, Prompt(system, [Message("user", text)]), schema
            )
        except Stopping:
            raise
        except RouteFailed as error:
            failures.append(error)
    raise failures[0]


def _complete(
    models: Models, meter: Meter, presence_id: str, route: Route, prompt: Prompt, schema: dict[str, Any]
) -> str:
    """What is too long now would be too long again, so it goes to the embedded compactor without a retry."""
    route = models.fitted(presence_id, route)
    too_long = Misread("A message with its notes was too long for the compactor's model.", _FALLS_BACK)
    room = route.context_tokens - prompt_tokens(prompt)
    # Ollama would cut the prompt without a word.
    if room < _LEAST_ROOM:
        raise too_long
    # The owner's own server keeps its own limit, since its context is only assumed.
    if route.is_local or route.needs_key:
        prompt = replace(prompt, max_tokens=min(room, LONGEST_ANSWER))
    meter.check("compactor")
    try:
        answer = models.ask_json(presence_id, route, prompt, schema)
    except ContextOverflow:
        raise too_long from None
    except CutOff as error:
        meter.record("compactor", tokens_used(prompt, error.answer))
        raise Misread(error.cause, _FALLS_BACK) from None
    meter.record("compactor", tokens_used(prompt, answer))
    return answer.text
