"""`client.chain`."""

from bide.client.transport import Transport, given, segment
from bide.shapes import chain as shapes


class ChainCalls:
    """Wherever an address or a network is left out, it is the wallet's."""

    def __init__(self, api: Transport) -> None:
        self._api = api

    def tokens(
        self, address: str | None = None, *, token: str | None = None, network: str | None = None
    ) -> shapes.TokensView:
        return self._api.call(
            "GET", "/chain/tokens", params=given(address=address, token=token, network=network)
        )

    def pools(
        self, pair: str = "ETH-USDC", *, amount: str | None = None, network: str | None = None
    ) -> shapes.PoolsView:
        return self._api.call("GET", "/chain/pools", params=given(pair=pair, amount=amount, network=network))

    def positions(
        self, address: str | None = None, *, keep: bool = True, network: str | None = None
    ) -> shapes.PositionsView:
        """Unless `keep` is false, the next change is measured from this reading."""
        params = given(address=address, keep=keep, network=network)
        return self._api.call("GET", "/chain/positions", params=params)

    def safety(self, token: str, *, network: str | None = None) -> shapes.SafetyView:
        return self._api.call("GET", "/chain/safety", params=given(token=token, network=network))

    def history(
        self,
        address: str | None = None,
        *,
        hours: float | None = None,
        blocks: int | None = None,
        before: int | None = None,
        limit: int | None = None,
        network: str | None = None,
    ) -> shapes.HistoryView:
        params = given(
            address=address, hours=hours, blocks=blocks, before=before, limit=limit, network=network
        )
        return self._api.call("GET", "/chain/history", params=params)

    def listed(self, *, network: str | None = None) -> list[shapes.ListedToken]:
        return self._api.call("GET", "/chain/listed", params=given(network=network))

    def add_token(
        self, address: str, *, symbol: str | None = None, network: str | None = None
    ) -> shapes.ListedToken:
        return self._api.call("POST", "/chain/listed", given(address=address, symbol=symbol, network=network))

    def remove_token(self, token: str, *, network: str | None = None) -> shapes.ListedToken:
        return self._api.call("DELETE", f"/chain/listed/{segment(token)}", params=given(network=network))

    def check(self, *, network: str | None = None) -> list[shapes.Finding]:
        """Whether the node works, and has the contracts that bide expects."""
        return self._api.call("GET", "/chain/check", params=given(network=network))
