"""Just enough grammar: where a sentence's clauses meet, and each one's subject and verb."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

from bide.memory.embedded.english import grammar, phrases
from bide.memory.embedded.spelling import pattern, plain
from bide.memory.words import STOP_WORDS, stem, words

_TOKEN = re.compile(r"[#@§]?\w+|,")
_JOINT = r"""
    (?:\s*(?P<stop>;|[–—]|\s-+\s|(?<!\b\w)(?<!\b[mds][rst])(?<!\bmrs)[.!]["”']?\s(?=(?-i:[A-Z])))\s*|[,:]\s+
      |\s+(?=(?:and|but|so|because)\s))(?:(?P<word>and|but|so|because|though|although|yet)\s+)?
"""
_QUOTED = r"""["“][^"“”]{1,200}["”] | \([^()]{1,200}\) | (?<!\w)'[^']{1,200}'(?!\w)"""
_OPENING = r"""
    ^(?:(?:please|from now on|going forward|these days|today|tonight|tomorrow|yesterday
      |(?:last|next) (?:@\w+|week|weekend|month|year|night|summer|time)) )+
"""
_LONGEST_SUBJECT = 9


@dataclass(frozen=True, slots=True)
class Head:
    """A clause's subject and main verb."""

    kind: Literal["self", "named", "pronoun", "listener", "order", "fragment"]
    subject: tuple[str, ...] = ()
    verb: str = ""
    past: bool = False
    implied: bool = False
    """The subject was left out, as in "Sold the car"."""


def split(sentence: str) -> list[tuple[int, int]]:
    """Where each clause starts and ends. The words that join two clauses belong to neither."""
    quoted = [range(*found.span()) for found in pattern(_QUOTED).finditer(sentence)]
    joints = [
        joint for joint in pattern(_JOINT).finditer(sentence) if not any(joint.end() - 1 in q for q in quoted)
    ]
    spans: list[tuple[int, int]] = []
    start = 0
    for n, joint in enumerate(joints):
        ahead = joints[n + 1].start() if n + 1 < len(joints) else len(sentence)
        if joint.start() > start and _parts(
            sentence[start : joint.start()], joint, sentence[joint.end() : ahead]
        ):
            spans.append((start, joint.start()))
            start = joint.end()
    return [*spans, (start, len(sentence))] if start < len(sentence) else spans


def _parts(left: str, joint: re.Match[str], right: str) -> bool:
    first, second = head(plain(left)), head(plain(right))
    opening, next_opening = plain(left).partition(" ")[0], plain(right).partition(" ")[0]
    word = (joint["word"] or "").lower()
    if first.kind == "fragment" or (opening in grammar.SUBORDINATORS and "," not in left):
        return bool(joint["stop"]) and second.kind == "self"
    if joint["stop"] or word not in ("", "and", "so") or pattern(phrases.ASKING).match(right):
        return True
    if second.kind == "order" or second.implied:
        # "I live in Lisbon and work at Halden", but not "I like to swim and run".
        nested = pattern(r"\b(?:to (?!the|a\b)[a-z]|how\b|that\b|who\b)").search(left)
        is_long_enough = len(right.split()) > (1 if second.past else 2)
        agrees = first.kind == "self" or (first.kind == "named" and second.verb.endswith("s"))
        is_shared = word == "and" and agrees and not second.verb.endswith("ing")
        return is_shared and is_long_enough and not (nested and nested[0].islower())
    if second.kind == "named" and not (next_opening in grammar.DETERMINERS or right[0].isupper()):
        return not word and first.kind == "self" and len(second.subject) == 1
    return second.kind != "fragment" and next_opening not in grammar.SUBORDINATORS | grammar.QUESTION_WORDS


@lru_cache(maxsize=2048)
def head(clause: str) -> Head:
    """Of a clause in plain spelling."""
    tokens = _without_opening(_TOKEN.findall(clause))
    if not tokens:
        return Head("fragment")
    first = tokens[0]
    at = next((n for n in range(1, min(len(tokens), _LONGEST_SUBJECT + 1)) if _is_finite(tokens, n)), None)
    own = next((n for n, token in enumerate(tokens[: at or 7]) if token in ("i", "we")), None)
    if _opens_with_verb(tokens, at):
        if first in grammar.VERBS and first != "quit":
            return Head("order", verb=first)
        return (
            Head("order", verb=_verb(tokens)[0]) if first == "do" else Head("self", (), *_verb(tokens), True)
        )
    if own is not None:
        verb, past = _verb(tokens[own + 1 :])
        is_dated = pattern(r"today|yesterday|ago|\b(?:last|this)\b|recently").search(clause)
        return Head("self", (), verb, past or (verb in grammar.SAME_IN_THE_PAST and bool(is_dated)))
    if first in ("you", "your"):
        return Head("listener")
    if at is None:
        at = tokens.index("s") if "s" in tokens[1:] else 0
        return Head("fragment", tuple(tokens[:at]))
    subject = tuple(token for token in tokens[:at] if token not in grammar.ADVERBS)
    pronouns = grammar.PERSON_PRONOUNS | grammar.THING_PRONOUNS | grammar.POINTERS
    is_pronoun = first in pronouns - grammar.POINTERS or (len(subject) == 1 and first in pronouns)
    return Head("pronoun" if is_pronoun else "named", subject, *_verb(tokens[at:]))


def is_english(text: str) -> bool:
    said = [
        word for word in words(text) if word not in ("a", "in", "im") and word not in grammar.ALSO_ENGLISH
    ]
    foreign = sum(word in grammar.FOREIGN_FUNCTION_WORDS or not word.isascii() for word in said)
    foreign += sum(word[0].islower() and word.isalpha() and not word.isascii() for word in text.split())
    english = sum(word in STOP_WORDS and word not in grammar.FOREIGN_FUNCTION_WORDS for word in said)
    english += sum(_is_verb(word) or word in grammar.SPELLED_OUT for word in said)
    return foreign <= english


def _without_opening(tokens: list[str]) -> list[str]:
    """Drops what stands before the subject: "please", "now", "on Mondays,"."""
    opens_a_phrase = not (grammar.PREPOSITIONS | grammar.SUBORDINATORS).isdisjoint(tokens[:1])
    if "," in tokens[1:14] and (opens_a_phrase or tokens[1] == ","):
        rest = tokens[tokens.index(",") + 1 :]
        if "," not in rest[:4] or tokens[1] != ",":
            tokens = rest
    tokens = pattern(_OPENING).sub("", " ".join(tokens)).split()
    while tokens and (tokens[0] in grammar.ADVERBS or tokens[0] in ("and", "but", ",")):
        tokens = tokens[1:]
    return tokens


def _opens_with_verb(tokens: Sequence[str], finite_at: int | None) -> bool:
    """Tells "Book a table" from "Book club is on Friday"."""
    first = tokens[0]
    if first in ("am", "have", "been") or tokens[:2] == ["do", "not"]:
        return True
    if first.endswith("s") and _is_verb(first) and finite_at is None:
        return not (grammar.PREPOSITIONS | grammar.DETERMINERS).isdisjoint(tokens[1:2])
    if not (first in grammar.VERBS or _is_past(first) or (first.endswith("ing") and _is_verb(first))):
        return False
    return finite_at is None or not grammar.NEVER_IN_A_COMPOUND.isdisjoint(tokens[1:finite_at])


def _is_finite(tokens: Sequence[str], n: int) -> bool:
    token, before = tokens[n], tokens[n - 1]
    if before == "to" or (before in grammar.DETERMINERS and not (n == 1 and before in grammar.POINTERS)):
        return False
    if token in grammar.AUXILIARIES:
        return True
    if (
        before in grammar.PREPOSITIONS
        or before == "s"
        or not {"is", "are", "was"}.isdisjoint(tokens[n + 1 : n + 3])
    ):
        return False
    if _is_past(token) or (token.endswith("s") and _is_verb(token) and n + 1 < len(tokens)):
        return True
    takes_bare_verb = (
        before.endswith("s") or before in ("i", "we", "they", "you") or before in grammar.ADVERBS
    )
    return token in grammar.VERBS and takes_bare_verb


def _verb(tokens: Sequence[str]) -> tuple[str, bool]:
    """The main verb of a predicate, and whether it tells of something that happened."""
    auxiliaries: list[str] = []
    for token in tokens[:6]:
        if token in grammar.AUXILIARIES:
            auxiliaries.append(token)
        elif token not in grammar.ADVERBS:
            present_passive = bool(auxiliaries) and auxiliaries[-1] in ("am", "is", "are", "be")
            if auxiliaries and not (_is_verb(token) or _is_past(token) or token.endswith("ing")):
                break
            if present_passive and not (token.endswith("ing") or _is_past(token)):
                break
            happened = _is_past(token) and not present_passive
            return token, happened or not {"was", "were", "did", "had"}.isdisjoint(auxiliaries)
    last = auxiliaries[-1] if auxiliaries else ""
    return "be" if last in grammar.BE else last, last in ("was", "were", "had", "did")


def _is_past(word: str) -> bool:
    return (
        word in grammar.IRREGULAR_PAST
        or (len(word) > 4 and word.endswith("ed") and word[-3] != "e")
        or word in ("used", "died")
    )


def _is_verb(word: str) -> bool:
    return stem(word) in _verb_stems() or word == "goes"


@cache
def _verb_stems() -> frozenset[str]:
    return frozenset(map(stem, grammar.VERBS))
