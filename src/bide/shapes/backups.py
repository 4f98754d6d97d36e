from typing_extensions import TypedDict

from bide.shapes.wallet import LostKey


class Restored(TypedDict):
    presences: list[str]
    frozen_wallets: int
    """A restored wallet spends nothing until its owner unfreezes it."""
    lost_keys: list[LostKey]
    """The wallet keys that do not open here. Everything else is restored."""
