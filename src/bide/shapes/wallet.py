"""The JSON of the wallet routes."""

from typing_extensions import TypedDict


class WalletSummary(TypedDict):
    chain: str
    spend: str
