"""Translates between our messages and pydantic-ai's."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from genai_prices import calc_price
from pydantic_ai.messages import (
    BinaryContent,
    CachePoint,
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

from bide.routes.messages import MALFORMED, Answer, Message, Prompt, ToolCall, encodable, portable
from bide.routes.route import Route

DEEPEST_ARGUMENTS = 32
COMPATIBLE = "compatible"
"""The provider's name, in pydantic-ai, for every server that speaks plain Chat Completions."""
_REASONING_FIELD = "reasoning_content"


def to_vendor(prompt: Prompt, route: Route, *, mark_cache: bool) -> list[ModelMessage]:
    """With `mark_cache`, a breakpoint ends the past history, since the newest message changes next turn.

    A second one repeats the last turn's, which a provider would not find behind many tool calls.
    """
    history = portable(prompt.messages, tools_offered=bool(prompt.tools), reader=route.identity)
    turn_starts = [index for index, message in enumerate(history) if message.role == "user"]
    messages: list[ModelMessage] = []
    reader, settled = route.identity, turn_starts[-2:][0]
    for index, message in enumerate(history):
        if index < settled and reader in message.translations:
            messages.append(message.translations[reader])
        elif message.role == "user":
            marked = mark_cache and index and index in turn_starts[-2:]
            images = [BinaryContent(image.jpeg, media_type="image/jpeg") for image in message.images]
            before = [CachePoint(), *images] if marked else images
            content = [*before, message.text] if before else message.text
            messages.append(ModelRequest([UserPromptPart(content)]))
        elif message.role == "tool":
            messages.append(
                ModelRequest([ToolReturnPart(r.name, r.content, r.call_id) for r in message.results])
            )
        elif index > turn_starts[-1] and (carried := _carried(message, route)):
            messages.append(carried)
        else:
            messages.append(ModelResponse([*_parts(message, route)]))
        if index < settled:
            message.translations[reader] = messages[-1]
    return messages


def to_answer(response: ModelResponse, text: str, route: Route, written: Sequence[ToolCall]) -> Answer:
    """`written` has the calls that the model wrote as text."""
    calls = [
        ToolCall(encodable(c.tool_call_id), encodable(c.tool_name), _arguments(c.args))
        for c in response.tool_calls
    ]
    calls += written
    usage = response.usage
    return Answer(
        text,
        tuple(calls),
        usage.input_tokens,
        usage.output_tokens,
        carry=_carry(response, route) if calls else None,
        truncated=response.finish_reason == "length",
        cached_tokens=usage.cache_read_tokens,
        cost=_cost(response, route),
    )


def written_calls(text: str) -> list[ToolCall] | None:
    """Reads `{"name": ..., "arguments": ...}`, or a list of those. Returns None for anything else."""
    try:
        parsed: Any = json.loads(text)
        entries = cast(list[Any], parsed if isinstance(parsed, list) else [parsed])
        return [
            ToolCall("", encodable(each["name"]), _arguments(each.get("arguments", each.get("parameters"))))
            for each in entries
        ]
    except (ValueError, RecursionError, TypeError, KeyError, AttributeError):
        return None


def _cost(response: ModelResponse, route: Route) -> float | None:
    """A server of the owner's has no list price, even for a model that others sell."""
    usage = response.usage
    if route.provider == "openrouter":
        billed = (response.provider_details or {}).get("cost", usage.cost)
        if billed is not None:
            return float(billed)
    try:
        if usage.input_tokens and route.base_url:
            return float(calc_price(usage, route.name, provider_api_url=route.base_url).total_price)
        if usage.input_tokens and route.needs_key:
            return float(calc_price(usage, route.name, provider_id=route.provider).total_price)
    except (LookupError, ValueError):
        pass
    return None


def _carry(response: ModelResponse, route: Route) -> dict[str, Any]:
    carry: dict[str, Any] = {"route": route.identity}
    thoughts = [part for part in response.parts if isinstance(part, ThinkingPart)]
    if thoughts or any(part.provider_details for part in response.parts):
        kept = ModelResponse(
            response.parts, model_name=response.model_name, provider_name=response.provider_name
        )
        kept = replace(kept, provider_url=response.provider_url, canonical_system=response.canonical_system)
        carry["response"] = ModelMessagesTypeAdapter.dump_python([kept], mode="json")
    reasoning = "".join(part.content for part in thoughts if part.id == _REASONING_FIELD)
    return {**carry, "reasoning": encodable(reasoning)} if reasoning and route.base_url else carry


def _parts(message: Message, route: Route) -> Iterator[ModelResponsePart]:
    carry: Mapping[str, Any] = message.carry or {}
    if carry.get("route") == route.identity and "reasoning" in carry:
        yield ThinkingPart(carry["reasoning"], id=_REASONING_FIELD, provider_name=COMPATIBLE)
    if message.text:
        yield TextPart(message.text)
    yield from (ToolCallPart(call.name, call.args, call.id) for call in message.calls)


def _carried(message: Message, route: Route) -> ModelResponse | None:
    """Returns the response as this route gave it, with the calls as the history now has them."""
    carry: Mapping[str, Any] = message.carry or {}
    if carry.get("route") != route.identity or "response" not in carry:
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
