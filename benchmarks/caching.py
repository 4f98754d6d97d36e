"""The input tokens that 40 turns are billed by Anthropic's cache rules, beside no caching.

A real daemon talks to a loopback server that keeps the cache. The turns are a minute apart, so none expires.
"""

import sys
import tempfile
from dataclasses import replace

from benchmarks.replay import report
from bide.providers import PROVIDERS
from support.clock import ManualClock
from support.daemon import DaemonThread
from support.scripted import Call, Reply
from support.vendors import Anthropic

TURNS = 40
PRICES = {"input_tokens": 1, "cache_creation_input_tokens": 1.25, "cache_read_input_tokens": 0.1}
SHARE = "billed, as a share of no caching"
TOPICS = (
    "the garden",
    "my bicycle",
    "the trip to Faro",
    "sourdough",
    "the tax return",
    "learning Greek",
    "chess",
)
REPLY = "Here is one more thing that is worth thinking about before you decide what to do next. " * 12


def main() -> bool:
    clock = ManualClock()
    with tempfile.TemporaryDirectory() as home, Anthropic(default=Reply([REPLY])) as server:
        PROVIDERS["anthropic"] = replace(PROVIDERS["anthropic"], url=server.url.removesuffix("/v1"))
        with DaemonThread(home, clock) as daemon:
            route = {"model": PROVIDERS["anthropic"].default_model, "api_key": "dummy"}
            daemon.client().raise_presence("Ada", "Be honest.", route=route)
            ada = daemon.client("Ada")
            for turn in range(TURNS):
                topic = TOPICS[turn % len(TOPICS)]
                if turn % 5 == 4:
                    server.script(Reply(calls=[Call("recall", {"query": topic})]))
                ada.say(f"I spent {turn + 2} hours on {topic} this month. What would you change about that?")
                clock.advance(minutes=1)
    sent = sum(sum(usage.values()) for usage in server.usage)
    billed = sum(PRICES[kind] * tokens for usage in server.usage for kind, tokens in usage.items())
    figures = {"input tokens sent": sent, "input tokens billed": round(billed), SHARE: billed / sent}
    return report(f"{TURNS} turns, every fifth with a tool call", figures, {SHARE: (0, 0.2)})


if __name__ == "__main__":
    sys.exit(not main())
