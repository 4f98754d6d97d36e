"""Notes from Markdown and plain text: one for each bullet, paragraph or table row."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from bide.errors import TooLarge
from bide.memory.transfer import limits
from bide.memory.transfer.fields import clean, read_time
from bide.memory.transfer.records import Entry, Findings, Skipped, Spool

_PIECE_CHARS = 1 << 15
_SUBJECT_CHARS = 80
_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")
_STAMP = re.compile(r"\[(\d{4}-\d\d-\d\d)\][ :.–—-]+")
_FENCE = re.compile(r" {0,3}(```|~~~)(?!.*```)")
_BULLET = re.compile(r"^(\s*)[•◦▪●–]\s")
_COMMENT = re.compile(r"\\.|`[^`\n]*`|<!--")
_TITLE = re.compile(
    r"\S+\.md\b.*|(my |long[- ]term |daily |session )*(memory|memories|notes?|logs?|journal)( log| notes)?|"
    r"general|misc(ellaneous)?|other|context|about your human",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"([^:]{1,60}:)?[ (\[_*]*+(tb[ad]|todo|n/a|(none|nothing( here)?) yet|not set( yet)?|placeholder)?"
    r"[ )\]_*.…?–—-]*+|\W*+(none|empty|add .{1,60} here)\W*+",
    re.IGNORECASE,
)
# A template's hints are in brackets and italics, or in italics under the file's title.
_HINT = re.compile(r"(?<![\w*])([_*])\([^()]*\)\1")
_ITALIC = re.compile(r"([_*])([^_*]+)\1")
_LABELLED = re.compile(r"\*\*[^*]{1,60}(:\*\*|\*\*:)")
_ID_COMMENT = re.compile(r"<!-- bide:([0-9a-f]{32}) -->")
# While the Markdown is parsed, an id travels with its note behind a noncharacter.
_CARRIED_ID = re.compile("\ufdd0([0-9a-f]{32})")


def id_comment(note_id: str) -> str:
    """Follows an exported note, so that an import can tell that it has been forgotten since."""
    return f"<!-- bide:{note_id} -->"


def read_markdown(name: str, lines: Iterable[str], spool: Spool) -> Findings:
    """A note is dated by a date in brackets before it, or else in a heading above it, or else in `name`."""
    outline = _Outline(name, spool)
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    # Indentation in notes is seldom meant as code, and "&" is meant as it stands.
    parser.disable(["code", "entity"])
    carrying = (_ID_COMMENT.sub("\ufdd0\\1", line) for line in lines)
    for piece in _pieces(name, _without_comments(_without_front_matter(carrying))):
        blocks = SyntaxTreeNode(parser.parse(piece.replace("\0", ""))).children
        for block in blocks:
            outline.read(block, (), by_line=len(blocks) == 1 and not outline.headings and "§" not in piece)
    return outline.found


def _without_front_matter(lines: Iterator[str]) -> Iterator[str]:
    held: list[str] = []
    for line in lines:
        held.append(line)
        if held[0].strip() != "---" or len(held) > 100 or (len(held) == 2 and not re.match(r"[\w-]+:", line)):
            break
        if len(held) > 1 and line.strip() == "---":
            held = []
            break
    yield from held
    yield from lines


def _without_comments(lines: Iterator[str]) -> Iterator[str]:
    """A comment that is never closed is taken for text, so that it does not swallow the rest of the file."""
    hidden: list[str] = []
    for line in lines:
        if not hidden and "<!--" not in line:
            yield line
            continue
        kept: list[str] = []
        start = 0
        while True:
            if hidden:
                if (end := line.find("-->", start)) < 0:
                    hidden.append(line[start:])
                    break
                hidden, start = [], end + 3
            opening = next((mark for mark in _COMMENT.finditer(line, start) if mark[0] == "<!--"), None)
            kept.append(line[start : opening.start() if opening else None])
            if opening is None:
                break
            hidden, start = ["<!--"], opening.end()
        if "".join(kept).strip() or not (start or hidden):
            yield "".join(kept).rstrip("\n") + "\n"
        if len(hidden) > 1000:
            yield from hidden[1:]
            hidden = []
    yield from hidden[1:]


def _pieces(name: str, lines: Iterable[str]) -> Iterator[str]:
    """Runs of whole blocks, small enough to parse at once."""
    held: list[str] = []
    size, fenced = 0, False
    for line in lines:
        if line == "\n" and held[-1:] == ["\n"] and not fenced:
            continue
        starts_block = not fenced and line[:1].strip() and (line[0] in "-*+#" or held[-1:] == ["\n"])
        if size > _PIECE_CHARS * (1 if starts_block else 8):
            yield "".join(held)
            held, size = [], 0
        if len(line) > limits.MESSAGE_CHARS:
            raise TooLarge(
                f"{name!r} has a line of more than {limits.MESSAGE_CHARS:,} characters.",
                "Put each note on a line of its own.",
            )
        fenced ^= _FENCE.match(line) is not None
        parted = "\n§\n\n" if line.strip() == "§" else _BULLET.sub(r"\1- ", line.replace("\xa0", " "))
        held.append(parted if parted.strip() else "\n")
        size += len(line)
    yield "".join(held)


class _Outline:
    """Follows the headings, which give the notes under them a subject and perhaps a date."""

    def __init__(self, name: str, spool: Spool) -> None:
        self.found = Findings(formats={"markdown"})
        self.headings: dict[int, tuple[str, datetime | None]] = {}
        self._spool = spool
        self._file_date = self._date(name)
        self._under_title = False

    def read(self, block: SyntaxTreeNode, parents: tuple[str, ...], *, by_line: bool = False) -> None:
        under_title, self._under_title = self._under_title, False
        if block.type == "heading":
            self._heading(int(block.tag[1]), _plain(block.children[0]))
        elif block.type == "paragraph":
            self._paragraph(block.children[0], parents, by_line, under_title)
        elif block.type == "list_item":
            self._item(block, parents)
        elif block.type == "fence":
            self._note(block.content, parents)
        elif block.type == "table":
            self._table(block, parents)
        else:
            for child in block.children:
                self.read(child, parents)

    def _heading(self, level: int, text: str) -> None:
        subject = _DATE.sub("", text).replace("()", "").strip(" :–—-")
        self._under_title = level == 1 and _TITLE.fullmatch(subject) is not None
        self.headings = {above: heading for above, heading in self.headings.items() if above < level}
        self.headings[level] = ("" if _TITLE.fullmatch(subject) else subject, self._date(text))

    def _paragraph(self, inline: SyntaxTreeNode, parents: tuple[str, ...], by_line: bool, hint: bool) -> None:
        source = inline.content
        lines = _plain(inline).split("\n")
        if source == "§":
            return
        if hint and _ITALIC.fullmatch(source):
            self.found.skipped["placeholder"] += 1
        elif re.fullmatch(r"\*\*[^*\n]{1,60}\*\*:?", source):
            self._heading(7, lines[0])
        elif all(map(_LABELLED.match, source.split("\n"))) or (
            by_line and not any(line[:1].islower() for line in lines)
        ):
            for line in lines:
                self._note(line, parents)
        else:
            self._note(" ".join(lines), parents)

    def _item(self, item: SyntaxTreeNode, parents: tuple[str, ...]) -> None:
        own = list(takewhile(lambda block: block.type == "paragraph", item.children))
        text = " ".join(_plain(block.children[0]) for block in own).replace("\n", " ")
        source = own[0].children[0].content if own else ""
        nested = item.children[len(own) :]
        unstruck = _CARRIED_ID.sub("", text).strip()
        if re.match(r"(\[[ xX]\] )?~~", source) and re.fullmatch(r"(\[.\])?\W*(\(.*\))?", unstruck):
            self.found.skipped["struck-out item"] += 1
            return
        if not (nested and (text.endswith(":") or source == f"**{text}**")):
            self._note(text, parents)
        for block in nested:
            self.read(block, (*parents, text.rstrip(":.")) if text else parents)

    def _table(self, table: SyntaxTreeNode, parents: tuple[str, ...]) -> None:
        rows = [row for part in table.children for row in part.children]
        names, *values = ([_plain(cell.children[0]) for cell in row.children] for row in rows)
        for cells in values:
            pairs = zip(names, cells, strict=False)
            self._note(
                "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell), parents
            )

    def _note(self, text: str, parents: tuple[str, ...]) -> None:
        source_id = "".join(_CARRIED_ID.findall(text)[:1])
        text = clean(_CARRIED_ID.sub("", text))
        dates = [self._file_date, *(date for _, date in self.headings.values())]
        if (stamp := _STAMP.match(text)) and (date := self._date(stamp[1])):
            dates.append(date)
            text = text[stamp.end() :]
        task = {"[ ]": "To do: ", "[x]": "Done: "}.get(text[:3].lower(), "")
        text = text[3:].lstrip() if task else text
        if len(text) < 200 and _PLACEHOLDER.fullmatch(text):
            self.found.skipped["placeholder"] += 1
            return
        above = (*(name for name, _ in self.headings.values()), *parents)
        subjects = [_CARRIED_ID.sub("", name).rstrip() for name in above if name]
        subject = " / ".join(
            textwrap.shorten(name[:999], _SUBJECT_CHARS, placeholder="…") for name in subjects[-2:]
        )
        at = next(filter(None, reversed(dates)), None)
        room = limits.NOTE_CHARS - 3 * _SUBJECT_CHARS
        for part in [text] if len(text) <= room else textwrap.wrap(text, room // 4):
            content = f"{subject}: {task}{part}" if subject else task + part
            try:
                entry = Entry(format="markdown", content=content, source_id=source_id, created_at=at)
                self.found.entries.append(self._spool.keep(entry))
            except Skipped as cause:
                self.found.skipped[str(cause)] += 1

    def _date(self, text: str) -> datetime | None:
        """Noon, so that the day is the same in UTC for nearly every zone."""
        days = _DATE.findall(text)
        start = read_time(days[-1], self._spool.zone) if days else None
        if start is None or start > self._spool.now:
            return None
        return min(read_time(f"{days[-1]}T12:00", self._spool.zone) or start, self._spool.now)


def _plain(inline: SyntaxTreeNode) -> str:
    """The words without their formatting. Marks that may be part of a value, as in 2*3*4, stay."""
    parts: list[str] = []
    links: list[str] = []
    struck = 0
    tokens: list[Token] = (inline.token and inline.token.children) or []
    for token in tokens:
        struck += {"s_open": 1, "s_close": -1}.get(token.type, 0)
        if token.type == "link_open":
            links.append("" if token.markup == "autolink" else f" ({token.attrGet('href')})")
        elif token.type == "link_close":
            address = links.pop()
            parts.append("" if struck else address)
        elif struck or token.markup in ("**", "~~"):
            continue
        elif token.type.endswith("break"):
            parts.append("\n")
        else:
            parts.append(token.markup if token.nesting else token.content)
    text = "".join(parts)
    if any(token.type == "em_open" for token in tokens):
        text = _HINT.sub("", text).strip()
        text = italic[2] if (italic := _ITALIC.fullmatch(text)) else text
    return re.sub(r"[ \t]+", " ", text).strip()
