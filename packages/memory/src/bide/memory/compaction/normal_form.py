"""A note's normal form: what is left when the ways of writing one and the same statement are taken away.

Every rewrite here keeps the meaning. No content word is dropped, stemmed or moved past another in a way that
could change who did what to whom, so two notes with one normal form agree in their numbers, names, negation
and tense. Similarity cannot promise that: the pairs that it scores highest are those that differ in one word.
Each number, unit, date and time of day gets one spelling, and no value is ever rounded or converted.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from bide.text.dates import MONTHS, WEEKDAYS, written_dates
from bide.text.numerals import GROUPED, in_digits, with_digits
from bide.text.words import word_set

_AUXILIARIES = word_set("do does did is are was were has have had could should would must need")
_RESPELLED = (
    {f"{verb}nt": f"{verb} not" for verb in _AUXILIARIES}
    | {"cannot": "can not", "cant": "can not", "im": "i am", "ive": "i have", "&": "and", "an": "a"}
    | {"'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "okay": "ok", "gonna": "going to"}
    | {"favourite": "favorite", "colour": "color", "neighbour": "neighbor", "centre": "center"}
    | {"grey": "gray", "theatre": "theater", "licence": "license", "flavour": "flavor"}
)
_BEFORE_NOT = {f"{verb}n": f"{verb} not" for verb in _AUXILIARIES} | {
    "can": "can not",
    "won": "will not",
    "shan": "shall not",
    "n": "not",
}
_WITHOUT_APOSTROPHE = {
    word.replace("'", ""): [word[: word.index("'")], word[word.index("'") :]]
    for word in word_set(
        "it's that's he's she's there's here's what's who's where's you're they're you've we've they've "
        "you'll it'll they'll that'll you'd they'd won't i'll i'd"
    )
}
_WORDS_TOO = word_set("ill id")
_BEFORE_A_CLAUSE = word_set("and but so then that think hope maybe yes yeah sure thanks")
_PRONOUNS = word_set("i we you he she it they")
_SUBJECTS_OF_IS = word_set("he she it that there here what who where")
_NEVER_POSSESSED = word_set("a an the not in at on from")
_DETERMINERS = word_set("a the my our your his her their")
_NEGATIONS = word_set("not no never nor neither without hardly")

_OPENERS = tuple(
    phrase.split()
    for phrase in (
        *("by the way", "just so you know", "for the record", "for your information", "to be honest"),
        *("please remember that", "remember that", "please note that", "note that", "keep in mind that"),
        *("btw", "fyi", "anyway", "oh", "um", "uh", "hey"),
    )
)
_OPENERS_BEFORE_A_SUBJECT = word_set("well so ok and yes yeah remember note")
_FIRST_WORDS = _OPENERS_BEFORE_A_SUBJECT | {opener[0] for opener in _OPENERS}
_FILLERS = word_set("actually basically honestly really also currently")
# Elsewhere "a" may be a name: vitamin A, the A train.
_BEFORE_AN_ARTICLE = word_set(
    "am is are was were be have has had in on at to for with of from as by and own owns need needs want "
    "wants use uses drive drives"
)
_ARTICLE_MATTERS = word_set("few little number and or to is was")
_VERBS_OF_SAYING = word_set("think thinks thought say says said know knows knew believe believes hope hopes")
_DROPPABLE = _FILLERS | {"a", "the", "that"}

_PREPOSITIONS = word_set("in on at every each since during")
_DAYS = frozenset([*WEEKDAYS, "weekday", "weekend"])
_PERIODS = _DAYS | word_set("morning afternoon evening night day week month year spring summer autumn winter")
_TIMES = _PERIODS | {f"{period}s" for period in _PERIODS} | {*MONTHS, "noon", "midnight"}
_TIMES_ALONE = word_set("today yesterday tomorrow tonight")
_FRONTS = _PREPOSITIONS | _TIMES_ALONE | {"last", "next", "this"}
# With any of these in the sentence, a phrase at its end could belong to another verb, or to the negation.
_BLURS_SCOPE = (
    _NEGATIONS
    | _VERBS_OF_SAYING
    | word_set("and or but that who which when where while if because after before until only told")
)
_LONGEST_SIMPLE_CLAUSE = 10
_TAKES_A_SET = word_set(
    "like likes love loves enjoy enjoys hate hates dislike dislikes speak speaks play plays use uses"
)
_NEVER_JOINED = _NEGATIONS | word_set("nowhere nothing none")
_CHANGED_BY_RE = word_set("sign signed signs signing cover covered sent lease leased form serve sort treat")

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

DATE = "date:"
CURRENCIES = frozenset("$€£¥")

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

_MONTHS = frozenset([*MONTHS, *(month[:3] for month in MONTHS), "sept"])
_ISO_DATE = r"(?<!\S)([12][0-9]{3}) - ([01][0-9]) - ([0-3][0-9])(?!\S)"
_TIME = r"(?<!\S)(1[0-2]|0?[1-9])(?::([0-5][0-9]))? ([ap]) ?m(?!\S)"
_AMOUNT = r"(?<!\S)([$€£¥]) ([0-9][0-9.,]*)(?!\S)"


def signature(words: Sequence[str]) -> str:
    """A normal form as one string, in which "co-worker", "co worker" and "coworker" are alike.

    The gaps stay beside numbers, single letters and negations: "not able" is not "notable".
    """
    pieces = [
        w if w.isalpha() and (len(w) > 1 or w == "s") and w not in _NEVER_JOINED else f" {w} " for w in words
    ]
    if "re" in words:
        pieces = [
            f" {p}" if w == "re" and p in _CHANGED_BY_RE else p
            for w, p in zip(["", *words], pieces, strict=False)
        ]
    return "".join(pieces)


def normal_form(text: str) -> list[str]:
    words = lex(text)
    if not _WITHOUT_APOSTROPHE.keys().isdisjoint(words):
        words = _with_apostrophes(words)
    if not _RESPELLED.keys().isdisjoint(words) or "'" in "".join(words):
        words = _spelled_out(words)
    words = with_plain_numbers(words)
    if not "".join(words).isalpha():
        words = with_plain_quantities(words)
    if words and words[0] in _FIRST_WORDS:
        words = _without_openers(words)
    if not _DROPPABLE.isdisjoint(words):
        words = _without_fillers(words)
    if words and words[0] in _FRONTS:
        words = _with_front_phrase_last(words)
    if len(words) > 3 and words[-2] == "and":
        words = _with_closing_pair_sorted(words)
    return words or text.split()


def _with_apostrophes(words: Sequence[str]) -> list[str]:
    result: list[str] = []
    for word in words:
        meant_as_written = word in _WORDS_TOO and result and result[-1] not in _BEFORE_A_CLAUSE
        result += [word] if meant_as_written else _WITHOUT_APOSTROPHE.get(word, [word])
    return result


def _spelled_out(words: Sequence[str]) -> list[str]:
    result: list[str] = []
    for n, word in enumerate(words):
        if word not in _RESPELLED and word[0] != "'":
            result.append(word)
        elif word in _RESPELLED:
            result += _RESPELLED[word].split()
        else:
            after = words[n + 1] if n + 1 < len(words) else ""
            result[-1:] = _with_clitic(result[-1], word, after) if result else [word]
    return result


def _with_clitic(before: str, clitic: str, after: str) -> list[str]:
    """One that could stand for two words ("she's finished", "I'd put") stays as it is."""
    if clitic == "'t" and before in _BEFORE_NOT:
        return _BEFORE_NOT[before].split()
    if clitic == "'d" and after in ("like", "love", "prefer", "rather"):
        return [before, "would"]
    if clitic != "'s":
        return [before, clitic]
    if after in ("been", "got", "had"):
        return [before, "has"]
    if after in _NEVER_POSSESSED:
        return [before, "is"]
    if before in _SUBJECTS_OF_IS:
        return [before, clitic if after.endswith("ed") else "is"]
    return [before + "s"] if before.isalpha() else [before, "s"]


def _without_openers(words: list[str]) -> list[str]:
    start = 0
    while start + 2 < len(words):
        if opener := next((o for o in _OPENERS if words[start : start + len(o)] == o), None):
            start += len(opener)
        elif words[start] in _OPENERS_BEFORE_A_SUBJECT and words[start + 1] in ("i", "we", "my", "our"):
            start += 1
        else:
            break
    return words[start:] if len(words) - start > 1 else words


def _without_fillers(words: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for n, word in enumerate(words[:-1]):
        if word not in _DROPPABLE or not _is_idle(kept[-1] if kept else "", word, words[n + 1]):
            kept.append(word)
    return [*kept, words[-1]]


def _is_idle(before: str, word: str, after: str) -> bool:
    if word == "the":
        return after not in _ARTICLE_MATTERS and after not in ("a", "next", "last", "most")
    if word == "a":
        return (not before or before in _BEFORE_AN_ARTICLE) and after not in _ARTICLE_MATTERS
    if word == "that":
        return before in _VERBS_OF_SAYING and (after in _PRONOUNS or after in _DETERMINERS)
    # "not really" and "not currently" are weaker than "not".
    return before not in _NEGATIONS and after not in _NEGATIONS


def _with_front_phrase_last(words: list[str]) -> list[str]:
    """Turns "on Mondays I swim" into "I swim on Mondays". Commas play no part, since they come and go."""
    end = 1
    while words[0] not in _TIMES_ALONE and end < len(words) and _is_a_time(words[end]):
        end += 1
    if end == 1 and words[0] not in _TIMES_ALONE:
        subjects = [n for n, word in enumerate(words[:5]) if word in ("i", "we")]
        if words[0] not in _PREPOSITIONS or not subjects:
            return words
        end = subjects[0]
    clause = words[end:]
    if len(clause) > _LONGEST_SIMPLE_CLAUSE or not _BLURS_SCOPE.isdisjoint(words):
        return words
    return clause + words[:end]


def _is_a_time(word: str) -> bool:
    clock_or_year = word[0].isdecimal() and (":" in word or len(word) == 4)
    return word in _TIMES or word.startswith(DATE) or clock_or_year


def _with_closing_pair_sorted(words: list[str]) -> list[str]:
    """For "I like tea and coffee", where the verb shows that each side of "and" is one word."""
    if words[-4] in _TAKES_A_SET or words[-5:-3] == ["allergic", "to"]:
        first, second = sorted((words[-3], words[-1]))
        return [*words[:-3], first, "and", second]
    return words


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
    if "," in token and re.fullmatch(GROUPED, token):
        token = token.replace(",", "")
    # Other zeros stay: version 3.10 is not 3.1, and the code 0042 is not 42.
    return token[:-3] if token.endswith(".00") and token[:-3].isdecimal() else token


def _closes_a_quotation(match: re.Match[str]) -> bool:
    start = max(match.start() - 200, 0)
    before = match.string[start : match.start()]
    return f" {match[0]}" in f" {before}"


def with_plain_numbers(words: Sequence[str]) -> list[str]:
    """Every ordinal ends in "th"."""
    if "second" not in words and in_digits(text := " ".join(words)) == text:
        return [*words]
    spelled = with_digits("2th" if word == "second" else word for word in words)
    return [f"{w[:-2]}th" if w.endswith(("st", "nd", "rd")) and w[:-2].isdecimal() else w for w in spelled]


def with_plain_quantities(words: Sequence[str]) -> list[str]:
    spelled = list(words)
    if not _UNITS.keys().isdisjoint(words):
        for n in range(1, len(words)):
            if words[n] in _UNITS and words[n - 1][-1].isdecimal():
                spelled[n] = _UNITS[words[n]]
    text = " ".join(spelled)
    for written in reversed([] if _MONTHS.isdisjoint(spelled) else written_dates(text)):
        start, end = written.span
        if not (text[start - 1 : start] + text[end : end + 1]).strip():
            year = f"{written.year}-" if written.year else ""
            text = f"{text[:start]}{DATE}{year}{written.month:02}-{written.day:02}{text[end:]}"
    if "-" in spelled:
        text = re.sub(_ISO_DATE, rf"{DATE}\1-\2-\3", text)
    if not {"am", "pm", "m"}.isdisjoint(spelled):
        text = re.sub(_TIME, _time, text)
    if not CURRENCIES.isdisjoint(spelled):
        text = re.sub(_AMOUNT, lambda amount: f"{amount[2]} {amount[1]}", text)
    return text.split()


def _time(match: re.Match[str]) -> str:
    # "6:30" may be either half of the day, so a morning time keeps its mark.
    hour, minutes = int(match[1]) % 12, match[2] or "00"
    return f"{hour + 12}:{minutes}" if match[3] == "p" and hour else f"{hour}:{minutes}{match[3]}m"
