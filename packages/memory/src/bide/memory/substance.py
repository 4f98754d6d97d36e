"""How much a text says, judged by its words. The lists are English: other languages count as substance."""

import re
from collections.abc import Collection
from functools import cache

from bide.text.dates import WEEKDAYS
from bide.text.words import STOP_WORDS, stem, word_set, words

_INTERJECTION_LIST = """
    ah aha ahh alright anyway anyways aw aww awww btw bye cheers congrats congratulations dude gosh goodbye
    goodnight ha haha hahaha hehe hello hey heya hi hiya hm hmm hmmm lmao lol oh ohh ok okay omg ooh oof oops
    phew thank thanks thx ugh uh um well whoa woah woohoo wow yay yo
    bonjour ciao danke gracias hallo hola merci obrigada obrigado olá salut 你好 谢谢
"""
ASSENTS = word_set(
    "absolutely agreed certainly definitely exactly indeed nah no nope sure totally yea yeah yep yes yup"
)
# Words of politeness, praise and emphasis, and those that could stand in a sentence about anything.
_SMALL_TALK = word_set("""
    actually almost along already always amazing another anyone anything anytime around assist away awesome
    back bad beautiful best better big bit brilliant bummer completely cool course curious cute dear else
    enough especially even ever everyone everything excellent excited exciting fantastic fascinating fine free
    fun glad gonna good gorgeous gotta great happy hard helpful honestly hopefully huge important impressive
    incredible inspire inspired inspires inspiring interesting kind kinda lately later little long lovely luck
    many maybe much must never nice nothing now perfect please pleasure pretty probably proud quite rather
    real really right sense someone something sometimes soon sorry special still stuff stunning super sweet
    though tough true truly u ur wanna welcome wonderful ya yet
""")
# These count in all their forms.
_LIGHT_LIST = """
    agree appreciate ask believe bet care catch chat check come day enjoy feel get give go guess happen hear
    help hope idea keep know let like look lot love make matter mean mention need one point problem question
    say see seem share sound take talk tell thing think time try understand wait want way wish worry
"""
INTERJECTIONS = frozenset(words(_INTERJECTION_LIST))

_FIRST_PERSON = frozenset({"i", "im", "ive", "my", "me", "mine", "myself", "we", "our"})
_SECOND_PERSON = frozenset({"you", "your", "yours", "yourself", "u", "ur", "ya"})
_THIRD_PERSON = frozenset({"he", "she", "his", "her", "him"})
_PAST = re.compile(
    r"\b(?:\w{2,20}[^e\W]ed|was|were|had|did|went|got|took|made|saw|met|bought|found|came|won)\b"
)
_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:week|weekend|month|year)s?|last night"
    rf"|{'|'.join(WEEKDAYS)}|(?:19|20)\d\d)\b",
    re.IGNORECASE,
)
_SPECIFIC = re.compile(r"(?<=[\w,] )[\"'“]?[A-Z]\w+|\d+")


def topical(text: str, names: Collection[str] = ()) -> list[str]:
    """The terms that say what the text is about. `names`, folded, are those of the people talking."""
    return [stem(w) for w in words(text) if not (w in STOP_WORDS or w in names or _is_small_talk(w))]


def substance(sentence: str, names: Collection[str] = ()) -> float:
    """Points for what a sentence says: 0 for "Thanks so much!", 1 for "Nice work", 5 for "I moved to Graz".

    Each topical word is a point. Names, numbers, times and talk of oneself add to that, while talk of the
    listener is mostly a reaction to what they said.
    """
    said, timed = set(words(sentence)), tells_time(sentence)
    small_talk = set(filter(_is_small_talk, said))
    topics = {stem(word) for word in said - STOP_WORDS - small_talk if word not in names}
    personal = not said.isdisjoint(_FIRST_PERSON)
    if not (topics or (timed and personal)):
        return 0.0
    specifics = sum(bool(topical(found, names)) for found in _SPECIFIC.findall(sentence)[:8])
    return (
        len(topics)
        + 2.0 * min(specifics, 2)
        + 1.5 * timed
        + 1.5 * personal
        + 1.0 * (not small_talk)
        + 0.5 * bool(_PAST.search(sentence))
        + 0.5 * (not said.isdisjoint(_THIRD_PERSON))
        - 1.0 * (not said.isdisjoint(_SECOND_PERSON))
    )


def tells_time(text: str) -> bool:
    return bool(_WHEN.search(text))


def _is_small_talk(word: str) -> bool:
    return word in INTERJECTIONS or word in ASSENTS or word in _SMALL_TALK or stem(word) in _light()


@cache
def _light() -> frozenset[str]:
    return frozenset(map(stem, _LIGHT_LIST.split()))
