"""What holds for every command."""

import json
import subprocess
import unicodedata
from importlib.metadata import version

import pytest
from cli.reference import PAGE, reference
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from bide.cli import terminal
from support.commands import Commands

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m\u202egnp.exe [bold]x[/bold] ![a](http://localhost/i.png)"
ACTIVE = "\x1b\x07\x9b\u202e"


def test_the_command_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run: python tests/cli/reference.py"


def test_version_and_a_typo_need_no_daemon(home):
    bide = Commands(home)
    assert bide("--version") == f"bide {version('bide')}\n"
    assert "Did you mean 'memory'?" in bide.refused("memroy")
    assert "bide memory pin --help" in bide.refused("memory", "pin")
    assert bide("memory", "pin", "-h").startswith("Usage: bide memory pin [OPTIONS] KEY")
    assert not home.exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["say", "  "], "empty"),
        (["say", b"caf\xe9"], "UTF-8"),
        (["memory", "history", b"caf\xe9"], "UTF-8"),
        (["memory", "import", "no-such-file"], "no file or folder"),
        (["wallet", "policy", "set", "~draft.json"], "~draft.json cannot be read"),
        (["space", "put", "~draft.txt"], "~draft.txt cannot be read"),
        (["skills", "add", "~draft"], "~draft cannot be read"),
        (["tools", "add", "--from", "~draft.json"], "~draft.json cannot be read"),
    ],
)
def test_plainly_bad_arguments_are_refused_before_a_daemon_starts(home, arguments, cause):
    assert cause in Commands(home).refused(*arguments)
    assert not home.exists()


def test_listing_memory_imports_nothing_heavy(bide):
    imported = bide.start("memory", "ls", env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()[1].decode()
    modules = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "httpx2" in modules
    heavy = {"pydantic", "sqlalchemy", "numpy", "prompt_toolkit", "rich.markdown", "rich.console", "mcp"}
    assert not modules & {*heavy, "psutil", "fastapi", "bide.memory", "bide.routes", "bide.server"}
    assert not modules & {"bide.cli.chat", "bide.service", "bide.providers"}


def test_shared_options_stand_before_or_after_the_command(shared, api, name):
    bide = Commands(shared.home.path, BIDE_PRESENCE="nobody")
    before = bide("--json", "--presence", name, "standing", "ls")
    between = bide("standing", "--presence", name, "--json", "ls")
    after = bide("standing", "ls", "--json", f"--presence={name}")
    assert json.loads(before) == json.loads(between) == json.loads(after) == api.standing()
    assert "nobody" in bide.refused("standing")


def test_a_closed_pipe_and_a_full_disk_end_it_without_a_traceback(bide):
    process = bide.start("memory", "ls")
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() != 0
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        process = bide.start("memory", "ls", stdout=full, stdin=subprocess.DEVNULL)
    assert process.communicate()[1].decode().splitlines() == [
        "Error: Input or output failed: No space left on device."
    ]


@pytest.mark.parametrize("command", [["memory", "wipe"], ["thread", "clear"]])
def test_destroying_needs_a_terminal_or_yes(bide, api, command):
    api.add_note("The key is under the mat.")
    api.say("Hello there.")
    assert "--yes" in bide.refused(*command, input="y\n")
    assert api.memory()["pinned"]
    assert api.thread()
    bide(*command, "--yes")
    wiped = command[1] == "wipe"
    assert (bool(api.memory()["pinned"]), bool(api.thread())) == (not wiped, wiped)


def test_notes_and_replies_stay_text(bide, api, model):
    api.add_note(f"{HOSTILE}\nPinned (99)", key="odd")
    model.script(HOSTILE)
    outputs = [bide("memory", "ls"), bide("say", "Hi"), bide("thread", "show"), bide("memory", "--json")]
    for output in outputs:
        assert not set(ACTIVE) & set(output)
        assert "[bold]x[/bold] ![a](http://localhost/i.png)" in output
    assert "\nPinned (99)" not in outputs[0]
    assert json.loads(outputs[-1]) == api.memory()
    assert not set(ACTIVE) & set(bide.refused("memory", "import", HOSTILE))


@given(st.text(st.characters(codec=None)))
def test_inert_text_has_no_control_or_bidi_characters(text):
    for character in terminal.inert(text).replace("\n", "").replace("\t", ""):
        assert unicodedata.category(character) not in ("Cc", "Cs")
        assert unicodedata.bidirectional(character) not in "LRE RLE LRO RLO PDF LRI RLI FSI PDI".split()  # noqa: SIM905


def test_joined_emoji_and_other_scripts_pass_unchanged():
    text = "👩‍👩‍👧 می‌خواهم 我周六要去修自行车 Größe"
    assert terminal.inert(text) == text


class Screen:
    def __init__(self):
        self.written = ""

    def isatty(self):
        return True

    def write(self, text):
        self.written += text

    def flush(self):
        pass


@given(st.lists(st.tuples(*[st.text("ab 周六é", max_size=120)] * 3), min_size=1), st.integers(20, 120))
def test_rows_fit_any_terminal_and_lose_nothing(rows, columns):
    screen = Screen()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", str(columns))
        terminal.Page(screen).rows(rows, indent=2)
    assert max(map(cell_len, screen.written.splitlines())) <= columns
    assert "".join(screen.written.split()) == "".join("".join(map("".join, rows)).split())
