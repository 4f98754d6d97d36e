"""Recognises a note's value in other text or JSON, so that it can be retired or forgotten there too."""

import gzip
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, cast

from bide.memory.notes import Note
from bide.memory.store.records import ERASED
from bide.memory.substance import topical
from bide.text.dates import MONTHS, WEEKDAYS
from bide.text.sentences import sentence_spans, sentences
from bide.text.words import STOP_WORDS, fold, stem, terms, words

Phrase = tuple[str, ...]

_TIME_LIST = f"""
    {" ".join(WEEKDAYS)} today tonight tomorrow yesterday ago daily weekly morning afternoon evening night day
    week weekend month year every last next recently currently usually often twice anymore longer
"""
_ADDED_DATE = re.compile(r"\((?=[^()]{0,60}\b[12]\d{3}\b)[^()]{0,80}\)")
_YEAR_OF_A_DATE = re.compile(rf"(?i)\b((?:{'|'.join(MONTHS)})(?: \d\d?)?),? [12]\d{{3}}\b")
_SUBJECTS = frozenset(["i", "we", "he", "she", "they"])
_LONGEST_PHRASE = 3
_MOST_PHRASES = 50

Span = tuple[int, int]

_ESCAPE = re.compile(r"\\[nrt]")

RARE = 470
"""The rarity of a word that its language uses once in 50,000 words. The scale is -100 log10(frequency)."""
COMMON_WORDS = Path(__file__).with_name("common_words.txt.gz")
"""The words that are not rare, from wordfreq. `training/common_words.py` writes it."""

_NUMBER = re.compile(r"\d++(?:[\s.,'’()/-]{1,2}\d++)*+")
_ORDINARY_NUMBER = re.compile(r"\d{0,2}|\d{1,2}0{2,6}|(?:19|20)\d\d")
_ORDINARY_CODE = re.compile(r"\d\d?(?:st|nd|rd|th|am|pm)?|\d+00")
_SAME_DIGITS = 7


@dataclass(frozen=True, slots=True)
class Value:
    wording: Phrase
    """Every word of the note, in order."""
    topics: frozenset[str]
    """The terms that say what it is about."""
    names: frozenset[Phrase]
    """Names and longer numbers, which mean the same wherever they stand."""
    objects: frozenset[Phrase]
    """Ordinary words that its sentences end on, and small numbers: "peanuts", "42"."""

    @classmethod
    def of(cls, note: Note) -> "Value":
        content = undated(note.content)
        times = frozenset(terms(_TIME_LIST))
        subject = frozenset(terms(note.key.partition(":")[0])) if ":" in note.key else frozenset[str]()
        names, objects = set[Phrase](), set[Phrase]()
        for sentence in sentences(content)[:_MOST_PHRASES]:
            for phrase in _marked(sentence, times):
                if not subject.issuperset(phrase):
                    (names if _is_distinct(phrase) else objects).add(phrase)
            objects.add(_ending(sentence, times))
        objects = {phrase for phrase in objects - names if len("".join(phrase)) > 1}
        return cls(
            tuple(words(content)), frozenset(topical(content)) - times, frozenset(names), frozenset(objects)
        )

    def is_quoted_in(self, text: str) -> bool:
        said = tuple(words(text))
        return bool(said) and (
            said == self.wording or (len(self.wording) > 2 and contains(said, self.wording))
        )

    def is_restated_in(self, said: Sequence[str]) -> bool:
        """`said` holds terms, as do the phrases."""
        shared = self.topics.intersection(said)
        return len(shared) > 1 and len(shared) >= 0.75 * len(self.topics)

    def phrases_in(self, said: Sequence[str]) -> list[Phrase]:
        return [phrase for phrase in self.names | self.objects if contains(said, phrase)]


def undated(content: str) -> str:
    """A note's words without the dates and years that memory added to them."""
    return _YEAR_OF_A_DATE.sub(r"\1", _ADDED_DATE.sub(" ", content))


def contains(said: Sequence[str], phrase: Phrase) -> bool:
    return phrase[0] in said and f" {' '.join(phrase)} " in f" {' '.join(said)} "


def _marked(sentence: str, times: frozenset[str]) -> Iterator[Phrase]:
    """Each run of capitalised words, and each word with a digit or an @ in it."""
    run: list[str] = []
    for n, token in enumerate([*sentence.split(), ""]):
        bare = token.lstrip("\"'(“‘[")
        said = [term for term in terms(bare) if term not in times]
        coded = "@" in bare or any(map(str.isdigit, bare))
        named = n > 0 and bare[:1].isupper() and bool(said) and not coded
        if named:
            run += said
        if run and not (named and bare[-1].isalnum()):
            yield tuple(run)
            run = []
        if coded and said:
            yield tuple(said)


def _is_distinct(phrase: Phrase) -> bool:
    joined = "".join(phrase)
    return len(joined) > 2 and not (joined in terms(" ".join(MONTHS)) or _ORDINARY_CODE.fullmatch(joined))


def _ending(sentence: str, times: frozenset[str]) -> Phrase:
    """The last run of topical words, without a verb that opens it."""
    ending: list[str] = []
    previous = ""
    for telling, group in groupby(words(sentence), lambda w: bool(topical(w)) and stem(w) not in times):
        run = list(group)
        if telling:
            ending = run[1:] if previous in _SUBJECTS and len(run) > 1 else run
        previous = run[-1]
    return tuple(stem(word) for word in ending[-_LONGEST_PHRASE:] if word not in STOP_WORDS)


@dataclass(frozen=True, slots=True, repr=False)
class Matcher:
    """A text holds a trace if it restates a value, or has the subject, a telling phrase or a number."""

    values: Sequence[Value] = ()
    telling: frozenset[Phrase] = frozenset()
    """The phrases that give a value away by themselves. Any other needs a second word of its note."""
    digits: frozenset[str] = frozenset()
    subject: str = ""
    _hints: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        wordings = [set(words(self.subject)), *(set(value.wording) for value in self.values)]
        said = {word for wording in wordings for word in wording - STOP_WORDS or wording}
        object.__setattr__(self, "_hints", frozenset(form[:3] for w in said for form in (w, stem(w))))

    def may_be_in(self, text: str) -> bool:
        """A quick test that spares most texts the slow one."""
        folded = fold(text)
        return any(hint in folded for hint in self._hints) or "\\u" in text or self._has_number(text)

    def in_sentence(self, sentence: str) -> bool:
        if not self.may_be_in(sentence):
            return False
        sentence = _ESCAPE.sub(" ", sentence)
        if self.gives_away(sentence) or has_subject(sentence, self.subject):
            return True
        said = terms(sentence)
        return any(
            value.is_quoted_in(sentence)
            or value.is_restated_in(said)
            or any(not value.topics.difference(phrase).isdisjoint(said) for phrase in value.phrases_in(said))
            for value in self.values
        )

    def gives_away(self, text: str) -> bool:
        """Whether it holds a telling phrase or one of the numbers."""
        said = terms(text)
        return any(contains(said, phrase) for phrase in self.telling) or self._has_number(text)

    def spans(self, text: str) -> list[Span]:
        """The sentences that hold a trace."""
        return [(start, end) for start, end in sentence_spans(text) if self.in_sentence(text[start:end])]

    def is_in(self, text: str) -> bool:
        """Says whether a long document holds a trace. Only a paragraph that may is cut into sentences."""
        return any(self.spans(part) for part in text.split("\n\n") if self.may_be_in(part))

    def in_json(self, value: object) -> bool:
        return self.scrub(value) != value

    def scrub(self, value: Any) -> Any:
        """A copy of the text or JSON. A string or number of which nothing is left becomes "[forgotten]"."""
        if isinstance(value, str):
            return self._scrub_string(value)
        if isinstance(value, Mapping):
            pairs = cast(Mapping[Any, Any], value).items()
            return {key: self.scrub(item) for key, item in pairs if not self._is_name(str(key))}
        if isinstance(value, list | tuple):
            return [self.scrub(item) for item in cast(Sequence[Any], value)]
        if isinstance(value, int | float) and not isinstance(value, bool):
            return ERASED if self._has_number(str(value)) else value
        return value

    def _scrub_string(self, text: str) -> str:
        if not self.may_be_in(text):
            return text
        if (nested := _parsed(text)) is None:
            return without(text, self.spans(text)) or ERASED
        scrubbed = self.scrub(nested)
        return text if scrubbed == nested else json.dumps(scrubbed, ensure_ascii=False)

    def _is_name(self, label: str) -> bool:
        """A field's name is part of its record's shape, so only a name or number takes it away."""
        said = terms(label)
        named = any(contains(said, name) for value in self.values for name in value.names)
        return named or self._has_number(label)

    def _has_number(self, text: str) -> bool:
        return bool(self.digits) and any(same_number(n, own) for n in numbers(text) for own in self.digits)


def has_subject(text: str, subject: str) -> bool:
    """Whether the text has all of the subject's words in some form, or its number however it is spaced."""
    if not subject:
        return False
    if not any(map(str.isalpha, subject)) and (own := max(numbers(subject), key=len, default="")):
        return any(len(n) >= len(own) - 3 and same_number(n, own) for n in numbers(text))
    wanted = set(terms(subject)) or set(map(stem, words(subject)))
    return bool(wanted) and wanted.issubset(map(stem, words(text)))


def joined(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that touch made one."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(end, found[-1][1]))
        else:
            found.append((start, end))
    return found


def without(text: str, spans: Iterable[Span]) -> str:
    """Whole sentences are taken out, and a part of one leaves "[forgotten]". Empty if no word is left."""
    if not (spans := joined(spans)):
        return text
    bounds = sentence_spans(text)
    starts, ends = {start for start, _ in bounds}, {end for _, end in bounds}
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        whole = start in starts and end in ends
        pieces += text[position:start], "" if whole else ERASED
        position = end + (whole and text[end : end + 1] == " ")
    rest = "".join([*pieces, text[position:]]).strip()
    return rest if any(map(str.isalnum, rest.replace(ERASED, ""))) else ""


def _parsed(text: str) -> Any:
    """The JSON in a string, such as a tool call's arguments, if that is what it holds."""
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text.startswith(("{", "[")) else None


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
    return [fold(text) for text in gzip.decompress(COMMON_WORDS.read_bytes()).decode().split("\f")]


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
