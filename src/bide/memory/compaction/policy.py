"""What an owner lets compaction do, which notes that protects, and how the others are scored."""

import difflib
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, cast

from bide.errors import InvalidRequest
from bide.memory.notes import MemoryType, Note, Tier

NEEDED_BY = "needed-by:"
"""A tag that starts so protects its note under every policy."""

_HALF_LIFE_DAYS = 60
_DAYS_AGED_UNDER_A_TIMER = 7.0


@dataclass(frozen=True, init=False)
class CompactionPolicy:
    """`None` switches `max_memories` or `stale_after_days` off. Tags match in any letter case.

    Code written for Mneno may also pass `discard_stale=False`, which is `stale_after_days=None`, and
    `explain`, which changes nothing: every decision has its reason.
    """

    max_memories: int | None
    min_score_to_keep: float
    merge_duplicates: bool
    stale_after_days: int | None
    preserve_memory_types: list[MemoryType]
    preserve_tags: list[str]

    def __init__(
        self,
        /,
        *,
        max_memories: int | None = None,
        min_score_to_keep: float = 0.20,
        merge_duplicates: bool = True,
        stale_after_days: int | None = 180,
        preserve_memory_types: Iterable[MemoryType | str] = (MemoryType.OPERATIONAL, MemoryType.PREFERENCE),
        preserve_tags: Iterable[str] = (),
        **others: object,
    ) -> None:
        _switch("explain", others.pop("explain", True))
        discard_stale = _switch("discard_stale", others.pop("discard_stale", True))
        if others:
            raise _unknown_setting(next(iter(others)))
        stale_after_days = _count("stale_after_days", stale_after_days)
        vars(self).update(
            max_memories=_count("max_memories", max_memories),
            min_score_to_keep=_share("min_score_to_keep", min_score_to_keep),
            merge_duplicates=_switch("merge_duplicates", merge_duplicates),
            stale_after_days=stale_after_days if discard_stale else None,
            preserve_memory_types=[
                _memory_type(name) for name in _names("preserve_memory_types", preserve_memory_types)
            ],
            preserve_tags=_names("preserve_tags", preserve_tags),
        )

    def __hash__(self) -> int:
        return hash(repr(self))

    @classmethod
    def from_json(cls, data: object) -> "CompactionPolicy":
        """From parsed JSON. Settings that it leaves out keep their defaults."""
        if not isinstance(data, Mapping):
            raise _refusal("A compaction policy", "an object of settings", data)
        return cls(**{str(name): value for name, value in cast(Mapping[Any, Any], data).items()})

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "preserve_memory_types": [kind.value for kind in self.preserve_memory_types],
            "preserve_tags": list(self.preserve_tags),
        }


def is_protected(note: Note, policy: CompactionPolicy) -> bool:
    """Whether the policy may never discard this note."""
    return protection(note, policy) is not None


def protection(note: Note, policy: CompactionPolicy) -> str | None:
    """Why the note is protected, in plain words."""
    if note.tier == Tier.STANDING:
        return "It is a standing instruction."
    if note.tier == Tier.PINNED:
        return "It is pinned."
    if note.follows and note.tier == Tier.STEADY:
        return "It updates an older note."
    if note.memory_type in policy.preserve_memory_types:
        return f"The policy preserves {note.memory_type} notes."
    for tag in note.tags:
        if tag.startswith(NEEDED_BY):
            return f"It is needed by {tag.removeprefix(NEEDED_BY)}."
    if note.tags and policy.preserve_tags:
        held = {tag.strip().casefold() for tag in note.tags}
        for tag in policy.preserve_tags:
            if tag.casefold() in held:
                return f"The policy preserves the tag {tag!r}."
    return None


def _refusal(name: str, wanted: str, value: object) -> InvalidRequest:
    shown = reprlib.repr(value)
    # The error's value travels as JSON, which has no NaN and no sets.
    plain = isinstance(value, str | int) or (isinstance(value, float) and abs(value) < float("inf"))
    return InvalidRequest(f"{name} must be {wanted}, not {shown}.", value=value if plain else shown)


def _unknown_setting(name: str) -> InvalidRequest:
    settings = [field.name for field in fields(CompactionPolicy)]
    close = difflib.get_close_matches(name[:100], settings, n=1)
    return InvalidRequest(
        f"A compaction policy has no setting {name[:100]!r}.",
        f"Did you mean {close[0]}?" if close else f"Its settings are {', '.join(settings)}.",
        value=name,
    )


def _switch(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise _refusal(name, "true or false", value)
    return value


def _count(name: str, value: object) -> int | None:
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise _refusal(name, "a whole number of 1 or more (or None, for no limit)", value)
    return value


def _share(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise _refusal(name, "a number from 0 to 1", value)
    return float(value)


def _names(name: str, value: object) -> list[str]:
    given = value
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise _refusal(name, "a list of strings", given)
    names: list[str] = []
    for item in cast(Iterable[object], value):
        if not isinstance(item, str) or not item.strip():
            raise _refusal(f"Each item of {name}", "a string that is not empty", item)
        names.append(item.strip())
    return list(dict.fromkeys(names))


def _memory_type(name: str) -> MemoryType:
    try:
        return MemoryType(name.lower())
    except ValueError:
        raise InvalidRequest(
            f"preserve_memory_types names {name[:100]!r}, which is not a memory type.",
            f"The types are {', '.join(MemoryType)}.",
            value=name,
        ) from None


def score(note: Note, now: datetime) -> float:
    """From 0 to 1: 0.35 x importance + 0.45 x recency + 0.20 x repetition."""
    recency = 0.5 ** (age_in_days(note, now) / _HALF_LIFE_DAYS)
    repetition = 1 - 1 / max(note.mentions, 1)
    return round(0.35 * note.importance + 0.45 * recency + 0.20 * repetition, 6)


def age_in_days(note: Note, now: datetime) -> float:
    """Since the last update. A note that waits for a date months away does not grow old meanwhile."""
    days = max((now - note.updated_at).total_seconds() / 86_400, 0.0)
    if note.expires_at is not None and note.expires_at > now:
        return min(days, _DAYS_AGED_UNDER_A_TIMER)
    return days
