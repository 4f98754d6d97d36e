"""Finds the files of a path, a folder or a zip that are worth reading, and opens them as text."""

import io
import os
import re
import stat
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from bide.errors import InvalidRequest, NotFound, TooLarge
from bide.text.decode import UTF8, encoding_of

MB = 1 << 20
BLOCK = 1 << 16
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TEXT_SUFFIXES = (".md", ".markdown", ".txt", ".text")

# Each limit is far above what real exports hold.
TOTAL_BYTES = 4096 * MB
"""All the files that are read, unpacked. Pictures and other attachments are never opened, so do not count."""
ENTRIES = 200_000
"""Files and folders inside a folder or a zip."""
ZIP_DEPTH = 2
"""Some vendors ship a zip of zips."""
PACKING_RATIO = 500
"""Of a zip's entry that is larger than `SMALL_ENTRY`. Chats pack about ten to one."""
SMALL_ENTRY = 16 * MB

_BYTES_AN_ENTRY = 200
_UNREADABLE = (OSError, EOFError, NotImplementedError, UnicodeError, zipfile.BadZipFile, zlib.error)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_CHAT_EXPORT = re.compile(r"conversations(-\d+)?\.json")
_BESIDE_CHATS = re.compile(
    r"/(users?|projects|projects/[^/]+|model_comparisons|message_feedback|shared_conversations|group_chats)\.json$"
)
_MEMORY_TEXT = re.compile(r"(^|/)(memory\.|user\.|memory/|memories/|\d{4}-\d\d-\d\d[^/]*$)")
_AGENT_FILES = frozenset(
    f"{name}.md" for name in ("agents", "boot", "bootstrap", "heartbeat", "identity", "soul", "tools")
)


@dataclass(frozen=True, slots=True)
class File:
    name: str
    size: int
    opener: Callable[[], IO[bytes]]
    alone: bool = False
    """Named by the user, not found in a folder or a zip."""

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name.lower())

    @property
    def is_chat_export(self) -> bool:
        return _CHAT_EXPORT.fullmatch(self.path.name) is not None

    @contextmanager
    def open(self) -> Generator[IO[bytes]]:
        with explained(self.name):
            stream = self.opener()
        with stream:
            yield stream


class Text:
    """Reads a file by blocks or by lines. `on_read` hears how far into its bytes the reading is."""

    def __init__(self, stream: IO[bytes], name: str, on_read: Callable[[int], object]) -> None:
        self.name = name
        self._stream = stream
        self._on_read = on_read
        self._told = 0
        with explained(name):
            blocks = iter(partial(stream.read, BLOCK), b"")
            # Plain ASCII says nothing of the encoding.
            sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
            self.encoding = encoding_of(sample + next(blocks, b""))
            stream.seek(0)
            errors = "surrogateescape" if self.encoding == UTF8 else "replace"
            self._text = io.TextIOWrapper(stream, self.encoding, errors)
            self.head = self._text.read(4 * BLOCK).lstrip("\ufeff")
        self.rewind()

    def rewind(self) -> None:
        with explained(self.name):
            self._text.seek(0)
            if self._text.read(1) != "\ufeff":
                self._text.seek(0)

    def read(self, size: int, *, line: bool = False) -> str:
        """Up to `size` characters. With `line`, stops after a newline."""
        with explained(self.name):
            text = self._text.readline(size) if line else self._text.read(size)
        self._told += len(text)
        if self._told >= BLOCK:
            self._told = 0
            self._on_read(self._stream.tell())
        return text if text.isascii() else _STRAY_BYTE.sub(_as_windows, text)


def _as_windows(stray: re.Match[str]) -> str:
    """A byte that is not UTF-8, in a file that otherwise is, was most likely added by a Windows program."""
    return bytes([ord(stray[0]) - 0xDC00]).decode("cp1252", "replace")


@contextmanager
def explained(name: str) -> Generator[None]:
    """Turns a failure of the disk or of a zip into an error that names the file."""
    try:
        yield
    except _UNREADABLE as error:
        if isinstance(error, OSError) and error.strerror:
            raise InvalidRequest(f"{name!r} cannot be read: {error.strerror}.", value=name) from None
        raise InvalidRequest(
            f"{name!r} cannot be unpacked: the zip is damaged, cut short or packed in an unusual way.",
            "Download it again, or unpack it and import the folder.",
            value=name,
        ) from None


def local_path(path: str | os.PathLike[str]) -> Path:
    try:
        text = os.fsdecode(path)
    except TypeError:
        text = ""
    if not text or "\0" in text:
        raise InvalidRequest("The path is empty, or is not a path.", "Give it as a string or a Path.")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on a name such as ~draft.md)


def find_files(path: Path, stack: ExitStack, skipped: Counter[str], tick: Callable[[], object]) -> list[File]:
    """The files in order of name. They can be opened until `stack` closes."""
    search = _Search(stack, skipped, tick)
    with explained(path.name):
        if not path.exists():
            raise NotFound(
                f"There is no file or folder at {str(path)!r}.", "Check the path.", value=str(path)
            )
        if path.is_dir():
            files = list(search.folder(path))
        elif not path.is_file():
            raise InvalidRequest(
                f"{path.name!r} is not an ordinary file.", "Save it as one, and import that."
            )
        else:
            files = [File(path.name, path.stat().st_size, partial(path.open, "rb"), alone=True)]
            with files[0].open() as stream:
                packed = stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
            if packed:
                files = list(search.archive(files[0], depth=1))
    chosen = _choose(sorted(files, key=lambda file: file.name), skipped)
    search.spend(sum(file.size for file in chosen))
    return chosen


class _Search:
    def __init__(self, stack: ExitStack, skipped: Counter[str], tick: Callable[[], object]) -> None:
        self._stack = stack
        self._skipped = skipped
        self._tick = tick
        self._entries = 0
        self._bytes = 0

    def folder(self, root: Path) -> Iterator[File]:
        waiting = [(root, root.resolve().name)]
        while waiting:
            folder, name = waiting.pop()
            with os.scandir(folder) as entries:
                for entry in entries:
                    self._count(1)
                    if _hidden(entry.name):
                        self._skipped["hidden file or folder"] += 1
                    elif entry.is_dir(follow_symlinks=False):
                        waiting.append((Path(entry.path), f"{name}/{entry.name}"))
                    elif entry.is_file(follow_symlinks=False):
                        opener = partial(_open_unlinked, entry.path)
                        yield from self._found(File(f"{name}/{entry.name}", entry.stat().st_size, opener), 0)
                    else:
                        self._skipped["link or special file"] += 1

    def archive(self, file: File, depth: int) -> Iterator[File]:
        stream = self._stack.enter_context(file.open()) if depth == 1 else self._unpacked(file)
        with explained(file.name):
            if _directory_bytes(stream) > ENTRIES * _BYTES_AN_ENTRY:
                self._count(ENTRIES + 1)
            archive = self._stack.enter_context(zipfile.ZipFile(stream))
        self._count(len(archive.infolist()))
        for entry in archive.infolist():
            name = entry.filename.replace("\\", "/")
            if name.endswith("/"):
                continue
            if any(map(_hidden, PurePosixPath(name).parts)):
                self._skipped["hidden file or folder"] += 1
            elif stat.S_ISLNK(entry.external_attr >> 16):
                self._skipped["link or special file"] += 1
            else:
                opener = partial(_open_entry, archive, entry)
                yield from self._found(File(f"{file.name}/{name}", entry.file_size, opener), depth)

    def spend(self, size: int) -> None:
        self._bytes += size
        if self._bytes > TOTAL_BYTES:
            raise TooLarge(
                f"There is more than {TOTAL_BYTES // MB:,} MB to read, unpacked.",
                "Import it in parts.",
            )

    def _found(self, file: File, depth: int) -> Iterator[File]:
        if file.path.suffix in JSON_SUFFIXES + TEXT_SUFFIXES:
            yield file
        elif file.path.suffix != ".zip" or _is_upload(file):
            self._skipped["file of another kind"] += 1
        elif depth < ZIP_DEPTH:
            yield from self.archive(file, depth + 1)
        else:
            self._skipped["zip nested too deep"] += 1

    def _unpacked(self, file: File) -> IO[bytes]:
        """A zip is read by seeking, which inside another zip means unpacking from the start each time."""
        self.spend(file.size)
        copy = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with file.open() as stream, explained(file.name):
            while block := stream.read(MB):
                copy.write(block)
        self._tick()
        return copy

    def _count(self, entries: int) -> None:
        self._entries += entries
        if self._entries > ENTRIES:
            raise TooLarge(
                f"There are more than {ENTRIES:,} files and folders to look through.",
                "Name the file or the folder that holds the chats or notes.",
            )


def _choose(files: list[File], skipped: Counter[str]) -> list[File]:
    """Leaves out what lies beside the memory in a vendor's export or an agent's workspace."""
    export = any(file.is_chat_export for file in files)
    workspace = any(file.path.name in ("agents.md", "soul.md") for file in files)
    chosen: list[File] = []
    for file in files:
        text = file.path.suffix in TEXT_SUFFIXES
        if file.alone:
            chosen.append(file)
        elif workspace and file.path.name in _AGENT_FILES:
            skipped["file of instructions for an agent"] += 1
        elif (export and (_is_upload(file) or _BESIDE_CHATS.search(str(file.path)))) or (
            text and (export or workspace) and not _MEMORY_TEXT.search(str(file.path))
        ):
            skipped["file of another kind"] += 1
        else:
            chosen.append(file)
    return chosen


def _is_upload(file: File) -> bool:
    """ChatGPT's name for a file that was attached to a chat."""
    return re.match(r"file[-_][a-z0-9]{16}", file.path.name) is not None


def _hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "node_modules")


def _directory_bytes(stream: IO[bytes]) -> int:
    """The size that a zip gives for its list of entries, which `zipfile` would load whole before counting."""
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - (1 << 17)))
    tail = stream.read()
    end = tail.rfind(b"PK\x05\x06")
    if end >= 76 and tail.startswith(b"PK\x06\x06", end - 76):
        return int.from_bytes(tail[end - 36 : end - 28], "little")
    return int.from_bytes(tail[end + 12 : end + 16], "little") if end >= 0 else 0


def _open_unlinked(path: str) -> IO[bytes]:
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb")


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & 1:
        raise InvalidRequest("The zip is protected by a password.", "Unpack it and import the folder.")
    # Python unpacks the other methods without a bound on what one block may grow to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise NotImplementedError
    if entry.file_size > max(SMALL_ENTRY, entry.compress_size * PACKING_RATIO):
        raise TooLarge(
            f"{entry.filename!r} unpacks to more than {PACKING_RATIO} times its packed size.",
            "No real export does. If you trust it, unpack it and import the folder.",
        )
    return archive.open(entry)
