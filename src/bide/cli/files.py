"""Reads and writes the files that commands name: uploads, backups, exports, policies and keystores."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any, cast

from bide.cli.questions import confirm
from bide.cli.terminal import Meter
from bide.errors import Conflict, InvalidRequest, StorageFailed, TooLarge
from bide.shapes.wallet import LostKey
from bide.text.decode import decode

_BLOCK = 1 << 20
LARGEST_JSON = 2**20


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


def expanded(path: str) -> Path:
    """With the home folder for a leading ~. Pathlib's own way raises for a name such as ~draft.json."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_start(path: str, size: int) -> bytes:
    """From a file, or with "-" from standard input."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else expanded(path).open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InvalidRequest(f"{path} cannot be read: {error.strerror}.", "Check the path.") from None


def read_policy(path: str) -> dict[str, Any]:
    return read_json(path, "`bide wallet policy example` prints one to start from.")


def read_json(path: str, fix: str) -> dict[str, Any]:
    """Reads a JSON object as people save it."""
    content = read_start(path, LARGEST_JSON + 1)
    if len(content) > LARGEST_JSON:
        raise TooLarge(f"{path} is over 1 MiB, which no file of settings is.", "Check the path.")
    try:
        found = json.loads(_plain_json(decode(content)), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InvalidRequest(f"{path} is not JSON: {error.msg}, at line {error.lineno}.", fix) from None
    except InvalidRequest:
        raise
    except (ValueError, RecursionError):
        raise InvalidRequest(f"{path} cannot be read as JSON.", fix) from None
    if not isinstance(found, dict):
        raise InvalidRequest(f"{path} does not hold a JSON object.", fix)
    return cast(dict[str, Any], found)


def check_writable(path: Path) -> None:
    if os.path.lexists(path):
        raise InvalidRequest(f"{path} exists, and may be the only copy of a key.", "Name another file.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InvalidRequest(f"{path.parent} is no folder that can be written to.", "Name another file.")


def fail_on_lost(keys: list[LostKey]) -> None:
    if keys:
        raise Conflict(" ".join(key["detail"] for key in keys), keys[0]["fix"])


def _plain_json(text: str) -> str:
    """Without comments, last commas and a Markdown fence. Strings and line numbers stay as they are."""
    string = r'("(?:[^"\\\n]|\\.)*+"?)'
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    text = re.sub(r"(?m)^```\w*$", "", text)
    text = re.sub(
        rf"(?s){string}|//[^\n]*|/\*.*?(?:\*/|\Z)",
        lambda found: found[1] or "\n" * found[0].count("\n"),
        text,
    )
    # A manual often shows only the members, to be pasted between the braces of a larger file.
    text = f"{{{text}}}" if re.match(rf"\s*{string}\s*:", text) else text
    return re.sub(rf"{string}|,(?=\s*+[]}}])", lambda found: found[1] or "", text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise InvalidRequest(f"The file has {name[:50]!r} twice.", "Keep the one that you mean.")
        found[name] = value
    return found
