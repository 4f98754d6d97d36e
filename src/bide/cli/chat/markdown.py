"""A reply's Markdown, with layout and emphasis but nothing that points elsewhere."""

from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, JustifyMethod
from rich.markdown import Heading, Markdown, MarkdownElement
from rich.segment import Segment

from bide.cli.terminal import inert

# Links, images and HTML stay as they were written. An entity could spell a bidi character, and without
# the newline rule a poem or an address keeps its lines.
_AS_WRITTEN = ("link", "image", "autolink", "reference", "entity", "html_block", "html_inline", "newline")


class _Heading(Heading):
    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _Reply(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {**Markdown.elements, "heading_open": _Heading}


def drawn(console: Console, text: str) -> list[list[Segment]]:
    """Lines for the console's width, without the blank ones that Rich puts round lists, code and tables."""
    markdown = _Reply("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = _parser().parse(inert(text))
    lines = console.render_lines(markdown, pad=False)
    filled = [number for number, line in enumerate(lines) if any(part.text.strip() for part in line)]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def settled_length(text: str) -> int:
    """How much of an unfinished reply is whole blocks, which no later text can change."""
    lines = text.split("\n")[:-1]
    # The parser would count a carriage return as a line's end.
    tokens = _parser().parse("\n".join(lines).replace("\r", " "))
    starts = [token.map[0] for token in tokens if token.level == 0 and token.map]
    return sum(len(line) + 1 for line in lines[: starts[-1]]) if len(starts) > 1 else 0


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 40})
    return parser.enable(["table", "strikethrough"]).disable(_AS_WRITTEN)
