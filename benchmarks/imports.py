"""Peak memory and time of importing a large ChatGPT export, beside the time of release 0.1.0."""

import argparse
import json
import random
import resource
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from benchmarks import release
from benchmarks.replay import report
from bide.memory import Memory, MemorySettings

TARGETS = {"peak, MB": (0, 1000), "CPU time beside the release's": (0, 3)}
START = 1_700_000_000
NAMES = ["Oda", "Marek", "Zoë", "Ifeoma", "Kenji", "Lucía", "Tomás", "Priya", "Anders", "Noor"]
PLACES = ["Lisbon", "Málaga", "Ghent", "Kraków", "Osaka", "Tromsø", "Nairobi", "Quito", "Leeds", "東京"]
THINGS = ["bicycle", "boiler", "cello", "spreadsheet", "sourdough", "lease", "telescope", "kayak", "thesis"]
ASKED = [
    "My friend {name} moved to {place} last year.",
    "I paid {number} euros for the {thing}.",
    "How do I look after a {thing} in winter? 🙂",
    "I am meeting {name} in {place} next week.",
    "Could you write a short message to {name} about the {thing}?",
    "I really enjoy the food in {place}.",
]
ANSWERED = [
    "Most people in {place} would check the {thing} every {number} days.",
    "It may help to ask {name} before you decide anything about the {thing}.",
    "A fair price for a used {thing} is about {number} euros, depending on its age.",
    "There are a few things to weigh here, and none of them is urgent.",
    "If that does not work, the second option is to take the {thing} to {place}.",
]


def write_chatgpt_export(
    path: Path, megabytes: float = 175, *, one_conversation: bool = False, encoding: str = "utf-8"
) -> int:
    """Writes seeded, made-up chats until the file has that size, and returns how many messages it holds."""
    rng = random.Random(0)
    said = [[fill(rng, rng.choice(kind)) for _ in range(10_000)] for kind in (ASKED, ANSWERED)]
    messages = 0
    with path.open("w", encoding=encoding) as file:

        def full() -> bool:
            return file.buffer.tell() >= megabytes * 1e6

        file.write("[")
        while not full():
            parent = _id(rng)
            root = json.dumps({parent: {"id": parent, "parent": None, "message": None}})[:-1]
            file.write(f'{"," if messages else ""}{{"title": "Chat", "mapping": {root}')
            length = sys.maxsize if one_conversation else 2 * rng.randint(1, 20)
            for node in _nodes(rng, said, parent, messages, length):
                parent, messages = node["id"], messages + 1
                file.write(f', "{parent}": {json.dumps(node, ensure_ascii=False)}')
                if full():
                    break
            file.write(f'}}, "current_node": "{parent}", "conversation_id": "{_id(rng)}"}}')
        file.write("]")
    return messages


def _nodes(rng: random.Random, said: list[list[str]], parent: str, first: int, length: int) -> Iterator[dict]:
    for index in range(length):
        node_id, asking = _id(rng), index % 2 == 0
        sentences = rng.choices(said[0], k=rng.randint(1, 3)) if asking else rng.choices(said[1], k=16)
        message = {
            "id": node_id,
            "author": {"role": "user" if asking else "assistant", "name": None, "metadata": {}},
            "create_time": START + 240.5 * (first + index),
            "update_time": None,
            "content": {"content_type": "text", "parts": [" ".join(sentences)]},
            "status": "finished_successfully",
            "end_turn": not asking,
            "weight": 1.0,
            "metadata": {"request_id": _id(rng), "citations": [], "finish_details": {"type": "stop"}},
            "recipient": "all",
        }
        yield {"id": node_id, "message": message, "parent": parent}
        parent = node_id


def fill(rng: random.Random, sentence: str) -> str:
    return sentence.format(
        name=rng.choice(NAMES), place=rng.choice(PLACES), thing=rng.choice(THINGS), number=rng.randint(2, 900)
    )


def _id(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def measure(export: Path, budget_tokens: int) -> tuple[str, dict[str, float]]:
    """To be run in a process of its own, since it reports that process's peak."""
    longest, last = 0.0, None

    def on_progress(_done: int, _total: int) -> None:
        nonlocal longest, last
        now = time.perf_counter()
        longest, last = max(longest, now - (last or now)), now

    settings = MemorySettings(budget_tokens=budget_tokens)
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory(Path(folder) / "memory.db", settings=settings) as memory,
    ):
        started, cpu = time.perf_counter(), time.process_time()
        summary = memory.import_from(export, on_progress=on_progress).summary
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return summary, {
        "peak, MB": peak / 1e6,
        "seconds": seconds,
        "CPU seconds": cpu,
        "longest step, ms": 1000 * longest,
    }


SHAPES = {"many": {}, "one": {"one_conversation": True}, "utf-16": {"encoding": "utf-16"}}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=175)
    parser.add_argument("--shape", choices=SHAPES, action="append", help="default: many")
    parser.add_argument("--budget", type=int, default=100_000, help="tokens; the time grows with it")
    options, met = parser.parse_args(), True
    for shape in options.shape or ["many"]:
        with tempfile.TemporaryDirectory() as folder:
            export = Path(folder) / "conversations.json"
            messages = write_chatgpt_export(export, options.megabytes, **SHAPES[shape])
            with release.process() as old:
                _, before = old.submit(measure, export, options.budget).result()
            with release.fresh_process() as new:
                summary, figures = new.submit(measure, export, options.budget).result()
        figures |= {f"the release, {name}": before[name] for name in ("peak, MB", "CPU seconds")}
        figures["CPU time beside the release's"] = figures["CPU seconds"] / before["CPU seconds"]
        title = f"Importing {options.megabytes:g} MB, {messages:,} messages ({shape}). {summary}"
        met &= report(title, figures, TARGETS)
    return met


if __name__ == "__main__":
    sys.exit(not main())
