"""The wallet, joined to a presence."""

from bide.presence.payments.faculty import Payments

__all__ = ["Payments"]
