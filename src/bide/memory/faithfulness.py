"""Whether a model's note says what its passage says.

A model may shorten a passage, and name what a pronoun stands for. It may do nothing else, since a refused
note costs only its wording, while a wrong one is believed for years.
"""

import re
from collections.abc import Collection, Sequence
from itertools import combinations

from bide.memory.compaction.lexing import word_set
from bide.memory.compaction.wording import normal_form
from bide.memory.words import STOP_WORDS, fold, stem

_NEGATIONS = word_set(
    "not no never nor neither none nothing nobody without stopped quit "
    "nicht kein keine keinen nie pas jamais nunca não non niet 不 没 沒"
)
# What makes a statement less than a fact of today, or turns its direction. None may come or go.
_QUALIFIERS = word_set(
    "if unless maybe perhaps probably might could would should will was were did had used want wants wanted "
    "wish hope plan planning thinking considering almost says said before after until over under more less "
    "former ex yesterday today tomorrow tonight last next ago"
)
_POINTERS = word_set("he she it they him her them his its their that this there those these one 1")
_SELF = word_set("i we")
_OTHERS = word_set("he she they you")
_LINKS = word_set("name named called longer anymore")
_SEGMENT_END = (
    r"(?i)[,;:.!?](?:\s|$)|[，。；]"
    r"|\s(?:but|because|so|aber|pero|mais|and(?=\s(?:i|we|my|he|she|it|not|no|never|\w+n['’]t)\b))\s"
)


def is_faithful(note: str, passage: str, *, context: str = "", answers: bool = False) -> bool:
    """`context` is what came before the passage, and `answers` says that it ended in a question."""
    said, noted = normal_form(passage), normal_form(note)
    if said == noted:
        return True
    points_back = answers or not _POINTERS.isdisjoint(said)
    source, claimed = _terms(said), _terms(noted)
    lent = set(_terms(normal_form(context))) if points_back else set[str]()
    particulars = [term for term in source if term in _names(passage) or not term.isalpha()]
    return (
        not set(claimed).isdisjoint(source)
        and set(claimed) <= {*source, *lent}
        and [term for term in claimed if term in particulars] == particulars
        and _keeps_order(claimed, source)
        and _keeps_qualifiers(noted, said)
        and _keeps_subject(noted, said, answers=answers)
        and _keeps_negation(note, passage)
    )


def _terms(words: Sequence[str]) -> list[str]:
    """What the words are about, each once and in order."""
    telling = (w for w in words if w not in STOP_WORDS and w not in _LINKS and w not in _NEGATIONS)
    return list(dict.fromkeys(stem(fold(word)) for word in telling if word not in ("'s", ",", "?")))


def _names(text: str) -> set[str]:
    capitalised = [word for word in re.findall(r"(?<=[\w,;] )[^\W\d_][\w'’]*", text) if word[0].isupper()]
    return set(_terms(normal_form(" ".join(capitalised))))


def _keeps_order(claimed: Sequence[str], source: Sequence[str]) -> bool:
    """A phrase may move to the other end. Three terms in reverse have swapped parts: "bo owes ana"."""
    places = [source.index(term) for term in claimed if term in source]
    return not any(first > second > third for first, second, third in combinations(places[:60], 3))


def _keeps_qualifiers(noted: Sequence[str], said: Sequence[str]) -> bool:
    """Tense is one of them, so a word that both have keeps its form, or loses no more than -ing or -s."""
    forms = {stem(word): word for word in said}
    changed = [(word, forms[stem(word)]) for word in noted if word not in said and stem(word) in forms]
    same_tense = all(_root(word) == _root(form) for word, form in changed)
    return same_tense and _QUALIFIERS.intersection(noted) == _QUALIFIERS.intersection(said)


def _root(word: str) -> str:
    return re.sub(r"(.)\1$", r"\1", re.sub(r"(?:ing|es|e|s)$", "", word))


def _keeps_subject(noted: Sequence[str], said: Sequence[str], *, answers: bool) -> bool:
    """What is said of someone else does not become the speaker's, nor the other way round."""
    if not noted or not said:
        return False
    if noted[0] not in _SELF:
        return said[0] not in _SELF or not _SELF.isdisjoint(noted)
    if not _SELF.isdisjoint(said):
        return True
    # "Went to Graz" has left its subject out, and so may an answer.
    has_no_subject = said[0] in noted[1:3] or answers
    return has_no_subject and said[0] != "my" and _OTHERS.isdisjoint(said) and "me" not in said


def _keeps_negation(note: str, passage: str) -> bool:
    denied, affirmed = _by_polarity(passage)
    denied_in_note, affirmed_in_note = _by_polarity(note)
    if affirmed_in_note & (denied - affirmed):
        return False
    if denied_in_note:
        return bool(denied_in_note & (denied - affirmed))
    return not _opens_with_a_denial(passage, affirmed_in_note - affirmed)


def _opens_with_a_denial(passage: str, borrowed: Collection[str]) -> bool:
    """An answer like "No, tea" confirms nothing of its question."""
    return bool(borrowed) and not _NEGATIONS.isdisjoint(normal_form(passage)[:1])


def _by_polarity(text: str) -> tuple[set[str], set[str]]:
    """The terms in the parts of the text that hold a negation, and those in the other parts."""
    denied: set[str] = set()
    affirmed: set[str] = set()
    for segment in re.split(_SEGMENT_END, text):
        words = normal_form(segment)
        (affirmed if _NEGATIONS.isdisjoint(words) else denied).update(_terms(words))
    return denied, affirmed
