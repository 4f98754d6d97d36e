"""Brings chats and notes from other tools into memory."""

from bide.memory.imports.report import ImportReport, Progress, SeveralUsers, UndoReport

__all__ = ["ImportReport", "Progress", "SeveralUsers", "UndoReport"]
