"""Whether a statement, in its normal form, depends on the day when it was made."""

from collections.abc import Sequence
from itertools import pairwise

from bide.memory.compaction.quantities import DATE

_RELATIVE_TIMES = frozenset(
    "today tonight yesterday tomorrow ago heute gestern morgen hoy ayer mañana hoje ontem amanhã "  # noqa: SIM905
    "aujourd hier demain oggi ieri domani".split()
)
_RELATIVE_DAYS_UNSPACED = ("今 天", "昨 天", "明 天", "今 日", "昨 日", "明 日", "오늘", "어제", "내일")
_PERIODS = frozenset(
    "morning afternoon evening night week weekend month year "  # noqa: SIM905
    "monday tuesday wednesday thursday friday saturday sunday".split()
)
_IRREGULAR_PASTS = frozenset(
    "ate bought broke brought came caught did drank drove fed fell flew forgot found gave got had "  # noqa: SIM905
    "heard left lent lost made met paid ran rode sang sat saw sent slept sold spent spoke swam taught "
    "threw told took went withdrew woke won wore wrote".split()
)
# After these, a word in -ed describes a state: "is married", "a dog named Rex" aside.
_BEFORE_A_STATE = frozenset(
    "am is are be being get gets prefer prefers like likes use uses need needs".split()  # noqa: SIM905
)
_NOT_EVENTS = frozenset("named called based used hundred sacred".split())  # noqa: SIM905


def is_dated(words: Sequence[str]) -> bool:
    """It names its own day, year included."""
    return any(word.startswith(DATE) and word.count("-") == 2 for word in words)


def tells_an_event(words: Sequence[str]) -> bool:
    """It counts from today, or says that someone did something. In doubt it does, and both notes stay."""
    if not _RELATIVE_TIMES.isdisjoint(words):
        return True
    text = " ".join(words)
    if any(day in text for day in _RELATIVE_DAYS_UNSPACED):
        return True
    if any(word in ("this", "last", "next") and period in _PERIODS for word, period in pairwise(words)):
        return True
    # A closing participle with no one who acts ("backup checked") reports a state.
    verbs = words if words and words[0] in ("i", "we", "he", "she", "they") else words[:-1]
    return any(_is_past(word, before) for before, word in pairwise(["", *verbs]))


def _is_past(word: str, before: str) -> bool:
    if word in _NOT_EVENTS:
        return word == "called" and before in ("", "i", "we", "he", "she", "they")
    regular = len(word) > 4 and word.endswith("ed") and not word.endswith("eed")
    return (regular or word in _IRREGULAR_PASTS) and before not in _BEFORE_A_STATE
