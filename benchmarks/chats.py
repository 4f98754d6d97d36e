"""Three weeks of messages that people typed, on default settings: what is given a month on, and a year on?

The chats are REALTALK's (Lee et al.), and the unrelated requests CLINC150's (Larson et al., CC BY 3.0).
"""

import json
import sys
from itertools import islice
from pathlib import Path
from statistics import mean

from benchmarks.chatter import everyday_requests
from benchmarks.locomo import Chat, chat_of
from benchmarks.recall import evidence_shown
from benchmarks.replay import Replay, add_limit, arguments, report, tokens, unpacked, utc

TARGETS = {"month": (60, 100), "year": (35, 100), "stored": (0, 30), "stray": (0, 10), "retired": (0, 3)}
CHATS = (1, 2, 5, 8)
UNRELATED = 50


def load(data: Path) -> list[Chat]:
    def when(turn: dict, _sitting_began: str):
        return utc(turn["date_time"], "%d.%m.%Y, %H:%M:%S")

    samples = [json.loads(unpacked(data / "realtalk" / f"chat_{number}.json.gz")) for number in CHATS]
    return [chat_of(sample, sample["qa"], "clean_text", when) for sample in samples]


def opening(chat: Chat, limit: int | None) -> Chat:
    turns = dict(islice(chat.turns.items(), limit))
    return Chat(turns, [question for question in chat.questions if question.evidence <= turns.keys()])


def measure(chats: list[Chat], unrelated: list[str]) -> dict[str, float]:
    month, year, stored, stray, retired = [], [], [], [], 0
    for chat in chats:
        replay = Replay()
        with replay.memory:
            for turn_id, said in chat.turns.items():
                replay.say(turn_id, said.text, said.at, speaker=said.speaker)
            replay.wait(2)
            retired += len(replay.retired())
            replay.wait(28)
            month += evidence_shown(chat, replay.given)
            stray += [any(item.tier == "faded" for item in replay.given(text)) for text in unrelated]
            replay.wait(335)
            year += evidence_shown(chat, replay.given)
            stored.append(sum(tokens(note.content) for note in replay.stored()) / replay.fed)
    shares = {"month": month, "year": year, "stored": stored, "stray": stray}
    figures = {name: 100 * mean(found) for name, found in shares.items()}
    messages = sum(len(chat.turns) for chat in chats)
    return figures | {"retired": 1000 * retired / messages, "questions": len(month)}


def main() -> bool:
    options = add_limit(arguments(__doc__), "messages of each chat").parse_args()
    chats = [opening(chat, options.limit) for chat in load(options.data)]
    if not any(chat.questions for chat in chats):
        sys.exit(f"No question is about the first {options.limit} messages. Raise --limit.")
    figures = measure(chats, everyday_requests(options.data)[:UNRELATED])
    return report("Chats, %; retired is for each 1,000 messages", figures, TARGETS)


if __name__ == "__main__":
    sys.exit(not main())
