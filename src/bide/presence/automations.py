"""Standing intents, joined to a presence."""

from bide.presence.chains import Chains
from bide.presence.faculty import Faculty
from bide.presence.parts import Parts
from bide.presence.payments import Payments
from bide.presence.spaces import Spaces


class Automations(Faculty):
    def __init__(self, parts: Parts, payments: Payments, chains: Chains, spaces: Spaces) -> None:
        super().__init__(parts)
        self._payments = payments
        self._chains = chains
        self._spaces = spaces
