"""A model compactor in the daemon: what it is sent, and what happens when its answer does not fit."""

import json

from bide import providers
from bide.presence.models import LONGEST_ANSWER
from bide.providers import PROVIDERS
from bide.tokens import count_tokens
from support.daemon import eventually
from support.scripted import TOO_LONG, Reply, ScriptedRoute
from support.vendors import SERVERS


def answer(*statements):
    item = {"kind": "fact", "topic": "", "remember": False, "effects": []}
    return json.dumps({"notes": [{"quote": text, "note": text, **item} for text in statements]})


def read(client, text):
    client.say(text)
    return eventually(lambda: not (memory := client.me()["memory"])["backlog"] and memory)


def lasting(client):
    return {note["note"] for note in client.memory()["steady"]}


def test_each_offered_model_is_held_to_the_schema_with_room_for_a_long_answer(daemon, model, monkeypatch):
    urls = daemon.runtime.models._routes._urls
    for offer in daemon.client().providers()["providers"]:
        if (name := offer["name"]) == "ollama":
            assert offer["compactor_offer"] is None
            continue
        assert "for 1,000 messages" in offer["compactor_offer"]
        assert f"sends {offer['label']} every message" in offer["compactor_offer"]
        client = daemon.raise_presence(model, name)
        with SERVERS[name](default=answer("My boat is in berth 42.")) as server:
            url = server.url.removesuffix("/v1") if name in ("anthropic", "google") else server.url
            monkeypatch.setitem(urls, name, url)
            client.set_route(offer["small_model"], purpose="compactor", api_key="dummy")
            assert read(client, "My boat is in berth 42.")["compactor_error"] is None
        [request] = server.requests
        sent = json.dumps(request.body)
        assert (server.rejected, lasting(client)) == ([], {"My boat is in berth 42."})
        assert f": {LONGEST_ANSWER}" in sent
        assert '"enum": ["same", ' in sent


def test_the_offer_counts_about_what_a_message_takes(ada):
    for number in range(20):
        ada.add_note(f"The spare key of boat number {number} hangs behind the door of the harbour office.")
    said = "I took the boat out today. The key was hard to find. The harbour office had moved its door."
    with ScriptedRoute(default=answer()) as compactor:
        ada.set_route("small", base_url=compactor.url, purpose="compactor")
        for _ in range(3):
            read(ada, said)
    sent = compactor.requests[-1]
    tokens = count_tokens(sent.text + json.dumps(sent.body["response_format"]))
    assert 0.6 * providers.TOKENS_IN < tokens <= providers.TOKENS_IN
    assert "$0.22 for 1,000" in providers.compactor_offer(PROVIDERS["anthropic"])


def test_what_is_too_long_for_the_model_is_read_at_once_by_the_embedded_compactor(ada):
    with ScriptedRoute(Reply('{"notes": [{"quote": "My', finish="length"), TOO_LONG) as compactor:
        ada.set_route("small", base_url=compactor.url, purpose="compactor")
        assert "ran out of tokens" in read(ada, "My sister is called Ingrid.")["compactor_error"]
        assert ada.usage()["days"][0]["compactor"]["calls"] == 1
        assert "too long" in read(ada, "My blood type is O negative.")["compactor_error"]
        ada.set_route("small", base_url=compactor.url, purpose="compactor", context=1024)
        assert "too long" in read(ada, "My car is a green Volvo.")["compactor_error"]
    assert len(compactor.requests) == 2
    assert len(lasting(ada)) == 3
