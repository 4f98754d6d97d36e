"""Standing intents, joined to a presence."""

from bide.faculties.intents.faculty import Automations

__all__ = ["Automations"]
