"""Reads a turn and proposes what memory should do about it."""

from collections.abc import Sequence
from dataclasses import replace

from bide.memory.embedded import wording
from bide.memory.embedded.claims import claim_of, cues_of
from bide.memory.embedded.drafts import Drafts
from bide.memory.embedded.english import cues
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.meaning import shared_meaning
from bide.memory.embedded.resolver import asked_about, fact_of, just_said, resolve
from bide.memory.embedded.spelling import phrase, plain
from bide.memory.embedded.statements import Statement, statements_in
from bide.memory.embedded.worth import is_pointed, is_worth_a_note, may_bear_on_a_note, says_something
from bide.memory.gists import choose_gists
from bide.memory.proposals import Fact, Mention, Proposal, Reading


class EmbeddedCompactor:
    """Needs no key and no network. It holds no state, and loads its models when it first reads."""

    def extract(self, reading: Reading) -> Sequence[Proposal]:
        if reading.turn.role != "user":
            return []
        drafts = Drafts(reading)
        reading = replace(reading, known=drafts)
        for statement in statements_in(reading.turn, reading.before):
            drafts.add(_proposals(reading, statement, drafts))
        return drafts.proposals

    def condense(self, reading: Reading, covered: Sequence[str]) -> Sequence[str]:
        return choose_gists(reading, covered)


def _proposals(reading: Reading, statement: Statement, drafts: Drafts) -> Sequence[Proposal]:
    span = reading.turn.text[statement.start : statement.end]
    if statement.kind == "question":
        return asked_about(reading, statement.text, span)
    if statement.kind == "remember that":
        return [Mention(note_id=note.id, span=span, restated=False, pin=True) for note in just_said(reading)]
    claim = claim_of(statement.text)
    if not (statement.asked or says_something(claim)):
        return []
    if correction := _correction(reading, statement, span, drafts):
        return correction
    if statement.asked or is_worth_a_note(claim, shared_meaning()):
        return resolve(reading, statement.text, span, asked=statement.asked)
    if not may_bear_on_a_note(claim):
        return []
    proposals = resolve(reading, statement.text, span)
    return [
        one
        for one in proposals
        if not isinstance(one, Fact) or one.pin or (one.replaces and is_pointed(claim))
    ]


def _correction(reading: Reading, statement: Statement, span: str, drafts: Drafts) -> Sequence[Proposal]:
    """For "Sorry, make it 10.", which gives a new value and leaves the rest to what was just said."""
    claim = claim_of(statement.text)
    corrects = Cue.CORRECTION in cues_of(plain(span)) or span.lower().startswith("actually")
    if not (corrects or phrase(cues.LEANS_ON_THE_OLD).search(claim.plain)):
        return []
    revised = [
        (note, content)
        for note in drafts.stated_in(reading.turn.id) or just_said(reading)
        if claim.topic.specific <= claim_of(note.content).ideas
        and (content := wording.revalued(note.content, statement.text)) not in (None, note.content)
    ]
    if len(revised) != 1:
        return []
    note, content = revised[0]
    return [
        replace(fact_of(reading, content or "", span, statement.asked), key=note.key, replaces=(note.id,))
    ]
