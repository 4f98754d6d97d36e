"""Between our messages and pydantic-ai's."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from bide.routes.history import encodable, portable
from bide.routes.messages import MALFORMED, Answer, Message, Prompt, ToolCall
from bide.routes.route import Route

DEEPEST_ARGUMENTS = 32


def to_vendor(prompt: Prompt, route: Route) -> list[ModelMessage]:
    history = portable(prompt.messages, tools_offered=bool(prompt.tools))
    turn_start = max(index for index, message in enumerate(history) if message.role == "user")
    messages: list[ModelMessage] = []
    for index, message in enumerate(history):
        if message.role == "user":
            messages.append(ModelRequest([UserPromptPart(message.text)]))
        elif message.role == "tool":
            messages.append(
                ModelRequest([ToolReturnPart(r.name, r.content, r.call_id) for r in message.results])
            )
        elif index > turn_start and (carried := _carried(message, route)):
            messages.append(carried)
        else:
            parts: list[ModelResponsePart] = [TextPart(message.text)] if message.text else []
            parts += [ToolCallPart(call.name, call.args, call.id) for call in message.calls]
            messages.append(ModelResponse(parts))
    return messages


def to_answer(response: ModelResponse, text: str, route: Route) -> Answer:
    calls = tuple(
        ToolCall(encodable(c.tool_call_id), encodable(c.tool_name), _arguments(c.args))
        for c in response.tool_calls
    )
    signed = any(isinstance(part, ThinkingPart) or part.provider_details for part in response.parts)
    carry = None
    if calls and signed:
        kept = ModelResponse(
            response.parts, model_name=response.model_name, provider_name=response.provider_name
        )
        kept = replace(kept, provider_url=response.provider_url, canonical_system=response.canonical_system)
        carry = {
            "route": _owner(route),
            "response": ModelMessagesTypeAdapter.dump_python([kept], mode="json"),
        }
    usage = response.usage
    return Answer(
        text, calls, usage.input_tokens, usage.output_tokens, carry, response.finish_reason == "length"
    )


def _owner(route: Route) -> str:
    return f"{route.model} {route.base_url or ''}".strip()


def _carried(message: Message, route: Route) -> ModelResponse | None:
    """The response as this route gave it, with the calls as the history now has them."""
    carry: Mapping[str, Any] = message.carry or {}
    if carry.get("route") != _owner(route):
        return None
    [response] = ModelMessagesTypeAdapter.validate_python(carry["response"])
    if not isinstance(response, ModelResponse) or len(response.tool_calls) != len(message.calls):
        return None
    for part, call in zip(response.tool_calls, message.calls, strict=True):
        part.tool_call_id, part.tool_name, part.args = call.id, call.name, call.args
    return response


def _arguments(given: str | dict[str, Any] | None) -> dict[str, Any]:
    written = given if isinstance(given, str) else json.dumps(given or {}, ensure_ascii=False)
    try:
        parsed = _storable(json.loads(written.strip() or "{}"), DEEPEST_ARGUMENTS)
    except (ValueError, RecursionError):
        parsed = None
    return cast(dict[str, Any], parsed) if isinstance(parsed, dict) else {MALFORMED: encodable(written)}


def _storable(value: object, depth: int) -> object:
    """Python's parser lets NaN and the infinities through, which are no JSON."""
    if depth < 0 or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError
    if isinstance(value, dict):
        return {encodable(k): _storable(v, depth - 1) for k, v in cast(dict[str, object], value).items()}
    if isinstance(value, list):
        return [_storable(item, depth - 1) for item in cast(list[object], value)]
    return encodable(value) if isinstance(value, str) else value
