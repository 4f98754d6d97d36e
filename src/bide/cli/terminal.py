"""Writing lines and progress to a terminal or a pipe. All of it is made inert first, and styled after."""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Self, TextIO

from rich.cells import cell_len, chop_cells
from rich.filesize import decimal

from bide.client import Event
from bide.errors import BideError, Unavailable

if TYPE_CHECKING:
    from rich.live import Live

Style = Literal["", "bold", "dim", "red", "green", "yellow", "cyan"]
Cell = str | tuple[str, Style]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u206f\ud800-\udfff]")
# Ordinary in Arabic and Hebrew, so they are dropped rather than spelled out.
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f]")
_WIDEST_KEY = 26
_NARROWEST_TEXT = 32
_SECONDS_BETWEEN_LINES = 10


def inert(text: str) -> str:
    """The text with its control and bidi characters spelled out. Tabs and line ends stay."""
    if text.isprintable():
        return text
    text = _DIRECTION_MARKS.sub("", text.replace("\r\n", "\n"))
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Inert, and unable to pass for a further row of a listing."""
    return " ".join(inert(text).split())


def shorten(text: str, width: int) -> str:
    text = one_line(text)
    return text if cell_len(text) <= width else chop_cells(text, max(width - 1, 2))[0].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(moment: str, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromisoformat(moment).astimezone().strftime(pattern)


class Page:
    """Lines for one stream. On a terminal they are styled and wrapped; elsewhere a row is one line."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stdout
        self._after_text = False
        terminal = self._stream.isatty()
        self._styled = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.width = max(shutil.get_terminal_size().columns, 20) if terminal else sys.maxsize

    def text(self, text: str = "", style: Style = "", *, indent: int = 0) -> None:
        pieces = (piece for line in inert(text).split("\n") for piece in _wrapped(line, self.width - indent))
        self._write([" " * indent + self._paint(piece, style) for piece in pieces])

    def heading(self, title: str, remark: str = "") -> None:
        gap = [""] if self._after_text else []
        self._write(gap + self._flow([(one_line(title), "bold"), (one_line(remark), "dim")], "", 0))

    def offer(self, words: str, command: str) -> None:
        """A command to copy, so it is never broken over lines."""
        command = one_line(command)
        if cell_len(f"{words} {command}") > self.width:
            self.text(words)
            words = ""
        self._write([f"{words} {self._paint(command, 'cyan')}".lstrip()])

    def rows(self, rows: Iterable[Sequence[Cell]], *, indent: int = 0, label_width: int = 0) -> None:
        """Each row is a label and the cells that flow beside it, or under it where there is no room."""
        table = [[_cleaned(cell) for cell in row] for row in rows]
        column = label_width or width_of_labels(row[0][0] for row in table)
        margin = indent + column + 2
        narrow = column > 13 and self.width - margin < _NARROWEST_TEXT
        lines: list[str] = []
        for (label, style), *cells in table:
            size = cell_len(label)
            lead = " " * indent + self._paint(label, style) + " " * (max(column - size, 0) + 2)
            if self.width == sys.maxsize:
                lines.append((lead + "  ".join([text for text, _ in cells if text])).rstrip())
                continue
            # A short value, such as a setting's, stays beside its label even where the text is narrow.
            short = not indent and len(cells) == 1 and margin + cell_len(cells[0][0]) <= self.width
            if size <= column and (short or not narrow):
                lines += self._flow(cells, lead, margin)
            else:
                under = indent + 2 if narrow else margin
                lines += self._flow([(label, style)], " " * indent, indent)
                lines += self._flow(cells, " " * under, under)
        self._write(lines)

    def facts(self, facts: Mapping[str, Cell | None], style: Style = "dim", *, indent: int = 0) -> None:
        """A row for each fact that has a value, with its label in this style."""
        self.rows((((label, style), value) for label, value in facts.items() if value), indent=indent)

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.text(warning, "yellow")

    def _write(self, lines: list[str]) -> None:
        if lines:
            self._after_text = bool(lines[-1])
            print("\n".join(lines), file=self._stream, flush=True)

    def _flow(self, cells: Sequence[tuple[str, Style]], lead: str, margin: int) -> list[str]:
        room = self.width - margin
        lines: list[list[str]] = [[]]
        used = 0
        for text, style in cells:
            if not text:
                continue
            for number, piece in enumerate(_wrapped(text, room)):
                size = cell_len(piece)
                if lines[-1] and (number or used + size > room):
                    lines.append([])
                    used = 0
                lines[-1].append(self._paint(piece, style))
                used += size + 2
        first, *rest = ("  ".join(line) for line in lines)
        return [(lead + first).rstrip(), *(" " * margin + line for line in rest)]

    def _paint(self, text: str, style: Style) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self._styled and style and text else text


def width_of_labels(labels: Iterable[str]) -> int:
    """A column that holds all but the longest."""
    return max((size for size in map(cell_len, labels) if size <= _WIDEST_KEY), default=_WIDEST_KEY)


def tell(text: str = "", style: Style = "") -> None:
    Page().text(text, style)


def remark(text: str = "", style: Style = "dim") -> None:
    """For what is beside a command's result, and so stays out of a pipe."""
    Page(sys.stderr).text(text, style)


def complain(error: BideError) -> None:
    remark(f"Error: {error}", "red")


def print_json(value: object, *, indent: int | None = 2) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    for pattern in (_ACTIVE, _DIRECTION_MARKS):
        text = pattern.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    print(text, flush=True)


def _cleaned(cell: Cell) -> tuple[str, Style]:
    return (one_line(cell), "") if isinstance(cell, str) else (one_line(cell[0]), cell[1])


def _wrapped(text: str, room: int) -> list[str]:
    if cell_len(text) <= room:
        return [text]
    lines: list[str] = []
    used = room
    for word in text.expandtabs(4).split(" "):
        size = cell_len(word)
        if used + 1 + size <= room:
            lines[-1] += f" {word}"
            used += 1 + size
        else:
            lines += chop_cells(word, room) if size > room else [word]
            used = cell_len(lines[-1])
    return lines


class Meter:
    """Shows long work on standard error: a bar or a spinner on a terminal, and elsewhere a few lines."""

    def __init__(self) -> None:
        self._live: Live | None = None
        self._label: str | None = None
        self._began = (0.0, 0)
        self._printed = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        if self._live:
            self._live.stop()
        self._live = self._label = None

    def update(
        self, label: str, done: int | None = None, total: int | None = None, *, in_bytes: bool = True
    ) -> None:
        now, done = time.monotonic(), done or 0
        fresh = label != self._label
        if fresh:
            self._label, self._began = label, (now, done)
        figures = self._figures(done, total, now, in_bytes) if total else ""
        if sys.stderr.isatty():
            self._draw(one_line(label), done, total, figures)
        elif fresh or now - self._printed >= _SECONDS_BETWEEN_LINES:
            self._printed = now
            remark(one_line(f"{label}: {figures}" if figures else label))

    def watch(self, event: Event, *, in_bytes: bool = True) -> None:
        if event.type == "progress":
            self.update(
                event.data["label"], event.data.get("done"), event.data.get("total"), in_bytes=in_bytes
            )

    def follow(self, events: Iterable[Event], *, in_bytes: bool = True) -> dict[str, Any]:
        """Shows the `progress` events, and returns what `done` carries."""
        for event in events:
            if event.type == "done":
                return event.data
            self.watch(event, in_bytes=in_bytes)
        raise Unavailable("The daemon stopped before the work was done.", "Run this again.")

    def _figures(self, done: int, total: int, now: float, in_bytes: bool) -> str:
        if not in_bytes:
            return f"{done / total:.0%}"
        since, had = self._began
        speed = (
            f", {decimal(int((done - had) / (now - since)))}/s" if now - since > 0.5 and done > had else ""
        )
        return f"{decimal(done)} of {decimal(total)}{speed}"

    def _draw(self, label: str, done: int, total: int | None, figures: str) -> None:
        from rich.console import Console, Group
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.spinner import Spinner
        from rich.table import Table
        from rich.text import Text

        if self._live is None:
            self._live = Live(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._live.start()
        if total:
            row = Table.grid(padding=(0, 1))
            width = max(min(self._live.console.width - 33, 40), 5)
            row.add_row(ProgressBar(total, done, width=width), Text(figures, "dim"))
            self._live.update(Group(Text(label), row))
        else:
            spinner = Spinner("dots", Text(label), style="cyan")
            spinner.start_time = 0
            self._live.update(spinner)
