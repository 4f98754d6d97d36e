"""Keys: a subject and an attribute, such as `me:home`, `sister:home`, `boat:berth` or `likes:jazz`."""

from collections.abc import Iterable

from bide.memory.embedded.claims import Claim
from bide.memory.embedded.english import attributes
from bide.memory.embedded.spelling import DAY, phrase
from bide.memory.words import words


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
    value = _label(claim, [one for one in rest if one in claim.names] or rest)
    attribute = claim.attribute
    if attribute and attribute.name == "favorite":
        return "me", f"favorite-{subject}"
    if attribute and attribute.single:
        return subject or "me", attribute.name
    if attribute:
        name = "dislikes" if attribute is attributes.LIKES and claim.negative else attribute.name
        value = _label(claim, rest) if name == "todo" else value or "this"
        return (subject, f"{name}-{value}") if subject else (name, value or "this")
    if not subject:
        return "rule" if claim.head.kind == "order" else "me", _label(claim, rest) or "note"
    return _of_a_thing(claim, subject, _label(claim, [one for one in rest if one not in claim.names], 2))


def _of_a_thing(claim: Claim, subject: str, predicate: str) -> tuple[str, str]:
    if claim.topic.of_kind(DAY) or "oclock" in claim.topic.ideas:
        return subject, "when"
    if not claim.topic.values and phrase(attributes.PLACING).search(claim.plain):
        return subject, "place"
    if predicate:
        return subject, "name" if predicate == "called" else predicate
    owner, _, part = subject.partition("-")
    if phrase("my|our").search(claim.plain):
        return "me", subject
    return owner, part or "about"


def _label(claim: Claim, ideas: Iterable[str], most: int = 3) -> str:
    """Up to `most` of the words, the specific ones if there are any."""
    ideas = [one for one in ideas if one not in ("oclock", "money", "percent", "mg")]
    specific = [one for one in ideas if one in claim.core.specific]
    chosen = ideas if len(ideas) <= 2 else specific or ideas
    return "-".join(claim.core.spellings[one][:20] for one in chosen[:most])
