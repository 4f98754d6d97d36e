"""Messages and holds, sent on to the owner's push services."""

from bide.presence.faculty import Faculty
from bide.presence.feed import Feed
from bide.presence.parts import Parts


class Pushes(Faculty):
    def __init__(self, parts: Parts, feed: Feed) -> None:
        super().__init__(parts)
        self._feed = feed
