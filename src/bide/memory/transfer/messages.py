"""Messages as ChatGPT, Claude and chat APIs write them."""

import re
from collections import Counter
from typing import NamedTuple

from bide.memory.notes import Role
from bide.memory.transfer.fields import Fields, as_list
from bide.memory.transfer.records import Findings, Item, Skipped, Spool

TIME_KEYS = (
    "created_at",
    "create_time",
    "timestamp",
    "time",
    "at",
    "ts",
    "created",
    "sent_at",
    "datetime",
    "date",
)
ROLE_KEYS = ("role", "sender", "from", "author")

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "bot", "gpt"), "assistant"),
}
_TEXT_PARTS = ("", "text", "input_text", "output_text", "audio_transcription")
# ChatGPT wraps citations and names in private-use characters.
_MARKUP = re.compile("\ue200([^\ue200\ue201]*)\ue201|【\\d[\\d:]*†[^【】]*】|[\ue200-\ue206]")
_ENTITY = re.compile('entity\ue202\\["[^"]*", ?"([^"]*)"')


def is_message(record: Fields) -> bool:
    return record.has("role") or (record.has(*ROLE_KEYS, "type") and _role_word(record) in _ROLES)


def read_message(record: Fields, spool: Spool, time: object = None) -> Item:
    """A message of Claude or of a chat API. `time` is that of the record around it, if there is one."""
    role = _role(_role_word(record))
    # Claude repeats the text blocks in `text`, along with its thinking.
    content = record.get("content", "parts")
    text = _text(content)
    if not text and all(Fields(block).word("type") in _TEXT_PARTS for block in as_list(content)):
        text = record.text("text", "message", "value")
    speaker = record.text("name", "speaker") if role == "user" else ""
    return spool.message(role, text, record.get(*TIME_KEYS) or time, record.text("id", "uuid"), speaker)


def _role_word(record: Fields) -> str:
    return record.inner("author").word("role") or record.word(*ROLE_KEYS, "type")


def _role(word: str) -> Role:
    if word in _ROLES:
        return _ROLES[word]
    if word in ("system", "developer"):
        raise Skipped("system message")
    raise Skipped(
        "tool call or result" if word.startswith(("tool", "function")) else "message without a known role"
    )


def _text(content: object) -> str:
    texts: list[str] = []
    for part in as_list(content):
        if type(part) in (str, int, float):
            texts.append(str(part))
        elif (block := Fields(part)).word("type", "content_type") in _TEXT_PARTS and not block.flag(
            "thought"
        ):
            texts.append(block.text("text") or block.inner("text").text("value"))
    return "\n\n".join(text for text in texts if text.strip())


class _Node(NamedTuple):
    parent: str
    message: Item | str | None
    """Or the cause for which it is skipped."""


class Tree:
    """A ChatGPT conversation, in which every edit and retry starts a branch."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._nodes: dict[str, _Node] = {}

    def add(self, node_id: str, node: object) -> None:
        record = Fields(node)
        try:
            message = self._message(node_id, record.inner("message")) if record.has("message") else None
        except Skipped as cause:
            message = str(cause)
        self._nodes[node_id] = _Node(record.text("parent"), message)

    def read_branch(self, current_node: str, found: Findings) -> None:
        """Adds the messages of the branch that the user last saw."""
        if not any(node.parent for node in self._nodes.values()):
            branch = list(self._nodes.values())
        else:
            branch = self._climb(current_node if current_node in self._nodes else self._newest_leaf())
        found.loose += [node.message for node in branch if isinstance(node.message, Item)]
        found.skipped.update(node.message for node in branch if isinstance(node.message, str))
        others = _messages(list(self._nodes.values())) - _messages(branch)
        found.skipped += Counter({"edited or regenerated message": others})

    def _climb(self, node_id: str) -> list[_Node]:
        seen: dict[str, _Node] = {}
        while node_id in self._nodes and node_id not in seen:
            seen[node_id] = self._nodes[node_id]
            node_id = seen[node_id].parent
        return list(reversed(seen.values()))

    def _newest_leaf(self) -> str:
        parents = {node.parent for node in self._nodes.values()}
        leaves = [node_id for node_id in self._nodes if node_id not in parents] or list(self._nodes)
        times: dict[str, float] = {}
        return max(reversed(leaves), key=lambda leaf: self._time(leaf, times))

    def _time(self, node_id: str, times: dict[str, float]) -> float:
        """A node without a time is as new as the nearest one above it. `times` saves climbing twice."""
        climbed: list[str] = []
        while node_id in self._nodes and node_id not in times:
            parent, message = self._nodes[node_id]
            if isinstance(message, Item) and message.at:
                times[node_id] = message.at.timestamp()
                break
            times[node_id] = 0
            climbed.append(node_id)
            node_id = parent
        time = times.get(node_id, 0)
        times.update(dict.fromkeys(climbed, time))
        return time

    def _message(self, node_id: str, message: Fields) -> Item:
        content = message.inner("content")
        kind = content.word("content_type")
        if (
            message.inner("metadata").flag("is_visually_hidden_from_conversation")
            or "editable_context" in kind
        ):
            raise Skipped("hidden message")
        role = _role(_role_word(message))
        if kind in ("thoughts", "reasoning_recap"):
            raise Skipped("the model's reasoning")
        if message.word("recipient") not in ("", "all"):
            raise Skipped("tool call or result")
        text = _text(content.get("parts", "text")) or message.text("content")
        text = _MARKUP.sub(_plain, text)
        speaker = message.inner("author").text("name") if role == "user" else ""
        return self._spool.message(
            role, text, message.get(*TIME_KEYS), message.text("id") or node_id, speaker
        )


def _messages(nodes: list[_Node]) -> int:
    return sum(node.message is not None for node in nodes)


def _plain(markup: re.Match[str]) -> str:
    entity = _ENTITY.match(markup[1] or "")
    return entity[1] if entity else ""
