"""Puts an export in a file or a stream, whole or not at all."""

import io
import os
import shutil
import tempfile
from pathlib import Path
from typing import IO, cast

from bide.errors import InvalidRequest, StorageFailed
from bide.memory import arguments
from bide.memory.store.scope import Scope
from bide.memory.transfer.export_contents import contents
from bide.memory.transfer.files import local_path

SUFFIXES = {
    "bide": ".json",
    "markdown": ".md",
    "mem0": ".json",
    "mneno": ".json",
    "messages": ".json",
    "chatgpt": ".json",
    "claude": ".json",
}
"""Each format, and how a file of it is named."""


def export_to(
    scope: Scope, target: str | os.PathLike[str] | IO[bytes] | IO[str], format: str = "bide"
) -> None:
    """Writes one moment's memory as UTF-8. A file is replaced at a stroke, and only its owner may read it."""
    format = arguments.instance("format", format, str).lower()
    if format not in SUFFIXES:
        raise arguments.refusal("format", f"one of {', '.join(SUFFIXES)}", format)
    if hasattr(target, "write"):
        _to_stream(scope, cast("IO[bytes]", target), format)
        return
    path = local_path(cast(str, target)).resolve()
    try:
        _refuse_to_replace(scope, path)
        _to_file(scope, path, format)
    except OSError as error:
        raise StorageFailed(
            f"The export cannot be written to {str(path)!r}: {error.strerror}.",
            "Choose a folder that exists, has space and may be written to.",
        ) from error


def _refuse_to_replace(scope: Scope, path: Path) -> None:
    database = scope.store.database
    is_store = database.is_sqlite and path == Path(database.url.database or ":memory:").resolve()
    if is_store or (path.exists() and not path.is_file()):
        what = "this memory's own database" if is_store else "a folder or a device"
        raise InvalidRequest(f"{str(path)!r} is {what}.", "Name a file to export to.", value=str(path))


def _to_file(scope: Scope, path: Path, format: str) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".bide-export-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            _write(scope, file, format)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _to_stream(scope: Scope, stream: IO[bytes], format: str) -> None:
    # A slow reader must not keep the database's snapshot open: `forget` waits for it to close.
    with tempfile.TemporaryFile() as draft:
        _write(scope, draft, format)
        draft.seek(0)
        if isinstance(stream, io.TextIOBase):
            cast("IO[str]", stream).writelines(line.decode() for line in draft)
        else:
            shutil.copyfileobj(draft, stream)


def _write(scope: Scope, file: IO[bytes], format: str) -> None:
    with scope.read() as view:
        for piece in contents(view, format, scope.store.now()):
            file.write(piece.encode())
