"""What a pair of claims cannot be. The network is asked only about what these rules leave open."""

from collections.abc import Iterable
from itertools import pairwise

from bide.memory.embedded.claims import Claim
from bide.memory.embedded.doubts import BRIEF, doubts, is_an_event
from bide.memory.embedded.english import attributes, vocabulary
from bide.memory.embedded.english.cues import ARRANGED, Cue
from bide.memory.embedded.pairs import CHANGING, Pair
from bide.memory.embedded.slots import people_among
from bide.memory.embedded.spelling import DAY, phrase
from bide.memory.embedded.topics import idea, ideas_of, share

_HEDGES = frozenset({Cue.UNSURE, Cue.HEARSAY, Cue.FORMER})
_NO_PLACE = -0.06
_MOST_LOST = 3


def may_repeat(pair: Pair) -> bool:
    old, new = pair.old, pair.new
    if pair.other_party or pair.clashes or pair.reordered:
        return False
    if pair.question:
        asked = new.ideas - ideas_of(vocabulary.ASKING_WORDS)
        return 2 * len(asked - old.ideas) < len(asked)
    if pair.flipped or any(ending.how == "finished" for ending in new.endings):
        return False
    if Cue.ADDED in new.cues and pair.only_old and pair.only_new:
        return False
    if new.head.kind == "listener" or (old.is_a("todo") and new.is_event) or not _is_anchored(pair):
        return False
    if old.is_event and not (new.is_event or Cue.AGAIN in new.cues or old.names & pair.shared):
        return False
    return not (old.is_event and new.is_event and old.dates and new.dates and old.dates != new.dates)


def may_change(pair: Pair) -> bool:
    old, new = pair.old, pair.new
    differs = pair.flipped or pair.reordered or pair.only_new or new.topic.values - old.topic.values
    if pair.question or new.only_ends or pair.other_party or not differs:
        return False
    if any(
        rule(pair)
        for rule in (
            _is_hedged,
            _denies_another_value,
            _is_one_occasion,
            _adds_one_more,
            _is_about_another,
            _is_no_move,
        )
    ):
        return False
    return _gives_a_rival(pair) and (_may_overrule_doubts(pair) or not any(doubts(pair).values()))


def _gives_a_rival(pair: Pair) -> bool:
    """Something in the new claim stands where the old one's value did, and little else would be lost.

    Most sentences that share a topic and a "now" are only more talk about it.
    """
    old, new = pair.old, pair.new
    lost, gained = pair.unmatched_old, pair.unmatched_new
    if pair.same_attribute and old.attribute and old.attribute.single:
        return True
    if (new.head.kind == "listener" and not pair.clashes) or not _may_be_revised(pair):
        return False
    is_redated = old.dates and old.dates != new.dates and (new.dates or new.topic.of_kind(DAY))
    is_typed = bool(
        pair.clashes or (old.names & lost and new.names & gained) or (is_redated and pair.insists)
    )
    if not (pair.shared or pair.akin or pair.same_attribute):
        # Names cannot be told in a message typed without capitals.
        is_one_for_one = pair.insists and len(lost) == len(gained) == 1 and not (old.subject or new.subject)
        return (is_typed or is_one_for_one) and max(
            len(old.topic.specific), len(new.topic.specific)
        ) <= _MOST_LOST
    if pair.flipped or pair.reordered:
        return len(lost) <= 1 or share(old.core.ideas, new.ideas) > 0.7
    if is_typed:
        return len(lost - old.names) <= _MOST_LOST or (pair.insists and share(old.subject, new.ideas) > 0.7)
    is_plain = pair.insists or not (Cue.PLANNED in old.cues or old.head.kind == "fragment")
    return (
        is_plain and not (old.is_event or old.dangles) and len(lost) <= 2 and len(gained) <= 2 + pair.insists
    )


def _may_be_revised(pair: Pair) -> bool:
    """What happened stays so unless it is corrected, or was itself a change. A task stays until done."""
    old, new = pair.old, pair.new
    if old.is_a("todo"):
        return bool(pair.clashes and pair.shared) or pair.flipped
    brought_a_state = old.cues & (CHANGING | {Cue.BEGUN}) or phrase(ARRANGED).search(old.plain)
    return not old.is_event or bool(pair.shared and (Cue.CORRECTION in new.cues or brought_a_state))


def _may_overrule_doubts(pair: Pair) -> bool:
    """The network has learned to do so from short statements that show some sign of a change."""
    old, new = pair.old, pair.new
    is_brief = max(len(old.topic.specific), len(new.topic.specific)) <= BRIEF + 1
    has_sign = bool(pair.clashes or pair.insists or new.cues & (CHANGING | {Cue.BEGUN}))
    return is_brief and has_sign and not (new.is_a("likes", "todo") or (old.is_event and is_an_event(pair)))


def _denies_another_value(pair: Pair) -> bool:
    """As "I don't live in Lisbon" does, beside "I live in Porto"."""
    if not pair.new.negative or pair.old.negative or pair.insists:
        return False
    return bool(pair.clashes or (pair.only_old and pair.only_new and Cue.NOW not in pair.new.cues))


def _is_one_occasion(pair: Pair) -> bool:
    """As "I joined at 11 today" is, beside "Standup is at 9"."""
    new = pair.new
    if not new.is_event or pair.insists or new.cues & CHANGING or new.attribute:
        return False
    return Cue.PASSING in new.cues or (bool(new.dates) and Cue.BEGUN not in new.cues)


def _is_about_another(pair: Pair) -> bool:
    """As in "the food budget" and "the travel budget", "Ana lives" and "Bo lives", or "my son's doctor"."""
    old, new = pair.old, pair.new
    if pair.other_modifier and not old.is_a("favorite") and (pair.clashes or not pair.insists):
        return True
    if Cue.CORRECTION in new.cues:
        return False
    each_names_one = (old.subject & old.names) - new.ideas and (new.subject & new.names) - old.ideas
    owners = (_owners(old) ^ _owners(new)) - pair.shared
    is_mine = any(phrase("my|our").match(claim.plain) for claim in (old, new))
    has_other_owner = owners and old.subject & new.subject and (is_mine or people_among(owners))
    return bool(pair.other_occasion or has_other_owner or (pair.same_attribute and each_names_one))


def _owners(claim: Claim) -> frozenset[str]:
    return frozenset(idea(word) for word, after in pairwise(claim.head.subject) if after == "s")


def _is_no_move(pair: Pair) -> bool:
    """It says more of the same home, or what moved is not the home at all."""
    old, new = pair.old, pair.new
    if not (pair.same_attribute and old.is_a("home")):
        return False
    is_unnamed = not (new.names or new.topic.values) and phrase("(?:in|on|at) (?:an?|the|my)").search(
        new.plain
    )
    describes_it = old.names and is_unnamed and not pair.insists
    is_nearby = phrase("near").search(new.plain) and not new.cues & CHANGING
    is_wider = _is_country(pair.only_old) != _is_country(pair.only_new) and not new.cues & CHANGING
    return bool(describes_it or is_nearby or is_wider or _moves_to_no_place(pair))


def _is_anchored(pair: Pair) -> bool:
    """Enough of the old claim is there again: a name, a value, or most of its words."""
    old, new = pair.old, pair.new
    covered = share(old.core.ideas, new.ideas | pair.akin) if old.core.ideas else float(pair.same_attribute)
    if old.is_event or len(new.topic.specific) > BRIEF:
        return covered > (0.6 if old.names & pair.shared else 0.7)
    if len(old.topic.specific) > BRIEF:
        return covered > 0.7 or share(new.topic.ideas, old.ideas) > 0.7
    is_exact = old.topic.values & new.topic.values or (old.names | new.names) & pair.shared
    is_telling = not pair.only_old or bool(old.topic.specific & (new.ideas | pair.akin))
    strays = min(len(pair.unmatched_old), len(pair.unmatched_new))
    return bool(is_exact) or (is_telling and covered >= 0.4 and strays < 2)


def _is_hedged(pair: Pair) -> bool:
    """Hearsay counts when it brings news of a thing: "They say the flight is now at 9"."""
    cues = pair.new.cues
    is_news = cues & _HEDGES <= {Cue.HEARSAY} and Cue.NOW in cues and pair.old.subject & pair.shared
    is_outright = Cue.CORRECTION in cues or (pair.insists and pair.shared - _attribute(pair))
    return bool(cues & _HEDGES) and not (is_news or is_outright)


def _adds_one_more(pair: Pair) -> bool:
    """Likes, allergies, tasks and languages come several at a time."""
    old, new = pair.old, pair.new
    about_the_same = bool(old.topic.specific & new.ideas)
    if pair.flipped and about_the_same:
        return False
    if old.is_a("allergy") or old.only_ends:
        return True
    replaces_the_unnamed = "instead" in new.plain and not new.endings
    if old.is_a("likes") and not (about_the_same or replaces_the_unnamed):
        return True
    if pair.insists:
        return False
    if old.is_a("likes"):
        return not phrase(attributes.ONE_WAY_OF_LIKING).search(old.plain)
    return Cue.ADDED in new.cues or (pair.same_attribute and old.is_a("speaks", "todo") and not pair.clashes)


def _moves_to_no_place(pair: Pair) -> bool:
    """As in "We moved to Kubernetes"."""
    value = " ".join(pair.new.topic.spellings[one] for one in pair.only_new[:3])
    is_a_move = pair.new.head.verb in ("moved", "moving") and not pair.new.topic.values
    return is_a_move and pair.meaning is not None and pair.meaning.placeness(value) < _NO_PLACE


def _is_country(ideas: Iterable[str]) -> bool:
    return not ideas_of(vocabulary.COUNTRIES).isdisjoint(ideas)


def _attribute(pair: Pair) -> set[str]:
    return {idea(pair.old.attribute.name)} if pair.old.attribute else set()
