"""Files on their way to and from the daemon."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from bide.cli.progress import Meter
from bide.cli.questions import confirm
from bide.errors import InvalidRequest, StorageFailed

_BLOCK = 1 << 20


def blocks_of(file: IO[bytes], meter: Meter) -> Iterator[bytes]:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    while block := file.read(_BLOCK):
        if size > _BLOCK:
            meter.update("Uploading", file.tell(), size)
        yield block


def may_replace(file: Path, home: Path, *, yes: bool) -> bool:
    """Asks before a file is written over. The answer is for `save`."""
    if not file.is_file():
        return False
    if file.resolve().is_relative_to(home.resolve()):
        raise InvalidRequest(f"{file} is in bide's home, and would be replaced.", "Name another file.")
    confirm(f"{file} exists, and would be replaced.", "Replace it?", yes=yes)
    return True


def save(file: Path, blocks: Iterable[bytes], *, replace: bool) -> int:
    """Writes the file whole or not at all, and for its owner's eyes only. Returns the size."""
    try:
        if file.exists() and not file.is_file():
            # A device or a pipe is written to, never replaced.
            with file.open("wb") as stream:
                return sum(map(stream.write, blocks))
        target = file.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".bide-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            with draft.open("wb") as stream:
                size = sum(map(stream.write, blocks))
                stream.flush()
                os.fsync(stream.fileno())
            if not replace:
                # This fails if another program has made the file meanwhile.
                target.touch(mode=0o600, exist_ok=False)
            draft.replace(target)
    except OSError as error:
        raise StorageFailed(
            f"{file} cannot be written: {error.strerror}.",
            "Name a file in a folder of yours, with free space.",
        ) from error
    return size
