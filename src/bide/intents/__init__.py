"""Standing intents: a schedule, an optional check, and an action."""
