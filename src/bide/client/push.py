"""`client.push`."""

from bide.client.transport import Transport, given, segment
from bide.shapes.space import PushTarget, PushTrial


class PushCalls:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def all(self) -> list[PushTarget]:
        return self._api.call("GET", "/push")

    def add(self, url: str, *, name: str | None = None, brief: bool = False) -> PushTarget:
        """`url` is an Apprise URL. With `brief`, the service is not sent a message's words."""
        return self._api.call("POST", "/push", given(url=url, name=name, brief=brief))

    def test(self, id: str) -> PushTrial:
        return self._api.call("POST", f"/push/{segment(id)}/test")

    def remove(self, id: str) -> None:
        self._api.call("DELETE", f"/push/{segment(id)}")
