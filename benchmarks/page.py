"""How soon the memory view is ready with a full memory, beside its time with 100 notes."""

import random
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from benchmarks.imports import ASKED, fill
from benchmarks.replay import report
from bide.database import Database
from bide.memory import Memory
from support.browser import chromium, sign_in_link
from support.daemon import DaemonProcess, eventually
from support.scripted import ScriptedRoute

ROUNDS = 15
FEW = 100

# Gives the time of the frame after the one in which the totals and every tier's first notes are on the page.
READY = """() => new Promise((resolve) => {
    const look = () => {
        const place = document.querySelector(".place");
        if (!place?.querySelector(".tile") || !place.querySelector(".shelf li")) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    };
    const observer = new MutationObserver(look);
    observer.observe(document, {childList: true, subtree: true});
})"""
FROM_CHAT = f"""async () => {{
    location.hash = "#/chat";
    await new Promise((resolve) => setTimeout(resolve, 300));
    const start = performance.now();
    location.hash = "#/memory";
    return await ({READY})() - start;
}}"""


def fill_memory(database: Database, memory: Memory, *, full: bool) -> None:
    """One-sentence notes, some pinned and the rest steady, and fading ones from up to 200 turns."""
    chance, now = random.Random(0), datetime.now(UTC)

    def sentence() -> str:
        return fill(chance, chance.choice(ASKED))

    for _ in range(200 if full else 20):
        memory.observe(sentence(), at=now - timedelta(days=6 * chance.random()))
    memory.settle()
    for number in range(len(memory.notes()), 10**6 if full else FEW, 10):
        if memory.stats().tokens > memory.settings.budget_tokens - 500:
            break
        with database.write():
            for each in range(number, number + 10 if full else min(number + 10, FEW)):
                memory.add(f"{sentence()} ({each})", pinned=each % 5 == 0)
    memory.settle()


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedRoute() as model,
        DaemonProcess(Path(folder, "home")) as daemon,
        chromium() as browser,
    ):
        database = Database(daemon.home.database)
        root, pages, sizes = Memory(database), {}, {}
        for name in ("Few", "Full"):
            known = root.scopes()
            client = daemon.raise_presence(model, name)
            (scope,) = set(root.scopes()) - set(known)
            fill_memory(database, root.scope(scope), full=name == "Full")
            eventually(lambda client=client: not client.me()["memory"]["backlog"])
            sizes[name] = len(root.scope(scope).notes()), root.scope(scope).stats().tokens
            page = pages[name] = browser.new_page()
            page.add_init_script(f"window.ready = ({READY})()")
            page.goto(f"{sign_in_link(client)}&presence={name}")
            page.get_by_role("heading", name=f"Chat with {name}").wait_for()

        times = {(way, name): [] for way in ("from the chat", "on a reload") for name in pages}
        for _ in range(ROUNDS):
            for name, page in pages.items():
                times["from the chat", name].append(page.evaluate(FROM_CHAT))
                page.reload()
                times["on a reload", name].append(page.evaluate("window.ready"))

    met = []
    for way in ("from the chat", "on a reload"):
        figures = {
            f"{notes:,} notes, {tokens:,} tokens, ms": median(times[way, name])
            for name, (notes, tokens) in sizes.items()
        }
        few, full = figures.values()
        met.append(report(f"The memory view, {way}", {**figures, "ratio": full / few}, {"ratio": (0, 2)}))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
