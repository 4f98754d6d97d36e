"""What a command may use, how that is measured, and how one ended.

It is measured from outside. Control groups would be exact, but few users may create them.
"""

import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bide.shapes.space import Limit
from bide.space import files
from bide.space.files import DEEPEST, MOST_FILES, Usage
from bide.space.layout import SOCKET

MB = 2**20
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


_FEW_FILES = 200
_TRUSTED_SECONDS = 10
_THREADS = re.compile(rb"^Threads:\s+(\d+)", re.M)
_RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s+(\d+)", re.M)
_SHARED_OUT = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", re.M)


class Disk:
    """How much a space holds. Counting a large one is slow, so it is put off while that is safe.

    The space cannot have grown by more than its file system has shrunk, unless something else was deleted
    meanwhile. For that case a count is trusted for a few seconds only.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._last: tuple[Usage, os.statvfs_result, float] | None = None

    def count(self) -> Usage:
        before = os.statvfs(self._root.parent)
        counted = files.usage(self._root)
        self._last = counted, before, time.monotonic()
        return counted

    def estimate(self, ceiling: Usage) -> Usage:
        """Exact whenever it is near the ceiling."""
        if (last := self._last) is None:
            return self.count()
        counted, before, at = last
        now = os.statvfs(self._root.parent)
        size = counted.size + max(before.f_bfree - now.f_bfree, 0) * now.f_frsize
        number = counted.files + max(before.f_ffree - now.f_ffree, 0)
        settled = size < ceiling.size and number < ceiling.files and time.monotonic() - at < _TRUSTED_SECONDS
        return counted if settled and counted.files > _FEW_FILES else self.count()

    def forget(self) -> None:
        self._last = None


class Monitor:
    """For one command. In a space that is full already it may delete, but not add."""

    def __init__(self, disk: Disk, limits: Limits) -> None:
        self._disk = disk
        self._limits = limits
        self._limit = Usage(limits.disk_mb * MB, MOST_FILES)
        held = disk.estimate(self._limit)
        self._ceiling = Usage(max(held.size, self._limit.size), max(held.files, MOST_FILES))
        self.was_full = held.size >= self._limit.size or held.files > MOST_FILES

    def exceeded(self, init: int) -> Limit | None:
        """`init` is the sandbox's first process."""
        root = Path(f"/proc/{init}/root")
        try:
            # Until the socket is there, this root is still the host's.
            (root / SOCKET[1:]).stat()
            statuses = {path: _read(path / "status") for path in (root / "proc").glob("[0-9]*")}
            in_memory = sum(_used(root / name) for name in ("tmp", "dev/shm"))
        except OSError:
            return None
        if sum(_total(_THREADS, status) for status in statuses.values()) > self._limits.processes:
            return "processes"
        if self._memory_is_over(statuses, self._limits.memory_mb * MB - in_memory):
            return "memory"
        return "disk" if self.disk_is_over(_held_open(list(statuses), root)) else None

    def disk_is_over(self, unlisted: int = 0) -> bool:
        held = self._disk.estimate(self._ceiling)
        return held.size + unlisted > self._ceiling.size or held.files > self._ceiling.files

    def is_full(self) -> bool:
        held = self._disk.estimate(self._limit)
        return held.size >= self._limit.size or held.files > MOST_FILES

    def _memory_is_over(self, statuses: dict[Path, bytes], room: int) -> bool:
        resident = {path: _total(_RESIDENT, status) for path, status in statuses.items()}
        if sum(resident.values()) * 1024 <= room:
            return False
        # That counts a page again for each process that shares it. The exact figure is slower to get.
        exact = (_total(_SHARED_OUT, _read(path / "smaps_rollup")) or size for path, size in resident.items())
        return sum(exact) * 1024 > room


def _held_open(processes: list[Path], root: Path) -> int:
    """The bytes of files that were deleted, and take up the disk for as long as they are open."""
    sizes: dict[int, int] = {}
    with suppress(OSError):
        device = (root / files.HOME[1:]).stat().st_dev
        for process in processes:
            with suppress(OSError):
                for descriptor in (process / "fd").iterdir():
                    with suppress(OSError):
                        status = descriptor.stat()
                        if status.st_nlink == 0 and status.st_dev == device:
                            sizes[status.st_ino] = files.footprint(status)
    return sum(sizes.values())


def _used(file_system: Path) -> int:
    """An empty file takes about a kilobyte of the kernel's memory."""
    status = os.statvfs(file_system)
    return (status.f_blocks - status.f_bfree) * status.f_frsize + (status.f_files - status.f_ffree) * 1024


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _total(pattern: re.Pattern[bytes], text: bytes) -> int:
    return sum(map(int, pattern.findall(text)))
