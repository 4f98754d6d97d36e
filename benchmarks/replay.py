"""What the benchmarks share: replaying turns in their own time, and printing figures beside their targets."""

import argparse
import math
import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bide.memory import Memory, MemorySettings

# The measure has its own words and tokens, so that a change to the product's cannot move a figure.
_COMMON = """
    a about after am an and any are as at be been before being both but by can could d did do does done
    during for from had has have having he her here him his how i if in into is it its just ll m may me might
    my no not of on or our out over re s she should so some t than that the their them there these they this
    those to too up us ve very was we were what when where which who whom whose why will with would you your
"""
_IGNORED = frozenset(_COMMON.split())

Targets = Mapping[str, tuple[float, float]]
"""The lowest and the highest value that each figure may take."""


def tokens(text: str) -> int:
    return math.ceil(len(text) / 4)


def stems(text: object) -> set[str]:
    """The first five letters of each word that is not a common one."""
    return {word[:5] for word in re.findall(r"[^\W_]+", str(text).lower()) if word not in _IGNORED}


def utc(text: str, form: str) -> datetime:
    return datetime.strptime(text, form).replace(tzinfo=UTC)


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

    def finish(self) -> float:
        """Lets two days pass, and gives the size."""
        self.now += timedelta(days=2)
        self.memory.settle()
        return self.size()

    def size(self) -> float:
        """The tokens of the live notes, as a percentage of the tokens fed."""
        return 100 * sum(tokens(note.content) for note in self.memory.notes()) / self.fed

    def recall(self, query: str, budget: int, exclude: Collection[str] = ()):
        """The items recalled, once they are known to stand in a context that keeps to the budget."""
        context = self.memory.recall(query, budget=budget, exclude=exclude)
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
