"""Finds BIP-39 seed phrases, in English, however they are laid out."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from mnemonic import Mnemonic

_Span = tuple[int, int]

_LENGTHS = (12, 15, 18, 21, 24)
_SHORTEST = _LENGTHS[0]
_MOST_TYPOS = 2
# With two typos, the shortest phrase still has this many listed words in a row.
_TELLTALE = b"\1" * 4
_LETTERS_ONLY = bytes(code if bytes([code]).isalpha() else ord(" ") for code in range(256))
# Spaces, commas, quotes, bullets, table rules and numbering. A full stop or a colon needs a number before it.
_BETWEEN_WORDS = r"""(?:[\s,;"'`|*•·>/#()_–，、-]|\\n|\d{1,2}[.:]?)*+"""
_SEED_TALK = r"\b(?:seed|mnemonic|recovery|wallet|metamask|bip-?39|backup)\b(?! phrase removed)"
_LIST_TALK = r"\b(?:shopping|grocer|ingredient|buy\b|pack(?:ing)?\b|vocabulary|spelling|animals|colou?rs)"
# Twelve words drawn at random hold four of these about once in 20,000 phrases.
_GRAMMAR = """
    about again all also always any because before can have into just know like make more much must need now
    only other over that then there they this very want way what when where will you
"""


@cache
def _english() -> Mnemonic:
    return Mnemonic("english")


@cache
def _listed() -> frozenset[bytes]:
    return frozenset(word.encode() for word in _english().wordlist)


def find_seed_phrases(text: str) -> Iterator[_Span]:
    """The start and end of each, in order."""
    if len(text) < len("act ") * _SHORTEST - 1:
        return
    # One byte for each character, so that positions hold. These passes run in C, and end most searches.
    letters = text.replace("\\n", "  ").encode("ascii", "replace").translate(_LETTERS_ONLY).lower()
    marks = bytes(map(_listed().__contains__, letters.split()))
    if _TELLTALE not in marks:
        return
    stretches = [
        match.span()
        for match in re.finditer(rb"\x00?(?:\x01++\x00?)++", marks)
        if len(match[0]) >= _SHORTEST and _TELLTALE in match[0]
    ]
    spans = [match.span() for match in re.finditer(rb"[a-z]+", letters)] if stretches else []
    for first, last in stretches:
        for run in _unbroken(text, spans[first:last]):
            yield from _phrases(text, run)


def _unbroken(text: str, spans: Sequence[_Span]) -> Iterator[Sequence[_Span]]:
    between = re.compile(_BETWEEN_WORDS)
    first = 0
    for n in range(1, len(spans) + 1):
        if n == len(spans) or not between.fullmatch(text, spans[n - 1][1], spans[n][0]):
            if n - first >= _SHORTEST:
                yield spans[first:n]
            first = n


def _phrases(text: str, spans: Sequence[_Span]) -> Iterator[_Span]:
    """A listed word that stands next to a phrase goes with it: where the phrase ends would be a guess."""
    words = [text[start:end].lower() for start, end in spans]
    lead_in = text[max(spans[0][0] - 80, 0) : spans[2][1]].lower()
    announced = re.search(_SEED_TALK, lead_in) is not None
    a_list = not announced and re.search(_LIST_TALK, lead_in) is not None
    for match in re.finditer(rb"\x01{%d,}" % _SHORTEST, _marks(words, forgive_typos=announced)):
        first, last = match.span()
        run = words[first:last]
        drawn_at_random = not _reads_as_prose(run) and (announced or len(set(run)) >= 9)
        if (drawn_at_random and not a_list) or _has_checksum(run):
            yield spans[first][0], spans[last - 1][1]


def _marks(words: Sequence[str], *, forgive_typos: bool) -> bytes:
    """1 for each word that may belong to a phrase. One typo must not leave the other words in the open."""
    marks = bytes(word.encode() in _listed() for word in words)
    forgiven = bytes(mark or len(word) > 3 for word, mark in zip(words, marks, strict=True))
    return forgiven if forgive_typos and sum(forgiven) - sum(marks) <= _MOST_TYPOS else marks


def _reads_as_prose(words: Sequence[str]) -> bool:
    grammar = set(_GRAMMAR.split())
    return 3 * sum(word in grammar for word in words) >= len(words)


def _has_checksum(words: Sequence[str]) -> bool:
    """Test phrases repeat one word, and are looked for among their neighbours too."""
    repetitive = 1 < len(set(words)) <= 6 and len(words) <= _SHORTEST + 4
    windows = [words[n : n + _SHORTEST] for n in range(len(words) - _SHORTEST + 1)] if repetitive else []
    return any(len(run) in _LENGTHS and _english().check(" ".join(run)) for run in (words, *windows))
