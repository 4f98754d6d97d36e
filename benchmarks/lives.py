"""A hundred days of one owner's messages, on default settings: does the answer reach the model in 500 tokens?

The lives are invented and model-labelled. They only evaluate: nothing may be trained on them.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean

from benchmarks import peers
from benchmarks.replay import START, Replay, add_limit, report

TARGETS = {"found": (85, 100), "misled": (0, 3), "false": (0, 10), "noise": (0, 15)}
FOLDER = Path(__file__).parent / "data" / "lives"
BUDGET = 500
DAYS = 100
ASKED_ON = (35, 100)
PAUSE, REPLY_AFTER = timedelta(minutes=3), timedelta(seconds=5)


@dataclass(frozen=True)
class Message:
    id: str
    kind: str
    """`fact`, `passing`, or `borrowed` for words that are not the owner's life."""
    text: str
    reply: str
    at: datetime

    def said_by(self, role: str) -> str:
        return self.text if role == "user" else self.reply


@dataclass(frozen=True)
class Question:
    text: str
    right: str
    """A pattern for the value that holds on the day."""
    wrong: str | None
    """A pattern for outdated and borrowed values."""


@dataclass(frozen=True)
class Day:
    """Its questions come before its messages."""

    start: datetime
    questions: list[Question]
    messages: list[Message]


def load(limit: int | None = None) -> list[list[Day]]:
    """Each life's days. `limit` keeps only so many of its messages and of its questions."""
    lives = [json.loads(path.read_text("utf-8")) for path in sorted(FOLDER.glob("*.json"))]
    return [
        [_day(number, life["messages"][:limit], life["questions"][:limit]) for number in range(1, DAYS + 1)]
        for life in lives
    ]


def _day(number: int, messages: list[list], questions: list[list]) -> Day:
    start = START + timedelta(days=number - 1)
    asked = [Question(text, *values[str(number)]) for text, values in questions if number in ASKED_ON]
    today = [(f"u{n}", *said) for n, (day, *said) in enumerate(messages) if day == number]
    sent = [Message(*said, start + PAUSE + n * (PAUSE + REPLY_AFTER)) for n, said in enumerate(today)]
    return Day(start, [question for question in asked if question.right], sent)


def scored(answers: Iterable[tuple[Question, str]]) -> dict[str, float]:
    """From each question and the text that it was given. Misled is a wrong value without the right one."""
    found, misled = [], []
    for question, shown in answers:
        found.append(_shows(question.right, shown))
        misled.append(not found[-1] and _shows(question.wrong, shown))
    return {"found": 100 * mean(found), "misled": 100 * mean(misled), "questions": len(found)}


def _shows(pattern: str | None, text: str) -> bool:
    return bool(pattern and re.search(pattern, text, re.IGNORECASE))


def measure(lives: list[list[Day]]) -> dict[str, float]:
    answers, lasted = [], {"fact": [], "borrowed": [], "passing": []}
    for days in lives:
        replay = Replay()
        with replay.memory as memory:
            for day in days:
                replay.now = day.start
                memory.settle()
                answers += [(question, _window(replay, question.text)) for question in day.questions]
                for message in day.messages:
                    replay.say(message.id, message.text, message.at)
                    replay.say(f"reply-{message.id}", message.reply, message.at + REPLY_AFTER, "assistant")
                    memory.settle()
            lasting = [note for note in memory.notes() if note.origin == "owner" and note.tier != "fading"]
        first_sources = {source for note in lasting for source in note.sources[:1]}
        for message in (message for day in days for message in day.messages):
            lasted[message.kind].append(message.id in first_sources)
    shares = {"false": lasted["borrowed"], "noise": lasted["passing"]}
    return scored(answers) | {name: 100 * mean(found or [0]) for name, found in shares.items()}


def _window(replay: Replay, question: str) -> str:
    given = [item.text for item in replay.given(question, BUDGET)]
    return "\n".join([*given, *(note.content for note in replay.memory.always_remembered())])


def main() -> bool:
    parser = add_limit(argparse.ArgumentParser(description=__doc__), "messages and questions of each life")
    parser.add_argument("--only", choices=("bide", "peers"))
    options, met = parser.parse_args(), True
    if options.only != "peers":
        met = report("Lives, %", measure(load(options.limit)), TARGETS)
    if options.only != "bide":
        for name, figures in peers.run(peers.lived, limit=options.limit).items():
            report(f"Lives, {name}, %", figures)
    return met


if __name__ == "__main__":
    sys.exit(not main())
