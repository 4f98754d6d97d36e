"""Memory as a capability of a pydantic-ai agent."""

from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bide.errors import needs
from bide.memory.adapters import Adapter, last_of_user
from bide.memory.arguments import spoken

with needs("The adapter for pydantic-ai", "pydantic-ai", "pydantic-ai-slim"):
    from pydantic_ai import AgentRunResult, DeferredToolRequests, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import ModelMessage, ModelResponse, TextContent, ToolReturnPart, UserPromptPart
    from pydantic_ai.models import ModelRequestContext


@dataclass
class MemoryCapability(Adapter, AbstractCapability[Any]):
    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Only the request gets the notes. The run's history is another list, whose messages stay whole."""
        messages = list(request_context.messages)
        chat = _as_chat(messages, ctx)
        if (asked := last_of_user(spoken(chat))) and (notes := await to_thread(self.notes_for, chat, ctx)):
            parts = list(messages[asked.place].parts)
            first = next(n for n, part in enumerate(parts) if isinstance(part, UserPromptPart))
            parts.insert(first, UserPromptPart(notes))
            messages[asked.place] = replace(messages[asked.place], parts=parts)
        return replace(request_context, messages=messages)

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        """A run that waits for a tool's approval is stored by the run that finishes it."""
        messages = result.all_messages()
        chat = _as_chat(messages, ctx)
        if (asked := last_of_user(spoken(chat))) and not isinstance(result.output, DeferredToolRequests):
            sent = [part.timestamp.timestamp() for part in _prompts(messages[asked.place], ctx)]
            await to_thread(self.keep_exchange, chat, ctx, sent)
        return result


def _prompts(message: ModelMessage, ctx: RunContext[Any]) -> list[UserPromptPart]:
    """A tool's `ToolReturn.content` is sent as a prompt beside its result, but the user did not write it."""
    prompts = [part for part in message.parts if isinstance(part, UserPromptPart)]
    has_results = any(isinstance(part, ToolReturnPart) for part in message.parts)
    return [part for part in prompts if not has_results or part.content == ctx.prompt]


def _as_chat(messages: Sequence[ModelMessage], ctx: RunContext[Any]) -> list[dict[str, object]]:
    return [
        {"role": "assistant", "content": message.text}
        if isinstance(message, ModelResponse)
        else {"role": "user", "content": [text for part in _prompts(message, ctx) for text in _texts(part)]}
        for message in messages
    ]


def _texts(part: UserPromptPart) -> list[str]:
    items = [part.content] if isinstance(part.content, str) else part.content
    return [i if isinstance(i, str) else i.content for i in items if isinstance(i, str | TextContent)]
