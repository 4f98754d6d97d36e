"""Evidence from lining two claims up: which words answer each other, and where their values stand."""

import math
import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from bide.memory.embedded.claims import Claim
from bide.memory.embedded.english import grammar
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.pairs import Pair
from bide.memory.embedded.spelling import HANDLE, NUMBER, pattern, phrase
from bide.memory.embedded.topics import idea, ideas_of, share

_MOST_WORDS = 6
_WORD = re.compile(r"[#@§]?\w+")


def alignment(pair: Pair) -> dict[str, float]:
    return _nearness(pair) | _counterparts(pair) | _surroundings(pair)


def _nearness(pair: Pair) -> dict[str, float]:
    old, new = _words(pair.old, pair.only_old), _words(pair.new, pair.only_new)
    all_old, all_new = (
        _words(pair.old, pair.old.core.spellings),
        _words(pair.new, pair.new.core.spellings),
    )
    old_value = _value(pair.old, pair.only_old)
    new_value = _value(pair.new, pair.only_new)
    meaning = pair.meaning
    forward = meaning.nearest(old, all_new) if meaning else []
    backward = meaning.nearest(new, all_old) if meaning else []
    return {
        "has meaning": meaning is not None,
        "near": 2 * pair.near(pair.old.text, pair.new.text),
        "place": 4 * meaning.placeness(new_value) * pair.old.is_a("home") if meaning else 0,
        "frames near": 2 * pair.near(_frame(pair.old), _frame(pair.new)),
        "values near": 2 * pair.near(old_value, new_value),
        "values of a kind": meaning.same_kind(old_value, new_value) if meaning else 0,
        "words nearest": 2 * max(meaning.nearest(old, new), default=0) if meaning else 0,
        "old words far": 2 * (1 - min(forward, default=1)),
        "new words far": 2 * (1 - min(backward, default=1)),
    }


def _counterparts(pair: Pair) -> dict[str, float]:
    """Whether the words that are not the value have counterparts. Those without one name another topic."""
    found: dict[str, float] = {"akin": bool(pair.akin)}
    sides = (("old", pair.old, pair.only_old, pair.new), ("new", pair.new, pair.only_new, pair.old))
    for side, claim, own, other in sides:
        value = _value_ideas(claim, own)
        strays = [one for one in own if one not in pair.akin and one not in value]
        nouns = _words(claim, [one for one in strays if one != idea(claim.head.verb)])
        counterparts = [*other.topic.spellings.values(), _frame(other)][-2 * _MOST_WORDS :]
        nearest = pair.meaning.nearest(nouns, counterparts) if pair.meaning else [0.3] * len(nouns)
        subject = " ".join(claim.topic.spellings.get(one, "") for one in sorted(claim.subject))
        found |= {
            f"{side} strays": len(nouns) / 3,
            f"{side} has no strays": not nouns,
            f"{side} strays far": sum(max(0.6 - one, 0) for one in nearest) * 2,
            f"{side} farthest stray": 2 * (1 - min(nearest, default=1)),
            f"{side} subject near": 2 * pair.near(subject, _frame(other)),
            f"{side} subject akin": share(claim.subject, other.ideas | pair.akin),
            f"{side} covered with kin": share(claim.core.ideas, other.ideas | pair.akin),
            f"{side} verb near": 2 * pair.near(claim.head.verb, _frame(other)),
            f"{side} verb collects": idea(claim.head.verb) in ideas_of(grammar.COLLECTING_VERBS),
            f"{side} has one": bool(phrase(r"(?:have|has|got|own|bought) (?:an?|some)").search(claim.plain)),
        }
    return found


def _surroundings(pair: Pair) -> dict[str, float]:
    """Whether the two values stand among the same words, and are of the same size."""
    old_before, old_after = _around(pair.old, pair.only_old, pair.new)
    new_before, new_after = _around(pair.new, pair.only_new, pair.old)
    gap = min(
        (abs(math.log(one / other)) for one in _amounts(pair.old) for other in _amounts(pair.new)), default=9
    )
    runs = SequenceMatcher(None, _skeleton(pair.old), _skeleton(pair.new), autojunk=False).get_opcodes()
    formats = _formats(pair.old) & _formats(pair.new)
    edits = sum(run[0] != "equal" for run in runs)
    return {
        "same word before": bool(old_before) and old_before == new_before,
        "same word after": bool(old_after) and old_after == new_after,
        "other word after": bool(old_after and new_after) and old_after != new_after,
        "word after new only": bool(new_after) and not old_after,
        "amounts close": max(1 - gap, 0) * bool(pair.clashes),
        "both tell the time": "oclock" in pair.old.ideas & pair.new.ideas,
        "same format": bool(pair.clashes and formats),
        "same long format": any(len(one) > 6 for one in formats),
        "one edit": edits == 1,
        "two edits": edits == 2,
        "both been to": all(phrase("been to").search(claim.plain) for claim in (pair.old, pair.new)),
        "both under way": pair.old.head.verb == pair.new.head.verb and pair.old.head.verb.endswith("ing"),
        "old value in new": not pair.new.ideas.isdisjoint(
            _value_ideas(pair.old, list(pair.old.core.spellings))
        ),
        "same opening": _skeleton(pair.old)[:2] == _skeleton(pair.new)[:2],
        "same close": _skeleton(pair.old)[-1:] == _skeleton(pair.new)[-1:],
        "two clashes": len(pair.clashes) + bool(pair.only_old and pair.only_new) > 1,
        "habit and event": Cue.HABIT in pair.old.cues and pair.new.is_event,
        "a new one": bool(phrase("a new").search(pair.new.plain)),
    }


def _around(claim: Claim, own: Sequence[str], other: Claim) -> tuple[str, str]:
    """The word before the claim's value, and the first idea after it."""
    said, value = _WORD.findall(claim.plain), _value_ideas(claim, own)
    typed = {one if one[0] in "#@§" else one[1:] for one in claim.topic.values - other.topic.values}
    places = [n for n, word in enumerate(said) if word in typed or idea(word) in value]
    if not places:
        return "", ""
    before = [word for word in said[: places[0]] if word not in grammar.DETERMINERS | grammar.ADVERBS]
    after = [idea(word) for word in said[places[-1] + 1 :] if idea(word) in claim.topic.ideas]
    return idea(before[-1]) if before else "", after[0] if after else ""


def _skeleton(claim: Claim) -> list[str]:
    """Its ideas, values and prepositions, in order."""
    said = [idea(word) for word in _WORD.findall(claim.plain)][:40]
    kept = claim.topic.ideas | grammar.PREPOSITIONS | {value.lstrip("%~^*") for value in claim.topic.values}
    return [word for word in said if word in kept or word in claim.topic.values]


def _formats(claim: Claim) -> set[str]:
    """Two phone numbers have one format, and so have two email addresses."""
    numbers = {re.sub(r"\d", "9", value) for value in claim.topic.of_kind(NUMBER)}
    return numbers | {"address" + str(one.startswith("§0x")) for one in claim.topic.of_kind(HANDLE)}


def _amounts(claim: Claim) -> list[float]:
    found = [re.fullmatch(r"#(\d{1,12})(?:_(\d+))?", value) for value in claim.topic.values]
    return [float(f"{one[1]}.{one[2] or 0}") + 0.1 for one in found if one]


def _value_ideas(claim: Claim, own: Sequence[str]) -> list[str]:
    """Its own names. Failing those and a typed value, the last of its own words."""
    candidates = [one for one in own if one not in claim.subject and one != idea(claim.head.verb)]
    return [one for one in candidates if one in claim.names] or (
        [] if claim.topic.values else candidates[-1:]
    )


def _words(claim: Claim, ideas: Iterable[str]) -> list[str]:
    specific = claim.topic.specific
    return [claim.topic.spellings[one] for one in ideas if one in specific][:_MOST_WORDS]


def _value(claim: Claim, own: Sequence[str]) -> str:
    """The words that most likely give the claim's value: its own names, or else its last own words."""
    candidates = [one for one in own if one not in claim.subject and one != idea(claim.head.verb)]
    chosen = [one for one in candidates if one in claim.names] or candidates
    return " ".join(claim.topic.spellings[one] for one in chosen[-3:])


def _frame(claim: Claim) -> str:
    """The claim without its names and values, which leaves what sort of thing it says."""
    said = pattern(r"(?<![#@§\w])[^\W\d]+").findall(claim.plain)
    return " ".join(word for word in said if idea(word) not in claim.names - claim.subject)
