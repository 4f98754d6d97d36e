"""A compactor in which a chat model reads each turn. Its reading stands, unless it invents something."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from typing import Any, Literal

from pydantic import BaseModel, Field

from bide.errors import BideError, RouteFailed
from bide.memory.embedded import resolve
from bide.memory.embedded.comparing import Bearing, just_noted, last_message, with_a_note, without_a_note
from bide.memory.embedded.encoding import Kind, Relation
from bide.memory.embedded.facts import as_note, fact_of, quotation
from bide.memory.embedded.reader import UNNOTED, Statement
from bide.memory.gists import choose_gists
from bide.memory.lifecycle.reading import Evidence
from bide.memory.notes import QUOTED, Note
from bide.memory.proposals import Mention, Misread, OffRecord, Proposal, Reading
from bide.text.sentences import sentences
from bide.text.words import words

Complete = Callable[[str, str, dict[str, Any]], str]

_START, _END = 6_000, 1_000
"""How many characters of a long message the model is shown, from each end."""
_LONGEST_EARLIER = 500
_LONGEST_ANSWER = 100_000
_MOST_NOTES_SHOWN = 16
_WAITS = "The turn waits and is tried again. If this goes on, choose another model for the compactor."
_FALLS_BACK = "The embedded compactor read that message instead. If this goes on, choose another model."


class _Effect(BaseModel):
    id: str
    effect: Literal["same", "adds", "replaces", "ends", "touches"]


class _Item(BaseModel):
    quote: str
    kind: Kind | None = None
    """A small model may give only the quote and the note. The embedded reader then decides the rest."""
    note: str = Field("", max_length=2_000)
    topic: str = ""
    remember: bool = False
    effects: list[_Effect] = []


class _Answer(BaseModel):
    notes: list[_Item] = Field(max_length=100)


class ModelCompactor:
    """`complete(system, prompt, schema)` asks any chat model, and returns its JSON as text.

    It is called on the thread that settles, and should set its own time-out. Whatever it raises, and any
    answer that is not the JSON asked for, becomes a `BideError`, so that the turn waits.
    """

    def __init__(self, complete: Complete) -> None:
        self._complete = complete

    def extract(self, reading: Reading) -> Sequence[Proposal]:
        text = reading.turn.text
        if reading.turn.role != "user" or not any(map(str.isalnum, text)):
            return []
        text = text if len(text) <= _START + _END else f"{text[:_START]}\n…\n{text[-_END:]}"
        notes = _nearest(reading, text)
        items = self._ask(_prompt(reading, text, notes))
        return [proposal for item in items for proposal in _proposals(reading, item, notes, len(items) == 1)]

    def condense(self, reading: Reading, covered: Sequence[str]) -> Sequence[str]:
        """Gists last a week, so no model is paid to word them."""
        return choose_gists(reading, covered)

    def _ask(self, prompt: str) -> list[_Item]:
        system = (resources.files("bide.memory") / "prompts" / "extract.txt").read_text("utf-8")
        try:
            answer = self._complete(system, prompt, _schema())
        except BideError:
            raise
        # `complete` is the caller's own, and each client library fails in its own way. Its message is left
        # out, since it may quote the turn or a key.
        except Exception as error:
            raise RouteFailed(f"The compactor's model failed with {type(error).__name__}.", _WAITS) from error
        return _items(answer)


def _nearest(reading: Reading, text: str) -> dict[str, Note]:
    """The notes that the message may bear on, under the short ids by which the model names them."""
    found = [reading.known.similar(sentence, 6) for sentence in sentences(text)[:8]]
    ranked = (note for rank in range(6) for near in found for note in near[rank : rank + 1])
    own = (
        n for n in (*just_noted(reading), *ranked) if n.speaker == reading.turn.speaker and n.origin != QUOTED
    )
    shown = [*{note.id: note for note in own}.values()][:_MOST_NOTES_SHOWN]
    return {f"n{number}": note for number, note in enumerate(shown, 1)}


def _prompt(reading: Reading, text: str, notes: dict[str, Note]) -> str:
    """Texts are JSON strings, so that none can pass for another part."""

    def quoted(said: str) -> str:
        return json.dumps(said, ensure_ascii=False)

    lines = [f"NOTE {id}: {quoted(note.content[:_LONGEST_EARLIER])}" for id, note in notes.items()]
    lines += [f"EARLIER {t.speaker or t.role}: {quoted(t.text[-_LONGEST_EARLIER:])}" for t in reading.before]
    return "\n".join([*lines, f"MESSAGE: {quoted(text)}"])


def _schema() -> dict[str, Any]:
    """Written out, since providers' strict modes want every field required, and no references."""

    def record(**fields: object) -> dict[str, Any]:
        return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}

    text = {"type": "string"}
    effects = [relation.name.lower() for relation in Relation if relation != Relation.UNRELATED]
    item = record(
        quote=text,
        kind=text | {"enum": [kind.value for kind in Kind]},
        note=text,
        topic=text,
        remember={"type": "boolean"},
        effects={"type": "array", "items": record(id=text, effect=text | {"enum": effects})},
    )
    return record(notes={"type": "array", "items": item})


def _items(answer: object) -> list[_Item]:
    """Reads past a code fence, a preamble and a model's thinking."""
    if not isinstance(answer, str) or not answer.strip():
        raise RouteFailed("The compactor's model answered with nothing.", _WAITS)
    text = answer.rpartition("</think>")[2][:_LONGEST_ANSWER]
    try:
        return _Answer.model_validate(
            json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
        ).notes
    except (ValueError, RecursionError):
        raise RouteFailed(
            "The compactor's model did not answer with a whole JSON list of notes.", _WAITS
        ) from None


def _proposals(reading: Reading, item: _Item, notes: dict[str, Note], alone: bool) -> Iterator[Proposal]:
    span = _located(item.quote, reading.turn.text)
    if any(effect.id not in notes for effect in item.effects):
        raise Misread("The compactor's model named a note that it was not shown.", _FALLS_BACK)
    found = [Bearing(notes[one.id], Relation[one.effect.upper()], 1) for one in item.effects]
    content = " ".join(item.note.split())
    if not content or Evidence(reading).invents(content, " ".join(one.note.content for one in found)):
        content = as_note(span)
    if item.kind is None:
        yield from resolve(reading, content, span)
    elif item.kind == Kind.PRIVATE:
        yield OffRecord(turn_id=reading.turn.id, span=span)
        if alone and item.topic == "earlier" and (last := last_message(reading)):
            yield OffRecord(turn_id=last.id, span=span)
    elif item.kind == Kind.QUOTED:
        yield quotation(span, item.topic, span)
    elif item.kind == Kind.KEEP:
        yield from (Mention(note_id=one.note.id, span=span, restated=False, pin=True) for one in found)
    else:
        chances = {kind: float(kind == item.kind) for kind in Kind}
        topic = tuple(words(item.topic)[:3])
        statement = Statement(text=content, chances=chances, topic=topic, asked=item.remember)
        if item.kind in UNNOTED:
            yield from without_a_note(statement, found, span)
        else:
            yield from with_a_note(fact_of(reading, statement, content, span), found)


def _located(quote: str, text: str) -> str:
    """Models copy words well, and case, spacing and punctuation less so."""
    if any(map(str.isalnum, quote)) and quote in text:
        return quote
    said = re.findall(r"\w+", quote[:_START])
    if not (said and (found := re.search(r"\W++".join(said), text, re.IGNORECASE))):
        raise Misread("The compactor's model quoted words that the message does not have.", _FALLS_BACK)
    return found[0]
