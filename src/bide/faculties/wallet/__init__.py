"""The wallet, joined to a presence."""

from bide.faculties.wallet.faculty import Payments

__all__ = ["Payments"]
