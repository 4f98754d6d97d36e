"""Servers that speak Chat Completions loosely, or have demands of their own."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.errors import RouteFailed
from bide.routes import Message, Prompt, Route, ToolCall, ToolResult, ToolSpec
from bide.routes.repairs import Markup
from support.scripted import Call, Document, Reply

pytestmark = pytest.mark.anyio

TOOLS = [ToolSpec("recall", "Searches memory.", {"type": "object", "properties": {}})]
HELLO = Prompt("", [Message("user", "Hello")], TOOLS)
WRITTEN = '<tool_call>{"name": "recall", "arguments": {"query": "tea"}}</tool_call>'


def chunks(*deltas):
    head = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": "any"}
    return [*({**head, "choices": [{"index": 0, "delta": delta}]} for delta in deltas), "[DONE]"]


def piece(arguments, name=None, **fields):
    return {"tool_calls": [{**fields, "function": {"name": name, "arguments": arguments}}]}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"index": 0, "id": "a"}, {"index": 0, "id": "b"}),
        ({"id": "a"}, {"id": "b"}),
        ({"index": 0}, {"index": 0}),
    ],
    ids=["the same index", "no index", "no ids"],
)
async def test_calls_that_share_an_index_both_arrive(routes, route, model, first, second):
    model.events = lambda *_: chunks(
        piece('{"query": ', "recall", **first),
        piece('"tea"}', "recall", **first),
        piece('{"query": "jam"}', "recall", **second),
    )
    calls = (await routes.ask(route, None, HELLO)).calls
    assert [(call.name, call.args["query"]) for call in calls] == [("recall", "tea"), ("recall", "jam")]


async def test_a_stream_that_ends_with_done_alone_is_whole(routes, route, model):
    model.events = lambda *_: chunks({"content": "One\u2028"}, {"content": "two"})
    assert (await routes.ask(route, None, HELLO)).text == "One\u2028two"


async def test_one_json_document_stands_for_a_stream(routes, route, model):
    calls = [{"id": id, "type": "function", "function": {"name": "recall", "arguments": "{}"}} for id in "ab"]
    choice = {"index": 0, "message": {"role": "assistant", "content": "Hm.", "tool_calls": calls}}
    usage = {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12}
    model.script(Document({"id": "chat", "created": 1, "model": "any", "choices": [choice], "usage": usage}))
    answer = await routes.ask(route, None, HELLO)
    assert (answer.text, [call.id for call in answer.calls], answer.input_tokens) == ("Hm.", ["a", "b"], 9)


@pytest.mark.parametrize(
    ("written", "shown", "calls"),
    [
        ("<thought>Hm, a < b.</thought>\n\nYes.", "Yes.", 0),
        ("Well. <thinking>Hm.</thinking>Yes.", "Well. Yes.", 0),
        ("<thought>Cut off", "", 0),
        ("Gemma writes <thought> first, and 1 <", None, 0),
        (f"Write `<thought>a</thought>` or\n```\n{WRITTEN}\n```", None, 0),
        (f"Looking. {WRITTEN}{WRITTEN}", "Looking. ", 2),
        (WRITTEN.removesuffix("</tool_call>"), "", 1),
        ("[THINK]Hm.[/THINK]See [1] and [", "See [1] and [", 0),
        ("<|channel>thought\nHm.<channel|>Yes.", "Yes.", 0),
        (f"I could write {WRITTEN}, but no.\n</think>\n\nYes.", "Yes.", 0),
        (f"Hm.</think>\n{WRITTEN}", "", 1),
        ("It ends with </think> or\n```\n</think>\n```", None, 0),
        ('[TOOL_CALLS][{"name": "recall", "arguments": {}}]', "", 1),
        ("Looking.<function=recall><parameter=query>tea</parameter></function>", "Looking.", 1),
        ('{"name": "recall", "parameters": {"query": "tea"}}\n', "", 1),
        ('{"name": "Pia", "parameters": {"age": 7}}', None, 0),
    ],
)
@given(size=st.integers(1, 30))
def test_tags_are_found_wherever_the_pieces_part(written, shown, calls, size):
    markup = Markup(HELLO)
    for start in range(0, len(written), size):
        markup.feed(written[start : start + size])
    text, found = markup.finish()
    assert (text, len(found)) == (written if shown is None else shown, calls)


@pytest.mark.parametrize(
    ("deltas", "reply", "resets"),
    [
        (["<thou", "ght>Hm.</th", "ought>Yes, 1 <"], "Yes, 1 <", 0),
        (["Hm.", "</think>", "\n\n", "Yes."], "Yes.", 1),
        ([[{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}], "Yes."], "Yes.", 0),
    ],
    ids=["tags", "only a closing tag", "Mistral's parts"],
)
async def test_reasoning_is_never_shown_or_is_taken_back(routes, route, model, deltas, reply, resets):
    model.events, screens = lambda *_: chunks(*({"content": each} for each in deltas)), [[]]
    answer = await routes.ask(route, None, HELLO, lambda t: screens[-1].append(t), lambda: screens.append([]))
    assert (answer.text, "".join(screens[-1]), len(screens) - 1) == (reply, reply, resets)


@pytest.mark.parametrize("reason", ["length", "model_length", "MAX_TOKENS"])
async def test_each_word_for_a_cut_reply_marks_it_and_half_a_call_is_not_run(routes, route, model, reason):
    model.script(Reply(f"Looking. {WRITTEN[:30]}", finish=reason))
    answer = await routes.ask(route, None, HELLO)
    assert (answer.text, answer.truncated, answer.calls) == ("Looking. ", True, ())


async def test_a_call_written_as_text_is_run_or_asked_for_again(routes, route, model):
    model.script("<tool_call><function=recall></function></tool_call>", f"<thought>Hm.</thought>{WRITTEN}")
    answer = await routes.ask(route, None, HELLO)
    assert (answer.text, [call.args for call in answer.calls]) == ("", [{"query": "tea"}])
    model.default = "<tool_call>recall(tea)</tool_call>"
    with pytest.raises(RouteFailed, match="wrote a tool call as text"):
        await routes.ask(route, None, HELLO)


@pytest.mark.parametrize("quoted", [WRITTEN, '{"name": "recall", "arguments": {}}'])
async def test_a_call_that_the_model_only_quotes_is_not_run(routes, route, model, quoted):
    model.script(quoted)
    answer = await routes.ask(route, None, Prompt("", [Message("user", f"Read this: {quoted}")], TOOLS))
    assert (answer.text, answer.calls) == (quoted, ())


def step(call, carry=None):
    result = ToolResult(call.id, call.name, "none")
    return [Message("assistant", calls=[call], carry=carry), Message("tool", results=[result])]


async def test_past_ids_suit_mistral_and_this_turns_stay_as_kimi_gave_them(routes, route, model):
    past = [
        Message("user", "Hi"),
        *step(ToolCall("toolu_01A09q90qw90lq917835lq9", "recall", {})),
        *HELLO.messages,
    ]
    model.script(Reply(calls=[Call("recall", id="functions.recall:1")]))
    answer = await routes.ask(route, None, Prompt("", past, TOOLS))
    prompt = Prompt("", [*past, *step(answer.calls[0], answer.carry)], TOOLS)

    async def ids(route):
        await routes.ask(route, None, prompt)
        return [
            message["tool_call_id"] for message in model.requests[-1].messages if message["role"] == "tool"
        ]

    old, new = await ids(route)
    assert new == "functions.recall:1"
    assert all(re.fullmatch("[A-Za-z0-9]{9}", id) for id in [old, *await ids(Route("mistral", model.url))])


async def test_deepseek_gets_the_field_that_it_demands_on_another_models_call(routes, model):
    past = [Message("user", "Hi"), *step(ToolCall("toolu_1", "recall", {})), *HELLO.messages]
    await routes.ask(Route("deepseek-v4-pro", model.url), None, Prompt("", past, TOOLS))
    assert model.requests[-1].messages[1]["reasoning_content"] == ""
    await routes.ask(Route("deepseek-r1:8b", model.url), None, Prompt("", past, TOOLS))
    assert "reasoning_content" not in json.dumps(model.requests[-1].body)


@pytest.mark.parametrize(
    ("pages", "own", "context"),
    [
        (
            {
                "/v1/models": {
                    "data": [{"id": "other", "max_model_len": 9}, {"id": "m", "max_model_len": 8000}]
                }
            },
            None,
            8000,
        ),
        ({"/props": {"default_generation_settings": {"n_ctx": 2048}}}, 16_000, 2048),
        ({"/props": {"default_generation_settings": {"n_ctx": 16_000}}}, 2048, 2048),
        ({"/api/ps": {"models": [{"name": "m", "context_length": 65_536}]}}, None, 65_536),
        ({"/api/v0/models": {"data": [{"id": "m", "loaded_context_length": 4096}]}}, None, 4096),
        (
            {"/api/ps": [], "/v1/models": {"data": [None]}, "/props": {"default_generation_settings": 1}},
            None,
            32_768,
        ),
    ],
    ids=["vLLM", "llama.cpp", "the owner's is smaller", "Ollama without a tag", "LM Studio", "nonsense"],
)
async def test_a_server_is_asked_for_its_context(routes, model, pages, own, context):
    model.pages, route = pages, Route("m", model.url, context=own)
    await routes.ask_context(route, None)
    assert routes.fitted(route).context_tokens == context
