"""Tells the format of each file at a path from its content, and hands it to that format's reader.

Everything is read before memory is touched, so that a bad file changes nothing.
"""

import io
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from bide.errors import InvalidRequest
from bide.memory.transfer import Progress, chats, markdown, native, stores
from bide.memory.transfer.files import BLOCK, JSON_SUFFIXES, TEXT_SUFFIXES, File, Text, find_files
from bide.memory.transfer.json_stream import (
    RECORD_CHARS,
    Damaged,
    Fields,
    JsonStream,
    as_list,
    fold,
    without_slips,
)
from bide.memory.transfer.records import MESSAGE_CHARS, Findings, Skipped, Spool, file_name

_LINK = "link to a download"
_UNKNOWN_PART = "unknown part of an export"
_CHAT_LISTS = ("messages", "conversation", "conversations", "history", "chats")
_NOTE_LISTS = ("results", "memories")
_LISTS = (*_CHAT_LISTS, *_NOTE_LISTS, "data", "items")
_MESSAGE_BODY = ("content", "text", "parts", "message", "value", "tool_calls")
_TREES = {("mapping", "start_map"): chats.ChatgptTree, ("chatmessages", "start_array"): chats.ClaudeTree}
_BOOKKEEPING = frozenset(
    "title name account metadata safeurls blockedurls moderationresults pluginids disabledtoolids".split()  # noqa: SIM905
)
"""Keys beside a list of messages or notes that hold nothing to remember."""
_FORMATS = "bide imports its own exports, ChatGPT's and Claude's, chat messages, mem0, Mneno and Markdown."
_JSON = re.compile(r'\s*(//.*\n\s*){0,50}(\{\s*("|\}|$)|\[\s*(\[\s*)?(\{|\]\s*$|"[^"\n]*"\s*[,\]]|$))')
_BINARY = re.compile("[\x00-\x08\x0e-\x1a\ufffd]")
_FOREIGN = re.compile(r"\s*(%PDF|\{\\rtf|<(!doctype|html|\?xml))", re.IGNORECASE)


class Unknown(InvalidRequest):
    """A file in no format that can be imported."""


class OnlyLinks(Unknown):
    """A manifest that points to the export, in place of the export."""


def read_path(path: Path, spool: Spool, on_progress: Progress) -> Findings:
    """Progress is in bytes."""
    found = Findings()
    passed_over: list[InvalidRequest] = []
    with ExitStack() as stack:
        files = find_files(path, stack, found.skipped, lambda: on_progress(0, 1))
        done, total = 0, max(1, sum(file.size for file in files))
        for file in files:
            on_progress(done, total)
            spool.file = file_name(file.name)
            try:
                with file.open() as stream:
                    text = Text(stream, file.name, lambda at, done=done: on_progress(done + at, total))
                    found.absorb(_read_file(file, text, spool))
            except Unknown as error:
                passed_over.append(error)
                found.skipped["file of another kind"] += 1
            done += file.size
    if not found.formats:
        links = [error for error in passed_over if isinstance(error, OnlyLinks)]
        if links or len(passed_over) == 1:
            raise (links or passed_over)[0]
        raise Unknown(f"{path.name!r} holds no file with chats or notes.", _FORMATS)
    return found


def _read_file(file: File, text: Text, spool: Spool) -> Findings:
    if not text.head.strip():
        raise _refusal(file, f"{file.name!r} is empty.", "Export it again.")
    start = text.head[:4096]
    if len(_BINARY.findall(start)) > max(2, len(start) / 50) or _FOREIGN.match(text.head):
        raise _refusal(file, f"{file.name!r} is neither JSON nor Markdown nor a zip.", _FORMATS)
    if _is_json_lines(file, text.head):
        found = _read_lines(text, spool)
    elif _JSON.match(text.head) or (
        file.path.suffix in JSON_SUFFIXES and text.head.lstrip().startswith(("[", "{", "```"))
    ):
        found = _read_document(file, text, spool)
    elif file.path.suffix in JSON_SUFFIXES:
        raise _refusal(file, f"{file.name!r} is not valid JSON: it must begin with [ or {{.", _FORMATS)
    elif file.path.suffix in ("", *TEXT_SUFFIXES) or re.match(r"\s*(#+|[-*]) ", text.head):
        lines = iter(lambda: text.read(MESSAGE_CHARS + 1, line=True), "")
        found = markdown.read(file.name, lines, spool)
    else:
        raise Unknown(f"{file.name!r} is in an unknown format.", f"{_FORMATS} Name plain text .txt.")
    if not found.formats and _LINK in found.skipped:
        raise OnlyLinks(
            f"{file.name!r} holds only links to an export, not the export itself.",
            "Download the zips that it links to, and import them or the folder that holds them.",
        )
    if not found.formats:
        causes = f" ({', '.join(found.skipped)})" if found.skipped else ""
        raise Unknown(f"{file.name!r} is JSON with no chats or notes in a known format{causes}.", _FORMATS)
    if not text.encoding.startswith("utf"):
        found.warnings.append(f"Text that is not Unicode was read as {text.encoding}. Check its letters.")
    found.end_conversation()
    return found


def _refusal(file: File, cause: str, fix: str) -> InvalidRequest:
    """A stranger in a folder is passed over, but a bad shard would leave a silent gap in the chats."""
    return (Damaged if file.is_chat_export else Unknown)(cause, fix)


def _is_json_lines(file: File, head: str) -> bool:
    lines = [line.rstrip() for line in head.split("\n", 50) if line.strip()][:10]
    if len(lines) == 1:
        return file.path.suffix in (".jsonl", ".ndjson")
    whole = sum(line.lstrip().startswith(('{"', '{ "', "[{")) and line.endswith(("}", "]")) for line in lines)
    if whole == 0 or lines[0].endswith(("[", "{", ",")) or lines[1].lstrip().startswith((",", "]", "}")):
        return False
    return file.path.suffix in (".jsonl", ".ndjson") or (
        2 * whole >= len(lines) and _JSON.match(head) is not None
    )


def _read_document(file: File, text: Text, spool: Spool) -> Findings:
    document = _Document(JsonStream(file.name, text.read), spool)
    try:
        if file.size <= RECORD_CHARS:
            with suppress(Damaged):
                return document.read()
            # Small enough to have been edited by hand. Line by line, an error can name its line.
            text.rewind()
            mended = io.StringIO(without_slips(text.read(RECORD_CHARS)))
            document = _Document(JsonStream(file.name, mended.readline), spool)
        return document.read()
    except Damaged as error:
        if document.recognised:
            raise
        raise _refusal(file, error.cause, error.fix) from None


class _Document:
    """One JSON text. Keys come in any order, so each list is read before it is known what holds it."""

    def __init__(self, stream: JsonStream, spool: Spool) -> None:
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
        trees: dict[str, chats.ChatgptTree | chats.ClaudeTree] = {}
        lists: list[Findings] = []
        for key, event in self._stream.fields():
            name = fold(key)
            if tree := _TREES.get((name, event[0])):
                trees[name] = tree(self._stream, self._spool)
            elif name in _LISTS and event[0] == "start_array":
                lists.append(self._items(name, depth + 1))
            elif name in native.LISTS and event[0] == "start_array" and depth == 0:
                rows[name] = [self._spool.put(self._stream.value(row)) for row in self._stream.items()]
            else:
                values[key] = self._stream.value(event, depth + 1)
                self.recognised |= name == "format" and values[key] in (native.FORMAT, stores.MNENO)
        record = Fields(values)
        if record.word("format") == native.FORMAT:
            found.formats.add("bide")
            found.own.append({key: values[key] for key in ("version", "settings") if key in values} | rows)
            found.skipped[_UNKNOWN_PART] += len(lists) + _unknown_parts(values, "settings")
            return
        found.skipped.update(_UNKNOWN_PART for places in rows.values() for _ in places)
        lists += [tree.findings(record) for tree in trees.values()]
        if record.has(*stores.CLAUDE_KEYS):
            lists.append(stores.claude_notes(record, self._spool))
        if any(inner.formats for inner in lists) or (
            lists and not (record.has("memory") or chats.is_message(record))
        ):
            found.absorb(self._holder(lists, values))
            return
        for inner in lists:
            found.skipped.update(inner.skipped)
        try:
            self._record(record, under, found)
        except Skipped as cause:
            found.skipped[str(cause)] += 1

    def _holder(self, lists: list[Findings], values: dict[str, Any]) -> Findings:
        """An object that holds lists of messages or notes. Whatever else it holds is counted."""
        found = Findings()
        for inner in lists:
            found.absorb(inner)
        self._close(found, Fields(values))
        found.skipped.update([_UNKNOWN_PART] * _unknown_parts(values, *stores.CLAUDE_KEYS))
        return found

    def _close(self, inner: Findings, holder: Fields) -> None:
        inner.end_conversation(self._spool.time(holder.get(*chats.TIME_KEYS)) if inner.loose else None)
        if "mem0" in inner.formats and not inner.warnings:
            inner.warnings += stores.mem0_warnings(holder, len(inner.entries) + inner.skipped.total())
        if holder.word("format") == stores.MNENO:
            inner.formats.add("mneno")
            if holder.text("version") not in ("", str(stores.MNENO_VERSION)):
                inner.warnings.append("This version of Mneno's format is new to bide. Check the notes.")

    def _record(self, record: Fields, under: str, found: Findings) -> None:
        wrapped, is_message = record.inner("message"), chats.is_message(record)
        if record.has("memory") and not isinstance(record.get("memory"), dict | list):
            found.formats.add("mem0")
            found.entries.append(self._spool.keep(entry := stores.mem0_note(record, self._spool)))
            found.users.add(entry.user)
        elif chats.is_message(wrapped) or (is_message and record.has(*_MESSAGE_BODY)):
            message = wrapped if chats.is_message(wrapped) else record
            found.formats.add("messages")
            found.loose.append(chats.read_message(message, self._spool, record.get(*chats.TIME_KEYS)))
            found.skipped.update(chats.left_out(message))
        elif record.has("content") and (under == "memories" or record.has("memory_type")):
            found.formats.add("mneno")
            found.entries.append(self._spool.keep(stores.mneno_note(record, self._spool)))
        elif _links_to_zips(record):
            raise Skipped(_LINK)
        elif is_message:
            raise Skipped("message without text")
        elif under in _CHAT_LISTS:
            raise Skipped("message without a known role")
        else:
            raise Skipped("note without text" if under in _NOTE_LISTS else "not a message or a note")


def _unknown_parts(values: dict[str, Any], *read: str) -> int:
    """Counts the lists, objects and prose in an object, beside the keys that were `read`."""
    known, count = _BOOKKEEPING.union(map(fold, (*read, *chats.TIME_KEYS))), 0
    for key, value in values.items():
        is_prose = isinstance(value, str) and re.search(r"[^\W\d] [^\W\d]|[^\x00-\x7f]", value)
        if fold(key) not in known and value and (is_prose or isinstance(value, list | dict)):
            count += len(as_list(values[key]))
    return count


def _links_to_zips(record: Fields) -> bool:
    """The manifest's keys are not documented, so this goes by what it holds."""
    text = record.as_json()
    return (
        "https://" in text
        and re.search(r"\.zip\b|(export|download)urls?\b", text.replace("_", "")) is not None
    )


class _Line:
    """One line, which may be as long as a whole file."""

    def __init__(self, text: Text, start: str) -> None:
        self._text = text
        self._start = start.lstrip("\ufeff")
        self.ended = False

    def read(self, size: int) -> str:
        if self.ended:
            return ""
        block, self._start = self._start or self._text.read(size, line=True), ""
        self.ended = not block or block.endswith("\n")
        return block


def _read_lines(text: Text, spool: Spool) -> Findings:
    found = Findings()
    bad, last_is_bad = 0, False
    while start := text.read(BLOCK, line=True):
        whole = len(start) < BLOCK
        if whole and (not start.strip("\ufeff\x00 \t\n") or start.startswith(("#", "//", "```"))):
            continue
        line = _Line(text, without_slips(start.rstrip()) + "\n" if whole else start)
        try:
            found.absorb(_Document(JsonStream(text.name, line.read), spool).read())
            last_is_bad = False
        except Damaged:
            bad, last_is_bad = bad + 1, True
            while line.read(BLOCK):
                pass
    if bad > last_is_bad:
        found.skipped["line that is not valid JSON"] += bad - last_is_bad
    if last_is_bad:
        found.skipped["half-written last line"] += 1
    return found
