"""One presence's space: a folder that lasts, the commands that run in it, and its archive."""

import io
import os
import secrets
import shutil
import stat
import tarfile
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, BinaryIO

from bide.clock import stamp
from bide.errors import Conflict, InvalidRequest, TooLarge
from bide.shapes.space import FileEntry, FileKind
from bide.space import files, layout
from bide.space.files import DEEPEST, MOST_FILES, Usage
from bide.space.limits import LONGEST_COMMAND, MB, Disk, Limits, Outcome
from bide.space.sandbox import Job, Sandbox

TRASH = ".trash-"
"""Starts the name of a folder, beside the spaces, that is on its way out."""
_DRAFT = ".restoring-"
_ABANDONED_SECONDS = 86_400
_KINDS: dict[int, FileKind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
_LATEST = 2**37


class Space:
    """Paths are relative to the space's home. No method follows a link."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._disk = Disk(self._root)

    def run(self, sandbox: Sandbox, job: Job) -> Outcome:
        _check(job)
        with files.explained():
            self._create()
            identity = self._root.stat().st_ino

        def check() -> None:
            job.check()
            with suppress(FileNotFoundError):
                if self._root.stat().st_ino == identity:
                    return
            raise Conflict("The space was reset, so the command was ended.", "Run it again.")

        return sandbox.run(self._root, self._disk, replace(job, check=check))

    def usage(self) -> Usage:
        with files.explained():
            return self._disk.count() if self._root.exists() else Usage()

    def entries(self, path: str = "") -> list[FileEntry]:
        """Folders first, then by name."""
        with files.explained(path):
            self._create()
            with files.folder(self._root, files.split(path)) as folder:
                entries = [_entry(folder, name, status) for name, status in files.children(folder)]
        return sorted(entries, key=lambda entry: (entry["kind"] != "folder", entry["name"]))

    def open(self, path: str) -> BinaryIO:
        folders, name = _file_at(path)
        with files.explained(path), files.folder(self._root, folders) as folder:
            return files.open_file(folder, name)

    def write(self, path: str, content: bytes, limits: Limits, *, replace: bool = True) -> None:
        """Writes the file whole, and makes the folders that lead to it."""
        folders, name = _file_at(path)
        held = self.usage()
        if held.size + len(content) > limits.disk_mb * MB or held.files >= MOST_FILES:
            raise TooLarge(
                f"The file does not fit the space's disk limit of {limits.disk_mb:,} MB.",
                "Delete something, or raise it with `bide space limits --disk-mb N`.",
            )
        with files.explained(path):
            self._create()
            with files.folder(self._root, folders, create=True) as folder:
                draft = f".{secrets.token_hex(8)}"
                try:
                    with files.create_file(folder, draft) as file:
                        file.write(content)
                    if not replace:
                        files.create_file(folder, name).close()
                    os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
                except FileExistsError:
                    raise Conflict(f"The space has {path!r} already.", "Choose another name.") from None
                finally:
                    with suppress(FileNotFoundError):
                        os.unlink(draft, dir_fd=folder)

    def remove(self, path: str) -> None:
        """Deletes a file, a link or a whole folder, if it is there."""
        folders, name = _file_at(path)
        trash = self._root.with_name(TRASH + secrets.token_hex(8))
        with files.explained(), files.unless_moved(), files.folder(self._root, folders) as folder:
            trash.mkdir(0o700)
            with files.unless_moved():
                os.rename(name, trash / name, src_dir_fd=folder)
            files.remove(trash)
        self._disk.forget()

    def reset(self) -> None:
        """Deletes every file. Commands that are running, on any worker, see that and end."""
        with files.explained():
            files.remove(self._set_aside())

    def archive(self, stream: IO[bytes]) -> None:
        """Writes an uncompressed tar stream."""
        with files.explained():
            self._create()
            _pack(self._root, stream)

    def restore(self, stream: IO[bytes], most_bytes: int) -> None:
        """Replaces the space with a tar stream's contents, once all of it has been read and found sound."""
        draft = self._root.with_name(_DRAFT + secrets.token_hex(8))
        with files.explained():
            self._root.parent.mkdir(0o700, parents=True, exist_ok=True)
            draft.mkdir(0o700)
            try:
                _unpack(stream, draft, most_bytes)
                old = self._set_aside()
                draft.rename(self._root)
            finally:
                files.remove(draft)
            files.remove(old)

    def _create(self) -> None:
        self._root.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._root.mkdir(0o700, exist_ok=True)
        with files.folder(self._root) as top:
            files.give_to_space(top)

    def _set_aside(self) -> Path:
        trash = self._root.with_name(TRASH + secrets.token_hex(8))
        with suppress(FileNotFoundError):
            self._root.rename(trash)
        self._disk.forget()
        return trash


def empty_trash(spaces: Path) -> None:
    """Deletes what a killed daemon left of its resets and restores."""
    with files.explained():
        for trash in spaces.glob(f"{TRASH}*"):
            files.remove(trash)
        for draft in spaces.glob(f"{_DRAFT}*"):
            with suppress(FileNotFoundError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                    files.remove(draft)


def _check(job: Job) -> None:
    if len(job.source) > LONGEST_COMMAND:
        raise TooLarge(
            f"The command has {len(job.source):,} characters, and the limit is {LONGEST_COMMAND:,}.",
            "Write it to files in parts.",
        )
    if "\0" in job.source or job.source != job.source.encode(errors="replace").decode():
        raise InvalidRequest(
            "The command holds a NUL or is not valid Unicode.", "Write such bytes as escapes."
        )
    if (job.python or job.hosts) and not layout.system_program("python3"):
        raise Conflict(
            "Scripts and allowed hosts need /usr/bin/python3, which this machine lacks.",
            "Install it with your package manager, for instance `sudo apt install python3`.",
        )


def _file_at(path: str) -> tuple[list[str], str]:
    if not (names := files.split(path)):
        raise InvalidRequest("That is the space's home, not a file.", "`bide space ls` lists it.", value=path)
    return names[:-1], names[-1]


def _entry(folder: int, name: str, status: os.stat_result) -> FileEntry:
    kind, target = _KINDS.get(stat.S_IFMT(status.st_mode), "other"), None
    with suppress(OSError):
        target = _legible(os.readlink(name, dir_fd=folder)) if kind == "link" else None
    at = stamp(datetime.fromtimestamp(min(max(status.st_mtime, 0), _LATEST), UTC))
    return {"name": _legible(name), "kind": kind, "size": status.st_size, "modified_at": at, "target": target}


def _legible(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


# The archive is a tar stream. Links are kept as links, and never followed in either direction.


def _pack(root: Path, stream: IO[bytes]) -> None:
    """Folders, files and links. Pipes, sockets and what lies too deep are left out."""
    first_names: dict[int, str] = {}
    with tarfile.open(fileobj=stream, mode="w|") as archive, files.folder(root) as top:
        for found in files.walk(top):
            if len(found.path) <= DEEPEST:
                with files.unless_moved():
                    _add(archive, found, first_names)


def _unpack(stream: IO[bytes], root: Path, most_bytes: int) -> None:
    """Into an empty folder. Owners and special modes are dropped, and devices left out."""
    room = most_bytes
    try:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for count, member in enumerate(archive):
                room -= max(member.size, 0)
                if room < 0 or count > 2 * MOST_FILES:
                    raise TooLarge(
                        f"The archived space has more than {most_bytes // MB:,} MB, "
                        f"or {2 * MOST_FILES:,} files.",
                        "The space is unchanged.",
                    )
                if names := files.split(f"./{member.name}" if member.name[:1] == "~" else member.name):
                    with files.folder(root, names[:-1], create=True) as parent:
                        _extract(archive, member, root, parent, names[-1])
    except (tarfile.TarError, EOFError) as error:
        raise _damaged(str(error)) from error
    except (FileExistsError, NotADirectoryError, FileNotFoundError) as error:
        raise _damaged(f"{error.filename!r} is missing, is there twice, or lies behind a link") from error


def _damaged(reason: str) -> InvalidRequest:
    return InvalidRequest(f"The archived space cannot be read: {reason}.", "The space is unchanged.")


def _add(archive: tarfile.TarFile, found: files.Found, first_names: dict[int, str]) -> None:
    status, name = found.status, found.path[-1]
    member = tarfile.TarInfo("/".join(found.path))
    member.mode, member.mtime = status.st_mode & 0o777, int(status.st_mtime)
    if stat.S_ISDIR(status.st_mode):
        member.type = tarfile.DIRTYPE
    elif stat.S_ISLNK(status.st_mode):
        member.type, member.linkname = tarfile.SYMTYPE, os.readlink(name, dir_fd=found.folder)
    elif not stat.S_ISREG(status.st_mode):
        return
    elif status.st_nlink > 1 and status.st_ino in first_names:
        member.type, member.linkname = tarfile.LNKTYPE, first_names[status.st_ino]
    else:
        with files.open_file(found.folder, name) as file:
            member.size = os.fstat(file.fileno()).st_size
            archive.addfile(member, _Padded(file))
        if status.st_nlink > 1:
            first_names[status.st_ino] = member.name
        return
    archive.addfile(member)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, root: Path, parent: int, name: str) -> None:
    if member.isdir():
        with files.folder(root, files.split(f"./{member.name}"), create=True):
            pass
    elif member.issym():
        os.symlink(member.linkname, name, dir_fd=parent)
    elif member.islnk():
        *folders, first = files.split(f"./{member.linkname}") or ["."]
        with files.folder(root, folders) as source:
            os.link(first, name, src_dir_fd=source, dst_dir_fd=parent, follow_symlinks=False)
    elif member.isfile() and (content := archive.extractfile(member)):
        with files.create_file(parent, name, member.mode & 0o755 | 0o400) as file:
            shutil.copyfileobj(content, file)
            file.flush()
            with suppress(OverflowError, ValueError):
                os.utime(file.fileno(), (member.mtime, member.mtime))


class _Padded(io.RawIOBase):
    """A file that shrinks while it is read must still fill the length that its header has promised."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        return self._file.read(size).ljust(size, b"\0")
