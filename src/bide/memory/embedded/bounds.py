"""What is certain about a pair of claims. The network is asked only about what these rules leave open."""

from bide.memory.embedded.claims import Claim
from bide.memory.embedded.english import attributes, grammar, vocabulary
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.pairs import CHANGING, Pair, preposition
from bide.memory.embedded.slots import people_among
from bide.memory.embedded.spelling import NUMBER, phrase
from bide.memory.embedded.topics import COLOUR, idea, ideas_of, share

_HEDGES = frozenset({Cue.UNSURE, Cue.HEARSAY, Cue.FORMER})
_BRIEF = 5
"""Specific words. A longer claim is more than one attribute and its value."""
_NO_PLACE = -0.06


def may_repeat(pair: Pair) -> bool:
    old, new = pair.old, pair.new
    if pair.other_party or pair.clashes or pair.reordered:
        return False
    if pair.question:
        return 2 * len(pair.only_new) < len(new.ideas)
    if pair.flipped or any(ending.how == "finished" for ending in new.endings):
        return False
    if Cue.ADDED in new.cues and pair.only_old and pair.only_new:
        return False
    if not _is_anchored(pair):
        return False
    return not (old.is_event and new.is_event and old.dates and new.dates and old.dates != new.dates)


def may_change(pair: Pair) -> bool:
    old, new = pair.old, pair.new
    differs = pair.flipped or pair.reordered or pair.only_new or new.topic.values - old.topic.values
    if pair.question or new.only_ends or not differs:
        return False
    return not any(
        rule(pair)
        for rule in (
            _is_hedged,
            _is_an_event,
            _adds_one_more,
            _has_other_subject,
            _says_another_thing,
            _is_loose,
        )
    )


def surely_changes(pair: Pair) -> bool:
    """Of a pair that may change."""
    if Cue.PASSING in pair.new.cues and not pair.insists:
        return False
    return any(
        rule(pair) for rule in (_denies, _gives_other_value, _gives_other_name, _fills_the_slot, _moves_it)
    )


def _is_anchored(pair: Pair) -> bool:
    """Enough of the old claim is there again: a name, a value, or most of its words."""
    old, new = pair.old, pair.new
    covered = share(old.core.ideas, new.ideas) if old.core.ideas else float(pair.same_attribute)
    if old.is_event or len(new.topic.specific) > _BRIEF:
        return covered > 0.7
    if len(old.topic.specific) > _BRIEF:
        return covered > 0.7 or share(new.topic.ideas, old.ideas) > 0.7
    is_exact = old.topic.values & new.topic.values or (old.names | new.names) & pair.shared
    is_telling = not pair.only_old or bool(old.topic.specific & new.ideas)
    return bool(is_exact) or (is_telling and covered >= 0.4)


def _is_loose(pair: Pair) -> bool:
    """Neither fills the same place in a sentence as the other, or the old one says much else."""
    old, new = pair.old, pair.new
    if pair.same_attribute and old.attribute and old.attribute.single:
        return False
    if (
        len(old.topic.specific) > _BRIEF
        and share(old.topic.ideas, new.ideas) < 0.5
        and not (pair.clashes and pair.insists)
    ):
        return True
    if pair.flipped and share(old.core.ideas, new.ideas) > 0.7:
        return False
    both_name = old.names - old.subject and new.names - old.ideas
    same_verb = idea(old.head.verb) == idea(new.head.verb) and old.subject == new.subject
    is_brief = len(new.topic.specific) <= _BRIEF
    return not (
        pair.clashes
        or (
            is_brief
            and (
                both_name
                or (pair.shared and pair.insists)
                or (same_verb and (pair.shared or _has_own_verb(old)))
                or _is_placed(pair)
            )
        )
    )


def _is_placed(pair: Pair) -> bool:
    return all(
        phrase(attributes.PLACING).search(claim.plain) and not claim.negative
        for claim in (pair.old, pair.new)
    )


def _is_hedged(pair: Pair) -> bool:
    cues = pair.new.cues
    return (
        bool(cues & _HEDGES)
        and Cue.CORRECTION not in cues
        and not (pair.insists and pair.shared - _attribute(pair))
    )


def _is_an_event(pair: Pair) -> bool:
    """What happened stays so, and something happening seldom changes how things stand."""
    old, new = pair.old, pair.new
    if pair.insists:
        return new.is_event and Cue.UNSURE in old.cues and not pair.clashes
    if old.is_event:
        return new.is_event or Cue.PASSING in old.cues or not new.cues & CHANGING
    return new.is_event and not (new.cues & {Cue.BEGUN, Cue.NOW, Cue.NEW} or COLOUR in pair.clashes)


def _adds_one_more(pair: Pair) -> bool:
    """Likes, allergies, tasks, pets and friends come several at a time."""
    old, new = pair.old, pair.new
    about_the_same = bool(old.topic.specific & new.ideas)
    if pair.flipped and about_the_same:
        return False
    if old.is_a("allergy"):
        return Cue.CORRECTION not in new.cues
    if old.only_ends or (old.is_a("likes") and not (about_the_same or "instead" in new.plain)):
        return True
    if pair.insists:
        return False
    if old.is_a("likes"):
        return not phrase(attributes.ONE_WAY_OF_LIKING).search(old.plain)
    one_of_many = people_among(old.ideas & new.ideas) - ideas_of(vocabulary.SOLE_RELATIONS) - old.subject
    holds_many = pair.same_attribute and old.is_a("plays", "speaks", "learning", "todo")
    return Cue.ADDED in new.cues or ((holds_many or bool(one_of_many)) and not pair.clashes)


def _has_other_subject(pair: Pair) -> bool:
    old, new = pair.old, pair.new
    if pair.other_party or (
        pair.other_modifier and not old.is_a("favorite") and (pair.clashes or not pair.insists)
    ):
        return True
    if people_among(new.subject) - old.ideas and not phrase("me|my").search(new.plain.partition(" ")[2]):
        return not (
            pair.insists
            and new.head.past
            and pair.shared
            and not new.attribute
            and "s" not in new.head.subject
        )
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
        describes_it = old.names and not (new.names or new.topic.values or pair.insists)
        return old.is_a("home") and bool(describes_it or _moves_to_no_place(pair))
    if people_among(old.subject) & new.subject and _is_naming(old):
        return (
            not new.names - old.names
            or new.attribute is not None
            or bool(preposition(new) and not _is_naming(new) and new.head.subject[:1] == old.head.subject[:1])
        )
    if old.attribute and new.attribute and old.attribute.single and new.attribute.single:
        return not (old.is_a("occupation") and "unemploy" in old.ideas)
    if pair.insists or (pair.flipped and pair.shared):
        return False
    if len(pair.clashes) > 1 and not old.subject and not new.cues & CHANGING:
        return True
    if old.attribute and old.attribute.single and not old.is_a("diet") and not pair.clashes:
        return new.head.verb != "be" and not (new.cues & {Cue.NEW} and pair.shared)
    return _has_own_verb(old) and _has_own_verb(new) and idea(old.head.verb) != idea(new.head.verb)


def _moves_to_no_place(pair: Pair) -> bool:
    """As in "We moved to Kubernetes"."""
    value = " ".join(pair.new.topic.spellings[one] for one in pair.only_new[:3])
    is_a_move = pair.new.head.verb in ("moved", "moving") and not pair.new.topic.values
    return is_a_move and pair.meaning is not None and pair.meaning.placeness(value) < _NO_PLACE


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
        return pair.insists or not pair.only_old
    if pair.only_old or pair.only_new or old.subject != new.subject:
        return False
    is_a_count = pair.clashes <= {NUMBER} and "oclock" not in new.ideas and old.head.kind == "self"
    return bool(old.subject) or bool(new.topic.specific and (is_a_count or new.cues & CHANGING))


def _gives_other_name(pair: Pair) -> bool:
    """As in "My manager is Tomas"."""
    old, new = pair.old, pair.new
    is_one_of_many = people_among(old.subject) - ideas_of(vocabulary.SOLE_RELATIONS)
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
    if (
        old.negative
        or new.negative
        or Cue.PLANNED in new.cues
        or not (pair.clashes or (pair.only_old and pair.only_new))
    ):
        return False
    is_named_alike = bool(old.names - old.subject) <= bool(new.names - new.subject)
    if old.is_a("name", "favorite", "age", "bank", "salary"):
        return True
    return is_named_alike and (bool(new.cues & CHANGING) or (old.is_a("employer", "car") and bool(old.names)))


def _moves_it(pair: Pair) -> bool:
    """As in "The key is in the flowerpot"."""
    old, new = pair.old, pair.new
    if not (old.subject and old.subject <= new.ideas and pair.only_old and pair.only_new) or people_among(
        old.subject
    ):
        return False
    is_movable = old.subject.isdisjoint(ideas_of(vocabulary.FIXED_PLACES)) and not old.topic.values
    return is_movable and _is_placed(pair) and len(pair.only_new) <= 2 and new.subject <= old.subject


def _is_naming(claim: Claim) -> bool:
    return (
        claim.head.verb in ("be", "called") and not preposition(claim) and bool(claim.names - claim.subject)
    )


def _has_own_verb(claim: Claim) -> bool:
    return bool(claim.head.verb) and idea(claim.head.verb) not in ideas_of(grammar.LIGHT_VERBS)


def _attribute(pair: Pair) -> set[str]:
    return {idea(pair.old.attribute.name)} if pair.old.attribute else set()
