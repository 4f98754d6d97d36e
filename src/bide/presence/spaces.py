"""The space, joined to a presence."""

from bide.presence.chains import Chains
from bide.presence.faculty import Faculty
from bide.presence.parts import Parts


class Spaces(Faculty):
    def __init__(self, parts: Parts, chains: Chains) -> None:
        super().__init__(parts)
        self._chains = chains
