"""The evidence about a pair of claims that the network weighs."""

from bide.memory.embedded.alignment import alignment
from bide.memory.embedded.claims import Claim
from bide.memory.embedded.doubts import doubts
from bide.memory.embedded.english import vocabulary
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.pairs import CHANGING, Pair, preposition
from bide.memory.embedded.slots import people_among
from bide.memory.embedded.spelling import DAY, HANDLE, NUMBER, pattern
from bide.memory.embedded.topics import COLOUR, idea, ideas_of, share, weight

VERDICTS = ("both", "repeat", "change")
"""The network's classes, in order."""


def features(pair: Pair) -> dict[str, float]:
    """In the order of the network's inputs. Any change here calls for training it again."""
    found = _overlap(pair) | _subjects(pair) | _values(pair) | _forms(pair)
    found |= alignment(pair) | doubts(pair)
    found |= {f"new {cue}": cue in pair.new.cues for cue in Cue}
    found |= {f"old {cue}": cue in pair.old.cues for cue in (Cue.PASSING, Cue.FORMER, Cue.UNSURE)}
    return {name: float(value) for name, value in found.items()}


def _overlap(pair: Pair) -> dict[str, float]:
    old, new = pair.old, pair.new
    old_frame, new_frame = old.core.ideas - old.names, new.core.ideas - new.names
    return {
        "old covered": share(old.core.ideas, new.ideas) if old.core.ideas else pair.same_attribute,
        "new covered": share(new.core.ideas, old.ideas) if new.core.ideas else pair.same_attribute,
        "old frame covered": share(old_frame, new.ideas),
        "new frame covered": share(new_frame, old.ideas),
        "shared": _scaled(weight(old.ideas & new.ideas)),
        "only old": _scaled(weight(pair.only_old)),
        "only new": _scaled(weight(pair.only_new)),
        "nothing only old": weight(pair.only_old) < 1,
        "nothing only new": weight(pair.only_new) < 1,
        "each has its own": min(weight(pair.only_old), weight(pair.only_new)) >= 1,
    }


def _subjects(pair: Pair) -> dict[str, float]:
    old, new = pair.old, pair.new
    same = old.subject == new.subject
    single = pair.same_attribute and old.attribute is not None and old.attribute.single
    people = people_among(old.subject) & new.subject
    return {
        "same subject": same and bool(old.subject),
        "both mine": same and not old.subject,
        "old subject covered": share(old.subject, new.ideas),
        "new subject covered": share(new.subject, old.ideas),
        "old subject absent": bool(old.subject) and old.subject.isdisjoint(new.ideas),
        "new subject absent": bool(new.subject) and new.subject.isdisjoint(old.ideas),
        "subjects differ": bool(old.subject - new.ideas and new.subject - old.ideas),
        "subjects swap": bool(old.subject and new.subject and old.subject.isdisjoint(new.subject))
        and old.subject <= new.ideas
        and new.subject <= old.ideas,
        "another person": bool(people_among(new.core.ideas) - old.ideas),
        "sole role": bool(people & ideas_of(vocabulary.SOLE_RELATIONS)),
        "shared role": bool(people - ideas_of(vocabulary.SOLE_RELATIONS)),
        "same single attribute": single,
        "single attribute, other value": single and bool(pair.clashes or (pair.only_old and pair.only_new)),
        "same plural attribute": pair.same_attribute and not single,
        "attributes differ": bool(old.attribute and new.attribute) and not pair.same_attribute,
        "one attribute": bool(old.attribute) != bool(new.attribute),
        "old attribute single": bool(old.attribute and old.attribute.single),
        "new attribute single": bool(new.attribute and new.attribute.single),
    }


def _values(pair: Pair) -> dict[str, float]:
    old, new = pair.old, pair.new
    old_names, new_names = old.names.intersection(pair.only_old), new.names.intersection(pair.only_new)
    gone = [ending for ending in new.endings if ending.how != "happened"]
    return {
        "values clash": bool(pair.clashes),
        **{f"clash {kind}": kind in pair.clashes for kind in (NUMBER, DAY, HANDLE, COLOUR)},
        "values clash alone": bool(pair.clashes) and min(weight(pair.only_old), weight(pair.only_new)) < 1,
        "values shared": bool(old.topic.values & new.topic.values),
        "value only old": bool(old.topic.values - new.topic.values),
        "value only new": bool(new.topic.values - old.topic.values),
        "names clash": bool(old_names - old.subject and new_names - new.subject),
        "subject names clash": bool(old_names & old.subject and new_names & new.subject),
        "name only old": bool(old_names),
        "name only new": bool(new_names),
        "names shared": bool((old.names | new.names) & old.topic.ideas & new.topic.ideas),
        "dates differ": bool(old.dates and new.dates) and old.dates != new.dates,
        "new ends something": bool(gone),
        "new ends this": any(ending.topic.ideas & old.ideas for ending in gone),
    }


def _forms(pair: Pair) -> dict[str, float]:
    old, new = pair.old, pair.new
    verb = idea(old.head.verb)
    return {
        "same verb": verb == idea(new.head.verb) and verb not in ("", "be", "have"),
        "same verb, changing": verb == idea(new.head.verb)
        and verb not in ("", "be")
        and bool(new.cues & CHANGING),
        "old verb reused": verb in new.topic.ideas,
        "other verb": verb != idea(new.head.verb) and not (pair.same_attribute or new.head.past),
        "new of this": _qualified_as_new(new) in old.ideas,
        "new of another": Cue.NEW in new.cues and _qualified_as_new(new) in pair.only_new,
        "same possessives": pair.same_possessives,
        "other modifier": pair.other_modifier,
        "reordered": pair.reordered,
        "both be": old.head.verb == new.head.verb == "be",
        "old have": verb in ("have", "has", "get", "own"),
        "both placed": pair.both_placed,
        "same preposition": bool(preposition(old)) and preposition(old) == preposition(new),
        "flipped": old.negative != new.negative,
        "flipped alone": old.negative != new.negative and share(old.core.ideas, new.ideas) > 0.7,
        "old event": old.is_event,
        "new event": new.is_event,
        "old order": old.head.kind == "order",
        "new order": new.head.kind == "order",
        "old liking": old.is_a("likes"),
        "new liking": new.is_a("likes"),
        "old task": old.is_a("todo"),
        "new task": new.is_a("todo"),
        "new changing": bool(new.cues & CHANGING),
        "new points back": new.points_back,
        "question": pair.question,
        "foreign": not (old.english and new.english),
    }


def _scaled(count: float) -> float:
    return min(count, 6) / 3


def _qualified_as_new(claim: Claim) -> str:
    found = pattern(r"\bnew (\w+)").search(claim.plain)
    return idea(found[1]) if found else ""
