"""`bide keys`."""

from typing import Annotated, get_args

from bide import shapes
from bide.cli.questions import confirm
from bide.cli.run import Run, Yes, argument, group, option, the_one
from bide.cli.terminal import Cell, local_time, remark

Id = Annotated[str, argument("ID", "As `bide keys ls` shows it.")]


def ls(run: Run) -> None:
    """List the keys, without their secrets."""
    keys = run.client.keys()
    if page := run.page(keys, empty="No keys. Make one with `bide keys create --scope talk`."):
        page.rows(map(_row, keys))


commands = group("Keys that let other programs use the HTTP API.", alone=ls)


@commands.command(context_settings={"allow_extra_args": True})
def create(
    run: Run,
    scope: Annotated[list[str], option("S...", f"One or more of {', '.join(get_args(shapes.Scope))}.")],
    name: Annotated[str | None, option("TEXT", "What the key is for.")] = None,
    expires_in_days: Annotated[float | None, option("N", "Without it, never.")] = None,
) -> None:
    """Make a key, and print its secret this once."""
    scopes = [one for given in (*scope, *run.args) for one in given.replace(",", " ").split()]
    _reveal(run, run.client.create_key(scopes, name=name, expires_in_days=expires_in_days), "")


@commands.command()
def rotate(run: Run, id: Id) -> None:
    """Give a key a new secret. The old one lasts a little longer."""
    _reveal(run, run.client.rotate_key(id), " The old secret works for a short while yet.")


@commands.command()
def revoke(run: Run, id: Id, yes: Yes = False) -> None:
    """End a key at once."""
    keys = run.client.keys()
    the_one([key for key in keys if key["id"] == id], "key", id, "keys")
    warning = f"Whatever uses the key {id} is locked out at once, and the intents that it set up are paused."
    confirm(warning, "Revoke it?", yes=yes)
    active = {intent["id"] for intent in run.client.intents.all() if intent["status"] == "active"}
    run.client.revoke_key(id)
    paused = [i["name"] for i in run.client.intents.all() if i["id"] in active and i["status"] == "paused"]
    told = f" Paused until `bide intents resume`: {', '.join(paused)}." if paused else ""
    run.show({"revoked": id, "paused": paused}, f"Revoked {id}.{told}")


def _reveal(run: Run, key: shapes.NewKey, more: str) -> None:
    if run.page(key):
        remark(f"Key {key['id']} ({', '.join(key['scopes'])}). Its secret is shown only now.{more}", "")
        # Unwrapped and alone on standard output, for copying and for `$(bide keys create ...)`.
        print(key["secret"])


def _row(key: shapes.KeyInfo) -> list[Cell]:
    expiry = f", expires {local_time(key['expires_at'])}" if key["expires_at"] else ""
    dates = f"made {local_time(key['created_at'], '%Y-%m-%d')}{expiry}"
    return [(key["id"], "cyan"), (key["name"] or "", "bold"), ", ".join(key["scopes"]), (dates, "dim")]
