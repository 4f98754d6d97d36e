"""Splits a note into words and the marks that carry meaning. Case, spacing and other punctuation go.

Each number, unit, date and time of day gets one spelling. No value is ever rounded or converted.
"""

import re
import unicodedata
from collections.abc import Sequence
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


DATE = "date:"
CURRENCIES = word_set("$ € £ ¥")
WEEKDAYS = word_set("monday tuesday wednesday thursday friday saturday sunday")


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + n * step for n, word in enumerate(words.split())}


_TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, step=10)
_VALUES = _TENS | _numbered(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen",
    0,
)
_ORDINALS = _numbered("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth", 1)
_SCALES = {"hundred": 100, "thousand": 1_000, "million": 1_000_000}
NUMBER_WORDS = frozenset([*_VALUES, *_ORDINALS, *_SCALES])

_MONTHS = _numbered(
    "january february march april may june july august september october november december", 1
)
_MONTH_NUMBERS = _MONTHS | {month[:3]: number for month, number in _MONTHS.items()} | {"sept": 9}
MONTHS = frozenset(_MONTHS)

_UNIT_SPELLINGS = {
    "kg": "kilogram kilograms kilo kilos kgs",
    "g": "gram grams",
    "mg": "milligram milligrams",
    "km": "kilometre kilometres kilometer kilometers",
    "metres": "metre meter meters",
    "cm": "centimetre centimetres centimeter centimeters",
    "mm": "millimetre millimetres millimeter millimeters",
    "ml": "millilitre millilitres milliliter milliliters",
    "litres": "litre liter liters",
    "lb": "lbs",
    "minutes": "minute min mins",
    "hours": "hour hr hrs",
    "%": "percent",
    "$": "dollar dollars",
    "€": "euro euros eur",
}
_UNITS = {spelling: unit for unit, spellings in _UNIT_SPELLINGS.items() for spelling in spellings.split()}

_MONTH = f"(?P<month>{'|'.join(_MONTH_NUMBERS)})"
_DAY = r"(?P<day>[0-3]?[0-9])(?:th)?"
_YEAR = r"(?: (?P<year>[12][0-9]{3}))?"
_DATES = (
    rf"(?<!\S){_DAY} (?:of )?{_MONTH}{_YEAR}(?!\S)",
    rf"(?<!\S){_MONTH} (?:the )?{_DAY}{_YEAR}(?!\S)",
)
_ISO_DATE = r"(?<!\S)([12][0-9]{3}) - ([01][0-9]) - ([0-3][0-9])(?!\S)"
_TIME = r"(?<!\S)(1[0-2]|0?[1-9])(?::([0-5][0-9]))? ([ap]) ?m(?!\S)"
_AMOUNT = r"(?<!\S)([$€£¥]) ([0-9][0-9.,]*)(?!\S)"


def with_digits(words: Sequence[str]) -> list[str]:
    """Spells "two hundred and five" as 205. "one two" stays two numbers, and "no one" is nobody."""
    result: list[str] = []
    # A number under way can still take a value below `room`: 100 after "two hundred", 10 after "twenty".
    room = 0
    for n, word in enumerate(words):
        value = _VALUES.get(word)
        if value and value < room:
            result[-1] = str(int(result[-1]) + value)
            room = 10 if word in _TENS else 0
        elif value is not None and (word != "one" or result[-1:] != ["no"]):
            result.append(str(value))
            room = 10 if word in _TENS else 0
        elif word in _SCALES and result and re.fullmatch("[1-9][0-9]{0,8}", result[-1]):
            room = _SCALES[word]
            result[-1] = str(_scaled(int(result[-1]), room, spelled=words[n - 1] in NUMBER_WORDS))
        elif word != "and" or room < 100 or not _VALUES.keys() & words[n + 1 : n + 2]:
            result.append(f"{_ORDINALS[word]}th" if word in _ORDINALS else word)
            room = 0
    return result


def _scaled(number: int, scale: int, *, spelled: bool) -> int:
    """In "two thousand five hundred", the hundred scales only the five."""
    part = number % (1_000 if scale == 100 else 1_000 * scale) if spelled else number
    return number - part + part * scale if part else number * scale


def with_plain_quantities(words: Sequence[str]) -> list[str]:
    spelled = list(words)
    if not _UNITS.keys().isdisjoint(words):
        for n in range(1, len(words)):
            if words[n] in _UNITS and words[n - 1][-1].isdecimal():
                spelled[n] = _UNITS[words[n]]
    text = " ".join(spelled)
    if not _MONTH_NUMBERS.keys().isdisjoint(spelled):
        for pattern in _DATES:
            text = re.sub(pattern, _date, text)
    if "-" in spelled:
        text = re.sub(_ISO_DATE, rf"{DATE}\1-\2-\3", text)
    if not {"am", "pm", "m"}.isdisjoint(spelled):
        text = re.sub(_TIME, _time, text)
    if not CURRENCIES.isdisjoint(spelled):
        text = re.sub(_AMOUNT, lambda amount: f"{amount[2]} {amount[1]}", text)
    return text.split()


def _date(match: re.Match[str]) -> str:
    year = f"{match['year']}-" if match["year"] else ""
    return f"{DATE}{year}{_MONTH_NUMBERS[match['month']]:02}-{int(match['day']):02}"


def _time(match: re.Match[str]) -> str:
    # "6:30" may be either half of the day, so a morning time keeps its mark.
    hour, minutes = int(match[1]) % 12, match[2] or "00"
    return f"{hour + 12}:{minutes}" if match[3] == "p" and hour else f"{hour}:{minutes}{match[3]}m"
