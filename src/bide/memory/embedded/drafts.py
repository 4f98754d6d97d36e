"""The proposals made so far for a turn, so that its later statements can build on its earlier ones."""

from collections.abc import Sequence
from dataclasses import replace

from bide.memory.notes import Note, Tier
from bide.memory.proposals import Fact, Proposal, Reading, Withdrawal

_MOST_RECENT = 4


class Drafts:
    """A `Known` that shows memory as it would be once the proposals were applied."""

    def __init__(self, reading: Reading) -> None:
        self._known, self._turn = reading.known, reading.turn
        self._facts: dict[str, Fact] = {}
        self._others: list[Proposal] = []
        self._retired: set[str] = set()
        self._count = 0

    @property
    def proposals(self) -> list[Proposal]:
        return [*self._others, *self._facts.values()]

    def add(self, proposals: Sequence[Proposal]) -> None:
        for proposal in proposals:
            if isinstance(proposal, Fact):
                self._add_fact(proposal)
            elif proposal.note_id not in self._facts:
                self._others.append(proposal)
                self._retired |= {proposal.note_id} if isinstance(proposal, Withdrawal) else set[str]()
            elif isinstance(proposal, Withdrawal):
                undone = self._facts.pop(proposal.note_id)
                self._others += [Withdrawal(note_id=old, span=undone.span) for old in undone.replaces]

    def under(self, key_prefix: str) -> Sequence[Note]:
        drafted = [note for note in self._notes() if note.key.startswith(key_prefix)]
        return [*drafted, *self._standing(self._known.under(key_prefix))]

    def similar(self, text: str, limit: int) -> Sequence[Note]:
        return [*self._notes()[:_MOST_RECENT], *self._standing(self._known.similar(text, limit))]

    def stated_in(self, turn_id: str) -> Sequence[Note]:
        return self._notes() if turn_id == self._turn.id else self._standing(self._known.stated_in(turn_id))

    def _add_fact(self, fact: Fact) -> None:
        """A fact that corrects one of this same turn takes its place, and its passage."""
        for corrected in [self._facts.pop(old) for old in fact.replaces if old in self._facts]:
            text = self._turn.text
            start = text.find(corrected.span)
            end = text.find(fact.span, start) + len(fact.span)
            fact = replace(
                fact,
                span=text[start:end] or fact.span,
                pin=fact.pin or corrected.pin,
                replaces=fact.replaces + corrected.replaces,
            )
        real = tuple(old for old in fact.replaces if not old.startswith("draft "))
        self._retired.update(real)
        self._count += 1
        self._facts[f"draft {self._count}"] = replace(fact, replaces=real)

    def _standing(self, notes: Sequence[Note]) -> list[Note]:
        return [note for note in notes if note.id not in self._retired] if self._retired else list(notes)

    def _notes(self) -> list[Note]:
        turn = self._turn
        return [
            Note(
                id=draft,
                key=fact.key,
                content=fact.content,
                tier=Tier.FADING,
                created_at=turn.at,
                updated_at=turn.at,
                importance=fact.importance,
                speaker=turn.speaker,
            )
            for draft, fact in reversed(self._facts.items())
        ]
