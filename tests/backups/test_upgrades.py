"""Stores that were written in an earlier format, or a later one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from eth_account import Account

from bide import migrations
from bide.database import Database, metadata
from bide.errors import Conflict, StorageFailed
from bide.intents.store import intents
from bide.memory import Memory
from bide.memory.store import formats
from bide.memory.store.upgrading import copy_rows
from bide.migrations import VERSION_TABLE
from bide.presence.profiles import Profiles
from bide.settings import Home, write_private
from bide.wallet.requests import parse
from bide.wallet.tables import payments
from support.daemon import DaemonThread
from support.wallet import USDC

STORES = Path(__file__).parent / "stores"


def differences_from_the_code(connection):
    from alembic.autogenerate import compare_metadata
    from alembic.migration import MigrationContext

    import bide.server.daemon  # noqa: F401

    options = {"version_table": VERSION_TABLE, "include_name": lambda name, *_: name != formats.VERSION_TABLE}
    context = MigrationContext.configure(connection, opts=options)
    return compare_metadata(context, metadata)


def test_an_upgrade_leaves_a_copy_that_can_be_restored(database_url, home, tmp_path, clock):
    with closing(Database(database_url)) as database:
        with database.write() as connection:
            formats.migrate(connection, "0001")
            migrations._migrate(connection, "0007")
            connection.execute(
                sa.text(
                    "INSERT INTO bide_presences VALUES ('a1', 'Ada', 'ada', '{}', :routes, 0, 0, 0)"
                ).bindparams(sa.bindparam("routes", {"chat": {"model": "local"}}, sa.JSON))
            )
        migrations.upgrade(database)
        migrations.upgrade(database)

    (copy,) = tmp_path.rglob("*.before-*")
    with closing(Database(copy)) as database, database.read() as connection:
        assert migrations.revision(connection) == "0007"
    with DaemonThread(tmp_path / "new", clock) as daemon:
        assert daemon.client().backups.restore([copy.read_bytes()], "")["presences"] == ["Ada"]


@pytest.mark.parametrize("dump", sorted(STORES.glob("????.sql")), ids=lambda dump: dump.stem)
def test_a_store_of_each_released_format_is_still_read(dump, database_url, tmp_path, clock):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(dump.read_text("utf-8"))
    with closing(Database(tmp_path / "old.db")) as old, closing(Database(database_url)) as database:
        migrations.upgrade(old)
        migrations.upgrade(database)
        with old.read() as source, database.write() as target:
            copy_rows(source, target)
        with old.read() as connection:
            assert differences_from_the_code(connection) == []
            rows = {name: connection.execute(table.select()).all() for name, table in metadata.tables.items()}

        (profile,) = Profiles(database).all()
        with closing(Memory(database, clock=clock)) as memory:
            assert "berth 42" in memory.scope(profile.id).recall("Where is my boat?").text
    assert (profile.name, profile.route("chat").model) == ("Ada", "scripted")
    assert ["stretch" in str(intent) for intent in rows["bide_intents"]] == [True]
    assert sorted(payment.status for payment in rows[payments.name]) == ["done", "held"]


def test_the_first_migration_makes_the_tables_of_the_first_release(tmp_path):
    def definitions(connection):
        query = """SELECT name, sql FROM sqlite_master
            WHERE sql NOT NULL AND tbl_name LIKE 'bide_%' AND tbl_name NOT LIKE 'bide_memory_%'"""
        return {
            name: {line.strip(", \t") for line in sql.splitlines()} for name, sql in connection.execute(query)
        }

    with closing(Database(tmp_path / "new.db")) as database, database.write() as connection:
        migrations._migrate(connection, "0007")
    with closing(sqlite3.connect(tmp_path / "new.db")) as new, closing(sqlite3.connect(":memory:")) as old:
        old.executescript((STORES / "0007.sql").read_text("utf-8"))
        assert definitions(new) == definitions(old)


def test_what_stored_intents_spend_is_put_into_the_exact_forms(tmp_path):
    exact = {
        "Could you pay my safe $ 5 for rent, please?": "send $5 to my safe for rent",
        "convert 10 USDC into eth (slippage of 0.3 %)": "swap 10 USDC to eth, max 0.3% slippage",
        "buy ETH with 20 USDC": "swap 20 USDC to ETH",
        "send 5 USDC to my safe": "send 5 USDC to my safe",
    }
    for number, (stored, expected) in enumerate(exact.items()):
        with closing(sqlite3.connect(file := tmp_path / f"{number}.db")) as old:
            dump = (STORES / "0007.sql").read_text("utf-8")
            old.executescript(dump.replace('"notify": "Stretch."', f'"spend": "{stored}"'))
        with closing(Database(file)) as database:
            migrations.upgrade(database, keep_copy=False)
            with database.read() as connection:
                plan = connection.scalar(sa.select(intents.c.plan))
        assert plan == {"name": "stretch", "schedule": "daily 08:00", "spend": expected}
        assert parse(expected)


def test_a_hold_that_the_first_release_left_open_can_still_be_answered(home, clock):
    place = Home(home)
    place.create()
    with closing(sqlite3.connect(place.database)) as old:
        old.executescript((STORES / "0007.sql").read_text("utf-8"))
    with DaemonThread(home, clock) as daemon:
        ada = daemon.client()
        [hold] = ada.holds.list()
        [raised] = (
            event.data for event in ada.events(after=0, follow=False) if event.type == "needs_confirm"
        )
        assert (hold["amount"], raised["confirm_id"], raised["status"]) == ("60 USDC", hold["id"], "held")
        assert ada.wallet.holds() == [hold]
        assert ada.wallet.confirm(hold["id"], approve=False)["status"] == "denied"
        assert ada.holds.list() == []


def test_a_yes_to_a_hold_that_the_first_release_left_open_pays_once(home, clock, devnet):
    """The sample has no passphrase for its key, so a key that is stored the same way takes its place."""
    place, account, dump = Home(home), Account.create(), (STORES / "0007.sql").read_text("utf-8")
    place.create()
    with closing(sqlite3.connect(":memory:")) as sample:
        sample.executescript(dump)
        presence, address = sample.execute("SELECT presence_id, address FROM bide_wallets").fetchone()
    with closing(sqlite3.connect(place.database)) as old, old:
        old.executescript(dump.replace(address, account.address))
        keystore = Account.encrypt(account.key, "secret", kdf="pbkdf2", iterations=256)
        old.execute("UPDATE bide_wallet_keys SET keystore = ?", [json.dumps(keystore)])
        old.execute("UPDATE bide_wallets SET rpc_url = ?", [devnet.url])
    write_private(place.secrets / "wallets" / presence / account.address, "secret")
    devnet.fund(account.address, "1 ETH", "100 USDC")
    devnet.rpc("anvil_setNonce", account.address, "0x1")

    with DaemonThread(home, clock) as daemon:
        ada = daemon.client()
        [hold] = ada.wallet.holds()
        assert ada.wallet.confirm(hold["id"], approve=True)["status"] == "done"
        with pytest.raises(Conflict):
            ada.wallet.confirm(hold["id"], approve=True)
        assert ada.wallet.status()["spending"]["spent"] == "75 USDC"
    assert [devnet.balance(each, "USDC") for each in (hold["to"], account.address)] == [60 * USDC, 40 * USDC]


@pytest.mark.parametrize(("format", "fix"), [("9999", "Upgrade bide"), ("0012", "no release of bide")])
def test_a_store_of_an_unknown_format_is_refused(database_url, format, fix):
    with closing(Database(database_url)) as database:
        migrations.upgrade(database)
        with database.write() as connection:
            connection.execute(sa.text(f"UPDATE {VERSION_TABLE} SET version_num = '{format}'"))

        with pytest.raises(StorageFailed, match=fix):
            migrations.upgrade(database)


def test_the_migrations_make_the_tables_that_the_code_expects(database_url):
    with closing(Database(database_url)) as database:
        migrations.upgrade(database)
        with database.read() as connection:
            assert differences_from_the_code(connection) == []
