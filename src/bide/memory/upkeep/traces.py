"""Finding and cutting out the traces of forgotten notes in any text or JSON."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from bide.memory.store.records import ERASED
from bide.memory.upkeep.values import Phrase, Value, contains
from bide.memory.words import STOP_WORDS, fold, sentence_spans, terms

_ESCAPE = re.compile(r"\\[nrt]")
_TOKEN = re.compile(r"[\w@+][\w@.+/:-]*+")
_EDGE = ".:/-"


@dataclass(frozen=True, slots=True, repr=False)
class Traces:
    """`telling` holds the phrases that give a value away by themselves.

    Memory knows any other phrase from elsewhere too, so it needs a second word of the note beside it.
    """

    values: Sequence[Value]
    telling: Collection[Phrase] = ()
    _hints: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        said = {word for value in self.values for word in value.wording}
        object.__setattr__(self, "_hints", frozenset(word[:3] for word in said - STOP_WORDS or said))

    def may_be_in(self, text: str) -> bool:
        """A quick test that spares most texts the slow one."""
        folded = fold(text)
        return any(hint in folded for hint in self._hints) or "\\u" in text

    def in_sentence(self, sentence: str) -> bool:
        if not self.may_be_in(sentence):
            return False
        said = terms(_ESCAPE.sub(" ", sentence))
        for value in self.values:
            if value.is_quoted_in(sentence) or value.is_restated_in(said):
                return True
            for phrase in value.phrases_in(said):
                if phrase in self.telling or not value.topics.difference(phrase).isdisjoint(said):
                    return True
        return False

    def cut(self, text: str, doomed: Callable[[str], bool] | None = None) -> str:
        """The text without the sentences that hold a trace, or without those that `doomed` picks."""
        pieces: list[str] = []
        position = 0
        for start, end in sentence_spans(text):
            if (doomed or self.in_sentence)(text[start:end]):
                pieces.append(text[position:start])
                position = end + (text[end : end + 1] == " ")
        if not pieces:
            return text
        rest = "".join([*pieces, text[position:]]).strip()
        return rest if any(map(str.isalnum, rest)) else ""

    def in_json(self, value: object) -> bool:
        return self.scrub(value) != value

    def scrub(self, value: Any) -> Any:
        """A copy of the text or JSON. A string or number of which nothing is left becomes "[forgotten]"."""
        if isinstance(value, str):
            return self._scrub_string(value)
        if isinstance(value, Mapping):
            pairs = cast(Mapping[Any, Any], value).items()
            return {key: self.scrub(item) for key, item in pairs if not self._names(str(key))}
        if isinstance(value, list | tuple):
            return [self.scrub(item) for item in cast(Sequence[Any], value)]
        if isinstance(value, int | float) and not isinstance(value, bool):
            return ERASED if self._names(str(value)) else value
        return value

    def mask_codes(self, text: str) -> str:
        """Blanks PINs, phone numbers and addresses, which are the same secret in whatever note they stand."""
        codes = [phrase for value in self.values for phrase in value.names if _is_code(phrase)]

        def blank(token: re.Match[str]) -> str:
            said = terms(token[0])
            hit = any(contains(said, code) for code in codes)
            return ERASED + token[0][len(token[0].rstrip(_EDGE)) :] if hit else token[0]

        return _TOKEN.sub(blank, text) if codes and self.may_be_in(text) else text

    def _scrub_string(self, text: str) -> str:
        if not self.may_be_in(text):
            return text
        for nested in _parsed(text):
            scrubbed = self.scrub(nested)
            return text if scrubbed == nested else json.dumps(scrubbed, ensure_ascii=False)
        return self.cut(text) or ERASED

    def _names(self, text: str) -> bool:
        said = terms(text)
        return any(contains(said, name) for v in self.values for name in v.names if name in self.telling)


def _is_code(phrase: Phrase) -> bool:
    joined = "".join(phrase)
    is_amount_or_year = re.fullmatch(
        r"(?:\d{0,4}0|(?:19|20)\d\d(?:[01]\d[0-3]\d)?|\d{1,4}[a-z]{1,4})", joined
    )
    return len(joined) > 3 and any(map(str.isdigit, joined)) and not is_amount_or_year


def _parsed(text: str) -> Iterator[Any]:
    """The JSON in a string, such as a tool call's arguments, if that is what it holds."""
    if text.startswith(("{", "[")):
        try:
            yield json.loads(text)
        except (ValueError, RecursionError):
            return
