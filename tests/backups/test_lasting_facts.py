"""Owners of the first release get back the lasting facts that it let fade.

The release wrote stores/0007-faded.sql on a moved clock, and exported Ada's memory as 0007-faded.json. Ada
has default settings. Three weeks ago she said what is in `FADED`, "I live in Lisbon" and "I moved to Porto",
three passing things, and had a dentist's introduction translated. Bo has the strict rule. Each has just
mentioned a car and a walk.
"""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from bide import migrations
from bide.database import Database
from bide.memory import Memory
from bide.memory.store import formats
from bide.memory.store.scope import SCOPES_WITH_WORK
from bide.memory.store.upgrading import copy_rows
from support.daemon import DaemonThread, eventually

STORE = Path(__file__).parent / "stores" / "0007-faded.sql"
EXPORT = STORE.with_suffix(".json")
FADED = {"My sister is called Ingrid.", "My blood type is O negative.", "I owe Tomas 400 euros."}
LASTING = {"Be honest.", "I moved to Porto.", "My car is a green Volvo.", *FADED}


def live(memory):
    return {note.content for note in memory.notes()}


def test_an_upgrade_gives_back_exactly_the_lasting_facts_unasked(
    database_url, home, clock, tmp_path, monkeypatch
):
    monkeypatch.setenv("BIDE_DATABASE_URL", database_url)
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(STORE.read_text("utf-8"))
    with (
        closing(Database(tmp_path / "old.db")) as old,
        closing(Database(database_url)) as database,
        old.read() as source,
        database.write() as target,
    ):
        formats.migrate(target, "0001")
        migrations._migrate(target, "0007")
        target.exec_driver_sql(f"DROP TABLE {formats.VERSION_TABLE}")
        copy_rows(source, target)

    # By now the bin is due to be emptied, too.
    clock.advance(days=200)
    with DaemonThread(home, clock) as daemon:
        ada, bo = (daemon.runtime.presence(p.id).memory for p in daemon.runtime.profiles.all())
        eventually(lambda: not daemon.due(SCOPES_WITH_WORK))
        assert live(ada) == LASTING

        clock.advance(days=2)
        daemon.runtime.tend()
        assert live(ada) == LASTING
        assert "400 euros" in daemon.client("Ada").recall("What do I owe Tomas?")["text"]
        assert (live(bo), bo.settings.keep_lasting) == ({"Be honest."}, False)


def test_an_export_of_the_release_arrives_whole_and_gets_them_back_too(clock, database_url):
    rows = json.loads(EXPORT.read_text("utf-8"))
    clock.advance(days=23)
    with Memory(database_url, clock=clock) as memory:
        assert memory.import_from(EXPORT).skipped == {}
        memory.export_to(again := io.StringIO())
        arrived = json.loads(again.getvalue())
        for kind, field in (("notes", "content"), ("turns", "text")):
            assert {(r["id"], r[field]) for r in rows[kind]} <= {(r["id"], r[field]) for r in arrived[kind]}

        clock.advance(days=30)
        memory.settle()
        assert live(memory) == LASTING


def test_an_export_of_the_release_with_the_strict_rule_stays_strict(clock, tmp_path):
    export = json.loads(EXPORT.read_text("utf-8"))
    export["settings"]["bin_days"] = 0
    export["settings"]["policy"]["preserve_memory_types"] = []
    (file := tmp_path / "strict.json").write_text(json.dumps(export))
    clock.advance(days=60)
    with Memory(clock=clock) as memory:
        memory.import_from(file)
        memory.settle()
        assert live(memory) == {"Be honest.", "I moved to Porto."}


def test_links_and_what_lasts_survive_export_and_import(clock, tmp_path, database_url):
    def shown(memory):
        return [(note.id, note.tier, note.lasting, [*note.follows]) for note in memory.notes()]

    with Memory(clock=clock) as memory, Memory(database_url, clock=clock) as copy:
        # In another language a change is linked, and replaces nothing.
        for text in ("Ich wohne in Hamburg.", "Ich wohne jetzt in Bremen.", "I am really tired today."):
            memory.observe(text)
            memory.settle()
        memory.export_to(tmp_path / "memory.json")
        copy.import_from(tmp_path / "memory.json")
        copy.settle()

        assert shown(copy) == shown(memory)
        assert {note.lasting for note in copy.notes()} == {True, False}
        assert any(note.follows for note in copy.notes())
