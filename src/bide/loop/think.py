"""Think: asks the route, and acts on its tool calls, until there is an answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from bide.clock import Clock
from bide.errors import RouteFailed
from bide.loop.act import act
from bide.loop.journal import Journal
from bide.loop.listen import capacity, listen
from bide.loop.models import Models
from bide.loop.profiles import Profile
from bide.loop.progress import Progress
from bide.loop.rounds import Round
from bide.loop.window import Window, prompt_tokens
from bide.memory import Memory, Turn
from bide.routes import Answer, ContextOverflow, Route, ToolCall
from bide.shapes import RecalledRef
from bide.tools.tool import Occasion, Tool

MAX_ROUNDS = 16
MAX_CALLS = 32
"""Tool calls that are run from one answer."""
OUT_OF_ROUNDS = f"I stopped after {MAX_ROUNDS} rounds of tool calls without reaching an answer."


@dataclass
class Thinking:
    """One attempt at one stimulus. However it ends, `rounds` and `recalled` say how far it got."""

    profile: Profile
    memory: Memory
    message: Turn
    tools: Sequence[Tool]
    models: Models
    journal: Journal
    progress: Progress
    clock: Clock
    limits: dict[Route, int]
    """Window sizes that routes turned out to need, shared between turns."""
    rounds: list[Round] = field(default_factory=list[Round])
    recalled: list[RecalledRef] = field(default_factory=list[RecalledRef])
    _window: Window | None = None

    def run(self) -> None:
        """The reply is in `progress` when this returns."""
        for number in count(1):
            round = self._think(f"think {number}")
            self.progress.settle()
            if not round.calls:
                return
            if number > MAX_ROUNDS:
                self.progress.token(OUT_OF_ROUNDS)
                return
            self.rounds.append(round)
            for index, call in enumerate(round.calls):
                round.results.append(self._act(call, f"act {number}.{index}"))

    def _think(self, step: str) -> Round:
        if recorded := self.journal.recorded(step):
            if recorded["text"]:
                self.progress.token(recorded["text"])
            return Round(
                recorded["text"], [ToolCall(**call) for call in recorded["calls"]], recorded["carry"]
            )
        answer = self._ask()
        calls = answer.calls[:MAX_CALLS]
        # A last answer needs no step of its own: it is committed as the reply.
        if calls:
            self.journal.record(
                step, {"text": answer.text, "calls": [*map(vars, calls)], "carry": answer.carry}
            )
        return Round(answer.text, calls, answer.carry)

    def _act(self, call: ToolCall, step: str) -> str:
        self.progress.check()
        self.progress.tell("tool", name=call.name, args=call.args)
        output = act(call, self.tools, Occasion(self.message.id, self.message.text), self.journal, step)
        self.recalled += [{"id": key, "key": key, "reason": f"{call.name} tool"} for key in output.touched]
        return output.text

    def _ask(self) -> Answer:
        route = self.profile.routes["chat"]
        limit = self.limits.get(route, capacity(route))
        refused: int | None = None
        while True:
            window = self._window = self._window or self._listen(limit)
            prompt = window.prompt(self.rounds)
            size = prompt_tokens(prompt)
            if refused is not None and size >= refused:
                raise RouteFailed(
                    f"{route.label} cannot take this message and the standing instructions together.",
                    "Send less at once, or choose a model with a longer context with `bide route set`.",
                )
            try:
                answer = self.models.ask(self.profile.id, route, prompt, self.progress)
            except ContextOverflow:
                refused, limit, self._window = size, min(limit, size // 2), None
                continue
            # Our count is an estimate. Where the route counts more, later windows make up for it.
            if answer.input_tokens > size > limit // 4:
                limit = min(limit, capacity(route) * size // answer.input_tokens)
            self.limits[route] = limit
            return answer

    def _listen(self, limit: int) -> Window:
        specs = [tool.spec for tool in self.tools]
        window, self.recalled = listen(
            self.profile, self.memory, self.message, specs, limit=limit, now=self.clock()
        )
        return window
