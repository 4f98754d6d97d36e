"""Standing intents, joined to a presence."""

from bide.presence.automations.faculty import Automations

__all__ = ["Automations"]
