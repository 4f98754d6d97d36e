"""`client.intents`."""

from bide.client.transport import Transport


class IntentCalls:
    def __init__(self, api: Transport) -> None:
        self._api = api
