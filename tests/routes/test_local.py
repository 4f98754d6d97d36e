"""The local route's plumbing, on the smallest real model."""

import asyncio
import json
import subprocess
import sys
from types import SimpleNamespace

import httpx2
import psutil
import pytest

from bide.downloads import fetch
from bide.errors import DownloadFailed, RouteFailed
from bide.routes import (
    ContextOverflow,
    Message,
    Patience,
    Prompt,
    Route,
    Routes,
    ToolCall,
    ToolResult,
    ToolSpec,
)
from bide.routes.local import weights

pytestmark = pytest.mark.anyio

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROUTE = Route(f"local:{TINY}", context=1024)
CAPITAL = Prompt("Be brief.", [Message("user", "What is the capital of France?")], max_tokens=12)
CITY = {"type": "object", "properties": {"city": {"enum": ["Porto", "Faro"]}}, "required": ["city"]}


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def loaded():
    routes = Routes(Patience(backoff=0.05))
    await routes.prepare(ROUTE, None)
    yield routes
    await routes.close()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


async def test_it_answers_in_pieces(loaded):
    pieces = []
    answer = await loaded.ask(ROUTE, None, CAPITAL, pieces.append)
    assert "Paris" in answer.text
    assert len(pieces) > 1


async def test_json_is_held_to_its_schema(loaded):
    prompt = Prompt("", CAPITAL.messages, max_tokens=60)
    written = (await loaded.ask_json(ROUTE, None, prompt, {**CITY, "additionalProperties": False})).text
    assert json.loads(written) in ({"city": "Porto"}, {"city": "Faro"})


async def test_tools_and_their_results_reach_the_model(loaded, monkeypatch):
    # Only the count matters. By chance the four tokens may be the start of a call, which is no answer.
    monkeypatch.setattr(
        "bide.routes.connection.Connection._checked",
        lambda _, response, *__: SimpleNamespace(text="", input_tokens=response.usage.input_tokens),
    )

    async def read(messages, description):
        tools = [ToolSpec("weather", description, CITY)]
        return (await loaded.ask(ROUTE, None, Prompt("", messages, tools, max_tokens=4))).input_tokens

    call = Message("assistant", calls=[ToolCall("a", "weather", {"city": "Faro"})])
    result = Message("tool", results=[ToolResult("a", "weather", "sun " * 50)])
    bare = await read(CAPITAL.messages, "Forecasts.")
    assert await read(CAPITAL.messages, "Forecasts. " + "rain " * 30) >= bare + 30
    assert await read([*CAPITAL.messages, call, result], "Forecasts.") >= bare + 65


async def test_a_prompt_beyond_its_context_is_an_overflow(loaded):
    with pytest.raises(ContextOverflow):
        await loaded.ask(ROUTE, None, Prompt("", [Message("user", "word " * 2000)]))


async def test_llama_cpp_behind_a_base_url_tells_its_context_and_its_overflow(loaded, routes):
    async with loaded._local_model(ROUTE).serving(None) as (url, key):
        route = Route("any", base_url=url)
        await routes.ask_context(route, key)
        assert (routes.fitted(route).context_tokens, routes.fitted(route).context_source) == (
            1024,
            "reported",
        )
        with pytest.raises(ContextOverflow):
            await routes.ask(route, key, Prompt("", [Message("user", "word " * 2000)]))


async def test_the_server_is_closed_to_other_users_and_to_web_pages(loaded):
    [listening] = [
        c for c in psutil.Process(loaded.status(ROUTE).pid).net_connections() if c.status == "LISTEN"
    ]
    assert listening.laddr.ip == "127.0.0.1"
    url, origin = f"http://127.0.0.1:{listening.laddr.port}", {"origin": "http://localhost"}
    with httpx2.Client(base_url=url, headers=origin, trust_env=False) as http:
        assert http.post("/v1/chat/completions", json={}).status_code == 401
        assert http.get("/").status_code in (401, 404)
        assert not http.options("/v1/chat/completions").headers.get("access-control-allow-origin")


async def test_a_crash_midway_is_followed_by_a_restart_and_a_whole_answer(loaded):
    first, shown = loaded.status(ROUTE).pid, []

    def crash_once(piece):
        if not shown:
            psutil.Process(first).kill()
        shown.append(piece)

    story = Prompt("", [Message("user", "Tell a long story.")], max_tokens=30)
    answer = await loaded.ask(ROUTE, None, story, crash_once, lambda: shown.append(None))
    assert "".join(shown[shown.index(None) + 1 :]) == answer.text
    assert loaded.status(ROUTE).pid not in (first, None)


async def test_callers_share_one_start_which_outlives_a_cancelled_one_and_ends_when_idle(loaded, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    routes, labels = Routes(Patience(idle=0.3)), []
    before = len(psutil.Process().children())
    leaving = asyncio.create_task(routes.prepare(ROUTE, None))
    staying = asyncio.create_task(routes.prepare(ROUTE, None, lambda label, *_: labels.append(label)))
    await until(lambda: routes.status(ROUTE).pid)
    leaving.cancel()
    await staying
    assert labels == ["Loading SmolLM2-135M-Instruct-Q8_0"]
    assert len(psutil.Process().children()) == before + 1
    pid = routes.status(ROUTE).pid
    await until(lambda: routes.status(ROUTE).state == "stopped")
    assert not psutil.pid_exists(pid)
    assert "Paris" in (await routes.ask(ROUTE, None, CAPITAL)).text
    await routes.close()


async def test_closing_ends_a_start(routes):
    preparing = asyncio.create_task(routes.prepare(ROUTE, None))
    await until(lambda: routes.status(ROUTE).pid)
    pid = routes.status(ROUTE).pid
    await routes.close()
    with pytest.raises(RouteFailed, match="stopped while it started"):
        await preparing
    assert not psutil.pid_exists(pid)


async def test_it_dies_with_a_daemon_that_is_killed(loaded):
    program = f"""
import asyncio
from bide.routes import Route, Routes
async def main():
    routes = Routes()
    await routes.prepare({ROUTE!r}, None)
    print(routes.status({ROUTE!r}).pid, flush=True)
    await asyncio.sleep(200)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as daemon:
        child = psutil.Process(int(daemon.stdout.readline()))
        daemon.kill()

    def dead():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await until(dead)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(None, "no file at"), (b"text", "not a GGUF file"), (b"GGUF cut short", "could not load")],
)
async def test_a_bad_file_gets_one_clear_error(routes, tmp_path, content, complaint):
    if content:
        (tmp_path / "a.gguf").write_bytes(content)
    route = Route(f"local:{tmp_path / 'a.gguf'}")
    with pytest.raises(RouteFailed, match=complaint):
        await routes.ask(route, None, CAPITAL)
    assert routes.status(route).state == "failed"
    assert complaint in routes.status(route).notice


async def test_a_first_start_without_a_network_is_a_failed_download(routes, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(DownloadFailed, match="Qwen3-4B"):
        await routes.prepare(Route("local"), None)


@pytest.fixture
def sources():
    return {name: fetch(TINY, name) for name in weights.SOURCES}


def test_the_default_falls_back_says_so_and_remembers(sources, hub, home):
    hub.files = {f"{weights.FALLBACK}/{name}": path.read_bytes() for name, path in sources.items()}
    labels = []
    first = weights.obtain("", lambda label, *_: labels.append(label.split()[0]))
    assert list(dict.fromkeys(labels)) == ["Qwen3-4B", "Downloading", "Converting"]
    assert "SmolLM2-1.7B" in first.notice
    assert [path for path in home.rglob("*") if path.is_file() and path.stat().st_size > 1e6] == [first.path]

    hub.asked.clear()
    assert weights.obtain("", print) == first
    assert hub.asked == []

    hub.files = {f"{weights.PREFERRED}/{weights.PREFERRED_FILE}": b"GGUF"}
    better = weights.obtain(weights.PREFERRED, print)
    hub.asked.clear()
    assert weights.obtain("", print) == weights.obtain(weights.PREFERRED, print) == better
    assert (better.notice, hub.asked) == (None, [])


def test_an_interrupted_conversion_leaves_nothing(sources, tmp_path, monkeypatch):
    def full(*_):
        raise OSError

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError):  # noqa: PT011
        weights.convert(sources, tmp_path / "a.gguf", weights.Kind.F16, lambda *_: None)
    assert list(tmp_path.iterdir()) == []


def test_a_repositorys_four_bit_file_is_picked_unless_another_is_named():
    files = ["README.md", "mmproj-Q4_K_M.gguf", "a-Q4_K_M-00001-of-00002.gguf", "a-Q8_0.gguf", "a-Q4_0.gguf"]
    assert [weights.pick(files, wanted) for wanted in ("", "q8_0", "Q2_K")] == [
        "a-Q4_0.gguf",
        "a-Q8_0.gguf",
        None,
    ]
