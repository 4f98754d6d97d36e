"""`client.wallet`."""

from bide.client.transport import Transport


class WalletCalls:
    def __init__(self, api: Transport) -> None:
        self._api = api
