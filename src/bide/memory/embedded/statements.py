"""Cutting a turn into the statements and questions that it makes, each able to stand alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bide.memory.embedded import clauses, wording
from bide.memory.embedded.claims import LONGEST, Claim, claim_of
from bide.memory.embedded.english import cues, grammar, phrases
from bide.memory.embedded.spelling import pattern, phrase, plain
from bide.memory.notes import Turn
from bide.memory.words import is_question, sentence_spans, sentences, words

MOST_STATEMENTS = 60
"""Past these, only sentences that may ask to be remembered are read, and at most as many again."""

_FENCED = re.compile(r"(```|~~~)(?s:.*?)(?:\1|\Z)|^>.*$", re.MULTILINE)
_CODE = r"""
    ^\[.*\]$ | [{};]\s*$ | \w\(.{0,80}\)\s*[:;{]?$(?<!\d\)) | \s(?:=|==|=>|->|:=|\+=)\s | </?\w+>
    | ^\s*(?:\$|//|#include|import \w+$|def |at \S+\()
"""


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    start: int
    end: int
    """Where the passage that it came from lies in the turn."""
    kind: Literal["statement", "question", "remember that"] = "statement"
    asked: bool = False
    """The owner asked to have it remembered."""


def statements_in(turn: Turn, before: Sequence[Turn]) -> list[Statement]:
    found: list[Statement] = []
    own = [one.text for one in before if (one.role, one.speaker) == (turn.role, turn.speaker)]
    earlier = own[-1][-LONGEST:] if own else ""
    listeners = {name for one in before if one.speaker != turn.speaker for name in words(one.speaker or "")}
    cost = 0
    for start, end in _sentences(turn.text):
        sentence = turn.text[start:end]
        is_urgent = cost < 2 * MOST_STATEMENTS and pattern(phrases.URGENT).search(sentence)
        if not (cost < MOST_STATEMENTS or is_urgent) or pattern(_CODE).search(sentence):
            continue
        answer = _as_answer(before[-1], turn, sentence) if before and not cost else None
        read = [Statement(wording.as_sentence(answer), start, end)] if answer else _read(sentence, start)
        cost += 1
        for n, statement in enumerate(read):
            _add(found, replace(statement, text=wording.without_address(statement.text, listeners)), earlier)
            earlier = earlier if claim_of(found[-1].text).dangles else found[-1].text
            cost += bool(n)
    return found


def _sentences(text: str) -> list[tuple[int, int]]:
    """Those of the owner's own prose: no fenced code, and nothing quoted from elsewhere."""
    prose = _FENCED.sub(lambda found: "\n" * len(found[0]), text)
    return [(start, end) for start, end in sentence_spans(prose) if end - start <= LONGEST]


def _as_answer(last: Turn, turn: Turn, sentence: str) -> str | None:
    if (last.role, last.speaker) == (turn.role, turn.speaker) or is_question(sentence):
        return None
    question = sentences(last.text[-400:])[-1:]
    reply = sentence if len(sentence.split()) < 4 else wording.without_lead_in(sentence)[0]
    return wording.answer(question[0], reply) if question and reply.strip(" .!") else None


def _read(sentence: str, offset: int) -> Iterator[Statement]:
    text, asked = wording.without_lead_in(sentence)
    end = offset + len(sentence)
    if pattern(phrases.REMEMBER_THAT).match(sentence) and len(sentence.split()) > 1:
        yield Statement(sentence, offset, end, "remember that")
        return
    if introduced := pattern(phrases.INTRODUCTION).match(sentence):
        yield Statement(f"My name is {introduced[1]}.", offset, end)
        return
    if not text or (at := sentence.find(text)) < 0:
        return
    asks = is_question(sentence) and not (at and pattern(phrases.TELLING_QUESTION).search(sentence[:at]))
    spans = clauses.split(text)
    groups = _groups(text, spans, asks)
    for n, (first, last) in enumerate(groups):
        part, asked_here = wording.without_lead_in(text[first:last])
        is_last = n + 1 == len(groups)
        where = (offset + at + first if n else offset, end if is_last else offset + at + last)
        if (asks and is_last) or pattern(phrases.ASKING).match(part):
            yield Statement(part, *where, "question")
        elif part and not phrase(cues.SUPPOSING).search(plain(part)):
            for single in _one_for_each(_with_subject(part.rstrip("?"), text[:first])):
                yield Statement(wording.as_sentence(single), *where, asked=asked or asked_here)


def _groups(text: str, spans: Sequence[tuple[int, int]], asks: bool) -> list[tuple[int, int]]:
    """Clauses part only where each can stand alone and one may change without the other."""
    groups = list(spans[:1])
    for start, end in spans[1:]:
        left, right = text[slice(*groups[-1])], text[start:end]
        is_question_part = bool(pattern(phrases.ASKING).match(right)) or (asks and end == len(text))
        if is_question_part or _come_apart(claim_of(left), text[groups[-1][1] : start], claim_of(right)):
            groups.append((start, end))
        else:
            groups[-1] = (groups[-1][0], end)
    return groups


def _come_apart(left: Claim, joint: str, right: Claim) -> bool:
    if left.only_ends:
        return False
    is_chatter = left.dangles or not (left.topic.specific or left.topic.values or left.attribute)
    if phrase(cues.SUPPOSING).search(left.plain) or (
        is_chatter and not (left.topic.values or left.attribute)
    ):
        return (
            right.head.kind in ("self", "named")
            or not left.ideas
            or phrase("reminds").search(right.plain) is not None
        )
    stands = right.head.kind in ("self", "named") or (right.head.kind == "order" and "and" in joint)
    if (
        not stands
        or right.points_back
        or "because" in joint
        or not (right.topic.specific or right.topic.values)
    ):
        return False
    return any(claim.attribute or (claim.topic.values and not claim.is_event) for claim in (left, right))


def _with_subject(part: str, before: str) -> str:
    """Gives "work at Halden" the subject of the clause before it."""
    head, earlier = clauses.head(plain(part)), clauses.head(plain(before))
    if not ((head.kind == "order" or head.implied) and before.rstrip().lower().endswith("and")):
        return part
    if earlier.kind == "named":
        return " ".join([*before.split()[: len(earlier.subject) - earlier.subject.count("s")], part])
    subject = pattern(r"\b(?:i|we)\b").search(before)
    return f"{subject[0]} {part}" if subject else part


def _one_for_each(text: str) -> list[str]:
    """An allergy, a language, a task or an employer gets a note of its own, so that it can change alone."""
    if (work := pattern(cues.JOB_AND_EMPLOYER).fullmatch(text)) and claim_of(text).is_a("occupation"):
        return [work["job"], "I work" + work["employer"]]
    if (tasks := pattern(cues.TWO_TASKS).fullmatch(text)) and tasks["verb"].lower() in grammar.VERBS:
        halves = [tasks["lead"] + tasks["one"], tasks["lead"] + tasks["other"]]
        return [text] if claim_of(halves[1]).points_back else halves
    found = pattern(cues.LIST).search(text)
    if not found or not claim_of(text).is_a("allergy", "speaks") or claim_of(text).endings:
        return [text]
    items = re.split(r",? and |, ", found[1])
    return [text[: found.start(1)] + item + text[found.end(1) :] for item in items]


def _add(found: list[Statement], statement: Statement, earlier: str) -> None:
    """Adds a statement, tying it to what came before when it leans on that."""
    last = found[-1] if found and found[-1].kind == "statement" else None
    if last and statement.kind == "remember that":
        found[-1] = replace(last, asked=True, end=statement.end)
    elif statement.kind != "statement" or not statement.text:
        found.append(statement)
    elif named := wording.with_person(statement.text, earlier):
        found += [replace(statement, text=part.text) for part in _read(named, 0)] or [statement]
    elif last and _leans_on(claim_of(statement.text), claim_of(last.text)):
        joined = f"{last.text} {statement.text}"
        found[-1] = Statement(joined, last.start, statement.end, asked=last.asked or statement.asked)
    else:
        found.append(statement)


def _leans_on(claim: Claim, earlier: Claim) -> bool:
    """As "I loved it." and "It's on Friday." do."""
    if not (claim.dangles and earlier.topic.specific) or earlier.dangles or earlier.head.kind == "listener":
        return False
    is_short = len(claim.text) + len(earlier.text) <= LONGEST // 2
    return is_short and bool(claim.attribute or claim.topic.values or claim.only_ends)
