"""How full one scope is, and how its compactor is doing."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from bide.memory.notes import Tier
from bide.memory.store.records import Stage
from bide.memory.store.view import NOTE, TURN, View


@dataclass(frozen=True, slots=True, kw_only=True)
class MemoryStats:
    standing: int
    pinned: int
    steady: int
    fading: int
    faded: int
    recent: int
    """Turns that are not condensed yet."""
    tokens: int
    """Of the live notes."""
    budget_tokens: int | None
    backlog: int
    """Turns that the compactor has yet to read."""
    compactor_error: str | None
    """Its last failure, until it next succeeds."""
    retry_at: datetime | None
    """When a failing compactor is tried again."""
    embeddings: bool
    """False when the embedding model could not be had, and memory works on words alone."""
    embeddings_error: str | None = None
    """Why it could not be had, and what to do."""


def stats_of(view: View, embeddings_error: str | None) -> MemoryStats:
    notes = sa.select(NOTE.tier, sa.func.count()).where(NOTE.scope == view.scope).group_by(NOTE.tier)
    turns = sa.select(TURN.stage, sa.func.count()).where(TURN.scope == view.scope).group_by(TURN.stage)
    tiers = Counter({Tier(tier): count for tier, count in view.run(notes)})
    stages = Counter({Stage(stage): count for stage, count in view.run(turns)})
    return MemoryStats(
        standing=tiers[Tier.STANDING],
        pinned=tiers[Tier.PINNED],
        steady=tiers[Tier.STEADY],
        fading=tiers[Tier.FADING],
        faded=tiers[Tier.FADED],
        recent=stages[Stage.UNREAD] + stages[Stage.READ],
        tokens=view.state.live_tokens,
        budget_tokens=view.settings.budget_tokens,
        backlog=stages[Stage.UNREAD],
        compactor_error=view.state.last_error,
        retry_at=view.state.retry_at,
        embeddings=embeddings_error is None,
        embeddings_error=embeddings_error,
    )
