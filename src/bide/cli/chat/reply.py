"""A reply as it streams onto a terminal, in Markdown with nothing that points elsewhere."""

import sys
import termios
import threading
import tty
from collections.abc import Generator
from contextlib import contextmanager
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.live import Live
from rich.markdown import Heading, Markdown, MarkdownElement
from rich.segment import Segment, SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from bide import shapes
from bide.cli.chat.exchange import Draft, Exchange, failure, masked_notice
from bide.cli.connection import Connection
from bide.cli.terminal import Meter, inert, one_line, shorten, tell
from bide.client import Event

_FRAME_SECONDS = 1 / 15


def stream_reply(connection: Connection, draft: Draft) -> shapes.MessageResult | None:
    """Ctrl-C stops the reply. None if that came before the message was taken."""
    view = _View(Console(highlight=False))
    exchange = Exchange(connection, view.watch)
    result = None
    connection.client()
    with _typing_unseen():
        try:
            view.start()
            result = exchange.send(draft)
        except KeyboardInterrupt:
            result = exchange.stop()
        finally:
            view.finish(result["reply"] if result else "")
    if result is None or result["status"] == "stopped":
        tell("(stopped)", "dim")
    elif error := failure(result):
        raise error
    return result


class _View:
    """Whole blocks are printed for good, and only the last is redrawn, so a long reply scrolls as usual."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._settled = ""
        self._pending = ""
        self._spinner = Spinner("dots", style="cyan")
        self._live: Live | None = None
        self._meter = Meter()
        # Live's own thread can redraw in the middle of a print, which then erases the wrong lines.
        self._drawing = threading.RLock()
        self._finished = threading.Event()

    def start(self) -> None:
        self._show()
        threading.Thread(target=self._animate, daemon=True).start()

    def watch(self, event: Event) -> None:
        data = event.data
        with self._drawing:
            if event.type == "progress":
                self._hide()
                self._meter.watch(event)
            elif event.type == "token":
                self._show()
                self._pending += data["text"]
                if "\n" in data["text"]:
                    self._settle(settled_length(self._pending))
            elif event.type == "reset":
                self._become(data["text"])
            elif event.type == "tool":
                self._show()
                self._settle(len(self._pending))
                call = " ".join([data["name"], *(str(value) for value in data["args"].values())])
                self._console.print(Text(shorten(f"· {call}", self._console.width), "dim"))
            elif event.type == "accepted" and data["masked"]:
                self._console.print(Text(one_line(masked_notice(data["masked"])), "yellow"))

    def finish(self, reply: str) -> None:
        self._finished.set()
        with self._drawing:
            self._meter.clear()
            self._hide()
            if reply:
                self._become(reply)
            self._settle(len(self._pending))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if lines := self._lines(self._pending):
            yield SegmentLines(lines[-max(console.height - 2, 1) :], new_lines=True)
        else:
            yield self._spinner

    def _animate(self) -> None:
        while not self._finished.wait(_FRAME_SECONDS):
            with self._drawing:
                if self._live:
                    self._live.refresh()

    def _show(self) -> None:
        self._meter.clear()
        if self._live is None:
            self._live = Live(self, console=self._console, transient=True, auto_refresh=False)
            self._live.start()

    def _hide(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _become(self, text: str) -> None:
        text, settled = text.lstrip(), self._settled.strip()
        if not text.startswith(settled):
            self._settled = settled = ""
            self._console.print(Text("(starting over)", "dim"))
        self._settled, self._pending = settled, text[len(settled) :]

    def _settle(self, length: int) -> None:
        block, self._pending = self._pending[:length], self._pending[length:]
        if lines := self._lines(block):
            self._console.print(SegmentLines(lines, new_lines=True))
        self._settled += block

    def _lines(self, block: str) -> list[list[Segment]]:
        lines = drawn(self._console, block)
        return [[], *lines] if lines and self._settled.strip() else lines


@contextmanager
def _typing_unseen() -> Generator[None]:
    """What is typed during a reply waits for the next prompt, instead of landing in the reply's text."""
    if not sys.stdin.isatty():
        yield
        return
    before = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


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
