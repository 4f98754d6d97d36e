"""Which notes say the same thing, and the one note that they become."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import pairwise
from typing import Any

from bide.memory.compaction.normal_form import CURRENCIES, DATE, normal_form, signature
from bide.memory.notes import OWNER, MemoryType, Note, Tier
from bide.text.dates import WEEKDAYS
from bide.text.words import word_set

# How the key starts when whoever added the note chose none.
_UNNAMED = "note:"
_LONGEST_BARE_VALUE = 2

_RELATIVE_TIMES = word_set(
    "today tonight yesterday tomorrow ago heute gestern morgen hoy ayer mañana hoje ontem amanhã "
    "aujourd demain oggi ieri domani"
)
_RELATIVE_DAYS_UNSPACED = ("今天", "昨天", "明天", "今日", "昨日", "明日", "오늘", "어제", "내일")
_PERIODS = word_set("morning afternoon evening night week weekend month year").union(WEEKDAYS)
_ACTORS = word_set("i we he she they just have has")
_IRREGULAR_PASTS = word_set(
    "ate bought broke brought came caught did done drank drove eaten fed fell flew forgot found gave given "
    "got had heard left lent lost made met paid put ran read rode sang sat saw sent slept sold spent spoke "
    "swam taken taught threw told took went withdrew woke won wore wrote"
)
_STATES = word_set(
    "am is are be have has prefer prefers like likes love loves use uses need needs cost costs live lives "
    "work works want wants earn earns pay pays owe owes"
)


@dataclass(frozen=True, slots=True)
class Merge:
    """`absorbed` leave, and `result` holds what they said. With a `host`, the result is that pinned note."""

    absorbed: Sequence[Note]
    result: Note
    host: Note | None = None


def fingerprint(content: str) -> str:
    """32 hex digits, equal for any two texts that may merge.

    A store that indexes it finds all the candidates for `plan_merges` without reading its other notes.
    """
    return digest([signature(normal_form(content))])


def digest(parts: Iterable[str]) -> str:
    return hashlib.blake2b(" ".join(parts).encode(errors="surrogatepass"), digest_size=16).hexdigest()


def find_merges(notes: Iterable[Note], preserved_types: Collection[MemoryType], zone: tzinfo) -> list[Merge]:
    """Sameness is equality of a normal form, so the cost is linear however alike the notes are."""
    alike: dict[str, list[Note]] = {}
    for note in notes:
        if note.tier != Tier.STANDING:
            alike.setdefault(signature(normal_form(note.content)), []).append(note)
    merges: list[Merge] = []
    for candidates in alike.values():
        if len(candidates) > 1:
            for group in _same_statements(candidates, zone):
                if len(group) > 1 and any(note.tier != Tier.PINNED for note in group):
                    merges.append(_merge(sorted(group, key=lambda n: (n.updated_at, n.id)), preserved_types))
    return merges


def _same_statements(notes: Sequence[Note], zone: tzinfo) -> Iterable[list[Note]]:
    """The same words mean something else from another mouth, and, for an event, on another day."""
    words = normal_form(min(note.content for note in notes))
    bound = {episode: is_bound_to_its_day(words, episode=episode) for episode in (False, True)}
    groups: dict[object, list[Note]] = {}
    for note in notes:
        bound_to_its_day = bound[note.memory_type == MemoryType.EPISODIC]
        day = note.created_at.astimezone(zone).date() if bound_to_its_day else None
        # A bare value, as in add("Lisbon", key="sister:home"), has its meaning from its key.
        bare = len(words) <= _LONGEST_BARE_VALUE and not (note.sources or note.key.startswith(_UNNAMED))
        groups.setdefault((note.origin, note.speaker, day, note.key if bare else None), []).append(note)
    return groups.values()


def _merge(group: Sequence[Note], preserved_types: Collection[MemoryType]) -> Merge:
    """`group` is ordered oldest first."""
    absorbed = [note for note in group if note.tier != Tier.PINNED]
    ids = [note.id for note in absorbed]
    if host := next((note for note in group if note.tier == Tier.PINNED), None):
        related = list(dict.fromkeys([*host.related_memory_ids, *ids]))
        return Merge(absorbed, replace(host, **_pooled([*absorbed, host]), related_memory_ids=related), host)
    lead = max(group, key=_fitness_to_lead)
    preserved = [n.memory_type for n in (lead, *group) if n.memory_type in preserved_types]
    timers = [note.expires_at for note in group if note.expires_at]
    tier = _tier(group)
    result = replace(
        lead,
        **_pooled(group),
        id=digest(f"{note.id} {note.updated_at.timestamp()}" for note in group),
        tier=tier,
        created_at=min(note.created_at for note in group),
        expires_at=max(timers) if tier == Tier.FADING and len(timers) == len(group) else None,
        memory_type=preserved[0] if preserved else lead.memory_type,
        related_memory_ids=ids,
        gist=all(note.gist for note in group),
    )
    return Merge(absorbed, result)


def _fitness_to_lead(note: Note) -> tuple[bool, bool, bool, float]:
    """The merged note takes its words and key from a fact if it can, and from one written with care."""
    text = note.content
    return not note.gist, not text.endswith("?"), not (text.islower() or text.isupper()), note.importance


def _pooled(notes: Sequence[Note]) -> dict[str, Any]:
    """Where metadata disagree, the last note's value stands."""
    return {
        "tags": list(dict.fromkeys(tag for note in notes for tag in note.tags)),
        "metadata": {name: value for note in notes for name, value in note.metadata.items()},
        "sources": list(dict.fromkeys(source for note in notes for source in note.sources)),
        "importance": max(note.importance for note in notes),
        "updated_at": max(note.updated_at for note in notes),
        "mentions": max(len(_stating_messages(notes)), *(note.mentions for note in notes)),
    }


def _stating_messages(notes: Sequence[Note]) -> set[str]:
    """The owner's messages behind the facts among these notes. Nothing else counts as a mention."""
    return {note.sources[0] for note in notes if note.sources and note.origin == OWNER and not note.gist}


def _tier(notes: Sequence[Note]) -> Tier:
    if len(_stating_messages(notes)) > 1:
        return Tier.PINNED
    return Tier.STEADY if any(note.tier == Tier.STEADY for note in notes) else Tier.FADING


def is_bound_to_its_day(words: Sequence[str], *, episode: bool) -> bool:
    """`words` is a normal form. In doubt the answer is yes, and the notes of two days both stay."""
    if _counts_from_today(words):
        return True
    if any(word.startswith(DATE) and word.count("-") == 2 for word in words):
        return False
    bare_purchase = not CURRENCIES.isdisjoint(words) and _STATES.isdisjoint(words)
    return episode or bare_purchase or _tells_a_deed(words)


def _counts_from_today(words: Sequence[str]) -> bool:
    unspaced = "".join(words)
    return (
        not _RELATIVE_TIMES.isdisjoint(words)
        or any(day in unspaced for day in _RELATIVE_DAYS_UNSPACED)
        or any(word in ("this", "last", "next") and period in _PERIODS for word, period in pairwise(words))
    )


def _tells_a_deed(words: Sequence[str]) -> bool:
    """A participle describes a state after a verb like "is", and at the end, as in "backup checked"."""
    state = False
    for n, word in enumerate(words):
        past = word in _IRREGULAR_PASTS or (len(word) > 3 and word.endswith("ed") and word[-3] != "e")
        if past and ((n and words[n - 1] in _ACTORS) or not (state or n == len(words) - 1)):
            return True
        state = state or word in _STATES
    return False
