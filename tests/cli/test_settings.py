"""Presences, routes, preferences, standing instructions and keys."""

import pytest

from bide.errors import AuthFailed
from support.commands import Commands
from support.daemon import eventually, files_holding
from support.scripted import Call, Reply, ScriptedRoute, Status
from support.vendors import Ollama

OFFERED = {"ANTHROPIC_API_KEY": "dummy-offered-key"}


def test_a_presence_is_raised_renamed_and_deleted(shared, api, model, name):
    bide = Commands(shared.home.path, TZ="Asia/Tokyo")
    route = ["--route", "scripted", "--base-url", model.url]
    assert bide.json("raise", f"Zoë {name}", "--instruction", "Speak in riddles.", *route)["route"][
        "base_url"
    ]
    client = shared.client(f"Zoë {name}")
    assert client.preferences()["timezone"] == "Asia/Tokyo"
    assert [note["note"] for note in client.standing()] == ["Speak in riddles."]
    assert "--presence" in bide.refused("say", "Hello")
    bide("presences", "rename", f"Zoë {name}", f"Bo{name}")
    assert "--yes" in bide.refused("presences", "rm", f"Bo{name}")
    assert f"Bo{name}" in bide("presences", "ls")
    bide("presences", "rm", f"Bo{name}", "--yes")
    assert not {f"Bo{name}", f"Zoë {name}"} & {presence["name"] for presence in api.presences()}


def test_a_key_in_the_environment_is_not_used_unasked(bide, api, shared):
    for command in (["route", "set", "anthropic"], ["raise", "Cy", "--route", "anthropic:claude-haiku-5-5"]):
        error = bide.refused(*command, env=OFFERED)
        assert "--key-env ANTHROPIC_API_KEY" in error
        assert "--key-stdin" in error
        assert "dummy-offered-key" not in error
    assert api.routes()["chat"]["model"] == "scripted"
    assert not files_holding(shared.home.path, "dummy-offered-key")


def test_a_key_in_the_environment_is_offered_on_a_terminal(bide, api, shared):
    command = ("route", "set", "anthropic", "--for", "automations", "--no-check")
    with bide.on_terminal(*command, env={"ANTHROPIC_API_KEY": "dummy-accepted-key"}) as terminal:
        terminal.answer("ANTHROPIC_API_KEY is set", "y")
        assert terminal.finish() == 0
    assert "dummy-accepted-key" not in terminal.text
    assert api.routes()["automations"]["has_key"]
    assert "the same as chat" in bide("route", "unset", "automations")
    assert "key kept" in bide(*command)


def test_a_hosted_route_offers_its_small_model_as_the_compactor_and_only_a_yes_takes_it(bide, api, name):
    command, small = ("route", "set", "anthropic", "--no-check"), "anthropic:claude-haiku-5-5"
    [line] = bide.run(*command, "--key-env", "MINE", env={"MINE": "dummy-3"}, input="y\n").err.splitlines()
    assert line.endswith(f"bide route set {small} --for compactor --presence {name}")
    for reply in ("", "y"):
        assert api.routes()["compactor"] is None
        with bide.on_terminal(*command, columns=400) as terminal:
            terminal.expect("sends Anthropic every message, with the last turns and the nearest notes")
            terminal.expect("for 1,000 messages")
            terminal.answer("Use it as the compactor? [y/N]", reply)
            assert terminal.finish() == 0
    assert api.routes()["compactor"]["model"] == small
    assert bide.run(*command).err == ""


def test_raising_a_presence_makes_the_same_offer(bide, api, shared, name):
    command = ("raise", f"Cy{name}", "--route", "anthropic", "--key-env", "ANTHROPIC_API_KEY")
    with bide.on_terminal(*command, env={"ANTHROPIC_API_KEY": "dummy-raised-key"}) as terminal:
        terminal.answer("Use it as the compactor?", "y")
        for offer in ("read the web? [y/N]", "chat app too? [none]"):
            terminal.answer(offer, "")
        assert terminal.finish() == 0
    assert shared.client(f"Cy{name}").routes()["compactor"]["has_key"]
    assert api.routes()["compactor"] is None
    assert not shared.client(f"Cy{name}").web.status()["on"]


def test_a_script_on_a_terminal_raises_a_presence_without_a_question(bide, name):
    with bide.on_terminal("raise", f"Di{name}", launch="in a script") as terminal:
        assert terminal.finish() == 0
    assert terminal.text == f"Raised Di{name}, on local. `bide` opens the chat.\n"


def test_revoking_a_key_names_the_intents_that_it_pauses(bide, api, shared):
    key = api.create_key(["talk"])
    shared.client(key=key["secret"]).intents.add(name="tea", schedule="every 9h", notify="Tea.")
    assert "Paused until `bide intents resume`: tea." in bide("keys", "revoke", key["id"], "--yes")


@pytest.mark.parametrize(
    ("flags", "given"),
    [
        (["--key-env", "MINE"], {"env": {"MINE": "dummy-1"}}),
        (["--key-stdin"], {"input": "\ufeffdummy-1\r\n"}),
    ],
)
def test_the_daemon_goes_on_with_the_key_that_a_flag_gave(bide, api, flags, given):
    with ScriptedRoute("Unlocked.", key="dummy-1") as locked:
        assert "dummy-1" not in bide("route", "set", "other", "--base-url", locked.url, *flags, **given)
        assert api.say("Hello")["reply"] == "Unlocked."


def test_setting_an_effort_keeps_the_context_until_it_is_reset(bide):
    route = ["route", "set", "ollama:llama3", "--for", "automations", "--no-check"]
    bide(*route, "--context", "16000")
    assert "high effort, context 16,000" in " ".join(bide(*route, "--effort", "high").split())
    assert "ollama:llama3 context 4,096" in " ".join(bide(*route, "--reset").split())


def test_setting_a_route_tries_it_and_its_fallback_and_a_key_can_be_removed(bide, api):
    with Ollama(context=8192) as box:
        command = ("route", "set", "big", "--base-url", box.url, "--fallback", "small", "--key-stdin")
        box.on_trial = lambda request: (
            Reply(calls=[Call("ping")]) if request.body["model"] == "big" else Status(404)
        )
        result = bide.run(*command, input="dummy-4")
        told = " ".join(result.err.split())
        assert "answers and calls tools. Its context is 8,192 tokens (reported)." in told
        assert "has no model named 'small'" in told
        assert f"fallback small at {box.url}" in " ".join(result.out.split())
        assert bide.json("route", "keys") == [{"destination": box.url, "in_use": True}]
        bide("route", "remove-key", box.url, "--yes")
        assert not api.routes()["chat"]["has_key"]

        command = ("route", "set", "big", "--base-url", box.url, "--no-check", "--fallback", "openai")
        assert "--fallback-key-env OPENAI_API_KEY" in bide.refused(*command)
        keyed = {"env": {"MINE": "dummy-5"}}
        assert "exactly one" in bide.refused(
            *command, "--fallback", "google", "--fallback-key-env", "MINE", **keyed
        )
        bide(*command, "--fallback-key-env", "MINE", **keyed)
        assert api.route_keys() == [{"destination": "openai", "in_use": True}]
        assert api.set_route("big", base_url=box.url, reset=True)["chat"]["fallbacks"] == []


def test_an_unknown_route_and_a_key_in_place_of_its_variable_are_refused(bide):
    assert "Did you mean anthropic" in bide.refused("route", "set", "antropic:claude")
    assert "dummy-2" not in bide.refused("route", "set", "openai", "--key-env", "dummy-2")


def test_preferences_take_dotted_names_lists_and_none(bide, api):
    settings = ["call_me", "007", "memory.fade_days=none", "memory.policy.preserve_tags", "work, health"]
    bide("prefs", "set", *settings, "max-memories", "500", "merge_duplicates", "no")
    preferences = api.preferences()
    policy = preferences["memory"]["policy"]
    assert (preferences["call_me"], preferences["memory"]["fade_days"]) == ("007", None)
    assert sorted(policy["preserve_tags"]) == ["health", "work"]
    assert (policy["max_memories"], policy["merge_duplicates"]) == (500, False)
    assert ["memory.fade_days", "none"] in [line.split() for line in bide("prefs").splitlines()]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        (["fade_dys", "3"], "Did you mean memory.fade_days?"),
        (["fade_days", "soon"], "Give a number"),
        (["fade_days", "-3"], "fade_days"),
        (["language"], "has no value"),
    ],
)
def test_a_bad_preference_changes_none(bide, api, setting, cause):
    before = api.preferences()
    assert cause in bide.refused("prefs", "set", "tone", "dry", *setting)
    assert api.preferences() == before


def test_a_timer_that_would_take_notes_at_once_says_how_many_and_asks(bide, api):
    api.add_note("The gate is green.", key="gate")
    api.edit_note("gate", "The gate is red.")
    before = api.memory(faded=True)
    assert "This erases 1 note at once" in bide.refused("prefs", "set", "bin_days", "0", input="y\n")
    with bide.on_terminal("prefs", "set", "bin_days", "0") as terminal:
        terminal.answer("[y/N]", "n")
        assert terminal.finish() == 1
    assert (api.memory(faded=True), api.preferences()["memory"]["bin_days"]) == (before, 90)
    bide("prefs", "set", "bin_days", "0", "--yes")
    eventually(lambda: not api.memory(faded=True)["faded"])


def test_standing_instructions_are_added_reworded_and_removed(bide, api):
    key = bide.json("standing", "add", "Answer in French.")["key"]
    bide("standing", "edit", key, "Answer in Welsh.")
    assert "Welsh" in bide.refused("standing", "rm", key)
    bide("standing", "rm", key, "-y")
    assert [note["note"] for note in api.standing()] == ["Be honest."]


def test_keys_are_made_rotated_and_revoked(bide, shared):
    key = bide.json("keys", "create", "--scope", "talk", "memory:read", "--scope", "memory:write")
    assert sorted(key["scopes"]) == ["memory:read", "memory:write", "talk"]
    listing = bide("keys", "ls")
    assert key["id"] in listing
    assert key["secret"] not in listing
    client = shared.client(key=bide("keys", "rotate", key["id"]).strip())
    assert client.memory()["standing"]
    for made in bide.json("keys"):
        bide("keys", "revoke", made["id"], "--yes")
    with pytest.raises(AuthFailed):
        client.memory()
