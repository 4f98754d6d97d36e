"""Think: asks the route, and acts on its tool calls, until there is an answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from bide.clock import Clock
from bide.errors import DownloadFailed, RouteFailed
from bide.loop.act import act
from bide.loop.listen import Cue, capacity, fitting, listen
from bide.loop.mind import Mind
from bide.loop.rounds import Round, stuck
from bide.loop.tools import Occasion, Output, Tool
from bide.loop.window import Window, prompt_tokens, tokens_used
from bide.presence.models import Models
from bide.routes import Answer, ContextOverflow, Route, ToolCall, ToolsUnsupported
from bide.shapes import Purpose, RecalledRef
from bide.work.journal import Journal
from bide.work.progress import Progress

MAX_ROUNDS = 16
MAX_CALLS = 32
"""Tool calls that are run from one answer."""
OUT_OF_ROUNDS = f"I stopped after {MAX_ROUNDS} rounds of tool calls without reaching an answer."
NOT_RUN = "Not run: an earlier call ended the turn."
REPEATED = "Not run: you have made this same call twice already. Answer now, from the results that you have."
STUCK = "I stopped, because I kept repeating one tool call without reaching an answer."
CUT_OFF = "[The reply was cut off here, at the model's limit of tokens. Ask it to go on for the rest.]"
NO_TOOLS = "You have no tools now. If something still needs one, say that you cannot do it."
TOOLS_DROPPED = "[{} From now on it is asked without tools, so it can talk and remember but not act.]"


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
    _stuck: bool = False
    _tools_withheld: bool = False
    _failures: list[RouteFailed | DownloadFailed] = field(default_factory=list[RouteFailed | DownloadFailed])
    """One for each route that has failed in this turn. The next in the chain answers the rest of it."""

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
            if number > MAX_ROUNDS or self._stuck:
                self.progress.token(STUCK if self._stuck else OUT_OF_ROUNDS)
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
        if answer.truncated and not calls:
            self.outcome["truncated"] = True
            self._remark(CUT_OFF)
        # A last answer needs no step of its own: it is committed as the reply.
        if calls:
            self.journal.record(
                step, {"text": answer.text, "calls": [*map(vars, calls)], "carry": answer.carry}
            )
        return Round(answer.text, calls, answer.carry)

    def _act(self, call: ToolCall, step: str) -> str:
        self.progress.check()
        if stuck([*(made for round in self.rounds for made in round.calls[: len(round.results)]), call]):
            self._stuck = True
            return REPEATED
        self.progress.tell("tool", name=call.name, args=call.args)
        output = act(call, self.tools, self.occasion, self.journal, step)
        self.recalled += [RecalledRef(id=key, key=key, reason=f"{call.name} tool") for key in output.touched]
        self._take(output)
        return output.text

    def _ask(self) -> Answer:
        """Asks the route, and its fallbacks in order if it fails."""
        purpose: Purpose = "automations" if self.cue.unattended else "chat"
        if self.cue.unattended:
            self.mind.meter().check(purpose)
        for route in self.mind.profile.route(purpose).chain[len(self._failures) :]:
            if self._failures:
                self.outcome["fallback"] = route.model
                self.progress.tell("progress", label=f"Falling back to {route.model}", done=0, total=None)
            try:
                return self._ask_route(route, purpose)
            except (RouteFailed, DownloadFailed) as error:
                self._failures.append(error)
                self._window = None
                self.progress.reset()
        first, *others = self._failures
        raise type(first)(" Then its fallback failed: ".join(e.cause for e in (first, *others)), first.fix)

    def _ask_route(self, stored: Route, purpose: Purpose) -> Answer:
        """Keeps what the server reveals about its context and its support for tools."""
        route = self.models.fitted(self.mind.profile.id, stored, self.progress)
        if route != stored:
            self.mind.note_route(route)
        # Tools are built for the first route, and a small model's have guards that these would lack.
        unguarded = route.is_local and not self.occasion.small_model
        if self._stuck or unguarded or not route.takes_tools:
            self.tools, self._tools_withheld = (), True
        self.tools = fitting(self.tools, self.occasion, self.cue, route)
        try:
            return self._ask_within_context(route, purpose)
        except ToolsUnsupported as refusal:
            if not self.tools:
                raise
            self.tools, self._tools_withheld = (), True
            answer = self._ask_within_context(route, purpose)
            self.mind.note_route(replace(route, takes_tools=False))
            self._remark(TOOLS_DROPPED.format(refusal.cause))
            return answer

    def _remark(self, words: str) -> None:
        """Adds a paragraph of bide's own to the reply."""
        self.progress.settle()
        self.progress.token(words)

    def _ask_within_context(self, route: Route, purpose: Purpose) -> Answer:
        """Halves the window for as long as the route finds it too long."""
        limit = self.limits.get(route, capacity(route))
        refused, why = None, ""
        while True:
            window = self._window = self._window or self._listen(route, limit)
            if self._tools_withheld:
                window = replace(window, system=f"{window.system}\n\n{NO_TOOLS}", tools=())
            prompt = window.prompt(self.rounds)
            size = prompt_tokens(prompt)
            if refused is not None and size >= refused:
                raise RouteFailed(
                    f"{route.label} cannot take this message and the standing instructions together. {why}",
                    "Send less at once, or choose a model with a longer context with `bide route set`.",
                )
            try:
                answer = self.models.ask(self.mind.profile.id, route, prompt, self.progress)
            except ContextOverflow as overflow:
                refused, why, limit, self._window = size, overflow.cause, min(limit, size // 2), None
                continue
            self.mind.meter().record(purpose, tokens_used(prompt, answer))
            # Our count is an estimate. Where the route counts more, later windows make up for it.
            if answer.input_tokens > size > limit // 4:
                limit = min(limit, capacity(route) * size // answer.input_tokens)
            self.limits[route] = limit
            return answer

    def _listen(self, route: Route, limit: int) -> Window:
        specs = [tool.spec for tool in self.tools]
        window, self.recalled = listen(
            self.mind.profile,
            self.mind.memory,
            self.cue,
            specs,
            brief=route.is_local,
            limit=limit,
            now=self.clock(),
        )
        return window
