"""Reads the examples that were written for bide. README.md gives their format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bide.memory.embedded.encoding import Before, Kind, Relation

FOLDER = Path(__file__).parent
POINTING = frozenset({Kind.QUOTED, Kind.KEEP, Kind.PRIVATE})
"""The kinds that a passage has because of what stands beside it."""
_TAG = re.compile(r"\{([a-z]+)([!^]*)\} ")
_MARKS = {
    "=": {Relation.SAME},
    "?": {Relation.SAME},
    "&": {Relation.ADDS},
    ">": {Relation.REPLACES},
    "-": {Relation.ENDS},
    "~": {Relation.TOUCHES},
    "+": {Relation.UNRELATED},
}
_UNTAGGED_MARKS = {
    "=": {Relation.SAME, Relation.ADDS},
    ">": {Relation.REPLACES, Relation.ENDS},
    "+": {Relation.TOUCHES, Relation.UNRELATED, Relation.ADDS},
}


@dataclass(frozen=True)
class Passage:
    """A statement with stars around its topic. If its kind is not known, it has several or none."""

    starred: str
    kinds: frozenset[Kind] = frozenset()
    asked: bool = False
    leans: bool = False
    foreign: bool = False
    tagged: bool = False
    """It was labelled in full, so its start, stars and marks are known too."""

    @property
    def text(self) -> str:
        return self.starred.replace("*", "")


@dataclass(frozen=True)
class Message:
    passages: tuple[Passage, ...]
    before: Before | None = None
    reply: str = ""


@dataclass(frozen=True)
class Pair:
    statement: tuple[Passage, ...]
    note: tuple[Passage, ...]
    relations: frozenset[Relation]


def text_of(passages: Sequence[Passage]) -> str:
    return "".join(passage.text for passage in passages).strip()


def kinds_of(passages: Sequence[Passage]) -> set[Kind]:
    return {kind for passage in passages for kind in passage.kinds}


def messages(late: bool) -> Iterator[Message]:
    for lines, foreign in _paragraphs("messages", late):
        before = None
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            if line.startswith("<"):
                before = before or Before(reply=line[1:].strip())
                continue
            passages = _passages(line, foreign)
            reply = following[1:].strip() if following.startswith("<") else ""
            yield Message(passages, before, reply)
            before = Before(text_of(passages), reply, any(Kind.QUOTED in one.kinds for one in passages))


def pairs(late: bool) -> Iterator[Pair]:
    for (first, *later), foreign in _paragraphs("pairs", late):
        # In the files of other languages a note may be English, so nothing is learned from its words.
        note = (Passage(text_of(_passages(first, False))),) if foreign else _passages(first, False)
        for line in later:
            marks = _MARKS if _TAG.match(first) else _UNTAGGED_MARKS
            yield Pair(_passages(line[2:], foreign), note, frozenset(marks[line[0]]))


def _paragraphs(folder: str, late: bool) -> Iterator[tuple[list[str], bool]]:
    """With `late`, the files of hard cases are among them, twice."""
    hard = sorted((FOLDER / folder / "hard").glob("*.txt"))
    for path in sorted((FOLDER / folder).glob("*.txt")) + hard * 2 * late:
        for paragraph in re.split(r"\n{2,}", path.read_text("utf-8").strip()):
            lines = [line.replace("\\n", "\n") for line in paragraph.split("\n")]
            yield lines, path.name.startswith("languages")


def _passages(line: str, foreign: bool) -> tuple[Passage, ...]:
    untagged, *rest = _TAG.split(line)
    return tuple(
        Passage(text, frozenset({Kind(kind)}), "!" in marks, "^" in marks, foreign, tagged=True)
        for kind, marks, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    ) or (Passage(untagged),)
