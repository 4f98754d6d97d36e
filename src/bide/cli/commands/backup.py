"""`bide backup` and `restore`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from rich.filesize import decimal

from bide.cli.files import blocks_of, fail_on_lost, may_replace, save
from bide.cli.questions import ask_passphrase
from bide.cli.run import Run, Yes, argument, flag
from bide.cli.terminal import Meter, counted
from bide.errors import Conflict, InvalidRequest

File = Annotated[Path, argument("FILE", "The backup.")]


def backup(
    run: Run,
    file: File,
    without_lost_keys: Annotated[
        bool, flag("Go on although a wallet's key does not open.", "--without-lost-keys")
    ] = False,
    yes: Yes = False,
) -> None:
    """Write everything to one encrypted file, while the daemon runs.

    It asks for a passphrase, which is all that another machine needs. Without a terminal it takes
    BIDE_PASSPHRASE, or a line of standard input.
    """
    replace = may_replace(file, run.connection.home.path, yes=yes)
    passphrase = ask_passphrase(new=True)
    client = run.client
    with Meter() as meter:
        meter.update("Backing up")
        size = save(
            file, client.backups.create(passphrase, without_lost_keys=without_lost_keys), replace=replace
        )
    words = f"Wrote {file} ({decimal(size)}). Keep it on another machine: only the passphrase opens it."
    run.show({"path": str(file), "bytes": size}, words)


def restore(run: Run, file: File) -> None:
    """Bring a backup into a new home or an empty database.

    It never replaces data, and wallets come back frozen. The passphrase is taken as for `bide backup`.
    """
    try:
        stream = file.open("rb")
    except OSError as error:
        raise InvalidRequest(f"{file} cannot be read: {error.strerror}.", "Check the path.") from error
    with stream, Meter() as meter:
        client = run.client
        # The daemon refuses too, but only after the passphrase has been typed and the file sent.
        if present := client.presences():
            raise Conflict(
                f"{present[0]['name']} lives here already, and a restore never replaces anything.",
                "Restore into a new BIDE_HOME or an empty database.",
            )
        sealed = stream.peek(4).startswith(b"bide")
        passphrase = ask_passphrase(new=False) if sealed else ""

        def content() -> Iterator[bytes]:
            yield from blocks_of(stream, meter)
            meter.update("Restoring")

        restored = client.backups.restore(content(), passphrase)
    if page := run.page(restored):
        names = restored["presences"]
        page.text(f"Restored {', '.join(names) if 0 < len(names) <= 5 else counted(len(names), 'presence')}.")
        if frozen := restored["frozen_wallets"]:
            page.text(
                f"{counted(frozen, 'wallet')} came back frozen, with holds and spending permissions void. "
                "Once the original is stopped for good, run `bide wallet unfreeze`.",
                "yellow",
            )
    fail_on_lost(restored["lost_keys"])
