"""What a clause says has ended: a habit given up, a task done, a value that gave way."""

from dataclasses import dataclass
from typing import Literal

from bide.memory.embedded.english import attributes, cues
from bide.memory.embedded.english.attributes import Attribute
from bide.memory.embedded.slots import slot_of
from bide.memory.embedded.spelling import pattern, phrase
from bide.memory.embedded.topics import Topic

How = Literal["ceased", "dropped", "finished", "happened", "gave way"]

_WAYS: tuple[tuple[How, tuple[str, ...]], ...] = (
    ("dropped", cues.DROPPING),
    ("ceased", cues.CEASING),
    ("finished", cues.FINISHING),
)


@dataclass(frozen=True, slots=True)
class Ending:
    how: How
    """`dropped` is an order to strike something off. `happened` is any deed, which may settle a task."""
    subject: frozenset[str]
    attribute: Attribute | None
    topic: Topic
    """Empty when the clause only points: "that's done"."""
    negative: bool
    """What ended was itself a denial or a dislike."""


def endings_in(clause: str) -> tuple[Ending | None, str]:
    """What a clause in plain spelling ends, and what is left of it that holds now."""
    if clause.startswith("your "):
        return None, clause
    for source in cues.GIVING_WAY:
        if found := pattern(source).search(clause):
            rest = (
                clause[: found.start(1)].removesuffix("not ").removesuffix("from ") + clause[found.end(1) :]
            )
            return _ending("gave way", clause, found[1]), " ".join(rest.split())
    if phrase(cues.NOT_ENDED).search(clause):
        return None, clause
    for how, sources in _WAYS:
        for source in sources:
            if found := pattern(source).search(clause):
                rest = clause[found.end() :].partition(",")[2].strip() if how == "ceased" else ""
                return _ending(how, clause, " ".join(found.groups())), rest
    slot = slot_of(clause)
    is_deed = slot.head.kind == "self" and slot.head.past and not slot.negative
    return _ending("happened", clause, clause) if is_deed else None, clause


def _ending(how: How, clause: str, gone: str) -> Ending:
    whole = slot_of(clause.partition(",")[0])
    slot = slot_of(" ".join(pattern(cues.BOOKKEEPING).sub(" ", gone).split()))
    attribute = slot.attribute if how == "ceased" else None
    if how == "ceased" and (whole.attribute is attributes.LIKES or phrase("like").search(gone)):
        attribute = attributes.LIKES
    subject = (
        whole.subject
        if whole.head.kind == "named" and not phrase("me|us").search(clause)
        else frozenset[str]()
    )
    return Ending(how, subject, attribute, slot.topic, slot.negative and how == "ceased")
