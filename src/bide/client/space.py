"""`client.space`."""

from bide.client.transport import Transport


class SpaceCalls:
    def __init__(self, api: Transport) -> None:
        self._api = api
