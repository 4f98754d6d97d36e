"""Whether a new claim repeats an old one, changes it, or stands beside it.

Rules say what can never be a change or a repeat. Between those bounds a small network weighs the evidence.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from bide.memory.embedded.claims import Claim
from bide.memory.embedded.english import attributes, vocabulary
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.meaning import Meaning
from bide.memory.embedded.slots import SOMEBODY, people_among
from bide.memory.embedded.spelling import DAY, HANDLE, NUMBER, pattern, phrase
from bide.memory.embedded.topics import COLOUR, VALUE_KINDS, idea, ideas_of, share, topic_of, weight

VERDICTS = ("both", "repeat", "change")
"""The network's classes, in order."""

_MOST_WORDS = 6
_CHANGING = frozenset({Cue.CHANGE, Cue.CORRECTION, Cue.NOW, Cue.NEW})


@dataclass(frozen=True)
class Pair:
    old: Claim
    new: Claim
    meaning: Meaning | None
    question: bool = False

    @cached_property
    def only_old(self) -> list[str]:
        return [one for one in self.old.topic.spellings if one not in self.new.ideas]

    @cached_property
    def only_new(self) -> list[str]:
        return [one for one in self.new.topic.spellings if one not in self.old.ideas]

    @cached_property
    def clashes(self) -> frozenset[str]:
        """The kinds of value in which each claim has one that the other lacks."""
        old, new = self.old.topic, self.new.topic
        return frozenset(
            k for k in VALUE_KINDS if old.of_kind(k) - new.values and new.of_kind(k) - old.values
        )

    @property
    def same_attribute(self) -> bool:
        return self.old.attribute is not None and self.old.attribute is self.new.attribute

    @property
    def related(self) -> bool:
        """Worth weighing at all."""
        old, new = self.old, self.new
        if self.same_attribute or old.ideas & new.ideas or old.topic.values & new.topic.values:
            return True
        return (
            bool(new.cues & _CHANGING or new.endings or self.clashes or not new.english)
            and self._near(old.text, new.text) > 0.25
        )

    @cached_property
    def other_party(self) -> bool:
        """They are about different people."""
        old, new = self.old, self.new
        if old.subject & new.subject & (old.names | new.names):
            return False
        if SOMEBODY in old.subject ^ new.subject:
            return True
        if people_among(old.subject) and people_among(new.subject):
            return people_among(old.subject).isdisjoint(new.subject)
        if self.same_attribute and bool(old.subject) != bool(new.subject):
            named, other = (old, new) if old.subject else (new, old)
            return (
                bool(named.subject & named.names or people_among(named.subject))
                and not named.subject & other.ideas
            )
        return False

    @cached_property
    def other_modifier(self) -> bool:
        """One noun with two qualifiers, as in "food budget" and "travel budget", or "dinner on Friday"."""
        old, new = _qualifiers(self.old), _qualifiers(self.new)
        for noun in self.old.subject & old.keys():
            if old[noun] in self.only_old and new.get(noun) in self.only_new:
                return True
        one, other = (topic_of(" ".join(claim.head.subject)).values for claim in (self.old, self.new))
        return bool(one - other and other - one)

    @property
    def reordered(self) -> bool:
        """The same words in other roles: "tea to coffee" and "coffee to tea", "Ana owes Bo" and "Bo owes Ana"."""
        old, new = list(self.old.core.spellings), list(self.new.core.spellings)
        is_directed = self.old.head.verb == self.new.head.verb != "be" and " and " not in self.old.plain
        is_swap = sorted(old) == sorted(new) and old != new and (old[0], old[-1]) == (new[-1], new[0])
        return is_directed and is_swap and (bool(self.old.subject) or self.old.head.verb == "prefer")

    @property
    def may_change(self) -> bool:
        old, new = self.old, self.new
        flipped, shared = old.negative != new.negative, bool(old.topic.specific & new.ideas)
        if self.question or self.other_party or new.only_ends or (self.other_modifier and self.clashes):
            return False
        holds_many = self.same_attribute and old.is_a("plays", "speaks", "learning", "todo")
        if holds_many and not (flipped or self.clashes or new.cues & {Cue.CHANGE, Cue.CORRECTION}):
            return False
        if new.is_event and not new.cues & {Cue.CORRECTION, Cue.CHANGE}:
            if old.is_event or not (new.cues & {Cue.BEGUN, Cue.NOW} or COLOUR in self.clashes):
                return False
        if Cue.ADDED in new.cues and Cue.CHANGE not in new.cues and not (flipped or self.clashes):
            return False
        if old.is_a("allergy") and not (flipped and shared) and Cue.CORRECTION not in new.cues:
            return False
        if (old.is_a("likes") or old.only_ends) and not (
            shared or (old.is_a("likes") and "instead" in new.plain)
        ):
            return False
        return bool(
            flipped or self.clashes or self.only_new or self.reordered or new.topic.values - old.topic.values
        )

    @property
    def plainly_changes(self) -> bool:
        """The same words about the same subject, with another value: "My locker is 204"."""
        old, new = self.old, self.new
        hedged = new.cues & {Cue.ADDED, Cue.PASSING, Cue.UNSURE, Cue.HEARSAY, Cue.FORMER}
        if (
            hedged
            or old.subject != new.subject
            or old.head.past
            or new.head.past
            or old.negative
            or new.negative
        ):
            return False
        if not (self.only_old or self.only_new):
            is_a_count = self.clashes == {NUMBER} and "oclock" not in new.ideas and bool(new.topic.specific)
            return bool(self.clashes) and (bool(old.subject) or (is_a_count and old.head.kind == "self"))
        if self.same_attribute and old.is_a("favorite"):
            return bool(self.only_old and self.only_new)
        is_one_of_many = people_among(old.subject) - ideas_of(vocabulary.SOLE_RELATIONS)
        only_names = old.names.issuperset(self.only_old) and new.names.issuperset(self.only_new)
        is_alike = old.head.verb == new.head.verb == "be" and _preposition(old) == _preposition(new)
        has_both = bool(old.subject and self.only_old and self.only_new) and self.same_possessives
        return has_both and only_names and is_alike and not is_one_of_many

    @property
    def same_possessives(self) -> bool:
        """Tells "my boss" from "my boss's boss"."""
        return self.old.head.subject.count("s") == self.new.head.subject.count("s")

    @property
    def may_repeat(self) -> bool:
        old, new = self.old, self.new
        if self.other_party or self.clashes or self.reordered:
            return False
        if self.question:
            return share(new.core.ideas, old.ideas) >= 0.5 or (self.same_attribute and not self.only_new)
        if old.negative != new.negative or any(ending.how == "finished" for ending in new.endings):
            return False
        return not (old.is_event and new.is_event and old.dates != new.dates and old.dates and new.dates)

    def features(self) -> dict[str, float]:
        found = self._overlap() | self._subjects() | self._values() | self._forms() | self._nearness()
        found |= {f"new {cue}": cue in self.new.cues for cue in Cue}
        found |= {f"old {cue}": cue in self.old.cues for cue in (Cue.PASSING, Cue.FORMER, Cue.UNSURE)}
        return {name: float(value) for name, value in found.items()}

    def _overlap(self) -> dict[str, float]:
        old, new = self.old, self.new
        old_frame, new_frame = old.core.ideas - old.names, new.core.ideas - new.names
        return {
            "old covered": share(old.core.ideas, new.ideas) if old.core.ideas else self.same_attribute,
            "new covered": share(new.core.ideas, old.ideas) if new.core.ideas else self.same_attribute,
            "old frame covered": share(old_frame, new.ideas),
            "new frame covered": share(new_frame, old.ideas),
            "shared": _scaled(weight(old.ideas & new.ideas)),
            "only old": _scaled(weight(self.only_old)),
            "only new": _scaled(weight(self.only_new)),
            "nothing only old": weight(self.only_old) < 1,
            "nothing only new": weight(self.only_new) < 1,
            "each has its own": min(weight(self.only_old), weight(self.only_new)) >= 1,
        }

    def _subjects(self) -> dict[str, float]:
        old, new = self.old, self.new
        same = old.subject == new.subject
        single = self.same_attribute and old.attribute is not None and old.attribute.single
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
            "single attribute, other value": single
            and bool(self.clashes or (self.only_old and self.only_new)),
            "same plural attribute": self.same_attribute and not single,
            "attributes differ": bool(old.attribute and new.attribute) and not self.same_attribute,
            "one attribute": bool(old.attribute) != bool(new.attribute),
            "old attribute single": bool(old.attribute and old.attribute.single),
            "new attribute single": bool(new.attribute and new.attribute.single),
        }

    def _values(self) -> dict[str, float]:
        old, new = self.old, self.new
        old_names, new_names = old.names.intersection(self.only_old), new.names.intersection(self.only_new)
        gone = [ending for ending in new.endings if ending.how != "happened"]
        return {
            "values clash": bool(self.clashes),
            **{f"clash {kind}": kind in self.clashes for kind in (NUMBER, DAY, HANDLE, COLOUR)},
            "values clash alone": bool(self.clashes)
            and min(weight(self.only_old), weight(self.only_new)) < 1,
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

    def _forms(self) -> dict[str, float]:
        old, new = self.old, self.new
        verb = idea(old.head.verb)
        return {
            "same verb": verb == idea(new.head.verb) and verb not in ("", "be", "have"),
            "same verb, changing": verb == idea(new.head.verb)
            and verb not in ("", "be")
            and bool(new.cues & _CHANGING),
            "old verb reused": verb in new.topic.ideas,
            "other verb": verb != idea(new.head.verb) and not (self.same_attribute or new.head.past),
            "new of this": _qualified_as_new(new) in old.ideas,
            "new of another": Cue.NEW in new.cues and _qualified_as_new(new) in self.only_new,
            "same possessives": self.same_possessives,
            "other modifier": self.other_modifier,
            "reordered": self.reordered,
            "both be": old.head.verb == new.head.verb == "be",
            "old have": verb in ("have", "has", "get", "own"),
            "both placed": all(phrase(attributes.PLACING).search(claim.plain) for claim in (old, new)),
            "same preposition": bool(_preposition(old)) and _preposition(old) == _preposition(new),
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
            "new changing": bool(new.cues & _CHANGING),
            "new points back": new.points_back,
            "question": self.question,
            "foreign": not (old.english and new.english),
        }

    def _nearness(self) -> dict[str, float]:
        old, new = self._words(self.old, self.only_old), self._words(self.new, self.only_new)
        all_old, all_new = (
            self._words(self.old, self.old.core.spellings),
            self._words(self.new, self.new.core.spellings),
        )
        old_value = _value(self.old, self.only_old)
        new_value = _value(self.new, self.only_new)
        meaning = self.meaning
        forward = meaning.nearest(old, all_new) if meaning else []
        backward = meaning.nearest(new, all_old) if meaning else []
        return {
            "has meaning": meaning is not None,
            "near": 2 * self._near(self.old.text, self.new.text),
            "frames near": 2 * self._near(_frame(self.old), _frame(self.new)),
            "values near": 2 * self._near(old_value, new_value),
            "values of a kind": meaning.same_kind(old_value, new_value) if meaning else 0,
            "words nearest": 2 * max(meaning.nearest(old, new), default=0) if meaning else 0,
            "old words far": 2 * (1 - min(forward, default=1)),
            "new words far": 2 * (1 - min(backward, default=1)),
        }

    def _near(self, one: str, other: str) -> float:
        return self.meaning.near(one, other) if self.meaning else 0.0

    @staticmethod
    def _words(claim: Claim, ideas: Iterable[str]) -> list[str]:
        specific = claim.topic.specific
        return [claim.topic.spellings[one] for one in ideas if one in specific][:_MOST_WORDS]


def _scaled(count: float) -> float:
    return min(count, 6) / 3


def _preposition(claim: Claim) -> str:
    found = phrase("in|on|at|with|for|by|about|from|under").search(claim.plain)
    return found[0] if found else ""


def _qualifiers(claim: Claim) -> dict[str, str]:
    return {idea(noun): idea(before) for before, noun in pairwise(claim.plain.rstrip(".!").split())}


def _qualified_as_new(claim: Claim) -> str:
    found = pattern(r"\bnew\ (\w+)").search(claim.plain)
    return idea(found[1]) if found else ""


def _value(claim: Claim, own: Sequence[str]) -> str:
    """The words that most likely give the claim's value: its own names, or else its last own words."""
    candidates = [one for one in own if one not in claim.subject and one != idea(claim.head.verb)]
    chosen = [one for one in candidates if one in claim.names] or candidates
    return " ".join(claim.topic.spellings[one] for one in chosen[-3:])


def _frame(claim: Claim) -> str:
    """The claim without its names and values, which leaves what sort of thing it says."""
    said = pattern(r"(?<![\#@§\w])[^\W\d]+").findall(claim.plain)
    return " ".join(word for word in said if idea(word) not in claim.names - claim.subject)
