"""Finding a clause's attribute and whose it is."""

from dataclasses import dataclass

from bide.memory.embedded import clauses
from bide.memory.embedded.clauses import Head
from bide.memory.embedded.english import attributes, calendar, cues, grammar, vocabulary
from bide.memory.embedded.english.attributes import Attribute
from bide.memory.embedded.spelling import pattern, phrase
from bide.memory.embedded.topics import Topic, idea, ideas_of, topic_of

SOMEBODY = "somebodi"
"""The subject of a clause about "he" or "she"."""


@dataclass(frozen=True, slots=True)
class Slot:
    head: Head
    subject: frozenset[str]
    """Empty when the speaker is the subject."""
    attribute: Attribute | None
    topic: Topic
    """Without the words that name the attribute."""
    negative: bool


def slot_of(clause: str) -> Slot:
    """Of a clause in plain spelling. A dislike comes back as a negative liking."""
    head = clauses.head(clause)
    attribute, rest = _attribute(clause, head)
    topic = topic_of(pattern(calendar.WHEN_WORDS).sub(" ", rest))
    subject = topic_of(_subject(clause, head, attribute)).ideas & topic.ideas
    if head.kind == "pronoun" and head.subject[0] in grammar.PERSON_PRONOUNS:
        subject |= {SOMEBODY}
    negative = bool(phrase(cues.NEGATING).search(rest.partition(",")[0]))
    if attribute is attributes.DISLIKES:
        attribute, negative = attributes.LIKES, not negative
    elif attribute and attribute.name == "favorite" and not subject:
        attribute = attributes.LIKES
    is_said_of_me = attribute is attributes.LIKES and phrase(attributes.LIKED_BY_ME).search(clause)
    if is_said_of_me or (attribute and phrase("me").search(clause) and not phrase("me").search(rest)):
        subject = frozenset[str]()
    return Slot(head, subject, attribute, topic, negative)


def people_among(ideas: frozenset[str]) -> frozenset[str]:
    return ideas & ideas_of(vocabulary.RELATIONS)


def _attribute(clause: str, head: Head) -> tuple[Attribute | None, str]:
    for attribute in attributes.ATTRIBUTES:
        found = phrase(attribute.pattern).search(clause)
        if found and not (attribute.name in attributes.PERSONAL and _is_about_a_thing(head, found[0])):
            return attribute, phrase(attribute.pattern).sub(" ", clause)
    return None, clause


def _is_about_a_thing(head: Head, naming_words: str) -> bool:
    if head.kind == "pronoun":
        return head.subject[0] in ("it", "that", "this")
    own = [word for word in head.subject if word not in (*naming_words.split(), "new")]
    is_common_noun = len(own) > 1 and (own[0] in grammar.DETERMINERS or "s" in own)
    return head.kind == "order" or (is_common_noun and not people_among(frozenset(map(idea, own[-2:]))))


def _subject(clause: str, head: Head, attribute: Attribute | None) -> str:
    """The words for what the clause is about. In "Priya is my manager" that is the manager."""
    may_be_inverted = attribute is None or attribute.name in ("favorite", "home")
    if may_be_inverted and not (head.subject and head.subject[0] in grammar.DETERMINERS):
        for source in attributes.ROLES:
            if found := pattern(source).search(clause):
                return found[1]
    return " ".join(head.subject) if head.kind != "pronoun" else " ".join(head.subject[1:])
