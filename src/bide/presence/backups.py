"""Everything that a daemon keeps, as one sealed file, and back into a daemon that keeps nothing yet.

Under the seal is a zip of `store.db` (SQLite, whichever database it came from), `secrets/` and a tar for
each space.
"""

import shutil
import tempfile
import zipfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from bide import migrations, sealing
from bide.database import Database
from bide.errors import Conflict, InvalidRequest, StorageFailed
from bide.loop.profiles import Profiles
from bide.migrations.copying import copy_rows, holds_rows
from bide.presence.runtime import Runtime
from bide.settings import write_private
from bide.shapes.backups import Restored
from bide.wallet.backups import after_restore, mark_backed_up, wallet_keys

STORE = "store.db"
_SQLITE = b"SQLite format 3\0"


def back_up(runtime: Runtime, passphrase: str) -> Iterator[bytes]:
    """All is gathered before this returns, so that any failure comes before the first byte."""
    sealing.check_passphrase(passphrase)
    parts = runtime.parts
    with _workshop(runtime) as folder, ExitStack() as unless_packed:
        plain = unless_packed.enter_context(tempfile.TemporaryFile(dir=folder))
        migrations.snapshot(parts.database, folder / STORE)
        with closing(Database(folder / STORE)) as copy:
            ids = [profile.id for profile in Profiles(copy).all()]
            covered = wallet_keys(copy)
        with zipfile.ZipFile(plain, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(folder / STORE, STORE)
            # A secret is written before the row that needs it, so reading them second misses none.
            for file in _secrets(parts.home.secrets):
                archive.write(file, f"secrets/{file.relative_to(parts.home.secrets).as_posix()}")
            for id in ids:
                if (parts.home.spaces / id).exists():
                    with archive.open(f"spaces/{id}.tar", "w", force_zip64=True) as stream:
                        runtime.spaces.archive(id, stream)
        unless_packed.pop_all()

    def sealed() -> Iterator[bytes]:
        with plain:
            plain.seek(0)
            yield from sealing.seal(plain, passphrase)
        mark_backed_up(parts.database, covered)

    return sealed()


def _check_empty(runtime: Runtime) -> None:
    with runtime.parts.database.read() as connection:
        if holds_rows(connection):
            raise Conflict(
                "There is data here already, and a restore never replaces any.",
                "Nothing was changed. Restore into a new BIDE_HOME or an empty database.",
            )


def restore(runtime: Runtime, file: IO[bytes], passphrase: str) -> Restored:
    """Also takes the bare SQLite file that an upgrade leaves as its copy."""
    parts = runtime.parts
    _check_empty(runtime)
    with _workshop(runtime) as folder, ExitStack() as stack:
        archive = _open(file, passphrase, folder, stack)
        source = stack.enter_context(closing(Database(folder / STORE)))
        with source.read() as connection:
            if migrations.revision(connection) is None:
                raise InvalidRequest("This database is not one of bide's.", "Give what `bide backup` wrote.")
        migrations.upgrade(source, keep_copy=False)
        profiles = Profiles(source).all()
        with source.read() as rows, parts.database.write() as connection, ExitStack() as unless_whole:
            if not parts.database.is_sqlite:
                connection.execute(sa.text("LOCK TABLE bide_presences IN EXCLUSIVE MODE"))
            _check_empty(runtime)
            copy_rows(rows, connection)
            frozen = after_restore(parts.database, parts.clock())
            if archive:
                _unpack(runtime, archive, {profile.id for profile in profiles}, unless_whole)
            unless_whole.pop_all()
    return {"presences": [profile.name for profile in profiles], "frozen_wallets": frozen}


def _open(file: IO[bytes], passphrase: str, folder: Path, stack: ExitStack) -> zipfile.ZipFile | None:
    """Leaves the store in the folder."""
    bare = file.read(len(_SQLITE)) == _SQLITE
    file.seek(0)
    with (folder / STORE).open("wb") as store:
        if bare:
            shutil.copyfileobj(file, store)
            return None
        plain = stack.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        plain.writelines(sealing.unseal(file, passphrase))
        archive = stack.enter_context(zipfile.ZipFile(plain))
        with archive.open(STORE) as packed:
            shutil.copyfileobj(packed, store)
    return archive


def _unpack(runtime: Runtime, archive: zipfile.ZipFile, ids: set[str], undoing: ExitStack) -> None:
    for name in archive.namelist():
        kind, *rest = name.split("/")
        if kind == "secrets" and len(rest) > 1 and not {"", ".", ".."} & {*rest}:
            file = runtime.parts.home.secrets.joinpath(*rest)
            if not file.exists():
                undoing.callback(file.unlink, missing_ok=True)
            write_private(file, archive.read(name).decode())
        elif kind == "spaces" and (id := Path(name).stem) in ids:
            undoing.callback(runtime.spaces.deleted, id)
            with archive.open(name) as stream:
                runtime.spaces.restore(id, stream)


def _secrets(folder: Path) -> list[Path]:
    """The presences'. Those at the top, such as the operator's key, are this installation's own."""
    return [file for file in sorted(folder.glob("*/**/*")) if file.is_file() and file.name[0] != "."]


@contextmanager
def _workshop(runtime: Runtime) -> Generator[Path]:
    uploads = runtime.parts.home.uploads
    try:
        uploads.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=uploads) as folder:
            yield Path(folder)
    except OSError as error:
        raise StorageFailed(
            f"The daemon cannot hold the backup in {uploads}: {error.strerror}.",
            "Nothing was changed. Free some space.",
        ) from error
