"""Memory as a screen shows it: in totals, a page at a time, and with where each thing came from."""

from collections.abc import Generator
from contextlib import contextmanager
from datetime import timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from bide.clock import stamp
from bide.faculties.memory import batches
from bide.memory import Tier, browse
from bide.memory.store.view import View
from bide.presence import Presence
from bide.server.access import ReadMemory, Talk
from bide.server.views import all_shown, shown
from bide.shapes.page import Amount, NotePage, NoteStory, Outlook, Recollection

router = APIRouter(tags=["memory"])

MOST_SOURCES = 10
TierName = Literal["standing", "pinned", "steady", "fading", "faded"]


@router.get("/outlook")
def get_outlook(presence: ReadMemory, days: Annotated[int, Query(ge=0, le=3660)] = 30) -> Outlook:
    """How full each tier is, and what will be left of the fading notes on each day to come."""
    settings = presence.memory.settings
    with _view(presence) as view:
        totals = browse.totals(view)
        departures = browse.departures(view, presence.clock(), days)
    left = [_amount(*totals.get(Tier.FADING, (0, 0)))]
    for notes, tokens in departures:
        left.append(_amount(left[-1]["notes"] - notes, left[-1]["tokens"] - tokens))
    return {
        "tiers": {tier.value: _amount(*totals.get(tier, (0, 0))) for tier in Tier if tier != Tier.RECENT},
        "budget_tokens": settings.budget_tokens,
        "fade_days": settings.fade_days,
        "bin_days": settings.bin_days,
        "fading_left": left[1:],
        "undoable": next(iter(batches.undoable(presence)), None),
    }


@router.get("/notes")
def list_notes(
    presence: ReadMemory,
    tier: TierName,
    search: Annotated[str, Query(max_length=500, description="Words of the note, or its key")] = "",
    in_days: Annotated[int, Query(ge=0, le=3660, description="Only notes that last this much longer")] = 0,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> NotePage:
    """One tier, a page at a time: facts before gists, then the soonest to fade, or else the newest."""
    outliving = presence.clock() + timedelta(days=in_days) if in_days else None
    with _view(presence) as view:
        notes, total = browse.page(
            view, Tier(tier), search=search, outliving=outliving, offset=offset, limit=limit
        )
    return {"notes": all_shown(presence, notes), "total": total}


@router.get("/notes/{id}")
def get_story(id: str, presence: ReadMemory) -> NoteStory:
    """A note, with the turns that it came from, its other values and the notes that are linked to it."""
    note = presence.memory.get(id)
    with _view(presence) as view:
        turns = [turn for turn in view.turns_by_id(note.sources[-MOST_SOURCES:]) if not turn.cleared]
        earlier, later = view.notes_by_id(note.follows), view.followers(note.id)
    return {
        "note": shown(presence, note),
        "sources": [
            {"id": t.id, "role": t.role, "text": t.text, "at": stamp(t.at), "imported_from": t.imported_from}
            for t in turns
        ],
        "history": all_shown(presence, (old for old in presence.memory.history(id) if old.id != note.id)),
        "follows": all_shown(presence, (one.public() for one in earlier)),
        "followers": all_shown(presence, (one.public() for one in later)),
    }


@router.get("/messages/{id}/recalled")
def list_recalled(id: str, presence: Talk, _: ReadMemory) -> list[Recollection]:
    """What was recalled for a message of the last week and why, in the words that memory has now."""
    recalled = presence.result(id)["memory"]["recalled"]
    ids = [item["id"] for item in recalled]
    with _view(presence) as view:
        words = {turn.id: (turn.text, Tier.RECENT) for turn in view.turns_by_id(ids) if not turn.cleared}
        words |= {note.id: (note.content, note.tier) for note in view.notes_by_id(ids)}
    return [
        {**item, "text": found[0], "tier": found[1].value}
        for item in recalled
        if (found := words.get(item["id"]))
    ]


@contextmanager
def _view(presence: Presence) -> Generator[View]:
    with presence.database.read() as connection:
        yield View(connection, presence.id, first_settings="{}")


def _amount(notes: int, tokens: int) -> Amount:
    return {"notes": notes, "tokens": tokens}
