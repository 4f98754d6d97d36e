"""A reply as it streams onto a terminal."""

import sys
import termios
import tty
from collections.abc import Generator
from contextlib import contextmanager

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.segment import Segment, SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from bide import shapes
from bide.cli.chat.exchange import Exchange, failure, masked_notice
from bide.cli.chat.markdown import rendered, settled_length
from bide.cli.connection import Connection
from bide.cli.progress import Meter
from bide.cli.terminal import one_line, shorten, tell
from bide.client import Event


def stream_reply(connection: Connection, text: str, *, allow_act: bool) -> shapes.MessageResult | None:
    """Ctrl-C stops the reply. None if that came before the message was taken."""
    view = _View(Console(highlight=False))
    exchange = Exchange(connection, view.watch)
    result = None
    connection.client()
    with _typing_unseen():
        try:
            view.show()
            result = exchange.send(text, allow_act=allow_act)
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

    def watch(self, event: Event) -> None:
        data = event.data
        if event.type == "progress":
            self._hide()
            self._meter.update(data["label"], data.get("done"), data.get("total"))
            return
        self.show()
        if event.type == "token":
            self._pending += data["text"]
            if "\n" in data["text"]:
                self._settle(settled_length(self._pending))
        elif event.type == "reset":
            self._become(data["text"])
        elif event.type == "tool":
            self._spinner.update(text=Text(one_line(data["name"]), "dim"))
            call = " ".join([data["name"], *(str(value) for value in data["args"].values())])
            self._console.print(Text(shorten(f"· {call}", self._console.width), "dim"))
        elif event.type == "accepted" and data["masked"]:
            self._console.print(Text(one_line(masked_notice(data["masked"])), "yellow"))

    def show(self) -> None:
        self._meter.clear()
        if self._live is None:
            self._live = Live(self, console=self._console, transient=True, refresh_per_second=15)
            self._live.start()

    def finish(self, reply: str) -> None:
        self._meter.clear()
        self._hide()
        if reply:
            self._become(reply)
        self._settle(len(self._pending))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self._pending.strip():
            yield self._spinner
            return
        gap: list[list[Segment]] = [[]] if self._settled else []
        lines = [*gap, *console.render_lines(rendered(self._pending), options, pad=False)]
        yield SegmentLines(lines[-max(console.height - 2, 1) :], new_lines=True)

    def _hide(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _become(self, text: str) -> None:
        text, self._settled = text.lstrip(), self._settled.lstrip()
        if not text.startswith(self._settled.rstrip()):
            self._settled = ""
            self._console.print(Text("(starting over)", "dim"))
        self._pending = text[len(self._settled) :]

    def _settle(self, length: int) -> None:
        block, self._pending = self._pending[:length], self._pending[length:]
        if block.strip():
            if self._settled:
                self._console.print()
            self._console.print(rendered(block))
            self._settled += block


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
