"""Splits text in any script into sentences. The time is in proportion to the text."""

import re
from collections.abc import Iterator

from bide.text.words import STOP_WORDS, word_set, words

_TITLES = word_set(
    "mr mrs ms mx dr prof sr sra st mt ft rev hon gen capt sgt lt vs cf e.g i.e z.b bzw mme hr fr"
)
_BEFORE_NUMBERS = word_set("""
    jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri sat sun no nr vol fig
    p pp ch ext tel
""")
_MAY_CLOSE = word_set(
    "etc inc ltd co corp jr ave rd blvd ln apt ste dept approx ca est min max oz lb lbs str usw"
)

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
