"""Brings chats and notes from other tools, or from another bide, into memory."""

from bide.memory.imports.importer import import_from
from bide.memory.imports.report import ImportReport, PastImport, Progress, SeveralUsers
from bide.memory.imports.room import ID_PREFIX
from bide.memory.imports.undoing import past_imports, undo_import

__all__ = [
    "ID_PREFIX",
    "ImportReport",
    "PastImport",
    "Progress",
    "SeveralUsers",
    "import_from",
    "past_imports",
    "undo_import",
]
