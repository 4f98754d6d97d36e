"""Writing to a terminal or a pipe. Whatever is written here is made inert first, and styled after."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, TextIO

from rich.cells import cell_len, chop_cells

from bide.errors import BideError

Style = Literal["", "bold", "dim", "red", "green", "yellow", "cyan"]
Cell = str | tuple[str, Style]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u206f\ud800-\udfff]")
# Ordinary in Arabic and Hebrew, so they are dropped rather than spelled out.
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f]")
_WIDEST_KEY = 26
_NARROWEST_TEXT = 32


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
        self._lines: list[str] = []
        terminal = self._stream.isatty()
        self._styled = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.width = max(shutil.get_terminal_size().columns, 20) if terminal else sys.maxsize

    def __enter__(self) -> "Page":
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.write("".join(f"{line}\n" for line in self._lines))
        self._stream.flush()

    def text(self, text: str = "", style: Style = "", *, indent: int = 0) -> None:
        for paragraph in inert(text).split("\n"):
            if cell_len(paragraph) + indent <= self.width and "\t" not in paragraph:
                self._lines.append(" " * indent + self._paint(paragraph, style))
            else:
                self._flow([(paragraph, style)], " " * indent, indent)

    def heading(self, title: str, remark: str = "") -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")
        self._flow([(one_line(title), "bold"), (one_line(remark), "dim")], "", 0)

    def offer(self, words: str, command: str) -> None:
        """A command to copy, so it is never broken over lines."""
        command = one_line(command)
        if cell_len(f"{words} {command}") > self.width:
            self.text(words)
            words = ""
        self._lines.append(f"{words} {self._paint(command, 'cyan')}".lstrip())

    def rows(self, rows: Iterable[Sequence[Cell]], *, indent: int = 0, label_width: int = 0) -> None:
        """Each row is a label and the cells that flow beside it, or under it where there is no room."""
        table = [[_cleaned(cell) for cell in row] for row in rows]
        column = label_width or width_of_labels(row[0][0] for row in table)
        margin = indent + column + 2
        narrow = column > 13 and self.width - margin < _NARROWEST_TEXT
        for (label, style), *cells in table:
            size = cell_len(label)
            lead = " " * indent + self._paint(label, style) + " " * (max(column - size, 0) + 2)
            # A short value, such as a setting's, stays beside its label even then.
            short = not indent and len(cells) == 1 and margin + cell_len(cells[0][0]) <= self.width
            if self.width == sys.maxsize or (size <= column and (short or not narrow)):
                self._flow(cells, lead, margin)
            else:
                self._flow([(label, style)], " " * indent, indent)
                under = indent + 2 if narrow else margin
                self._flow(cells, " " * under, under)

    def _flow(self, cells: Sequence[tuple[str, Style]], lead: str, margin: int) -> None:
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
        self._lines += [(lead + first).rstrip(), *(" " * margin + line for line in rest)]

    def _paint(self, text: str, style: Style) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self._styled and style and text else text


def width_of_labels(labels: Iterable[str]) -> int:
    """A column that holds all but the longest."""
    return max((size for size in map(cell_len, labels) if size <= _WIDEST_KEY), default=_WIDEST_KEY)


def tell(text: str = "", style: Style = "") -> None:
    with Page() as page:
        page.text(text, style)


def remark(text: str = "", style: Style = "dim") -> None:
    """For what is beside a command's result, and so stays out of a pipe."""
    with Page(sys.stderr) as page:
        page.text(text, style)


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
