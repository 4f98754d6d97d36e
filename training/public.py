"""Examples from the public sets that may be trained on. Their coarse labels follow from each set's own."""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.memora import halves, item_of
from benchmarks.replay import stems
from bide.memory.embedded.encoding import Kind, Relation
from bide.text.sentences import sentences
from training.examples import Message, Pair, Passage

_NO_FACT = frozenset({Kind.ASK, Kind.TALK})
_BRIEF = frozenset({Kind.PASSING, Kind.TODO, Kind.ASK, Kind.TALK})
_TASTE = frozenset({Kind.LIKE, Kind.DISLIKE})
_FIRST_PERSON = re.compile(r"\b(?:i|im|my|we|our|me)\b", re.IGNORECASE)
# Requests of these sorts often do tell something that is worth a note.
_TELLING = re.compile(
    r"_update|change_|_name$|reminder|schedule|reservation|book_|travel_not|whisper|lost|damaged"
)


def messages(folder: Path, chance: Random) -> list[Message]:
    clinc = _load(folder / "requests/clinc.json.gz")
    requests = [text for text, intent in clinc["train"] + clinc["oos_train"] if not _TELLING.search(intent)]
    chats = _load(folder / "topical/valid_freq.json.gz").values()
    talk = [turn["message"] for chat in chats for turn in chat["content"]]
    talk = [text for text in talk if not _FIRST_PERSON.search(text) and len(text) < 140]
    sessions = [session for persona in halves(folder)["tuning"] for session in persona]
    idle = [text for s in sessions if s["session_type"] == "no_memory" for text in _said(s, noted=False)]
    idle = [text for text in idle if len(text) < 160]
    stated = [message for session in sessions for message in _stated(session)]
    return [
        *(_plain(text, _BRIEF - {Kind.TODO}) for text in chance.sample(requests, 900)),
        *(_plain(text, _NO_FACT) for text in chance.sample(talk, 200) + chance.sample(idle, 350)),
        *chance.sample(stated, 550),
    ]


def pairs(folder: Path, chance: Random) -> Iterator[Pair]:
    """Memora's changes and removals, each beside the statement that it ends and one that it does not."""
    for persona in halves(folder)["tuning"]:
        live: dict[str, tuple[Passage]] = {}
        for session in persona:
            if not (item := item_of(session)):
                continue
            stating = _naming(session, item)
            for gone in (item, session["operation_details"].get("old_item")):
                if gone in live and (ending := _naming(session, gone)) and session["operation"] != "add":
                    yield Pair(ending, live.pop(gone), frozenset({Relation.REPLACES, Relation.ENDS}))
            others = [note for other, note in live.items() if not stems(other) & stems(item)]
            if stating and others:
                other = chance.choice(others)
                if not stems(other[0].text) >= stems(session["operation_details"].get("old_item") or "?x"):
                    yield Pair(stating, other, frozenset({Relation.UNRELATED}))
            if stating and session["operation"] != "delete":
                live[item] = stating


def _stated(session: dict) -> Iterator[Message]:
    item = stems(item_of(session) or "")
    for text in _said(session, noted=True):
        if len(text) > 240 or session["session_type"] == "goal":
            continue
        if not item:
            yield _plain(text, _BRIEF)
        elif item <= stems(text):
            kinds = frozenset({Kind.TODO, Kind.WHEN if "event_name" in str(session) else Kind.TODO})
            kinds = _BRIEF if session["operation"] == "delete" else kinds
            kinds = _TASTE if session["session_type"] == "preference" else kinds
            parts = [f"{sentence} " for sentence in sentences(text.replace("*", ""))]
            yield Message(
                tuple(Passage(part, kinds if item <= stems(part) else frozenset()) for part in parts)
            )


def _naming(session: dict, item: str) -> tuple[Passage] | None:
    said = (sentence for text in _said(session, noted=True) for sentence in sentences(text))
    return next(((Passage(sentence),) for sentence in said if stems(item) <= stems(sentence)), None)


def _said(session: dict, *, noted: bool) -> list[str]:
    turns = [turn for turn in session["conversation"] if turn["speaker"].startswith("user")]
    return [t["message"] for t in turns if t["message"].strip() and bool(t.get("share_memory")) == noted]


def _plain(text: str, kinds: frozenset[Kind]) -> Message:
    return Message((Passage(text.replace("*", ""), kinds),))


def _load(path: Path) -> dict:
    return json.loads(gzip.decompress(path.read_bytes()))
