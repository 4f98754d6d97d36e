"""How an old claim and a new one stand to each other: what they share, and where they differ."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

from bide.memory.embedded.claims import Claim
from bide.memory.embedded.english import attributes, vocabulary
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.meaning import Meaning
from bide.memory.embedded.slots import SOMEBODY, people_among
from bide.memory.embedded.spelling import phrase
from bide.memory.embedded.topics import VALUE_KINDS, idea, ideas_of, topic_of
from bide.memory.words import stem, words

CHANGING = frozenset({Cue.CHANGE, Cue.CORRECTION, Cue.NOW, Cue.NEW})
_FAINTLY_NEAR, _SAME_ROOT = 0.2, 0.45
_MOST_WORDS = 12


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
    def shared(self) -> frozenset[str]:
        return (self.old.ideas & self.new.ideas) - ideas_of(vocabulary.MARKS)

    @cached_property
    def akin(self) -> frozenset[str]:
        """The ideas of either claim that the other has in another form: "drums" and "drummer"."""
        old, new = self.old.topic.spellings, self.new.topic.spellings
        own = self.only_old[:_MOST_WORDS]
        if self.old.attribute and not self.same_attribute:
            name = self.old.attribute.name
            old, own = old | {idea(name): name}, [*own, idea(name)]
        return frozenset(
            found
            for one, other in product(own, self.only_new[:_MOST_WORDS])
            if _share_a_root(old[one], new[other])
            and not (one in self.old.names and other in self.new.names)
            and (self.meaning is None or self.near(old[one], new[other]) > _SAME_ROOT)
            for found in (one, other)
        )

    @cached_property
    def clashes(self) -> frozenset[str]:
        """The kinds of value in which each claim has one that the other lacks."""
        old, new = self.old.topic, self.new.topic
        return frozenset(
            k for k in VALUE_KINDS if old.of_kind(k) - new.values and new.of_kind(k) - old.values
        )

    @property
    def unmatched_old(self) -> frozenset[str]:
        """The specific ideas that would be lost with the old claim."""
        return self.old.topic.specific.intersection(self.only_old) - self.akin

    @property
    def unmatched_new(self) -> frozenset[str]:
        return self.new.topic.specific.intersection(self.only_new) - self.akin

    @property
    def flipped(self) -> bool:
        return self.old.negative != self.new.negative

    @property
    def insists(self) -> bool:
        """The new claim says outright that it is a change."""
        gives_way = any(ending.how == "gave way" for ending in self.new.endings)
        return gives_way or not self.new.cues.isdisjoint({Cue.CHANGE, Cue.CORRECTION})

    @property
    def same_attribute(self) -> bool:
        return self.old.attribute is not None and self.old.attribute is self.new.attribute

    @property
    def both_placed(self) -> bool:
        """Each says where something is."""
        claims = (self.old, self.new)
        return all(phrase(attributes.PLACING).search(one.plain) and not one.negative for one in claims)

    @property
    def same_possessives(self) -> bool:
        """Tells "my boss" from "my boss's boss"."""
        return self.old.head.subject.count("s") == self.new.head.subject.count("s")

    @property
    def related(self) -> bool:
        """Worth weighing at all."""
        old, new = self.old, self.new
        if self.same_attribute or self.shared or self.akin or old.topic.values & new.topic.values:
            return True
        may_be_paraphrase = new.cues & (CHANGING | {Cue.AGAIN}) or new.endings or not new.english
        return bool(may_be_paraphrase) and self.near(old.text, new.text) > _FAINTLY_NEAR

    @cached_property
    def other_party(self) -> bool:
        """They are about different people."""
        old, new = self.old, self.new
        if old.subject & new.subject & (old.names | new.names):
            return False
        if SOMEBODY in old.subject ^ new.subject:
            return True
        if not (old.english and new.english):
            return people_among(old.ideas) != people_among(new.ideas)
        if people_among(old.subject) and people_among(new.subject):
            return people_among(old.subject).isdisjoint(new.subject)
        if self.same_attribute and bool(old.subject) != bool(new.subject):
            named, other = (old, new) if old.subject else (new, old)
            is_person = named.subject & named.names or people_among(named.subject)
            return bool(is_person) and named.subject.isdisjoint(other.ideas)
        return False

    @cached_property
    def other_modifier(self) -> bool:
        """One noun with two qualifiers, as in "food budget" and "travel budget", or "dinner on Friday"."""
        old, new = _qualifiers(self.old), _qualifiers(self.new)
        for noun in self.old.subject & old.keys():
            narrows = not self.new.cues & CHANGING and noun in self.new.subject
            if new.get(noun) in self.only_new and (old[noun] in self.only_old or narrows):
                return True
        one, other = (topic_of(" ".join(claim.head.subject)).values for claim in (self.old, self.new))
        return bool(one - other and other - one)

    @property
    def other_occasion(self) -> bool:
        """Each holds under its own condition: "6 on weekdays" and "9 at weekends", "out" and "back"."""
        old, new = (set(words(claim.plain)) for claim in (self.old, self.new))
        differ_otherwise = bool(self.clashes) or min(len(self.only_old), len(self.only_new)) > 1
        is_opposed = any(
            (old - new) & occasions and (new - old) & occasions for occasions in vocabulary.OCCASIONS
        )
        return is_opposed and differ_otherwise and not self.insists

    @property
    def reordered(self) -> bool:
        """The same words in other roles: "tea to coffee" and "coffee to tea"."""
        old, new = list(self.old.core.spellings), list(self.new.core.spellings)
        is_directed = self.old.head.verb == self.new.head.verb != "be" and " and " not in self.old.plain
        is_swap = sorted(old) == sorted(new) and old != new and (old[0], old[-1]) == (new[-1], new[0])
        return is_directed and is_swap and (bool(self.old.subject) or self.old.head.verb == "prefer")

    def near(self, one: str, other: str) -> float:
        return self.meaning.near(one, other) if self.meaning else 0.0


def preposition(claim: Claim) -> str:
    found = phrase("in|on|at|with|for|by|about|from|under").search(claim.plain)
    return found[0] if found else ""


def _share_a_root(one: str, other: str) -> bool:
    short, long = sorted((stem(one), stem(other)), key=len)
    root = short[: max(3, min(len(short) - 1, 5))]
    return len(short) > 2 and (long.startswith(root) or (len(short) > 3 and short in long))


def _qualifiers(claim: Claim) -> dict[str, str]:
    return {idea(noun): idea(before) for before, noun in pairwise(claim.plain.rstrip(".!").split())}
