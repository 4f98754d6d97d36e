"""Finds BIP-39 seed phrases, in any of the standard's languages and however they are laid out."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from mnemonic import Mnemonic

from bide.memory.words import fold

_Span = tuple[int, int]

_LENGTHS = (12, 15, 18, 21, 24)
_SHORTEST = _LENGTHS[0]
_MOST_TYPOS = 2
_MOST_NEIGHBOURS = 2
# With two typos, the shortest phrase still has this many listed words in a row.
_TELLTALE = b"\1" * 4
# An escape and the ending of "1st" are no words. An accent may be a character of its own.
_WORD = re.compile(r"\\[nrt]|(?<=\d)(?:st|nd|rd|th)\b|((?:[^\W\d_]|[\u0300-\u036f\u3099\u309a])++)")
_STOPS = ".:!。：．"
_BETWEEN_WORDS = re.compile(
    rf"""(?:[\s,;"'“”`|*•·>/#()\[\]_+%=→–—，、・{_STOPS}-]|\\[nrt]|\d{{1,2}}+(?!\d)(?:st|nd|rd|th)?)*+"""
)
_SEED_TALK = (
    r"\b(?:seed|mnemoni\w+|recovery|wallet|metamask|bip-?39|backup|semilla|semente|recupera\w+|сид|мнемони\w+)\b"
    r"|助记词|助記詞|种子|種子|シード|ニーモニック|시드|니모닉"
)
_LIST_TALK = r"\b(?:shopping|grocer|ingredient|buy\b|pack(?:ing)?\b|vocabulary|spelling|animals|colou?rs)"
# Twelve words drawn at random hold four of these about once in 20,000 phrases.
_GRAMMAR = """
    about again all also always any because before can have into just know like make more much must need now
    only other over that then there they this very want way what when where will you
"""
_HAN_RUN = re.compile("[\u4e00-\u9fff]{12,}+")


@cache
def _wordlists() -> list[tuple[Mnemonic, dict[str, str]]]:
    """For each language, its words by their folded forms, since people leave accents out."""
    standards = map(Mnemonic, sorted(Mnemonic.list_languages()))
    return [(one, dict(zip(map(fold, one.wordlist), one.wordlist, strict=True))) for one in standards]


@cache
def _listed_anywhere() -> frozenset[str]:
    return frozenset(word for _, listed in _wordlists() for word in listed)


def find_seed_phrases(text: str) -> Iterator[_Span]:
    """The start and end of each, in order."""
    position = 0
    for start, end in sorted([*_spaced(text), *_unspaced(text)], key=lambda span: (span[0], -span[1])):
        if end > position:
            yield max(start, position), end
            position = end


def _spaced(text: str) -> Iterator[_Span]:
    said: list[str] = _WORD.findall(fold(text))
    # This pass runs in C, and ends most searches.
    listed = map(_listed_anywhere().__contains__, filter(None, said))
    if len(said) < _SHORTEST or _TELLTALE not in bytes(listed):
        return
    spans = [match.span() for match in _WORD.finditer(text) if match[1]]
    words = [fold(text[start:end]) for start, end in spans]
    for stretch in re.finditer(
        rb"\x00?(?:\x01++\x00?)++", bytes(map(_listed_anywhere().__contains__, words))
    ):
        if len(stretch[0]) >= _SHORTEST and _TELLTALE in stretch[0]:
            for run in _unbroken(text, spans[slice(*stretch.span())]):
                yield from _phrases(text, run)


def _unspaced(text: str) -> Iterator[_Span]:
    """Chinese prose is made of listed characters too, so this needs talk of a seed and a right checksum."""
    for run in _HAN_RUN.finditer(text):
        if re.search(_SEED_TALK, fold(text[max(run.start() - 40, 0) : run.start() + 8])):
            for phrase in (run[0][-length:] for length in _LENGTHS[::-1] if length <= len(run[0])):
                if any(_has_checksum(phrase, *wordlist) for wordlist in _wordlists()):
                    yield run.end() - len(phrase), run.end()


def _unbroken(text: str, spans: Sequence[_Span]) -> Iterator[Sequence[_Span]]:
    first = 0
    for n in range(1, len(spans) + 1):
        between = text[spans[n - 1][1] : spans[n][0]].replace("%20", " ") if n < len(spans) else None
        if between is None or not _BETWEEN_WORDS.fullmatch(between):
            if n - first >= _SHORTEST:
                yield spans[first:n]
            first = n


def _phrases(text: str, spans: Sequence[_Span]) -> Iterator[_Span]:
    """A listed word that stands next to a phrase goes with it: where the phrase ends would be a guess."""
    words = [fold(text[start:end]) for start, end in spans]
    lead_in = fold(text[max(spans[0][0] - 80, 0) : spans[2][1]])
    announced = re.search(_SEED_TALK, lead_in) is not None
    a_list = not announced and re.search(_LIST_TALK, lead_in) is not None
    for standard, listed in _wordlists():
        for match in re.finditer(rb"\x01{%d,}" % _SHORTEST, _marks(words, listed, forgive_typos=announced)):
            first, last = _own_sentence(text, spans, *match.span())
            run = words[first:last]
            drawn_at_random = not _reads_as_prose(run) and (announced or len(set(run)) >= 9)
            if (drawn_at_random and not a_list) or _has_checksum(run, standard, listed):
                yield spans[first][0], spans[last - 1][1]


def _own_sentence(text: str, spans: Sequence[_Span], first: int, last: int) -> _Span:
    """Leaves out a word or two beyond a full stop or a colon, if what is between is a phrase by itself."""
    stop = re.compile(rf"(?<!\d)[{_STOPS}]")
    stops = [n for n in range(first + 1, last) if stop.search(text, spans[n - 1][1], spans[n][0])]
    for start, end in zip([first, *stops], [*stops, last], strict=True):
        if end - start >= _SHORTEST and max(start - first, last - end) <= _MOST_NEIGHBOURS:
            return (start, end) if end - start in _LENGTHS or last - first not in _LENGTHS else (first, last)
    return first, last


def _marks(words: Sequence[str], listed: dict[str, str], *, forgive_typos: bool) -> bytes:
    """1 for each word that may belong to a phrase. One typo must not leave the other words in the open."""
    marks = bytes(word in listed for word in words)
    forgiven = bytes(mark or len(word) > 3 for word, mark in zip(words, marks, strict=True))
    return forgiven if forgive_typos and sum(forgiven) - sum(marks) <= _MOST_TYPOS else marks


def _reads_as_prose(words: Sequence[str]) -> bool:
    grammar = set(_GRAMMAR.split())
    return 3 * sum(word in grammar for word in words) >= len(words)


def _has_checksum(words: Sequence[str], standard: Mnemonic, listed: dict[str, str]) -> bool:
    """Test phrases repeat one word, and are looked for among their neighbours too."""
    repetitive = 1 < len(set(words)) <= 6 and len(words) <= _SHORTEST + 4
    windows = [words[n : n + _SHORTEST] for n in range(len(words) - _SHORTEST + 1)] if repetitive else []
    return any(
        len(run) in _LENGTHS and standard.check(" ".join(listed.get(word, word) for word in run))
        for run in (words, *windows)
    )
