"""A turn on routes that fail, lack tools, cut replies short or cost money."""

from dataclasses import replace

import pytest

from bide.errors import BudgetSpent, RouteFailed
from bide.loop.act import stuck
from bide.loop.window import prompt_tokens
from bide.providers import PROVIDERS
from bide.routes import Answer, Message, Prompt, ToolCall
from support.scripted import Call, Reply, ScriptedRoute, Status
from support.vendors import Anthropic, Ollama

pytestmark = pytest.mark.database("sqlite")

RECALL = Reply(calls=[Call("recall", {"query": "tea"})])


def test_the_manuals_ollama_example_chats_within_its_real_context(daemon):
    def llama3(request):
        return (
            Status(400, "registry.ollama.ai/library/llama3:70b does not support tools")
            if request.tools
            else "Hi."
        )

    with Ollama(default=llama3, context=8192) as box:
        daemon.client().raise_presence(
            "Ada", "Be honest.", route={"model": "llama3:70b", "base_url": box.url}
        )
        ada = daemon.client("Ada")
        first = ada.say("Remind me of the tea I like.")["reply"]
        assert first.startswith("Hi.")
        assert "does not support tools" in first
        daemon.restart()
        assert [ada.say(f"Part {n}. " + "Word. " * 1500)["reply"] for n in range(4)] == ["Hi."] * 4
    assert [bool(request.tools) for request in box.requests] == [True] + [False] * 5
    assert prompt_tokens(Prompt("", [Message("user", box.requests[-1].text)])) < 8192
    chat = ada.routes()["chat"]
    assert (chat["context"], chat["context_source"], chat["takes_tools"]) == (8192, "reported", False)


def test_a_short_context_still_gets_the_tools_that_fit(ada):
    with Ollama(RECALL, "Green.", context=4096) as box:
        ada.set_route("qwen3", base_url=box.url)
        assert [use["tool"] for use in ada.say("Search your memory for tea.")["used"]] == ["recall"]
    assert "recall" in box.requests[0].tools
    assert len(str(box.requests[0].body["tools"])) < 4 * 2048


def test_a_fallback_takes_over_midway_and_no_tool_runs_twice(ada, model):
    with ScriptedRoute("Green tea.", Status(402), key="spare") as spare:
        fallback = {"model": "other", "base_url": spare.url, "api_key": "spare"}
        ada.set_route("scripted", base_url=model.url, fallbacks=[fallback])
        model.script(RECALL, Reply("Half a", finish=None), Status(401), "Back again.", Status(401))
        result = ada.say("What do I drink?")
        assert (result["reply"], result["fallback"], len(result["used"])) == ("Green tea.", "other", 1)
        assert spare.requests[0].messages[-1]["role"] == "tool"
        assert "fallback" not in ada.say("And now?")
        with pytest.raises(RouteFailed, match=r"did not accept the key.*fallback failed.*out of credit"):
            ada.say("And then?")
    assert all("authorization" not in request.headers for request in model.requests)


def test_a_cut_reply_a_repeated_call_and_a_request_too_large(ada, model):
    model.script(Reply("Once upon a", finish="length"))
    result = ada.say("Tell me a story.")
    assert result["truncated"]
    assert result["reply"].startswith("Once upon a\n\n[The reply was cut off")

    model.default = lambda request: RECALL if request.tools else "Green."
    assert ada.say("What do I drink?")["reply"] == "Green."
    assert len(model.requests) == 5
    assert "Answer now" in model.requests[-1].last

    model.default = Status(429, "Request too large on tokens per min (TPM): Limit 600, Requested 3000.")
    with pytest.raises(RouteFailed, match="Limit 600, Requested 3000"):
        ada.say("And now?")


@pytest.mark.parametrize(
    ("names", "is_stuck"), [("aa", False), ("aaa", True), ("ababab", True), ("tatbt", False), ("aaab", False)]
)
def test_a_call_may_be_repeated_after_something_new(names, is_stuck):
    assert stuck([ToolCall(str(n), name, {}) for n, name in enumerate(names)]) is is_stuck


def test_reasoning_goes_back_with_an_earlier_turns_call_to_its_own_route_alone(ada, model):
    plain = model.events

    def reasoning(request, reply):
        first, *rest = plain(request, reply)
        first["choices"][0]["delta"]["reasoning_content"] = "I should look."
        return [first, *rest]

    def sent_back():
        return [m.get("reasoning_content") for m in model.requests[-1].messages if "tool_calls" in m]

    model.events = reasoning
    ada.set_route("deepseek-v4-pro", base_url=model.url)
    model.script(RECALL)
    for text in ("What do I drink?", "Thanks."):
        ada.say(text)
        assert sent_back() == ["I should look."]
    ada.set_route("mistral-large", base_url=model.url)
    ada.say("Hello.")
    assert sent_back() == [None]


@pytest.fixture
def anthropic(monkeypatch):
    with Anthropic() as server:
        moved = replace(PROVIDERS["anthropic"], url=server.url.removesuffix("/v1"))
        monkeypatch.setitem(PROVIDERS, "anthropic", moved)
        yield server


def test_each_turn_reads_the_past_from_the_cache_and_usage_shows_it(anthropic, daemon, clock):
    route = {"model": PROVIDERS["anthropic"].default_model, "api_key": "dummy"}
    daemon.client().raise_presence("Ada", "Be honest.", route=route)
    ada = daemon.client("Ada")
    many = Reply(calls=[Call("recall", {"query": f"tea {n}"}) for n in range(12)])
    anthropic.script("One.", "Two.", many, "Three.", "Four.")
    for number in range(5):
        ada.say(f"This is message {number}. " + "Word. " * 50)
        clock.advance(minutes=1)
    openings = [anthropic.usage[n] for n in (0, 1, 2, 4, 5)]
    held = [each["cache_read_input_tokens"] + each["cache_creation_input_tokens"] for each in openings]
    assert [each["cache_read_input_tokens"] for each in openings] == [0, *held[:-1]]
    assert held == sorted(set(held))
    chat = ada.usage()["days"][0]["chat"]
    assert chat["cached_tokens"] == sum(each["cache_read_input_tokens"] for each in anthropic.usage)
    assert (0 < chat["cost_usd"] < 1, chat["unpriced_calls"]) == (True, 0)


@pytest.mark.database("sqlite", "postgresql")
def test_the_daily_budget_can_be_set_in_money(ada, daemon):
    ada.set_preferences({"daily_usd": 0.5})
    meter = daemon.runtime.named("Ada").meter()
    for cost in (None, 0.3, 0.3):
        meter.check("automations")
        meter.record("automations", Answer("", input_tokens=10, cost=cost))
    with pytest.raises(BudgetSpent, match=r"\$0\.5 .*daily_usd"):
        meter.check("compactor")
    meter.check("chat")
    usage = ada.usage()
    assert (usage["unattended_today_usd"], usage["days"][0]["automations"]["unpriced_calls"]) == (0.6, 1)
