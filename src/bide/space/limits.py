"""What a command may use, and how one ended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bide.shapes.space import Limit

MB = 2**20
MOST_FILES = 200_000
DEEPEST = 100
"""Folders within folders."""
LONGEST_COMMAND = 100_000
"""Characters, of a script too."""


@dataclass(frozen=True)
class Limits:
    """`disk_mb` is for the space as a whole, and the others for one command with all its children."""

    seconds: float = 60
    memory_mb: int = 1024
    processes: int = 128
    """Threads count."""
    output_kb: int = 1024
    disk_mb: int = 1024

    def explain(self, limit: Limit) -> str:
        return {
            "time": f"It was ended at the time limit of {self.seconds:g} s.",
            "memory": f"It was ended at the memory limit of {self.memory_mb:,} MB, which /tmp counts toward.",
            "processes": f"It was ended at the limit of {self.processes:,} processes and threads.",
            "output": f"It was ended at the output limit of {self.output_kb:,} KB.",
            "disk": f"It hit the space's disk limit ({self.disk_mb:,} MB, {MOST_FILES:,} files, folders "
            f"{DEEPEST} deep). A full space takes no writes until files are deleted.",
        }[limit]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    status: int | None
    """None if a limit ended it."""
    stdout: str
    stderr: str
    seconds: float
    limit: Limit | None = None
    limits: Limits = field(default_factory=Limits)
    refused: Sequence[str] = ()
    """Why the proxy turned connections down."""
    state: Mapping[str, Any] = field(default_factory=dict[str, Any])

    @property
    def ok(self) -> bool:
        return self.status == 0 and self.limit is None

    @property
    def failure(self) -> str | None:
        """In a sentence or two."""
        if self.limit:
            return self.limits.explain(self.limit)
        if self.ok:
            return None
        last = self.stderr.strip().rpartition("\n")[2][:300].rstrip(".")
        return " ".join([f"It exited with status {self.status}{last and ': '}{last}.", *self.refused[:1]])
