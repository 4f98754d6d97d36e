"""Finding and cutting out the traces of forgotten notes in any text or JSON."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from bide.memory.store.records import ERASED
from bide.memory.upkeep.rarity import numbers, same_number
from bide.memory.upkeep.values import Phrase, Value, contains
from bide.memory.words import STOP_WORDS, fold, sentence_spans, stem, terms, words

Span = tuple[int, int]

_ESCAPE = re.compile(r"\\[nrt]")


@dataclass(frozen=True, slots=True, repr=False)
class Traces:
    """A text holds a trace if it restates a value, or has the subject, a telling phrase or a number."""

    values: Sequence[Value]
    telling: frozenset[Phrase]
    """The phrases that give a value away by themselves. Any other needs a second word of its note."""
    digits: frozenset[str]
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
        for nested in _parsed(text):
            scrubbed = self.scrub(nested)
            return text if scrubbed == nested else json.dumps(scrubbed, ensure_ascii=False)
        return without(text, self.spans(text)) or ERASED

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


def _parsed(text: str) -> Iterator[Any]:
    """The JSON in a string, such as a tool call's arguments, if that is what it holds."""
    if text.startswith(("{", "[")):
        try:
            yield json.loads(text)
        except (ValueError, RecursionError):
            return
