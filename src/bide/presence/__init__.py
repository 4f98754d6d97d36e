"""One presence: its profile, its models, its holds and its feed of events."""

from bide.presence.presence import Presence

__all__ = ["Presence"]
