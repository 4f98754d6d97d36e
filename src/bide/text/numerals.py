"""Reads numbers that are written in words."""

import re
import unicodedata
from decimal import Decimal

from text_to_num import alpha2digit

_OTHER_LANGUAGES = ("de", "es", "fr", "it", "nl", "pt")


def in_digits(text: str) -> str:
    """Puts the English numerals of a text into digits: "in twenty-five minutes" becomes "in 25 minutes"."""
    # The unit of time is not the ordinal.
    return "second".join(alpha2digit(piece, "en", 0) for piece in text.split("second"))


def numeral(words: str) -> Decimal | None:
    """Returns the value only if all the words make one English numeral, as "one fifty" does not."""
    digits = in_digits(re.sub(r"^a (?=hundred|thousand|million)", "one ", words))
    return Decimal(digits) if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", digits) else None


def has_foreign_numeral(text: str) -> bool:
    """Finds a number of ten or more in Chinese characters, or spelled in one of six European languages.

    Smaller ones are too often other words, as the Italian "sei" is.
    """
    spelled = " ".join(alpha2digit(text, language) for language in _OTHER_LANGUAGES)
    return bool(re.search(r"\d\d", spelled)) or any(unicodedata.numeric(letter, 0) >= 10 for letter in text)
