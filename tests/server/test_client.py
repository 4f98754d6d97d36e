"""The client, and the terminal chat, when what answers is not a healthy daemon."""

import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from bide import Client
from bide.cli.chat.exchange import Draft, Exchange
from bide.errors import InvalidRequest, Unavailable


@contextmanager
def answering(status, kind, body):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with Client(f"http://127.0.0.1:{server.server_port}", "key") as client:
                yield client
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("status", "kind", "body"),
    [
        (200, "text/html", b"<h1>Welcome</h1>"),
        (200, "application/json", b""),
        (200, "application/json", b"\xff"),
        (200, "text/event-stream", b"data: hello\n\n"),
        (502, "text/html", b"Bad gateway"),
        (404, "application/problem+json", b'{"title": "Not here"}'),
        (404, "application/problem+json", b"[]"),
    ],
)
def test_another_programs_answer_is_named_as_one(status, kind, body):
    with answering(status, kind, body) as client:
        for call in (client.status, lambda: list(client.events())):
            with pytest.raises(Unavailable, match=f"answered {status} .* not as a bide daemon would"):
                call()


def test_quick_calls_give_up_on_a_daemon_that_is_paused(monkeypatch):
    monkeypatch.setattr("bide.client.QUICK_SECONDS", 0.05)
    monkeypatch.setattr("bide.client.transport.SILENT_SECONDS", 0.05)
    # The kernel goes on taking connections for a paused process, as it does for this socket.
    with (
        socket.create_server(("127.0.0.1", 0)) as paused,
        Client(f"http://127.0.0.1:{paused.getsockname()[1]}", "key") as client,
    ):
        for call in (client.status, client.shutdown, client.me, lambda: list(client.events(resume_for=0.1))):
            with pytest.raises(Unavailable, match="paused or stuck"):
                call()
        with pytest.raises(InvalidRequest, match="ASCII"):
            client.say("Hi", idempotency_key="clé\n")


def test_the_chat_does_not_double_a_message_whose_acceptance_was_lost(ada):
    def cut_off(*arguments, **options):
        next(ada.stream(*arguments, **options))
        raise Unavailable("The connection broke.")

    clients = iter([SimpleNamespace(stream=cut_off), ada])
    exchange = Exchange(SimpleNamespace(client=lambda: next(clients)), lambda event: None)

    assert exchange.send(Draft(text="Hello."))["reply"] == "Noted."
    assert [turn["text"] for turn in ada.thread()] == ["Hello.", "Noted."]
