"""What speaks against a change without ruling it out. The network weighs these."""

from collections.abc import Iterable

from bide.memory.embedded.claims import Claim
from bide.memory.embedded.english import grammar, vocabulary
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.pairs import CHANGING, Pair, preposition
from bide.memory.embedded.slots import people_among
from bide.memory.embedded.spelling import phrase
from bide.memory.embedded.topics import COLOUR, idea, ideas_of, share

BRIEF = 5
"""Specific words. A longer claim is more than one attribute and its value."""


def doubts(pair: Pair) -> dict[str, bool]:
    return {
        "is an event": is_an_event(pair),
        "has another subject": _has_other_subject(pair),
        "says another thing": _says_another_thing(pair),
        "is loose": _is_loose(pair),
        "is one of many": _is_one_of_many(pair),
        "gives a nationality": _has_nationality(pair.only_old) != _has_nationality(pair.only_new),
    }


def is_an_event(pair: Pair) -> bool:
    """What happened stays so, and something happening seldom changes how things stand."""
    old, new = pair.old, pair.new
    if pair.insists:
        return new.is_event and Cue.UNSURE in old.cues and not pair.clashes
    if old.is_event:
        return new.is_event or Cue.PASSING in old.cues or not new.cues & CHANGING
    return new.is_event and not (new.cues & {Cue.BEGUN, Cue.NOW, Cue.NEW} or COLOUR in pair.clashes)


def _has_other_subject(pair: Pair) -> bool:
    old, new = pair.old, pair.new
    if people_among(new.subject) - old.ideas and not phrase("me|my").search(new.plain.partition(" ")[2]):
        # In "The doctor raised my dose", the other person only makes the change.
        makes_it = pair.insists and new.head.past and pair.shared and not new.attribute
        return not makes_it or "s" in new.head.subject
    old_own, new_own = old.subject - new.ideas, new.subject - old.ideas
    if old.subject and new.subject:
        is_swapped = old.subject.isdisjoint(new.subject) and old.head.verb == new.head.verb != "be"
        names_differ = old_own & old.names and new_own & new.names and Cue.CORRECTION not in new.cues
        is_apart = old_own == old.subject and new_own == new.subject and Cue.CORRECTION not in new.cues
        return bool(is_swapped or names_differ or is_apart) or (
            bool(people_among(old.subject)) and not pair.same_possessives and not pair.clashes
        )
    someone = (old.subject & old.names) | (new.subject & new.names)
    return bool(someone) and idea(old.head.verb) == idea(new.head.verb) and _has_own_verb(old)


def _says_another_thing(pair: Pair) -> bool:
    """The subject may be the same, but the two say different things of it."""
    old, new = pair.old, pair.new
    if not (pair.shared or pair.same_attribute):
        # Only a bare "I use Vim" can give way to words that have nothing in common with it.
        is_bare = not (old.subject or old.topic.values or new.dangles or new.subject)
        if not is_bare or (new.attribute and not old.attribute):
            return not (old.is_a("occupation") and "unemploy" in old.ideas)
    if pair.same_attribute:
        return False
    if people_among(old.subject) & new.subject and _is_naming(old):
        tells_of_them = preposition(new) and new.head.subject[:1] == old.head.subject[:1]
        return bool(new.names <= old.names or new.attribute or tells_of_them)
    if old.attribute and new.attribute and old.attribute.single and new.attribute.single:
        return not (old.is_a("occupation") and "unemploy" in old.ideas)
    if pair.insists or (pair.flipped and pair.shared):
        return False
    if len(pair.clashes) > 1 and not old.subject and not new.cues & CHANGING:
        return True
    if old.attribute and old.attribute.single and not old.is_a("diet") and not pair.clashes:
        return new.head.verb != "be" and not (new.cues & {Cue.NEW} and pair.shared)
    return _has_own_verb(old) and _has_own_verb(new) and idea(old.head.verb) != idea(new.head.verb)


def _is_loose(pair: Pair) -> bool:
    """Neither fills the same place in a sentence as the other, or the old one says much else."""
    old, new = pair.old, pair.new
    if pair.same_attribute and old.attribute and old.attribute.single:
        return False
    says_much_else = len(old.topic.specific) > BRIEF and share(old.topic.ideas, new.ideas) < 0.5
    if says_much_else and not (pair.clashes and pair.insists):
        return True
    if pair.flipped and share(old.core.ideas, new.ideas) > 0.7:
        return False
    both_name = old.names - old.subject and new.names - old.ideas
    same_verb = idea(old.head.verb) == idea(new.head.verb) and old.subject == new.subject
    same_predicate = same_verb and (pair.shared or _has_own_verb(old))
    is_parallel = both_name or same_predicate or pair.both_placed or (pair.shared and pair.insists)
    return not (pair.clashes or (is_parallel and len(new.topic.specific) <= BRIEF))


def _is_one_of_many(pair: Pair) -> bool:
    old, new = pair.old, pair.new
    people = people_among(old.ideas & new.ideas) - ideas_of(vocabulary.SOLE_RELATIONS) - old.subject
    holds_many = pair.same_attribute and old.is_a("plays", "learning")
    return bool(holds_many or people) and not (pair.clashes or pair.insists)


def _has_nationality(ideas: Iterable[str]) -> bool:
    return not ideas_of(vocabulary.NATIONALITIES).isdisjoint(ideas)


def _is_naming(claim: Claim) -> bool:
    return (
        claim.head.verb in ("be", "called") and not preposition(claim) and bool(claim.names - claim.subject)
    )


def _has_own_verb(claim: Claim) -> bool:
    return bool(claim.head.verb) and idea(claim.head.verb) not in ideas_of(grammar.LIGHT_VERBS)
