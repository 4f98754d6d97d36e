"""A compactor that lets a chat model choose and word the notes. Code checks them, and decides the rest."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import resources
from typing import Any, NamedTuple, cast

from bide.errors import BideError, RouteFailed
from bide.memory.embedded import EmbeddedCompactor, clauses
from bide.memory.embedded.claims import claim_of
from bide.memory.embedded.drafts import Drafts
from bide.memory.embedded.resolver import resolve
from bide.memory.embedded.statements import Statement, statements_in
from bide.memory.embedded.wording import as_sentence
from bide.memory.embedded.worth import says_something
from bide.memory.faithfulness import is_faithful
from bide.memory.gists import choose_gists
from bide.memory.proposals import Fact, Proposal, Reading
from bide.memory.substance import topical
from bide.memory.words import is_question, sentences

Complete = Callable[[str, str, dict[str, Any]], str]

_LONGEST_MESSAGE = 6_000
_LONGEST_EARLIER = 500
_LONGEST_ANSWER = 100_000
_LONGEST_NOTE = 700
_MOST_NOTES = 40
_MOST_CLAUSES = 8
_SHORT_GIST = 300
_IN_GREETINGS = "morning afternoon evening night weekend meet"
_ADVICE = "The turn waits and is tried again. If this goes on, choose another model for the compactor."


class _Item(NamedTuple):
    quote: str
    note: str


class ModelCompactor:
    """`complete(system, prompt, schema)` asks any chat model, and returns its JSON as text.

    It is called on the thread that settles, and should set its own time-out. Whatever it raises, and any
    answer that is not the JSON asked for, becomes a `BideError`, so that the turn waits.
    """

    def __init__(self, complete: Complete) -> None:
        self._complete = complete

    def extract(self, reading: Reading) -> Sequence[Proposal]:
        turn = reading.turn
        statements = statements_in(turn, reading.before) if turn.role == "user" else []
        told = [one for one in statements if one.kind == "statement" and one.start < _LONGEST_MESSAGE]
        if not any(map(_says_anything, told)):
            return EmbeddedCompactor().extract(reading)

        earlier = reading.before[-1].text[-_LONGEST_EARLIER:] if reading.before else ""
        written: list[Statement] = []
        misworded: list[range] = []
        for item in self._ask("extract", turn.text[:_LONGEST_MESSAGE], earlier):
            if quoted := _located(item.quote, turn.text):
                statement = _supported(item.note, quoted, told, reading)
                written += [statement] if statement and _says_anything(statement) else []
                misworded += [] if statement else [quoted]

        drafts = Drafts(reading)
        for one in sorted(dict.fromkeys(written), key=lambda one: one.start):
            span = turn.text[one.start : one.end]
            drafts.add(resolve(replace(reading, known=drafts), one.text, span, asked=one.asked))
        overlooked = [
            proposal
            for proposal in EmbeddedCompactor().extract(reading)
            if _is_overlooked(proposal, turn.text, written, misworded)
        ]
        return [*drafts.proposals, *overlooked]

    def condense(self, reading: Reading, covered: Sequence[str]) -> Sequence[str]:
        """The model sees only sentences that no fact holds, so it cannot bring a retired one back."""
        chosen = choose_gists(reading, covered)
        text = " ".join(chosen)
        if len(text) <= _SHORT_GIST:
            return chosen
        shortened: dict[str, str] = {}
        for item in self._ask("condense", text):
            for sentence in sentences(text):
                if _located(item.quote, sentence):
                    shortened[sentence] = item.note if is_faithful(item.note, sentence) else sentence
        return [" ".join(shortened.values())] if shortened else chosen

    def _ask(self, task: str, message: str, earlier: str = "") -> list[_Item]:
        system = (resources.files("bide.memory") / "prompts" / f"{task}.txt").read_text("utf-8")
        prompt = f"EARLIER: {earlier}\n\nMESSAGE: {message}" if earlier else f"MESSAGE: {message}"
        try:
            answer = self._complete(system, prompt, _schema())
        except BideError:
            raise
        # `complete` is the caller's own, and each client library fails in its own way. Its message is left
        # out, since it may quote the turn or a key.
        except Exception as error:
            raise RouteFailed(
                f"The compactor's model failed with {type(error).__name__}.", _ADVICE
            ) from error
        return _items(answer)


def _says_anything(statement: Statement) -> bool:
    telling = set(topical(statement.text)) - set(topical(_IN_GREETINGS))
    return statement.asked or (bool(telling) and says_something(claim_of(statement.text)))


def _schema() -> dict[str, Any]:
    def record(**properties: object) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": properties,
            "required": [*properties],
            "additionalProperties": False,
        }

    item = record(quote={"type": "string"}, note={"type": "string"})
    return record(notes={"type": "array", "items": item})


def _items(answer: object) -> list[_Item]:
    """Reads past a code fence, a preamble and a model's thinking. A malformed item is left out."""
    if not isinstance(answer, str) or not answer.strip():
        raise RouteFailed("The compactor's model answered with nothing.", _ADVICE)
    text = answer.rpartition("</think>")[2][:_LONGEST_ANSWER]
    try:
        listed = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0].get("notes")
    except (ValueError, RecursionError):
        listed = None
    if not isinstance(listed, list):
        raise RouteFailed("The compactor's model did not answer with a whole JSON list of notes.", _ADVICE)
    items: list[_Item] = []
    for entry in cast(list[object], listed)[:_MOST_NOTES]:
        match entry:
            case {"quote": str(quote), "note": str(note)} if note.strip() and len(note) <= _LONGEST_NOTE:
                items.append(_Item(quote, " ".join(note.split())))
            case _:
                pass
    return items


def _located(quote: str, text: str) -> range | None:
    """Models copy words well, and case, spacing and punctuation less so."""
    words = re.findall(r"\w+", quote[:_LONGEST_MESSAGE])
    found = re.search(r"\W++".join(words), text[:_LONGEST_MESSAGE], re.IGNORECASE) if words else None
    return range(*found.span()) if found else None


def _supported(note: str, quoted: range, told: Sequence[Statement], reading: Reading) -> Statement | None:
    """The note with the fewest whole clauses that support it. A quote alone can leave out its "not"."""
    text = reading.turn.text
    before = [turn.text[-_LONGEST_EARLIER:] for turn in reading.before[-2:]]
    for statement in told:
        if not _overlap(quoted, range(statement.start, statement.end)):
            continue
        answers = statement is told[0] and bool(before) and is_question(before[-1])
        for start, end in _passages(text, statement):
            context = " ".join([*before, text[:start][-_LONGEST_EARLIER:]])
            if is_faithful(note, text[start:end], context=context, answers=answers):
                return replace(statement, text=as_sentence(note), start=start, end=end)
    return None


def _passages(text: str, statement: Statement) -> list[tuple[int, int]]:
    """Each run of the statement's clauses, the shortest first."""
    at = statement.start
    parts = clauses.split(text[at : statement.end])[:_MOST_CLAUSES]
    runs = [(at + first, at + last) for n, (first, _) in enumerate(parts) for _, last in parts[n:]]
    return sorted(runs, key=lambda run: run[1] - run[0])


def _is_overlooked(
    proposal: Proposal, text: str, written: Sequence[Statement], misworded: Sequence[range]
) -> bool:
    """Whether one of the embedded compactor's proposals is needed beside the model's.

    A model does not get to overlook an allergy, a change or a repeat, nor to lose a fact by wording it badly.
    """
    start = text.find(proposal.span)
    span = range(start, start + len(proposal.span))
    notes = " ".join(one.text for one in written if _overlap(span, range(one.start, one.end)))
    if not isinstance(proposal, Fact):
        return not notes
    matters = proposal.pin or bool(proposal.replaces) or any(_overlap(span, quote) for quote in misworded)
    return matters and not (notes and set(topical(claim_of(proposal.content).text)) <= set(topical(notes)))


def _overlap(one: range, other: range) -> bool:
    return max(one.start, other.start) < min(one.stop, other.stop)
