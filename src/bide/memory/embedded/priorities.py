"""A fact's type and importance, and whether it is on the `always_remember` list."""

from collections.abc import Sequence

from bide.memory.embedded.claims import Claim
from bide.memory.embedded.english import attributes, cues, vocabulary
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.meaning import Meaning
from bide.memory.embedded.slots import people_among
from bide.memory.embedded.spelling import pattern, phrase, plain
from bide.memory.embedded.topics import idea, topic_of
from bide.memory.notes import MemoryType
from bide.memory.words import words

ALWAYS, ASKED = 0.95, 0.8
"""The importance of a fact on the `always_remember` list, and of one that the owner wants remembered."""

_CLOSE_WORD = 0.62


def memory_type(claim: Claim) -> MemoryType:
    if claim.head.kind in ("order", "self") and Cue.RULE in claim.cues and not claim.head.past:
        return MemoryType.OPERATIONAL
    if states_a_taste(claim) or pattern(cues.MANNER).search(claim.plain):
        return MemoryType.PREFERENCE
    return (
        MemoryType.EPISODIC
        if claim.is_event or claim.only_ends or claim.is_a("todo")
        else MemoryType.SEMANTIC
    )


def importance(claim: Claim) -> float:
    if claim.attribute and claim.attribute.single:
        return 0.7
    return 0.4 if memory_type(claim) is MemoryType.EPISODIC else 0.5


def is_listed(claim: Claim, entries: Sequence[str], meaning: Meaning | None) -> bool:
    """Whether a lasting fact is of a sort that one of the plain phrases names."""
    if claim.only_ends or claim.head.kind == "listener" or claim.cues & {Cue.UNSURE, Cue.FORMER}:
        return False
    return any(_is_of_sort(claim, entry, meaning) for entry in entries)


def states_a_taste(claim: Claim) -> bool:
    """The speaker's own: what their sister likes is a fact about their sister."""
    if claim.is_a("favorite", "diet"):
        return not people_among(claim.subject)
    if claim.is_a("likes") and (not claim.subject or phrase("i").search(claim.plain)):
        return True
    said = plain(claim.text)
    if claim.head.kind == "self" and claim.names and phrase(attributes.VERDICT).search(said):
        return True
    return claim.head.kind != "listener" and bool(phrase(attributes.TASTE).search(said))


def _is_of_sort(claim: Claim, entry: str, meaning: Meaning | None) -> bool:
    wanted = {
        one: word for one, word in topic_of(plain(entry)).spellings.items() if one not in ("owner", "user")
    }
    if wanted.keys() == {"name"}:
        return claim.is_a("name") and not claim.subject
    if wanted.keys() == {idea("medication")}:
        return _is_medication(claim)
    if wanted.keys() == {idea("allergy")}:
        return claim.is_a("allergy")
    said = claim.ideas | ({"name"} if phrase("called|named").search(claim.plain) else set[str]())
    missing = [word for one, word in wanted.items() if one not in said]
    if meaning and missing:
        return min(meaning.nearest(missing, list(claim.topic.spellings.values())[:20])) >= _CLOSE_WORD
    return bool(wanted) and not missing


def _is_medication(claim: Claim) -> bool:
    if claim.is_a("todo") or (claim.is_event and Cue.PASSING in claim.cues and Cue.BEGUN not in claim.cues):
        return False
    if phrase(attributes.TAKING_MEDICINE).search(claim.plain):
        return _names_a_medicine(claim.plain) or bool(phrase(attributes.DOSE).search(claim.plain))
    return any(map(_names_a_medicine, phrase(r"my \w+(?: \w+)?").findall(claim.plain)))


def _names_a_medicine(text: str) -> bool:
    return any(
        word in vocabulary.MEDICINES or (len(word) > 6 and word.endswith(vocabulary.MEDICINE_ENDINGS))
        for word in words(text)
    )
