"""A space as a tar stream, and back. Links are kept as links, and never followed in either direction."""

import io
import os
import shutil
import stat
import tarfile
from contextlib import suppress
from pathlib import Path
from typing import IO, BinaryIO

from bide.errors import InvalidRequest, TooLarge
from bide.space import files
from bide.space.limits import DEEPEST, MB, MOST_FILES


def pack(root: Path, stream: IO[bytes]) -> None:
    """Folders, files and links. Pipes, sockets and what lies too deep are left out."""
    first_names: dict[int, str] = {}
    with tarfile.open(fileobj=stream, mode="w|") as archive, files.folder(root) as top:
        for found in files.walk(top):
            if len(found.path) <= DEEPEST:
                with files.unless_moved():
                    _add(archive, found, first_names)


def unpack(stream: IO[bytes], root: Path, most_bytes: int) -> None:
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
