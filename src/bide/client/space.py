"""`client.space`."""

from collections.abc import Iterator

from bide.client.transport import Transport, given, segment
from bide.shapes.space import CommandResult, FileListing, FileText, SpaceInfo


class SpaceCalls:
    """Paths are relative to the space's home."""

    def __init__(self, api: Transport) -> None:
        self._api = api

    def status(self) -> SpaceInfo:
        return self._api.call("GET", "/space")

    def run(self, command: str, *, idempotency_key: str | None = None) -> CommandResult:
        """A command that fails raises nothing: see its `status` and `limit`."""
        return self._api.call("POST", "/space/run", {"command": command}, idempotency_key=idempotency_key)

    def files(self, path: str = "", *, limit: int | None = None) -> FileListing:
        return self._api.call("GET", "/space/files", params=given(path=path, limit=limit))

    def text(self, path: str) -> FileText:
        return self._api.call("GET", "/space/text", params={"path": path})

    def download(self, path: str) -> Iterator[bytes]:
        with self._api.open("GET", "/space/file", params={"path": path}) as response:
            yield from response.iter_bytes()

    def upload(self, path: str, content: bytes, *, replace: bool = True) -> None:
        """Without `replace`, a path that is taken raises `Conflict`."""
        headers, params = {"Content-Type": "application/octet-stream"}, {"path": path, "replace": replace}
        self._api.call("PUT", "/space/file", params=params, content=content, headers=headers)

    def allow(self, host: str) -> SpaceInfo:
        return self._api.call("POST", "/space/hosts", {"host": host})

    def deny(self, host: str) -> SpaceInfo:
        return self._api.call("DELETE", f"/space/hosts/{segment(host)}")

    def set_limits(self, **limits: float) -> SpaceInfo:
        """Takes fields of `SpaceLimits`."""
        return self._api.call("PATCH", "/space/limits", limits)

    def reset(self) -> None:
        self._api.call("DELETE", "/space")
