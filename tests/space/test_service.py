"""`bide service`, in a temporary home and with stand-ins for systemctl and loginctl as the only programs."""

import json
import plistlib
import shlex
import sys
from pathlib import Path

import pytest

from bide.service import Launchd, Systemd, starts_at_boot
from bide.settings import Home
from support.commands import Commands

STAND_IN = """#!{python}
import os, pathlib, shlex, subprocess, sys
words = [word for word in sys.argv[1:] if not word.startswith("-")]
units = pathlib.Path.home() / ".config/systemd/user"
with open(pathlib.Path.home() / "calls", "a") as calls:
    print(words[0], file=calls)
if words[0] == "enable":
    (units / "default.target.wants").mkdir()
    (units / "default.target.wants" / words[1]).symlink_to(units / words[1])
if words[0] == "restart":
    fields = [line.partition("=")[::2] for line in (units / words[1]).read_text().splitlines()]
    environment = dict(shlex.split(value)[0].split("=", 1) for name, value in fields if name == "Environment")
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.Popen(shlex.split(dict(fields)["ExecStart"]), env=environment, **quiet)
if words[0] == "is-active":
    print("active")
"""


@pytest.fixture
def user(tmp_path, monkeypatch):
    (tmp_path / "user" / "bin").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", str(tmp_path / "user" / "bin"))
    return tmp_path / "user"


def test_installing_starts_the_daemon_from_the_unit(user, home):
    for name in ("systemctl", "loginctl"):
        (user / "bin" / name).write_text(STAND_IN.format(python=sys.executable))
        (user / "bin" / name).chmod(0o755)
    bide = Commands(home, OPENAI_API_KEY="dummy-key")
    assert not starts_at_boot(Home(home))
    try:
        state = bide.json("service", "install")

        assert (state["running"], state["starts_at"] in ("boot", "login")) == (True, True)
        assert json.loads((home / "daemon.json").read_text())["pid"]
        assert starts_at_boot(Home(home))
        assert not starts_at_boot(Home(home / "another"))
        assert "dummy-key" not in Path(state["file"]).read_text()
        assert Path(state["file"]).stat().st_mode & 0o077 == 0
        assert "would be replaced" in bide.refused("service", "install", "--port", "4999")
    finally:
        bide("stop")

    bide("service", "uninstall")
    assert (user / "calls").read_text().split()[-1] == "disable"
    assert not starts_at_boot(Home(home))
    assert not Path(state["file"]).exists()


def test_with_no_service_manager_nothing_is_installed(user, home):
    assert "this machine has no systemctl" in Commands(home).refused("service", "install")
    assert not (user / ".config").exists()


def test_something_else_may_be_starting_it(user, home, monkeypatch):
    monkeypatch.setenv("BIDE_SUPERVISED", "1")

    assert starts_at_boot(Home(home))


def test_odd_paths_stay_one_value_in_a_unit(user, home):
    text = Systemd(Home(home)).text(["/my apps/100%/python", "$x"], {"BIDE_HOME": '/a "b"\nExecStop=c'})
    fields = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)

    assert shlex.split(fields["ExecStart"]) == ["/my apps/100%%/python", "$$x"]
    assert fields["Environment"] == r'"BIDE_HOME=/a \"b\"\nExecStop=c"'
    assert "ExecStop" not in fields


def test_a_launchd_agent_starts_at_load_and_after_a_crash(user, home):
    service = Launchd(Home(home))

    agent = plistlib.loads(service.text(["/my apps/python", "-m", "bide"], {"BIDE_HOME": "/a&<b>"}).encode())

    assert service.file == user / "Library" / "LaunchAgents" / f"{agent['Label']}.plist"
    assert agent["ProgramArguments"][0] == "/my apps/python"
    assert agent["EnvironmentVariables"] == {"BIDE_HOME": "/a&<b>"}
    assert (agent["RunAtLoad"], agent["KeepAlive"]) == (True, {"SuccessfulExit": False})
