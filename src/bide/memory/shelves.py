"""A scope's notes a page at a time, and their totals, without reading them all."""

import math
import unicodedata
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from bide.memory.notes import Note, Tier
from bide.memory.store.view import NOTE, View

_NEWEST = (NOTE.gist, NOTE.updated_at.desc(), NOTE.seq.desc())
_ORDERS: dict[Tier, tuple[Any, ...]] = {
    Tier.STANDING: (NOTE.seq,),
    Tier.FADING: (NOTE.gist, NOTE.expires_at.is_(None), NOTE.expires_at, NOTE.seq.desc()),
    Tier.FADED: (NOTE.left_at.desc(), NOTE.seq.desc()),
}


def totals(view: View) -> dict[Tier, tuple[int, int]]:
    """The notes and the tokens of each tier that has any."""
    query = sa.select(NOTE.tier, sa.func.count(), sa.func.sum(NOTE.tokens)).where(NOTE.scope == view.scope)
    return {Tier(tier): (notes, int(tokens)) for tier, notes, tokens in view.run(query.group_by(NOTE.tier))}


def departures(view: View, now: datetime, days: int) -> list[tuple[int, int]]:
    """The notes and the tokens whose timers run out in each day to come. The first are overdue."""
    due = NOTE.scope == view.scope, NOTE.expires_at <= now + timedelta(days=days)
    notes, tokens = [0] * (days + 1), [0] * (days + 1)
    for expires_at, size in view.run(sa.select(NOTE.expires_at, NOTE.tokens).where(*due)).all():
        day = max(0, math.ceil((expires_at - now) / timedelta(days=1)))
        notes[day] += 1
        tokens[day] += size
    return list(zip(notes, tokens, strict=True))


def page(
    view: View, tier: Tier, *, search: str, outliving: datetime | None, offset: int, limit: int
) -> tuple[list[Note], int]:
    """Some of the notes that hold every word of `search`, and how many do.

    Facts come before gists; then the soonest to fade, or else the newest.
    """
    where = [NOTE.scope == view.scope, NOTE.tier == tier.value]
    if outliving:
        where.append(NOTE.expires_at.is_(None) | (NOTE.expires_at > outliving))
    order = _ORDERS.get(tier, _NEWEST)
    if words := _folded(search).split():
        # SQLite's own matching ignores case in ASCII alone.
        rows = view.run(sa.select(NOTE.id, NOTE.key, NOTE.content).where(*where).order_by(*order))
        found = [id for id, key, content in rows if _matches(key, content, words)]
        ids, total = found[offset : offset + limit], len(found)
    else:
        chosen = sa.select(NOTE.id).where(*where).order_by(*order).offset(offset).limit(limit)
        ids = view.run(chosen).scalars().all()
        total = view.run(sa.select(sa.func.count()).where(*where)).scalar_one()
    return [note.public() for note in view.notes_by_id(ids)], total


def _matches(key: str, content: str, words: Iterable[str]) -> bool:
    """A key counts only from its start and up to a colon at least, since many end in random digits."""
    text = _folded(content)
    return all(word in text or (":" in word and _folded(key).startswith(word)) for word in words)


def _folded(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
