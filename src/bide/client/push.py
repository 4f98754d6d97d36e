"""`client.push`."""

from bide.client.transport import Transport


class PushCalls:
    def __init__(self, api: Transport) -> None:
        self._api = api
