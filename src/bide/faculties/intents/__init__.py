"""Standing intents, joined to a presence."""
