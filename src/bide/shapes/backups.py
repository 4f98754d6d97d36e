from typing_extensions import TypedDict


class Restored(TypedDict):
    presences: list[str]
    frozen_wallets: int
    """A restored wallet spends nothing until its owner unfreezes it."""
