"""A reply's Markdown, with layout and emphasis but nothing that points elsewhere."""

from markdown_it import MarkdownIt
from rich.markdown import Markdown

from bide.cli.terminal import inert

# Links, images and HTML stay as they were written. An entity could spell a bidi character, and without
# the newline rule a poem or an address keeps its lines.
_AS_WRITTEN = ("link", "image", "autolink", "reference", "entity", "html_block", "html_inline", "newline")


def rendered(text: str) -> Markdown:
    markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = _parser().parse(inert(text))
    return markdown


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
