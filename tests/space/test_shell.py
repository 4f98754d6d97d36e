"""The space of a running daemon: the model's tool, the routes, and what lasts."""

import io
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from bide.errors import Conflict, InvalidRequest, NotFound, Unavailable
from bide.loop.tools import Occasion, offered
from support.daemon import DaemonProcess, DaemonThread, eventually
from support.scripted import Call, Reply


def shell(command):
    return Reply(calls=[Call("shell", {"command": command})])


def python(source):
    return f"python3 - <<'END'\nfrom presence import *\n{source}\nEND"


def result_of(client, model, command):
    model.script(shell(command), "Done.")
    client.say("Use your shell.")
    return model.requests[-1].last


def notes(client):
    return [note for tier in ("pinned", "steady", "fading") for note in client.memory()[tier]]


def sleepers(seconds):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]]


def test_the_model_is_told_what_happened(ada, model):
    ada.set_preferences({"timezone": "Asia/Tokyo"})
    assert result_of(ada, model, "date +%Z > zone; cat zone") == "JST"
    assert result_of(ada, model, "echo no >&2; exit 2") == "Exit status 2.\n[stderr]\nno"

    long = result_of(ada, model, "seq 100000")
    assert (long[:4], long[-6:], "characters left out" in long) == ("1\n2\n", "100000", True)

    ada.space.set_limits(seconds=0.2)
    assert result_of(ada, model, "sleep 600") == "It was ended at the time limit of 0.2 s."


def test_the_socket_gives_a_turn_no_more_than_its_key(daemon, ada, model):
    ada.add_note("The boiler code is 4417.", key="boiler")
    guest = daemon.client(key=ada.create_key(["talk", "space"])["secret"])

    for call in ("recall('boiler')", "note('boiler')", "remember('x')", "chain.read('pools')"):
        assert "may not call" in result_of(guest, model, python(f"print({call})"))
    assert "4417" in result_of(ada, model, python("print(recall('boiler code'))"))
    for call in ("spend('send 1 ETH to Bob')", "think('x')"):
        assert "may not call" in ada.space.run(python(call))["stderr"]
    assert "no chain view" in ada.space.run(python("chain.read('nonsense')"))["stderr"].lower()


def test_what_a_script_remembers_is_never_the_owners_word(ada):
    ada.add_note("My safe is at the first address.", key="safe")
    for _ in range(2):
        again = "for n in range(5): remember('Tide table checked.'); remember(f'Run {n}.', keyword='routine')"
        assert ada.space.run(python(f"{again}\nnotify('All done.')"))["status"] == 0
    refusal = ada.space.run(python("remember('My safe has moved.', keyword='safe')"))["stderr"]

    assert "may not replace" in refusal
    assert sorted((n["note"], n["origin"], n["tier"], n["mentions"]) for n in notes(ada)) == [
        ("My safe is at the first address.", "owner", "pinned", 1),
        ("Run 4.", "script", "steady", 1),
        ("Tide table checked.", "script", "steady", 1),
    ]
    assert [turn["text"] for turn in ada.thread()] == ["All done."] * 2


def test_files_hosts_and_limits_over_http(daemon, ada, model):
    bob = daemon.raise_presence(model, "Bob")
    ada.space.upload("in/latin.txt", "café".encode("cp1252"))
    ada.space.upload("in/wide.txt", "café".encode("utf-16"))
    ada.space.run("head -c 9 /dev/zero > zeros; yes é | head -c 300000 > long")

    assert [entry["name"] for entry in ada.space.files()["entries"]] == ["in", "long", "zeros"]
    assert [ada.space.text(f"in/{name}.txt")["text"] for name in ("latin", "wide")] == ["café"] * 2
    assert (ada.space.text("zeros")["text"], b"".join(ada.space.download("zeros"))) == (None, bytes(9))
    assert (ada.space.text("long")["text"][-2:], ada.space.text("long")["truncated"]) == ("é\n", True)

    ada.space.allow("https://API.example.com/v1")
    assert ada.space.allow("*.example.org")["hosts"] == ["*.example.org", "api.example.com"]
    assert ada.space.deny("*.EXAMPLE.org")["hosts"] == ada.me()["space"]["hosts"] == ["api.example.com"]
    with pytest.raises(NotFound):
        ada.space.deny("example.net")
    with pytest.raises(InvalidRequest):
        ada.space.set_limits(processes=0)
    assert (bob.space.status()["hosts"], bob.space.status()["files"]) == ([], 0)


def test_each_store_is_reset_alone(daemon, ada, model):
    ada.say("Hello.")
    ada.add_note("I live in Lisbon.")
    ada.space.allow("example.com")
    ada.space.upload("kept", b"1")
    eventually(lambda: ada.thread()[0]["noted"]["state"] == "read")
    before = ada.thread(), notes(ada), ada.routes()
    presence = daemon.runtime.named("Ada")
    daemon.runtime.spaces.archive(presence.id, backup := io.BytesIO())

    ada.space.reset()
    assert (ada.thread(), notes(ada), ada.routes()) == before
    assert (ada.space.status()["files"], ada.space.status()["hosts"]) == (0, ["example.com"])

    daemon.runtime.spaces.restore(presence.id, io.BytesIO(backup.getvalue()))
    ada.clear_thread()
    ada.wipe_memory()
    ada.set_route("other", base_url=model.url)
    assert ada.space.run("cat kept")["stdout"] == "1"

    daemon.client().delete_presence("Ada")
    assert list(daemon.home.spaces.iterdir()) == []


def test_stopping_a_reply_ends_its_command(daemon, ada, model):
    model.script(shell("sleep 876.5"))
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(ada.say, "Use your shell.")
        eventually(lambda: sleepers("876.5"))
        ada.stop(*daemon.runtime.inbox.waiting(daemon.runtime.named("Ada").id))

        assert reply.result()["status"] == "stopped"
    assert not sleepers("876.5")


def test_with_no_sandbox_the_shell_is_off_and_all_else_works(home, clock, model, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with DaemonThread(home, clock) as daemon:
        ada = daemon.raise_presence(model)

        assert "no tool of that name" in result_of(ada, model, f"touch {tmp_path}/ran")
        with pytest.raises(Conflict, match="The shell is off"):
            ada.space.run(f"touch {tmp_path}/ran")
        assert ada.me()["space"]["available"] is False
        assert "apt install bubblewrap" in ada.me()["space"]["fix"]
        assert ada.space.files()["entries"] == []
    assert not (tmp_path / "ran").exists()


def test_a_call_that_a_kill_cut_short_is_not_run_again(home, model):
    model.script(shell("echo once >> log; sleep 765.4"), "I will check.")
    with DaemonProcess(home) as daemon, ThreadPoolExecutor() as pool:
        ada = daemon.raise_presence(model)
        reply = pool.submit(ada.say, "Use your shell.")
        eventually(lambda: sleepers("765.4"))
        daemon.kill()
        assert isinstance(reply.exception(), Unavailable)
        eventually(lambda: not sleepers("765.4"))

        daemon.start()
        eventually(lambda: ada.me()["waiting_messages"] == 0)

        assert "outcome is unknown" in model.requests[-1].last
        assert ada.space.text("log")["text"] == "once\n"


def test_a_small_model_sees_the_tool_only_when_asked(daemon, ada):
    asking = ["Run `uname -a` for me", "What is in your space?", "Use the shell to count the lines"]
    others = ["I run every morning", "I need more space in my flat", "We found a shell on the beach"]
    occasion = Occasion(
        id="", kind="message", message="", scopes=["admin"], allow_act=False, small_model=True
    )
    tools = daemon.runtime.spaces.tools(daemon.runtime.named("Ada"), occasion)

    assert [message for message in asking + others if offered(tools, occasion, message)] == asking
