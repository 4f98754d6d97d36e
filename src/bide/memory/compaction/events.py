"""Whether a statement depends on the day when it was made: "I bought a coffee" does, "I like coffee" not."""

from collections.abc import Sequence
from itertools import pairwise

from bide.memory.compaction.lexing import word_set
from bide.memory.compaction.quantities import CURRENCIES, DATE, WEEKDAYS

_RELATIVE_TIMES = word_set(
    "today tonight yesterday tomorrow ago heute gestern morgen hoy ayer mañana hoje ontem amanhã "
    "aujourd demain oggi ieri domani"
)
_RELATIVE_DAYS_UNSPACED = ("今天", "昨天", "明天", "今日", "昨日", "明日", "오늘", "어제", "내일")
_PERIODS = WEEKDAYS | word_set("morning afternoon evening night week weekend month year")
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
