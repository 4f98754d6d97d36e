"""New messages from parts of the written ones, so that a frame decides the label of what it holds."""

import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from bide.memory.embedded.encoding import Before, Kind
from bide.memory.embedded.reader import LASTING
from training.examples import POINTING, Message, Passage, kinds_of, text_of

_OFTEN_BORROWED = {Kind.NAME, Kind.HOME, Kind.ALLERGY, Kind.MED, Kind.JOB, Kind.EMPLOYER}
_JOKE = re.compile(r"(?i)kidding|\bjk\b|\bjok(?:e|ing)|psych|gotcha|not really|as if")
_HANDS_OVER = re.compile(r"(?i):\s*$|translat|proof|grammar|spell|rewrite|reword|summar|\bthis\b|\bput\b")
_OF_SELF = re.compile(r"(?i)(?:(?P<am>i am|i'?m)|(?P<my>my)|(?P<take>i take)|(?P<have>i have)) ")
_THIRD_PERSON = {
    "am": ["is ", "user is ", "the user is "],
    "my": ["", "user's "],
    "take": ["takes ", "user takes "],
    "have": ["has ", "user has "],
}
_REPLIES = ["Noted.", "Got it.", "I see.", "Okay.", "Done.", "Understood.", "Sure.", "", ""]

Passages = tuple[Passage, ...]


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
        self._questions = [one for one in self._plain if kinds_of(one) == {Kind.ASK}]
        frames = [m.passages for m in messages if m.before is None and len(m.passages) == 2]
        # Only a request that plainly hands over a text makes any words after it borrowed.
        self._requests = [
            one
            for one in frames
            if (one[0].kinds, one[1].kinds) == ({Kind.ASK}, {Kind.QUOTED}) and _HANDS_OVER.search(one[0].text)
        ]
        self._jokes = [one for one in frames if Kind.QUOTED in one[0].kinds and _JOKE.search(one[1].text)]
        self._after_quotes = [m for m in self._openings if Kind.QUOTED in kinds_of(m.passages)]
        self._pointing = [one for one in frames if kinds_of(one) - LASTING in ({Kind.KEEP}, {Kind.PRIVATE})]

    def epoch(self) -> Iterator[Message]:
        pick = self._chance.choice
        for _ in range(450):
            yield Message(self._joined(pick(self._plain), pick(self._plain)))
        for _ in range(250):
            claims = self._joined(*((pick(pick([self._personal, self._lasting])),) for _ in range(2)))
            claims = claims[: pick([1, 2])]
            borrowed = Passage(text_of(claims) + " ", frozenset({Kind.QUOTED}), tagged=True)
            frame = pick(self._jokes if self._chance.random() < 0.15 else self._requests)
            yield Message(_filled(frame, {Kind.QUOTED}, borrowed))
            yield Message(claims)
        yield from (self._introduction() for _ in range(300))
        for _ in range(120):
            yield Message(self._joined((pick(self._lasting),), pick(self._requests)))
        for _ in range(400):
            yield Message(pick([pick(self._plain), (pick(self._lasting),)]), self.unrelated(quoted=True))
        for _ in range(250):
            yield Message(
                self._joined((pick(self._lasting),), pick(self._questions), pick([", ", " ", ", so "]))
            )
            # A question before the owner's words does not make them someone else's.
            yield Message(self._joined(pick(self._questions), (pick(pick([self._personal, self._lasting])),)))
        for _ in range(150):
            yield Message(
                self._joined((pick(self._personal),), (pick(self._personal),), pick([" and ", ", "]))
            )
        for note in self._chance.sample(self._personal, 300):
            # Imported notes speak of the owner in the third person.
            if found := _OF_SELF.match(note.starred):
                opening = pick(_THIRD_PERSON[found.lastgroup or ""])
                yield Message((replace(note, starred=opening + note.starred[found.end() :]),))
        for _ in range(300):
            yield Message(_filled(pick(self._pointing), LASTING, pick(self._lasting)))
        for _ in range(250):
            yield Message(pick(self._small_talk), self.unrelated())

    def unrelated(self, quoted: bool = False) -> Before:
        """An earlier exchange about something else, which most real messages follow."""
        other = self._chance.choice(self._after_quotes if quoted else self._openings)
        reply = other.reply or self._chance.choice(_REPLIES)
        return Before(text_of(other.passages), reply, Kind.QUOTED in kinds_of(other.passages))

    def _introduction(self) -> Message:
        """With no frame around it, a self-introduction is the owner's."""
        pick = self._chance.choice
        told = pick([pick(self._small_talk), (pick(self._personal),)])
        for _ in range(pick([1, 1, 2])):
            told = self._joined(told, (pick(pick([self._personal, self._lasting])),))
        return Message(told)

    def _joined(self, first: Passages, second: Passages, gap: str = "") -> Passages:
        """A `gap` runs the two together as one sentence."""
        last, joining = first[-1].starred.rstrip(), ""
        if gap:
            last = last.rstrip(".!")
        else:
            gap = self._chance.choice([". ", ". ", ". ", "\n", " "]) if re.search(r"[\w*]$", last) else " "
            joining = self._chance.choice(["", "", "", "also ", "and ", "btw "])
        if len(gap) > 2:
            gap, joining = gap[: gap.index(" ") + 1], gap[gap.index(" ") + 1 :]
        ended, begun = (
            replace(first[-1], starred=last + gap),
            replace(second[0], starred=joining + second[0].starred),
        )
        return (*first[:-1], ended, begun, *second[1:])


def _filled(frame: Passages, kinds: set[Kind] | frozenset[Kind], new: Passage) -> Passages:
    """The frame, with `new` in place of its passage of those kinds."""
    spaced = replace(new, starred=new.starred.rstrip() + " ")
    return tuple(spaced if passage.kinds <= kinds else passage for passage in frame)


def _is_closed(message: Message) -> bool:
    """Whether anything may follow it. A question of the presence, or a game, would colour what does."""
    text = text_of(message.passages).lower()
    opens = re.search(r"role.?play|pretend|game|story|in character|you are|you're", text)
    return message.passages[0].tagged and "?" not in message.reply and not opens
