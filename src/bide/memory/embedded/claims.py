"""Reading a statement as a claim: about whom or what, which attribute, what value, and what it ends."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from bide.memory.embedded import clauses
from bide.memory.embedded.clauses import Head
from bide.memory.embedded.dates import unstamped
from bide.memory.embedded.endings import Ending, endings_in
from bide.memory.embedded.english import cues, grammar
from bide.memory.embedded.english.attributes import LIKES, Attribute
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.slots import Slot, slot_of
from bide.memory.embedded.spelling import pattern, phrase, plain
from bide.memory.embedded.topics import Topic, idea, joined
from bide.memory.words import words

LONGEST = 700
"""Characters of a statement that are read."""

_LATER_WORD = re.compile(r"(?<=[\w,;:&] )[\"'“*]?([^\W\d_]\w+)")


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    text: str
    plain: str
    """The clauses that hold now, in plain spelling."""
    head: Head
    subject: frozenset[str]
    """Empty when the speaker is the subject."""
    attribute: Attribute | None
    topic: Topic
    """Of all that holds now."""
    core: Topic
    """Of the main clause alone."""
    names: frozenset[str]
    dates: frozenset[str]
    negative: bool
    cues: frozenset[Cue]
    endings: tuple[Ending, ...]
    only_ends: bool
    """It says that something has ended, and not what holds instead."""
    points_back: bool
    english: bool

    @property
    def ideas(self) -> frozenset[str]:
        """With the attribute's name, which "I sold my car" shares with "I drive a Skoda"."""
        return self.topic.ideas | ({idea(self.attribute.name)} if self.attribute else set[str]())

    @property
    def is_event(self) -> bool:
        """It tells of something that happened once, rather than of how things stand."""
        return self.head.past and not self.only_ends and (self.attribute is None or self.is_a("plays"))

    @property
    def dangles(self) -> bool:
        """It leans on an "it" or a "he" before it has named anything."""
        whole = plain(self.text)
        found = phrase(cues.POINTING_BACK).search(whole)
        return found is not None and self.english and _says_nothing(slot_of(whole[: found.start()]).topic)

    def is_a(self, *names: str) -> bool:
        return self.attribute is not None and self.attribute.name in names


@lru_cache(maxsize=2048)
def claim_of(statement: str) -> Claim:
    text, dates = unstamped(statement[:LONGEST])
    text = pattern(cues.QUOTED_SPEECH).sub(r"\1", text)
    parts = [plain(text[start:end]) for start, end in clauses.split(text)] or [plain(text)]
    holding, endings = _sort(parts)
    only_ends, holding = not holding, holding or parts
    slots = [slot_of(part) for part in holding]
    at = _main(slots)
    main, core = slots[at], slots[at].topic
    points_back = bool(phrase(cues.POINTING_BACK).search(holding[at]))
    ceased = [ending for ending in endings if ending.how == "ceased"]
    # After "I used to like X", what follows is still about X unless it names something else that is liked.
    same_taste = (
        bool(ceased) and ceased[0].attribute is LIKES and (ceased[0].negative or main.attribute is None)
    )
    if points_back or same_taste or _says_nothing(core):
        earlier = [ending.topic for ending in endings if ending.how in ("ceased", "finished")]
        core = joined([*earlier, *(slot.topic for slot in slots[: at + 1])])
    attribute = main.attribute or (
        ceased[0].attribute if ceased and (only_ends or points_back or same_taste) else None
    )
    held = ", ".join(holding)
    shares_subject = main.head.implied and holding[at] != parts[0] and main.head.verb.endswith("s")
    return Claim(
        text=text,
        plain=held,
        head=main.head,
        subject=slot_of(parts[0]).subject if shares_subject else main.subject,
        attribute=attribute,
        topic=joined([core, *(slot.topic for slot in slots)]),
        core=core,
        names=_names(text, main.head),
        dates=dates,
        negative=_is_negative(main, ceased, only_ends),
        cues=cues_of(held) | cues_of(plain(text)) - {Cue.FORMER, Cue.UNSURE},
        endings=tuple(endings),
        only_ends=only_ends,
        points_back=points_back,
        english=clauses.is_english(text),
    )


def conclusion_of(claim: Claim) -> Claim | None:
    """What follows the reason in "Dale retired, so our plumber is Bartek"."""
    found = pattern(cues.CONCLUDING).search(claim.text)
    if not found or claim.cues & {Cue.UNSURE, Cue.FORMER}:
        return None
    conclusion = claim_of(claim.text[found.end() :])
    return replace(conclusion, cues=conclusion.cues | claim.cues & {Cue.PASSING, Cue.ADDED, Cue.HEARSAY})


@lru_cache(maxsize=256)
def cues_of(text: str) -> frozenset[Cue]:
    """Of text in plain spelling."""
    return frozenset(cue for cue, source in cues.CUES.items() if phrase(source).search(text))


def _sort(parts: Sequence[str]) -> tuple[list[str], list[Ending]]:
    """The clauses that hold now, and the endings."""
    holding: list[str] = []
    endings: list[Ending] = []
    for n, part in enumerate(parts):
        ending, rest = endings_in(part)
        if ending and n and _says_nothing(ending.topic):
            # "I don't enjoy it any more" is about what came before.
            ending = replace(ending, topic=endings[-1].topic if endings else slot_of(parts[n - 1]).topic)
        endings += [ending] if ending else []
        holding += [rest] if rest else []
    if any(phrase(cues.STILL_SO).search(part) for part in holding):
        return list(parts), []
    if any(ending.how in ("ceased", "dropped", "finished") for ending in endings):
        slots = {part: slot_of(part) for part in holding}
        holding = [part for part, slot in slots.items() if slot.attribute or not _says_nothing(slot.topic)]
    return holding, endings


def _main(slots: Sequence[Slot]) -> int:
    """Which clause makes the claim: the first with an attribute, or else with something to say."""
    with_attribute = [n for n, slot in enumerate(slots) if slot.attribute]
    saying = [n for n, slot in enumerate(slots) if not _says_nothing(slot.topic)]
    return (with_attribute or saying or [0])[0]


def _is_negative(main: Slot, ceased: Sequence[Ending], only_ends: bool) -> bool:
    if ceased and (only_ends or (ceased[0].attribute is LIKES and main.attribute is None)):
        return not ceased[0].negative
    return only_ends or main.negative


def _says_nothing(topic: Topic) -> bool:
    return not (topic.specific or topic.values)


def _names(text: str, head: Head) -> frozenset[str]:
    found = [word for word in _LATER_WORD.findall(text) if word != word.lower()]
    if head.kind == "named" and head.subject and head.subject[0] not in grammar.DETERMINERS:
        found += text.split()[:1] if text[0].isupper() else []
    return frozenset(idea(word) for name in found for word in words(name)[:1])
