"""Guards against the habits of Open WebUI and LibreChat.

They send chores in the owner's place, which are known by the exact openings of their templates. They also
load whatever a reply names, and an image's address could carry a note away.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from bide.errors import RouteFailed
from bide.loop.window import tokens_used
from bide.presence import Presence
from bide.routes.messages import Message, Prompt
from bide.text.secrets import mask

LONGEST_CHORE = 8_000
"""Characters that the model is given. The middle of a longer one is left out."""

_SYSTEM = "A chat program wants a label or a suggestion for a conversation. Answer in JSON."
_LISTS = ("tags", "follow_ups", "queries")
_ASKED_FOR = re.compile(r'"(title|tags|follow_ups|queries|prompt|text)":')
_PLAIN_TITLES = (
    "Provide a concise, 5-word-or-less title for the conversation",
    "Please generate a concise, 5-word-or-less title for the conversation",
    "Please generate a concise title (max 40 characters) for a conversation",
)
_TITLE_WITH_LANGUAGE = "Analyze this conversation and provide:\n1. The detected language"
_WITH_DOCUMENTS = "### Task:\nRespond to the user query using the provided context"


@dataclass(frozen=True)
class Chore:
    """A request for a title, tags or suggestions, which is no message."""

    text: str
    fields: tuple[str, ...]
    as_json: bool = True

    def answer(self, presence: Presence) -> str:
        """The model sees no notes and has no tools. The local one is too slow, so its answers are empty."""
        values: dict[str, Any] = {name: [] if name in _LISTS else "" for name in self.fields}
        if not (route := presence.profile.route("chat")).is_local:
            text, half = mask(self.text).text, LONGEST_CHORE // 2
            prompt = Prompt(_SYSTEM, [Message("user", text[:half] + text[half:][-half:])])
            answer = presence.models.ask_json(presence.id, route, prompt, self._schema())
            presence.meter().record("chat", tokens_used(prompt, answer))
            try:
                values = {name: json.loads(answer.text)[name] for name in self.fields}
            except (ValueError, KeyError, TypeError):
                raise RouteFailed(f"{route.label} did not give the JSON that it was asked for.") from None
        return json.dumps(values, ensure_ascii=False) if self.as_json else str(values["title"])

    def _schema(self) -> dict[str, Any]:
        text = {"type": "string"}
        fields = {name: {"type": "array", "items": text} if name in _LISTS else text for name in self.fields}
        return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}


def chore_in(text: str) -> Chore | None:
    if text.startswith(_PLAIN_TITLES):
        return Chore(text, ("title",), as_json=False)
    if text.startswith(_TITLE_WITH_LANGUAGE):
        return Chore(text, ("language", "title"))
    task, history, _ = text.partition("<chat_history>")
    is_task = history and task.startswith("### Task:") and not task.startswith(_WITH_DOCUMENTS)
    return Chore(text, (found[1],)) if is_task and (found := _ASKED_FOR.search(task)) else None


def without_documents(text: str) -> tuple[str, str]:
    """Returns the owner's words, and the passages that Open WebUI put before them, which others wrote."""
    # A passage can hold the closing tag too, but never the last one.
    passages, found, rest = text.rpartition("</context>")
    if not (found and text.startswith(_WITH_DOCUMENTS)):
        return text, ""
    query, _, message = rest.rpartition("</user_query>")
    return message.strip() or query.partition("<user_query>")[2].strip(), passages.partition("<context>")[2]


_DIAGRAM = r"(?<=```|~~~)(?=[ \t]*+(?:mermaid|vega))"
_RISK = re.compile(rf"!\[|<[a-z]|{_DIAGRAM}|[!<]\Z|(?<=```|~~~)[ \t]*+[a-z]*+\Z", re.I)
"""Where the rest of a text may change what stands there."""
_TAG = re.compile(r"<[a-z][^>]*", re.I)
_LOADS = re.compile(r"=|<style|<script", re.I)


def defused(text: str) -> str:
    """Breaks whatever could load something with a space or a word, wherever it stands.

    It parses no Markdown, since front ends read that in different ways, and some run what is in a code block.
    """
    # Without a destination, or the definition of one, "![" is only code, as in Rust's vec![1].
    if "](" in text.partition("![")[2] or "]:" in text:
        text = text.replace("![", "! [")
    text = _TAG.sub(lambda tag: tag[0].replace("<", "< ") if _LOADS.search(tag[0]) else tag[0], text)
    return re.sub(_DIAGRAM, "text ", text, flags=re.I)


class Defuser:
    """Passes a reply on as it grows, up to the first place that `defused` might change."""

    def __init__(self) -> None:
        self._text = ""
        self._passed = 0

    def add(self, piece: str) -> str:
        self._text += piece
        start, risk = self._passed, _RISK.search(self._text, self._passed)
        self._passed = risk.start() if risk else len(self._text)
        return self._text[start : self._passed]

    def rest(self) -> str:
        return defused(self._text)[self._passed :]
