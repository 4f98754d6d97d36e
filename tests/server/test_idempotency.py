"""A write with an Idempotency-Key happens once, whatever becomes of the client, the worker or the answer."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bide.errors import Conflict, InvalidRequest, NotFound, StorageFailed, Unavailable
from bide.memory import Memory
from bide.server import idempotency
from bide.server.keys import Keys
from support.daemon import DaemonProcess, eventually, files_holding
from support.http import bearing, problem

BOTH = pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
FILE = [b"# Boat\n\n- The boat is in berth 42.\n", b"- The dinghy is called Pip.\n"]

# Each fault strikes once, and leaves a file to say that it has.
FAULTS = """
import os, pathlib, signal, time
from bide.memory import Memory
from bide.server import keys, replay
def fault(owner, name, then):
    original, mark = getattr(owner, name), pathlib.Path({folder!r}, name)
    def faulty(*args, **kwargs):
        result = original(*args, **kwargs)
        if not mark.exists():
            mark.touch()
            then()
        return result
    setattr(owner, name, faulty)
def die():
    os.kill(os.getpid(), signal.SIGKILL)
def hang():
    time.sleep(600)
"""


def once(key):
    return {"Idempotency-Key": key}


@pytest.fixture(autouse=True)
def stores(monkeypatch):
    """Of results, for each daemon in this process."""
    made = []

    def init(self, runtime, original=idempotency.Results.__init__):
        original(self, runtime)
        made.append(self)

    monkeypatch.setattr(idempotency.Results, "__init__", init)
    return made


def rows(daemon):
    with daemon.runtime.database.read() as connection:
        return connection.execute(idempotency.requests.select()).all()


@BOTH
def test_a_repeat_gets_the_first_result_and_another_request_is_refused(ada, http, daemon, clock, stores):
    def create(content, path="/keys", **headers):
        return http.post(
            path, content=content, headers={**once("k"), "Content-Type": "application/json", **headers}
        )

    body = '{"scopes": ["admin"], "name": "phone"}'
    assert problem(create('{"scopes": []}')) == (400, "invalid_request")
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(create, [body] * 5 + ['{"name":"phone","scopes":["admin"]}']))

    assert {(answer.status_code, answer.json()["secret"]) for answer in answers} == {
        (201, answers[0].json()["secret"])
    }
    assert sum("idempotent-replayed" in answer.headers for answer in answers) == 5
    for other in (create('{"scopes": ["talk"]}'), create(body, "/keys?x=1"), create(body, "/standing")):
        assert "another request" in other.json()["detail"]
    assert len(ada.keys()) == 1

    # Each caller has keys of its own, and keeps them through a rotation.
    key = answers[0].json()
    theirs = create(body, **bearing(key["secret"])).json()
    assert theirs["id"] != key["id"]
    assert create(body, **bearing(ada.rotate_key(key["id"])["secret"])).json() == theirs
    assert [http.delete(f"/keys/{key['id']}", headers=once("d")).status_code for _ in range(2)] == [204, 204]

    clock.advance(hours=24)
    assert create(body).json()["id"] != key["id"]
    stores[0].tend()
    assert len(rows(daemon)) == 1


def test_a_refusal_is_repeated_but_a_write_that_was_rolled_back_is_tried_again(ada, http, monkeypatch):
    with pytest.raises(NotFound):
        ada.forget("boat", idempotency_key="f")
    ada.add_note("The boat is in berth 42.", key="boat")
    with pytest.raises(NotFound):
        ada.forget("boat", idempotency_key="f")

    def create_and_fail(*arguments, create=Keys.create):
        create(*arguments)
        raise StorageFailed("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(Keys, "create", create_and_fail)
        with pytest.raises(StorageFailed):
            ada.create_key(["talk"], idempotency_key="k")
    ada.create_key(["talk"], idempotency_key="k")

    assert len(ada.keys()) == 1
    # The next request on a connection owes nothing to the key of this one, whose body came in pieces.
    padded = b'{"scopes": ["talk"]}' + b" " * 200_000
    for headers in (once("long"), {}, {}):
        made = http.post("/keys", content=padded, headers={"Content-Type": "application/json", **headers})
        assert made.status_code == 201
    for bad in ("", "k" * 256):
        assert problem(http.post("/keys", json={"scopes": ["talk"]}, headers=once(bad)))[0] == 400


def test_stored_results_are_unreadable_and_go_with_what_is_forgotten(ada, daemon, home, monkeypatch, stores):
    key = ada.create_key(["talk"], idempotency_key="the-first-key")
    note = ada.add_note("The safe opens with zydeco.", key="safe", idempotency_key="n")
    assert ada.add_note("The safe opens with zydeco.", key="safe", idempotency_key="n") == note
    assert files_holding(home, key["secret"]) == files_holding(home, "the-first-key") == []
    sealed = [row.sealed for row in rows(daemon)]

    erased = ada.forget("safe", idempotency_key="f")

    assert sorted(bool(files_holding(home, text[:80])) for text in sealed) == [False, True]
    assert ada.forget("safe", idempotency_key="f") == erased
    assert ada.create_key(["talk"], idempotency_key="the-first-key") == key
    with pytest.raises(Conflict, match="no longer kept"):
        ada.add_note("The safe opens with zydeco.", key="safe", idempotency_key="n")
    assert ada.memory()["pinned"] == []

    for number, erase in enumerate((ada.wipe_memory, ada.clear_thread)):
        ada.add_note("The boat is in berth 42.", idempotency_key=f"boat {number}")
        erase()
        with pytest.raises(Conflict, match="no longer kept"):
            ada.add_note("The boat is in berth 42.", idempotency_key=f"boat {number}")

    monkeypatch.setattr(idempotency, "MOST_STORED", 1)
    stores[0].tend()
    with pytest.raises(Conflict, match="no longer kept"):
        ada.create_key(["talk"], idempotency_key="the-first-key")


def test_a_repeat_waits_for_an_import_whose_client_has_left(ada, http, monkeypatch, stores):
    gate, runs = threading.Event(), []

    def slow_import(*arguments, run=Memory.import_from, **options):
        runs.append(gate.wait(60))
        return run(*arguments, **options)

    def bring(content):
        *_, done = ada.import_memory(content, "notes.md", idempotency_key="i")
        return done.data

    monkeypatch.setattr(Memory, "import_from", slow_import)
    params = {"name": "notes.md", "preview": False, "use_model": False, "standing": False}
    headers = {**once("i"), "Bide-Presence": "Ada"}
    with http.stream("POST", "/imports", content=b"".join(FILE), params=params, headers=headers):
        pass
    with ThreadPoolExecutor(1) as pool:
        repeat = pool.submit(bring, FILE)
        eventually(lambda: len(stores[0].running) == 2)
        gate.set()

    assert (repeat.result()["notes"], repeat.result()["already"], runs) == (2, 0, [True])
    with pytest.raises(InvalidRequest, match="another request"):
        bring(FILE[:1])

    def stopping(*_, **__):
        raise Unavailable("The daemon is stopping.")

    monkeypatch.setattr(Memory, "import_from", stopping)
    for error in (Unavailable, Conflict):
        with pytest.raises(error):
            list(ada.import_memory(FILE, "notes.md", idempotency_key="stopped"))


def test_a_message_happens_once_for_each_caller(ada, daemon, model, clock):
    other = daemon.client(key=ada.create_key(["talk"])["secret"])
    first = ada.say("Hi", idempotency_key="m")

    assert ada.say("Hi", idempotency_key="m") == first
    assert [event.data for event in ada.stream("Hi", idempotency_key="m")][1:] == [first]
    with pytest.raises(InvalidRequest, match="another message"):
        ada.say("Ho", idempotency_key="m")
    assert other.say("Ho", idempotency_key="m")["id"] != first["id"]
    assert len(model.requests) == 2

    daemon.runtime.inbox.prune(clock.now.replace(year=2030))
    with pytest.raises(Conflict, match="over a week ago"):
        ada.say("Something new", idempotency_key="m")


def test_a_write_happens_once_on_whichever_side_of_its_commit_the_daemon_dies(home, model, tmp_path):
    faults = "fault(keys.Keys, 'create', die); fault(replay._Recorder, '_store', die)"
    with DaemonProcess(home, prelude=FAULTS.format(folder=str(tmp_path)) + faults) as daemon:
        ada = daemon.raise_presence(model)
        for _ in ("before the commit", "after it"):
            with pytest.raises(Unavailable):
                ada.create_key(["talk"], idempotency_key="k")
            daemon.restart()
        (stored,) = ada.keys()

        key = ada.create_key(["talk"], idempotency_key="k")

        assert (key["id"], ada.keys()) == (stored["id"], [stored])
        assert daemon.client(key=key["secret"]).me()["name"] == "Ada"


@pytest.mark.parametrize("backend", ["postgresql"])
def test_another_worker_gives_the_result_or_waits_and_takes_over(home, daemon, ada, tmp_path, stores):
    faults = "fault(keys.Keys, 'rotate', hang); fault(Memory, 'import_from', hang)"
    with (
        DaemonProcess(home, prelude=FAULTS.format(folder=str(tmp_path)) + faults) as other,
        ThreadPoolExecutor(4) as pool,
    ):
        key = other.client("Ada").create_key(["talk"], idempotency_key="k")
        assert ada.create_key(["talk"], idempotency_key="k") == key

        def begin(client):
            rotation = pool.submit(client.rotate_key, key["id"], idempotency_key="r")
            return rotation, pool.submit(list, client.import_memory(FILE, "notes.md", idempotency_key="i"))

        try:
            begin(other.client("Ada"))
            eventually(lambda: (tmp_path / "rotate").exists() and (tmp_path / "import_from").exists())
            rotation, bringing = begin(ada)
            eventually(lambda: len(stores[0].running) == 2)
            assert [rotation.done(), bringing.done()] == [False, False]
        finally:
            other.kill()

        assert daemon.client(key=rotation.result()["secret"]).me()["name"] == "Ada"
        # Rotated twice, the key would have lost its first secret.
        assert daemon.client(key=key["secret"]).me()["name"] == "Ada"
        with pytest.raises(Conflict, match="may or may not have taken effect"):
            bringing.result()
