"""Keys: a subject and an attribute, such as `me:home`, `sister:home`, `boat:berth` or `likes:jazz`."""

from collections.abc import Iterable

from bide.memory.embedded.claims import Claim
from bide.memory.embedded.english import attributes
from bide.memory.embedded.english.cues import MANNER, Cue
from bide.memory.embedded.english.vocabulary import MARKS
from bide.memory.embedded.spelling import DAY, pattern, phrase
from bide.memory.embedded.topics import COLOUR, DAYTIME, SEASON, idea
from bide.memory.substance import topical
from bide.memory.words import words

_UNITS = MARKS | {"mg", "mcg", "kg", "km"}


def key_of(claim: Claim, speaker: str | None) -> str:
    """A named speaker stands where `me` would, and before any other subject."""
    subject, attribute = _parts(claim)
    name = "-".join(words(speaker or "")[:2])[:30]
    if subject == "me":
        return f"{name or 'me'}:{attribute}"
    return f"{name}-{subject}:{attribute}" if name else f"{subject}:{attribute}"


def _parts(claim: Claim) -> tuple[str, str]:
    ideas = claim.core.spellings
    if not claim.english and " " not in claim.text.strip():
        return "me", "".join(filter(str.isalnum, claim.text))[:12] or "note"
    subject = _label(claim, [one for one in ideas if one in claim.subject])
    subject = subject or ("somebody" if claim.subject else "")
    rest = [one for one in ideas if one not in claim.subject]
    named = [one for one in rest if one in claim.names]
    value = _label(claim, named if set(named) & set(rest[:4]) else rest) or _typed_word(claim)
    attribute = claim.attribute
    if attribute and attribute.name == "favorite":
        return "me", f"favorite-{subject}"
    if attribute and attribute.single:
        is_aside = claim.negative or (claim.cues & {Cue.FORMER, Cue.UNSURE} and attribute.name != "origin")
        return subject or "me", f"{attribute.name}-{value}" if is_aside and value else attribute.name
    if attribute:
        name = "dislikes" if attribute is attributes.LIKES and claim.negative else attribute.name
        value = _spelled(claim, rest[:3]) if name == "todo" else value
        return (subject, f"{name}-{value}".strip("-")) if subject else (name, value or "note")
    if not subject:
        return _mood(claim), _label(claim, rest) or value or "note"
    telling = [one for one in rest if one in claim.core.specific and one not in claim.names]
    nouns = [one for one in telling if one != idea(claim.head.verb)]
    is_timed = claim.topic.of_kind(DAY) or "oclock" in claim.topic.ideas
    if is_timed and not nouns:
        return subject, "when"
    return _of_a_thing(claim, subject, _label(claim, nouns if is_timed else telling, 2))


def _mood(claim: Claim) -> str:
    if claim.head.kind != "order":
        return "me"
    return "rule" if claim.cues & {Cue.RULE, Cue.HABIT} or pattern(MANNER).search(claim.plain) else "request"


def _typed_word(claim: Claim) -> str:
    """A colour, a season or a time of day."""
    return min(
        (value[1:] for value in claim.core.values if value[0] in (COLOUR, SEASON, DAYTIME)), default=""
    )


def _of_a_thing(claim: Claim, subject: str, predicate: str) -> tuple[str, str]:
    is_somewhere = claim.names - claim.subject and phrase(r"is (?:\w+ )?(?:in|at)").search(claim.plain)
    if not claim.topic.values and (is_somewhere or phrase(attributes.PLACING).search(claim.plain)):
        return subject, "place"
    if predicate:
        return subject, "name" if predicate == "called" else predicate
    owner, _, part = subject.partition("-")
    if phrase("my|our").search(claim.plain):
        return "me", subject
    return owner, part or "about"


def _label(claim: Claim, ideas: Iterable[str], most: int = 3) -> str:
    """Up to `most` of the words, without praise and general ones if there are others."""
    ideas = [one for one in ideas if one not in _UNITS]
    ideas = [one for one in ideas if one in claim.names or topical(claim.core.spellings[one])] or ideas
    specific = [one for one in ideas if one in claim.core.specific | claim.names]
    return _spelled(claim, (ideas if len(ideas) <= most else specific or ideas)[:most])


def _spelled(claim: Claim, ideas: Iterable[str]) -> str:
    return "-".join(claim.core.spellings[one][:20] for one in ideas)
