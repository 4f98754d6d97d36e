"""`client.holds`."""

from collections.abc import Sequence

from bide.client.transport import Transport, given, segment
from bide.shapes.holds import AnyHold, HoldInfo
from bide.shapes.wallet import Outcome


class HoldCalls:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def list(self) -> list[AnyHold]:
        """Returns the open holds of every kind that the key may see, oldest first."""
        return self._api.call("GET", "/confirm")

    def answer(
        self, id: str, *, approve: bool, also: Sequence[int] = (), idempotency_key: str | None = None
    ) -> Outcome:
        """`also` has the numbers of the hold's `choices` that a yes takes in. The first is 1."""
        body = {"approve": approve, "also": [*also]}
        return self._api.call("POST", f"/confirm/{segment(id)}", body, idempotency_key=idempotency_key)

    def forgetting(
        self, key: str | None = None, *, about: str | None = None, announce: bool = False
    ) -> HoldInfo:
        """Lists what forgetting a note or a subject would erase, as a hold. `announce` tells the owner."""
        return self._api.call("POST", "/memory/forget", given(key=key, about=about, announce=announce))
