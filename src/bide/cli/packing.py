"""Turning the path that the owner names into one file to upload."""

import os
import stat
import tempfile
import zipfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from shutil import copyfileobj
from typing import IO

from bide.cli.progress import Meter
from bide.cli.terminal import counted, remark
from bide.errors import InvalidRequest, NotFound, TooLarge

MAX_ENTRIES = 200_000
MAX_BYTES = 4 << 30

# An export's pictures and recordings can run to gigabytes, and an import never opens them.
_WORTH_SENDING = (".json", ".jsonl", ".ndjson", ".md", ".markdown", ".txt", ".text", ".zip")
_NARROW_IT = "Name the file or the folder that holds the chats or notes."


@contextmanager
def packed(path: Path, meter: Meter) -> Generator[tuple[str, IO[bytes]]]:
    """A name and a seekable file: the file itself, or a temporary one that no other program can find."""
    with ExitStack() as stack:
        try:
            name = _readable(path.resolve().name if path.is_dir() else path.name) or "import"
            if path.is_file():
                file = stack.enter_context(path.open("rb"))
            elif path.is_dir():
                file = stack.enter_context(tempfile.TemporaryFile())
                _zip(path, name, file, meter)
                name += ".zip"
            elif path.is_fifo():
                file = stack.enter_context(tempfile.TemporaryFile())
                copyfileobj(stack.enter_context(path.open("rb")), file)
            else:
                raise NotFound(f"There is no file or folder at {path}.", "Check the path.")
        except OSError as error:
            raise InvalidRequest(
                f"{error.filename or path} cannot be packed for import: {error.strerror}.",
                "Check its permissions, and the free space for temporary files.",
            ) from error
        yield name, file


def _zip(folder: Path, name: str, target: IO[bytes], meter: Meter) -> None:
    found = list(_entries(folder))
    files = {
        p: s.st_size
        for p, s in found
        if stat.S_ISREG(s.st_mode) and p.suffix.lower() in _WORTH_SENDING and not _hidden(p)
    }
    total, done = sum(files.values()), 0
    if not files:
        raise InvalidRequest(f"{folder} holds no JSON, Markdown, text or zip file.", _NARROW_IT)
    if total > MAX_BYTES:
        raise TooLarge(f"{folder} holds more than {MAX_BYTES >> 30} GB to import.", "Import it in parts.")
    with zipfile.ZipFile(
        target, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for path, size in sorted(files.items()):
            if total > 1 << 20:
                meter.update("Packing", done, total)
            archive.write(path, _readable(f"{name}/{path.relative_to(folder).as_posix()}"))
            done += size
    meter.clear()
    if others := len(found) - len(files):
        remark(f"Left out {counted(others, 'file')}: links, hidden files, and files of other kinds.")


def _entries(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """All but the folders that it goes into. Links and hidden folders are listed, and not followed."""
    waiting, seen = [folder], 0
    while waiting:
        for path in waiting.pop().iterdir():
            if (seen := seen + 1) > MAX_ENTRIES:
                raise TooLarge(f"{folder} holds more than {MAX_ENTRIES:,} files and folders.", _NARROW_IT)
            if stat.S_ISDIR((status := path.lstat()).st_mode) and not _hidden(path):
                waiting.append(path)
            else:
                yield path, status


def _hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name == "node_modules"


def _readable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace").replace("\\x", "%")
