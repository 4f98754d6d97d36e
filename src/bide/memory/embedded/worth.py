"""Whether a statement is worth a note, or is only talk. What is passed over may still reach a gist."""

import re
from itertools import pairwise
from zlib import crc32

import numpy as np

from bide.memory.embedded.claims import Claim
from bide.memory.embedded.english import cues, grammar, phrases
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.meaning import Meaning
from bide.memory.embedded.network import shipped
from bide.memory.embedded.spelling import NUMBER, pattern, phrase, plain
from bide.memory.embedder import DIMENSIONS, Vectors
from bide.memory.substance import topical
from bide.memory.words import words

WORTH_A_NOTE, WORTH_IF_PERSONAL = 0.35, 0.15
_BUCKETS = 4096
_SCRAP = 4
"""Words. So few, without a verb, are an exclamation or a title."""


def says_something(claim: Claim) -> bool:
    """False for what needs no closer look: "Thanks!", "Tell me a joke."."""
    if claim.head.kind == "order" and claim.head.verb in grammar.ASKING_VERBS:
        is_manner = bool(pattern(cues.MANNER).search(claim.plain))
        return bool(claim.cues & {Cue.RULE, Cue.HABIT, Cue.CHANGE}) or claim.only_ends or is_manner
    if pattern(cues.DEED_ORDER).search(claim.plain) and _is_one_payment(claim):
        return False
    is_about_the_chat = phrase(cues.OF_THIS_CHAT).search(claim.plain) and len(claim.topic.specific) < 3
    if phrase(cues.LEAVE_TAKING).search(claim.plain) or (is_about_the_chat and Cue.RULE not in claim.cues):
        return False
    pleasantries = set(words(phrases.FOREIGN_PLEASANTRIES))
    return bool(
        set(claim.topic.spellings.values()) - pleasantries
        or claim.topic.values
        or claim.only_ends
        or claim.attribute
    )


def is_worth_a_note(claim: Claim, meaning: Meaning | None) -> bool:
    if pattern(cues.MANNER).search(claim.plain):
        return True
    if not claim.english:
        return len(words(claim.text)) >= 3
    has_value = bool(claim.topic.values)
    if not (claim.topic.ideas or (has_value and claim.attribute)) or claim.head.kind == "listener":
        return False
    if claim.attribute and claim.attribute.single and claim.head.kind == "self":
        return True
    is_a_scrap = claim.head.kind == "fragment" and len(words(claim.text)) <= _SCRAP
    is_personal = claim.attribute or has_value or phrase("my|our").search(claim.plain)
    if is_a_scrap and not (is_personal or (claim.names and len(claim.topic.specific) > 1)):
        return False
    is_own = phrase("i|my").search(claim.plain)
    if not (topical(claim.text) or (is_own and claim.topic.specific)):
        return False
    if claim.dangles and not (has_value or (is_own and claim.names)):
        return False
    chance = shipped("worth").chances(features(claim, meaning))[1]
    return bool(chance >= (WORTH_IF_PERSONAL if is_personal else WORTH_A_NOTE))


def may_bear_on_a_note(claim: Claim) -> bool:
    """Of what is not worth a note itself: whether it could still repeat, change or withdraw one."""
    is_own_deed = claim.head.kind == "self" and claim.is_event
    is_brief = 0 < len(claim.topic.specific) <= _SCRAP and claim.head.kind not in ("listener", "order")
    return is_pointed(claim) or Cue.AGAIN in claim.cues or is_own_deed or (is_brief and not claim.dangles)


def is_pointed(claim: Claim) -> bool:
    """It is exact enough to be trusted with a change."""
    says_so = Cue.CHANGE in claim.cues or (Cue.NOW in claim.cues and claim.names)
    return bool(claim.attribute or claim.topic.values or says_so) or _ends_something(claim)


def _ends_something(claim: Claim) -> bool:
    return any(ending.how != "happened" for ending in claim.endings)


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


def _is_one_payment(claim: Claim) -> bool:
    return bool(claim.topic.of_kind(NUMBER)) and not claim.cues & {Cue.RULE, Cue.HABIT, Cue.CHANGE}
