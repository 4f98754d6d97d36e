"""Starting, finding and stopping the daemon, and `bide doctor`."""

import json
import os
import select
import signal
import socket
import sqlite3
from contextlib import closing

import psutil

from bide.cli.commands import doctor
from bide.cli.connection import is_locked
from bide.memory import embedder
from bide.routes.local import weights
from bide.settings import Home
from support.commands import Commands
from support.daemon import eventually, files_holding


def findings(result):
    return {check["name"]: check for check in json.loads(result.out)["checks"]}


def test_status_stop_and_doctor_start_nothing(home):
    bide = Commands(home)
    status = bide.run("status", "--json")
    assert status.status == 3
    assert json.loads(status.out) == {"running": False, "url": None, "pid": None, "home": str(home)}
    assert "not running" in bide("stop")
    assert "Not running" in bide("doctor")
    assert not home.exists()


def test_a_background_daemons_whole_life(fresh, home):
    keys = {"OPENAI_API_KEY": "dummy-marker-1", "MY_LLM": "dummy-marker-2", "HF_TOKEN": "dummy-marker-3"}
    racers = [fresh.start("presences", "--json", env=keys) for _ in range(2)]
    # Both pipes reach their end, so the daemon holds neither.
    assert [racer.communicate(timeout=120) for racer in racers] == [(b"[]\n", b"")] * 2
    first = fresh.json("status")
    assert os.getsid(first["pid"]) == first["pid"]
    assert "dummy-marker" not in str(psutil.Process(first["pid"]).environ())
    assert not files_holding(home, "dummy-marker")

    os.kill(first["pid"], signal.SIGKILL)
    eventually(lambda: not is_locked(Home(home)))
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        stale = {"url": f"http://127.0.0.1:{squatter.getsockname()[1]}", "pid": os.getpid()}
        Home(home).address_file.write_text(json.dumps(stale))
        assert fresh.run("status").status == 3
        assert "not running" in fresh("stop")
        assert "Run `bide` to raise one" in fresh.refused("memory", "ls")
        assert not select.select([squatter], [], [], 0)[0]

    second = fresh.json("status")
    Home(home).operator_key_file.unlink()
    assert "bide stop" in fresh.refused("status")
    assert "stopped" in fresh("stop")
    assert not is_locked(Home(home))
    assert not psutil.pid_exists(second["pid"]) or psutil.Process(second["pid"]).status() == "zombie"


def test_a_daemon_that_cannot_start_says_why_and_doctor_agrees(fresh, home):
    home.mkdir(mode=0o700)
    (home / "bide.db").write_bytes(b"not a database" * 100)
    error = fresh.refused("memory", "ls")
    assert "could not start" in error
    assert "damaged" in error
    result = fresh.run("doctor", "--json")
    assert result.status == 1
    assert findings(result)["database"]["status"] == "broken"


def test_a_daemon_elsewhere_is_reached_by_url_and_token(shared, api, home):
    remote = Commands(home, BIDE_URL=shared.url)
    assert "BIDE_TOKEN" in remote.refused("memory", "ls")
    token = {"BIDE_TOKEN": api.create_key(["memory:read"])["secret"]}
    assert remote.json("memory", "ls", env=token) == api.memory()
    assert "memory:write" in remote.refused("memory", "add", "A note.", env=token)
    assert "BIDE_URL" in remote.refused("memory", env={**token, "BIDE_URL": "http://127.0.0.1:port"})
    assert not home.exists()


def test_doctor_passes_a_sound_presence_and_finds_a_lost_key_model_and_server(bide, api, shared, tmp_path):
    result = bide.run("doctor", "--json")
    assert result.status == 0
    found = findings(result)
    assert {found[name]["status"] for name in ("home", "database", "daemon", "route", "compactor")} == {"ok"}

    before = set(shared.home.route_keys.glob("*.json"))
    api.set_route("anthropic:claude-haiku-5-5", purpose="automations", api_key="dummy")
    (key_file,) = set(shared.home.route_keys.glob("*.json")) - before
    key_file.unlink()
    (tmp_path / "gone.gguf").write_bytes(b"GGUF")
    api.set_route(f"local:{tmp_path}/gone.gguf", purpose="compactor")
    (tmp_path / "gone.gguf").unlink()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        api.set_route("scripted", base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        result = bide.run("doctor")
    assert result.status == 1
    assert "could not be reached" in " ".join(result.out.split())
    assert "--for automations --key-env ANTHROPIC_API_KEY" in result.out
    assert "gone.gguf: No such file" in result.out


def test_doctor_finds_an_open_home_and_a_damaged_page_and_changes_neither(home):
    home.mkdir()
    home.chmod(0o755)
    with closing(sqlite3.connect(home / "bide.db")) as database, database:
        database.execute("CREATE TABLE t (x)")
        database.executemany("INSERT INTO t VALUES (?)", [("x" * 500,)] * 100)
    damaged = bytearray((home / "bide.db").read_bytes())
    damaged[4096 * 5 : 4096 * 6] = bytes(4096)
    (home / "bide.db").write_bytes(damaged)
    found = findings(Commands(home).run("doctor", "--json"))
    assert found["home"]["fix"] == f"chmod 700 {home}"
    assert found["database"]["status"] == "broken"
    assert (home / "bide.db").read_bytes() == damaged
    assert home.stat().st_mode & 0o777 == 0o755


def test_doctor_checks_the_database_that_the_url_names(home, database_url):
    bide = Commands(home, BIDE_DATABASE_URL=str(database_url))
    assert findings(bide.run("doctor", "--json"))["database"]["status"] in ("ok", "note")


def test_doctor_looks_for_the_models_that_are_used():
    assert doctor.EMBEDDER[0] == embedder.REPO
    assert doctor.LOCAL_MODELS == (weights.PREFERRED, weights.FALLBACK)
