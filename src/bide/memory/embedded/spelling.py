"""One plain spelling for text, so that a pattern has to allow for only one.

Typed values become marked words: `#9_15` for a number or a time, `@fri` for a day, `§k_example_org` for an
address or a code.
"""

import re
from functools import cache, lru_cache

from bide.memory.embedded.english.grammar import INTENSIFIERS, SPELLED_OUT
from bide.memory.embedded.english.vocabulary import DECADES, FOREIGN_WEEKDAYS, MONTHS, NUMBER_WORDS, WEEKDAYS
from bide.memory.words import fold

NUMBER, DAY, HANDLE = "#", "@", "§"

MONTH = "|".join(MONTHS) + "|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
DAY_AND_MONTH = rf"""
    (?<![\d:.,])\b(?P<day>[0-3]?\d)(?:st|nd|rd|th|\.)? (?:of )?(?P<month>{MONTH})\b
    | \b(?P<month_first>{MONTH})\.? (?:the )?(?P<day_last>[0-3]?\d)(?:st|nd|rd|th)?\b(?![:.,]\d)
"""
_HANDLES = r"""
    (?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+ | https?://\S*[\w/] | \b0x[0-9a-f]{4,} | (?<!\w)@\w{2,}
    | \b\d{1,3}(?:\.\d{1,3}){3}\b | (?<![\w.-])[\w-]{2,60}\.(?:com|org|net|io|dev|eth|app|co|ai)\b
"""
_PHONE = r"(?<![\w.,])\+?\(?\d{2,5}\)?(?:[ -]\(?\d{2,6}\)?){1,4}(?![\w:])"
_TIME = r"\b(\d{1,2})(?:[:h]([0-5]\d)(?: ?([ap])\.?m\b)?|(?:\.([0-5]\d))? ?([ap])\.?m\b)"
_AMOUNT = r"(?<![a-z0-9_#@§])(\d+(?:[.,]\d+)*)(k\b|st\b|nd\b|rd\b|th\b)?"
_CODE = r"(?<![\w#@§])(?=[a-z]{1,20}-?\d)[a-z]+-?[a-z\d]+(?: \d[a-z]{2}\b)?"
_LETTER = re.compile(r"(?<=[a-z] )(?:(\d{1,3}[A-F])|([A-HJ-Z]))(?=[.!?]?$|[,;]| (?:now|instead|is|has)\b)")
"""A label such as that of "building C" or "seat 14C"."""
_IS = r"""
    (?<=\bit)'s | (?<=\bhe)'s | (?<=\bshe)'s | (?<=\bthat)'s | (?<=\bwhat)'s | (?<=\bwhere)'s | (?<=\bwhen)'s
    | (?<=\bwho)'s | (?<=\bthere)'s | (?<=\bname)'s | \bits(?= (?:an?|the|on|at|in|now|not)\b)
    | 's(?= (?:an?|the|my|in|on|at|under|now|not|still|been|gone|got|called|moved|due|off|done|up|down
      |allergic)\b| [#@§]\w+\W*$)
"""
_ONE = r"""
    (?<=[a-z] )(?<!\bthe )(?<!\bthis )(?<!\bthat )(?<!\bno )(?<!\bwhich )one
      (?= (?!(?:of|thing|day|more|that|is|was|and|in|on|for|with|to|i|too|now)\b)[a-z])
    | (?:(?<=\bto )|(?<=\bonly )|(?<=\bis )|(?<=\bat ))one(?=\W*$| now)
"""
_TOOL = r"\b(password|package|task|file|window|text|code|email|mail) (?:manager|editor|client)\b"
_ENDINGS = {"n't": " not", "'m": " am", "'re": " are", "'ve": " have", "'ll": " will", "'d": " would"}


@cache
def pattern(source: str) -> re.Pattern[str]:
    """A pattern that ignores case, compiled when it is first needed.

    A space stands for itself, except in the layout: around a line break, and on both sides of a bar.
    """
    return re.compile(re.sub(r"\s*\n\s*", "", re.sub(r"\s+\| ", "|", source)), re.IGNORECASE)


@cache
def phrase(source: str) -> re.Pattern[str]:
    """A pattern that matches whole words only."""
    return pattern(rf"(?<!\w)(?:{source})(?:(?!\w)|(?<!\w))")


@lru_cache(maxsize=2048)
def plain(text: str) -> str:
    """Folded and spelled out, without intensifiers or emphasis, and with its values marked."""
    text = _LETTER.sub(NUMBER + r"\1\2", text.replace(NUMBER, " "))
    text = " ".join(fold(text).replace("’", "'").replace("*", "").split())
    text = _mark_values(pattern(_TOOL).sub(r"\1 tool", text))
    text = pattern(r"(?<![\w#@§])(?:one-\w\w-one|[a-z]+(?:['-][a-z]+)?)").sub(_respell, text)
    text = pattern(_IS).sub(lambda found: "it is" if found[0] == "its" else " is", text)
    return " ".join(text.replace("'", " ").replace('"', " ").split())


def month_number(name: str) -> int:
    return [month[:3] for month in MONTHS].index(name[:3].lower()) + 1


def _respell(found: re.Match[str]) -> str:
    word = found[0]
    if word in INTENSIFIERS:
        return ""
    if word in SPELLED_OUT or word in _marked_words():
        return SPELLED_OUT.get(word) or _marked_words()[word]
    if "-" in word and (halves := [NUMBER_WORDS.get(half) for half in word.split("-")]) and all(halves):
        return NUMBER + str(sum(int(half or 0) for half in halves))
    for ending, spelled in _ENDINGS.items():
        if word.endswith(ending):
            return word.removesuffix(ending) + spelled
    return word


@cache
def _marked_words() -> dict[str, str]:
    marked = {word: NUMBER + digits for word, digits in NUMBER_WORDS.items()}
    for name, foreign in zip(WEEKDAYS, FOREIGN_WEEKDAYS, strict=True):
        spellings = {name, name + "s", name + "'s", name[:3], *foreign.split()} - {"sat", "sun", "mon"}
        marked |= dict.fromkeys(spellings, DAY + name[:3])
    marked |= {"tues": DAY + "tue", "thurs": DAY + "thu", "weds": DAY + "wed"}
    return marked | {name: f"{DAY}m{n}" for n, name in enumerate(MONTHS, 1) if name != "may"}


def _mark_values(text: str) -> str:
    text = pattern(_HANDLES).sub(lambda found: HANDLE + re.sub(r"\W", "_", found[0]), text)
    text = pattern(r"\b(in|to|of|until|since|is|for|by) may\b").sub(rf"\1 {DAY}m5", text)
    text = pattern(_ONE).sub("1", text)
    if not any(map(str.isdigit, text)):
        return text
    text = pattern(r"\b\d{4}-(\d\d)-(\d\d)\b").sub(lambda found: _day(int(found[1]), found[2]), text)
    text = pattern(DAY_AND_MONTH).sub(
        lambda found: _day(
            month_number(found["month"] or found["month_first"]), found["day"] or found["day_last"]
        ),
        text,
    )
    text = pattern(r"(?<=\bthe )(\d\d?)(?:st|nd|rd|th)\b(?=\W*$| (?:of|now|at|instead|each|every)\b|,)").sub(
        rf"{DAY}d\1", text
    )
    text = pattern(r"\b(?:19|20)?(\d)0'?s\b").sub(lambda found: DECADES[int(found[1])], text)
    text = pattern(_PHONE).sub(_phone, text)
    text = pattern(_TIME).sub(_time, text)
    text = pattern(_CODE).sub(lambda found: NUMBER + re.sub("[- ]", "", found[0]), text)
    text = pattern(_AMOUNT).sub(_amount, text)
    return pattern(r"[$€£¥]\s*(#\w+)|(#\w+)\s*[$€£¥]").sub(r"\1\2 money", text).replace("%", " percent")


def _day(month: int, day: str) -> str:
    return f"{DAY}m{month} {DAY}d{int(day)}"


def _phone(found: re.Match[str]) -> str:
    digits = re.sub(r"\D", "", found[0])
    return NUMBER + digits if len(digits) >= 7 else found[0]


def _time(found: re.Match[str]) -> str:
    hour, minutes, half = int(found[1]), found[2] or found[4] or "00", found[3] or found[5]
    if hour > 12:
        hour, half = hour - 12, "p"
    return f"{NUMBER}{hour}{'' if minutes == '00' else '_' + minutes} oclock{f' {half}m_' if half else ''}"


def _amount(found: re.Match[str]) -> str:
    digits = re.sub(r",(?=\d{3}(?!\d))", "", found[1]).replace(",", ".")
    if found[2] == "k" and digits.count(".") < 2 and len(digits) < 10:
        digits = str(round(float(digits) * 1000))
    return f" {NUMBER}{re.sub(r'[.]0+$', '', digits).replace('.', '_')} "
