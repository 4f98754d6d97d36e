"""Reads a turn and proposes what memory should do about it."""

import re
from collections.abc import Sequence

from bide.memory.proposals import Fact, Mention, Proposal, Reading

_SENTENCE = re.compile(r"\S.{0,600}?(?:[.!?](?=\s)|$)", re.MULTILINE)
_PERSONAL = re.compile(r"\b(?:i|my|we|our|remember)\b", re.IGNORECASE)


class EmbeddedCompactor:
    def extract(self, reading: Reading) -> Sequence[Proposal]:
        proposals: list[Proposal] = []
        for sentence in _SENTENCE.findall(reading.turn.text)[:200]:
            if sentence.endswith("?") or not _PERSONAL.search(sentence):
                continue
            same = [note for note in reading.known.similar(sentence, 3) if note.content == sentence]
            if same:
                proposals.append(Mention(note_id=same[0].id, span=sentence))
            else:
                key = "me:" + "-".join(re.findall(r"\w+", sentence.lower())[1:4])
                pin = sentence.lower().startswith("remember")
                proposals.append(Fact(key=key, content=sentence, span=sentence, pin=pin))
        return proposals

    def condense(self, reading: Reading, covered: Sequence[str]) -> Sequence[str]:
        return [] if covered else [reading.turn.text]
