"""Everything that a daemon keeps, as one sealed file, and back into a daemon that keeps nothing yet.

Under the seal is a zip of `store.db` (SQLite, whichever database it came from), `secrets/` and a tar for
each space.
"""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from bide import migrations, sealing
from bide.channels.store import ChannelStore
from bide.database import Database
from bide.errors import Conflict, InvalidRequest, StorageFailed
from bide.memory.store.scope import renew_epochs
from bide.memory.store.upgrading import copy_rows, holds_rows
from bide.presence.profiles import Profiles
from bide.runtime.runtime import Runtime
from bide.settings import write_private
from bide.shapes import Restored
from bide.wallet.lifecycle import after_restore, mark_backed_up, prove_keys, wallet_keys

STORE = "store.db"
_SQLITE = b"SQLite format 3\0"


def back_up(runtime: Runtime, passphrase: str, *, without_lost_keys: bool = False) -> Iterator[bytes]:
    """All is gathered before this returns, so that any failure comes before the first byte."""
    sealing.check_passphrase(passphrase)
    with _workshop(runtime) as folder, ExitStack() as unless_packed:
        plain = unless_packed.enter_context(tempfile.TemporaryFile(dir=folder))
        # A secret is written before the row that needs it and deleted after, so it is in one of the readings.
        secrets = _secrets(runtime.home.secrets)
        migrations.snapshot(runtime.database, folder / STORE)
        secrets |= _secrets(runtime.home.secrets)
        with closing(Database(folder / STORE)) as copy:
            ids = [profile.id for profile in Profiles(copy).all()]
            lost = prove_keys(copy, runtime.home.secrets, secrets)
            covered = [*{*wallet_keys(copy)} - {key["address"] for key in lost}]
        if lost and not without_lost_keys:
            raise Conflict(
                " ".join(["No backup was made.", *(key["detail"] for key in lost)]),
                f"{lost[0]['fix']} If the key is gone for good, --without-lost-keys saves the rest.",
            )
        with zipfile.ZipFile(plain, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(folder / STORE, STORE)
            for name, content in secrets.items():
                archive.writestr(f"secrets/{name}", content)
            for id in ids:
                if (runtime.home.spaces / id).exists():
                    with archive.open(f"spaces/{id}.tar", "w", force_zip64=True) as stream:
                        runtime.spaces.archive(id, stream)
        unless_packed.pop_all()

    def sealed() -> Iterator[bytes]:
        with plain:
            plain.seek(0)
            yield from sealing.seal(plain, passphrase)
        mark_backed_up(runtime.database, covered)

    return sealed()


def _check_empty(runtime: Runtime) -> None:
    with runtime.database.read() as connection:
        if holds_rows(connection):
            raise Conflict(
                "There is data here already, and a restore never replaces any.",
                "Nothing was changed. Restore into a new BIDE_HOME or an empty database.",
            )


def restore(runtime: Runtime, file: IO[bytes], passphrase: str) -> Restored:
    """Also takes the bare SQLite file that an upgrade leaves as its copy."""
    _check_empty(runtime)
    with _workshop(runtime) as folder, ExitStack() as stack:
        archive = _open(file, passphrase, folder, stack)
        source = stack.enter_context(closing(Database(folder / STORE)))
        _check_sound(source)
        migrations.upgrade(source, keep_copy=False)
        profiles = Profiles(source).all()
        with (
            _undone_unless_stored(runtime) as undoing,
            source.read() as rows,
            runtime.database.write() as target,
        ):
            if not runtime.database.is_sqlite:
                target.execute(sa.text("LOCK TABLE bide_presences IN EXCLUSIVE MODE"))
            _check_empty(runtime)
            copy_rows(rows, target)
            renew_epochs(runtime.database)
            frozen = after_restore(runtime.database, runtime.clock())
            ChannelStore(runtime.database).after_restore()
            if archive:
                _unpack(runtime, archive, {profile.id for profile in profiles}, undoing)
        lost = prove_keys(source, runtime.home.secrets)
    return {"presences": [profile.name for profile in profiles], "frozen_wallets": frozen, "lost_keys": lost}


def _check_sound(source: Database) -> None:
    """A bare copy has no seal to vouch for it."""
    with suppress(StorageFailed), source.read() as connection:
        if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok":
            if migrations.revision(connection) is None:
                raise InvalidRequest("This database is not one of bide's.", "Give what `bide backup` wrote.")
            return
    raise sealing.damaged()


@contextmanager
def _undone_unless_stored(runtime: Runtime) -> Generator[ExitStack]:
    """A commit whose answer was lost may have happened, and its wallets would need their secrets."""
    undoing = ExitStack()
    try:
        yield undoing
    except BaseException:
        with suppress(StorageFailed, Conflict):
            _check_empty(runtime)
            undoing.close()
        raise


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
        try:
            archive = stack.enter_context(zipfile.ZipFile(plain))
            with archive.open(STORE) as packed:
                shutil.copyfileobj(packed, store)
        except (zipfile.BadZipFile, KeyError):
            raise sealing.damaged() from None
    return archive


def _unpack(runtime: Runtime, archive: zipfile.ZipFile, ids: set[str], undoing: ExitStack) -> None:
    """What is there stays: in a home that moves to another database, it is newer than the backup's."""
    home = runtime.home
    for name in archive.namelist():
        kind, *rest = name.split("/")
        if kind == "secrets" and len(rest) > 1 and not {"", ".", ".."} & {*rest}:
            if not (file := home.secrets.joinpath(*rest)).exists():
                undoing.callback(file.unlink, missing_ok=True)
                write_private(file, archive.read(name).decode(errors="replace"))
        elif kind == "spaces" and (id := Path(name).stem) in ids and not (home.spaces / id).exists():
            undoing.callback(runtime.spaces.deleted, id)
            with archive.open(name) as stream:
                runtime.spaces.restore(id, stream)


def _secrets(folder: Path) -> dict[str, bytes]:
    """The presences'. Those at the top, such as the operator's key, are this installation's own."""
    found: dict[str, bytes] = {}
    for place, _, names in os.walk(folder, onerror=_unreadable):
        for name in names:
            parts = Path(place, name).relative_to(folder).parts
            if len(parts) > 1 and not any(part.startswith(".") for part in parts):
                try:
                    found["/".join(parts)] = Path(place, name).read_bytes()
                except OSError as error:
                    _unreadable(error)
    return found


def _unreadable(error: OSError) -> None:
    """Passes over a secret that was deleted meanwhile, and no other."""
    if not isinstance(error, FileNotFoundError):
        raise Conflict(
            f"No backup was made, since {error.filename} cannot be read: {error.strerror}.",
            "Let the daemon's user read it.",
        )


@contextmanager
def _workshop(runtime: Runtime) -> Generator[Path]:
    uploads = runtime.home.uploads
    try:
        uploads.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=uploads) as folder:
            yield Path(folder)
    except OSError as error:
        raise StorageFailed(
            f"The daemon cannot hold the backup in {uploads}: {error.strerror}.",
            "Nothing was changed. Free some space.",
        ) from error
