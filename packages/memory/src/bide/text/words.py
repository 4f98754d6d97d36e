"""Splits text in any script into words and search terms. The time is in proportion to the text."""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from typing import Any


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


STOP_WORDS = word_set("""
    a about after again all also am an and any are as at be because been before being both but by can could
    d did didn do does doesn doing don done down during each for from further had hadn has hasn have haven
    having he her here hers herself him himself his how i if im in into is isn it its itself just ll m may me
    might more most my myself no nor not of off on once only or other our ours ourselves out over own re s
    same shall she should shouldn so some such t than that the their theirs them themselves then there these
    they this those through to too under until up us ve very was wasn we were weren what when where which
    while who whom whose why will with would wouldn you your yours yourself yourselves
    der das und ist ein eine einen ich mein meine nicht mit von zu im wo wie
    el la los las una que de del y en es mi por para con le les un une et est je mon du au
""")

# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces; Hangul joins its particles to the word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003ffff"
)
# `\w` leaves out the vowel signs of Indic scripts, which would cut their words apart.
_WORD = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_ASCII_WORD = re.compile("[a-z0-9]+")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200b-\u200d\ufe0f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_LONGEST_STEMMED = 32

# The stemmer knows endings only, so "What did I buy?" would miss "bought".
_IRREGULAR_LIST = """
    ate:eat eaten:eat became:become began:begin begun:begin bought:buy broke:break broken:break brought:bring
    built:build came:come caught:catch children:child chose:choose chosen:choose drank:drink drawn:draw
    drew:draw driven:drive drove:drive fed:feed feet:foot fell:fall felt:feel flew:fly flown:fly forgot:forget
    forgotten:forget fought:fight found:find gave:give given:give gone:go got:get gotten:get grew:grow
    grown:grow heard:hear held:hold hid:hide hidden:hide kept:keep knew:know known:know learnt:learn lent:lend
    lost:lose made:make meant:mean men:man met:meet paid:pay ran:run ridden:ride rode:ride said:say sang:sing
    sat:sit saw:see seen:see sent:send shot:shoot slept:sleep sold:sell spent:spend spoke:speak spoken:speak
    stole:steal stolen:steal sung:sing swam:swim taken:take taught:teach teeth:tooth thought:think threw:throw
    told:tell took:take went:go woke:wake women:woman won:win wore:wear worn:wear written:write wrote:write
    favourite:favorite colour:color mum:mom
"""
_IRREGULAR = dict[str, str](re.findall(r"(\w+):(\w+)", _IRREGULAR_LIST))

_stemming = threading.Lock()


def fold(text: str) -> str:
    """The text without case, accents or differences of width."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def words(text: str) -> list[str]:
    """Every word in order, folded. A run of a script without spaces gives its character bigrams."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    found: list[str] = []
    for run, word in _WORD.findall(fold(text)):
        found += [word] if word else [run[n : n + 2] for n in range(max(1, len(run) - 1))]
    return found


def terms(text: str) -> list[str]:
    """What the text is searched by: its words in order, stemmed, without stop words."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def stem(word: str) -> str:
    """The stem of a folded English word. Other words come back unchanged, or nearly so."""
    if len(word) > _LONGEST_STEMMED or not (word.isascii() and word.isalpha()):
        return word
    return _stem(word)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@lru_cache(maxsize=16_384)
def _stem(word: str) -> str:
    # A Snowball stemmer keeps the word that it is working on in itself.
    with _stemming:
        return _stemmer().stemWord(_IRREGULAR.get(word, word))


@cache
def _stemmer() -> Any:
    from snowballstemmer.english_stemmer import EnglishStemmer

    return EnglishStemmer()
