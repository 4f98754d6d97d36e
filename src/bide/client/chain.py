"""`client.chain`."""

from bide.client.transport import Transport


class ChainCalls:
    def __init__(self, api: Transport) -> None:
        self._api = api
