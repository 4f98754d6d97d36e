"""Memory for LangGraph: middleware for `create_agent`, with two methods for a graph of one's own."""

from asyncio import to_thread
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from bide.errors import needs
from bide.memory.adapters import Adapter, last_of_user
from bide.memory.arguments import spoken

with needs("The adapter for LangGraph", "langgraph", "langchain"):
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain_core.messages import AnyMessage, HumanMessage

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class MemoryMiddleware(Adapter, AgentMiddleware[AgentState[Any], Any]):
    async def with_notes(self, messages: Sequence[AnyMessage], runtime: object = None) -> list[AnyMessage]:
        """The messages to send to the model. Keep them out of the graph's state."""
        return await to_thread(self._with_notes, messages, runtime)

    async def remember(self, messages: Sequence[AnyMessage], runtime: object = None) -> None:
        """Call it once the messages end with the model's last reply."""
        await to_thread(self._remember, messages, runtime)

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        return handler(request.override(messages=self._with_notes(request.messages, request.runtime)))

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        messages = await self.with_notes(request.messages, request.runtime)
        return await handler(request.override(messages=messages))

    def after_agent(self, state: AgentState[Any], runtime: object) -> None:
        self._remember(state["messages"], runtime)

    async def aafter_agent(self, state: AgentState[Any], runtime: object) -> None:
        await self.remember(state["messages"], runtime)

    def _with_notes(self, messages: Sequence[AnyMessage], runtime: object) -> list[AnyMessage]:
        if (asked := last_of_user(spoken(messages))) and (notes := self.notes_for(messages, runtime)):
            return [*messages[: asked.place], HumanMessage(notes), *messages[asked.place :]]
        return list(messages)

    def _remember(self, messages: Sequence[AnyMessage], runtime: object) -> None:
        if asked := last_of_user(spoken(messages)):
            self.keep_exchange(messages, runtime, messages[asked.place].id)
