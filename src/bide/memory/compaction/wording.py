"""A note's normal form: what is left when the ways of writing one and the same statement are taken away.

Every rewrite here keeps the meaning. No content word is dropped, stemmed or moved past another in a way that
could change who did what to whom, so two notes with one normal form agree in their numbers, names, negation
and tense. Similarity cannot promise that: the pairs that it scores highest are those that differ in one word.
"""

from collections.abc import Sequence

from bide.memory.compaction.lexing import lex
from bide.memory.compaction.quantities import DATE, MONTHS, NUMBER_WORDS, with_digits, with_plain_quantities


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_AUXILIARIES = _set("do does did is are was were has have had could should would must need")
_RESPELLED = (
    {f"{verb}nt": f"{verb} not" for verb in _AUXILIARIES}
    | {"cannot": "can not", "cant": "can not", "im": "i am", "ive": "i have", "&": "and", "an": "a"}
    | {"'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "okay": "ok", "gonna": "going to"}
    | {"favourite": "favorite", "colour": "color", "neighbour": "neighbor", "centre": "center"}
    | {"grey": "gray", "theatre": "theater", "licence": "license", "flavour": "flavor"}
)
_BEFORE_NOT = {f"{verb}n": verb for verb in _AUXILIARIES} | {"can": "can", "won": "will", "shan": "shall"}
_PRONOUNS = _set("i we you he she it they")
_SUBJECTS_OF_IS = _set("he she it that there here what who where")
_NEVER_POSSESSED = _set("a an the not in at on from")
_DETERMINERS = _set("a the my our your his her their")
_NEGATIONS = _set("not no never nor neither without hardly")

_OPENERS = tuple(
    phrase.split()
    for phrase in (
        *("by the way", "just so you know", "for the record", "for your information", "to be honest"),
        *("please remember that", "remember that", "please note that", "note that", "keep in mind that"),
        *("btw", "fyi", "anyway", "oh", "um", "uh", "hey"),
    )
)
_OPENERS_BEFORE_A_SUBJECT = _set("well so ok and yes yeah remember note")
_FIRST_WORDS = _OPENERS_BEFORE_A_SUBJECT | {opener[0] for opener in _OPENERS}
_FILLERS = _set("actually basically honestly really also currently")
# Elsewhere "a" may be a name: vitamin A, the A train.
_BEFORE_AN_ARTICLE = _set(
    "am is are was were be have has had in on at to for with of from as by and own owns need needs want "
    "wants use uses drive drives"
)
_ARTICLE_MATTERS = _set("few little number and or to is was")
_VERBS_OF_SAYING = _set("think thinks thought say says said know knows knew believe believes hope hopes")
_DROPPABLE = _FILLERS | {"a", "the", "that"}

_PREPOSITIONS = _set("in on at every each since during")
_DAYS = _set("monday tuesday wednesday thursday friday saturday sunday weekday weekend")
_PERIODS = _DAYS | _set("morning afternoon evening night day week month year spring summer autumn winter")
_TIMES = _PERIODS | {f"{period}s" for period in _PERIODS} | frozenset(MONTHS) | {"noon", "midnight"}
_TIMES_ALONE = _set("today yesterday tomorrow tonight")
_FRONTS = _PREPOSITIONS | _TIMES_ALONE | {"last", "next", "this"}
# With any of these in the sentence, a phrase at its end could belong to another verb, or to the negation.
_BLURS_SCOPE = (
    _NEGATIONS
    | _VERBS_OF_SAYING
    | _set("and or but that who which when where while if because after before until only told ?")
)
_LONGEST_SIMPLE_CLAUSE = 10
_TAKES_A_SET = _set(
    "like likes love loves enjoy enjoys hate hates dislike dislikes speak speaks play plays use uses"
)


def normal_form(text: str) -> list[str]:
    words = lex(text)
    if not _RESPELLED.keys().isdisjoint(words) or "'" in text or not text.isascii():
        words = _spelled_out(words)
    if not NUMBER_WORDS.isdisjoint(words):
        words = with_digits(words)
    if not "".join(words).isalpha():
        words = with_plain_quantities(words)
    if words and words[0] in _FIRST_WORDS:
        words = _without_openers(words)
    if not _DROPPABLE.isdisjoint(words):
        words = _without_fillers(words)
    if words and words[0] in _FRONTS:
        words = _with_front_phrase_last(words)
    if len(words) > 3 and words[-2] == "and":
        words = _with_closing_pair_sorted(words)
    return words or text.split()


def _spelled_out(words: Sequence[str]) -> list[str]:
    result: list[str] = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word == "'t" and before in _BEFORE_NOT:
            result[-1:] = [_BEFORE_NOT[before], "not"]
        elif word == "'t" and before == "n":
            result[-1] = "not"
        elif word == "'s" and before in _SUBJECTS_OF_IS and after in ("been", "got", "had"):
            result.append("has")
        elif word == "'s" and (
            after in _NEVER_POSSESSED or (before in _SUBJECTS_OF_IS and after[-2:] != "ed")
        ):
            result.append("is")
        elif word == "'d" and after in ("like", "love", "prefer", "rather"):
            result.append("would")
        else:
            result += _RESPELLED.get(word, word).split()
    return result


def _without_openers(words: list[str]) -> list[str]:
    start = 0
    while start + 2 < len(words):
        if opener := next((o for o in _OPENERS if words[start : start + len(o)] == o), None):
            start += len(opener)
        elif words[start] in _OPENERS_BEFORE_A_SUBJECT and words[start + 1] in ("i", "we", "my", "our"):
            start += 1
        else:
            break
    return words[start:] if len(words) - start > 1 else words


def _without_fillers(words: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for word, after in zip(words, [*words[1:], ""], strict=False):
        if word not in _DROPPABLE or not after or not _is_idle(kept[-1] if kept else "", word, after):
            kept.append(word)
    return kept


def _is_idle(before: str, word: str, after: str) -> bool:
    if word == "the":
        return after not in _ARTICLE_MATTERS and after not in ("a", "next", "last", "most")
    if word == "a":
        return (not before or before in _BEFORE_AN_ARTICLE) and after not in _ARTICLE_MATTERS
    if word == "that":
        return before in _VERBS_OF_SAYING and (after in _PRONOUNS or after in _DETERMINERS)
    # "not really" and "not currently" are weaker than "not".
    return before not in _NEGATIONS and after not in _NEGATIONS


def _with_front_phrase_last(words: list[str]) -> list[str]:
    """ "On Mondays I swim" is "I swim on Mondays". Commas play no part, since they come and go."""
    end = 1
    while words[0] not in _TIMES_ALONE and end < len(words) and _is_a_time(words[end]):
        end += 1
    if end == 1 and words[0] not in _TIMES_ALONE:
        subjects = [n for n, word in enumerate(words[:5]) if word in ("i", "we")]
        if words[0] not in _PREPOSITIONS or not subjects:
            return words
        end = subjects[0]
    clause = words[end:]
    if len(clause) > _LONGEST_SIMPLE_CLAUSE or not _BLURS_SCOPE.isdisjoint(words):
        return words
    return clause + words[:end]


def _is_a_time(word: str) -> bool:
    clock_or_year = word[0].isdecimal() and (":" in word or len(word) == 4)
    return word in _TIMES or word.startswith(DATE) or clock_or_year


def _with_closing_pair_sorted(words: list[str]) -> list[str]:
    """ "I like tea and coffee", where the verb shows that each side of "and" is one word."""
    if words[-4] in _TAKES_A_SET or words[-5:-3] == ["allergic", "to"]:
        first, second = sorted((words[-3], words[-1]))
        return [*words[:-3], first, "and", second]
    return words
