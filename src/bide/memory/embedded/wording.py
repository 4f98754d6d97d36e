"""Making a statement into a sentence that stands alone."""

import re
from collections.abc import Collection

from bide.memory.embedded import clauses
from bide.memory.embedded.claims import claim_of
from bide.memory.embedded.endings import endings_in
from bide.memory.embedded.english import cues, grammar, phrases
from bide.memory.embedded.spelling import pattern, phrase, plain

_MOST_LEAD_INS = 6
_LONGEST_ANSWER = 5


def without_lead_in(text: str) -> tuple[str, bool]:
    """What is left after "By the way," and the like, and whether the owner asked to have it remembered."""
    asked = False
    for _ in range(_MOST_LEAD_INS):
        request = pattern(phrases.ASKING_TO_REMEMBER).match(text)
        found = request or pattern(phrases.LEAD_IN).match(text) or _musing(text)
        if not found:
            break
        asked, text = asked or bool(request), text[found.end() :]
    if found := pattern(rf"(?:,|\s[-–—])\s*{phrases.REMEMBER_THAT}").search(text):
        asked, text = True, text[: found.start()]
    return pattern(phrases.TAIL).sub("", text).strip(), asked


def without_address(text: str, names: Collection[str]) -> str:
    """Without the name of the person spoken to, or its short form: "Well done, Mel!"."""

    def dropped(found: re.Match[str]) -> str:
        name = (found[1] or found[2]).lower()
        return "" if any(known.startswith(name) for known in names) else found[0]

    return pattern(phrases.ADDRESS).sub(dropped, text)


def as_sentence(text: str) -> str:
    """With a capital and a full stop, and without "actually". "iPhone" or an address keeps its case."""
    text = pattern(r"(?<=\w) actually(?= \w)").sub("", " ".join(text.split())).strip(",;:–— ")
    if not text:
        return text
    if clauses.is_english(text):
        text = re.sub(r"\bi(m|ve)\b", r"I'\1", text)
        text = re.sub(r"(?<![^\s(])i(?=\s|['’](?:m|ve|ll|d)\b)", "I", text)
    if re.fullmatch(r"[^\W\d_]+(?:['’]\w+)?,?", first := text.split()[0]) and first.islower():
        text = text[0].upper() + text[1:]
    ends_in_address = pattern(r"(?:://|@|\b0x)\S*$").search(text)
    return (
        text + "."
        if (text[-1].isalnum() and text[-1].isascii() and not ends_in_address) or text[-1] == "%"
        else text
    )


def answer(question: str, reply: str) -> str | None:
    """The sentence that a bare reply makes with its question: "Lisbon." gives "I live in Lisbon."."""
    reply = reply.strip(" .!")
    for source, yes, no in phrases.CONFIRMATIONS:
        if found := _asks(source, question):
            said = yes if _is(phrases.YES, reply) else no if _is(phrases.NO, reply) else None
            if said:
                return said.format(_turned(found[1]))
    reply = pattern(r"^(?:it['’]?s|it is|that['’]?s|that would be|they['’]re|probably|definitely|just) ").sub(
        "", reply
    )
    is_a_clause = clauses.head(plain(reply)).kind in ("named", "pronoun", "listener")
    has_verb = is_a_clause or phrase(r"i|we|s(?= \w+ly)|is|are").search(plain(reply))
    if has_verb or len(reply.split()) > _LONGEST_ANSWER or phrase(phrases.EVASION).search(plain(reply)):
        return None
    for source, form in phrases.ANSWERS:
        if found := _asks(source, question):
            is_whole = reply.split()[0].lower() in grammar.PREPOSITIONS
            form = re.sub(r" (?:in|at|from|as|to)(?= \{answer)", "", form) if is_whole else form
            reply = (
                reply[0].lower() + reply[1:]
                if is_whole or reply.split()[0].lower() in grammar.DETERMINERS
                else reply
            )
            return form.format(*map(_turned, found.groups()), answer=reply)
    return None


def with_person(text: str, earlier: str) -> str | None:
    """The text with an opening "he" or "she" replaced by the one person whom the earlier sentence names."""
    pronoun = pattern(r"(?:he|she)\b(?:(['’])s\b(?= (?:been|got)))?|(his|her)\b").match(text)
    people = {found[0] for found in pattern(phrases.PERSON).finditer(earlier)}
    if not pronoun or len(people) != 1:
        return None
    others = (
        grammar.WOMEN
        if pronoun[0].lower().startswith(("he'", "he’", "his")) or pronoun[0].lower() == "he"
        else grammar.MEN
    )
    if not others.isdisjoint(min(people).lower().split()):
        return None
    rest = text[pronoun.end() :]
    if pronoun[2] or pronoun[1]:
        return people.pop() + ("'s" if pronoun[2] else " has") + rest
    return people.pop() + re.sub(r"^['’]s\b", " is", rest)


def successor(old: str, new: str) -> str:
    """How a statement that replaces a note should read, now that the note is history."""
    parts = [new[start:end] for start, end in clauses.split(new)]
    holding = [part for part in parts if endings_in(plain(part))[1]]
    if len(holding) == 1 < len(parts) and not phrase(r"used to").search(new):
        claim = claim_of(holding[0])
        stands_alone = claim.head.kind in ("self", "named") and not (claim.head.implied or claim.points_back)
        if stands_alone and (claim.topic.specific or claim.topic.values):
            return as_sentence(holding[0])
    return (phrase(cues.LEANS_ON_THE_OLD).search(plain(new)) and revalued(old, new)) or new


def revalued(old: str, new: str) -> str | None:
    """The old sentence with the new one's value, when each has just one of that sort: "Make it 10%."."""
    for source in phrases.VALUES:
        before, after = pattern(source).findall(old), pattern(source).findall(new)
        if after and not (len(before) == len(after) == 1):
            return None
        if after:
            revised = pattern(source).sub(lambda _, value=after[0]: value, old)
            return revised if claim_of(new).topic.values <= claim_of(revised).topic.values else None
    return None


def _asks(source: str, question: str) -> re.Match[str] | None:
    return re.search(rf"\b{source}(?: now| these days| at the moment)?\?\s*$", question[-200:], re.IGNORECASE)


def _is(source: str, reply: str) -> bool:
    return bool(re.fullmatch(source, reply, re.IGNORECASE))


def _turned(words: str) -> str:
    return re.sub(r"\byour\b", "my", words)


def _musing(text: str) -> re.Match[str] | None:
    found = pattern(phrases.MUSING).match(text)
    return found if found and not claim_of(found[0]).names and "?" not in text else None
