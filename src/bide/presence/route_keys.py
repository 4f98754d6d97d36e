"""The provider keys that an owner chose. They live in files of their own, never in the database."""

import json
from pathlib import Path

from bide.errors import InvalidRequest, NotFound
from bide.routes import Route
from bide.settings import locked, write_private


class RouteKeys:
    """A key is kept for one presence and one provider or base URL, so that it is sent nowhere else."""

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
                "Give it with --key-env VARIABLE or --key-stdin (over HTTP, as api_key).",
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
