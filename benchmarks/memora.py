"""Memora's weekly chats (geniesinc/Memora, Apache-2.0), replayed one persona at a time."""

import gzip
import json
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from benchmarks.replay import Replay, stems, utc


@dataclass
class Item:
    """A preference, task or event that a persona stated."""

    name: str
    kind: str
    turns: set[str]
    standing: bool = True

    def is_recalled(self, replay: Replay) -> bool:
        """Whether recalling it by name still shows it from a turn that stated it."""
        wanted = stems(self.name)
        return any(
            self.turns.intersection(found.sources) and wanted <= stems(found.text)
            for found in replay.recall(self.name, 500)
        )


def halves(folder: Path) -> dict[str, list[list[dict]]]:
    """Each persona's sessions. Rules and weights are fitted to every other persona only."""
    with gzip.open(folder / "memora/weekly.jsonl.gz", "rt", encoding="utf-8") as lines:
        personas = [json.loads(line)["sessions"] for line in lines]
    return {"tuning": personas[::2], "held-out": personas[1::2]}


def item_of(session: dict) -> str | None:
    item = (session.get("operation_details") or {}).get("item")
    if isinstance(item, dict):
        return item.get("description") or item.get("event_name")
    return item if session["session_type"] == "preference" else None


def play(sessions: list[dict], replay: Replay) -> list[Item]:
    """Feeds the sessions, 25 minutes apart within a day. Gives the items that some turn states in full."""
    items: dict[str, Item] = {}
    held = Counter()
    for session in sessions:
        held[session["date"]] += 1
        start = utc(session["date"], "%Y-%m-%d") + timedelta(minutes=25 * held[session["date"]])
        marked = _feed(session, start, replay)
        if not (name := item_of(session)):
            continue
        deleted = session["operation"] == "delete"
        for gone in (session["operation_details"].get("old_item"), name if deleted else None):
            if gone in items:
                items[gone].standing = False
        if not deleted:
            stating = {turn for turn, text in marked.items() if stems(name) <= stems(text)}
            items[name] = Item(name, session["session_type"], stating)
    return [item for item in items.values() if item.turns]


def _feed(session: dict, start, replay: Replay) -> dict[str, str]:
    """Gives the user's turns that the data marks as worth remembering."""
    marked = {}
    for n, turn in enumerate(session["conversation"]):
        turn_id, text = f"{session['session_id']}:{n}", turn["message"]
        role = "user" if turn["speaker"].startswith("user") else "assistant"
        if text.strip():
            replay.say(turn_id, text, start + timedelta(seconds=10 * n), role)
        if role == "user" and turn.get("share_memory"):
            marked[turn_id] = text
    return marked
