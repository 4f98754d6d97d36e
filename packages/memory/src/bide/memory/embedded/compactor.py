"""Reads a turn and proposes what memory should do about it."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from datetime import timedelta

from bide.memory.embedded.comparing import (
    Bearing,
    bearings,
    just_noted,
    last_message,
    verdict,
    with_a_note,
    without_a_note,
)
from bide.memory.embedded.encoding import Before, Kind, Relation
from bide.memory.embedded.facts import as_answer, as_note, as_sequel, fact_of, headed, quotation
from bide.memory.embedded.reader import LASTING, UNNOTED, Statement, shared_reader
from bide.memory.gists import choose_gists
from bide.memory.notes import QUOTED, Turn
from bide.memory.proposals import Fact, Mention, OffRecord, Proposal, Reading
from bide.text.words import terms

MOST_STATEMENTS = 60
"""Beyond this many in one message, only those that ask to be remembered become notes."""
_TAKES_BACK = re.compile(
    r"(?i)\b(?:(?:do not|don['’]?t) (?:note|save|store|record|keep|remember) (?:that|it)"
    r"|(?:that|this) was off the record)(?: down)?(?:,? (?:pls|please|thanks))?\W*$"
)
"""The exact forms that erase the notes of the message before, which cannot be undone."""
_HEADED_FROM = 0.8
_DOUBT = 0.2
_LONGEST_GREETING, _LONGEST_INTRODUCTION = 2, 240
_SETS_OFF = re.compile(r'[\n:"“«>]')
_A_SITTING_LASTS = timedelta(hours=6)
"""After a longer pause, a message neither continues a role play or a quotation nor strikes the last one."""


class EmbeddedCompactor:
    """Needs no key and no network. It holds no state, and loads its models when it first reads."""

    def extract(self, reading: Reading) -> Sequence[Proposal]:
        if reading.turn.role != "user":
            return []
        statements = statements_of(reading)
        if any(statement.kind == Kind.PRIVATE for statement in statements):
            return [*_off_record(reading, statements)]
        proposals: list[Proposal] = [*_quoted(reading, statements)]
        if all(statement.kind in UNNOTED for statement in statements):
            keeps = (statement for statement in statements if statement.kind == Kind.KEEP)
            proposals += [proposal for statement in keeps for proposal in _kept(reading, statement)]
        for number, statement in enumerate(statements):
            has_room = number < MOST_STATEMENTS or statement.asked
            if has_room and statement.kind not in (Kind.QUOTED, Kind.KEEP):
                proposals += _proposals(reading, statement, statement.text)
        return proposals

    def condense(self, reading: Reading, covered: Sequence[str]) -> Sequence[str]:
        return choose_gists(reading, covered)


def resolve(reading: Reading, content: str, span: str, asked: bool = False) -> Sequence[Proposal]:
    """The proposals for one statement that another compactor has chosen and worded.

    `content` is a sentence in the speaker's voice, and `span` is the passage of the turn that supports it.
    """
    read = shared_reader().statement(content)
    statement = replace(_ruling_out(read, UNNOTED), text=content, asked=asked, leans=False)
    return _proposals(reading, statement, span)


def lasting_facts(reading: Reading, note: str) -> list[Fact]:
    """The turn's lasting facts that this older note of it holds. Each touches the notes it might replace."""
    held, facts = set(terms(note)), list[Fact]()
    for statement in statements_of(reading)[:MOST_STATEMENTS]:
        if statement.kind == Kind.PRIVATE:
            return []
        said = set(terms(statement.text))
        if statement.kind in LASTING and 2 * len(said & held) > min(len(said), len(held)):
            fact = fact_of(reading, statement, as_note(statement.text), statement.text)
            found = bearings(reading, statement, fact.content, fact.key)
            touches = [one.note.id for one in found if one.relation not in (Relation.SAME, Relation.ADDS)]
            facts += [replace(fact, touches=tuple(touches))] * fact.lasting
    return facts


def statements_of(reading: Reading) -> list[Statement]:
    """The turn's statements. One that continues, corrects or asks to keep the one before is joined to it."""
    text, joined = reading.turn.text, list[Statement]()
    for statement in _read(reading):
        if statement.asked and statement.kind in (Kind.ASK, Kind.TALK):
            statement = _ruling_out(statement, UNNOTED)
        if statement.kind == Kind.QUOTED and joined and joined[-1].kind == Kind.NAME:
            joined[-1] = _as_lead_in(joined[-1])
        last = joined[-1] if joined and joined[-1].kind not in UNNOTED else None
        if last and statement.kind == Kind.KEEP:
            joined[-1] = replace(last, asked=True)
        elif last and len(joined) < MOST_STATEMENTS and _continues(statement, last):
            whole, asked = text[last.start : statement.end], last.asked or statement.asked
            leading = last if last.kind in LASTING else statement
            joined[-1] = replace(
                leading, text=whole, start=last.start, end=statement.end, asked=asked, leans=last.leans
            )
        else:
            keeps = bool(joined) and joined[-1].kind == Kind.KEEP and statement.kind not in UNNOTED
            joined.append(replace(statement, asked=statement.asked or keeps))
    return joined


def _read(reading: Reading) -> list[Statement]:
    """The reader often takes a self-introduction for pasted text, so a first one needs a frame to be that."""
    text, before = reading.turn.text, _before(reading)
    read = shared_reader().statements(text, before)
    if before.quoted or len(text) > _LONGEST_INTRODUCTION or _SETS_OFF.search(text) or not read:
        return read
    greets = read[0].kind == Kind.TALK and len(read[0].text.split()) <= _LONGEST_GREETING
    asks_back = not before.message and len(read) > 1 and read[-1].text.endswith("?")
    if any(one.kind in (Kind.ASK, Kind.TALK) for one in read[greets : len(read) - asks_back]):
        return read
    if all(one.kind != Kind.QUOTED for one in read):
        return read
    if reading.turn.speaker is None and reading.known.under("me:name"):
        return read
    own = [_ruling_out(one, {Kind.QUOTED}, _DOUBT) if one.kind == Kind.QUOTED else one for one in read]
    return own if not before.message or any(one.kind == Kind.NAME for one in own) else read


def _ruling_out(statement: Statement, kinds: Set[Kind], doubt: float = 0) -> Statement:
    """The statement, given that it is of none of these kinds. With `doubt`, it replaces no note."""
    rest = statement.chance_of(frozenset(Kind) - kinds) / (1 - doubt)
    chances = {kind: doubt if kind in kinds else chance / rest for kind, chance in statement.chances.items()}
    return replace(statement, chances=chances)


def _before(reading: Reading) -> Before:
    last = last_message(reading)
    other = [turn for turn in reading.before[-1:] if turn is not last]
    quoted = _just_said(reading) is not None and any(note.origin == QUOTED for note in just_noted(reading))
    return Before(last.text if last else "", other[0].text if other else "", quoted)


def _just_said(reading: Reading) -> Turn | None:
    last = last_message(reading)
    return last if last and reading.turn.at - last.at < _A_SITTING_LASTS else None


def _as_lead_in(name: Statement) -> Statement:
    """A name that opens a quotation with a colon says whose words follow, and is not the owner's."""
    asks = {kind: float(kind == Kind.ASK) for kind in Kind}
    return replace(name, chances=asks) if name.text.endswith(":") else name


def _continues(statement: Statement, last: Statement) -> bool:
    if statement.kind in UNNOTED or statement.start - last.end > 10:
        return False
    if statement.leans:
        return True
    alike = statement.kind == last.kind or not set(statement.topic).isdisjoint(last.topic)
    apart = Relation.UNRELATED, Relation.ADDS
    return alike and verdict(statement, statement.text, last.text)[0] not in apart


def _off_record(reading: Reading, statements: Sequence[Statement]) -> Iterator[OffRecord]:
    """A request that stands alone and points back is about the message before it."""
    request = next(statement for statement in statements if statement.kind == Kind.PRIVATE)
    yield OffRecord(turn_id=reading.turn.id, span=request.text)
    alone = all(statement.kind in (Kind.PRIVATE, Kind.TALK) for statement in statements)
    if alone and _TAKES_BACK.search(request.text) and (last := _just_said(reading)):
        yield OffRecord(turn_id=last.id, span=request.text)


def _quoted(reading: Reading, statements: Sequence[Statement]) -> Iterator[Fact]:
    """One note for all that is quoted. It takes up the whole passage, so that no gist repeats any of it."""
    if not (quoted := [statement for statement in statements if statement.kind == Kind.QUOTED]):
        return
    span = reading.turn.text[quoted[0].start : quoted[-1].end]
    request = next((statement.text for statement in statements if statement.kind == Kind.ASK), "")
    text = " ".join(statement.text for statement in quoted)
    yield quotation(text, request, span)


def _kept(reading: Reading, request: Statement) -> Sequence[Proposal]:
    """For "don't forget that" in a message of its own."""
    if notes := just_noted(reading):
        return [Mention(note_id=note.id, span=request.text, restated=False, pin=True) for note in notes]
    last = last_message(reading)
    return resolve(reading, last.text.strip(), request.text, asked=True) if last and last.text.strip() else []


def _proposals(reading: Reading, statement: Statement, span: str) -> list[Proposal]:
    if not any(map(str.isalnum, statement.text)) or (statement.kind in UNNOTED and not terms(statement.text)):
        return []
    answer = as_answer(statement, reading) if statement.leans else None
    fact = fact_of(reading, statement, answer or as_note(statement.text), span)
    found = bearings(reading, statement, fact.content, fact.key)
    if statement.kind in UNNOTED:
        return [*without_a_note(statement, found, span)]
    if statement.leans and not answer:
        content = _completed(reading, statement, found)
        fact = fact_of(reading, statement, content, span)
    return [*with_a_note(fact, found)]


def _completed(reading: Reading, statement: Statement, found: Sequence[Bearing]) -> str:
    """Words that lean on earlier ones, with enough of those to be understood."""
    if found and found[0].chance >= _HEADED_FROM:
        return headed(statement, found[0].note.content)
    last = last_message(reading)
    if found or last is None or _before(reading).quoted:
        return as_note(statement.text)
    return as_sequel(statement, last.text)
