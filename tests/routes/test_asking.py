import asyncio
import socket
import subprocess
import sys
import threading
import traceback

import pytest

from bide.errors import RouteFailed
from bide.routes import ContextOverflow, Message, Patience, Prompt, Route, Routes, ToolsUnsupported
from bide.routes.failures import Rejected
from support.scripted import TOO_LONG, Call, Reply, ScriptedRoute, Status

pytestmark = pytest.mark.anyio

HELLO = Prompt("Be kind.", [Message("user", "Hello")])
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


async def test_a_piece_is_passed_on_before_the_next_is_sent(routes, route, model):
    gate = threading.Event()
    model.script(Reply("One two", gate=gate))
    assert (await routes.ask(route, None, HELLO, lambda _: gate.set())).text == "One two"


async def test_a_name_goes_to_a_base_url_as_it_stands_and_without_a_key(routes, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")
    await routes.ask(Route("anthropic:gpt-6-luna", base_url=model.url), None, HELLO)
    [request] = model.requests
    assert request.body["model"] == "anthropic:gpt-6-luna"
    assert request.messages == [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "Hello"},
    ]
    assert "authorization" not in request.headers


async def test_clients_are_closed_once_too_many_lie_idle_but_never_in_use(routes, route, model, monkeypatch):
    monkeypatch.setattr("bide.routes.pool.MOST_IDLE", 1)
    gate, begun = threading.Event(), asyncio.Event()
    model.script(Reply("One two", gate=gate))
    slow = asyncio.create_task(routes.ask(route, "slow", HELLO, lambda _: begun.set()))
    await begun.wait()
    for key in "abcd":
        await routes.prepare(route, key)
    gate.set()

    assert (await slow).text == "One two"
    assert [key for *_, key in routes._connections] == ["slow", "c", "d"]


async def test_each_request_has_its_own_key_and_connections_are_kept(routes, route, model):
    for key in ("one", "two", "one\n", "two"):
        await routes.ask(route, key, HELLO)
    assert [r.headers["authorization"] for r in model.requests] == ["Bearer one", "Bearer two"] * 2
    assert model.connections == 2


@pytest.mark.parametrize(
    ("key", "complaint"), [(None, "needs an API key"), ("a\nb", "characters"), ("é", "characters")]
)
async def test_a_missing_or_impossible_key_fails_before_any_request(model, key, complaint):
    with pytest.raises(RouteFailed, match=complaint):
        await Routes(urls={"openai": model.url}).ask(Route("openai:gpt-6-luna"), key, HELLO)
    assert model.connections == 0


@pytest.mark.parametrize(
    ("fault", "attempts", "complaint"),
    [
        (Status(429), 4, "limiting the rate"),
        (Status(429, "Limit 30000, Used 25000, Requested 9000."), 4, "limiting the rate"),
        (Status(500), 4, "HTTP 500"),
        (Status(408), 4, "HTTP 408"),
        (Reply(), 4, "empty reply"),
        (Reply([" ", "\n"]), 4, "empty reply"),
        (Reply("Half", finish=None), 4, "broke off"),
        (Reply("Half", drop=True), 4, "broke off"),
        (Status(429, headers={"retry-after": "3600"}), 1, "a wait of 3600 s"),
        (Status(400), 1, "rejected the request"),
        (Status(401), 1, "did not accept the key"),
        (Status(402), 1, "out of credit"),
        (Status(403), 1, "did not accept the key"),
        (Status(404), 1, "no model named 'scripted'"),
        (Status(405), 1, "HTTP 405"),
        (Reply(finish="length"), 1, "used up its tokens"),
        (Reply(finish="content_filter"), 1, "declined"),
    ],
)
async def test_a_lasting_fault_ends_in_an_error_with_a_fix(routes, route, model, fault, attempts, complaint):
    model.default = fault
    with pytest.raises(RouteFailed, match=complaint) as raised:
        await routes.ask(route, None, HELLO)
    assert raised.value.fix
    assert not isinstance(raised.value, ContextOverflow)
    assert [request.body for request in model.requests] == [model.requests[0].body] * attempts


@pytest.mark.parametrize("status", [400, 401, 403, 429, 500])
async def test_an_error_never_repeats_the_key_or_the_conversation(routes, route, model, status):
    model.default = lambda request: Status(status, f"{request.headers['authorization']} {request.last}")
    prompt, key = Prompt("", [Message("user", "my secret")]), "secret-key"
    with pytest.raises(RouteFailed) as raised:
        await routes.ask(route, key, prompt)
    assert "secret" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("fault", "kind", "cause"),
    [
        (
            Status(404, "No endpoints found that support tool use. Try disabling a tool."),
            ToolsUnsupported,
            "no tools",
        ),
        (
            Status(400, "registry.ollama.ai/library/llama3:70b does not support tools"),
            ToolsUnsupported,
            "no tools",
        ),
        (Status(400, '"auto" tool choice requires --enable-auto-tool-choice'), ToolsUnsupported, "no tools"),
        (
            Status(404, "No endpoints found matching your data policy."),
            RouteFailed,
            "that your account allows",
        ),
        (
            Status(429, "Request too large on tokens per min (TPM): Limit 30000."),
            ContextOverflow,
            "this large",
        ),
        (Status(400, "tools.0.name: this name is not supported"), Rejected, "rejected the request"),
        (Status(500, "Unsupported param: tools"), ToolsUnsupported, "no tools"),
        (Status(404, "No endpoints found that can handle the parameters."), RouteFailed, "has no provider"),
        (Status(429, "Over the token limit: limit 6000, requested 9000"), ContextOverflow, "this large"),
        (Status(403, "Your input was flagged by moderation."), RouteFailed, "this use of it"),
        (Status(400, "Parallel tool calls are not supported."), Rejected, "rejected the request"),
    ],
)
async def test_a_refusal_gives_its_true_cause_and_the_providers_words(
    routes, route, model, fault, kind, cause
):
    model.default = fault
    with pytest.raises(RouteFailed, match=cause) as raised:
        await routes.ask(route, None, HELLO)
    assert (type(raised.value), len(model.requests)) == (kind, 1)
    assert fault.message in raised.value.cause


async def test_behind_a_gateway_the_providers_own_words_are_given(routes, route, model):
    raw = '[{"error": {"code": 400, "message": "Your region is not served."}}]'
    model.default = Status(400, "Provider returned error", metadata={"raw": raw})
    with pytest.raises(RouteFailed, match=r"“Your region is not served\.”"):
        await routes.ask(route, None, HELLO)


async def test_the_providers_words_lose_what_they_quote(routes, route, model):
    said = "I was diagnosed with lupus in Porto last spring.\n我得了狼疮"
    model.default = Status(
        400, "Bad word 'lupus' near: in Porto last spring, 得了狼疮, for org-12ab. \x1b[2J"
    )
    with pytest.raises(RouteFailed) as raised:
        await routes.ask(route, None, Prompt("", [Message("user", said)]))
    assert raised.value.cause.endswith("“Bad word […] near: […], for […].  [2J”")


@pytest.mark.parametrize(
    "fault", [TOO_LONG, Status(413), Status(400, "request exceeds the available context size")]
)
async def test_a_prompt_that_is_too_long_is_told_apart(routes, route, model, fault):
    model.script(fault)
    with pytest.raises(ContextOverflow):
        await routes.ask(route, None, HELLO)


async def test_retry_after_is_waited_for(routes, route, model):
    model.script(Status(429, headers={"retry-after": "1"}))
    await routes.ask(route, None, HELLO)
    assert model.requests[1].at - model.requests[0].at >= 1


async def test_a_reset_comes_only_after_text_was_shown(routes, route, model):
    model.script(Status(500), Reply("Half", finish=None), Status(500), "Whole")
    events = []
    await routes.ask(route, None, HELLO, events.append, lambda: events.append(None))
    assert events == ["Half", None, "Whole"]


async def test_a_stall_is_tried_once_more(route, model):
    routes = Routes(Patience(backoff=0.001, stall=0.1))
    model.default = Reply("One two", gate=threading.Event())
    with pytest.raises(RouteFailed, match=r"stopped answering\. It was tried 2 times"):
        await routes.ask(route, None, HELLO)
    await routes.close()


async def test_a_server_that_is_not_running_is_named(routes):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(RouteFailed, match=f"{address} could not be reached"):
            await routes.ask(Route("any", f"http://{address}/v1"), None, HELLO)


@pytest.mark.parametrize(
    "event",
    [
        "<html>",
        "[1, 2]",
        "null",
        {"error": {"message": "Oops."}},
        {"choices": "none"},
        {"choices": [None]},
        {"choices": [{"delta": {"content": 5}}]},
        {"choices": [{"delta": {"tool_calls": [{"function": 1}]}}]},
    ],
    ids=str,
)
async def test_a_stream_of_nonsense_is_a_failure_of_the_route(routes, route, model, event):
    model.events = lambda *_: [event]
    with pytest.raises(RouteFailed):
        await routes.ask(route, None, HELLO)


async def test_cancelling_hangs_up_at_once(routes, route, model):
    model.script(Reply("One two", gate=threading.Event()))
    begun = asyncio.Event()
    asking = asyncio.create_task(routes.ask(route, None, HELLO, lambda _: begun.set()))
    await begun.wait()
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert model.requests[0].hung_up.wait(10)
    assert (await routes.ask(route, None, HELLO)).text == "Noted."


async def test_requests_run_side_by_side(routes, route, model):
    everyone = threading.Barrier(12, timeout=30)
    model.default = lambda request: (everyone.wait(), request.last)[1]
    asked = [routes.ask(route, None, Prompt("", [Message("user", str(n))])) for n in range(12)]
    assert [answer.text for answer in await asyncio.gather(*asked)] == [str(n) for n in range(12)]


@pytest.mark.parametrize(
    "written", ['{"query": "te', "[1]", '{"n": NaN}', '{"n": 1e999}', "[" * 5000], ids=lambda w: w[:12]
)
async def test_arguments_that_are_no_json_object_come_back_as_text(routes, route, model, written):
    model.script(Reply(calls=[Call("recall", written), Call("clock", "")]))
    bad, bare = (await routes.ask(route, None, HELLO)).calls
    assert (bad.malformed, bare.malformed, bare.args) == (written, None, {})


async def test_a_reply_cut_at_its_limit_says_so(routes, route, model):
    model.script(Reply("So long", finish="length"), Reply("Done", finish="eos"))
    assert (await routes.ask(route, None, HELLO)).truncated
    assert not (await routes.ask(route, None, HELLO)).truncated


async def test_reasoning_in_tags_is_not_shown(routes, route, model):
    model.script(Reply(["<think>", "Hm.", "</think>", "Yes."]))
    assert (await routes.ask(route, None, HELLO)).text == "Yes."


async def test_a_server_without_structured_output_is_given_the_schema_in_words(routes, route, model):
    fenced = 'Here:\n```json\n{"city": "Porto"}\n```'
    model.default = lambda request: Status(400) if "response_format" in request.body else fenced
    assert (await routes.ask_json(route, None, HELLO, SCHEMA)).text == '{"city": "Porto"}'
    assert '"city"' in model.requests[-1].system


async def test_json_that_is_cut_short_is_an_error(routes, route, model):
    model.script(Reply('{"city": ', finish="length"))
    with pytest.raises(RouteFailed, match="ran out of tokens"):
        await routes.ask_json(route, None, HELLO, SCHEMA)


def test_libraries_load_only_when_needed_and_off_the_event_loop():
    program = """
import asyncio, sys, threading
from bide.routes import Message, Prompt, Route, Routes
heavy = {"pydantic", "pydantic_ai", "openai", "anthropic", "google", "httpx2", "httpcore2", "anyio", "numpy"}
routes = Routes()
assert not heavy & set(sys.modules)
class Watch:
    def find_spec(name, *_):
        if name.split(".")[0] in heavy and threading.current_thread() is threading.main_thread():
            print(name)
sys.meta_path.insert(0, Watch)
asyncio.run(routes.ask(Route("any", sys.argv[1]), None, Prompt("", [Message("user", "Hi")])))
assert "anthropic" not in sys.modules
"""
    with ScriptedRoute() as model:
        ran = subprocess.run([sys.executable, "-c", program, model.url], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")
