"""Deciding what a statement does to what is known. Both compactors leave that to this code."""

from collections.abc import Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

from bide.memory.embedded import priorities, wording
from bide.memory.embedded.bounds import may_change, may_repeat
from bide.memory.embedded.certainties import surely_changes
from bide.memory.embedded.claims import Claim, claim_of, conclusion_of, cues_of
from bide.memory.embedded.dates import stamp
from bide.memory.embedded.endings import Ending
from bide.memory.embedded.english import cues
from bide.memory.embedded.english.cues import Cue
from bide.memory.embedded.evidence import features
from bide.memory.embedded.keys import key_of
from bide.memory.embedded.meaning import shared_meaning
from bide.memory.embedded.network import shipped
from bide.memory.embedded.pairs import Pair
from bide.memory.embedded.spelling import phrase, plain
from bide.memory.embedded.topics import idea, share
from bide.memory.embedded.withdrawals import can_end, remainder, withdrawn
from bide.memory.notes import Note
from bide.memory.proposals import Fact, Mention, Proposal, Reading, Withdrawal
from bide.memory.words import words

SURE_OF_CHANGE, SURE_OF_REPEAT = 0.7, 0.45
"""A wrong change loses a fact, while a wrong repeat only pins one."""

_CANDIDATES = 8
_AS_LIKELY = 0.05
_SAME_WORD = 0.5
_NEWS = frozenset({Cue.UNSURE, Cue.FORMER, Cue.HEARSAY})
_FROM_THE_SPAN = frozenset({Cue.CORRECTION, Cue.AGAIN, Cue.CHANGE, Cue.NOW})


def resolve(reading: Reading, content: str, span: str, *, asked: bool = False) -> list[Proposal]:
    """What to propose for one statement of the turn: a new fact, a change, a mention, withdrawals.

    `content` is a sentence in the speaker's own voice ("I live in Lisbon."), and `span` the passage that
    supports it. Relative dates are resolved here, so leave them as they were said. `asked` says that the
    owner wants it remembered. A new fact's key, type, importance, pin and due date are filled in.
    """
    fact = fact_of(reading, content, span, asked)
    claim = claim_in(fact.content, span)
    notes = _candidates(reading, claim, fact.key)
    ended = _ended(reading, claim, notes)
    proposals: list[Proposal] = [
        replace(fact_of(reading, rest, span, False), key=note.key, replaces=(note.id,))
        for note, ending in ended
        if (rest := remainder(ending, note.content))
    ]
    gone = [note for note, ending in ended if not remainder(ending, note.content)]
    changed, repeated = _weigh(claim, [note for note in notes if note not in [old for old, _ in ended]])
    if repeated and not changed:
        proposals += [Withdrawal(note_id=note.id, span=span) for note in gone]
        return proposals + _repeat(fact, claim, repeated)
    if not claim.only_ends and any(ending.how in ("ceased", "gave way") for _, ending in ended):
        changed, gone = changed + gone, []
    proposals += [Withdrawal(note_id=note.id, span=span) for note in gone]
    if changed:
        return [*proposals, _change(reading, fact, changed)]
    is_bookkeeping = (
        claim.only_ends and any(ending.how == "dropped" for ending in claim.endings) and bool(ended)
    )
    return proposals if is_bookkeeping or (ended and not claim.topic.ideas) else [*proposals, fact]


def asked_about(reading: Reading, question: str, span: str) -> list[Mention]:
    """A mention of the one known fact that a question is about, if there is one."""
    claim = claim_of(question)
    if not (claim.ideas and phrase(cues.OF_MY_OWN).search(claim.plain)):
        return []
    if phrase(cues.TO_THE_LISTENER).search(claim.plain):
        return []
    _, note = _weigh(claim, _candidates(reading, claim, key_of(claim, reading.turn.speaker)), question=True)
    return [Mention(note_id=note.id, span=span, restated=False)] if note else []


def just_said(reading: Reading) -> list[Note]:
    """The facts of this speaker's last turn."""
    turn = reading.turn
    earlier = [one for one in reading.before if one.role == "user" and one.speaker == turn.speaker]
    return [note for one in earlier[-1:] for note in reading.known.stated_in(one.id)]


def fact_of(reading: Reading, content: str, span: str, asked: bool) -> Fact:
    """The statement as a fact that replaces nothing."""
    claim = claim_of(content)
    happened = (
        claim.head.past
        and not claim.cues & {Cue.CHANGE, Cue.PLANNED}
        and not phrase(cues.ARRANGED).search(claim.plain)
    )
    content, due = stamp(
        content,
        reading.turn.at.astimezone(ZoneInfo(reading.timezone)),
        past=happened,
        habitual=Cue.HABIT in claim.cues or not (happened or phrase(cues.ONE_OCCASION).search(claim.plain)),
    )
    listed = priorities.is_listed(claim, reading.always_remember, shared_meaning())
    return Fact(
        key=key_of(claim, reading.turn.speaker),
        content=content,
        span=span,
        memory_type=priorities.memory_type(claim),
        importance=priorities.ALWAYS
        if listed
        else priorities.ASKED
        if asked
        else priorities.importance(claim),
        pin=listed or asked,
        due=due,
    )


def claim_in(content: str, span: str) -> Claim:
    """The claim, with what the wording around it adds: "Sorry, I misspoke", "I stopped taking the tram"."""
    claim = claim_of(content)
    around = cues_of(plain(span[:1000])) & _FROM_THE_SPAN
    around |= {Cue.NOW} if span.lower().startswith("actually") else set[Cue]()
    return replace(claim, cues=claim.cues | around, endings=claim.endings or _firm_endings(claim_of(span)))


def _firm_endings(claim: Claim) -> tuple[Ending, ...]:
    return tuple(ending for ending in claim.endings if ending.how in ("ceased", "gave way"))


def _candidates(reading: Reading, claim: Claim, key: str) -> list[Note]:
    known = reading.known
    limit = _CANDIDATES * (3 if reading.turn.speaker else 1)
    found = [*known.under(key)[:_CANDIDATES], *known.similar(claim.text, limit)]
    for ending in claim.endings[:3]:
        if ending.how != "happened" and ending.topic.ideas:
            found += known.similar(" ".join(ending.topic.spellings.values()), limit)
    own = {note.id: note for note in found if note.speaker == reading.turn.speaker}
    return list(own.values())


def _ended(reading: Reading, claim: Claim, notes: Sequence[Note]) -> list[tuple[Note, Ending]]:
    ended: dict[str, tuple[Note, Ending]] = {}
    if claim.cues & {Cue.HEARSAY}:
        return []
    for ending in claim.endings:
        found = withdrawn(ending, notes)
        if not (claim.topic.ideas or claim.topic.values or found) and ending.how != "happened":
            last = [note for note in just_said(reading) if can_end(ending, claim_of(note.content))]
            found = last if len(last) == 1 else []
        for note in found:
            ended.setdefault(note.id, (note, ending))
    return list(ended.values())


def _weigh(claim: Claim, notes: Sequence[Note], question: bool = False) -> tuple[list[Note], Note | None]:
    """The notes that the claim changes, and the one that it repeats."""
    conclusion = None if question else conclusion_of(claim)
    weighed: list[tuple[Note, float, float]] = []
    for note in notes:
        pair = Pair(claim_of(note.content), claim, shared_meaning(), question)
        repeat, change = _chances(pair)
        if conclusion:
            change = max(change, _chances(replace(pair, new=conclusion))[1])
        weighed.append((note, repeat, change))
    best = max([SURE_OF_CHANGE, *(change - _AS_LIKELY for _, _, change in weighed)])
    changed = [note for note, _, change in sorted(weighed, key=lambda one: -one[2]) if change >= best]
    repeated, chance, _ = max(weighed, key=lambda one: one[1], default=(None, 0.0, 0.0))
    return changed, repeated if chance >= SURE_OF_REPEAT else None


def _chances(pair: Pair) -> tuple[float, float]:
    """Of a repeat, and of a change."""
    if not (pair.related or pair.old.plain == pair.new.plain):
        return 0.0, 0.0
    repeats, changes = may_repeat(pair), may_change(pair)
    if repeats and pair.old.plain.strip(".! ") == pair.new.plain.strip(".! "):
        return 1.0, 0.0
    if changes and surely_changes(pair):
        return 0.0, 1.0
    if not (repeats or changes):
        return 0.0, 0.0
    _, repeat, change = shipped("pairs").chances(list(features(pair).values())).tolist()
    return repeat * repeats, change * changes


def _repeat(fact: Fact, claim: Claim, note: Note) -> list[Proposal]:
    """A mention, and the statement as a fact of its own too when it brings any detail that the note lacks."""
    old = claim_of(note.content)
    new_value = bool(claim.topic.values - old.topic.values)
    if not (new_value or _adds_detail(Pair(old, claim, shared_meaning()))):
        return [Mention(note_id=note.id, span=fact.span, pin=fact.pin)]
    restated = share(old.core.ideas, claim.ideas) >= 0.5
    pin = fact.pin and (new_value or fact.importance < priorities.ALWAYS or not restated)
    detail = (
        fact if pin or not fact.pin else replace(fact, pin=False, importance=priorities.importance(claim))
    )
    return [Mention(note_id=note.id, span=fact.span, restated=restated), detail]


def _adds_detail(pair: Pair) -> bool:
    """False for a paraphrase, whose own words only stand in for those of the note."""
    old, new = pair.old, pair.new
    if (new.cues - old.cues) & _NEWS or phrase(cues.NOT_ENDED).search(new.plain):
        return True
    if new.dates and not old.dates:
        return True
    # A note's attribute takes up its words: "live" is no part of the topic of "I live in Lisbon".
    own = pair.unmatched_new - {idea(word) for word in words(old.plain)}
    if new.names & own:
        return True
    if not new.is_event and old.head.kind != new.head.kind:
        # Turning "My rent is 940" round takes a verb: "I pay 940 in rent".
        own -= {idea(new.head.verb)}
    said = [*old.topic.spellings.values(), old.text]
    spelled = [new.topic.spellings[one] for one in own]
    return min(pair.meaning.nearest(spelled, said), default=1) < _SAME_WORD if pair.meaning else bool(own)


def _change(reading: Reading, fact: Fact, changed: Sequence[Note]) -> Fact:
    """The fact as the successor of the notes that it replaces."""
    first = changed[0]
    old, new = claim_of(first.content), claim_of(fact.content)
    content = wording.successor(first.content, fact.content)
    successor = (
        fact
        if content == fact.content
        else replace(fact_of(reading, content, fact.span, False), due=fact.due)
    )
    # Any other key names the value that has gone.
    keeps_key = old.attribute.single if old.attribute else old.subject or old.core.specific <= new.ideas
    return replace(
        successor,
        key=first.key if keeps_key else successor.key,
        importance=max(fact.importance, first.importance),
        pin=fact.pin or successor.pin,
        replaces=tuple(note.id for note in changed),
    )
