"""Which known notes an ending retires."""

import re
from collections.abc import Sequence

from bide.memory.embedded.claims import Claim, claim_of
from bide.memory.embedded.endings import Ending
from bide.memory.embedded.english import attributes, cues
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.priorities import states_a_taste
from bide.memory.embedded.slots import people_among
from bide.memory.embedded.spelling import pattern, plain
from bide.memory.embedded.topics import idea, share, topic_of
from bide.memory.notes import Note

_AS_GOOD = 0.1


def withdrawn(ending: Ending, notes: Sequence[Note]) -> list[Note]:
    """Those that fit the ending best. A liking takes with it whatever else praised the thing."""
    fits = [(fit, note) for note in notes if (fit := _fit(ending, claim_of(note.content)))]
    best = max((fit for fit, _ in fits), default=0.0)
    return [note for fit, note in fits if fit >= best - _AS_GOOD or _praises(claim_of(note.content), ending)]


def _praises(old: Claim, ending: Ending) -> bool:
    return ending.attribute is attributes.LIKES and share(ending.topic.ideas, old.ideas) >= 0.75


def can_end(ending: Ending, old: Claim) -> bool:
    """Whether the old claim is the sort of thing that this ending could end, whatever it is about."""
    if old.only_ends or Cue.FORMER in old.cues:
        return False
    if ending.how in ("finished", "happened"):
        under_way = old.head.verb.endswith("ing") and old.head.kind == "self" and not old.is_a("likes")
        return old.is_a("todo") or (ending.how == "finished" and under_way and not old.is_event)
    if ending.how == "dropped":
        return not old.is_a("allergy", "name")
    if old.is_event or old.negative != ending.negative:
        return ending.how == "gave way" and not old.negative and Cue.CHANGE in old.cues
    if ending.attribute is attributes.LIKES:
        return old.attribute is None or old.is_a("likes", "favorite")
    return ending.attribute is None or old.attribute in (None, ending.attribute)


def remainder(ending: Ending, content: str) -> str | None:
    """A note that lists several things, without the one that ended. None if it is not such a list."""
    found = pattern(cues.LIST).search(content)
    if not found or claim_of(content).attribute is None:
        return None
    items = re.split(r",? and |, ", found[1])
    left = [item for item in items if topic_of(plain(item)).specific.isdisjoint(ending.topic.ideas)]
    if not left or len(left) == len(items) or not all(topic_of(plain(item)).specific for item in items):
        return None
    listed = left[0] if len(left) == 1 else f"{', '.join(left[:-1])} and {left[-1]}"
    return content[: found.start(1)] + listed + content[found.end(1) :]


def _fit(ending: Ending, old: Claim) -> float:
    """Nothing unless the ending is about this claim. More, the more exactly it names it."""
    if not (can_end(ending, old) and _same_party(ending, old)):
        return 0.0
    gone, had = ending.topic.ideas | ending.topic.values, old.ideas | old.topic.values
    if not gone:
        return float(bool(old.attribute and old.attribute.single and old.attribute is ending.attribute))
    core = old.core.ideas if old.core.specific else old.core.ideas | old.core.values
    named, covered = share(gone, had), share(core, gone)
    if old.is_a("likes") and old.names & core and gone.isdisjoint(core | old.core.values):
        # Liking an author outlasts going off a genre that was mentioned in passing.
        return 0.0
    if ending.how == "happened":
        return named + covered if _settles(gone, old) else 0.0
    if old.attribute and old.attribute.single and idea(old.attribute.name) in gone and named > 0.7:
        return 1 + named
    exact = ending.topic.specific | ending.topic.values
    if not (exact & had or (not exact and min(named, covered) >= 0.5)):
        return 0.0
    return named + covered if _is_enough(ending, old, named, covered) else 0.0


def _is_enough(ending: Ending, old: Claim, named: float, covered: float) -> bool:
    """`named` is the share of the ending that is in the old claim, and `covered` the reverse."""
    if ending.attribute is attributes.LIKES and states_a_taste(old):
        names = old.names & old.core.ideas
        return named >= 0.6 or covered >= 0.7 or bool(names and names <= ending.topic.ideas)
    if covered >= 0.7:
        return named >= 0.3
    is_long_list = " and " in old.plain and len(old.core.specific) > 4 and not old.is_a("todo")
    if is_long_list:
        return False
    if ending.how == "gave way":
        return named >= 0.7 and (bool(ending.subject) or covered >= 0.3 or not old.subject)
    is_its_subject = ending.how != "ceased" or old.subject <= ending.topic.ideas
    return (named >= 0.6 and covered >= 0.3) or (named >= 0.9 and covered >= 0.15 and is_its_subject)


def _settles(deed: frozenset[str], task: Claim) -> bool:
    """Whether a deed is the task done: the same verb, to the same thing."""
    ideas = list(task.core.spellings)
    verb_matches = bool(ideas) and (ideas[0] in deed or not pattern(cues.TASK_VERB).search(task.plain))
    return verb_matches and share(ideas, deed) >= 0.6


def _same_party(ending: Ending, old: Claim) -> bool:
    if ending.subject:
        return share(ending.subject, old.ideas) >= 0.5
    someone = people_among(old.subject) or (old.subject & old.names if old.attribute else frozenset[str]())
    return not someone or not someone.isdisjoint(ending.topic.ideas)
