"""When a message cannot be read as usual, it is still stored, no note goes, and `bide doctor` says why."""

import json

import pytest

from bide.memory import embedder
from support.commands import Commands
from support.daemon import DaemonProcess, eventually
from support.scripted import ScriptedRoute

KEPT = "My locker is 318."
DAMAGED_READER = """
from pathlib import Path
from bide.memory.embedded import reader
reader._load = lambda: reader.Reader(Path({!r}))
"""


def finding(bide, name):
    [found] = (
        check for check in json.loads(bide.run("doctor", "--json").out)["checks"] if check["name"] == name
    )
    return found


def notes(api):
    return {note["note"] for tier in ("pinned", "steady", "fading") for note in api.memory()[tier]}


def said(api):
    return [turn["text"] for turn in api.thread() if turn["role"] == "user"]


def wait_until_read(api):
    eventually(lambda: not api.me()["memory"]["backlog"])


@pytest.mark.parametrize("cause", ["offline mode is on", "is damaged or missing"])
def test_an_embedder_that_was_not_downloaded_or_is_damaged(home, model, tmp_path, cause):
    if "damaged" in cause:
        folder = tmp_path / "hub" / f"models--{embedder.REPO.replace('/', '--')}"
        files = {
            "refs/main": "1",
            "snapshots/1/tokenizer.json": "{",
            "snapshots/1/onnx/model_quantized.onnx": "",
        }
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content)
    environment = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    with DaemonProcess(home, environment=environment) as daemon:
        api, bide = daemon.raise_presence(model), Commands(home, **environment)
        for text in (KEPT, "My locker is 204."):
            api.say(text)
        wait_until_read(api)

        assert said(api) == sorted(notes(api), reverse=True) == [KEPT, "My locker is 204."]
        found = finding(bide, "embeddings")
        assert (found["status"], cause in found["detail"]) == ("warning", True)
        assert cause in bide("status")


def test_a_damaged_reader(home, model, tmp_path):
    (tmp_path / "reader.onnx").write_bytes(b"half a file")
    with DaemonProcess(home, prelude=DAMAGED_READER.format(str(tmp_path))) as daemon:
        api, bide = daemon.raise_presence(model), Commands(home)
        api.add_note(KEPT)
        assert api.say("My locker is 204.")["reply"] == "Noted."
        eventually(lambda: api.me()["memory"]["compactor_error"])

        assert (said(api), notes(api)) == (["My locker is 204."], {KEPT})
        found = finding(bide, "compactor")
        assert (found["status"], found["fix"]) == ("broken", "No turn is lost.")
        assert f"{tmp_path} is damaged or missing. Install bide again." in found["detail"]
        assert "Install bide again." in bide("status")


def test_a_model_compactor_that_invents_an_id_or_answers_nonsense(bide, api):
    api.add_note(KEPT)
    first, second = "My sister is called Ingrid.", "My locker is 204."
    invented = {"quote": first, "kind": "fact", "note": first, "effects": [{"id": "n99", "effect": "ends"}]}
    with ScriptedRoute(json.dumps({"notes": [invented]}), default="Bananas!") as compactor:
        api.set_route("small", base_url=compactor.url, purpose="compactor")
        api.say(first)
        wait_until_read(api)
        assert "named a note that it was not shown" in finding(bide, "compactor")["detail"]

        api.say(second)
        eventually(lambda: "JSON" in api.me()["memory"]["compactor_error"])
        found = finding(bide, "compactor")
        assert (said(api), notes(api)) == ([first, second], {KEPT, first})
    assert "did not answer with a whole JSON list" in found["detail"]
    assert "bide route unset compactor" in found["fix"]


def test_a_message_of_a_million_characters_is_refused_and_one_at_the_limit_is_stored(bide, api):
    api.add_note(KEPT)
    log = "".join(f"09:{n % 60:02} locker {n} is closed by the night job\n" for n in range(30_000))
    assert "1,000,000 characters, and the limit is 100,000" in bide.refused(
        "say", "-", input=log[:999_999] + "."
    )
    assert said(api) == []

    api.say(longest := log[:99_999] + ".")
    wait_until_read(api)
    assert said(api) == [longest]
    assert KEPT in notes(api)
    assert api.me()["memory"]["compactor_error"] is None
