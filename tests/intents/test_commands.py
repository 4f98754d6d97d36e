"""`bide intents`, and the recipes of the manual as they stand there."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support.commands import BIDE, Commands
from support.manual import snippets
from support.scripted import Call, Reply

pytestmark = pytest.mark.database("sqlite")

PAGE = (Path(__file__).parents[2] / "docs" / "intents.md").read_text()


def follow(recipe):
    [commands] = re.findall(rf"### {recipe}\n.*?```sh\n(.*?)```", PAGE, re.S)
    shell = f'bide() {{ {shlex.join(BIDE)} "$@"; }}\n{commands}'
    done = subprocess.run(["bash", "-ec", shell], env=os.environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_morning_positions_check(devnet, ada, safe, model, passing, told):
    assert "Tue 3 Mar 08:00, Wed 4 Mar 08:00, Thu 5 Mar 08:00" in follow("A morning positions check")
    passing(hours=22)
    assert (told(), model.requests) == ([], [])

    devnet.set_price(2400)
    model.script(Reply(calls=[Call("notify", {"text": "ETH fell."})]))
    passing(days=1)
    assert "down 15.0% from 4,000" in model.requests[0].last
    assert told() == ["ETH fell."]


def test_a_weekly_swap_within_policy(devnet, ada, safe, model, passing, logged):
    shown = follow("A weekly swap within policy")
    [hold] = ada.wallet.holds()
    assert hold["id"] in shown
    ada.wallet.confirm(hold["id"], approve=True)
    passing(days=7)
    passing(days=7)

    assert logged() == ["spent", "spent"]
    assert devnet.balance(ada.wallet.status()["address"], "USDC") == 980 * 10**6
    assert model.requests == []


def test_a_script_that_keeps_state(devnet, ada, passing, told):
    follow("A script that keeps state")
    for price in (3400, 3100, 3000, 2950):
        devnet.set_price(price)
        passing(minutes=15)

    assert told() == ["ETH is at 3,000, down 12% from its peak of 3,400."]


def test_the_requests_on_the_page_need_no_model(ada, safe, model):
    for line in snippets("docs/intents.md", "text")[0].splitlines():
        assert "could not" not in ada.say(line, allow_act=True)["reply"]

    assert len(ada.intents.all()) == 6
    assert ada.say("cancel the timer")["reply"].startswith("Removed “time-is-up”.")
    assert model.requests == []


def test_the_schedules_on_the_page_are_read(ada):
    table = PAGE.partition("## Schedules")[2].partition("A day without")[0]
    for schedule in re.findall("`(.+?)`", table):
        assert ada.intents.preview(schedule)["next_runs"]


def test_an_intents_life_on_the_command_line(ada, home, tmp_path):
    bide, script = Commands(home), tmp_path / "check.py"
    script.write_text("print('café \\x1b[2J[red]')\r\n", "utf-16")

    assert "cannot be read" in bide.refused("intents", "add", "x", "--schedule", "soon", "--notify", "Hi")
    bide("intents", "add", "check", "--schedule", "daily 08:00", "--script", str(script))
    ran = bide("intents", "run", "check")
    assert ran.startswith("Ran. café")
    assert "\x1b" not in ran
    assert "café" in bide("intents", "log")
    bide("intents", "edit", "check", "--rename", "tea", "--script", "", "--notify", "Tea.")
    bide("intents", "pause", "tea")
    assert bide("intents") == "tea  Daily 08:00: tell you “Tea.”  paused\n"
    assert "1, and 0 missed" in bide("intents", "show", "tea")
    assert "number of runs" in bide.refused("intents", "edit", "tea", "--count", "0")
    assert bide.json("intents", "edit", "tea", "--count", "3")["ends_at"] == "2026-03-05T08:00:00Z"
    assert "Thu 2026-03-05 08:00" in bide("intents", "show", "tea")
    assert bide.json("intents", "edit", "tea", "--count", "")["ends_at"] is None
    assert "--yes" in bide.refused("intents", "rm", "tea")
    assert bide.json("intents", "rm", "tea", "--yes") == {"removed": "tea"}
