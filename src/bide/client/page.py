"""Signing browsers in to the web page, and out."""

from bide.client.transport import Transport
from bide.shapes.page import SignInLink


class PageCalls:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def invite(self) -> SignInLink:
        """A link that signs one browser in with this key's rights, if it is opened within five minutes."""
        return self._api.call("POST", "/sign-ins")

    def sign_out_everywhere(self) -> None:
        """Every browser that this key signed in."""
        self._api.call("DELETE", "/sign-ins", params={"everywhere": True})
