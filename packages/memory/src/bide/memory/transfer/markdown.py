"""Notes from Markdown and plain text: one for each bullet, paragraph or table row."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from bide.errors import TooLarge
from bide.memory.transfer.cleaning import ENVELOPE, clean, normalised, without_envelopes
from bide.memory.transfer.records import MESSAGE_CHARS, NOTE_CHARS, Entry, Findings, Skipped, Spool
from bide.text.dates import read_time

_PIECE_CHARS = 1 << 15
_SUBJECT_CHARS = 80
_LEAD_IN_CHARS = 400
_BOLD = 7
"""The level of heading that a line in bold counts as."""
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
_COLONS = (":", "\uff1a")
_LISTS = ("bullet_list", "ordered_list", "table")


def read(name: str, lines: Iterable[str], spool: Spool, subject: str = "") -> Findings:
    """A note is dated by a date in brackets before it, or else in a heading above it, or else in `name`."""
    outline = _Outline(name, spool, subject)
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    # Indentation in notes is seldom meant as code, and "&" and "[Pia]: seven" are meant as they stand.
    parser.disable(["code", "entity", "reference"])
    carrying, skipped = (_ID_COMMENT.sub("\ufdd0\\1", line) for line in lines), outline.found.skipped
    text = _without_comments(_without_front_matter(carrying, skipped), skipped)
    outline.read_all(_blocks(parser, name, text, skipped), _Context())
    outline.close_heading()
    return outline.found


def _without_front_matter(lines: Iterator[str], skipped: Counter[str]) -> Iterator[str]:
    held: list[str] = []
    for line in lines:
        held.append(line)
        if held[0].strip() != "---" or len(held) > 100 or (len(held) == 2 and not re.match(r"[\w-]+:", line)):
            break
        if len(held) > 1 and line.strip() == "---":
            held = []
            skipped["front matter"] += 1
            break
    yield from held
    yield from lines


def _without_comments(lines: Iterator[str], skipped: Counter[str]) -> Iterator[str]:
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
                skipped["comment"] += 1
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


def _blocks(
    parser: MarkdownIt, name: str, lines: Iterable[str], skipped: Counter[str]
) -> Iterator[SyntaxTreeNode]:
    for piece in _pieces(name, lines):
        text, envelopes = without_envelopes(piece)
        skipped.update([ENVELOPE] * envelopes)
        yield from SyntaxTreeNode(parser.parse(text)).children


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
        if len(line) > MESSAGE_CHARS:
            raise TooLarge(
                f"{name!r} has a line of more than {MESSAGE_CHARS:,} characters.",
                "Put each note on a line of its own.",
            )
        line = normalised(line)
        fenced ^= _FENCE.match(line) is not None
        parted = "\n§\n\n" if line.strip() == "§" else _BULLET.sub(r"\1- ", line)
        held.append(parted if parted.strip() else "\n")
        size += len(line)
    yield "".join(held)


class _Context(NamedTuple):
    """What a block stands under, apart from headings."""

    parents: tuple[str, ...] = ()
    """The items in which it is nested."""
    lead_in: str = ""
    """The words that introduce its list. Without "Pia must avoid:", "peanuts" says nothing."""


class _Outline:
    """Follows the headings, which give the notes under them a subject and perhaps a date."""

    def __init__(self, name: str, spool: Spool, subject: str) -> None:
        self.found = Findings(formats={"markdown"})
        self._headings: dict[int, tuple[str, datetime | None]] = {}
        self._spool = spool
        self._subject = subject
        self._file_date = self._date(name)
        self._under_title = self._under_label = False
        self._bare_heading = 0
        """The level of the last heading, until something is found under it."""

    def read_all(self, blocks: Iterable[SyntaxTreeNode], outer: _Context) -> None:
        context, remaining = outer, (block for block in blocks if block.type != "hr")
        block = next(remaining, None)
        while block:
            after = next(remaining, None)
            if block.type == "paragraph":
                context = self._paragraph(block, after, context, outer)
            else:
                self._read(block, context)
                # A list goes on where only its bullets change.
                if not (after and after.type in _LISTS and block.type != "heading"):
                    context = outer
                    self._end_label(block)
            block = after

    def close_heading(self, level: int = 1) -> None:
        if self._bare_heading >= level:
            self.found.skipped["heading with nothing under it"] += 1

    def _read(self, block: SyntaxTreeNode, context: _Context) -> None:
        self._under_title = False
        if block.type == "heading":
            self._heading(int(block.tag[1]), _plain(block.children[0]))
        elif block.type == "fence":
            self._note(block.content, context)
        elif block.type == "table":
            self._table(block, context)
        elif block.type in _LISTS:
            self._list(block.children, context)
        else:
            self.read_all(block.children, context)

    def _heading(self, level: int, text: str) -> None:
        self.close_heading(level)
        subject = _DATE.sub("", text).replace("()", "").strip(" :–—-")
        is_title = _TITLE.fullmatch(subject) is not None
        self._under_title, self._bare_heading = level == 1 and is_title, 0 if is_title else level
        self._headings = {above: heading for above, heading in self._headings.items() if above < level}
        self._headings[level] = ("" if is_title else subject, self._date(text))

    def _end_label(self, block: SyntaxTreeNode) -> None:
        """A bold line stands for a heading. With a colon it introduces one list, and nothing after it."""
        if self._under_label and block.type in _LISTS and block.parent and block.parent.is_root:
            self._headings.pop(_BOLD, None)

    def _paragraph(
        self, block: SyntaxTreeNode, after: SyntaxTreeNode | None, context: _Context, outer: _Context
    ) -> _Context:
        """Returns the context of what follows it."""
        under_title, self._under_title = self._under_title, False
        source, lines = block.children[0].content, _plain(block.children[0]).split("\n")
        if under_title and _ITALIC.fullmatch(source):
            self.found.skipped["placeholder"] += 1
        elif re.fullmatch(r"\*\*[^*\n]{1,60}\*\*:?", source):
            self._heading(_BOLD, lines[0])
            self._under_label = lines[0].endswith(_COLONS) and after is not None and after.type in _LISTS
        elif source != "§":
            is_the_file = block.parent and block.parent.is_root and len(block.siblings) == 1
            by_line = is_the_file and not self._headings and not any(line[:1].islower() for line in lines)
            *earlier, last = (
                lines if by_line or all(map(_LABELLED.match, source.split("\n"))) else [" ".join(lines)]
            )
            for line in earlier:
                if by_line and line.endswith(_COLONS):
                    context = outer._replace(lead_in=line)
                else:
                    self._note(line, context)
            leads = _introduces(block, last, after)
            if not (leads and last.endswith(_COLONS) and len(last) <= _LEAD_IN_CHARS):
                self._note(last, context)
                self._count_cuts(block)
            if leads:
                return outer._replace(
                    lead_in=last if len(last) <= _LEAD_IN_CHARS else f"…{last[-_LEAD_IN_CHARS:]}"
                )
        return outer

    def _list(self, items: Sequence[SyntaxTreeNode], context: _Context) -> None:
        """A first item that ends in a colon introduces the rest, unless they are the fields of a form."""
        first, *others = map(_own_text, items)
        is_form = any(colon in text for text in others for colon in _COLONS)
        is_flat = all(block.type == "paragraph" for block in items[0].children)
        if others and is_flat and first.endswith(_COLONS) and not is_form and len(first) <= _SUBJECT_CHARS:
            items, context = items[1:], context._replace(lead_in=f"{context.lead_in} {first}".lstrip())
        for item in items:
            self._item(item, context)

    def _item(self, item: SyntaxTreeNode, context: _Context) -> None:
        own = list(takewhile(lambda block: block.type == "paragraph", item.children))
        text, source = _own_text(item), own[0].children[0].content if own else ""
        nested = item.children[len(own) :]
        unstruck = _CARRIED_ID.sub("", text).strip()
        if re.match(r"(\[[ xX]\] )?~~", source) and re.fullmatch(r"(\[.\])?\W*(\(.*\))?", unstruck):
            self.found.skipped["struck-out item"] += 1
            return
        # A subject is shortened, so a long one must be a note too.
        if not (
            nested and (text.endswith(_COLONS) or source == f"**{text}**") and len(text) <= _SUBJECT_CHARS
        ):
            self._note(text, context)
            self._count_cuts(*own)
        self.read_all(nested, context._replace(parents=(*context.parents, text.rstrip(":.\uff1a"))))

    def _count_cuts(self, *paragraphs: SyntaxTreeNode) -> None:
        for inline in (paragraph.children[0] for paragraph in paragraphs):
            is_cut = _HINT.search(inline.content) or any(node.type == "s" for node in inline.walk())
            if is_cut and not _PLACEHOLDER.fullmatch(_plain(inline)[:200]):
                self.found.skipped["struck-out words or a hint within a note"] += 1

    def _table(self, table: SyntaxTreeNode, context: _Context) -> None:
        rows = [row for part in table.children for row in part.children]
        names, *values = ([_plain(cell.children[0]) for cell in row.children] for row in rows)
        if not values:
            self.found.skipped["placeholder"] += 1
        for cells in values:
            pairs = zip(names, cells, strict=False)
            self._note(
                "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell), context
            )

    def _note(self, text: str, context: _Context) -> None:
        self._bare_heading = 0
        source_id = "".join(_CARRIED_ID.findall(text)[:1])
        text = clean(_CARRIED_ID.sub("", text))
        dates = [self._file_date, *(date for _, date in self._headings.values())]
        if (stamp := _STAMP.match(text)) and (date := self._date(stamp[1])):
            dates.append(date)
            text = text[stamp.end() :]
        task = {"[ ]": "To do: ", "[x]": "Done: "}.get(text[:3].lower(), "")
        text = text[3:].lstrip() if task else text
        if len(text) < 200 and _PLACEHOLDER.fullmatch(text):
            self.found.skipped["placeholder"] += 1
            return
        headings = [name for name, _ in self._headings.values() if name]
        above = [_CARRIED_ID.sub("", name).rstrip() for name in (*headings, *context.parents) if name]
        subjects = [textwrap.shorten(name[:999], _SUBJECT_CHARS, placeholder="…") for name in above]
        whole = list(subjects)
        if context.lead_in:
            lead_in = _CARRIED_ID.sub("", context.lead_in).rstrip(":. \uff1a")
            whole.insert(len(headings), lead_in)
        has_more = whole != subjects[-2:]
        if self._subject and self._subject.casefold() not in map(str.casefold, whole):
            whole.insert(0, self._subject[:_SUBJECT_CHARS])
        at = next(filter(None, reversed(dates)), None)
        room = NOTE_CHARS - max(3 * _SUBJECT_CHARS, len(_under(whole, task)))
        for part in [text] if len(text) <= room else textwrap.wrap(text, room // 4):
            entry = Entry(
                format="markdown",
                content=_under(whole, task + part),
                without_lead_in=_under(subjects[-2:], task + part) if has_more else "",
                source_id=source_id,
                created_at=at,
            )
            try:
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


def _introduces(paragraph: SyntaxTreeNode, text: str, after: SyntaxTreeNode | None) -> bool:
    """A finished statement introduces a list only if no empty line parts them."""
    if after is None or after.type == "heading":
        return False
    if text.endswith(_COLONS):
        # In a form, one empty field follows another.
        return after.type != "paragraph" or not re.search("[:\uff1a§]|^[*]{2}", after.children[0].content)
    adjacent = bool(paragraph.map and after.map and paragraph.map[1] == after.map[0])
    is_open = text[-1:].isalnum() or text.endswith(("?", ")", "…", "...", "—"))
    return after.type in _LISTS and (adjacent or is_open)


def _own_text(item: SyntaxTreeNode) -> str:
    own = takewhile(lambda block: block.type == "paragraph", item.children)
    return " ".join(_plain(block.children[0]) for block in own).replace("\n", " ")


def _under(subjects: Sequence[str], text: str) -> str:
    return f"{subject}: {text}" if (subject := " / ".join(subjects)) else text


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
