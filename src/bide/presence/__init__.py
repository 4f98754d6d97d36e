"""The one place where the parts are wired together."""

from bide.presence.presence import Presence
from bide.presence.runtime import Runtime

__all__ = ["Presence", "Runtime"]
