"""How much a text says, judged by its words. The lists are English: other languages count as substance."""

import re
from collections.abc import Collection
from functools import cache

from bide.memory.words import STOP_WORDS, stem, words

_INTERJECTION_LIST = """
    ah aha ahh alright anyway anyways aw aww awww btw bye cheers congrats congratulations dude gosh goodbye
    goodnight ha haha hahaha hehe hello hey heya hi hiya hm hmm hmmm lmao lol oh ohh ok okay omg ooh oof oops
    phew thank thanks thx ugh uh um well whoa woah woohoo wow yay yo
    bonjour ciao danke gracias hallo hola merci obrigada obrigado olá salut 你好 谢谢
"""
_ASSENT_LIST = (
    "absolutely agreed certainly definitely exactly indeed nah no nope sure totally yea yeah yep yes yup"
)
# Words of politeness, praise and emphasis, and those that could stand in a sentence about anything.
_SMALL_TALK_LIST = """
    actually agree almost along already always amazing another anyone anything anytime appreciate around ask
    assist awesome away back bad beautiful believe best bet better big bit brilliant bummer care catch chat
    check come completely cool course curious cute day dear else enjoy enough especially even ever everyone
    everything excellent excited fantastic fascinating feel fine free fun get give glad go gonna good gorgeous
    gotta great guess happen happy hard hear help helpful honestly hope hopefully huge idea important
    impressive incredible inspiring interesting keep kind kinda know lately later let like little long look
    lot love lovely luck make many matter maybe mean mention much must need never nice nothing now one perfect
    please pleasure point pretty probably problem proud question quite rather real really right say see seem
    sense share someone something sometimes soon sorry sound special still stuff stunning super sweet take
    talk tell thing think though time tough true truly try u understand ur wait wanna want way welcome wish
    wonderful worry ya yet
"""
INTERJECTIONS = frozenset(words(_INTERJECTION_LIST))
ASSENTS = frozenset(_ASSENT_LIST.split())

_FIRST_PERSON = frozenset({"i", "im", "ive", "my", "me", "mine", "myself", "we", "our"})
_SECOND_PERSON = frozenset({"you", "your", "yours", "yourself", "u", "ur", "ya"})
_THIRD_PERSON = frozenset({"he", "she", "his", "her", "him"})
_PAST = re.compile(
    r"\b(?:\w{2,20}[^e\W]ed|was|were|had|did|went|got|took|made|saw|met|bought|found|came|won)\b"
)
_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:week|weekend|month|year)s?|last night"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:19|20)\d\d)\b",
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
    topics, timed = set(topical(sentence, names)), tells_time(sentence)
    said = set(words(sentence))
    personal = not said.isdisjoint(_FIRST_PERSON)
    if not (topics or (timed and personal)):
        return 0.0
    specifics = sum(bool(topical(found, names)) for found in _SPECIFIC.findall(sentence)[:8])
    return (
        len(topics)
        + 2.0 * min(specifics, 2)
        + 1.5 * timed
        + 1.5 * personal
        + 1.0 * (not any(map(_is_small_talk, said)))
        + 0.5 * bool(_PAST.search(sentence))
        + 0.5 * (not said.isdisjoint(_THIRD_PERSON))
        - 1.0 * (not said.isdisjoint(_SECOND_PERSON))
    )


def tells_time(text: str) -> bool:
    return bool(_WHEN.search(text))


def _is_small_talk(word: str) -> bool:
    return word in INTERJECTIONS or word in ASSENTS or stem(word) in _small_talk()


@cache
def _small_talk() -> frozenset[str]:
    return frozenset(map(stem, _SMALL_TALK_LIST.split()))
