"""How much a note is worth keeping."""

from datetime import datetime

from bide.memory.notes import Note

_HALF_LIFE_DAYS = 60
_DAYS_AGED_UNDER_A_TIMER = 7.0


def score(note: Note, now: datetime) -> float:
    """From 0 to 1: 0.35 x importance + 0.45 x recency + 0.20 x repetition."""
    recency = 0.5 ** (age_in_days(note, now) / _HALF_LIFE_DAYS)
    repetition = 1 - 1 / max(note.mentions, 1)
    return round(0.35 * note.importance + 0.45 * recency + 0.20 * repetition, 6)


def age_in_days(note: Note, now: datetime) -> float:
    """Since the last update. A note that waits for a date months away does not grow old meanwhile."""
    days = max((now - note.updated_at).total_seconds() / 86_400, 0.0)
    if note.expires_at is not None and note.expires_at > now:
        return min(days, _DAYS_AGED_UNDER_A_TIMER)
    return days
