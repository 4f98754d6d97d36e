"""Whether a statement is worth a note, or is only talk. What is passed over may still reach a gist."""

import re
from itertools import pairwise
from zlib import crc32

import numpy as np

from bide.memory.embedded.claims import Claim
from bide.memory.embedded.english import grammar, phrases
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.meaning import Meaning
from bide.memory.embedded.network import shipped
from bide.memory.embedded.spelling import plain
from bide.memory.embedder import DIMENSIONS, Vectors
from bide.memory.words import words

WORTH_A_NOTE = 0.15
_BUCKETS = 4096


def says_something(claim: Claim) -> bool:
    """False for what needs no closer look: "Thanks!", "Tell me a joke."."""
    if claim.head.kind == "order" and claim.head.verb in grammar.ASKING_VERBS:
        return bool(claim.cues & {Cue.RULE, Cue.CHANGE}) or claim.only_ends
    pleasantries = set(words(phrases.FOREIGN_PLEASANTRIES))
    return bool(
        set(claim.topic.spellings.values()) - pleasantries
        or claim.topic.values
        or claim.only_ends
        or claim.attribute
    )


def is_worth_a_note(claim: Claim, meaning: Meaning | None) -> bool:
    if not claim.english:
        return len(words(claim.text)) >= 3
    if not (claim.topic.ideas or (claim.topic.values and claim.attribute)) or (
        claim.dangles and not (claim.names or claim.topic.values)
    ):
        return False
    return bool(claim.attribute and claim.attribute.single and claim.head.kind == "self") or bool(
        shipped("worth").chances(features(claim, meaning))[1] >= WORTH_A_NOTE
    )


def may_bear_on_a_note(claim: Claim) -> bool:
    """Of what is not worth a note itself: whether it could still repeat, change or withdraw one."""
    is_pointed = claim.names or claim.topic.values or claim.cues & {Cue.AGAIN, Cue.CHANGE}
    return bool(claim.attribute or is_pointed or any(ending.how != "happened" for ending in claim.endings))


def features(claim: Claim, meaning: Meaning | None) -> Vectors:
    """The claim's words, pairs of words and form, hashed, and then its embedding."""
    said = ["^", *re.findall(r"[#@§]|(?<![#@§\w])\w+", plain(claim.text))]
    form = [
        f"head {claim.head.kind}",
        f"opens {claim.head.kind} {claim.head.verb}",
        f"attribute {claim.attribute.name if claim.attribute else ''}",
        f"single {bool(claim.attribute and claim.attribute.single)}",
        f"names {bool(claim.names)} {claim.head.kind}",
        f"values {bool(claim.topic.values)}",
        f"specific {min(len(claim.topic.specific), 6)}",
        f"points {claim.points_back}",
        f"event {claim.is_event} {claim.head.kind}",
        *(f"cue {cue}" for cue in claim.cues),
        *(f"ending {ending.how}" for ending in claim.endings),
    ]
    row = np.zeros(_BUCKETS + DIMENSIONS, np.float32)
    for feature in (*said, *map(" ".join, pairwise(said))):
        row[crc32(feature.encode(errors="replace")) % _BUCKETS] = 0.5
    for feature in form:
        row[crc32(feature.encode()) % _BUCKETS] = 1.0
    if meaning:
        row[_BUCKETS:] = 3 * meaning.vector(claim.text)
    return row
