from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query as InUrl
from fastapi import Response
from pydantic import Field
from pydantic_core import to_json

from bide.clock import stamp
from bide.errors import DownloadFailed, NotFound, ScopeMissing
from bide.memory import ChangeKind, Context, Note, Tier, browse
from bide.memory.embedder import embed_ahead
from bide.memory.notes import AGENT, OWNER
from bide.memory.store.view import View
from bide.presence import Presence, batches
from bide.presence.holds import store
from bide.presence.presence import MAX_MESSAGE
from bide.server.access import Admin, AnyScope, Daemon, IfMatch, ReadMemory, Talk, Who, WriteMemory, tagged
from bide.server.api import Body, subject
from bide.server.idempotency import atomic, ends_atomically, with_result
from bide.server.keys import Caller
from bide.server.views import all_shown, shown
from bide.shapes import AddedNote, AddedTurn, Erased, MemoryListing, NoteInfo, Recalled
from bide.shapes.holds import HoldInfo
from bide.shapes.page import Amount, NotePage, NoteStory, Outlook, Recollection

router = subject("memory")

Budget = Annotated[int, Field(ge=0, le=128_000)]


MOST_SOURCES = 10
TierName = Literal["standing", "pinned", "steady", "fading", "faded"]


class Key(Body):
    key: str = Field(description="A note's key, or its id")


class Wording(Body):
    note: str


class NewNote(Wording):
    key: str | None = Field(default=None, description="The note that has this key is replaced")
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = None
    memory_type: str = "semantic"
    importance: float = 0.5
    from_owner: bool = Field(default=True, description="The owner's note is pinned, and another's is steady")
    resolve: bool = Field(
        default=False, description="Reads it like a message: it may repeat, replace or be linked to notes"
    )


class Forgetting(Body):
    key: str | None = Field(default=None, description="A note's key, or its id")
    about: str | None = Field(default=None, description="In place of a key, a subject such as a name")
    announce: bool = Field(default=False, description="Tells the owner, if you cannot show them the list")


class FedTurn(Body):
    text: str = Field(min_length=1, max_length=MAX_MESSAGE)
    role: Literal["user", "assistant"] = "user"


class ContextRequest(Body):
    message: str
    budget: Budget = 2000


class Query(Body):
    query: str
    budget: Budget = 2000
    faded: bool = False
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = None


@router.get("/memory", response_model=MemoryListing)
def list_memory(presence: ReadMemory, faded: bool = False) -> Response:
    """Live notes by tier, facts before gists. With `faded`, the bin too."""
    live = all_shown(presence, presence.memory.notes())
    standing, pinned, steady, fading = (
        [note for note in live if note["tier"] == tier]
        for tier in (Tier.STANDING, Tier.PINNED, Tier.STEADY, Tier.FADING)
    )
    listing: MemoryListing = {"standing": standing, "pinned": pinned, "steady": steady, "fading": fading}
    if faded:
        listing["faded"] = all_shown(presence, presence.memory.notes(Tier.FADED))
    # Validating thousands of notes on their way out would double the time.
    return Response(to_json(listing), media_type="application/json")


@router.post("/memory", status_code=201)
@ends_atomically
def add_note(body: NewNote, presence: WriteMemory, caller: Who) -> AddedNote:
    """Stores the words as they are. With `resolve`, a note that is not the owner's reaches only its like."""
    details = body.model_dump(include={"key", "tags", "metadata", "memory_type", "importance"})
    origin = OWNER if body.from_owner else AGENT
    prepare = partial(
        presence.memory.prepare_add, body.note, **details, origin=origin, pinned=body.from_owner
    )
    try:
        add = prepare(resolve=body.resolve)
    except DownloadFailed:
        # Without a working reader the note is still stored, and stands beside the others.
        add = prepare()

    def store_note() -> AddedNote:
        if body.key is not None:
            _guard(presence, caller, body.key)
        mark = presence.events.last(presence.id)
        added = AddedNote(**shown(presence, add()))
        if body.resolve:
            added["replaced"] = all_shown(presence, _replaced_since(presence, mark))
        return added

    return with_result(store_note)


@router.post("/memory/turns", status_code=201)
@atomic
def add_turn(body: FedTurn, presence: AnyScope, caller: Who) -> AddedTurn:
    """Adds a turn of another agent's conversation, for the compactor to read. Nothing replies to it.

    With `memory:write` it is the owner's. With only `talk` it is a guest's, and must have the role `user`.
    """
    # The presence would take a guest's `assistant` turn for its own words.
    caller.require_any(["memory:write", "talk"] if body.role == "user" else ["memory:write"])
    id = presence.memory.observe(body.text, body.role, origin=caller.origin)
    presence.database.after_commit(lambda: presence.call_compactor(presence.id))
    return {"id": id, "origin": caller.origin}


@router.post("/memory/recall")
def recall(body: Query, presence: ReadMemory) -> Recalled:
    """The notes and recent turns that bear on a query, within a budget of tokens. Changes nothing."""
    return _recalled(presence.memory.recall(**body.model_dump()))


@router.post("/memory/context")
def get_context(body: ContextRequest, presence: ReadMemory) -> Recalled:
    """What the presence is given with a message: matches, tastes, and clear matches from the bin."""
    return _recalled(presence.memory.context(body.message, body.budget))


def _recalled(found: Context) -> Recalled:
    return {
        "text": found.text,
        "tokens": found.tokens,
        "items": [
            {
                "id": item.id,
                "text": item.text,
                "key": item.key,
                "tier": item.tier.value,
                "at": stamp(item.at),
                "sources": item.sources,
                "reason": item.reason,
                "score": item.score,
            }
            for item in found.items
        ],
    }


@router.post("/memory/pin")
@atomic
def pin_note(body: Key, presence: WriteMemory, caller: Who) -> NoteInfo:
    """Keeps a note for good. Pinning twice is fine."""
    return shown(presence, presence.memory.pin(_guard(presence, caller, body.key)))


@router.post("/memory/unpin")
@atomic
def unpin_note(body: Key, presence: WriteMemory, caller: Who) -> NoteInfo:
    """Leaves a note to the ordinary rules again."""
    return shown(presence, presence.memory.unpin(_guard(presence, caller, body.key)))


@router.post("/memory/restore")
@atomic
def restore_note(body: Key, presence: WriteMemory, caller: Who) -> AddedNote:
    """Takes a note out of the bin. An older value replaces the present one, which goes there in its turn."""
    mark = presence.events.last(presence.id)
    note = presence.memory.restore(_guard(presence, caller, body.key))
    return AddedNote(**shown(presence, note), replaced=all_shown(presence, _replaced_since(presence, mark)))


@router.post("/memory/forget", status_code=202)
@atomic
def list_forgetting(
    body: Forgetting, presence: WriteMemory, _reads: ReadMemory, daemon: Daemon, caller: Who
) -> HoldInfo:
    """Lists what forgetting would erase, as a hold. Nothing is erased until that gets a yes."""
    record = daemon.runtime.forgetting.ask(
        presence, body.key, body.about, as_admin=caller.may("admin"), announce=body.announce
    )
    return store.shown(record)


@router.post("/memory/wipe", status_code=204)
@atomic
def wipe_memory(presence: Admin, daemon: Daemon) -> None:
    """Erases every note. The thread and the standing instructions stay."""
    with presence.locked():
        daemon.runtime.forgetting.withdraw(presence)
        presence.wipe_memory()
    daemon.results.erase(presence.id)


@router.get("/memory/{key:path}")
def get_note(key: str, presence: ReadMemory, response: Response) -> NoteInfo:
    """By its key or its id. The `ETag` is that of its words."""
    note = presence.memory.get(key)
    tagged(response, note.content)
    return shown(presence, note)


@router.patch("/memory/{key:path}")
@ends_atomically
def edit_note(key: str, body: Wording, presence: WriteMemory, caller: Who, condition: IfMatch) -> NoteInfo:
    """Rewords a note, and pins it."""

    def reword() -> NoteInfo:
        with condition.unchanged(presence, "the note", lambda: presence.memory.get(key).content):
            note = presence.memory.edit(_guard(presence, caller, key), body.note)
            return shown(presence, note if note.tier == Tier.STANDING else presence.memory.pin(note.id))

    embed_ahead(body.note)
    return with_result(reword)


@router.delete("/memory/{key:path}")
@atomic
def forget_note(key: str, presence: WriteMemory, caller: Who) -> Erased:
    """Erases the note, its history and the stored text that holds its value, with no list and no undo."""
    gone = presence.forget(_guard(presence, caller, key))
    return {"notes": len(gone.note_ids), "turns": len(gone.turn_ids), "also_in": gone.also_in}


@router.get("/history")
def get_history(key: str, presence: ReadMemory) -> list[NoteInfo]:
    """Every value that a key has had, oldest first."""
    return all_shown(presence, presence.memory.history(key))


def _replaced_since(presence: Presence, mark: int) -> Iterator[Note]:
    for event in presence.events.after(presence.id, mark):
        if event.data.get("change") in (ChangeKind.REPLACED, ChangeKind.WITHDRAWN):
            # Without a bin, a note that was replaced is gone at once.
            with suppress(NotFound):
                yield presence.memory.get(event.data["id"])


def _guard(presence: Presence, caller: Caller, key: str) -> str:
    """Standing instructions, and their earlier wordings, are an admin's to change."""
    with suppress(NotFound):
        if not caller.may("admin") and any(n.tier == Tier.STANDING for n in presence.memory.history(key)):
            raise ScopeMissing(
                "That is a standing instruction.", "Changing it takes the admin scope.", value=key
            )
    return key


# Memory as a screen shows it: in totals, a page at a time, and with where each thing came from.


@router.get("/outlook")
def get_outlook(presence: ReadMemory, days: Annotated[int, InUrl(ge=0, le=3660)] = 30) -> Outlook:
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
    search: Annotated[str, InUrl(max_length=500, description="Words of the note, or its key")] = "",
    in_days: Annotated[int, InUrl(ge=0, le=3660, description="Only notes that last this much longer")] = 0,
    offset: Annotated[int, InUrl(ge=0, le=10**9)] = 0,
    limit: Annotated[int, InUrl(ge=1, le=1000)] = 50,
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
