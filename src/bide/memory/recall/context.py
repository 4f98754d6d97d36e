"""What a recall gives back."""

from dataclasses import dataclass
from datetime import datetime

from bide.memory.notes import Tier


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    id: str
    text: str
    """As it stands in the context's text: on one line, and only its relevant sentences if it was too long."""
    key: str | None
    """None for a turn."""
    tier: Tier
    at: datetime
    sources: list[str]
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    text: str
    """Ready for a prompt. Empty when nothing is relevant."""
    tokens: int
    items: list[Item]
    """The best match first."""
