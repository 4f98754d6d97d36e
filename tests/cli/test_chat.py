"""`bide` and `bide say`, through pipes and on a terminal."""

import json
import os
import signal
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from bide.cli.chat.reply import drawn, settled_length
from bide.cli.terminal import Meter
from support.daemon import eventually, files_holding
from support.scripted import Call, Reply, Status


def said(api):
    return [turn["text"] for turn in api.thread() if turn["role"] == "user"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_piped_line_is_a_message(bide, api, model, encoding):
    model.script("One.", "Two.")
    assert bide(input="Grüß dich\r\n\r\n/help".encode(encoding)) == "One.\nTwo.\n"
    assert said(api) == ["Grüß dich", "/help"]


def test_bad_piped_lines_each_get_an_error_and_the_rest_are_answered(bide, api):
    result = bide.run(input=b"caf\xe9\n" + b"long " * 200_000 + b"\n" + b"x" * 9_000_000 + b"\nHello\n")
    first, second, third = result.err.splitlines()
    assert first.startswith("Error: Line 1: The message is not valid UTF-8.")
    assert second.startswith("Error: Line 2: ")
    assert third.startswith("Error: Line 3: The message is far too long.")
    assert (result.status, result.out, said(api)) == (1, "Noted.\n", ["Hello"])
    assert "empty" in bide.refused(input="\n")


def test_say_prints_a_retried_reply_once_and_reports_a_masked_secret(bide, model):
    model.script(Reply("Half a", finish=None, drop=True), "Whole.")
    result = bide.run("say", "-", input="My key is\nsk-ant-api03-" + "a1B2c3D4" * 11)
    assert result.out == "Whole.\n"
    assert "masked" in result.err
    assert bide.json("say", "Hello", "again")["reply"] == "Noted."


def test_a_failed_reply_is_an_error(bide, model):
    model.script(Status(401))
    assert "key" in bide.refused("say", "Hello")


def test_ctrl_c_on_say_stops_the_reply(bide, model):
    model.script(Reply("Once upon a time", gate=threading.Event()))
    process = bide.start("say", "A story, please.")
    model.wait_for_requests(1)
    process.send_signal(signal.SIGINT)
    assert process.communicate() == (b"", b"")
    assert process.returncode == 130
    assert model.requests[0].hung_up.wait(30)


def test_a_first_run_asks_and_a_killed_daemon_still_answers(fresh, model, home):
    gate = threading.Event()
    model.script(Reply("Lost in the crash", gate=gate), "Here after all.")
    environment = {"OPENAI_API_KEY": "dummy-unasked", "TZ": "Europe/Lisbon"}
    with fresh.on_terminal(env=environment, launch="cold") as terminal:
        terminal.answer("Name [Bide]:", "Ada")
        terminal.answer("Instruction:", "Speak plainly.")
        terminal.expect("found OPENAI_API_KEY")
        terminal.answer("Route [local]:", "nonsense")
        terminal.expect("is not a route")
        terminal.answer("Route [local]:", "other")
        terminal.answer("Base URL", model.url)
        terminal.answer("Model:", "scripted")
        terminal.answer("(hidden):", "")
        for offer in ("read the web? [y/N]", "chat app too? [none]"):
            terminal.answer(offer, "")
        terminal.expect("Ctrl-D to leave")
        terminal.enter("Are you there?")
        terminal.expect("Lost")
        os.kill(json.loads((home / "daemon.json").read_text())["pid"], signal.SIGKILL)
        terminal.expect("Here after all.")
        terminal.leave()
    assert "Speak plainly." in model.requests[-1].system
    assert "Europe/Lisbon" in model.requests[-1].text
    assert [turn["text"] for turn in fresh.json("thread")] == ["Are you there?", "Here after all."]
    assert "dummy-unasked" not in terminal.text + str(model.requests)
    assert not files_holding(home, "dummy-unasked")


def test_a_first_run_on_a_hosted_route_offers_a_model_compactor(fresh):
    with fresh.on_terminal() as terminal:
        for question in ("Name [Bide]:", "Instruction:"):
            terminal.answer(question, "")
        terminal.answer("Route [local]:", "openai")
        terminal.answer("Model [", "")
        terminal.answer("(hidden):", "dummy")
        terminal.answer("Use it as the compactor?", "yes")
        for offer in ("read the web? [y/N]", "chat app too? [none]"):
            terminal.answer(offer, "")
        terminal.expect("Ctrl-D to leave")
        terminal.leave()
    assert fresh.json("route")["compactor"]["model"] == "openai:gpt-6-luna"


def test_a_piped_first_run_takes_the_defaults_and_explains_a_failed_download(fresh, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "ANTHROPIC_API_KEY": "dummy"}
    assert "download" in fresh.refused(input="Hello\n", env=offline)
    assert fresh.json("route")["chat"]["model"] == "local"
    assert [presence["name"] for presence in fresh.json("presences")] == ["Bide"]
    assert fresh.json("stop") == {"stopped": True}
    assert fresh.run("status").status == 3


def test_the_chat_shows_what_is_noted_and_recalled_and_forgets_it(bide, api, shared):
    with bide.on_terminal() as terminal:
        terminal.enter("I live in Zvolenovice.")
        terminal.expect("· Noted: ")
        (note,) = api.memory()["steady"]
        api.clear_thread()
        terminal.enter("Do I live in Zvolenovice?")
        terminal.expect(f"· recalled: {note['key']}")
        terminal.enter(f"/pin {note['key']}")
        terminal.expect("kept for good")
        terminal.enter("/memory")
        terminal.expect("Pinned (1)")
        terminal.enter(f"/forget {note['key'][:-2]}\t")
        # The question only shares a word with the note, so it is offered, and goes if it is chosen.
        terminal.answer("[y/N]", "yes 1")
        terminal.expect("untouched")
        terminal.enter("/quit")
        assert terminal.finish() == 0
    assert not files_holding(shared.home.path, "Zvolenovice")
    assert not files_holding(os.environ["HOME"], "Zvolenovice")


def test_the_chat_undoes_a_message_and_has_a_private_mode(bide, api):
    with bide.on_terminal() as terminal:
        terminal.enter("My sister is called Oda.")
        terminal.expect(
            "· Noted: My sister is called Oda.\n  Kept, as a lasting fact.\n  /undo takes it back."
        )
        terminal.enter("/undo")
        terminal.expect("Took back “My sister is called Oda”.")
        terminal.enter("/private")
        terminal.expect("private › ")
        terminal.enter("My brother is called Ulf.")
        terminal.expect("· Private, so not noted.")
        terminal.enter("/private off")
        terminal.enter("/private My aunt is called Eir.")
        terminal.expect("· Private, so not noted.")
        terminal.leave()
    bide("say", "--private", "My uncle is called Tor.")
    assert [turn["noted"]["state"] for turn in api.thread()[::2]] == ["undone", *["private"] * 3]
    assert api.memory()["steady"] == []
    assert "nothing to take back" in bide("thread", "undo")


def test_the_editor_has_history_and_several_lines(bide, api, model):
    model.script("Earlier reply.", "First.", "Second.", "Third.", "Fourth.")
    api.say("Earlier words")
    with bide.on_terminal() as terminal:
        terminal.expect("› Earlier words")
        terminal.expect("Earlier reply.")
        typed = ["\x1b[A again", "one\\\rtwo", "three\x1b\rfour", "\x1b[200~five\rsix\x1b[201~"]
        for keys, reply in zip(typed, ["First.", "Second.", "Third.", "Fourth."], strict=True):
            terminal.enter(keys)
            terminal.expect(reply)
        terminal.leave()
    assert said(api)[1:] == ["Earlier words again", "one\ntwo", "three\nfour", "five\nsix"]


def test_the_chat_outlasts_ctrl_c_and_errors(bide, api, model):
    model.script(Reply("Once upon a time", gate=threading.Event()), Status(401))
    model.script(Reply(calls=[Call("recall", {"query": "tea"})]), "Still **here**.\n\n\x1b]0;x\x07")
    with bide.on_terminal() as terminal:
        terminal.enter("A story, please.")
        terminal.expect("Once")
        terminal.type("\x03")
        terminal.expect("(stopped)")
        assert model.requests[0].hung_up.wait(30)
        terminal.enter("half a thought\x03Hello")
        terminal.expect("Error: ")
        terminal.enter("/nonsense")
        terminal.expect("/help lists them")
        terminal.enter("And now?")
        terminal.expect("· recall tea")
        terminal.expect("Still here.")
        terminal.leave()
    assert b"\x1b]" not in terminal.raw
    assert said(api) == ["A story, please.", "Hello", "And now?"]


def test_notices_are_shown_once_whether_they_come_before_or_during_a_chat(bide, api, model):
    def overturn_a_pin(old, new):
        api.add_note(f"I live in {old}.", key="me:home")
        api.say(f"I live in {new} now.")
        eventually(lambda: new in api.note("me:home")["note"])

    overturn_a_pin("Lisbon", "Porto")
    with bide.on_terminal() as terminal:
        terminal.expect("While you were away")
        terminal.expect("You had pinned “I live in Lisbon.”")
        terminal.await_prompt()
        overturn_a_pin("Oslo", "Bergen")
        terminal.expect("You had pinned “I live in Oslo.”")
        terminal.leave()
    with bide.on_terminal() as terminal:
        terminal.leave()
    assert "While you were away" not in terminal.text


def shown(text):
    return ["".join(part.text for part in line).rstrip() for line in drawn(Console(width=200), text)]


def test_links_images_html_and_entities_in_a_reply_stay_as_written():
    text = "[bank](http://localhost/a) ![x](http://localhost/i.png) <b>hi</b> &#x202e; [red]r[/red]"
    assert shown(f"{text}\nsecond line") == [text, "second line"]


BLOCKS = [
    "One\ntwo",
    "# Title",
    "1. a\n\n2. b",
    "```\nx\n\ny\n```",
    "|a|\n|-|\n|1|",
    "> quoted",
    "- c\n  - d",
]


@given(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=6), st.integers(0, 100))
def test_settling_part_of_a_streamed_reply_changes_nothing_in_it(blocks, arrived):
    text = "\n\n".join(blocks)
    cut = settled_length(text[:arrived])
    assert [*filter(None, shown(text[:cut]) + shown(text[cut:]))] == [*filter(None, shown(text))]


def test_progress_without_a_terminal_is_a_few_plain_lines(capsys):
    with Meter() as meter:
        for done in range(0, 2_000_001, 1000):
            meter.update("Downloading", done, 2_000_000)
        meter.update("Loading", 0, None)
    assert capsys.readouterr() == ("", "Downloading: 0 bytes of 2.0 MB\nLoading\n")
