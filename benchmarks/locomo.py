"""LoCoMo (Maharana et al., CC BY-NC 4.0): ten long chats, and questions that cite their evidence."""

import json
import re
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
    return [_chat(sample) for sample in json.loads((data / "locomo" / "locomo10.json").read_text("utf-8"))]


def _chat(sample: dict) -> Chat:
    conversation, turns, questions = sample["conversation"], {}, []
    sittings = [name for name in conversation if re.fullmatch(r"session_\d+", name)]
    for sitting in sorted(sittings, key=lambda name: int(name.removeprefix("session_"))):
        at = utc(conversation[f"{sitting}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in conversation[sitting]:
            caption = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            if (text := turn["text"] + caption).strip():
                turns[turn["dia_id"]] = Said(turn["speaker"], text, at)
    for asked in sample["qa"]:
        # The citations are spelled in several ways, and a few name no turn.
        cited = re.findall(r"D:?(\d+):(\d+)", str(asked["evidence"]))
        evidence = {f"D{int(sitting)}:{int(turn)}" for sitting, turn in cited} & turns.keys()
        if evidence and asked["category"] != ADVERSARIAL:
            questions.append(Question(asked["question"], str(asked.get("answer", "")), evidence))
    return Chat(turns, questions)
