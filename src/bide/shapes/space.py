"""The JSON of the space routes."""

from typing_extensions import TypedDict


class SpaceSummary(TypedDict):
    available: bool
