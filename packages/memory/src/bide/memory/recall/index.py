"""What recall knows of each note and turn of a scope, searchable by words and by meaning."""

import re
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bide.memory.embedder import DIMENSIONS, Vectors, is_readable
from bide.memory.notes import OWNER, Role, Tier, Turn
from bide.memory.substance import substance, tells_time
from bide.text.sentences import is_question, sentences
from bide.text.words import terms, words
from bide.tokens import count_tokens

Kind = Literal["fact", "gist", "turn"]

_LONGEST_QUESTION = 300
_ANSWERED_WITHIN = timedelta(days=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    id: str
    text: str
    kind: Kind = "fact"
    """A note that is not a gist is a fact, whether it was extracted or added."""
    key: str | None = None
    """None for a turn."""
    tier: Tier
    """RECENT for a turn that is not condensed yet, FADED for anything in the bin."""
    at: datetime
    """When its current value was last said."""
    role: Role = "user"
    """Who said it: "assistant" for the presence's turns and their gists."""
    speaker: str | None = None
    origin: str = OWNER
    sources: Sequence[str] = ()
    """The turns that state it. A turn cites itself."""
    tags: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict[str, Any])
    importance: float = 0.5
    position: int | None = None
    """The place of its latest source turn in the conversation: any number that rises from turn to turn, with
    gaps or without. Notes of one turn share it. None for a note that no turn stated."""
    asked: str = ""
    """`question_answered` of its source turn. It is searched, never shown; `forget` has to reach it too."""
    expired: bool = False
    """It is in the bin because its timer ran out, so `similar` still finds it."""
    taste: bool = False
    """It is a preference, which may bear on a request that shares no word with it."""
    follows: Sequence[str] = ()
    """The older notes that must never be given without it."""
    imported: bool = False
    """It came from another tool, so an assistant that said it was not the presence."""


def embedded_text(entry: Entry) -> str:
    """The text to embed. It depends on `text` and `asked` alone."""
    return f"{entry.asked} {entry.text}" if entry.asked else entry.text


def question_answered(turn: Turn, before: Sequence[Turn]) -> str:
    """What the other side had just asked, or "". `before` holds the few turns up to this one, oldest first.

    "Three years now" says little until it is known to answer "How long have you played the cello?".
    """
    asked: list[str] = []
    heard = False
    for earlier in reversed(before[-4:]):
        if turn.at - earlier.at > _ANSWERED_WITHIN:
            break
        if (earlier.role, earlier.speaker) != (turn.role, turn.speaker):
            asked[:0] = filter(is_question, sentences(earlier.text[-2000:]))
            heard = True
        elif heard:
            break
    while len(" ".join(asked)) > _LONGEST_QUESTION:
        del asked[0]
    return " ".join(asked)


_BLOCK = 512

Slots = NDArray[np.intp]
Scores = NDArray[np.float64]

_COLUMNS = np.dtype(
    [
        ("used", bool),
        ("faded", bool),
        ("known", bool),  # among the facts that `similar` searches
        ("placed", bool),  # it has a position
        ("assistant", bool),
        ("fact", bool),
        ("turn", bool),
        ("taste", bool),
        ("lasting", bool),
        ("asks", bool),  # a turn of nothing but questions
        ("timed", bool),
        ("of_self", bool),  # it says "I"
        ("leans", bool),  # it is understood only with what came before it
        ("speaker", np.int32),  # -1: none
        ("row", np.int32),  # of its vector; -1: none
        ("position", np.int64),
        ("at", np.float64),
        ("terms", np.float64),
        ("tokens", np.float64),
        ("substance", np.float64),
        ("weight", np.float64),
    ],
    align=True,
)
_IN_COLUMNS = itemgetter(*_COLUMNS.names or ())
_TIER_WEIGHT = {Tier.STANDING: 0.5, Tier.PINNED: 0.5, Tier.STEADY: 0.25}
_ASKED_SHARE = 0.5
_SUBSTANCE_OF_A_FACT, _MOST_SUBSTANCE = 6.0, 10.0
_POINTING = frozenset({"it", "its", "that", "they", "them", "there", "he", "she", "him", "her", "those"})
_GENERATED_KEY = re.compile(r"^[a-z]+:[0-9a-f]{12}$")
_DAY = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_HAN = re.compile("(?![的了是我你他她们在有不这那个吗呢么什要去一私何])[\u3400-\u4dbf\u4e00-\u9fff]")


class VectorRows:
    """The bin's vectors have blocks of their own, which a search of live entries passes over."""

    def __init__(self) -> None:
        self._blocks: list[Vectors] = []
        self._free: dict[bool, list[int]] = {False: [], True: []}

    def add(self, vector: Vectors, *, faded: bool) -> int:
        """Gives the row that now holds it."""
        if not (free := self._free[faded]):
            first = len(self._blocks) * _BLOCK
            free += reversed(range(first, first + _BLOCK))
            self._blocks.append(np.zeros((_BLOCK, DIMENSIONS), np.float32))
        self[row := free.pop()][:] = vector
        return row

    def remove(self, row: int, *, faded: bool) -> None:
        self[row][:] = 0
        self._free[faded].append(row)

    def __getitem__(self, row: int) -> Vectors:
        return self._blocks[row // _BLOCK][row % _BLOCK]

    def cosines(self, vector: Vectors, rows: NDArray[np.int32]) -> Vectors:
        """One for each of the rows, and 0 for the row -1."""
        found = np.zeros((len(self._blocks) + 1, _BLOCK), np.float32)
        wanted = np.zeros(found.shape, bool)
        wanted.flat[rows] = True
        for n, count in enumerate(wanted[:-1].sum(axis=1).tolist()):
            some = slice(None) if count > _BLOCK // 4 else wanted[n]
            if count:
                # Not `@`: that wakes BLAS threads, which spin on every core for the sake of a millisecond.
                found[n, some] = np.einsum("ij,j->i", self._blocks[n][some], vector)
        return found.ravel()[rows]


def search_terms(text: str) -> list[str]:
    """Its terms, and each Han character alone as well: many words are just one."""
    return terms(text) if text.isascii() else terms(text) + _HAN.findall(text)


class Index:
    """Thread-safe. A change costs time in proportion to the entry, not to the index.

    Each entry has a slot: its place in `columns`. Searches hold `lock` for as long as they use slots.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.columns: NDArray[Any] = np.zeros(16, _COLUMNS)
        self.vectors = VectorRows()
        self.entries: dict[int, Entry] = {}
        self.slots: dict[str, int] = {}
        self.speakers: dict[str, int] = {}
        self._followers: dict[str, set[str]] = {}
        self._free: list[int] = []
        self._postings: dict[str, dict[int, float]] = {}
        self._arrays: dict[str, tuple[Slots, Scores]] = {}
        """The postings that were searched since they last changed."""

    def put(self, entry: Entry, vector: Vectors | None) -> None:
        """Adds the entry, in place of any with its id.

        `vector` embeds its `embedded_text`. Without one it is found by words alone, like a turn in the bin.
        """
        counts, described = _term_counts(entry), _describe(entry)
        vector = vector if is_readable(entry.text) else None
        with self.lock:
            self.drop(entry.id)
            slot = self._free.pop() if self._free else len(self.slots)
            if slot == len(self.columns):
                self.columns = np.concatenate([self.columns, np.zeros(slot // 2, _COLUMNS)])
            speaker = self.speakers.setdefault(entry.speaker, len(self.speakers)) if entry.speaker else -1
            row = -1 if vector is None else self.vectors.add(vector, faded=entry.tier == Tier.FADED)
            values = described | {"speaker": speaker, "row": row, "terms": sum(counts.values())}
            self.columns[slot] = _IN_COLUMNS(values)
            self.entries[slot] = entry
            self.slots[entry.id] = slot
            for term, count in counts.items():
                self._postings.setdefault(term, {})[slot] = count
                self._arrays.pop(term, None)
            for older in entry.follows:
                self._followers.setdefault(older, set()).add(entry.id)

    def drop(self, entry_id: str) -> None:
        """An unknown id is fine."""
        with self.lock:
            if (slot := self.slots.pop(entry_id, None)) is None:
                return
            entry = self.entries.pop(slot)
            for older in entry.follows:
                self._followers[older].discard(entry_id)
            for term in _term_counts(entry):
                del self._postings[term][slot]
                self._arrays.pop(term, None)
                if not self._postings[term]:
                    del self._postings[term]
            if (row := int(self.columns["row"][slot])) >= 0:
                self.vectors.remove(row, faded=entry.tier == Tier.FADED)
            self.columns["used"][slot] = False
            self._free.append(slot)

    def __len__(self) -> int:
        return len(self.slots)

    def __contains__(self, entry_id: str) -> bool:
        return entry_id in self.slots

    def is_followed(self, entry_id: str) -> bool:
        return bool(self._followers.get(entry_id))

    def sequels(self, entry_id: str) -> list[Entry]:
        """The entries that are linked to this one and come after it, directly or not, the newest first."""
        found: set[str] = set()
        pending = [entry_id]
        while pending:
            new = self._followers.get(pending.pop(), set()) - found - {entry_id}
            found |= new
            pending += new
        entries = [self.entries[self.slots[id]] for id in found]
        return sorted(entries, key=lambda entry: (entry.at, entry.position or 0, entry.id), reverse=True)

    def holding(self, term: str) -> tuple[Slots, Scores]:
        """The slots that hold a term, and how often each does. Nobody may change the arrays."""
        if term not in self._postings:
            return np.zeros(0, np.intp), np.zeros(0)
        if term not in self._arrays:
            posting = self._postings[term]
            self._arrays[term] = np.fromiter(posting, np.intp), np.fromiter(posting.values(), np.float64)
        return self._arrays[term]


def _term_counts(entry: Entry) -> dict[str, float]:
    """Terms of the question answered, the key and the tags count for less. So do whole dates in the text."""
    key = _GENERATED_KEY.sub("", entry.key or "")
    beside = search_terms(" ".join([entry.asked, key, *entry.tags])) + _DAY.findall(entry.text)
    return dict.fromkeys(beside, _ASKED_SHARE) | Counter(search_terms(entry.text))


def _describe(entry: Entry) -> dict[str, float]:
    opening = sentences(entry.text[:2000])
    statements = [sentence for sentence in opening if not is_question(sentence)]
    said = max(map(substance, statements), default=0.0)
    first_words = words(entry.text[:100])
    fact, faded = entry.kind == "fact", entry.tier == Tier.FADED
    return {
        "used": True,
        "faded": faded,
        "known": fact and entry.tier != Tier.STANDING and (entry.expired or not faded),
        "placed": entry.position is not None,
        "assistant": entry.role == "assistant",
        "fact": fact,
        "turn": entry.kind == "turn",
        "taste": entry.taste,
        "lasting": fact and entry.tier in (Tier.STEADY, Tier.PINNED) and not entry.taste,
        "asks": entry.kind == "turn" and not said and len(statements) < len(opening),
        "timed": tells_time(entry.text[:2000]),
        "of_self": "i" in first_words,
        "leans": entry.role == "assistant" or bool(entry.asked) or not _POINTING.isdisjoint(first_words),
        "position": entry.position or 0,
        "at": entry.at.timestamp(),
        "tokens": count_tokens(entry.text),
        "substance": min(max(said, _SUBSTANCE_OF_A_FACT if fact else 0.0), _MOST_SUBSTANCE),
        "weight": entry.importance - 0.5 + _TIER_WEIGHT.get(entry.tier, 0.0),
    }
