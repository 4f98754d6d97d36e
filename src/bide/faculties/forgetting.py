"""Forgetting in two steps: code lists what would go, as a hold, and the owner's yes erases that."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import Field

from bide.clock import zone
from bide.errors import InvalidRequest, NotFound, ScopeMissing
from bide.faculties.memory import LONGEST_NOTE, RECALL_TOKENS
from bide.loop.tools import Arguments, Occasion, Output, Tool
from bide.memory import ForgetPreview, Listed, Memory, Note, Tier
from bide.memory.lifecycle.forget_plan import copy_key
from bide.memory.store.upgrading import copies_with
from bide.presence.faculty import Faculty
from bide.presence.holds.faculty import Holds
from bide.presence.holds.kinds import Answer
from bide.presence.holds.store import Question, Record
from bide.presence.presence import Presence
from bide.shapes.holds import Choice, Item
from bide.text.words import counted

_NOTES = {Tier.STANDING: "Standing instruction", Tier.PINNED: "Pinned note", Tier.FADED: "Note in the bin"}
_COPY = "The whole copy of the store that would take you back to the older bide"
_NAMES_FORGETTING = re.compile(r"(?<!n['’]t )\b(forget|erase|delete)\b", re.I)


class Forget(Arguments):
    about: str = Field(
        max_length=LONGEST_NOTE,
        description="For one note, its exact words. For a whole subject, a name or a few words",
    )


@dataclass(kw_only=True, eq=False)
class Forgetting(Faculty):
    """`faculties` are asked for the words that they keep, which an erasure also cuts."""

    holds: Holds
    faculties: Sequence[Faculty]

    def __post_init__(self) -> None:
        self._kind = self.holds.define(
            "forgetting", _erase, seen_with="memory:read", answered_with="memory:write"
        )

    def ask(
        self, presence: Presence, key: str | None, about: str | None, *, as_admin: bool, announce: bool
    ) -> Record:
        """Raises the hold for a note, by its key or id, or for a subject."""
        if (key is None) == (about is None):
            raise InvalidRequest("Say what to forget.", "Give either a note's key or a subject.")
        # Under the lock, no other erasure comes between the list and the hold that quotes it.
        with presence.locked():
            preview = presence.memory.preview_forget(() if key is None else key, subject=about)
            question = self._question(presence, preview, with_standing=as_admin, with_copies=as_admin)
            return self._kind.ask(presence, question, announce=announce)

    def withdraw(self, presence: Presence) -> None:
        """Ends the open lists, which quote the memory or the thread that has just been emptied."""
        self._kind.withdraw(presence, "What it listed has been erased since.", lambda _: True)

    def tools(self, presence: Presence, occasion: Occasion) -> Sequence[Tool]:
        """The tool raises a hold with the list of what would go, and itself erases nothing."""
        forget = Tool(
            name="forget",
            description="When the owner wants something erased from your memory, show them a list of what "
            "would go. Only their yes to it erases anything.",
            arguments=Forget,
            run=partial(self._propose, presence),
            scope="memory:write",
            repeatable=True,
            called_for=_NAMES_FORGETTING.search,
        )
        return [forget] if occasion.kind == "message" and occasion.may("memory:read") else []

    def _propose(self, presence: Presence, forget: Forget, occasion: Occasion) -> Output:
        with presence.locked():
            preview = _meant(presence.memory, forget.about, occasion.id)
            question = self._question(
                presence, preview, with_standing=False, with_copies=occasion.may("admin"), request=occasion.id
            )
            record = self._kind.ask(presence, question, turn_id=occasion.id)
        return self.holds.put_to_owner(presence, record, occasion)

    def _question(
        self,
        presence: Presence,
        preview: ForgetPreview,
        *,
        with_standing: bool,
        with_copies: bool,
        request: str | None = None,
    ) -> Question:
        """`request` is the owner's message that asks. It names what is to go, so those words go too."""
        memory = presence.memory
        standing = {one.id for one in (*preview.erased, *preview.sharing) if _is_standing(memory, one)}
        if not with_standing and any(one.id in standing for one in preview.erased):
            raise ScopeMissing("That is a standing instruction.", "`bide standing rm` removes one.")
        going = [*preview.erased, *(one for one in preview.sharing if one.id == request)]
        offered = [
            one for one in preview.sharing if one.id != request and (with_standing or one.id not in standing)
        ]
        elsewhere = self._elsewhere(presence, preview)
        if not elsewhere and all(one.id == request for one in (*going, *offered)):
            raise NotFound("Nothing in memory holds that.", "Name it in the words that were used for it.")
        item = partial(_item, timezone=memory.settings.timezone)
        further = self._further(presence, offered, elsewhere)
        choices = [
            Choice(**item(one), along=[*map(item, one.along), *further.get(one.id, ())]) for one in offered
        ]
        copies = copies_with(presence.database, [one.id for one in going])
        # A copy has every presence in it, and one presence's key has no say over another's.
        deletable = copies if with_copies and presence.profiles.count() == 1 else []
        choices += [Choice(label=_COPY, text=path.name, along=[]) for path in deletable]
        notes = sum(one.kind == "note" for one in going)
        return Question(
            summary=f"forget {_extent(notes, len(going) - notes + len(elsewhere)) or 'only what you choose'}",
            reason="There is no undo.",
            scope="admin" if deletable or (with_standing and standing) else "memory:write",
            items=[*map(item, going), *elsewhere],
            choices=choices,
            work={
                "ticket": preview.ticket,
                "choices": [one.id for one in offered],
                "copies": [*map(str, copies)],
                "request": request,
                "elsewhere": len(elsewhere),
            },
        )

    def _elsewhere(self, presence: Presence, preview: ForgetPreview) -> list[Item]:
        return [each for other in self.faculties for each in other.quoting(presence, preview)]

    def _further(
        self, presence: Presence, offered: Sequence[Listed], listed: Sequence[Item]
    ) -> dict[str, list[Item]]:
        """Returns, for each offered note, what choosing it would cut outside memory."""

        def beyond(*ids: str) -> list[Item]:
            found = self._elsewhere(presence, presence.memory.preview_forget(ids))
            return [each for each in found if each not in listed]

        notes = [one.id for one in offered if one.kind == "note"]
        return {id: beyond(id) for id in notes} if notes and beyond(*notes) else {}


def _meant(memory: Memory, about: str, request: str) -> ForgetPreview:
    """Lists the note whose very words these are, else all that holds them, else the note they best recall."""
    recalled = (memory.get(item.id) for item in memory.recall(about, RECALL_TOKENS, True).items if item.key)
    notes = [note for note in recalled if not note.gist and note.tier != Tier.STANDING]
    if quoted := [note.id for note in notes if copy_key(note.content) == copy_key(about)]:
        return memory.preview_forget(quoted)
    preview = memory.preview_forget(subject=about)
    if any(one.id != request for one in preview.erased) or not notes:
        return preview
    return memory.preview_forget(notes[0].id)


def _erase(presence: Presence, record: Record, answer: Answer) -> str:
    work, numbers = record.work, answer.also
    memory, choices = presence.memory, work["choices"]
    also = [id for number, id in enumerate(choices, 1) if number in numbers]
    # Each reply to the request has the model's calls, whose arguments name what is to go.
    request = work["request"]
    attempts = presence.inbox.attempts(presence.id, request) if request else []
    replies = [attempt.reply_id for attempt in attempts]
    exchange = [id for id in (request, *replies) if id and memory.thread.get(id)]
    gone = presence.erase(lambda: memory.apply_forget(work["ticket"], [*also, *exchange]))
    kept = 0
    for note in map(memory.get, gone.also_in):
        kept += note.id in choices or not _erase_echo(memory, note, exchange)
    places = sum(id not in replies for id in gone.turn_ids) + work["elsewhere"]
    told = [f"Erased {_extent(len(gone.note_ids), places) or 'nothing from memory'}."]
    if kept:
        told.append(f"Kept {counted(kept, 'other note')} with some of the same words.")
    for number, path in enumerate(map(Path, work["copies"]), len(choices) + 1):
        if number in numbers:
            with suppress(OSError):
                path.unlink()
        is_left = path.exists()
        told.append(f"{path.name}, from before an upgrade, {'still has it' if is_left else 'is deleted'}.")
    return " ".join([*told, "Backups, exports and the space's own files are untouched."])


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
            kept = "attachments" if one.role == "user" else "tool calls"
            label = (
                f"{label}, with its {kept}" if one.passages else f"{kept.capitalize()} of a {what} of {day}"
            )
    return {"label": label, "text": " … ".join(one.passages)}


def _extent(notes: int, places: int) -> str:
    parts = [
        counted(notes, "note") if notes else "",
        f"words in {counted(places, 'other place' if notes else 'place')}" if places else "",
    ]
    return " and ".join(part for part in parts if part)
