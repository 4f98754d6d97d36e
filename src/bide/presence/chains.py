"""The chain skill, joined to a presence."""

from bide.presence.faculty import Faculty
from bide.presence.parts import Parts
from bide.presence.payments import Payments


class Chains(Faculty):
    def __init__(self, parts: Parts, payments: Payments) -> None:
        super().__init__(parts)
        self._payments = payments
