"""How long one scope keeps things, and how much."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from bide.clock import zone
from bide.memory import arguments
from bide.memory.compaction.planning import CompactionPolicy

_MOST_DAYS = 36_500


@dataclass(frozen=True, kw_only=True)
class MemorySettings:
    """`None` switches a timer or a limit off."""

    fade_days: float | None = 7
    bin_days: float | None = 90
    budget_tokens: int | None = 100_000
    recent_tokens: int | None = 32_000
    recent_hours: float | None = 24
    keep_lasting: bool = True
    always_remember: Sequence[str] = ("name", "allergies", "medication")
    timezone: str = "UTC"
    policy: CompactionPolicy = field(default_factory=CompactionPolicy)

    def __post_init__(self) -> None:
        given: dict[str, object] = vars(self)
        for name, most in (
            ("fade_days", _MOST_DAYS),
            ("bin_days", _MOST_DAYS),
            ("recent_hours", 24 * _MOST_DAYS),
        ):
            if given[name] is not None:
                arguments.number(name, given[name], 0, most)
        for name, least in (("budget_tokens", 1), ("recent_tokens", 0)):
            if given[name] is not None:
                given[name] = arguments.count(name, given[name], least)
        arguments.instance("keep_lasting", given["keep_lasting"], bool)
        given["always_remember"] = tuple(arguments.labels("always_remember", self.always_remember))
        zone(arguments.filled("timezone", self.timezone))
        if not isinstance(given["policy"], CompactionPolicy):
            given["policy"] = CompactionPolicy.from_json(given["policy"])

    @classmethod
    def from_json(cls, data: object) -> "MemorySettings":
        """From parsed JSON. Settings that it leaves out keep their defaults."""
        return cls(**arguments.settings("Memory", data, [field.name for field in fields(cls)]))

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"always_remember": list(self.always_remember), "policy": self.policy.to_json()}


def expiry(settings: MemorySettings, timer_from: datetime) -> datetime | None:
    return None if settings.fade_days is None else timer_from + timedelta(days=settings.fade_days)


def settings_text(settings: object) -> str:
    """The stored form."""
    if not isinstance(settings, MemorySettings):
        raise arguments.refusal("settings", "a MemorySettings", settings)
    return json.dumps(settings.to_json())


@lru_cache(maxsize=256)
def settings_of(text: str) -> MemorySettings:
    """The result is shared: copy it before a caller gets it."""
    return MemorySettings.from_json(json.loads(text))
