"""Finds the notes that a statement may bear on, decides what it does to each, and makes the proposals.

The reader gives the chances. Code adds what is exact: a repeat has no new word, number or negation.
A model compactor's reading is turned into proposals here too.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from bide.memory.embedded.encoding import Kind, Relation
from bide.memory.embedded.reader import BRIEF, LASTING, ONE_EACH, Statement, shared_reader
from bide.memory.embedder import is_readable, shared_embedder
from bide.memory.notes import QUOTED, MemoryType, Note, Turn
from bide.memory.proposals import ALWAYS, Fact, Mention, Proposal, Reading, Withdrawal
from bide.memory.substance import topical
from bide.text.dates import MONTH, unstamped
from bide.text.numerals import ungrouped
from bide.text.words import terms, words

RETIRES_FROM = 0.9
_REPEATS_FROM = 0.75
_SAME_FROM = 0.8
_TOUCHES_FROM = 0.5
_QUOTED_AT_MOST = 0.15
_OF_A_TASTE_FROM = 0.1
_SEARCHED = 8
# How many notes a statement is compared with, and how near in meaning they must be.
_FOR_LASTING, _FOR_BRIEF, _FOR_OTHERS = (3, 0.15), (2, 0.3), (1, 0.45)

_NAMED_BY_VALUE = ("likes", "dislikes", "allergy", "medication", "rule", "todo")
"""The subjects of the keys whose attribute is the value itself."""

_NEGATION = re.compile(r"(?i)\b(?:not|no|never|cannot|(?:do|does|did|is|are|was|ca|wo|have|has)n['’]?t)\b")
_NUMBER = re.compile(r"(?:(?<!\S)-)?\d+(?:\.\d+)?|[$€£¥]")
_DAY_AND_MONTH = re.compile(rf"(?i)\d(?:st|nd|rd|th)? (?:of )?{MONTH}\b|\b{MONTH} (?:the )?\d")
_BARE_DAY = re.compile(r"(?i)\b\d\d?(?:st|nd|rd|th)\b")


@dataclass(frozen=True, slots=True)
class Bearing:
    note: Note
    relation: Relation
    chance: float
    """How likely it is that the two are about the same thing."""


def bearings(reading: Reading, statement: Statement, content: str, key: str) -> list[Bearing]:
    """The notes that it bears on, the likeliest first. `content` is the note that it would become."""
    last = just_noted(reading) if statement.leans else []
    same_key = [note for note in reading.known.under(key) if note.key.partition("~")[0] == key][:1]
    nearest = _nearest(reading, statement, content)
    candidates = {note.id: note for note in (*last, *same_key, *nearest) if _is_comparable(note, reading)}
    found = [
        _bearing(statement, content, note, is_last=note in last, has_key=note in same_key)
        for note in candidates.values()
    ]
    found.sort(key=lambda bearing: (bearing.note not in last, -bearing.chance))
    related = [bearing for bearing in found if bearing.relation != Relation.UNRELATED]
    # Words that lean on earlier ones fit many notes, but were said of one.
    return related[:1] if statement.leans else related


def last_message(reading: Reading) -> Turn | None:
    own = (t for t in reversed(reading.before) if t.role == "user" and t.speaker == reading.turn.speaker)
    return next(own, None)


def just_noted(reading: Reading) -> list[Note]:
    """The notes of the speaker's last message."""
    last = last_message(reading)
    return [*reading.known.stated_in(last.id)][-3:] if last else []


def verdict(statement: Statement, content: str, note: str) -> tuple[Relation, float]:
    """What the statement does to a note with these words, and how likely it is to bear on it at all."""
    (said, said_days), (noted, days) = unstamped(content), unstamped(note)
    if words(said) == words(noted) and _numbers(said) == _numbers(noted) and said_days == days:
        return Relation.SAME, 1.0
    chances = shared_reader().relations(said, noted)
    same, adds, replaces, ends, _, unrelated = chances
    if replaces + ends >= RETIRES_FROM:
        relation = Relation.REPLACES if replaces >= ends else Relation.ENDS
        return relation if _may_retire(statement) else Relation.TOUCHES, 1 - unrelated
    if same + adds >= _REPEATS_FROM and not _contradicts(content, note):
        is_same = same >= _SAME_FROM and not _adds(statement, said, noted)
        return Relation.SAME if is_same else Relation.ADDS, 1 - unrelated
    bears = 1 - unrelated >= _TOUCHES_FROM
    return Relation.TOUCHES if bears else Relation.UNRELATED, 1 - unrelated


def _bearing(statement: Statement, content: str, note: Note, *, is_last: bool, has_key: bool) -> Bearing:
    relation, chance = verdict(statement, content, note.content)
    retires = relation in (Relation.REPLACES, Relation.ENDS)
    if retires and ((statement.leans and not is_last) or _is_out_of_reach(statement, note)):
        relation = Relation.TOUCHES
    if relation == Relation.REPLACES and _loses_the_month(content, note.content):
        relation = Relation.TOUCHES
    # A request to forget gets a list and needs the owner's yes, so it must remove nothing before that.
    if relation == Relation.ENDS and note.lasting and "forget" in words(statement.text):
        relation = Relation.TOUCHES
    # Two events of different days are two, however alike.
    if relation in (Relation.SAME, Relation.ADDS) and _on_other_days(content, note):
        relation = Relation.UNRELATED
    if relation == Relation.UNRELATED and has_key and statement.kind in ONE_EACH - {Kind.JOB}:
        relation = Relation.TOUCHES
    return Bearing(note, relation, chance)


def _is_comparable(note: Note, reading: Reading) -> bool:
    return note.speaker == reading.turn.speaker and note.origin != QUOTED


def _nearest(reading: Reading, statement: Statement, content: str) -> Sequence[Note]:
    kind = statement.kind
    most, least = _FOR_LASTING if kind in LASTING else _FOR_BRIEF if kind in BRIEF else _FOR_OTHERS
    found = [note for note in reading.known.similar(content, _SEARCHED) if _is_comparable(note, reading)]
    embedder = shared_embedder()
    if embedder is None or not is_readable(content):
        return found[:most]
    said, topic = embedder.embed([content])[0], set(terms(" ".join(statement.topic)))
    return [
        note
        for note in found
        if topic.intersection(terms(note.content)) or said @ embedder.embed([note.content])[0] >= least
    ][:most]


def _may_retire(statement: Statement) -> bool:
    """Only under the conditions in which replacing was measured: in English, and with both models at hand."""
    measured = not statement.foreign and is_readable(statement.text) and shared_embedder() is not None
    return measured and statement.chances[Kind.QUOTED] <= _QUOTED_AT_MOST


def _contradicts(content: str, note: str) -> bool:
    """Whether each has a number that the other lacks, or only one of the two is negated."""
    said, noted = (_numbers(unstamped(text)[0]) for text in (content, note))
    if said - noted and noted - said:
        return True
    negated = bool(_NEGATION.search(content)) != bool(_NEGATION.search(note))
    return negated and set(terms(_NEGATION.sub("", content))) == set(terms(_NEGATION.sub("", note)))


def _adds(statement: Statement, said: str, noted: str) -> bool:
    """One new word can be all that matters, and the reader may take it for a rewording."""
    new = set(topical(said)) - set(terms(noted)) or _numbers(said) - _numbers(noted)
    return statement.kind != Kind.ASK and (bool(new) or _is_reversed(said, noted))


def _is_reversed(said: str, noted: str) -> bool:
    """Whether two words have changed sides around a third, as in "kit owes me" and "I owe kit"."""
    own, other = (
        [term for word in words(text)[:40] for term in (["i"] if word in ("i", "me") else terms(word))]
        for text in (said, noted)
    )
    places = [other.index(term) for term in dict.fromkeys(own) if term in other]
    return any(first > second > third for first, second, third in combinations(places, 3))


def _numbers(text: str) -> set[str]:
    """Each with its sign and its decimals, and the signs of currencies."""
    return set(_NUMBER.findall(ungrouped(text)))


def _loses_the_month(content: str, note: str) -> bool:
    """A day alone, as in "make that the 13th", says nothing without the date that it corrects."""
    return bool(
        _BARE_DAY.search(content) and _DAY_AND_MONTH.search(note) and not _DAY_AND_MONTH.search(content)
    )


def _on_other_days(content: str, note: Note) -> bool:
    days, noted = unstamped(content)[1], unstamped(note.content)[1]
    return note.memory_type == MemoryType.EPISODIC and bool(days and noted) and days.isdisjoint(noted)


def _is_out_of_reach(statement: Statement, note: Note) -> bool:
    """A name gives way only to a name, a taste to a taste, and an allergy to words that name its allergen."""
    subject, _, attribute = note.key.partition("~")[0].partition(":")
    if (subject, attribute) == ("me", Kind.NAME):
        # Words before it may have begun a game that the reader did not see.
        return statement.kind != Kind.NAME or statement.start > 0
    if subject.endswith("likes") and statement.kind not in (Kind.ASK, Kind.TODO):
        is_a_taste = statement.chance_of({Kind.LIKE, Kind.DISLIKE}) >= _OF_A_TASTE_FROM
        return not (is_a_taste or _NEGATION.search(statement.text))
    allergen = set(terms(attribute)) - set(terms("allergy allergic"))
    return subject.endswith("allergy") and allergen.isdisjoint(terms(statement.text))


def without_a_note(statement: Statement, found: Sequence[Bearing], span: str) -> Iterator[Proposal]:
    """A question can be a mention, and a request can take a task off the list."""
    for bearing in found:
        note, relation = bearing.note, bearing.relation
        if relation == Relation.SAME and statement.kind == Kind.ASK and not statement.leans:
            yield Mention(note_id=note.id, span=span, restated=False)
        elif relation == Relation.ENDS and (not note.lasting or _cancels_an_event(statement, note)):
            yield Withdrawal(note_id=note.id, span=span)


def _cancels_an_event(statement: Statement, note: Note) -> bool:
    return statement.kind == Kind.ASK and note.key.partition("~")[0].endswith(":when")


def with_a_note(fact: Fact, found: Sequence[Bearing]) -> Iterator[Proposal]:
    same, extended, replaced, ended, touched = (
        [bearing.note for bearing in found if bearing.relation == relation]
        for relation in (Relation.SAME, Relation.ADDS, Relation.REPLACES, Relation.ENDS, Relation.TOUCHES)
    )
    yield from (Withdrawal(note_id=note.id, span=fact.span) for note in ended)
    always = fact.importance >= ALWAYS
    # "I have a peanut allergy" is no repeat of a note that is not in every window, whatever the reader says.
    if same and not (replaced or touched) and (not always or same[0].importance >= ALWAYS):
        yield Mention(note_id=same[0].id, span=fact.span, pin=fact.pin)
        return
    if repeated := next(iter(same + extended), None):
        yield Mention(note_id=repeated.id, span=fact.span, restated=False)
        if always and repeated.importance >= ALWAYS:
            # The link takes the new detail into every window.
            fact, touched = replace(fact, pin=False, importance=0.7), [repeated, *touched]
    if ended and always:
        fact = replace(fact, pin=False, importance=0.7)
    keeps_key = replaced and _keeps_its_key(fact, replaced[0].key)
    key = replaced[0].key.partition("~")[0] if keeps_key else fact.key
    yield replace(fact, key=key, replaces=tuple(n.id for n in replaced), touches=tuple(n.id for n in touched))


def _keeps_its_key(fact: Fact, key: str) -> bool:
    """A changed fact keeps its key, unless that names the old value, as `likes:jazz` does."""
    subject, _, attribute = key.partition(":")
    names_a_value = subject.rpartition("-")[2] in _NAMED_BY_VALUE
    return not names_a_value or (subject == fact.key.partition(":")[0] and attribute in fact.content.lower())
