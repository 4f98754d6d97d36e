"""Imports chats and notes from other tools or another bide, and exports memory in the same formats.

This file has what an import tells its caller. The parsers are slow to load, so `Memory` imports `importer`
and `exporter` when it needs them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from bide.errors import InvalidRequest

ID_PREFIX = "import-"
Progress = Callable[[int, int], object]
"""Takes the work done and the total. It is never called in a transaction, and may block or raise."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportReport:
    """What an import did or, for a preview, would do. `dataclasses.asdict` makes plain JSON of it."""

    id: str | None
    """What undoes it. None for a preview, and when there was nothing new."""
    format: str
    """Several are joined by "+", for a folder or a zip that mixes them."""
    preview: bool
    conversations: int
    turns: int
    notes: int
    """Live notes. A preview counts only the file's own notes, not those that its turns will give."""
    faded: int
    """Notes that went straight to the bin."""
    replaced: int
    """Notes of earlier imports that go to the bin, because the file now has another value."""
    already: int
    """Messages and notes that memory has, once had, or was told to forget."""
    skipped: dict[str, int]
    """Records and files that were passed over, counted by cause."""
    left: dict[str, int]
    """The `conversations`, `turns` and `notes` that there was no room for. Empty when everything fitted."""
    compactor_tokens: int
    """The size of the turns, which a compactor has to read."""
    warnings: list[str]
    samples: list[str]
    summary: str


@dataclass(frozen=True, slots=True, kw_only=True)
class PastImport:
    id: str
    at: datetime
    file: str
    """The name of the file, folder or zip. It is empty where the name was not kept."""
    notes: int
    turns: int
    """Those that memory still holds, in the bin too."""


class SeveralUsers(InvalidRequest):
    """A mem0 dump needs a choice of user. `choices`, which is also `value`, lists them."""

    def __init__(self, cause: str, choices: Sequence[str]) -> None:
        self.choices = list(choices)
        shown = ", ".join(map(repr, choices[:20])) + (" and more" if len(choices) > 20 else "")
        super().__init__(cause, f"Name the user to import: {shown}.", value=self.choices)
