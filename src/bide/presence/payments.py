"""The wallet, joined to a presence."""

from bide.presence.faculty import Faculty
from bide.presence.parts import Parts


class Payments(Faculty):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
