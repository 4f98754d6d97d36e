"""Hits as text for a prompt, within a budget.

    Newest first.
    [2025-03-11 Tue]
    Owner: I moved to Berlin.
    Assistant: Register your address within two weeks.

Every line of a note starts with who said it, and a note never has a second line, so its words cannot pass for
a date or for someone else's.
"""

import re
from dataclasses import dataclass
from datetime import tzinfo

from bide.memory.notes import OWNER, Tier
from bide.memory.recall.context import Context, Item
from bide.memory.recall.entry import Entry
from bide.memory.recall.excerpts import excerpt
from bide.memory.recall.index import search_terms
from bide.memory.recall.ranking import Hit, Ranking
from bide.memory.words import sentences, stem, words
from bide.tokens import count_tokens

_ORDER = "Newest first.\n"
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_LABELS = ("owner", "assistant")
_SHORTEST_EXCERPT = 12
_NEVER_CUT_UNDER = 120
_MOST_MISSES = 12
# Line breaks of every kind, terminal controls, and the marks that reverse the direction of writing.
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_NOT_IN_A_NAME = re.compile(r"[^\w .'’@/-]+")


@dataclass(slots=True)
class _Line:
    heading: str
    label: str
    order: tuple[float, int]
    parts: list[tuple[bool, str]]
    """Facts come before the rest of their turn."""


class _Page:
    """Counts in quarters of a token, so that the pieces add up to exactly what the whole text costs."""

    def __init__(self, budget: int, zone: tzinfo) -> None:
        self.items: list[Item] = []
        self._left = 4 * budget
        self._zone = zone
        self._lines: dict[tuple[object, ...], _Line] = {}
        self._headings: set[str] = set()
        self._shown: set[tuple[str, str, str]] = set()

    def room(self, entry: Entry) -> int:
        """The tokens that are left for its text."""
        return (self._left - _quarters(self._place(entry)[2])) // 4

    def add(self, entry: Entry, text: str, reason: str) -> None:
        key, line, framing = self._place(entry)
        if (line.heading, line.label, text) in self._shown:
            return
        self._shown.add((line.heading, line.label, text))
        self._left -= _quarters(framing + text)
        self._lines[key] = line
        self._headings.add(line.heading)
        line.parts.append((entry.kind != "fact", text))
        self.items.append(
            Item(
                id=entry.id,
                text=text,
                key=entry.key,
                tier=entry.tier,
                at=entry.at,
                sources=list(entry.sources),
                reason=reason,
            )
        )

    def text(self) -> str:
        pieces, heading = [_ORDER * (len(self._lines) > 1)], ""
        for line in sorted(self._lines.values(), key=lambda line: line.order, reverse=True):
            if line.heading != heading:
                pieces.append(heading := line.heading)
            texts = [text for _, text in sorted(line.parts, key=lambda part: part[0])]
            pieces.append(f"{line.label}: {' '.join(texts)}\n")
        return "".join(pieces).rstrip("\n")

    def _place(self, entry: Entry) -> tuple[tuple[object, ...], _Line, str]:
        """The entry's line, which the notes of one turn share, and the framing that it would add."""
        day, label = entry.at.astimezone(self._zone).date(), _label(entry)
        key = (day, label, entry.id if entry.position is None else entry.position)
        if key in self._lines:
            return key, self._lines[key], " "
        heading = f"[{day.isoformat()} {_WEEKDAYS[day.weekday()]}]\n"
        framing = (
            _ORDER * (len(self._lines) == 1) + heading * (heading not in self._headings) + f"{label}: \n"
        )
        return key, _Line(heading, label, (entry.at.timestamp(), entry.position or 0), []), framing


def pack(ranking: Ranking, budget: int, zone: tzinfo) -> Context:
    """Takes hits in their order for as long as they fit. One long hit may take at most half of the room."""
    page, misses = _Page(budget, zone), 0
    longest = budget if len(ranking.hits) == 1 else max(budget // 2, _NEVER_CUT_UNDER)
    for hit, whole in _without_repeats(ranking.hits):
        text, room = _BREAKS.sub(" ", whole).strip(), min(page.room(hit.entry), longest)
        if (size := count_tokens(text)) > room:
            worth_cutting = not page.items or (size > _NEVER_CUT_UNDER and not hit.beside_match)
            can_cut = worth_cutting and room >= (_SHORTEST_EXCERPT if page.items else 3)
            text = _BREAKS.sub(" ", excerpt(whole, ranking.rarity, room)).strip() if can_cut else ""
        if text:
            page.add(hit.entry, text, _reason(hit, text, ranking))
        elif (misses := misses + 1) == _MOST_MISSES:
            break
    text = page.text()
    return Context(text=text, tokens=count_tokens(text), items=page.items)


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


def _quarters(text: str) -> int:
    return len(text) if text.isascii() else count_tokens(text * 4)


def _label(entry: Entry) -> str:
    name = _name(entry.speaker or "")
    if name.casefold() in _LABELS:
        name = f"Someone called {name}"
    if entry.role == "assistant":
        name = f"Assistant ({name})" if name else "Assistant"
    elif entry.origin != OWNER:
        name = f"From {_name(entry.origin)}" + (f" ({name})" if name else "")
    return (name or ("Someone" if entry.speaker else "Owner")) + " (faded)" * (entry.tier == Tier.FADED)


def _name(text: str) -> str:
    return _NOT_IN_A_NAME.sub(" ", text[:40]).strip()


def _reason(hit: Hit, text: str, ranking: Ranking) -> str:
    matched = list(dict.fromkeys(word for word in words(text) if stem(word) in ranking.rarity))[:4]
    causes = {
        f"has the words {', '.join(matched)}"
        if len(matched) > 1
        else f"has the word {''.join(matched)}": matched,
        "is close in meaning": hit.close,
        "was said by the person named": hit.by_speaker,
        "was said around the time named": hit.in_period,
        "was said next to a match": hit.beside_match,
    }
    return f"It {' and '.join(cause for cause, holds in causes.items() if holds) or 'may bear on the query'}."
