"""New messages from parts of the written ones, so that a frame decides the label of what it holds."""

import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from bide.memory.embedded.encoding import Before, Kind
from bide.memory.embedded.statements import LASTING
from training.examples import POINTING, Message, Passage, kinds_of, text_of

_OFTEN_BORROWED = {Kind.NAME, Kind.HOME, Kind.ALLERGY, Kind.MED, Kind.JOB, Kind.EMPLOYER}
_REPLIES = ["Noted.", "Got it.", "I see.", "Okay.", "Done.", "Understood.", "Sure.", "", ""]


class Recombiner:
    def __init__(self, messages: list[Message], statements: list[Passage], chance: Random) -> None:
        self._chance = chance
        self._openings = [m for m in messages if m.before is None and _is_closed(m)]
        self._plain = [m.passages for m in self._openings if not kinds_of(m.passages) & POINTING]
        self._lasting = [p for p in statements if p.kinds <= LASTING and not (p.asked or p.foreign)]
        self._personal = [p for p in self._lasting if p.kinds & _OFTEN_BORROWED]
        self._small_talk = [
            one for one in self._plain if kinds_of(one) == {Kind.TALK} and len(text_of(one)) < 20
        ]
        frames = [m.passages for m in messages if m.before is None and len(m.passages) == 2]
        self._quoting = [one for one in frames if kinds_of(one) - {Kind.ASK, Kind.TALK} == {Kind.QUOTED}]
        self._pointing = [one for one in frames if kinds_of(one) - LASTING in ({Kind.KEEP}, {Kind.PRIVATE})]

    def epoch(self) -> Iterator[Message]:
        pick = self._chance.choice
        for _ in range(450):
            yield Message(self._joined(pick(self._plain), pick(self._plain)))
        for _ in range(250):
            claims = self._joined(*((pick(pick([self._personal, self._lasting])),) for _ in range(2)))
            claims = claims[: pick([1, 2])]
            borrowed = Passage(text_of(claims) + " ", frozenset({Kind.QUOTED}), tagged=True)
            yield Message(_filled(pick(self._quoting), {Kind.QUOTED}, borrowed))
            yield Message(claims)
        for _ in range(300):
            yield Message(_filled(pick(self._pointing), LASTING, pick(self._lasting)))
        for _ in range(250):
            yield Message(pick(self._small_talk), self.unrelated())

    def unrelated(self) -> Before:
        """An earlier exchange about something else, which most real messages follow."""
        other = self._chance.choice(self._openings)
        reply = other.reply or self._chance.choice(_REPLIES)
        return Before(text_of(other.passages), reply, Kind.QUOTED in kinds_of(other.passages))

    def _joined(self, first: tuple[Passage, ...], second: tuple[Passage, ...]) -> tuple[Passage, ...]:
        gap, last = self._chance.choice([". ", ". ", ". ", "\n", " "]), first[-1].starred.rstrip()
        ended = replace(first[-1], starred=last + (gap if last[-1].isalnum() or last[-1] == "*" else " "))
        joining = self._chance.choice(["", "", "", "also ", "and ", "btw "])
        return (*first[:-1], ended, replace(second[0], starred=joining + second[0].starred), *second[1:])


def _filled(
    frame: tuple[Passage, ...], kinds: set[Kind] | frozenset[Kind], new: Passage
) -> tuple[Passage, ...]:
    """The frame, with `new` in place of its passage of those kinds."""
    spaced = replace(new, starred=new.starred.rstrip() + " ")
    return tuple(spaced if passage.kinds <= kinds else passage for passage in frame)


def _is_closed(message: Message) -> bool:
    """Whether anything may follow it. A question of the presence, or a game, would colour what does."""
    text = text_of(message.passages).lower()
    opens = re.search(r"role.?play|pretend|game|story|in character|you are|you're", text)
    return message.passages[0].tagged and "?" not in message.reply and not opens
