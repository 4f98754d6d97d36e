"""A space's files, handled from outside while code inside may be moving them.

Every name is opened relative to a folder that is already open, and never through a link.
"""

import errno
import os
import secrets
import stat
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from bide.errors import BideError, InvalidRequest, NotFound, StorageFailed, TooLarge

MOST_FILES = 200_000
DEEPEST = 100
"""Folders within folders."""
HOME = "/home/space"
"""Where the space is, seen from inside."""
UNPRIVILEGED = 65533
"""The user and group of a space when the daemon is root. Unlike `nobody`, no other service has it."""

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_MOVED = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENXIO)


@dataclass(frozen=True)
class Found:
    folder: int
    """Open until the walk goes on."""
    path: tuple[str, ...]
    status: os.stat_result


@dataclass(frozen=True)
class Usage:
    size: int = 0
    files: int = 0


def split(path: str) -> list[str]:
    """A path in the space, which may start with `~` or with the home's name inside."""
    inner = next((path[len(top) :] + "/" for top in (HOME, "~") if f"{path}/".startswith(f"{top}/")), None)
    names = [name for name in (inner or path).split("/") if name not in ("", ".")]
    if ".." in names or "\0" in path or (inner is None and path.startswith("/") and names):
        raise InvalidRequest("That path leads out of the space.", "Give one like notes/plan.txt.", value=path)
    if len(names) > DEEPEST:
        raise TooLarge(f"That path is more than {DEEPEST} folders deep.", "Use a shorter one.")
    return names


def give_to_space(descriptor: int) -> None:
    if os.geteuid() == 0:
        # Where root cannot give files away, the sandbox cannot start either, and says so.
        with suppress(OSError):
            os.fchown(descriptor, UNPRIVILEGED, UNPRIVILEGED)


@contextmanager
def folder(root: Path, names: Sequence[str] = (), *, create: bool = False) -> Generator[int]:
    current = _enter(None, str(root))
    try:
        for name in names:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, 0o700, dir_fd=current)
            current, outer = _enter(current, name), current
            os.close(outer)
            if create:
                give_to_space(current)
        yield current
    finally:
        os.close(current)


def open_file(parent: int, name: str) -> BinaryIO:
    """A plain file, for reading. A pipe is not waited for."""
    descriptor = _open(parent, name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, stat.S_IRUSR)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.ENXIO, "not a plain file")
    return os.fdopen(descriptor, "rb")


def create_file(parent: int, name: str, mode: int = 0o600) -> BinaryIO:
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=parent)
    give_to_space(descriptor)
    return os.fdopen(descriptor, "wb")


def children(parent: int) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(parent) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                yield entry.name, entry.stat(follow_symlinks=False)


def walk(parent: int, path: tuple[str, ...] = ()) -> Iterator[Found]:
    """Each folder before what it holds. It lists one level more than `DEEPEST`, and goes no further."""
    for name, status in children(parent):
        yield Found(parent, (*path, name), status)
        if stat.S_ISDIR(status.st_mode) and len(path) < DEEPEST:
            with unless_moved():
                inner = _enter(parent, name)
                try:
                    yield from walk(inner, (*path, name))
                finally:
                    os.close(inner)


def footprint(status: os.stat_result) -> int:
    """A file with holes counts at its full length, which is what a backup of it takes."""
    return max(status.st_size, status.st_blocks * 512)


def usage(root: Path) -> Usage:
    """Counting stops past `MOST_FILES`, and a space that is nested too deep counts as past it."""
    size = files = 0
    linked: set[int] = set()
    with suppress(FileNotFoundError), folder(root) as top:
        for found in walk(top):
            files += 1
            if files > MOST_FILES or len(found.path) > DEEPEST:
                return Usage(size, MOST_FILES + 1)
            if found.status.st_ino not in linked:
                size += footprint(found.status)
            if found.status.st_nlink > 1:
                linked.add(found.status.st_ino)
    return Usage(size, files)


def remove(root: Path) -> None:
    """Deletes a tree of any depth, by moving the folders that it meets up to the top."""
    with suppress(FileNotFoundError):
        with folder(root) as top:
            while names := os.listdir(top):  # noqa: PTH208
                for name in names:
                    with unless_moved(errno.ENOTEMPTY, errno.EISDIR):
                        _remove_one_level(top, name)
        root.rmdir()


@contextmanager
def unless_moved(*also: int) -> Generator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (*_MOVED, *also):
            raise


@contextmanager
def explained(path: str = "") -> Generator[None]:
    try:
        yield
    except UnicodeError:
        raise InvalidRequest("That path is not valid Unicode.", "Copy it from `bide space ls`.") from None
    except OSError as error:
        raise _explanation(error, path) from error


def _explanation(error: OSError, path: str) -> BideError:
    if path and error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
        return NotFound(f"The space has nothing at {path!r}.", "`bide space ls` lists it.", value=path)
    if path and error.errno in (errno.ENXIO, errno.EISDIR):
        return InvalidRequest(f"{path!r} is not a plain file.", "`bide space ls` lists a folder.", value=path)
    if path and error.errno in (errno.ELOOP, errno.ENOTDIR):
        return InvalidRequest(
            f"{path!r} has a link in it, or a file where a folder should be.",
            "Links are followed only inside the space, by `bide space run`.",
            value=path,
        )
    return StorageFailed(
        f"The space's folder cannot be used: {error.strerror or error}.",
        "Free some space, or check its permissions.",
    )


def _remove_one_level(top: int, name: str) -> None:
    if not stat.S_ISDIR(os.lstat(name, dir_fd=top).st_mode):
        os.unlink(name, dir_fd=top)
        return
    inner = _enter(top, name)
    try:
        os.fchmod(inner, 0o700)
        for child, status in children(inner):
            if stat.S_ISDIR(status.st_mode):
                if not status.st_mode & stat.S_IWUSR:
                    _unlock(inner, child, stat.S_IRWXU)
                os.rename(child, secrets.token_hex(8), src_dir_fd=inner, dst_dir_fd=top)
            else:
                os.unlink(child, dir_fd=inner)
    finally:
        os.close(inner)
    os.rmdir(name, dir_fd=top)


def _enter(parent: int | None, name: str) -> int:
    descriptor = _open(parent, name, _FOLDER, stat.S_IRWXU)
    if not (mode := os.fstat(descriptor).st_mode) & stat.S_IXUSR:
        os.fchmod(descriptor, stat.S_IMODE(mode) | stat.S_IXUSR)
    return descriptor


def _open(parent: int | None, name: str, flags: int, needed: int) -> int:
    try:
        return os.open(name, flags, dir_fd=parent)
    except PermissionError:
        # Otherwise `chmod 0` would hide a folder from the disk limit, from backups and from a reset.
        _unlock(parent, name, needed)
        return os.open(name, flags, dir_fd=parent)


def _unlock(parent: int | None, name: str, needed: int) -> None:
    if not hasattr(os, "O_PATH"):
        return
    handle = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=parent)
    try:
        if not stat.S_ISLNK(mode := os.fstat(handle).st_mode):
            Path(f"/proc/self/fd/{handle}").chmod(stat.S_IMODE(mode) | needed)
    finally:
        os.close(handle)
