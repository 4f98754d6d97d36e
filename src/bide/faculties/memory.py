"""A presence's memory as the model's tools: recall, remember and revise."""

import hashlib
import re

from pydantic import Field

from bide.errors import Conflict, InvalidRequest, NotFound
from bide.loop.tools import Arguments, Occasion, Output, Tool, after_outside_text
from bide.memory import Item, Memory
from bide.presence.faculty import Faculty
from bide.presence.presence import PRESENCE, Presence
from bide.text.numerals import in_digits, ungrouped
from bide.text.words import words

RECALL_TOKENS = 1500

_LOOKS_BACK = re.compile(
    r"\b(faded|the bin|long ago|a while (ago|back)|(weeks|months) ago|old notes?)\b", re.I
)
_MOST_OFFERED = 8
LONGEST_NOTE = 2000
_CALLS_IT_WRONG = re.compile(
    r"(?i)\b(?:that|this|note)(?:['’]?s| is| was)?(?: wrong|(?:n['’]?t| not) (?:me|true|right))\b"
)


class Recall(Arguments):
    query: str = Field(description="What to look for, in plain words")
    faded: bool = Field(default=False, description="Also search what has faded")


class Remember(Arguments):
    text: str = Field(max_length=LONGEST_NOTE, description="One sentence that stands alone")


class MemoryTools(Faculty):
    def tools(self, presence: Presence, occasion: Occasion) -> list[Tool]:
        return memory_tools(presence.memory, occasion)


def memory_tools(memory: Memory, occasion: Occasion) -> list[Tool]:
    """A private message gets none that writes. Only the owner's own message may revise a note."""

    def recall(arguments: Recall, _: Occasion) -> Output:
        found = memory.recall(arguments.query, budget=RECALL_TOKENS, faded=arguments.faded)
        return Output(found.text or "Nothing found.", [item.key for item in found.items if item.key])

    def remember(arguments: Remember, occasion: Occasion) -> Output:
        # Keyed by its words, so that a wake-up which concludes the same each time leaves one note.
        digest = hashlib.sha256(arguments.text.casefold().encode(errors="replace")).hexdigest()
        turn_id = occasion.id if occasion.for_owner else None
        note = memory.add(arguments.text, origin=PRESENCE, key=f"own:{digest[:10]}", turn_id=turn_id)
        return Output("Noted.", [note.key])

    searching, keeping = [
        Tool(
            name="recall",
            description="Search your memory. Set faded only when the owner asks for what you no longer have.",
            arguments=Recall,
            run=recall,
            scope="memory:read",
            repeatable=True,
            called_for=_LOOKS_BACK.search,
        ),
        Tool(
            name="remember",
            description="Keep a conclusion or promise of your own. What the owner says is noted anyway.",
            arguments=Remember,
            run=remember,
            needs_yes=after_outside_text("keep a note"),
            scope="memory:write",
        ),
    ]
    if occasion.private:
        return [searching]
    attended = occasion.for_owner and occasion.may("memory:read")
    return [searching, keeping, *[revise_tool(memory)] * attended]


# Revising: the model mends a note that the owner says is wrong.


class Revise(Arguments):
    note: str = Field(max_length=LONGEST_NOTE, description="The wrong note's words, as you were given them")
    quote: str = Field(default="", description="The part of the owner's message that says so, copied exactly")
    correction: str | None = Field(
        default=None,
        max_length=LONGEST_NOTE,
        description="The whole note as it should read, in the owner's voice. Leave it out to retract",
    )


def revise_tool(memory: Memory) -> Tool:
    def revise(arguments: Revise, occasion: Occasion) -> Output:
        if memory.settings.bin_days == 0:
            raise Conflict(
                "This memory has no bin, so a revision could not be undone.",
                "The owner can use `bide memory edit`, or have the note forgotten.",
            )
        old, correction = _named(memory, arguments.note), (arguments.correction or "").strip()
        turns = [memory.thread.get(occasion.id), *memory.thread.recent()[-2:]]
        said = [old.text, *(turn.text for turn in turns if turn)]
        if invented := _numbers(correction) - _numbers(in_digits(" ; ".join(said))):
            raise InvalidRequest(f"The owner did not say {min(invented)}.", "Keep to their own figures.")
        note = memory.revise(old.id, correction or None, occasion.id, arguments.quote)
        done = f"It now reads: {note.content}" if correction else f"Retracted: {note.content}"
        return Output(f"{done}\nThe owner can undo this.", [note.key])

    return Tool(
        name="revise",
        description=(
            "When the owner says that a note is wrong, or was not about them, correct or retract it. "
            "A fact that has merely changed is noted without your help."
        ),
        arguments=Revise,
        run=revise,
        needs_yes=after_outside_text(
            "correct or retract a note",
            lambda given: {"note": _named(memory, given.note).text[:LONGEST_NOTE]},
        ),
        scope="memory:write",
        called_for=_CALLS_IT_WRONG.search,
    )


def _named(memory: Memory, said: str) -> Item:
    """A window shows notes without keys, so the model names one by its words. A doubt goes back to it."""
    notes = [item for item in memory.context(said, RECALL_TOKENS).items if item.key]
    wanted = _plain(said)
    named = [note for note in notes if _plain(note.text) == wanted][:1] or [
        note for note in notes if wanted in _plain(note.text) or _plain(note.text) in wanted
    ]
    if len(named) == 1:
        return named[0]
    if not notes:
        raise NotFound("No note says that, so nothing was changed.")
    raise InvalidRequest(
        f"{'Several notes have' if named else 'No note has'} those words, so nothing was changed.",
        "If one of these is meant, call again with its words:\n"
        + "\n".join(f"- {note.text}" for note in (named or notes)[:_MOST_OFFERED]),
    )


def _plain(text: str) -> str:
    return " ".join(["", *words(text), ""])


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+", ungrouped(text)))
