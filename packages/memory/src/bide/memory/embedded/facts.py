"""A statement as a fact: its words, key, type, dates and importance, and whether it lasts or is pinned.

A note keeps the owner's words, and only the few things here are added to them or trimmed. A key is a subject
and an attribute, such as `me:home`, `sister:home`, `boat:berth` or `likes:jazz`.
"""

import re
from collections.abc import Sequence

from bide.clock import zone
from bide.memory.embedded.encoding import Kind
from bide.memory.embedded.reader import LASTING, ONE_EACH, Statement, shared_reader
from bide.memory.embedder import shared_embedder
from bide.memory.notes import MemoryType
from bide.memory.proposals import ALWAYS, Fact, Reading
from bide.memory.recall import question_answered
from bide.text.dates import stamp
from bide.text.sentences import sentences
from bide.text.words import STOP_WORDS, stem, terms, words

_LISTED = {"name": Kind.NAME, "allergi": Kind.ALLERGY, "medic": Kind.MED}
"""The stems of the entries of `always_remember` that the reader knows as kinds."""
_PINNED_FROM = 0.55
_AHEAD_FROM = 0.25
_CLOSE_WORD = 0.62

_HOLDS_MANY = {
    Kind.LIKE: "likes",
    Kind.DISLIKE: "dislikes",
    Kind.ALLERGY: "allergy",
    Kind.MED: "medication",
    Kind.STYLE: "rule",
    Kind.RULE: "rule",
    Kind.TODO: "todo",
    Kind.QUOTED: "quoted",
}

_LONGEST_CONTEXT = 120
_LONGEST_QUOTATION = 280
_JOINING = re.compile(r"(?i)(?:(?:and|but|also|oh|btw|by the way|anyway|fyi)[,:]?\s+)*")
_REMEMBER = re.compile(r"(?i)(?:(?:please|pls) )?remember(?: that |[:,]\s+| (?=my |i ))")


def fact_of(reading: Reading, statement: Statement, content: str, span: str) -> Fact:
    kind = statement.kind
    said = reading.turn.at.astimezone(zone(reading.timezone))
    ahead = statement.chance_of({Kind.TODO, Kind.WHEN}) >= _AHEAD_FROM
    content, due = stamp(content, said, ahead=ahead, past=kind == Kind.PASSING)
    lasting = kind in LASTING and not (kind == Kind.ASIDE and _is_known(reading, statement))
    always = _is_always_wanted(statement, reading.always_remember)
    importance = 0.7 if kind in ONE_EACH else 0.5 if lasting else 0.4
    return Fact(
        key=key_of(statement, reading.turn.speaker),
        content=content,
        span=span,
        memory_type=statement.memory_type if lasting else MemoryType.EPISODIC,
        importance=ALWAYS if always else 0.8 if statement.asked else importance,
        pin=always or statement.asked,
        due=due,
        lasting=lasting,
    )


def quotation(text: str, request: str, span: str) -> Fact:
    """The note of someone else's words, and of the request that they came with."""
    key = "quoted:" + ("-".join(terms((request or text)[:200])[:2])[:40] or "text")
    content = as_quotation(text, request)
    return Fact(
        key=key, content=content, span=span, memory_type=MemoryType.EPISODIC, importance=0.3, quoted=True
    )


def is_listed(note: str, entries: Sequence[str]) -> bool:
    """Whether a note that no turn stated is of a sort that belongs in every window."""
    return _is_always_wanted(shared_reader().statement(note), entries)


def _is_always_wanted(statement: Statement, entries: Sequence[str]) -> bool:
    """Whether it belongs in every window: a rule on how to reply, or what `always_remember` lists."""
    if statement.kind not in LASTING:
        return False
    listed = {entry: _LISTED.get(" ".join(terms(entry))) for entry in entries}
    if statement.chance_of({Kind.STYLE, *filter(None, listed.values())}) >= _PINNED_FROM:
        return True
    return any(_names(statement, entry) for entry, kind in listed.items() if kind is None)


def _names(statement: Statement, entry: str) -> bool:
    """Whether it holds each word of the entry, or a near synonym."""
    wanted, said = (
        [word for word in words(text) if word not in STOP_WORDS] for text in (entry, statement.text)
    )
    missing = [word for word in wanted if stem(word) not in map(stem, said)]
    if missing and said and (embedder := shared_embedder()):
        return bool((embedder.embed(missing) @ embedder.embed(said[:20]).T).max(axis=1).min() >= _CLOSE_WORD)
    return bool(wanted) and not missing


def _is_known(reading: Reading, aside: Statement) -> bool:
    """Whether a lasting note holds what the remark gives away, so that the remark itself can pass."""
    topic = set(terms(" ".join(aside.topic)))
    return bool(topic) and any(
        note.lasting and note.speaker == reading.turn.speaker and topic.issubset(terms(note.content))
        for note in reading.known.similar(" ".join(aside.topic), 5)
    )


def key_of(statement: Statement, speaker: str | None) -> str:
    """A named speaker stands where `me` would, and before any other subject."""
    subject, attribute = _parts(statement)
    name = _label(words(speaker or "")[:2])
    if subject == "me":
        return f"{name or 'me'}:{attribute}"
    return f"{name}-{subject}:{attribute}" if name else f"{subject}:{attribute}"


def _parts(statement: Statement) -> tuple[str, str]:
    kind, topic = statement.kind, list(statement.topic)
    if kind in ONE_EACH:
        return (kind != Kind.NAME and _label(topic)) or "me", kind.value
    opening = [word for word in words(statement.text[:200]) if word not in STOP_WORDS][:2]
    label = _label(topic or opening) or "note"
    if kind in _HOLDS_MANY:
        return _HOLDS_MANY[kind], label
    if kind == Kind.WHEN:
        return label, "when"
    return (_label(topic[:1]), _label(topic[1:])) if len(topic) > 1 else ("me", label)


def _label(parts: list[str]) -> str:
    return "-".join(part[:20] for part in parts)


def as_note(text: str) -> str:
    """Without what joined it to the rest of the message, and set as a sentence."""
    for opening in (_JOINING, _REMEMBER):
        text = text[found.end() :] or text if (found := opening.match(text)) else text
    text = text.rstrip(" ,;-–—") or text
    first, last = text.split()[0], text.split()[-1]
    # A capital or a full stop would change a code or an address.
    text = text[0].upper() + text[1:] if re.fullmatch(r"[a-z'’]+[,:]?", first) else text
    return text + "." if last.isascii() and (last.isalpha() or last.isdigit()) else text


def headed(statement: Statement, note: str) -> str:
    """Words that lean on a note, headed by its topic: "Rent: it went up to 1100."."""
    topic = shared_reader().statement(note).topic
    if set(terms(" ".join(topic))) <= set(terms(statement.text)):
        return as_note(statement.text)
    return as_note(f"{' '.join(topic)}: {statement.text}")


def as_answer(statement: Statement, reading: Reading) -> str | None:
    """The words with the question that they answer, if there was one."""
    if not (asked := question_answered(reading.turn, reading.before)):
        return None
    return f"Asked “{_shortened(sentences(asked)[-1], _LONGEST_CONTEXT)}”: {as_note(statement.text)}"


def as_sequel(statement: Statement, earlier: str) -> str:
    return f"After “{_shortened(earlier, _LONGEST_CONTEXT)}”: {as_note(statement.text)}"


def as_quotation(text: str, request: str) -> str:
    """Says first that these are not the owner's words, and then what they came with."""
    source = f", sent with “{_shortened(request, _LONGEST_CONTEXT)}”" if request else ""
    return f"Not my own words{source}: “{_shortened(text, _LONGEST_QUOTATION)}”"


def _shortened(text: str, most: int) -> str:
    text = " ".join(text[: 2 * most].split())
    return text if len(text) <= most else text[:most].rsplit(" ", 1)[0] + "…"
