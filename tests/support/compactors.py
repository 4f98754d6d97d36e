"""A compactor that does as a test says, in place of a chat model."""

from bide.memory import Fact, Mention, Withdrawal
from bide.text.sentences import sentences


class ScriptedCompactor:
    """Proposes what was scripted for a turn's text, and keeps every sentence that no note covers."""

    def __init__(self):
        self.script = {}
        self.read = []

    def extract(self, reading):
        self.read.append(reading.turn.text)
        steps = self.script.get(reading.turn.text, ())
        return [proposal for step in steps for proposal in (step(reading) if callable(step) else [step])]

    def condense(self, reading, covered):
        said = sentences(reading.turn.text)
        return [s for s in said if len(s.split()) > 2 and not any(span in s or s in span for span in covered)]


def states(key, span=None, *, replacing=None, **fields):
    """A fact in the turn's own words. `replacing` is a key prefix."""

    def propose(reading):
        text = span or reading.turn.text
        replaces = tuple(note.id for note in reading.known.under(replacing)) if replacing else ()
        return [Fact(key=key, content=text, span=text, replaces=replaces, **fields)]

    return propose


def mentions(key, **fields):
    return lambda r: [Mention(note_id=n.id, span=r.turn.text, **fields) for n in r.known.under(key)]


def withdraws(key):
    return lambda r: [Withdrawal(note_id=n.id, span=r.turn.text) for n in r.known.under(key)]


class Talk:
    """A conversation with a memory whose compactor is scripted."""

    def __init__(self, open_memory, clock, **settings):
        self.clock = clock
        self.compactor = ScriptedCompactor()
        self.changes = []
        self.memory = open_memory(
            clock=clock,
            compactor=self.compactor,
            on_change=lambda _, changes: self.changes.extend(changes),
            **settings,
        )

    def say(self, text, *steps, reply=None, **how):
        self.clock.advance(seconds=1)
        self.compactor.script[text] = steps
        id = self.memory.observe(text, **how)
        if reply:
            self.memory.observe(reply, "assistant")
        self.memory.settle()
        return id

    def wait(self, **delta):
        self.clock.advance(**delta)
        self.memory.settle()

    def condense(self):
        """Moves everything said so far out of the recent window."""
        self.say("Thanks")
        self.say("Bye")
        self.wait(hours=25)

    def contents(self, tier=None):
        return [note.content for note in self.memory.notes(tier)]

    def kinds(self):
        return [change.kind for change in self.changes]
