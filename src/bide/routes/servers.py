"""Asks a server how much context it really serves. Chat Completions has no request for that."""

from typing import Any, cast

import httpx2

from bide.routes.route import CONTEXTS, OLLAMA_CONTEXT

_SECONDS = 5
_LOADING_SECONDS = 600
# The names in the model lists of vLLM, OpenRouter and Together, Groq, and Mistral.
_LISTED_AS = ("max_model_len", "context_length", "context_window", "max_context_length")


async def served_context(http: httpx2.AsyncClient, url: str, model: str) -> int | None:
    """Returns None if the server does not say. Raises `httpx2.HTTPError` if it cannot be reached."""
    root = url.removesuffix("/v1")
    if "models" in (running := await _ask(http, f"{root}/api/ps")):
        return await _of_ollama(http, root, model, running)
    listed = _entry(await _ask(http, f"{url}/models"), "data", "id", model)
    if tokens := _tokens(*map(listed.get, _LISTED_AS)):
        return tokens
    llama_cpp = _object((await _ask(http, f"{root}/props")).get("default_generation_settings"))
    if tokens := _tokens(llama_cpp.get("n_ctx")):
        return tokens
    lm_studio = _entry(await _ask(http, f"{root}/api/v0/models"), "data", "id", model)
    return _tokens(lm_studio.get("loaded_context_length"))


async def _of_ollama(http: httpx2.AsyncClient, root: str, model: str, running: dict[str, Any]) -> int | None:
    """Ollama picks a context as it loads a model, which a request without a prompt makes it do."""
    if model.endswith("cloud"):
        return None
    if not _entry(running, "models", "name", model):
        await _ask(http, f"{root}/api/generate", {"model": model, "stream": False})
        running = await _ask(http, f"{root}/api/ps")
    return _tokens(_entry(running, "models", "name", model).get("context_length")) or OLLAMA_CONTEXT


async def _ask(http: httpx2.AsyncClient, url: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
    if body:
        response = await http.post(url, json=body, timeout=_LOADING_SECONDS)
    else:
        response = await http.get(url, timeout=_SECONDS)
    try:
        return _object(response.json()) if response.is_success else {}
    except (ValueError, RecursionError):
        return {}


def _entry(document: dict[str, Any], field: str, key: str, name: str) -> dict[str, Any]:
    listed = document.get(field)
    entries = map(_object, cast(list[object], listed) if isinstance(listed, list) else ())
    return _object(next((entry for entry in entries if _plain(str(entry.get(key))) == _plain(name)), None))


def _plain(model: str) -> str:
    return model.lower().removesuffix(":latest")


def _object(value: object) -> dict[str, Any]:
    return cast(dict[str, Any], value) if isinstance(value, dict) else {}


def _tokens(*values: object) -> int | None:
    found = next((value for value in values if type(value) is int and value > 0), None)
    return found and min(max(found, CONTEXTS[0]), CONTEXTS[-1])
