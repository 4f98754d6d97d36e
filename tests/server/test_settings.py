"""Presences, their routes, preferences and standing instructions."""

import pytest

from bide.errors import Conflict, InvalidRequest, NotFound
from support.daemon import eventually, files_holding
from support.scripted import ScriptedRoute


def test_the_founding_instruction_is_there_from_the_start_and_cannot_be_removed(ada):
    ada.wipe_memory()
    for remove in (ada.remove_standing, ada.forget):
        with pytest.raises(Conflict):
            remove("founding")

    assert [note["note"] for note in ada.memory()["standing"]] == ["Be honest."]
    assert ada.edit_standing("founding", "Be kind.")["note"] == "Be kind."


def test_a_standing_instruction_can_be_removed_but_no_other_note_as_one(ada, model):
    rule = ada.add_standing("Answer in verse.")
    note = ada.add_note("The boat is in berth 42.")
    ada.remove_standing(rule["key"])
    ada.say("Hello.")

    assert "verse" not in model.requests[-1].text
    with pytest.raises(NotFound):
        ada.remove_standing(note["key"])


def test_a_standing_instruction_is_never_there_twice(ada):
    rule = ada.add_standing("Answer in verse.")

    assert ada.add_standing(" answer in  VERSE")["id"] == rule["id"]
    assert ada.edit_standing(rule["key"], "Answer in VERSE.")["note"] == "Answer in VERSE."
    with pytest.raises(Conflict, match="already"):
        ada.edit_standing(rule["key"], "Be honest")
    assert [note["note"] for note in ada.standing()] == ["Be honest.", "Answer in VERSE."]


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"name": "ADA"}, Conflict, "already"),
        ({"name": "a\x1b[2Jb"}, InvalidRequest, "printable"),
        ({"instruction": " "}, InvalidRequest, "empty"),
        ({"route": {"model": "antropic:claude"}}, InvalidRequest, "anthropic"),
        ({"route": {"model": "anthropic:claude"}}, InvalidRequest, "needs an API key"),
        ({"route": {"model": "local:/no/such/model.gguf"}}, InvalidRequest, "no file"),
        ({"preferences": {"timezone": "Mars/Olympus"}}, InvalidRequest, "time zone"),
    ],
)
def test_a_presence_is_raised_whole_or_not_at_all(daemon, ada, arguments, error, cause):
    with pytest.raises(error, match=cause):
        daemon.client().raise_presence(**{"name": "Bo", "instruction": "Be brief.", **arguments})

    assert daemon.client().status()["presences"] == ["Ada"]
    assert len(daemon.runtime.memory.scopes()) == 1


def test_deleting_a_presence_leaves_none_of_its_words_or_keys(daemon, model, home):
    bo = daemon.raise_presence(model, "Bo", api_key="dummy-route-key")
    bo.say("My sailboat is called Perpetua.")
    daemon.client().delete_presence("bo")

    assert daemon.client().presences() == []
    assert files_holding(home, "Perpetua") == files_holding(home, "dummy-route-key") == []


def test_changing_the_route_changes_nothing_else(ada):
    ada.say("I live in Lisbon.")
    eventually(lambda: ada.memory()["steady"])
    before = ada.memory(), ada.thread(), ada.preferences()
    with ScriptedRoute() as other:
        ada.set_route("other", base_url=other.url, effort="high")
        assert (ada.memory(), ada.thread(), ada.preferences()) == before
        ada.say("Hello.")

    assert other.requests[0].body["reasoning_effort"] == "high"
    assert (ada.routes()["automations"], ada.routes()["compactor"]) == (None, None)


def test_a_route_key_goes_only_where_it_was_given_for(daemon, model, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-from-the-environment")
    ada = daemon.raise_presence(model, api_key="dummy-route-key")
    with ScriptedRoute() as other:
        ada.set_route("other", base_url=other.url)
        ada.say("Hello.")
    ada.set_route("scripted", base_url=model.url)
    ada.say("Hello again.")

    assert "dummy" not in str(other.requests[0].headers)
    assert model.requests[0].headers["authorization"] == "Bearer dummy-route-key"
    assert "dummy" not in str([ada.me(), ada.routes()])
    (file,) = home.rglob(*files_holding(home, "dummy-route-key"))
    assert file.stat().st_mode & 0o777 == 0o600
    with pytest.raises(InvalidRequest, match="needs an API key"):
        ada.set_route("openai:gpt-4o")


def test_the_compactor_has_a_route_of_its_own(ada, model):
    with ScriptedRoute(default="not JSON") as compactor:
        ada.set_route("small", base_url=compactor.url, purpose="compactor")
        assert ada.say("I live in Lisbon.")["reply"] == "Noted."
        status = eventually(lambda: (memory := ada.me()["memory"])["compactor_error"] and memory)

    assert status["backlog"] == 1
    assert "Lisbon" in compactor.requests[0].text
    assert len(model.requests) == 1


def test_preferences_change_only_where_asked_and_all_at_once(ada):
    ada.set_preferences({"tone": "dry", "memory": {"fade_days": 3, "policy": {"max_memories": 50}}})
    after = ada.set_preferences({"memory": {"bin_days": None, "policy": {"preserve_tags": ["ops"]}}})
    for bad in ({"fade_days": -1}, {"fade_dayz": 1}, {"policy": {"min_score_to_keep": 2}}, {"policy": 3}):
        with pytest.raises(InvalidRequest):
            ada.set_preferences({"tone": "warm", "memory": bad})

    assert ada.preferences() == after
    assert (after["tone"], after["memory"]["fade_days"], after["memory"]["bin_days"]) == ("dry", 3, None)
    assert after["memory"]["policy"]["max_memories"] == 50
