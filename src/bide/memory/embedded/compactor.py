"""Reads a turn and proposes what memory should do about it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bide.memory.embedded import wording
from bide.memory.embedded.comparing import Bearing, bearings, just_noted, verdict
from bide.memory.embedded.encoding import Before, Kind, Relation
from bide.memory.embedded.facts import fact_of
from bide.memory.embedded.reader import shared_reader
from bide.memory.embedded.statements import BRIEF, LASTING, UNNOTED, Statement
from bide.memory.gists import choose_gists
from bide.memory.notes import QUOTED, MemoryType, Turn
from bide.memory.proposals import ALWAYS, Fact, Mention, OffRecord, Proposal, Reading, Withdrawal
from bide.memory.words import terms

MOST_STATEMENTS = 60
"""Beyond this many in one message, only those that ask to be remembered become notes."""
_TAKES_BACK_FROM = 0.8
_HEADED_FROM = 0.8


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
            if statement.kind not in (Kind.QUOTED, Kind.KEEP) and (number < MOST_STATEMENTS or statement.asked):
                proposals += _proposals(reading, statement, statement.text)
        return proposals

    def condense(self, reading: Reading, covered: Sequence[str]) -> Sequence[str]:
        return choose_gists(reading, covered)


def resolve(reading: Reading, content: str, span: str, asked: bool = False) -> Sequence[Proposal]:
    """The proposals for one statement that another compactor has chosen and worded.

    `content` is a sentence in the speaker's voice, and `span` is the passage of the turn that supports it.
    """
    read = shared_reader().statement(content)
    statement = replace(_as_noted(read), text=content, asked=asked, leans=False)
    return _proposals(reading, statement, span)


def statements_of(reading: Reading) -> list[Statement]:
    """The turn's statements. One that continues, corrects or asks to keep the one before is joined to it."""
    text, joined = reading.turn.text, list[Statement]()
    for statement in shared_reader().statements(text, _before(reading)):
        if statement.asked and statement.kind in (Kind.ASK, Kind.TALK):
            statement = _as_noted(statement)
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


def _before(reading: Reading) -> Before:
    last = _last_message(reading)
    other = [turn for turn in reading.before[-1:] if turn is not last]
    quoted = any(note.origin == QUOTED for note in just_noted(reading))
    return Before(last.text if last else "", other[0].text if other else "", quoted)


def _last_message(reading: Reading) -> Turn | None:
    own = (t for t in reversed(reading.before) if t.role == "user" and t.speaker == reading.turn.speaker)
    return next(own, None)


def _as_noted(statement: Statement) -> Statement:
    """The statement, given that it is to become a note."""
    total = statement.chance_of(LASTING | BRIEF)
    chances = {kind: 0 if kind in UNNOTED else chance / total for kind, chance in statement.chances.items()}
    return replace(statement, chances=chances)


def _continues(statement: Statement, last: Statement) -> bool:
    if statement.kind in UNNOTED or statement.start - last.end > 10:
        return False
    if statement.leans:
        return True
    alike = statement.kind == last.kind or not set(statement.topic).isdisjoint(last.topic)
    return alike and verdict(statement, statement.text, last.text)[0] not in (Relation.UNRELATED, Relation.ADDS)


def _off_record(reading: Reading, statements: Sequence[Statement]) -> Iterator[OffRecord]:
    """A request that stands alone is about the message before it."""
    request = next(statement for statement in statements if statement.kind == Kind.PRIVATE)
    yield OffRecord(turn_id=reading.turn.id, span=request.text)
    alone = all(statement.kind in (Kind.PRIVATE, Kind.TALK) for statement in statements)
    if alone and request.chances[Kind.PRIVATE] >= _TAKES_BACK_FROM and (last := _last_message(reading)):
        yield OffRecord(turn_id=last.id, span=request.text)


def _quoted(reading: Reading, statements: Sequence[Statement]) -> Iterator[Fact]:
    """One note for all that is quoted. It takes up the whole passage, so that no gist repeats any of it."""
    if not (quoted := [statement for statement in statements if statement.kind == Kind.QUOTED]):
        return
    span = reading.turn.text[quoted[0].start : quoted[-1].end]
    request = next((statement.text for statement in statements if statement.kind == Kind.ASK), "")
    text = " ".join(statement.text for statement in quoted)
    key = "quoted:" + ("-".join(terms((request or text)[:200])[:2])[:40] or "text")
    content = wording.as_quotation(text, request)
    yield Fact(key=key, content=content, span=span, memory_type=MemoryType.EPISODIC, importance=0.3, quoted=True)


def _kept(reading: Reading, request: Statement) -> Sequence[Proposal]:
    """For "don't forget that" in a message of its own."""
    if notes := just_noted(reading):
        return [Mention(note_id=note.id, span=request.text, restated=False, pin=True) for note in notes]
    last = _last_message(reading)
    return resolve(reading, last.text.strip(), request.text, asked=True) if last and last.text.strip() else []


def _proposals(reading: Reading, statement: Statement, span: str) -> list[Proposal]:
    if not any(map(str.isalnum, statement.text)) or (statement.kind in UNNOTED and not terms(statement.text)):
        return []
    answer = wording.as_answer(statement, reading) if statement.leans else None
    fact = fact_of(reading, statement, answer or wording.as_note(statement.text), span)
    found = bearings(reading, statement, fact.content, fact.key)
    if statement.kind in UNNOTED:
        return [*_without_a_note(statement, found, span)]
    if statement.leans and not answer:
        content = _completed(reading, statement, found)
        fact = fact_of(reading, statement, content, span)
    return [*_with_a_note(fact, found)]


def _without_a_note(statement: Statement, found: Sequence[Bearing], span: str) -> Iterator[Proposal]:
    """A question can be a mention, and a request can take a task off the list."""
    for bearing in found:
        note, relation = bearing.note, bearing.relation
        if relation == Relation.SAME and statement.kind == Kind.ASK and not statement.leans:
            yield Mention(note_id=note.id, span=span, restated=False)
        elif relation == Relation.ENDS and (statement.kind == Kind.ASK or not note.lasting):
            yield Withdrawal(note_id=note.id, span=span)


def _completed(reading: Reading, statement: Statement, found: Sequence[Bearing]) -> str:
    """Words that lean on earlier ones, with enough of those to be understood."""
    if found and found[0].chance >= _HEADED_FROM:
        return wording.about(statement, found[0].note.content)
    last = _last_message(reading)
    if found or last is None or _before(reading).quoted:
        return wording.as_note(statement.text)
    return wording.as_sequel(statement, last.text)


def _with_a_note(fact: Fact, found: Sequence[Bearing]) -> Iterator[Proposal]:
    same, extended, replaced, ended, touched = (
        [bearing.note for bearing in found if bearing.relation == relation]
        for relation in (Relation.SAME, Relation.ADDS, Relation.REPLACES, Relation.ENDS, Relation.TOUCHES)
    )
    yield from (Withdrawal(note_id=note.id, span=fact.span) for note in ended)
    always = fact.importance >= ALWAYS
    # "I have a peanut allergy" is no repeat of a note that is not in every window, whatever the reader says.
    if same and not (replaced or touched) and (not always or same[0].importance >= ALWAYS):
        yield Mention(note_id=same[0].id, span=fact.span, pin=fact.pin)
        return
    if repeated := next(iter(same + extended), None):
        yield Mention(note_id=repeated.id, span=fact.span, restated=False)
        if always and repeated.importance >= ALWAYS:
            # The link takes the new detail into every window.
            fact, touched = replace(fact, pin=False, importance=0.7), [repeated, *touched]
    if ended and always:
        fact = replace(fact, pin=False, importance=0.7)
    key = replaced[0].key.partition("~")[0] if replaced and _keeps_its_key(fact, replaced[0].key) else fact.key
    yield replace(fact, key=key, replaces=tuple(n.id for n in replaced), touches=tuple(n.id for n in touched))


def _keeps_its_key(fact: Fact, key: str) -> bool:
    """A changed fact keeps its key, unless that names the old value, as `likes:jazz` does."""
    subject, _, attribute = key.partition(":")
    names_a_value = subject.rpartition("-")[2] in ("likes", "dislikes", "allergy", "medication", "rule", "todo")
    return not names_a_value or (subject == fact.key.partition(":")[0] and attribute in fact.content.lower())
