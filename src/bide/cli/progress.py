"""Showing long work on standard error."""

import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from rich.filesize import decimal

from bide.cli.terminal import one_line, remark
from bide.client import Event
from bide.errors import Unavailable

if TYPE_CHECKING:
    from rich.live import Live

_SECONDS_BETWEEN_LINES = 10


class Meter:
    """A bar on a terminal, or a spinner while the total is unknown. Elsewhere, a plain line now and then."""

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


def follow(events: Iterable[Event], meter: Meter, *, in_bytes: bool = True) -> dict[str, Any]:
    """Shows the `progress` events, and returns what `done` carries."""
    for event in events:
        if event.type == "progress":
            meter.update(
                event.data["label"], event.data.get("done"), event.data.get("total"), in_bytes=in_bytes
            )
        elif event.type == "done":
            return event.data
    raise Unavailable("The daemon stopped before the work was done.", "Run this again.")
