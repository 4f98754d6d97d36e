"""Splits a note into words and the marks that carry meaning. Case, spacing and other punctuation go."""

import re
import unicodedata
from functools import cache

# NFKC would do this too, but it also turns 10² into 102.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    ord(mark): plain
    for marks, plain in {
        "‘’ʼ′´‛": "'",
        "“”„″": '"',
        "‐‑–—−": "-",
        "İı": "i",
        "\u200b\ufeff\u00ad\ufe0f\u0307": "",
    }.items()
    for mark in marks
}
_SILENT = frozenset(".,;:!?-'\"`()[]{}*_…«»‹›‚¡¿·•。、「」『』・،؛؟।")
_UNITS_BY_CASE = frozenset(["Kb", "Mb", "Gb", "Tb", "MBps", "GBps", "mW", "mWh", "mHz", "mM", "mΩ", "MV"])
_UNSPACED = "\u0e00-\u0eff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff"

_TOKENS = rf"""
    [ ]?(?!(?:{"|".join(sorted(_UNITS_BY_CASE))})\b)
    (?P<words>(?:[A-Za-z]++(?:[ ](?=[A-Za-z])|(?=[ ]|[.,]?$|[.,][ ])))++)\.?   # most of any note
  | (?P<exact>
        (?<![\w.+-])[a-zA-Z]{{2,10}}://[^\s<>"]*[\w/=]              # a URL
      | (?<![^\s("'`])[~.]{{0,2}}/[\w.~-][\w./~-]*(?<![.])           # a path
      | (?<!\S)--?[a-zA-Z]{{1,2}}(?![\w-])                          # a command's flag
    )
  | (?P<address>(?<![\w.+-])[\w.+-]{{1,64}}+@\w[\w.-]*\w)
  | (?P<initials>(?<![\w.])[A-Za-z](?:\.[A-Za-z]){{1,5}}(?![\w@]|\.\w)|(?i:e-mail|wi-fi))
  | (?P<ordinal>[0-9]++(?i:st|nd|rd|th)\b)
  | (?P<code>(?=[0-9]*+[A-Za-z]++[0-9]++[A-Za-z])[A-Za-z0-9]{{6,}}+)
  | (?P<number>(?:(?<![\w.])\.)?\d++(?:[.,:/]\d++)*+)
  | (?P<letters>[{_UNSPACED}]|[^\W\d{_UNSPACED}]++)
  | (?P<clitic>(?<=[\w ])'(?i:s|t|m|d|re|ve|ll)\b|(?<=[sS])'(?=[ ]\w))
  | (?P<sign>
        (?<![\w-])-(?=[ ]?[$€£¥.]?\d) | (?<=[\d$€£¥])[ ]?-[ ]?(?=\d)    # a minus, or a range
      | (?:(?<=\b[A-Za-z])|(?<=\b[Aa][Bb]))-(?![\w-])               # a grade or a blood group
      | (?:(?<=\d)|\))[ ]?[*/][ ]?(?:(?=\d)|\() | (?<![\w!])!(?=[\w=])        # operators
      | (?<!\S)[:;]-?[()](?!\w)                                     # a face
      | (?<=\d)['"](?!\w*['"]\w)                                    # feet and inches
      | (?<=^[Nn][Oo]),                                            # "no, smoking is allowed"
    )
  | (?P<other>\S)
"""
_CASE_SENSITIVE_LABELS = frozenset(["password", "passphrase", "passcode", "ssid"])
_CASE_SENSITIVE_VALUE = r"""(?i)\b(?:password|passphrase|passcode|ssid)(?: is |: ?| ?= ?)["']?(\S+)"""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


@cache
def _tokens() -> re.Pattern[str]:
    return re.compile(_TOKENS, re.VERBOSE)


def lex(text: str) -> list[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_PLAIN)
    if "`" in text:
        text = re.sub(r"(?<=[\w ])`(?=(?i:s|t|m|d|re|ve|ll)\b(?!`))", "'", text)
    text = " ".join(text.split())
    words: list[str] = []
    for match in _tokens().finditer(text):
        if plain := match["words"]:
            words += plain.lower().split()
        elif word := _spelling(match):
            words.append(word)
    if not _CASE_SENSITIVE_LABELS.isdisjoint(words):
        words += [value.rstrip(".\"'") or value for value in re.findall(_CASE_SENSITIVE_VALUE, text)]
    return words


def _spelling(match: re.Match[str]) -> str | None:
    token = match[0]
    match match.lastgroup:
        case "exact":
            return token
        case "code":
            # Mixed case is part of an identifier, but only a checksum in a hex address.
            mixed = token[1:] != token[1:].lower() and not token.isupper()
            return token if mixed and not token.startswith("0x") else token.lower()
        case "initials":
            return token.replace(".", "").replace("-", "").lower()
        case "ordinal":
            return token[:-2] + "th"
        case "number":
            return _number(token)
        case "sign" | "clitic" if token in "'\"" and _closes_a_quotation(match):
            return None
        case "other":
            return None if token in _SILENT else token
        case _:
            return token if token in _UNITS_BY_CASE else token.replace(" ", "").casefold()


def _number(token: str) -> str:
    if "," in token and re.fullmatch(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?", token):
        token = token.replace(",", "")
    # Other zeros stay: version 3.10 is not 3.1, and the code 0042 is not 42.
    return token[:-3] if token.endswith(".00") and token[:-3].isdecimal() else token


def _closes_a_quotation(match: re.Match[str]) -> bool:
    start = max(match.start() - 200, 0)
    before = match.string[start : match.start()]
    return f" {match[0]}" in f" {before}"
