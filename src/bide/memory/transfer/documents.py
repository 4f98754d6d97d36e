"""Finds the messages and notes in JSON, telling the formats apart by their keys."""

import re
from typing import Any

from bide.memory.transfer import messages as chats
from bide.memory.transfer import stores
from bide.memory.transfer.fields import Fields, as_object, fold
from bide.memory.transfer.json_stream import Event, JsonStream
from bide.memory.transfer.markdown import read_markdown
from bide.memory.transfer.records import Findings, Skipped, Spool

OWN_FORMAT = "bide.memory_export"
OWN_VERSION = 1
OWN_LISTS = ("notes", "turns", "forgotten")
LINK = "link to a download"

_CHAT_LISTS = ("messages", "chatmessages", "conversation", "conversations", "history", "chats")
_LISTS = (*_CHAT_LISTS, "results", "memories", "data", "items")


class Document:
    """Keys come in any order, so each list is read before it is known what holds it."""

    def __init__(self, name: str, stream: JsonStream, spool: Spool) -> None:
        self._name = name
        self._stream = stream
        self._spool = spool
        self.recognised = False

    def read(self) -> Findings:
        """Messages that stand alone are left loose: their conversation may go on in the next line."""
        return self._items("", 0)

    def _items(self, under: str, depth: int) -> Findings:
        self._stream.check_depth(depth)
        found = Findings()
        for event in self._stream.items():
            if event[0] == "start_map":
                self._object(under, depth, found)
            elif event[0] == "start_array":
                inner = self._items(under, depth + 1)
                self._close(inner, Fields(None))
                found.absorb(inner)
            else:
                found.skipped["not a message or a note"] += 1
            self.recognised |= bool(found.formats)
        return found

    def _object(self, under: str, depth: int, found: Findings) -> None:
        values: dict[str, Any] = {}
        rows: dict[str, list[int]] = {}
        inner: Findings | None = None
        tree: chats.Tree | None = None
        for key, event in self._stream.fields():
            name = fold(key)
            if name == "mapping" and event[0] == "start_map":
                tree = self._tree()
            elif name in _LISTS and event[0] == "start_array":
                inner = inner or Findings()
                inner.absorb(self._items(name, depth + 1))
            elif name in OWN_LISTS and event[0] == "start_array" and depth == 0:
                rows[name] = [self._spool.put(self._stream.value(row)) for row in self._stream.items()]
            else:
                values[key] = self._value(name, event, depth)
        record = Fields(values)
        if record.word("format") == OWN_FORMAT:
            found.formats.add("bide")
            found.own.append({key: values[key] for key in ("version", "settings") if key in values} | rows)
        elif tree is not None:
            self._conversation(tree, record, found)
        elif inner is not None and (inner.formats or not (record.has("memory") or chats.is_message(record))):
            self._close(inner, record)
            found.absorb(inner)
        else:
            try:
                self._record(record, under, found)
            except Skipped as cause:
                found.skipped[str(cause)] += 1

    def _value(self, name: str, event: Event, depth: int) -> Any:
        value = self._stream.value(event, depth + 1)
        self.recognised |= name == "format" and value in (OWN_FORMAT, stores.MNENO_FORMAT)
        return value

    def _tree(self) -> chats.Tree:
        tree = chats.Tree(self._spool)
        for node_id, event in self._stream.fields():
            tree.add(node_id, self._stream.record(event))
        return tree

    def _conversation(self, tree: chats.Tree, record: Fields, found: Findings) -> None:
        branch = Findings(formats={"chatgpt"})
        tree.read_branch(record.text("current_node"), branch)
        self._close(branch, record)
        found.absorb(branch)

    def _close(self, inner: Findings, holder: Fields) -> None:
        inner.end_conversation(self._spool.time(holder.get(*chats.TIME_KEYS)) if inner.loose else None)
        if "mem0" in inner.formats and not inner.warnings:
            inner.warnings += stores.mem0_warnings(holder, len(inner.entries) + inner.skipped.total())
        if holder.word("format") == stores.MNENO_FORMAT:
            inner.formats.add("mneno")
            if holder.text("version") not in ("", str(stores.MNENO_VERSION)):
                inner.warnings.append("This version of Mneno's format is new to bide. Check the notes.")

    def _record(self, record: Fields, under: str, found: Findings) -> None:
        wrapped = record.inner("message")
        if record.has("memory") and not isinstance(record.get("memory"), dict | list):
            found.formats.add("mem0")
            found.entries.append(self._spool.keep(stores.read_mem0(record, self._spool)))
        elif chats.is_message(wrapped):
            found.formats.add("messages")
            found.loose.append(chats.read_message(wrapped, self._spool, record.get(*chats.TIME_KEYS)))
        elif chats.is_message(record) and record.has(
            "content", "text", "parts", "message", "value", "tool_calls"
        ):
            found.formats.add("claude" if under == "chatmessages" else "messages")
            found.loose.append(chats.read_message(record, self._spool))
        elif record.has("content") and (under == "memories" or record.has("memory_type")):
            found.formats.add("mneno")
            found.entries.append(self._spool.keep(stores.read_mneno(record, self._spool)))
        elif record.has("conversations_memory", "project_memories"):
            self._claude_memory(record, found)
        elif _links_to_zips(record):
            raise Skipped(LINK)
        elif under in _CHAT_LISTS or chats.is_message(record):
            raise Skipped(
                "message without text" if chats.is_message(record) else "message without a known role"
            )
        else:
            raise Skipped(
                "note without text" if under in ("results", "memories") else "not a message or a note"
            )

    def _claude_memory(self, record: Fields, found: Findings) -> None:
        """Claude's own summaries of its user and their projects, which are Markdown."""
        for text in (record.get("conversations_memory"), *as_object(record.get("project_memories")).values()):
            if isinstance(text, str):
                summary = read_markdown("", [f"{line}\n" for line in text.split("\n")], self._spool)
                summary.formats = {"claude"}
                found.absorb(summary)


def _links_to_zips(record: Fields) -> bool:
    """The manifest's keys are not documented, so this goes by what it holds."""
    text = record.as_json()
    return (
        "https://" in text
        and re.search(r"\.zip\b|(export|download)urls?\b", text.replace("_", "")) is not None
    )
