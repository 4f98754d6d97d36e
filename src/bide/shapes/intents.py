"""The JSON of the intents routes."""

from typing_extensions import TypedDict


class IntentsSummary(TypedDict):
    active: int
