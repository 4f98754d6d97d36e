from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.errors import InvalidRequest
from bide.providers import PROVIDERS
from bide.routes import Route

URL = "http://localhost:8000/v1"


@pytest.mark.parametrize(
    ("route", "provider", "name", "needs_key", "context"),
    [
        (Route(" Anthropic:claude-haiku-4-5 "), "anthropic", "claude-haiku-4-5", True, 200_000),
        (Route("openai:gpt-4"), "openai", "gpt-4", True, 8192),
        (Route("openai:next"), "openai", "next", True, 128_000),
        (
            Route("openrouter:google/gemini-3.8-flash"),
            "openrouter",
            "google/gemini-3.8-flash",
            True,
            1_000_000,
        ),
        (Route("openrouter:some/model:free"), "openrouter", "some/model:free", True, 32_768),
        (Route("ollama:gpt-oss:20b"), "ollama", "gpt-oss:20b", False, 4096),
        (Route("ollama:qwen3", context=16_000), "ollama", "qwen3", False, 16_000),
        (Route("local"), "local", "", False, 4096),
        (Route("local:Qwen/Qwen3-4B-GGUF:Q8_0"), "local", "Qwen/Qwen3-4B-GGUF:Q8_0", False, 4096),
        (Route("llama3:8b", URL), "compatible", "llama3:8b", False, 32_768),
        (Route("local", URL), "compatible", "local", False, 32_768),
    ],
)
def test_a_route_knows_its_provider_and_context(route, provider, name, needs_key, context):
    assert (route.provider, route.name, route.needs_key, route.context_tokens) == (
        provider,
        name,
        needs_key,
        context,
    )
    assert route.is_local == (provider == "local")


def test_every_suggested_model_is_a_route_of_its_provider():
    for name, provider in PROVIDERS.items():
        assert Route(provider.default_model).provider == Route(provider.small_model).provider == name


def test_a_local_path_is_made_absolute():
    assert Route("local:models/a.gguf").name == str(Path.cwd() / "models/a.gguf")
    assert Route("local:~/a.gguf").name == str(Path.home() / "a.gguf")


@pytest.mark.parametrize("url", [f"{URL}/", f" {URL}\n", f"{URL}/chat/completions"])
def test_a_pasted_url_is_tidied(url):
    assert Route("any", url).base_url == URL


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"model": ""}, "Use `local`"),
        ({"model": "openai:a\x1b[2J"}, "one line"),
        ({"model": "openai:" + "a" * 5000}, "one line"),
        ({"model": "antropic:claude-x"}, r"Did you mean anthropic:claude-x\?"),
        ({"model": "gpt-6-luna"}, r"Did you mean openai:gpt-6-luna\?"),
        ({"model": "gemini:gemini-x"}, r"Did you mean google:gemini-x\?"),
        ({"model": "locl"}, r"Did you mean local\?"),
        ({"model": "acme:big"}, "one of anthropic, openai"),
        ({"model": "openai"}, "Name one"),
        ({"model": "local:"}, "local:owner/name"),
        ({"model": "local:a/../b"}, "local:owner/name"),
        ({"model": "local", "effort": "huge"}, "low, medium, high"),
        ({"model": "local", "context": 12}, "from 1,024"),
        ({"model": "local", "context": 4096.0}, "whole number"),
    ],
)
def test_a_bad_route_names_the_fix(fields, advice):
    with pytest.raises(InvalidRequest, match=advice):
        Route(**fields)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:8000",
        "ftp://host",
        "http://",
        "http://host:port",
        "http://[::1",
        "http://a b",
        "http://a..b",
    ],
)
def test_a_bad_url_is_refused(url):
    with pytest.raises(InvalidRequest, match="not a web address"):
        Route("any", url)


@pytest.mark.parametrize("url", ["https://ana:secret@host/v1", "https://host/v1?key=secret"])
def test_a_url_with_a_secret_is_refused_without_repeating_it(url):
    with pytest.raises(InvalidRequest, match="credentials") as raised:
        Route("any", url)
    assert "secret" not in f"{raised.value} {raised.value.value}"


@given(
    st.tuples(st.sampled_from(["", "local:", "local:~", "openai:"]), st.text()).map("".join),
    st.none() | st.text().map("http://".__add__),
)
def test_any_input_is_refused_or_gives_a_route_that_survives_storage(model, url):
    try:
        route = Route(model, url)
    except InvalidRequest:
        return
    assert Route(route.model, route.base_url) == route
