"""Writes a small store of the present format to stores/, for later migrations to be tested on.

Run as `PYTHONPATH=tests python tests/backups/sample.py`. The wallet's passphrase is not in it.
"""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from bide import migrations
from support.clock import ManualClock
from support.daemon import DaemonThread, eventually
from support.devnet import started
from support.scripted import Call, Reply, ScriptedRoute
from support.wallet import Funded


def furnish(daemon, model, devnet):
    ada = Funded(daemon.raise_presence(model), devnet, devnet.url)
    model.script("Noted.", Reply(calls=[Call("recall", {"query": "boat"})]))
    for text in ("Remember: my boat is in berth 42.", "I live in Lisbon.", "I live in Porto now."):
        ada.say(text)
    ada.intents.add(name="stretch", schedule="daily 08:00", notify="Stretch.")
    for amount in (15, 60):
        ada.wallet.do(f"send {amount} USDC to my safe")
    eventually(lambda: not ada.me()["memory"]["backlog"])


def main():
    os.environ.pop("BIDE_DATABASE_URL", None)
    os.environ.pop("BIDE_SHARED", None)
    with tempfile.TemporaryDirectory() as folder, started() as devnet, ScriptedRoute() as model:
        copy = Path(folder, "copy.db")
        with DaemonThread(Path(folder, "home"), ManualClock()) as daemon:
            furnish(daemon, model, devnet)
            migrations.snapshot(daemon.runtime.database, copy)
        with closing(sqlite3.connect(copy)) as store:
            (revision,) = store.execute(f"SELECT * FROM {migrations.VERSION_TABLE}").fetchone()
            dump = Path(__file__).parent / "stores" / f"{revision}.sql"
            dump.write_text("\n".join([*store.iterdump(), ""]), "utf-8")


if __name__ == "__main__":
    main()
