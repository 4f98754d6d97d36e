"""Sentences and search terms, in any script. Everything here takes time in proportion to the text."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

_STOP_LIST = """
    a about after again all also am an and any are as at be because been before being both but by can could
    d did didn do does doesn doing don done down during each for from further had hadn has hasn have haven
    having he her here hers herself him himself his how i if im in into is isn it its itself just ll m may me
    might more most my myself no nor not of off on once only or other our ours ourselves out over own re s
    same shall she should shouldn so some such t than that the their theirs them themselves then there these
    they this those through to too under until up us ve very was wasn we were weren what when where which
    while who whom whose why will with would wouldn you your yours yourself yourselves
    der das und ist ein eine einen ich mein meine nicht mit von zu im wo wie
    el la los las una que de del y en es mi por para con le les un une et est je mon du au
"""
STOP_WORDS = frozenset(_STOP_LIST.split())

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


@lru_cache(maxsize=16_384)
def _stem(word: str) -> str:
    # A Snowball stemmer keeps the word that it is working on in itself.
    with _stemming:
        return _stemmer().stemWord(_IRREGULAR.get(word, word))


@cache
def _stemmer() -> Any:
    from snowballstemmer.english_stemmer import EnglishStemmer

    return EnglishStemmer()


_TITLE_LIST = "mr mrs ms mx dr prof sr sra st mt ft rev hon gen capt sgt lt vs cf e.g i.e z.b bzw mme hr fr"
_TITLES = frozenset(_TITLE_LIST.split())
_SHORT_LIST = """
    jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri sat sun no nr vol fig
    p pp ch ext tel
"""
_BEFORE_NUMBERS = frozenset(_SHORT_LIST.split())
_CLOSING_LIST = "etc inc ltd co corp jr ave rd blvd ln apt ste dept approx ca est min max oz lb lbs str usw"
_MAY_CLOSE = frozenset(_CLOSING_LIST.split())

_LINE = re.compile(r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_BULLET = re.compile(r"\s*+(?:(?:[-*+•–>]|#{1,6}|\d{1,2}[.)])\s++)?")
_END = re.compile(r"""(?<![.!?…])([.!?…؟।]++)["'”’»)\]*_]*+(?=\s)|[。！？]++[」』”’）]*+""")
_LAST_WORD = re.compile(r"[\w.]*$")
_NEXT = re.compile(r"\s*+(.?)")
_DOTTED = re.compile(r"(?:[a-z]{1,2}\.)+[a-z]")


def sentences(text: str) -> list[str]:
    """The sentences, each copied exactly from the text. A line ends one, and list markers are left out."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each of `sentences(text)` starts and ends."""
    spans: list[tuple[int, int]] = []
    for line in _LINE.finditer(text):
        for start, end in _split_line(line[0]):
            piece = line[0][start:end]
            if body := piece.strip():
                first = line.start() + start + len(piece) - len(piece.lstrip())
                spans.append((first, first + len(body)))
    return spans


def _split_line(line: str) -> Iterator[tuple[int, int]]:
    start = bullet.end() if (bullet := _BULLET.match(line)) else 0
    for end in _END.finditer(line, start):
        if end[1] is None or _ends_sentence(line, end):
            yield start, end.end()
            start = end.end()
    yield start, len(line)


def _ends_sentence(line: str, end: re.Match[str]) -> bool:
    following = match[1] if (match := _NEXT.match(line, end.end())) else ""
    if end[1] != "." or end[0] != ".":
        trails_off = end[1].endswith(("..", "…")) or end[0] != end[1]
        return not (trails_off and following.islower())
    word = match[0] if (match := _LAST_WORD.search(line[max(0, end.start() - 12) : end.start()])) else ""
    lower = word.lower()
    if lower in _TITLES and not (lower in ("ms", "ft", "hr") and word.islower()):
        return False
    if lower in _BEFORE_NUMBERS and following.isdigit():
        return False
    if lower in _MAY_CLOSE or _DOTTED.fullmatch(lower):
        return following.isupper()
    is_initial = len(word) == 1 and word.isupper() and word != "I"
    return not is_initial or _opens_sentence(line[end.end() : end.end() + 12])


def _opens_sentence(rest: str) -> bool:
    """Tells "vitamin D. It helps" from "J. Smith"."""
    first = rest.split()[:1]
    return bool(first) and not first[0].endswith(".") and not STOP_WORDS.isdisjoint(words(first[0])[:1])


def is_question(sentence: str) -> bool:
    return any(mark in sentence[-4:] for mark in "?？؟")
