"""The entries of one scope, searchable by words and by meaning."""

import threading
from collections.abc import Iterable

from bide.memory.recall.entry import Entry


class Index:
    """Thread-safe. A change costs time in proportion to the entry, not to the index."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.entries: dict[str, Entry] = {}

    def put(self, entry: Entry) -> None:
        """Adds the entry, in place of any with its id."""
        with self.lock:
            self.entries[entry.id] = entry

    def drop(self, entry_id: str) -> None:
        """An unknown id is fine."""
        with self.lock:
            self.entries.pop(entry_id, None)

    def ids(self) -> Iterable[str]:
        with self.lock:
            return list(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __contains__(self, entry_id: str) -> bool:
        return entry_id in self.entries
