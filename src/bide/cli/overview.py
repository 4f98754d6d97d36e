"""How a presence stands, in a few lines."""

from bide import shapes
from bide.cli.terminal import Page, counted

WORDS_ALONE = "Memory works on words alone, and replaces no note unasked."


def write_overview(page: Page, presence: shapes.PresenceInfo) -> None:
    memory = presence["memory"]
    lines = {"memory": _memory(memory)}
    if error := memory.get("embeddings_error"):
        lines["recall"] = f"{WORDS_ALONE} {error}"
    if error := memory["compactor_error"]:
        lines["reading"] = error
    lines["tokens"] = _tokens(presence["usage"])
    if wallet := presence.get("wallet"):
        lines["wallet"] = f"{wallet['address']} on {wallet['chain']}, {wallet['spend']}"
    if holds := presence.get("holds"):
        lines["held"] = holds_waiting(holds)
    if intents := presence.get("intents"):
        lines["intents"] = f"{intents['active']:,} active" if intents["active"] else "none"
    if space := presence.get("space"):
        network = f"may reach {', '.join(space['hosts'])}" if space["hosts"] else "no network"
        lines["space"] = (
            f"sandboxed, {network}" if space["available"] else f"The shell is off. {space['problem']}"
        )
    if (push := presence.get("push")) and push["targets"]:
        lines["push"] = " ".join(push["failing"]) or counted(push["targets"], "service")
    page.heading(presence["name"], presence["route"]["model"])
    page.rows([((label, "dim"), text) for label, text in lines.items()], indent=2)


def holds_waiting(count: int) -> str:
    return f"{counted(count, 'hold')} waiting for `bide confirm`"


def _memory(memory: shapes.MemoryStatus) -> str:
    tiers = ", ".join(f"{memory[tier]:,} {tier}" for tier in ("pinned", "steady", "fading"))
    return tiers + (f"; {counted(memory['backlog'], 'turn')} to read" if memory["backlog"] else "")


def _tokens(usage: shapes.UsageInfo) -> str:
    today, budget, limit = usage["days"][0], usage["daily_tokens"], usage.get("daily_usd")
    chat, counts = today["chat"], (today["chat"], today["automations"], today["compactor"])
    cached = f" ({chat['cached_tokens']:,} cached)" if chat.get("cached_tokens") else ""
    of_budget = "" if budget is None else f" of {budget:,}"
    in_chat = chat["input_tokens"] + chat["output_tokens"]
    parts = [f"today {in_chat:,} in chat{cached}", f"{usage['unattended_today']:,}{of_budget} unattended"]
    if cost := sum(count.get("cost_usd") or 0 for count in counts):
        parts.append(
            ("at least " if any(c["unpriced_calls"] for c in counts) else "") + f"{_dollars(cost)} in all"
        )
    if limit is not None:
        parts.append(f"{_dollars(usage['unattended_today_usd'])} of {_dollars(limit)} unattended")
    return ", ".join(parts)


def _dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"
