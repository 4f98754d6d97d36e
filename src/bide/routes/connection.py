"""One route's client, and one attempt at a streamed request through it."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from typing import Any

import anyio
from pydantic_ai.direct import model_request_stream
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
from bide.routes.history import encodable
from bide.routes.messages import Answer, Prompt
from bide.routes.route import Route
from bide.routes.translation import to_answer, to_vendor

# A reply comes in pieces of about a token, and no model writes this many. It stops a server stuck in a loop.
MOST_PIECES = 250_000


class Connection:
    """Slow to construct, since it imports the vendor's library: do that off the event loop."""

    def __init__(self, route: Route, url: str, key: str | None, stall: float) -> None:
        self._route = route
        self._stall = stall
        self._http = vendors.http_client(route, url, key)
        self._model = vendors.build_model(route, url, self._http)
        # anyio imports its backend and its sockets on first use, which would be on the event loop.
        asyncio.run(anyio.sleep(0))

    async def close(self) -> None:
        await self._http.aclose()

    async def stream(
        self, prompt: Prompt, on_text: Callable[[str], object], schema: Mapping[str, Any] | None = None
    ) -> Answer:
        """A whole answer that is not empty, or `RouteFailed`."""
        pieces: list[str] = []
        response = None
        async with aclosing(self._receive(prompt, schema)) as received:
            async for item in received:
                if isinstance(item, ModelResponse):
                    response = item
                elif len(pieces) == MOST_PIECES:
                    raise RouteFailed(f"{self._route.label} does not stop writing.", diagnosis.LATER)
                else:
                    pieces.append(item)
                    if item:
                        on_text(item)
        assert response
        return self._checked(response, "".join(pieces))

    async def _receive(
        self, prompt: Prompt, schema: Mapping[str, Any] | None
    ) -> AsyncGenerator[str | ModelResponse]:
        """Each event's text, then the response. A generator, so a listener's bug is not the route's."""
        settings = vendors.model_settings(self._route, prompt.max_tokens)
        if schema is not None and self._route.is_local:
            settings["temperature"] = 0
        request = model_request_stream(
            self._model,
            to_vendor(prompt, self._route),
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
            raise diagnosis.diagnose(error, self._route) from None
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

    def _checked(self, response: ModelResponse, text: str) -> Answer:
        route, reason = self._route, response.finish_reason
        said_anything = bool(text.strip() or response.tool_calls)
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
        return to_answer(response, text, route)


def _text_of(event: ModelResponseStreamEvent) -> str:
    if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
        return encodable(event.part.content)
    if isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
        return encodable(event.delta.content_delta)
    return ""
