"""The labelled examples that the networks are fitted to."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.memora import halves, item_of
from benchmarks.replay import stems
from benchmarks.statements import read_pairs
from bide.memory.embedded.claims import Claim, claim_of, conclusion_of
from bide.memory.embedded.dates import stamp
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.pairs import Pair
from bide.memory.embedded.resolver import claim_in
from bide.memory.embedded.statements import statements_in
from bide.memory.embedded.worth import says_something
from bide.memory.notes import Turn

DATA = Path(__file__).parent / "data"
_MARKS = {"=": "repeat", ">": "change", "+": "both"}
_DAYS = datetime(2026, 3, 2, tzinfo=UTC), datetime(2026, 3, 3, tzinfo=UTC)


def written_pairs() -> list[dict[str, str]]:
    rows = [row for path in sorted(DATA.glob("pairs-*.tsv")) for row in read_pairs(path)]
    return rows + [row for path in sorted(DATA.glob("contrasts-*.txt")) for row in _contrasts(path)]


def _contrasts(path: Path) -> Iterator[dict[str, str]]:
    """Each paragraph is a statement, and then others that repeat it, change it or stand beside it."""
    for paragraph in path.read_text("utf-8").strip().split("\n\n"):
        first, *others = paragraph.splitlines()
        rewordings = [line[2:] for line in others if line[0] == "=" and not _refers_back(line)]
        for old, line in product([first, *rewordings], others):
            if old != line[2:]:
                yield {"kind": _MARKS[line[0]], "first": old, "second": line[2:], "a": "", "b": ""}


def _refers_back(text: str) -> bool:
    return Cue.AGAIN in claim_of(text).cues or text.endswith("?")


def said(text: str, day: int = 0) -> list[tuple[Claim, bool]]:
    """The claims of a message as the compactor reads them, each with whether it is a question."""
    turn = Turn(id="", role="user", text=text, at=_DAYS[day])
    found = []
    for one in statements_in(turn, []):
        content, _ = stamp(one.text, turn.at, past=claim_of(one.text).is_event, habitual=True)
        found.append((claim_in(content, text[one.start : one.end]), one.kind == "question"))
    return [(claim, asks) for claim, asks in found if says_something(claim)]


def labelled_pairs(rows, meaning) -> Iterator[tuple[Pair, str, float]]:
    """Each row as a pair of claims with its verdict and weight, and then rows crossed with each other.

    A row is also given as if typed in lower case, where names cannot be told from other words.
    """
    olds = []
    for row in rows:
        firsts, seconds = said(row["first"]), said(row["second"], 1)
        if not (firsts and seconds):
            continue
        old = next((c for c, _ in firsts if row["a"].lower() in c.text.lower()), firsts[0][0])
        wanted = (row["b"] or row["a"]).lower()
        new, asks = next((one for one in reversed(seconds) if wanted in one[0].text.lower()), seconds[0])
        if row["kind"] == "change":
            new = conclusion_of(new) or new
        olds.append((old, new, asks))
        yield Pair(old, new, meaning, asks), row["kind"], 1.0
        if old.names or new.names:
            yield (
                Pair(replace(old, names=frozenset()), replace(new, names=frozenset()), meaning, asks),
                row["kind"],
                0.3,
            )
        if row["kind"] == "both" and not (asks or new.cues):
            yield Pair(new, old, meaning), "both", 0.3
        if row["kind"] == "repeat" and not asks:
            yield Pair(new, old, meaning), "repeat", 0.3
    yield from _crossed(olds, meaning)


def _crossed(claims, meaning) -> Iterator[tuple[Pair, str, float]]:
    """Statements of different rows mostly stand side by side. Those that may well not are left out."""
    chance = random.Random(0)
    talk = (DATA / "talk.txt").read_text("utf-8").splitlines()
    for own, new, asks in [*claims, *((None, *one) for text in talk for one in said(text))]:
        others = chance.sample(claims, min(60, len(claims)))
        pairs = [Pair(old, new, meaning, asks) for old, _, _ in others if old != own]
        pairs = [pair for pair in pairs if not _may_be_linked(pair)]
        pairs.sort(key=lambda pair: -len(pair.old.ideas & new.ideas) - chance.random())
        for pair in pairs[:2] + pairs[-1:]:
            yield pair, "both", 0.25


def _may_be_linked(pair: Pair) -> bool:
    old, new = pair.old, pair.new
    if pair.same_attribute and old.attribute.single and not pair.other_party:
        return True
    shared = old.topic.specific & new.ideas
    alike = (old.subject and old.subject <= new.ideas) or (new.subject and new.subject <= old.ideas)
    return bool(
        alike or len(shared) > 1 or (shared and min(len(old.topic.specific), len(new.topic.specific)) < 3)
    )


def chat_pairs(folder: Path, meaning) -> Iterator[tuple[Pair, str, float]]:
    """Look-alike statements of one Memora persona about different items. They are longer than ours."""
    for sessions in halves(folder)["tuning"]:
        earlier: list[tuple[set[str], Claim]] = []
        for session in sessions:
            details = session.get("operation_details") or {}
            item = stems(f"{item_of(session) or ''} {details.get('old_item') or ''}")
            claims = [claim for text in _user_turns(session, True) for claim, asks in said(text) if not asks]
            for new in claims if item else ():
                others = [Pair(old, new, meaning) for about, old in earlier if not about & item]
                others.sort(key=lambda pair: -len(pair.old.ideas & pair.new.ideas) - pair.same_attribute)
                yield from ((pair, "both", 0.2) for pair in others[:3])
            earlier += [(item, claim) for claim in claims if item]


def talk_pairs(folder: Path, meaning) -> Iterator[tuple[Pair, str, float]]:
    """Memora's small talk beside the nearest things said in earlier chats. It changes and repeats nothing."""
    for sessions in halves(folder)["tuning"]:
        earlier: list[Claim] = []
        for session in sessions:
            talk = [one for text in _user_turns(session, False) for one in said(text)]
            about = stems(item_of(session) or "")
            vectors = np.array([meaning.vector(old.text) for old in earlier])
            for new, asks in talk if earlier else ():
                nearest = np.argsort(-(vectors @ meaning.vector(new.text)))[:3]
                pairs = [Pair(earlier[n], new, meaning, asks) for n in nearest]
                if not about & stems(new.text):
                    yield from ((pair, "both", 0.2) for pair in pairs if pair.only_old and pair.only_new)
            stated = [one for text in _user_turns(session, True) for one in said(text)]
            earlier += [claim for claim, asks in (*stated, *talk[::4]) if not asks]


def labelled_claims(folder: Path) -> list[tuple[Claim, bool, float]]:
    """Claims, whether each is worth a note, and its weight."""
    worthy = [row[side] for row in written_pairs() for side in ("first", "second")]
    worthy += (DATA / "facts.txt").read_text("utf-8").splitlines()
    talk = (DATA / "talk.txt").read_text("utf-8").splitlines()
    found = {claim.text: (claim, True, 1.0) for text in worthy for claim, asks in said(text) if not asks}
    found |= {claim.text: (claim, False, 3.0) for text in talk for claim, _ in said(text)}
    for session in (session for sessions in halves(folder)["tuning"] for session in sessions):
        item = stems(item_of(session) or "")
        for text in _user_turns(session, True):
            stating = [
                c
                for c, asks in said(text)
                if not asks and ((item and item <= stems(c.text)) or re.search(r"\$\d|steps", c.text))
            ]
            found |= {claim.text: (claim, True, 1.5) for claim in stating}
        for text in _user_turns(session, False):
            found |= {c.text: (c, False, 0.5) for c, asks in said(text) if not (asks or item & stems(c.text))}
    return [one for one in found.values() if one[0].english]


def _user_turns(session, flagged: bool) -> list[str]:
    turns = [turn for turn in session["conversation"] if turn["speaker"].startswith("user")]
    return [turn["message"] for turn in turns if bool(turn.get("share_memory")) == flagged]
