"""How common a word is in its language, by wordfreq's counts, and which numbers a text holds."""

import re
from collections.abc import Collection
from functools import cache

from bide.memory.words import fold

RARE = 470
"""The rarity of a word that its language uses once in 50,000 words. The scale is -100 log10(frequency)."""

_NUMBER = re.compile(r"\d++(?:[\s.,'’()/-]{1,2}\d++)*+")
_ORDINARY_NUMBER = re.compile(r"\d{0,2}|\d{1,2}0{2,6}|(?:19|20)\d\d")
_SAME_DIGITS = 7


def rarities(said: Collection[str]) -> dict[str, int]:
    """Each folded word's rarity, up to `RARE`, in the language that the words fit best."""
    by_language = ({word: _rarity(word, listed) for word in said} for listed in _common_words())
    return min(by_language, key=lambda found: sum(found.values()))


def _rarity(word: str, listed: str) -> int:
    position = listed.find(f" {word} ")
    if position >= 0:
        return listed.count("\n", 0, position)
    # A script without spaces is read in pairs of characters, most of which straddle two words.
    if len(word) == 2 and not word.isascii():
        return min(_rarity(character, listed) for character in word)
    return RARE


@cache
def _common_words() -> list[str]:
    """For each language, English first, a text with one line for each rarity. Sets would take 30 MB."""
    import wordfreq

    files = wordfreq.available_languages("small")
    return [
        fold("\n".join(f" {' '.join(line)} " for line in wordfreq.read_cBpack(files[language])[:RARE]))
        for language in sorted(files, key=lambda language: (language != "en", language))
    ]


def numbers(text: str) -> set[str]:
    """The digits of each number, with and without its neighbouring groups.

    Small and round numbers and years are left out, since they stand for many things.
    """
    found: set[str] = set()
    for number in _NUMBER.findall(text):
        groups = ["".join(str(int(digit)) for digit in group) for group in re.findall(r"\d+", number)]
        found.update(["".join(groups), *groups])
    return {digits for digits in found if not _ORDINARY_NUMBER.fullmatch(digits)}


def same_number(one: str, other: str) -> bool:
    """A long number is the same with a prefix, such as a country's code, or beside other digits."""
    shorter, longer = sorted((one, other), key=len)
    return one == other or (len(shorter) >= _SAME_DIGITS and shorter.lstrip("0").rjust(5, "0") in longer)
