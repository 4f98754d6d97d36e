"""One route's client, and one attempt at a streamed request through it."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from typing import Any, cast

import anyio
import httpx2
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import (
    InstructionPart,
    ModelResponse,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from bide.errors import RouteFailed
from bide.routes import diagnosis, vendors
from bide.routes.failures import Transient
from bide.routes.messages import Answer, Prompt, encodable
from bide.routes.repairs import Markup
from bide.routes.route import CONTEXTS, OLLAMA_CONTEXT, Route
from bide.routes.translation import to_answer, to_vendor, written_calls

# A reply comes in pieces of about a token, and no model writes this many. It stops a server stuck in a loop.
MOST_PIECES = 250_000
_OWN_PROTOCOLS = ("anthropic", "google", "openai")


_SECONDS = 5
_LOADING_SECONDS = 600
# The names in the model lists of vLLM, OpenRouter and Together, Groq, and Mistral.
_LISTED_AS = ("max_model_len", "context_length", "context_window", "max_context_length")


class Connection:
    """It imports the vendor's library, which is slow, so construct it off the event loop."""

    def __init__(self, route: Route, url: str, key: str | None, stall: float) -> None:
        self._route, self._url, self._key = route, url, key
        self._stall = stall
        self._http = vendors.http_client(route, url, key)
        self._model = vendors.build_model(route, url, self._http)
        self._marks_cache = route.needs_key and self._model.profile.get("supports_cache", False)
        # anyio imports its backend and its sockets on first use, which would be on the event loop.
        asyncio.run(anyio.sleep(0))

    async def close(self) -> None:
        await self._http.aclose()

    async def served_context(self) -> int | None:
        """Returns the context that the model really has, or None if nobody says."""
        if self._route.needs_key and (listed := self._model.profile.get("context_window")):
            return listed
        if self._route.provider in _OWN_PROTOCOLS:
            return None
        try:
            return await _served_context(self._http, self._url, self._route.name)
        except httpx2.HTTPError as error:
            raise diagnosis.diagnose(error, self._route, self._key, Prompt("", [])) from None

    async def transcribe(self, format: str, audio: bytes) -> Answer:
        """Asks by OpenAI's transcription protocol, whose servers tell the format from the file's name."""
        route, url = self._route, f"{self._url}/audio/transcriptions"
        form: dict[str, Any] = {"data": {"model": route.name}, "files": {"file": (f"audio.{format}", audio)}}
        try:
            async with asyncio.timeout(self._stall):
                response = await self._http.post(url, **form)
            if not response.is_success:
                raise ModelHTTPError(response.status_code, route.name, response.text)
            return Answer(encodable(response.json()["text"]).strip())
        except (*diagnosis.FAULTS, ValueError, KeyError) as error:
            failure = diagnosis.diagnose(error, route, self._key, Prompt("", []))
            fix = "Check the model, its URL and its key with `bide route set MODEL --for speech`."
            raise type(failure)(failure.cause, fix) from None

    async def stream(
        self, prompt: Prompt, on_text: Callable[[str], object], schema: Mapping[str, Any] | None = None
    ) -> Answer:
        """Returns a whole answer that is not empty, or raises `RouteFailed`.

        Its text is not always what `on_text` was given, some of which may have turned out to be reasoning.
        """
        pieces: list[str] = []
        response = None
        markup = None if self._route.provider in _OWN_PROTOCOLS else Markup(prompt)
        async with aclosing(self._receive(prompt, schema)) as received:
            async for item in received:
                if isinstance(item, ModelResponse):
                    response = item
                    continue
                if len(pieces) == MOST_PIECES:
                    raise RouteFailed(f"{self._route.label} does not stop writing.", diagnosis.LATER)
                pieces.append(item)
                if text := markup.feed(item) if markup else item:
                    on_text(text)
        assert response
        text, written = markup.finish() if markup else ("".join(pieces), [])
        return self._checked(response, text, written)

    async def _receive(
        self, prompt: Prompt, schema: Mapping[str, Any] | None
    ) -> AsyncGenerator[str | ModelResponse]:
        """Yields each event's text, then the response. So a listener's bug is not the route's."""
        settings = vendors.model_settings(self._route, prompt)
        if schema is not None and self._route.is_local:
            settings["temperature"] = 0
        request = model_request_stream(
            self._model,
            to_vendor(prompt, self._route, mark_cache=self._marks_cache),
            model_settings=settings,
            model_request_parameters=self._parameters(prompt, schema),
            instrument=False,
        )
        now = asyncio.get_running_loop().time
        try:
            async with asyncio.timeout(self._stall) as silence, request as stream:
                async for event in stream:
                    silence.reschedule(now() + self._stall)
                    yield _text_of(event)
                response = stream.get()
        except diagnosis.FAULTS as error:
            raise diagnosis.diagnose(error, self._route, self._key, prompt) from None
        yield response

    def _parameters(self, prompt: Prompt, schema: Mapping[str, Any] | None) -> ModelRequestParameters:
        parameters = ModelRequestParameters(
            instruction_parts=[InstructionPart(encodable(prompt.system))] if prompt.system.strip() else [],
            function_tools=[
                ToolDefinition(
                    name=tool.name,
                    description=tool.description,
                    parameters_json_schema=dict(tool.parameters),
                    strict=False,
                )
                for tool in prompt.tools
            ],
        )
        if schema is None:
            return parameters
        output = OutputObjectDefinition(dict(schema), name="answer")
        return replace(parameters, output_mode="native", output_object=output)

    def _checked(self, response: ModelResponse, text: str, written: list[str]) -> Answer:
        route, reason = self._route, response.finish_reason
        # A server that parsed the calls may have left their text in as well.
        parsed = [] if response.tool_calls else [written_calls(each) for each in written]
        if None in parsed and reason != "length":
            fix = "Switch on the server's parser of tool calls for this model, or choose another model."
            raise Transient(f"{route.label} wrote a tool call as text that cannot be read.", fix)
        calls = [call for each in parsed for call in each or ()]
        said_anything = bool(text.strip() or response.tool_calls or calls)
        if reason == "content_filter":
            raise diagnosis.declined(route)
        if reason == "length" and not said_anything:
            raise RouteFailed(f"{route.label} used up its tokens before it answered.", "Lower the effort.")
        if not said_anything:
            raise diagnosis.empty(route)
        # Over Chat Completions, pydantic-ai has checked already that the stream came to its end.
        ended = reason or self._model.profile.get("openai_chat_streaming_requires_finish_reason")
        if reason == "error" or not (ended or "finish_reason" in (response.provider_details or {})):
            raise Transient(f"{route.label} broke off its reply.", diagnosis.LATER)
        return to_answer(response, text, route, calls)


def _text_of(event: ModelResponseStreamEvent) -> str:
    if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
        return encodable(event.part.content)
    if isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
        return encodable(event.delta.content_delta)
    return ""


# Chat Completions has no request for the context that a server really serves, so each is asked its own way.


async def _served_context(http: httpx2.AsyncClient, url: str, model: str) -> int | None:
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
