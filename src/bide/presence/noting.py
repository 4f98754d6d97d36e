"""Tells the owner in plain words what a message did to memory, and takes that back."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from bide.errors import Conflict, NotFound
from bide.memory import Effect, Effects, Note, Tier, Turn
from bide.memory.notes import GUEST, OWNER, QUOTED
from bide.presence.presence import PRESENCE, Presence
from bide.shapes import Noted, NotedChange, TakenBack

_LOOKED_BACK = 200
_LONGEST_QUOTE = 120
_REMARKS = {
    "unread": "",
    "read": "Nothing noted.",
    "private": "Private, so not noted.",
    "off_record": "Not noted, as you asked.",
    "undone": "Taken back, so not noted.",
}
_VERBS = {"noted": "Noted", "repeated": "Mentioned again", "withdrawn": "Dropped"}


def noted(presence: Presence, turn_ids: Iterable[str]) -> dict[str, Noted]:
    now = presence.local_time()
    return {id: _worded(effects, now) for id, effects in presence.memory.thread.effects(turn_ids).items()}


def message(presence: Presence, turn_id: str) -> Turn:
    if (turn := presence.memory.thread.get(turn_id)) is None or turn.role != "user":
        raise NotFound(
            "The thread has no message with that id.", "`bide thread --json` has them.", value=turn_id
        )
    return turn


def take_back(presence: Presence, turn_id: str | None) -> TakenBack:
    """Without an id it takes the owner's latest message that has not been taken back yet."""
    memory = presence.memory
    with presence.inbox.exclusively(presence.id):
        turn = _latest(presence) if turn_id is None else message(presence, turn_id)
        if not turn.finished:
            raise Conflict("That message is still being answered.", "Stop the reply, or wait for it.")
        before = memory.thread.effects([turn.id])[turn.id]
        if before.state == "private":
            return {"turn_id": turn.id, "text": "That message was private, so there is nothing to take back."}
        memory.undo_turn(turn.id)
        presence.events.append(presence.id, [("turn_undone", {"turn_id": turn.id})])
        lines = [line for change in before.changes for line in _reversed(presence, change)]
    return {"turn_id": turn.id, "text": " ".join(lines) or f"Nothing is noted from {_quote(turn.text)}."}


def _latest(presence: Presence) -> Turn:
    thread = presence.memory.thread
    own = [turn for turn in thread.page(limit=_LOOKED_BACK) if turn.role == "user" and turn.origin == OWNER]
    effects = thread.effects(turn.id for turn in own)
    if latest := next((turn for turn in reversed(own) if effects[turn.id].state != "undone"), None):
        return latest
    raise NotFound("There is no message to take back.", "`bide memory` lists the notes, to edit or forget.")


def _reversed(presence: Presence, change: Effect) -> list[str]:
    """Says what became of one change, by what memory holds now."""

    def is_back(old: Note) -> bool:
        return old.tier == Tier.FADED and presence.memory.get(old.id).tier != Tier.FADED

    words = _quote(change.note.content)
    if change.kind == "withdrawn":
        return [f"{words} is back."] * is_back(change.note)
    back = [f"{_quote(old.content)} is back." for old in change.replaced if is_back(old)]
    if change.kind == "noted":
        return [f"Took back {words}.", *back]
    if presence.memory.get(change.note.id) == change.note:
        return [f"{words} stays as it is.", *back]
    return [f"That mention of {words} no longer counts.", *back]


def _worded(effects: Effects, now: datetime) -> Noted:
    return {
        "state": effects.state,
        "remark": "" if effects.changes else _REMARKS[effects.state],
        "changes": [_change(change, now) for change in effects.changes],
    }


def _change(change: Effect, now: datetime) -> NotedChange:
    note = change.note
    if change.kind == "withdrawn":
        sentences = ["It no longer holds." if note.tier == Tier.FADED else "It has been restored since."]
    else:
        sentences = [
            _whose(note),
            _how_long(change, now),
            change.replaced and f"It replaced {_quotes(change.replaced)}.",
            change.follows and f"Linked to {_quotes(change.follows)}; both stay.",
        ]
    about = " ".join(sentence for sentence in sentences if isinstance(sentence, str) and sentence)
    return {"id": note.id, "verb": _VERBS[change.kind], "note": note.content, "about": about}


def _whose(note: Note) -> str:
    if note.origin.startswith(GUEST):
        return "A guest's words, not yours."
    return {QUOTED: "Quoted words, not yours.", PRESENCE: "Its own conclusion."}.get(note.origin, "")


def _how_long(change: Effect, now: datetime) -> str:
    note = change.note
    if note.tier == Tier.FADED:
        return f"No longer kept. {note.reason or ''}".strip()
    if change.always:
        return "Pinned, and in mind in every conversation."
    if note.tier == Tier.PINNED:
        return "Pinned, as you asked." if note.deliberate else "Pinned, since it came up more than once."
    if note.expires_at is None:
        return "Kept, as a lasting fact." if note.lasting else "Kept, with no timer."
    day = note.expires_at.astimezone(now.tzinfo)
    date = f"{day.day} {day:%B}" + f" {day.year}" * ((day - now).days > 180)
    return f"Fades on {date}, unless it comes up again." if note.origin == OWNER else f"Fades on {date}."


def _quotes(notes: Sequence[Note]) -> str:
    return " and ".join(_quote(note.content) for note in notes)


def _quote(text: str) -> str:
    words = " ".join(text.split()).removesuffix(".")
    return f"“{words[:_LONGEST_QUOTE]}{'…' * (len(words) > _LONGEST_QUOTE)}”"
