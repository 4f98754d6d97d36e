"""The changes that are too plain to need the network."""

from bide.memory.embedded.doubts import doubts
from bide.memory.embedded.english import vocabulary
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.pairs import CHANGING, Pair, preposition
from bide.memory.embedded.slots import people_among
from bide.memory.embedded.spelling import NUMBER, pattern
from bide.memory.embedded.topics import idea, ideas_of, share


def surely_changes(pair: Pair) -> bool:
    """Of a pair that may change."""
    if (Cue.PASSING in pair.new.cues and not pair.insists) or any(doubts(pair).values()):
        return False
    return any(
        rule(pair) for rule in (_denies, _gives_other_value, _gives_other_name, _fills_the_slot, _moves_it)
    )


def _denies(pair: Pair) -> bool:
    """As in "I'm not allergic to kiwi"."""
    old, new = pair.old, pair.new
    is_same = (
        old.attribute is new.attribute and old.subject == new.subject and old.core.ideas == new.core.ideas
    )
    is_lasting = not (new.head.past or Cue.PLANNED in new.cues or new.topic.values - old.topic.values)
    return pair.flipped and is_same and is_lasting and bool(old.core.ideas)


def _gives_other_value(pair: Pair) -> bool:
    """As in "My locker is 204", or in "The dentist got moved to Friday"."""
    old, new = pair.old, pair.new
    if not pair.clashes or old.negative or new.negative or old.is_event:
        return False
    if new.cues & CHANGING and old.subject and share(old.subject, new.ideas) > 0.7:
        return pair.insists or not (pair.only_old or new.topic.specific.intersection(pair.only_new))
    if pair.only_old or pair.only_new or old.subject != new.subject:
        return False
    is_a_count = pair.clashes <= {NUMBER} and "oclock" not in new.ideas and old.head.kind == "self"
    return bool(old.subject) or bool(new.topic.specific and (is_a_count or new.cues & CHANGING))


def _gives_other_name(pair: Pair) -> bool:
    """As in "My manager is Tomas"."""
    old, new = pair.old, pair.new
    is_one_of_many = people_among(old.subject) - ideas_of(vocabulary.SOLE_RELATIONS)
    role = people_among(old.subject) & ideas_of(vocabulary.SOLE_RELATIONS)
    successor = pattern(r"\b(?:my|our|a) new (\w+)").search(new.plain)
    if successor and idea(successor[1]) in role and old.names.issuperset(pair.only_old):
        return bool(pair.only_old and new.names - old.names)
    if not (pair.only_old and pair.only_new) or old.subject != new.subject or is_one_of_many or old.negative:
        return False
    only_names = old.names.issuperset(pair.only_old) and new.names.issuperset(pair.only_new)
    is_alike = old.head.verb == new.head.verb and preposition(old) == preposition(new) and not old.is_event
    is_of_a_thing = bool(old.subject - old.names) and old.head.verb == "be"
    return only_names and is_alike and (is_of_a_thing or (Cue.NOW in new.cues and bool(preposition(old))))


def _fills_the_slot(pair: Pair) -> bool:
    """An attribute that holds one value is given another."""
    old, new = pair.old, pair.new
    if not (pair.same_attribute and old.attribute and old.attribute.single and old.subject == new.subject):
        return False
    differs = pair.clashes or (pair.only_old and pair.only_new)
    if old.negative or new.negative or Cue.PLANNED in new.cues or not differs:
        return False
    is_named_alike = bool(old.names - old.subject) <= bool(new.names - new.subject)
    if old.is_a("name", "favorite", "age", "bank", "salary"):
        return True
    is_like_for_like = len(pair.only_old) == len(pair.only_new) == 1 and preposition(old) == preposition(new)
    if old.is_a("home") and is_like_for_like and not new.cues:
        return True
    return is_named_alike and (bool(new.cues & CHANGING) or (old.is_a("employer", "car") and bool(old.names)))


def _moves_it(pair: Pair) -> bool:
    """As in "The key is in the flowerpot"."""
    old, new = pair.old, pair.new
    if not (old.subject and old.subject <= new.ideas and pair.only_old and pair.only_new):
        return False
    is_a_thing = not (people_among(old.subject) or old.subject & ideas_of(vocabulary.FIXED_PLACES))
    is_movable = is_a_thing and not old.topic.values
    return is_movable and pair.both_placed and len(pair.only_new) <= 2 and new.subject <= old.subject
