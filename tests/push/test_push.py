"""Push through real Apprise, to services that the test starts on loopback."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bide.errors import InvalidRequest, NotFound, ScopeMissing
from bide.faculties import push as pushes
from bide.push import RETRIES, Outbox
from support.commands import Commands
from support.daemon import eventually, files_holding

TOKEN = "dummy-push-token"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.attempts.append(sent)
        text = sent.get("message") or sent["text"]
        status = 400 if text == "Unacceptable." or len(text) > self.server.limit else self.server.status
        if status == 200:
            self.server.got.append(text)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


def serve():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.attempts, server.got, server.status, server.limit = [], [], 200, 32_768
        server.url = f"json://127.0.0.1:{server.server_port}/{TOKEN}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


phone = pytest.fixture(serve, name="phone")
mail = pytest.fixture(serve, name="mail")


@pytest.fixture
def by_hand(monkeypatch):
    """Ask for it before the daemon: nothing is then sent until the test sweeps."""
    monkeypatch.setattr(pushes, "SWEEP_SECONDS", 3600)


def tell(daemon, text):
    daemon.runtime.named("Ada").tell(text, "test")


def sweep(daemon):
    for id in daemon.due(pushes.TARGETS_DUE):
        daemon.runtime.pushes.deliver(id)


def test_what_is_said_unasked_is_pushed_and_replies_are_not(daemon, ada, phone, mail):
    tell(daemon, "From before.")
    ada.push.add(phone.url)
    ada.push.add(mail.url, brief=True)
    ada.say("I live in Lisbon.")
    tell(daemon, "ETH is at 2,500.")
    tell(daemon, "Time to stretch. <b>é</b>")

    eventually(lambda: len(phone.got) == len(mail.got) == 2)
    assert phone.got == ["ETH is at 2,500.", "Time to stretch. <b>é</b>"]
    assert phone.attempts[0]["title"] == "Ada"
    assert mail.got == ["I have a message for you."] * 2


def test_an_address_that_a_model_may_have_composed_gets_no_preview(daemon, ada, phone):
    ada.push.add(phone.url)
    say, page = daemon.runtime.named("Ada").tell, "https://news.test/a"
    say(f"See https://evil.test/walnut or www.walnut.test. {page}", "notify", payload={"sources": [page]})
    say("evil.test/walnut", "script", payload={"sources": ["the output of a command"]})
    say(page, "script")
    say(page, "reminder")

    eventually(lambda: len(phone.got) == 4)
    broken = f"See https[:]//evil[.]test/walnut or www[.]walnut[.]test. {page}"
    assert phone.got == [broken, "evil[.]test/walnut", page, page]


def test_a_long_message_is_split_to_each_services_limit(by_hand, daemon, ada, phone, mail):
    phone.limit = 1000
    ada.push.add(f"rocket://aaaaaaaa/bbbbbbbb@127.0.0.1:{phone.server_port}/#home")
    ada.push.add(mail.url)
    text = " ".join(f"Pack item number {number} from café" for number in range(80))
    tell(daemon, text)

    sweep(daemon)

    assert (len(text) > 2200, len(phone.attempts), mail.got) == (True, 3, [text])
    assert " ".join(phone.got).split() == text.split()
    assert [target["waiting"] for target in ada.push.all()] == [0, 0]


def test_a_hold_is_pushed_while_it_can_be_answered(by_hand, devnet, daemon, ada, phone):
    devnet.fund(ada.wallet.create("devnet")["address"], "1 ETH")
    caps = {"per_tx_cap": "0.1 ETH", "daily_cap": "0.5 ETH", "confirm_over": "0.01 ETH"}
    ada.wallet.set_policy({**caps, "allow": ["transfer"], "payees": {"Bob": devnet.address()}})
    ada.push.add(phone.url)
    answered, waiting = (ada.wallet.do(f"send {n} ETH to Bob")["confirm_id"] for n in ("0.02", "0.03"))
    ada.wallet.confirm(answered, approve=False)

    sweep(daemon)

    [pushed] = [text for text in phone.got if "bide confirm" in text]
    assert "0.03 ETH" in pushed
    assert f"`bide confirm {waiting}`" in pushed


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_each_goes_once_across_a_restart_and_rival_workers(by_hand, daemon, ada, phone):
    ada.push.add(phone.url)
    said = [f"Message {number}." for number in range(8)]
    for text in said:
        tell(daemon, text)
    daemon.restart()

    with ThreadPoolExecutor() as pool:
        list(pool.map(sweep, [daemon] * 4))
    daemon.clock.advance(days=1)
    sweep(daemon)

    assert sorted(phone.got) == said


def test_a_message_in_a_dead_workers_hand_is_sent_later(by_hand, daemon, ada, phone):
    id = ada.push.add(phone.url)["id"]
    tell(daemon, "Hello.")
    daemon.runtime.pushes.collect(id)
    Outbox(daemon.runtime.database).claim(id, daemon.clock())

    sweep(daemon)
    assert phone.got == []
    daemon.clock.advance(minutes=1)
    sweep(daemon)
    assert phone.got == ["Hello."]


def test_an_outage_is_reported_once_and_made_up_for(by_hand, daemon, ada, phone, mail):
    id = ada.push.add(phone.url, name="phone")["id"]
    ada.push.add(mail.url)
    phone.status = 503
    for number in range(5):
        tell(daemon, f"Message {number}.")
        sweep(daemon)
        daemon.clock.advance(minutes=10)

    failing = f"Push to phone ({id}) is failing: it answered with HTTP status 503."
    assert [turn["text"].startswith(failing) for turn in ada.thread()].count(True) == 1
    assert (len(mail.got), sum(text.startswith(failing) for text in mail.got)) == (6, 1)
    assert ada.me()["push"] == {"targets": 2, "failing": [failing]}

    phone.status = 200
    assert ada.push.test(id)["delivered"]
    sweep(daemon)
    assert phone.got[1:] == [f"Message {number}." for number in range(5)]
    assert [(target["error"], target["waiting"]) for target in ada.push.all()] == [(None, 0)] * 2


def test_retries_end_and_one_bad_message_holds_up_no_other(by_hand, daemon, ada, phone):
    ada.push.add(phone.url)
    tell(daemon, "Unacceptable.")
    for number in range(12):
        tell(daemon, f"Message {number}.")
        sweep(daemon)
        assert phone.got[-1] == f"Message {number}."
        daemon.clock.advance(hours=9)

    assert len(phone.attempts) - len(phone.got) == len(RETRIES) + 1
    assert sum("is failing" in turn["text"] for turn in ada.thread()) == 1
    assert ada.push.all()[0]["waiting"] == 0


def test_the_queue_is_bounded_and_erased_words_are_not_sent(by_hand, daemon, ada, phone, monkeypatch):
    monkeypatch.setattr("bide.push.MOST_WAITING", 10)
    id = ada.push.add(phone.url)["id"]
    erased = ("message", {"turn_id": "gone", "cause": "test"})
    daemon.runtime.events.append(daemon.runtime.named("Ada").id, [erased] * 15)
    daemon.runtime.pushes.collect(id)

    assert ada.push.all()[0]["waiting"] == 10
    sweep(daemon)
    assert (phone.attempts, ada.push.all()[0]["waiting"]) == ([], 0)


def test_a_url_is_a_secret(daemon, ada, model, phone, home):
    with pytest.raises(InvalidRequest, match="not a push URL") as refusal:
        ada.push.add(f"nosuch://{TOKEN}")
    id = ada.push.add(phone.url)["id"]
    assert ada.push.add(f" {phone.url}\n", name="again")["id"] == id
    phone.shutdown()
    phone.server_close()
    trial = ada.push.test(id)

    assert "could not be reached" in trial["error"]
    assert TOKEN not in str([refusal.value, refusal.value.value, trial, ada.push.all(), ada.me()])
    assert files_holding(home, TOKEN) == [id]
    assert next(home.rglob(id)).stat().st_mode & 0o077 == 0
    with pytest.raises(NotFound):
        daemon.raise_presence(model, "Bob").push.test(id)

    daemon.client().delete_presence("Ada")
    assert files_holding(home, TOKEN) == []


def test_only_the_operator_may_have_a_file_read(daemon, ada, tmp_path):
    (tmp_path / "dummy.json").write_text("{}")
    admin = daemon.client(key=ada.create_key(["admin"])["secret"])

    with pytest.raises(ScopeMissing, match="names a file"):
        admin.push.add(f"workflow://127.0.0.1:1/{'a' * 32}/{'b' * 32}?template={tmp_path}/dummy.json")
    assert admin.push.all() == []


def test_the_commands(ada, home, phone):
    bide = Commands(home)

    assert "A trial message was sent" in bide("push", "add", "--name", "phone", input=f"{phone.url}\n")
    assert len(phone.got) == 1
    phone.status = 401
    assert bide.run("push", "test").status == 1
    assert "HTTP status 401" in bide("push")
    bide("push", "rm", "phone", "--yes")
    assert files_holding(home, TOKEN) == []
