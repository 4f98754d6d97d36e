"""How much of the evidence for a question reaches a 2,000-token context, once a chat is condensed to notes.

Ranking and gists were tuned on the first, third, fifth, seventh and ninth chats. The others are the headline.
"""

import random
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from datetime import timedelta
from itertools import product
from pathlib import Path
from statistics import mean

from benchmarks import locomo
from benchmarks.locomo import Chat
from benchmarks.plot import line_chart
from benchmarks.replay import Replay, arguments, report, stems, tokens
from bide.text.sentences import sentences

BUDGET = 2000
TARGETS = {"recall": (88, 100), "size": (0, 85)}
SIZES = (100, 65, 55, 45, 35, 25)

Result = tuple[float, list[float]]
"""The size of a chat's notes, and the credit of each of its questions."""


def replayed(chat: Chat, *, texting: bool = False) -> Replay:
    """With `texting`, each sentence is a message of its own with its own time, as in a messaging app."""
    replay, pauses = Replay(fade_days=None), random.Random(0)
    for turn_id, said in chat.turns.items():
        if not texting:
            replay.say(turn_id, said.text, said.at, speaker=said.speaker)
            continue
        at = max(replay.now, said.at) + timedelta(minutes=pauses.choice([1, 1, 1, 2, 5, 20, 90]))
        for n, sentence in enumerate(sentences(said.text)):
            replay.say(
                f"{turn_id}/{n}", sentence.rstrip("."), at + timedelta(seconds=20 * n), speaker=said.speaker
            )
    replay.finish()
    return replay


def credits(chat: Chat, replay: Replay, exclude: Collection[str] = ()) -> list[float]:
    return evidence_shown(chat, lambda question: replay.recall(question, BUDGET, exclude))


def evidence_shown(chat: Chat, items_for: Callable[[str], list]) -> list[float]:
    """For each question, the mean share of an evidence turn's telling words that the items citing it show.

    A turn's telling words are those that it shares with the question or the answer, or else all of them.
    """
    names, found = stems(" ".join(said.speaker for said in chat.turns.values())), []
    for question in chat.questions:
        items, shares = items_for(question.text), []
        for turn_id in question.evidence:
            said = stems(chat.turns[turn_id].text) - names
            telling = said & stems(f"{question.text} {question.answer}") or said
            shown = " ".join(i.text for i in items if any(s.partition("/")[0] == turn_id for s in i.sources))
            shares.append(len(telling & stems(shown)) / len(telling) if telling else float(bool(shown)))
        found.append(mean(shares))
    return found


def measure(chats: Iterable[Chat], *, texting: bool = False) -> list[Result]:
    results = []
    for chat in chats:
        replay = replayed(chat, texting=texting)
        with replay.memory:
            results.append((replay.size(), credits(chat, replay)))
    return results


def figures(results: list[Result]) -> dict[str, float]:
    scores = [credit for _, found in results for credit in found]
    return {"recall": 100 * mean(scores), "size": mean(size for size, _ in results), "questions": len(scores)}


def cut_at_random(chat: Chat, replay: Replay, size: float) -> Result:
    """Recall treats the notes that it is told to exclude as if they were not there."""
    notes, excluded = replay.memory.notes(), set()
    random.Random(0).shuffle(notes)
    left = sum(tokens(note.content) for note in notes)
    while left > replay.fed * size / 100:
        note = notes.pop()
        excluded.add(note.id)
        left -= tokens(note.content)
    return 100 * left / replay.fed, credits(chat, replay, excluded)


def cut_by_budget(chat: Chat, replay: Replay, size: float) -> Result:
    memory = replay.memory
    memory.configure(replace(memory.settings, budget_tokens=int(replay.fed * size / 100)))
    return replay.size(), credits(chat, replay)


def plot(chats: list[Chat], path: Path) -> None:
    # The random cuts come first, since they leave the memory as it is.
    cuts = {"random deletion": cut_at_random, "budget_tokens": cut_by_budget}
    results = {name: {size: [] for size in SIZES} for name in cuts}
    for chat in chats:
        replay = replayed(chat)
        with replay.memory:
            for (name, cut), size in product(cuts.items(), SIZES):
                results[name][size].append(cut(chat, replay, size))
    lines = {
        name: [(found["size"], found["recall"]) for found in map(figures, results[name].values())]
        for name in reversed(cuts)
    }
    for name, points in lines.items():
        report(f"Recall against size: {name}, %", {f"at size {size:.0f}": value for size, value in points})
    chart = line_chart(
        lines,
        title="Recall against size, on five held-out LoCoMo chats",
        x_label="Size of the notes, % of the turns' tokens",
        y_label="Evidence recalled in 2,000 tokens, %",
    )
    path.write_text(chart, "utf-8")


def main() -> bool:
    parser = arguments(__doc__)
    parser.add_argument("--texting", action="store_true", help="also replay the chats as short messages")
    parser.add_argument("--plot", type=Path, metavar="SVG", help="also plot recall against size")
    options = parser.parse_args()
    chats = locomo.load(options.data)
    results = measure(chats)
    met = report("Recall, held-out chats, %", figures(results[1::2]), TARGETS)
    report("Recall, chats tuned on, %", figures(results[::2]))
    met &= report("Recall, all chats, %", figures(results), TARGETS)
    if options.texting:
        report("Recall, held-out chats as short messages, %", figures(measure(chats[1::2], texting=True)))
    if options.plot:
        plot(chats[1::2], options.plot)
    return met


if __name__ == "__main__":
    sys.exit(not main())
