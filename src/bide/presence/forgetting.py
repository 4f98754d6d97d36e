"""Forgetting in two steps: code lists what would go, as a hold, and the owner's yes erases that."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from bide.clock import zone
from bide.errors import InvalidRequest, NotFound, ScopeMissing
from bide.memory import ForgetPreview, Listed, Memory, Note, Tier
from bide.presence.faculty import Faculty
from bide.presence.holds.faculty import Holds
from bide.presence.holds.store import Question, Record
from bide.presence.parts import Parts
from bide.presence.presence import Presence
from bide.shapes.holds import Choice, Item
from bide.tools.memory import RECALL_TOKENS, forget_tool
from bide.tools.tool import Occasion, Output, Tool

_NOTES = {Tier.STANDING: "Standing instruction", Tier.PINNED: "Pinned note", Tier.FADED: "Note in the bin"}


class Forgetting(Faculty):
    """`others` are the faculties that keep words of their own, which an erasure also cuts."""

    def __init__(self, parts: Parts, holds: Holds, others: Sequence[Faculty]) -> None:
        super().__init__(parts)
        self._holds = holds
        self._others = others
        self._kind = holds.define("forgetting", _erase, seen_with="memory:read", answered_with="memory:write")

    def ask(
        self, presence: Presence, key: str | None, about: str | None, *, as_admin: bool, announce: bool
    ) -> Record:
        """Raises the hold for a note, by its key or id, or for a subject."""
        if (key is None) == (about is None):
            raise InvalidRequest("Say what to forget.", "Give either a note's key or a subject.")
        # Under the lock, no other erasure comes between the list and the hold that quotes it.
        with self.parts.inbox.exclusively(presence.id):
            preview = presence.memory.preview_forget(() if key is None else key, subject=about)
            question = self._question(presence, preview, as_admin=as_admin)
            return self._kind.ask(presence, question, announce=announce)

    def withdraw(self, presence: Presence) -> None:
        """Ends the open lists, which quote the memory or the thread that has just been emptied."""
        self._kind.withdraw(presence, "What it listed has been erased since.", lambda _: True)

    def tools(self, presence: Presence, occasion: Occasion) -> Sequence[Tool]:
        attended = occasion.kind == "message" and occasion.may("memory:read")
        return [forget_tool(partial(self._propose, presence))] if attended else []

    def _propose(self, presence: Presence, about: str, occasion: Occasion) -> Output:
        with self.parts.inbox.exclusively(presence.id):
            preview = _meant(presence.memory, about, occasion.id)
            question = self._question(presence, preview, as_admin=False, request=occasion.id)
            record = self._kind.ask(presence, question, turn_id=occasion.id)
        return self._holds.put_to_owner(presence, record, occasion)

    def _question(
        self, presence: Presence, preview: ForgetPreview, *, as_admin: bool, request: str | None = None
    ) -> Question:
        """`request` is the owner's message that asks. It names what is to go, so those words go too."""
        memory = presence.memory
        standing = {one.id for one in (*preview.erased, *preview.sharing) if _is_standing(memory, one)}
        if not as_admin and any(one.id in standing for one in preview.erased):
            raise ScopeMissing("That is a standing instruction.", "`bide standing rm` removes one.")
        going = [*preview.erased, *(one for one in preview.sharing if one.id == request)]
        offered = [
            one for one in preview.sharing if one.id != request and (as_admin or one.id not in standing)
        ]
        if all(one.id == request for one in (*going, *offered)):
            raise NotFound("Nothing in memory holds that.", "Name it in the words that were used for it.")
        item = partial(_item, timezone=memory.settings.timezone)
        elsewhere = [each for other in self._others for each in other.quoting(presence, preview)]
        notes = sum(one.kind == "note" for one in going)
        return Question(
            summary=f"forget {_extent(notes, len(going) - notes + len(elsewhere))}",
            reason="There is no undo.",
            scope="admin" if as_admin and standing else "memory:write",
            items=[*map(item, going), *elsewhere],
            choices=[Choice(**item(one), along=[*map(item, one.along)]) for one in offered],
            work={"ticket": preview.ticket, "choices": [one.id for one in offered], "request": request},
        )


def _meant(memory: Memory, about: str, request: str) -> ForgetPreview:
    """Lists all that holds the model's words or, if nothing does, the note that they best recall."""
    preview = memory.preview_forget(subject=about)
    if any(one.id != request for one in preview.erased):
        return preview
    recalled = (memory.get(item.id) for item in memory.recall(about, RECALL_TOKENS, True).items if item.key)
    best = next((note for note in recalled if not note.gist and note.tier != Tier.STANDING), None)
    return memory.preview_forget(best.id) if best else preview


def _erase(presence: Presence, work: Any, numbers: Sequence[int]) -> str:
    memory, also = presence.memory, [work["choices"][number - 1] for number in numbers]
    # The reply to the request has the model's call, whose arguments name what is to go.
    asked = work["request"] and presence.parts.inbox.get(presence.id, work["request"])
    exchange = [id for id in (asked.turn_id, asked.reply_id) if memory.thread.get(id)] if asked else []
    gone = presence.erase(lambda: memory.apply_forget(work["ticket"], [*also, *exchange]))
    kept = 0
    for note in map(memory.get, gone.also_in):
        kept += note.id in work["choices"] or not _erase_echo(memory, note, exchange)
    return (
        f"Erased {_extent(len(gone.note_ids), len(gone.turn_ids))}."
        + (f" Kept {_counted(kept, 'other note')} with some of the same words." if kept else "")
        + " Backups and exports are untouched."
    )


def _erase_echo(memory: Memory, note: Note, exchange: Sequence[str]) -> bool:
    """Erases a note that the compactor has since made of the listed request, if nothing else goes with it."""
    if not exchange or note.sources != [exchange[0]]:
        return False
    preview = memory.preview_forget(note.id)
    if alone := all(one.id in (note.id, *exchange) for one in preview.erased):
        memory.apply_forget(preview.ticket)
    return alone


def _is_standing(memory: Memory, one: Listed) -> bool:
    """Says whether it is a standing instruction, or an earlier wording of one."""
    if one.kind != "note" or one.tier not in (Tier.STANDING, Tier.FADED):
        return False
    return any(note.tier == Tier.STANDING for note in memory.history(one.id))


def _item(one: Listed, timezone: str) -> Item:
    day = one.at.astimezone(zone(timezone)).date()
    if one.kind == "note":
        label = _NOTES.get(one.tier, "Note")
    else:
        what = "summary" if one.kind == "gist" else "message" if one.role == "user" else "reply"
        label = f"{what.capitalize()} of {day}" if one.whole else f"Part of a {what} of {day}"
        if one.tool_record:
            label = f"{label}, with its tool calls" if one.passages else f"Tool calls of a {what} of {day}"
    return {"label": label, "text": " … ".join(one.passages)}


def _extent(notes: int, places: int) -> str:
    parts = [
        notes and _counted(notes, "note"),
        places and f"words in {_counted(places, 'other place' if notes else 'place')}",
    ]
    return " and ".join(part for part in parts if part) or "only what you choose"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
