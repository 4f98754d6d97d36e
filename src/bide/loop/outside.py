"""Outside text: what strangers wrote, and a model may obey. A turn keeps track of where its window has any.

While it has, whatever the model proposes that pays, schedules, changes memory or runs a networked command
is held.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from bide.memory import Turn
from bide.memory.notes import FROM_OUTSIDE, GUEST, OUTSIDE, OWNER

EARLIER = "something that was read earlier"
SEARCH = "a web search"
A_GUEST = "a guest's message"
OUTSIDE_REASON = "The model has read outside text"
_MOST_NAMED = 3
_RECALLED_OF_A_GUEST = re.compile(r"^(- )?(From guest|Assistant, to a guest)", re.M)
_ALL_BUT_THE_HOST = re.compile(r"https?://(?:[^/?#\s]*@)?([^/?#\s]*)\S*")
_NOT_IN_A_NAME = re.compile(r"[^\w .,:'’“”/-]+")
_UNSEEN = re.compile(
    "[\0-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u206f\ud800-\udfff\ufeff\U000e0000-\U000e0fff]"
)


@dataclass
class Outside:
    asker: str = OWNER
    """The origin of the message that is being answered."""
    earlier_sources: list[str] = field(default_factory=list[str])
    links: set[str] = field(default_factory=set[str])
    """The URLs that the window's outside text gave verbatim."""
    own_sources: list[str] = field(default_factory=list[str])
    own_links: list[str] = field(default_factory=list[str])
    """What this turn has brought in itself. Only that is stored with it, so the holds end when it leaves."""

    @property
    def sources(self) -> list[str]:
        """What the window's outside text came from, oldest first."""
        return [*(each for each in self.earlier_sources if each not in self.own_sources), *self.own_sources]

    def bring(self, sources: Iterable[str], links: Iterable[str] = ()) -> None:
        self.own_sources = [*dict.fromkeys([*self.own_sources, *sources])]
        self.own_links = [*dict.fromkeys([*self.own_links, *links])]
        self.links.update(self.own_links)

    def see(self, sources: Iterable[str]) -> None:
        """Adds what earlier turns brought in."""
        self.earlier_sources = [*dict.fromkeys([*self.earlier_sources, *sources])]

    def marks_in(self, text: str) -> list[str]:
        """Recalled notes and the run log say in their own lines which of them came from outside text."""
        of_a_guest = self.asker == OWNER and bool(_RECALLED_OF_A_GUEST.search(text))
        return [EARLIER] * (FROM_OUTSIDE in text) + [A_GUEST] * of_a_guest

    def payload(self) -> dict[str, Any]:
        """Returns what is stored with whatever the turn says."""
        return {"sources": self.own_sources, "links": self.own_links} if self.own_sources else {}

    def reason(self) -> str:
        """Names the latest sources. A stranger chose part of each name, so little of it is shown."""
        hosts = (_ALL_BUT_THE_HOST.sub(r"\1", source) for source in reversed(self.sources))
        names = [*dict.fromkeys(_NOT_IN_A_NAME.sub(" ", name)[:80].strip() for name in hosts)]
        names = [name for name in names if name != EARLIER] or names
        more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
        return f"{OUTSIDE_REASON}, from {', '.join(names[:_MOST_NAMED])}{more}."


def cited(sources: Iterable[str]) -> str:
    """Lists the pages and the searches among a turn's sources, to stand under what it says."""
    lines = [f"- {source}" for source in sources if source.startswith(("http://", "https://", SEARCH))]
    return "\n".join(["Sources:", *lines]) if lines else ""


def visible(text: str) -> str:
    """Drops the characters that a model reads and a screen does not show."""
    return _UNSEEN.sub("", text)


def spelled_out(text: str) -> str:
    """Writes what `visible` drops, and whatever else a screen may not show, as its code."""
    return "".join(
        c if c in "\n\t" or (c.isprintable() and not _UNSEEN.match(c)) else ascii(c)[1:-1] for c in text
    )


def marked(text: str) -> str:
    """Puts the mark that `Outside.marks_in` looks for at the start of the text, where no cut takes it."""
    return f"({FROM_OUTSIDE}) {text}" if text and not text.startswith(f"({FROM_OUTSIDE})") else text


def stored(payload: Any, part: str) -> list[str]:
    """Returns the "sources" or the "links" of a turn's payload."""
    return payload.get(part, []) if payload else []


def sources_of(turns: Iterable[Turn], asker: str = OWNER) -> list[str]:
    """A guest's words are outside text for every other `asker`."""
    sources: list[str] = []
    for turn in turns:
        # Forgetting may have taken a reply's payload, and then its origin still tells.
        sources += stored(turn.payload, "sources") or [EARLIER] * (turn.origin == OUTSIDE)
        sources += [A_GUEST] * (turn.origin.startswith(GUEST) and turn.origin != asker)
    return sources
