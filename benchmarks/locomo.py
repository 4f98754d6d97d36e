"""LoCoMo (Maharana et al., CC BY-NC 4.0): ten long chats, and questions that cite their evidence."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from benchmarks.replay import utc

ADVERSARIAL = 5


@dataclass(frozen=True)
class Said:
    speaker: str
    text: str
    at: datetime


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    evidence: set[str]


@dataclass(frozen=True)
class Chat:
    turns: dict[str, Said]
    questions: list[Question]


def load(data: Path) -> list[Chat]:
    def when(_turn: dict, sitting_began: str) -> datetime:
        return utc(sitting_began, "%I:%M %p on %d %B, %Y")

    samples = json.loads((data / "locomo" / "locomo10.json").read_text("utf-8"))
    return [chat_of(sample["conversation"], sample["qa"], "text", when) for sample in samples]


def chat_of(conversation: dict, qa: list[dict], field: str, when: Callable[[dict, str], datetime]) -> Chat:
    """From data in LoCoMo's shape, where `field` holds a turn's words."""
    turns, questions = {}, []
    sittings = [name for name in conversation if re.fullmatch(r"session_\d+", name)]
    for sitting in sorted(sittings, key=lambda name: int(name.removeprefix("session_"))):
        for turn in conversation[sitting]:
            caption = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            if (text := turn[field] + caption).strip():
                at = when(turn, conversation.get(f"{sitting}_date_time", ""))
                turns[turn["dia_id"]] = Said(turn["speaker"], text, at)
    for asked in qa:
        # The citations are spelled in several ways, and a few name no turn.
        cited = re.findall(r"D:?(\d+):(\d+)", str(asked["evidence"]))
        evidence = {f"D{int(sitting)}:{int(turn)}" for sitting, turn in cited} & turns.keys()
        if evidence and asked["category"] != ADVERSARIAL:
            questions.append(Question(asked["question"], str(asked.get("answer", "")), evidence))
    return Chat(turns, questions)
