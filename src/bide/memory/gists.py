"""Condensing a turn by choosing whole sentences."""

from collections.abc import Sequence

from bide.memory.proposals import Reading
from bide.memory.words import is_question, sentences, terms


def choose_gists(reading: Reading, covered: Sequence[str]) -> list[str]:
    """What the turn says beside the `covered` spans, without its greetings, filler and bare questions."""
    kept = [
        sentence
        for sentence in sentences(reading.turn.text)
        if not is_question(sentence)
        and len(terms(sentence)) > 1
        and not any(span in sentence or sentence in span for span in covered)
    ]
    if reading.turn.role == "assistant":
        kept = kept[:2]
    return [" ".join(kept)] if kept else []
