"""Hits as text for a prompt, within a budget.

    Newest first.
    [2025-03-11 Tue]
    Owner: I moved to Berlin.
    Assistant: Register your address within two weeks.

Every line of a note starts with who said it, and a note never has a second line, so its words cannot pass for
a date or for someone else's.
"""

import copy
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bide.memory.notes import FROM_OUTSIDE, GUEST, OUTSIDE, OWNER, Tier
from bide.memory.recall.index import Entry, search_terms
from bide.memory.recall.ranking import FOLLOWS, Hit, Ranking
from bide.text.sentences import sentences
from bide.tokens import count_tokens

_ORDER = "Newest first.\n"
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_LABELS = ("owner", "assistant", "another assistant")
_SHORTEST_EXCERPT = 12
_NEVER_CUT_UNDER = 120
_MOST_MISSES = 12
# Line breaks of every kind, terminal controls, and the marks that reverse the direction of writing.
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_NOT_IN_A_NAME = re.compile(r"[^\w .'’@/-]+")

_GAP = " … "


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    id: str
    text: str
    """As it stands in the context's text: on one line, and only its relevant sentences if it was too long."""
    key: str | None
    """None for a turn."""
    tier: Tier
    at: datetime
    sources: list[str]
    reason: str
    score: float = 0.0
    """From 0 to 1, how clearly it matches. It is never less than that of an item after it."""
    metadata: Mapping[str, Any] = field(default_factory=dict[str, Any])


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    text: str
    """Ready for a prompt. Empty when nothing is relevant."""
    tokens: int
    items: list[Item]
    """The best match first."""


@dataclass(slots=True)
class _Line:
    heading: str
    label: str
    order: tuple[float, int]
    parts: list[tuple[bool, str]]
    """Facts come before the rest of their turn."""


class _Place(NamedTuple):
    key: tuple[object, ...]
    line: _Line
    framing: str
    """What the page gains beside the text itself."""


class _Page:
    """Counts in quarters of a token, so that the pieces add up to exactly what the whole text costs."""

    def __init__(self, budget: int, zone: tzinfo) -> None:
        self.given: list[tuple[Hit, str]] = []
        """Each with its text as it stands on the page."""
        self._left = 4 * budget
        self._zone = zone
        self._lines: dict[tuple[object, ...], _Line] = {}
        self._headings: set[str] = set()
        self._ids: set[str] = set()
        self._shown: set[tuple[str, str, str]] = set()

    def room(self, place: _Place) -> int:
        """The tokens that are left for a text there."""
        return (self._left - _quarters(place.framing)) // 4

    def cost(self, entries: Iterable[Entry]) -> int:
        """The most tokens that it would take to add those that are not here yet."""
        new = [entry for entry in entries if entry.id not in self._ids]
        return sum(count_tokens(f"{_ORDER}{self._heading(e)}{_label(e)}: {_one_line(e.text)}\n") for e in new)

    def add(self, place: _Place, hit: Hit, text: str) -> None:
        (key, line, framing), entry = place, hit.entry
        is_here = entry.id in self._ids or (line.heading, line.label, text) in self._shown
        self._ids.add(entry.id)
        if is_here:
            return
        self._shown.add((line.heading, line.label, text))
        self._left -= _quarters(framing + text)
        self._lines[key] = line
        self._headings.add(line.heading)
        line.parts.append((entry.kind != "fact", text))
        self.given.append((hit, text))

    def text(self) -> str:
        pieces, heading = [_ORDER * (len(self._lines) > 1)], ""
        for line in sorted(self._lines.values(), key=lambda line: line.order, reverse=True):
            if line.heading != heading:
                pieces.append(heading := line.heading)
            texts = [text for _, text in sorted(line.parts, key=lambda part: part[0])]
            pieces.append(f"{line.label}: {' '.join(texts)}\n")
        return "".join(pieces).rstrip("\n")

    def place(self, entry: Entry) -> _Place:
        """The notes of one turn share a line."""
        heading, label = self._heading(entry), _label(entry)
        key = (heading, label, entry.id if entry.position is None else entry.position)
        if key in self._lines:
            return _Place(key, self._lines[key], " ")
        framing = (
            _ORDER * (len(self._lines) == 1) + heading * (heading not in self._headings) + f"{label}: \n"
        )
        return _Place(key, _Line(heading, label, (entry.at.timestamp(), entry.position or 0), []), framing)

    def _heading(self, entry: Entry) -> str:
        return _day_heading(entry.at.astimezone(self._zone).date())


@lru_cache(maxsize=1024)
def _day_heading(day: date) -> str:
    return f"[{day.isoformat()} {_WEEKDAYS[day.weekday()]}]\n"


def pack(ranking: Ranking, budget: int, zone: tzinfo) -> Context:
    """Takes hits in their order for as long as they fit. One long hit may take at most half of the room."""
    page, misses = _Page(budget, zone), 0
    longest = budget if len(ranking.hits) == 1 else max(budget // 2, _NEVER_CUT_UNDER)
    for hit, whole in _without_repeats(ranking.hits):
        place, sequels = page.place(hit.entry), ranking.sequels.get(hit.entry.id, ())
        text, room = _one_line(whole), min(page.room(place) - (page.cost(sequels) if sequels else 0), longest)
        if (size := count_tokens(text)) > room:
            worth_cutting = not page.given or (size > _NEVER_CUT_UNDER and not hit.beside_match)
            can_cut = worth_cutting and room >= (_SHORTEST_EXCERPT if page.given else 3)
            text = _one_line(excerpt(whole, ranking.rarity, room)) if can_cut else ""
        if text:
            page.add(place, hit, text)
            for later in sequels:
                page.add(
                    page.place(later), Hit(later, evidence=hit.evidence, cause=FOLLOWS), _one_line(later.text)
                )
        elif (misses := misses + 1) == _MOST_MISSES:
            break
    text = page.text()
    return Context(text=text, tokens=count_tokens(text), items=_items(page.given))


def _items(given: list[tuple[Hit, str]]) -> list[Item]:
    """The order weighs more than the match. Raising the earlier scores lets a threshold cut only the end."""
    scores = np.maximum.accumulate([hit.evidence for hit, _ in reversed(given)]).clip(0, 1).round(3)
    return [
        Item(
            id=hit.entry.id,
            text=text,
            key=hit.entry.key,
            tier=hit.entry.tier,
            at=hit.entry.at,
            sources=list(hit.entry.sources),
            reason=_reason(hit),
            score=score,
            metadata=copy.deepcopy(hit.entry.metadata) if hit.entry.metadata else {},
        )
        for (hit, text), score in zip(given, scores[::-1].tolist(), strict=True)
    ]


def _without_repeats(hits: list[Hit]) -> list[tuple[Hit, str]]:
    """A turn and the facts taken from it are in memory together for a while. The facts go in its place."""
    facts: dict[str, list[Hit]] = {}
    for hit in hits:
        if hit.entry.kind == "fact":
            for source in hit.entry.sources:
                facts.setdefault(source, []).append(hit)
    texts: dict[str, tuple[Hit, str]] = {}
    for hit in hits:
        text = hit.entry.text
        if hit.entry.kind == "turn" and (
            taken := [f for turn in hit.entry.sources for f in facts.get(turn, ())]
        ):
            for fact in taken:
                texts.setdefault(fact.entry.id, (fact, fact.entry.text))
            held = set(search_terms(" ".join(fact.entry.text for fact in taken)))
            text = "\n".join(s for s in sentences(text) if not held.issuperset(search_terms(s)))
        if text:
            texts.setdefault(hit.entry.id, (hit, text))
    return list(texts.values())


def _one_line(text: str) -> str:
    return (text if text.isprintable() else _BREAKS.sub(" ", text)).strip()


def _quarters(text: str) -> int:
    return len(text) if text.isascii() else count_tokens(text * 4)


def _label(entry: Entry) -> str:
    label = "Someone" if entry.speaker else "Owner"
    if entry.speaker and (name := _name(entry.speaker)):
        label = f"Someone called {name}" if name.casefold() in _LABELS else name
    if entry.role == "assistant" or entry.origin != OWNER:
        source = "Assistant" if entry.role == "assistant" else f"From {_name(entry.origin)}"
        if entry.role == "assistant" and entry.origin.startswith(GUEST):
            source = "Assistant, to a guest"
        elif entry.origin == OUTSIDE:
            source = f"Assistant, {FROM_OUTSIDE}"
        elif entry.role == "assistant" and entry.imported:
            source = "Another assistant"
        label = f"{source} ({label})" if entry.speaker else source
    return f"{label} (faded)" if entry.tier == Tier.FADED else label


def _name(text: str) -> str:
    return _NOT_IN_A_NAME.sub(" ", text[:40]).strip()


def _reason(hit: Hit) -> str:
    causes = (
        f"has the word{'s' * (len(hit.words) > 1)} {', '.join(hit.words[:4])}" if hit.words else "",
        "is close in meaning" * hit.close,
        "was said by the person named" * hit.by_speaker,
        "is from or about the time named" * hit.in_period,
        "was said near a match" * hit.beside_match,
        hit.cause,
    )
    return f"It {' and '.join(filter(None, causes)) or 'is related to the query'}."


def excerpt(text: str, rarity: Mapping[str, float], tokens: int) -> str:
    """The sentences that hold the rarest terms, in their order; the opening ones if none holds any."""
    pieces = [piece for sentence in sentences(text) for piece in _word_runs(sentence, tokens - 1)]
    weights = [sum(rarity.get(term, 0) for term in set(search_terms(piece))) for piece in pieces]
    best = max(weights, default=0)
    wanted = sorted((n for n, weight in enumerate(weights) if weight >= best / 3), key=lambda n: -weights[n])
    # The sentence after a match often finishes its thought.
    chosen: set[int] = set()
    for n in [*wanted, *(n + 1 for n in wanted[:3] if n + 1 < len(pieces))]:
        if n not in chosen:
            if (tokens := tokens - count_tokens(pieces[n]) - 1) < 0:
                break
            chosen.add(n)
    shown = "".join((" " if n - 1 in chosen else _GAP) + pieces[n] for n in sorted(chosen))
    return shown.removeprefix(_GAP)


def _word_runs(sentence: str, tokens: int) -> list[str]:
    """A sentence that is too long in itself falls into runs of whole words."""
    if (size := count_tokens(sentence)) <= tokens:
        return [sentence]
    width = max(1, min(tokens, 60) * len(sentence) // size - 2)
    runs = re.findall(rf"\S.{{0,{width}}}(?=\s|$)|\S{{1,{width}}}", sentence)
    return [f"{run.strip()}…" for run in runs[:-1]] + runs[-1:]
