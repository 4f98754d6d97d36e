"""Finds BIP-39 seed phrases, in English, however they are laid out."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from mnemonic import Mnemonic

_LENGTHS = (12, 15, 18, 21, 24)
_SHORTEST = _LENGTHS[0]
_MOST_TYPOS = 2
_LETTERS_ONLY = bytes(code if chr(code).isascii() and chr(code).isalpha() else 32 for code in range(256))
# Spaces, commas, quotes, bullets, table rules and numbering. A full stop or a colon needs a number before it.
_BETWEEN_WORDS = r"""(?:[\s,;"'`|*•·>/#()_–，、-]|\\n|\d{1,2}[.:]?)*+"""
_SEED_TALK = (
    r"\b(?:seed|mnemonic|recovery|wallet|metamask|bip-?39|backup (?:words|phrase))\b(?! phrase removed)"
)
_LIST_TALK = r"\b(?:shopping|grocer|ingredient|buy\b|pack(?:ing)?\b|vocabulary|spelling|animals|colou?rs)"
# Twelve words drawn at random hold four of these about once in 10,000 phrases.
_GRAMMAR = frozenset(
    "about again all also always any because before can have into just know like make more much must "  # noqa: SIM905
    "need now only other over that then there they this very want way what when where will you".split()
)


@cache
def _english() -> tuple[Mnemonic, frozenset[bytes]]:
    english = Mnemonic("english")
    return english, frozenset(word.encode() for word in english.wordlist)


def find_seed_phrases(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each, in order."""
    if len(text) < 4 * _SHORTEST - 1:
        return
    # One byte for each character, so that positions hold. These passes run in C, and end most searches.
    letters = text.replace("\\n", "  ").encode("ascii", "replace").translate(_LETTERS_ONLY).lower()
    listed = bytes(map(_english()[1].__contains__, letters.split()))
    if b"\1\1\1\1" not in listed:
        return
    stretches = [m.span() for m in re.finditer(rb"\x01++(?:\x00\x01++)*+", listed) if len(m[0]) >= _SHORTEST]
    stretches = [(first, last) for first, last in stretches if b"\1\1\1\1" in listed[first:last]]
    if not stretches:
        return
    spans = [match.span() for match in re.finditer(rb"[a-z]+", letters)]
    for first, last in stretches:
        for run in _unbroken(text, spans[first:last]):
            yield from _phrases(text, run)


def _unbroken(text: str, spans: Sequence[tuple[int, int]]) -> Iterator[Sequence[tuple[int, int]]]:
    between = re.compile(_BETWEEN_WORDS)
    first = 0
    for n in range(1, len(spans) + 1):
        if n == len(spans) or not between.fullmatch(text, spans[n - 1][1], spans[n][0]):
            if n - first >= _SHORTEST:
                yield spans[first:n]
            first = n


def _phrases(text: str, spans: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """A word of the list that stands next to a phrase goes with it: which end is the phrase's is a guess."""
    words = [text[start:end].lower() for start, end in spans]
    marks = bytes(word.encode() in _english()[1] for word in words)
    lead_in = text[max(spans[0][0] - 80, 0) : spans[0][0]].lower() + " ".join(words[:3])
    announced = re.search(_SEED_TALK, lead_in) is not None
    if announced:
        # One mistyped word leaves the others, and so the wallet, in the open.
        marks = _forgiving_typos(words, marks)
    for match in re.finditer(rb"\x01{%d,}" % _SHORTEST, marks):
        first, last = match.span()
        if words[first : first + 2] == ["seed", "phrase"] and last - first >= _SHORTEST + 2:
            first += 2
        run = words[first:last]
        a_list = not announced and re.search(_LIST_TALK, lead_in) is not None
        if (not a_list and _looks_drawn_at_random(run)) or _has_checksum(run, anywhere=not a_list):
            yield spans[first][0], spans[last - 1][1]


def _forgiving_typos(words: Sequence[str], marks: bytes) -> bytes:
    if b"\1" * _SHORTEST in marks and len(marks) < 2 * _SHORTEST:
        return marks
    beginnings = _beginnings()
    forgiven = bytes(
        mark or (len(word) > 3 and word[:2] in beginnings) for word, mark in zip(words, marks, strict=True)
    )
    return forgiven if sum(forgiven) - sum(marks) <= _MOST_TYPOS else marks


@cache
def _beginnings() -> frozenset[str]:
    return frozenset(word[:2] for word in _english()[0].wordlist)


def _looks_drawn_at_random(words: Sequence[str]) -> bool:
    return len(set(words)) >= 9 and sum(word in _GRAMMAR for word in words) * 3 < len(words)


def _has_checksum(words: Sequence[str], *, anywhere: bool) -> bool:
    """Or repeats one word, as test phrases with a changed last word do."""
    if len(words) in _LENGTHS and _english()[0].check(" ".join(words)):
        return True
    return anywhere and len(set(words)) > 1 and words.count("abandon") >= _SHORTEST - 1
