"""What the owner is told of a stored hold. Code writes all of it."""

import re

from bide.clock import stamp
from bide.presence.holds.store import Record
from bide.shapes.holds import HoldInfo, Item
from bide.wallet.policy import format_duration

_MARKUP = re.compile(r"[`*_~<\[\\&|]")


def told(record: Record, *, in_chat: bool = False) -> str:
    """Quotes nothing, so it may be stored and pushed. `in_chat`, a bare yes will answer the hold."""
    if record.result:
        return record.result
    how = "Say yes or no" if in_chat else f"Answer with `bide confirm {record.id}`"
    life = format_duration(record.expires_at - record.created_at)
    return f"Held for your answer: {record.summary}. {record.reason} {how} within {life}."


def listed(record: Record) -> str:
    """The items and choices as Markdown, to follow a reply. The thread never gets them."""
    parts = ["\n".join(f"- {_line(item)}" for item in record.items)]
    if record.choices:
        parts.append("These stay, unless you add their numbers, as in “yes 1” or “yes all”:")
        lines = (
            f"{number}. {_line(choice)}" + "".join(f"\n    - {_line(item)}" for item in choice["along"])
            for number, choice in enumerate(record.choices, 1)
        )
        parts.append("\n".join(lines))
    return "".join(f"\n\n{part}" for part in parts if part)


def shown(record: Record) -> HoldInfo:
    return {
        "id": record.id,
        "kind": record.kind,
        "status": record.status,
        "scope": record.scope,
        "summary": record.summary,
        "text": told(record),
        "reason": record.reason,
        "items": record.items,
        "choices": record.choices,
        "created_at": stamp(record.created_at),
        "expires_at": stamp(record.expires_at),
    }


def _line(item: Item) -> str:
    """Keeps the words on one line, and in a code span if Markdown would change or hide any."""
    if not (text := " ".join(item["text"].split())):
        return item["label"]
    if not _MARKUP.search(text):
        return f"{item['label']}: “{text}”"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{item['label']}: {fence} {text} {fence}"
