"""A presence's memory, as tools."""

import hashlib
import re
from collections.abc import Callable

from pydantic import Field

from bide.errors import InvalidRequest
from bide.memory import Memory
from bide.memory.words import terms
from bide.tools.tool import Arguments, Occasion, Output, Tool

RECALL_TOKENS = 1500
PRESENCE = "presence"
"""The origin of notes that the model writes."""

_LOOKS_BACK = re.compile(
    r"\b(faded|the bin|long ago|a while (ago|back)|(weeks|months) ago|old notes?)\b", re.I
)
_ASKS_TO_FORGET = re.compile(
    r"(?:^|[.!?,;:\n]|\b(?:please|you|you to|and|now|just))\s{0,3}"
    r"(?:forget|erase|olvida|oublie|vergiss|esque[cç]a|esquece|dimentica|vergeet)\b"
    r"(?!\s+(?:about\s+)?it\b)(?P<what>[^.!?,;\n]{0,300})",
    re.I,
)


class Recall(Arguments):
    query: str = Field(description="What to look for, in plain words")
    faded: bool = Field(default=False, description="Also search what has faded")


class Remember(Arguments):
    text: str = Field(max_length=2000, description="One sentence that stands alone")


class Forget(Arguments):
    about: str = Field(description="What to forget, in the owner's words")


def memory_tools(memory: Memory, forget: Callable[[str], object]) -> list[Tool]:
    """`forget` erases a note, by its id, from every part of the presence."""

    def recall(arguments: Recall, _: Occasion) -> Output:
        found = memory.recall(arguments.query, budget=RECALL_TOKENS, faded=arguments.faded)
        return Output(found.text or "Nothing found.", [item.key for item in found.items if item.key])

    def remember(arguments: Remember, _: Occasion) -> Output:
        # Keyed by its words, so that a wake-up which concludes the same each time leaves one note.
        digest = hashlib.sha256(arguments.text.casefold().encode(errors="replace")).hexdigest()
        note = memory.add(arguments.text, origin=PRESENCE, key=f"own:{digest[:10]}")
        return Output("Noted.", [note.key])

    def erase(arguments: Forget, occasion: Occasion) -> Output:
        # There is no undo, so the owner's own message has to ask for it and single out the note.
        asked = {
            term for match in _ASKS_TO_FORGET.finditer(occasion.message) for term in terms(match["what"])
        }
        items = memory.recall(arguments.about, budget=RECALL_TOKENS, faded=True).items
        notes = [memory.get(item.id) for item in items if item.key]
        shared = {note.id: len(asked & {*terms(note.content)}) for note in notes if not note.gist}
        most = max(shared.values(), default=0)
        named = [id for id, count in shared.items() if count == most]
        if 2 * most < max(len(asked), 1) or len(named) > 1:
            raise InvalidRequest(
                "Nothing was erased: the owner's message does not single out one note to forget.",
                "They can name it more exactly, or list notes with /memory and type /forget KEY.",
            )
        forget(named[0])
        return Output("Erased for good. Do not repeat it.")

    return [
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
            scope="memory:write",
        ),
        Tool(
            name="forget",
            description="Erase one note for good, when the owner has just asked you to forget it.",
            arguments=Forget,
            run=erase,
            scope="memory:write",
            called_for=_ASKS_TO_FORGET.search,
        ),
    ]
