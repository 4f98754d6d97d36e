"""A record for each presence, in a file among the secrets, which backups and other workers see too."""

import shutil
from collections.abc import Generator
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from bide.errors import Conflict
from bide.settings import locked, write_private

T = TypeVar("T")


class Damaged(Conflict):
    """The file holds no record, so nothing is lost by replacing it."""


class Register(Generic[T]):
    """`kind()` is the record of a presence that has no file."""

    def __init__(self, root: Path, kind: type[T], file: str = "{}/register.json") -> None:
        self._root = root
        self._kind = kind
        self._name = file
        self._parsed: dict[str, tuple[bytes, T]] = {}

    def folder(self, presence_id: str) -> Path:
        return self._root / presence_id

    def all(self, presence_id: str) -> T:
        """Every turn calls this, so the file is parsed only when it has changed."""
        file = self._file(presence_id)
        try:
            content = file.read_bytes()
            known = self._parsed.get(presence_id)
            if known is None or known[0] != content:
                known = self._parsed[presence_id] = (content, self._adapter.validate_json(content))
        except FileNotFoundError:
            return self._kind()
        except OSError as error:
            raise Conflict(f"{file} cannot be read: {error.strerror}.", "Check who owns it.") from None
        except ValidationError:
            raise Damaged(f"{file} cannot be read.", "Put it back from a backup, or delete it.") from None
        return known[1]

    def readable(self, presence_id: str) -> T:
        """A damaged file must not end the conversation. `bide doctor` names it."""
        try:
            return self.all(presence_id)
        except Conflict:
            return self._kind()

    @contextmanager
    def changing(self, presence_id: str, *, even_if_damaged: bool = False) -> Generator[T]:
        """Gives a shallow copy, which is saved at the end. Records that have names are kept in order."""
        with locked(self._root):
            try:
                before = self.all(presence_id)
            except Damaged:
                if not even_if_damaged:
                    raise
                before = self._kind()
            yield (record := copy(before))
            if record != before or even_if_damaged:
                if isinstance(record, dict):
                    record = cast(T, dict(sorted(cast(dict[str, Any], record).items())))
                write_private(self._file(presence_id), self._adapter.dump_json(record).decode())

    def delete(self, presence_id: str) -> None:
        self._file(presence_id).unlink(missing_ok=True)
        shutil.rmtree(self.folder(presence_id), ignore_errors=True)
        self._parsed.pop(presence_id, None)

    def _file(self, presence_id: str) -> Path:
        return self._root / self._name.format(presence_id)

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self._kind)
