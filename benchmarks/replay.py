"""What the benchmarks share: replaying turns in their own time, and printing figures beside their targets."""

import argparse
import gzip
import math
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bide.memory import Context, Memory, MemorySettings, Note

# The measure has its own words and tokens, so that a change to the product's cannot move a figure.
_COMMON = """
    a about after am an and any are as at be been before being both but by can could d did do does done
    during for from had has have having he her here him his how i if in into is it its just ll m may me might
    my no not of on or our out over re s she should so some t than that the their them there these they this
    those to too up us ve very was we were what when where which who whom whose why will with would you your
"""
_IGNORED = frozenset(_COMMON.split())

START = datetime(2026, 3, 2, 10, tzinfo=UTC)

Targets = Mapping[str, tuple[float, float]]
"""The lowest and the highest value that each figure may take."""


def tokens(text: str) -> int:
    return math.ceil(len(text) / 4)


def stems(text: object) -> set[str]:
    """The first five letters of each word that is not a common one."""
    return {word[:5] for word in re.findall(r"[^\W_]+", str(text).lower()) if word not in _IGNORED}


def utc(text: str, form: str) -> datetime:
    return datetime.strptime(text, form).replace(tzinfo=UTC)


def unpacked(path: Path) -> str:
    return gzip.decompress(path.read_bytes()).decode()


class Replay:
    """A memory on a clock that follows the turns. It settles whenever the date changes."""

    def __init__(self, **settings):
        self.now = datetime(2000, 1, 1, tzinfo=UTC)
        self.fed = 0
        self.memory = Memory(settings=MemorySettings(**settings), clock=lambda: self.now)

    def say(self, turn_id: str, text: str, at: datetime, role="user", speaker: str | None = None) -> None:
        if at.date() > self.now.date():
            self.memory.settle()
        self.now = max(self.now, at)
        self.fed += tokens(text)
        self.memory.observe(text, id=turn_id, at=at, role=role, speaker=speaker)

    def tell(self, texts: Iterable[str], gap: timedelta = timedelta(minutes=10)) -> None:
        """The owner's messages, as u0, u1 and so on. Two more and two days move them out of the window."""
        for n, text in enumerate([*texts, "ok", "thanks"]):
            self.say(f"u{n}", text, START + n * gap)
            self.say(f"a{n}", "I see.", START + n * gap + timedelta(seconds=5), "assistant")
        self.wait(2)

    def wait(self, days: float) -> None:
        self.now += timedelta(days=days)
        self.memory.settle()

    def finish(self) -> float:
        """Lets two days pass, and gives the size."""
        self.wait(2)
        return self.size()

    def size(self) -> float:
        """The tokens of the live notes, as a percentage of the tokens fed."""
        return 100 * sum(tokens(note.content) for note in self.memory.notes()) / self.fed

    def stored(self) -> list[Note]:
        return [*self.memory.notes(), *self.memory.notes("faded")]

    def retired(self) -> list[Note]:
        """The facts in the bin that were replaced or withdrawn."""
        facts = (note for note in self.memory.notes("faded") if not note.gist)
        return [note for note in facts if re.search("replac|withdr", note.reason or "", re.IGNORECASE)]

    def recall(self, query: str, budget: int, exclude: Collection[str] = ()):
        return _checked(self.memory.recall(query, budget=budget, exclude=exclude), query, budget)

    def given(self, message: str, budget: int = 2000):
        """The items that a presence is given with the message."""
        return _checked(self.memory.context(message, budget=budget), message, budget)


def _checked(context: Context, query: str, budget: int):
    """The items, once they are known to stand in a context that keeps to the budget."""
    if tokens(context.text) > budget:
        raise AssertionError(f"The context for {query!r} is over its budget.")
    if any(item.text not in context.text for item in context.items):
        raise AssertionError(f"The context for {query!r} lacks one of its items.")
    return context.items


def arguments(description: str | None) -> argparse.ArgumentParser:
    """A parser that takes the data folder, as `data`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER", help="the folder of labelled data sets")
    return parser


def add_limit(parser: argparse.ArgumentParser, things: str, default: int | None = None):
    """Adds `limit`, with which a benchmark is tried on a slice of its data."""
    parser.add_argument("--limit", type=int, default=default, metavar="N", help=f"only the first N {things}")
    return parser


def report(title: str, figures: Mapping[str, float], targets: Targets | None = None) -> bool:
    """Prints the figures, each beside its target if it has one. True when every target is met."""
    targets = targets or {}
    missed = {name for name, (low, high) in targets.items() if not low <= figures[name] <= high}
    print(title)
    for name, value in figures.items():
        line = f"  {name:<44}{round(value, 2):>10,}"
        if name in targets:
            line += f"   target {_span(*targets[name])}: {'MISSED' if name in missed else 'met'}"
        print(line, flush=True)
    return not missed


def _span(low: float, high: float) -> str:
    return f"{high:g} or less" if low <= 0 else f"{low:g} or more" if high >= 100 else f"{low:g} to {high:g}"
