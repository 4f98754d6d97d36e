"""Builds pydantic-ai's model for a route. Each vendor's library is imported only by its own builder."""

import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import cache, partial
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any, cast

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.profiles import DEFAULT_PROFILE, ModelProfile, merge_profile
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.settings import ModelSettings

from bide.routes.messages import Prompt
from bide.routes.repairs import repaired_events
from bide.routes.route import Route
from bide.routes.translation import COMPATIBLE

if TYPE_CHECKING:
    from openai import AsyncOpenAI

LOCAL_REPLY_TOKENS = 768

# The libraries insist on a key, and would look for one in the environment. The real one is added last.
_PLACEHOLDER = "unused"
_KEY_HEADERS = {"anthropic": "x-api-key", "google": "x-goog-api-key"}
_SENT_HEADERS = {
    *("accept", "accept-encoding", "connection", "content-length", "content-type", "host"),
    *("anthropic-beta", "anthropic-version"),
}
# Hosted models count their reasoning against the reply's limit.
_REASONING_TOKENS = {
    "minimal": 2048,
    "low": 4096,
    "medium": 12_288,
    "high": 20_480,
    "xhigh": 36_864,
    "max": 36_864,
}


class _RepairedBody(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response
        self._events = repaired_events(response.aiter_bytes())

    def __aiter__(self) -> AsyncIterator[bytes]:  # pyright: ignore[reportIncompatibleMethodOverride]
        # OpenAI's library iterates a second time to read to the end, which keeps the connection usable.
        return self._events

    async def aclose(self) -> None:
        await self._response.aclose()


class _Client(httpx2.AsyncClient):
    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if not (response.is_success and request.url.path.endswith("/chat/completions")):
            return response
        headers, body = {"content-type": "text/event-stream"}, _RepairedBody(response)
        return httpx2.Response(
            200, headers=headers, stream=body, request=request, extensions=response.extensions
        )


def http_client(route: Route, url: str, key: str | None) -> httpx2.AsyncClient:
    """A pooled client that sends `key` to the origin of `url` alone, and no other credential anywhere.

    The vendors' libraries also read organisations, tokens and whole headers from the environment.
    """
    target = httpx2.URL(url)

    async def sign(request: httpx2.Request) -> None:
        if (request.url.scheme, request.url.netloc) != (target.scheme, target.netloc):
            raise httpx2.UnsupportedProtocol("A request may not leave its route.", request=request)
        for name in set(request.headers) - _SENT_HEADERS:
            del request.headers[name]
        request.headers["user-agent"] = "bide"
        if key and route.provider in _KEY_HEADERS:
            request.headers[_KEY_HEADERS[route.provider]] = key
        elif key:
            request.headers["authorization"] = f"Bearer {key}"

    return _Client(
        verify=_certificates() if target.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        trust_env=not _is_loopback(target.host),
        # Silence is timed by the caller, who can tell a keep-alive from a token.
        timeout=httpx2.Timeout(3600, connect=10),
        limits=httpx2.Limits(max_keepalive_connections=32, keepalive_expiry=120),
        event_hooks={"request": [sign]},
    )


def build_model(route: Route, url: str, http: httpx2.AsyncClient) -> Model:
    return _BUILDERS.get(route.provider, _compatible)(route, url, http)


def model_settings(route: Route, prompt: Prompt) -> ModelSettings:
    settings: dict[str, Any] = {}
    max_tokens = prompt.max_tokens
    if route.is_local:
        thinks = route.effort not in (None, "none", "minimal", "low")
        settings["temperature"] = 0.3
        settings["extra_body"] = {"chat_template_kwargs": {"enable_thinking": thinks}}
        max_tokens = (max_tokens or LOCAL_REPLY_TOKENS) + (1024 if thinks else 0)
    elif route.needs_key:
        # Writing to the cache costs extra, and the newest message is only sent again in a round of tools.
        settings["cache"] = {"messages": any(message.role == "tool" for message in prompt.messages[-1:])}
        if route.effort:
            settings["thinking"] = route.effort != "none" and route.effort
        max_tokens = max_tokens and max_tokens + _REASONING_TOKENS.get(route.effort or "none", 0)
    elif route.effort:
        settings["openai_reasoning_effort"] = route.effort
    if route.provider == "openai":
        settings["openai_store"] = False
    if max_tokens:
        settings["max_tokens"] = max_tokens
    return cast(ModelSettings, settings)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _openai_client(url: str, http: httpx2.AsyncClient, *, responses: bool = False) -> "AsyncOpenAI":
    from openai import AsyncOpenAI

    client = AsyncOpenAI(api_key=_PLACEHOLDER, base_url=url, http_client=http, max_retries=0)
    resource: Any = client.responses if responses else client.chat.completions
    resource.create = partial(_sent_as_given, resource.create)
    return client


async def _sent_as_given(create: Callable[..., Awaitable[object]], **arguments: Any) -> object:
    """Moves the history and the tools, which are JSON already, into `extra_body`.

    OpenAI's library would otherwise walk through each of them by its type, on every request.
    """
    long = {name: arguments[name] for name in ("messages", "input", "tools") if arguments.get(name)}
    extra: dict[str, Any] = {**long, **(arguments.get("extra_body") or {})}
    return await create(**{**arguments, **{name: [] for name in long}, "extra_body": extra})


def _anthropic(route: Route, url: str, http: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        api_key=_PLACEHOLDER, base_url=url, http_client=http, max_retries=0, open_telemetry=False
    )
    return AnthropicModel(route.name, provider=AnthropicProvider(anthropic_client=client))


def _google(route: Route, url: str, http: httpx2.AsyncClient) -> Model:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    once = HttpRetryOptions(attempts=1)
    provider = GoogleProvider(api_key=_PLACEHOLDER, base_url=url, http_client=http, retry_options=once)
    return GoogleModel(route.name, provider=provider)


def _openai(route: Route, url: str, http: httpx2.AsyncClient) -> Model:
    # Over Chat Completions, OpenAI's current models refuse tools unless their reasoning is off.
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(openai_client=_openai_client(url, http, responses=True))
    return OpenAIResponsesModel(route.name, provider=provider)


def _openrouter(route: Route, url: str, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    provider = OpenRouterProvider(openai_client=_openai_client(url, http))
    profile = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
    return OpenRouterModel(route.name, provider=provider, profile=profile)


def _compatible(route: Route, url: str, http: httpx2.AsyncClient) -> Model:
    """Uses the plainest form of Chat Completions, unless pydantic-ai knows the server's own."""
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    plain = OpenAIModelProfile(
        supports_json_schema_output=True,
        openai_supports_strict_tool_definition=False,
        openai_chat_streaming_requires_finish_reason=True,
        # Most servers know only `max_tokens`, which OpenAI's reasoning models refuse even behind a gateway.
        openai_chat_supports_max_completion_tokens=bool(re.match(r"gpt-[5-9]|o\d", route.name)),
    )
    profile = merge_profile(DEFAULT_PROFILE, _makers_profile(route), plain)
    provider = OpenAICompatibleProvider(COMPATIBLE, openai_client=_openai_client(url, http))
    return OpenAIChatModel(
        "local" if route.is_local else route.name, provider=provider, profile=lambda _: profile
    )


def _makers_profile(route: Route) -> ModelProfile | None:
    """These names belong to the makers' own APIs, which gateways pass on. Open weights have other names."""
    from pydantic_ai.providers.deepseek import DeepSeekProvider
    from pydantic_ai.providers.moonshotai import MoonshotAIProvider

    if route.base_url and re.fullmatch(r"deepseek-(chat|reasoner|flash|v[4-9][\w.-]*)", route.name):
        return DeepSeekProvider.model_profile(route.name)
    if route.base_url and re.fullmatch(r"kimi-[\w.-]+", route.name):
        return MoonshotAIProvider.model_profile(route.name)
    return None


_BUILDERS: dict[str, Callable[[Route, str, httpx2.AsyncClient], Model]] = {
    "anthropic": _anthropic,
    "google": _google,
    "openai": _openai,
    "openrouter": _openrouter,
}
