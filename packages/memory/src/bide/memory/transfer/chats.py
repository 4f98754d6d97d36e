"""Reads chats: the messages of chat APIs and agents' logs, and the exports of ChatGPT and Claude."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from bide.memory.notes import Role
from bide.memory.transfer.cleaning import ENVELOPE, unwrapped
from bide.memory.transfer.json_stream import Fields, JsonStream, as_list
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
_ROLE_KEYS = ("role", "sender", "from", "author")

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "bot", "gpt"), "assistant"),
}
_TEXT_PARTS = ("", "text", "input_text", "output_text", "audio_transcription", "voice_note")
# ChatGPT wraps citations and names in private-use characters.
_MARKUP = re.compile("\ue200([^\ue200\ue201]*)\ue201|【\\d[\\d:]*†[^【】]*】|[\ue200-\ue206]")
_ENTITY = re.compile('entity\ue202\\["[^"]*", ?"([^"]*)"')
_CLAUDE_ROOT = "00000000-0000-4000-8000-000000000000"

_REASONING = "the model's reasoning"
_TOOL = "tool call or result"
_ATTACHMENT = "attachment"


def is_message(record: Fields) -> bool:
    return record.has("role") or (record.has(*_ROLE_KEYS, "type") and _role_word(record) in _ROLES)


def read_message(record: Fields, spool: Spool, time: object = None) -> Item:
    """A message of Claude or of a chat API. `time` is that of the record around it, if there is one."""
    role, whole = _role_of(record), _whole_text(record)
    text, speaker = (unwrapped(whole), record.text("name", "speaker")) if role == "user" else (whole, "")
    time, source_id = record.get(*TIME_KEYS) or time, record.text("id", "uuid")
    return spool.message(role, text, time, source_id, speaker, as_written=whole)


def left_out(record: Fields) -> list[str]:
    """Names each part of a message that `read_message` does not read."""
    causes = _other_parts(record.get("content", "parts")) + [_TOOL] * len(as_list(record.get("tool_calls")))
    causes += [_ATTACHMENT for key in ("attachments", "files", "images") for _ in as_list(record.get(key))]
    if record.get("reasoning_content", "reasoning", "thinking"):
        causes.append(_REASONING)
    if _ROLES.get(_role_word(record)) == "user" and unwrapped(text := _whole_text(record)) != text:
        causes.append(ENVELOPE)
    return causes


def _role_of(record: Fields) -> Role:
    if (word := _role_word(record)) in _ROLES:
        return _ROLES[word]
    if word in ("system", "developer"):
        raise Skipped("system message")
    raise Skipped(_TOOL if word.startswith(("tool", "function")) else "message without a known role")


def _text_of(content: object) -> str:
    texts: list[str] = []
    for part in as_list(content):
        if type(part) in (str, int, float):
            texts.append(str(part))
        elif _cause(part) is None:
            texts.append(Fields(part).text("text") or Fields(part).inner("text").text("value"))
    return "\n\n".join(text for text in texts if text.strip())


def _other_parts(content: object) -> list[str]:
    return [cause for part in as_list(content) if (cause := _cause(part))]


def _cause(part: object) -> str | None:
    """Why a part of a message is left out, or None for text."""
    block = Fields(part)
    kind = block.word("type", "content_type")
    if block.flag("thought") or "thinking" in kind or "reasoning" in kind:
        return _REASONING
    if kind.startswith(("tool", "function")):
        return _TOOL
    return None if kind in _TEXT_PARTS else "part of a message that is not text"


def _whole_text(record: Fields) -> str:
    # Claude repeats the text blocks in `text`, along with its thinking.
    content = record.get("content", "parts")
    return _text_of(content) or ("" if _other_parts(content) else record.text("text", "message", "value"))


def _role_word(record: Fields) -> str:
    return record.inner("author").word("role") or record.word(*_ROLE_KEYS, "type")


class _Node(NamedTuple):
    parent: str
    message: Item | None
    skipped: list[str]
    """Why the message, or each of some parts of it, is left out."""


class _Tree:
    """A conversation in which every edit and retry starts a branch."""

    def __init__(self) -> None:
        self._nodes: dict[str, _Node] = {}

    @property
    def _size(self) -> int:
        return _messages(self._nodes.values())

    def _add(self, node_id: str, parent: str, read: Callable[[], Item] | None, left_out: list[str]) -> None:
        try:
            self._nodes[node_id] = _Node(parent, read and read(), left_out)
        except Skipped as cause:
            self._nodes[node_id] = _Node(parent, None, [str(cause)])

    def _branch(self, current_node: str, found: Findings) -> Findings:
        """Adds the messages of the branch that the user last saw, or else of the newest."""
        if not any(node.parent for node in self._nodes.values()):
            branch = list(self._nodes.values())
        else:
            branch = self._climb(current_node if current_node in self._nodes else self._newest_leaf())
        found.loose += [node.message for node in branch if node.message]
        found.skipped.update(cause for node in branch for cause in node.skipped)
        found.skipped.update(["edited or regenerated message"] * (self._size - _messages(branch)))
        return found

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
            parent, message, _ = self._nodes[node_id]
            if message and message.at:
                times[node_id] = message.at.timestamp()
                break
            times[node_id] = 0
            climbed.append(node_id)
            node_id = parent
        time = times.get(node_id, 0)
        times.update(dict.fromkeys(climbed, time))
        return time


def _messages(nodes: Iterable[_Node]) -> int:
    return sum(bool(node.message or node.skipped) for node in nodes)


class ChatgptTree(_Tree):
    def __init__(self, stream: JsonStream, spool: Spool) -> None:
        """Reads the `mapping` that has just been opened."""
        super().__init__()
        for node_id, event in stream.fields():
            node = Fields(stream.record(event))
            message = node.inner("message")
            read = partial(_chatgpt_message, node_id, message, spool) if node.has("message") else None
            self._add(node_id, node.text("parent"), read, _chatgpt_left_out(message))

    def findings(self, conversation: Fields) -> Findings:
        found = Findings(formats={"chatgpt"})
        if conversation.flag("is_do_not_remember") or conversation.flag("is_temporary_chat"):
            found.skipped["message of a chat that was marked not to be remembered"] += self._size
            return found
        return self._branch(conversation.text("current_node"), found)


def _chatgpt_message(node_id: str, message: Fields, spool: Spool) -> Item:
    content = message.inner("content")
    kind = content.word("content_type")
    if message.inner("metadata").flag("is_visually_hidden_from_conversation") or "editable_context" in kind:
        raise Skipped("hidden message")
    role = _role_of(message)
    if kind in ("thoughts", "reasoning_recap"):
        raise Skipped(_REASONING)
    if message.word("recipient") not in ("", "all"):
        raise Skipped(_TOOL)
    text = _MARKUP.sub(_plain, _text_of(content.get("parts", "text")) or message.text("content"))
    speaker = message.inner("author").text("name") if role == "user" else ""
    return spool.message(role, text, message.get(*TIME_KEYS), message.text("id") or node_id, speaker)


def _chatgpt_left_out(message: Fields) -> list[str]:
    """A picture is both a part and an attachment, and is counted once."""
    attached = map(Fields, as_list(message.inner("metadata").get("attachments")))
    files = [_ATTACHMENT for file in attached if not file.word("mime_type").startswith("image/")]
    return _other_parts(message.inner("content").get("parts")) + files


def _plain(markup: re.Match[str]) -> str:
    entity = _ENTITY.match(markup[1] or "")
    return entity[1] if entity else ""


class ClaudeTree(_Tree):
    def __init__(self, stream: JsonStream, spool: Spool) -> None:
        """Reads the `chat_messages` that have just been opened."""
        super().__init__()
        root = _CLAUDE_ROOT
        for number, event in enumerate(stream.items()):
            record = Fields(stream.value(event))
            parent, node_id = record.text("parent_message_uuid"), record.text("uuid")
            # A reply cannot open a chat. If one names the root, then naming the root means nothing here.
            if parent == _CLAUDE_ROOT and record.word("sender") == "assistant":
                root = None
            node_id = node_id if node_id and node_id not in self._nodes else f"#{number}"
            self._add(node_id, parent, partial(read_message, record, spool), left_out(record))
        self._link_orphans(root)

    def findings(self, conversation: Fields) -> Findings:
        found = Findings(formats={"claude"} if self._size else set())
        return self._branch(conversation.text("current_leaf_message_uuid"), found)

    def _link_orphans(self, root: str | None) -> None:
        """A message whose parent is missing follows the one before it, as all do in older exports."""
        last = ""
        for node_id, node in self._nodes.items():
            if node.parent not in self._nodes and node.parent != root:
                self._nodes[node_id] = node._replace(parent=last)
            last = node_id
