"""Reads everything at a path before memory is touched, so that a bad file changes nothing."""

import io
import re
from contextlib import ExitStack, suppress
from pathlib import Path

from bide.errors import InvalidRequest
from bide.memory.transfer import limits
from bide.memory.transfer.documents import LINK, Document
from bide.memory.transfer.files import BLOCK, JSON_SUFFIXES, TEXT_SUFFIXES, File, Text, find_files
from bide.memory.transfer.json_stream import Damaged, JsonStream, without_slips
from bide.memory.transfer.markdown import read_markdown
from bide.memory.transfer.records import Findings, Spool
from bide.memory.transfer.report import Progress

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
    if len(_BINARY.findall(text.head[:4096])) > max(2, len(text.head[:4096]) / 50) or _FOREIGN.match(
        text.head
    ):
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
        lines = iter(lambda: text.read(limits.MESSAGE_CHARS + 1, line=True), "")
        found = read_markdown(file.name, lines, spool)
    else:
        raise Unknown(f"{file.name!r} is in an unknown format.", f"{_FORMATS} Name plain text .txt.")
    if not found.formats and LINK in found.skipped:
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
    document = Document(file.name, JsonStream(file.name, text.read), spool)
    try:
        if file.size <= limits.RECORD_CHARS:
            with suppress(Damaged):
                return document.read()
            # Small enough to have been edited by hand. Line by line, an error can name its line.
            text.rewind()
            mended = io.StringIO(without_slips(text.read(limits.RECORD_CHARS)))
            document = Document(file.name, JsonStream(file.name, mended.readline), spool)
        return document.read()
    except Damaged as error:
        if document.recognised:
            raise
        raise _refusal(file, error.cause, error.fix) from None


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
            found.absorb(Document(text.name, JsonStream(text.name, line.read), spool).read())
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
