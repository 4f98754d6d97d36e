"""Think: asks the route, and acts on its tool calls, until there is an answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from bide.clock import Clock
from bide.errors import RouteFailed
from bide.loop.act import act
from bide.loop.listen import Cue, capacity, listen
from bide.loop.mind import Mind
from bide.loop.rounds import Round
from bide.loop.tools import Occasion, Output, Tool
from bide.loop.window import Window, prompt_tokens, tokens_used
from bide.presence.models import Models
from bide.routes import Answer, ContextOverflow, Route, ToolCall
from bide.shapes import Purpose, RecalledRef
from bide.work.journal import Journal
from bide.work.progress import Progress

MAX_ROUNDS = 16
MAX_CALLS = 32
"""Tool calls that are run from one answer."""
OUT_OF_ROUNDS = f"I stopped after {MAX_ROUNDS} rounds of tool calls without reaching an answer."
NOT_RUN = "Not run: an earlier call ended the turn."


@dataclass
class Thinking:
    """One attempt at one stimulus. However it ends, `rounds`, `recalled` and `outcome` say how far it got."""

    mind: Mind
    occasion: Occasion
    cue: Cue
    tools: Sequence[Tool]
    models: Models
    journal: Journal
    progress: Progress
    clock: Clock
    limits: dict[Route, int]
    """Window sizes that routes turned out to need, shared between turns."""
    rounds: list[Round] = field(default_factory=list[Round])
    recalled: list[RecalledRef] = field(default_factory=list[RecalledRef])
    outcome: dict[str, Any] = field(default_factory=dict[str, Any])
    _window: Window | None = None
    _ended: bool = False

    def run(self) -> None:
        """The reply is in `progress` when this returns."""
        self._reflex()
        for number in count(1):
            if self._ended:
                return
            round = self._think(f"think {number}")
            self.progress.settle()
            if not round.calls:
                return
            if number > MAX_ROUNDS:
                self.progress.token(OUT_OF_ROUNDS)
                return
            self.rounds.append(round)
            for index, call in enumerate(round.calls):
                round.results.append(NOT_RUN if self._ended else self._act(call, f"act {number}.{index}"))

    def _reflex(self) -> None:
        recorded = self.journal.recorded("reflex")
        output = Output(**recorded) if recorded else self.mind.reflex(self.occasion)
        if output is None:
            return
        if not recorded:
            self.journal.record("reflex", vars(output))
        self.cue = replace(self.cue, briefing=[*self.cue.briefing, output.text])
        self._take(output)

    def _take(self, output: Output) -> None:
        self.outcome |= output.outcome
        if confirm_id := output.outcome.get("confirm_id"):
            self.progress.tell("needs_confirm", confirm_id=confirm_id)
        if said := output.reply or output.said:
            self.progress.token(said)
            self.progress.settle()
        if output.shown:
            self.progress.tell("token", text=output.shown)
        self._ended = output.reply is not None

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
        output = act(call, self.tools, self.occasion, self.journal, step)
        self.recalled += [RecalledRef(id=key, key=key, reason=f"{call.name} tool") for key in output.touched]
        self._take(output)
        return output.text

    def _ask(self) -> Answer:
        purpose: Purpose = "automations" if self.cue.unattended else "chat"
        route = self.mind.profile.route(purpose)
        if self.cue.unattended:
            self.mind.meter().check(purpose)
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
                answer = self.models.ask(self.mind.profile.id, route, prompt, self.progress)
            except ContextOverflow:
                refused, limit, self._window = size, min(limit, size // 2), None
                continue
            self.mind.meter().record(purpose, *tokens_used(prompt, answer))
            # Our count is an estimate. Where the route counts more, later windows make up for it.
            if answer.input_tokens > size > limit // 4:
                limit = min(limit, capacity(route) * size // answer.input_tokens)
            self.limits[route] = limit
            return answer

    def _listen(self, limit: int) -> Window:
        specs = [tool.spec for tool in self.tools]
        mind, brief = self.mind, self.occasion.small_model
        window, recalled = listen(
            mind.profile, mind.memory, self.cue, specs, brief=brief, limit=limit, now=self.clock()
        )
        self.recalled = recalled
        return window
