"""Finding what bears on a query, and packing it for a prompt.

The store makes an `Entry` of each note and turn, embeds `embedded_text(entry)`, and keeps one `Index` for
each scope in step with the database. `recall`, `context_for` and `similar` only read it.
"""

from bide.memory.recall.index import Entry, Index, Kind, embedded_text, question_answered
from bide.memory.recall.packing import Context, Item
from bide.memory.recall.search import context_for, recall, similar

__all__ = [
    "Context",
    "Entry",
    "Index",
    "Item",
    "Kind",
    "context_for",
    "embedded_text",
    "question_answered",
    "recall",
    "similar",
]
