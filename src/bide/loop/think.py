"""Think: asks the model for its next answer, and copes with a route that fails or has too little room."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from bide.errors import DownloadFailed, RouteFailed
from bide.loop.attachments import with_images
from bide.loop.listen import Heard, capacity, fitting
from bide.loop.outside import sources_of, stored
from bide.loop.remember import Round, Transcript
from bide.loop.tools import Occasion, Tool, offered
from bide.loop.window import Window, prompt_tokens
from bide.routes import Answer, ContextOverflow, Route, ToolCall, ToolsUnsupported
from bide.routes.failures import Declined, Rejected
from bide.routes.messages import Prompt
from bide.work.journal import Journal, thought

MAX_CALLS = 32
"""Tool calls that are run from one answer."""
CUT_OFF = "[The reply was cut off here, at the model's limit of tokens. Ask it to go on for the rest.]"
NO_TOOLS = "You have no tools now. If something still needs one, say that you cannot do it."
IMAGES_DROPPED = "[The model answered without seeing the image, which it would not take. {}]"
TOOLS_DROPPED = "[{} From now on it is asked without tools, so it can talk and remember but not act.]"


@dataclass(frozen=True, kw_only=True)
class Model:
    """The way to the routes that answer this turn."""

    routes: Sequence[Route]
    """The first is asked, and each of the others only if the one before it has failed."""
    fit: Callable[[Route], Route]
    """Returns a route with the context that its server reports."""
    ask: Callable[[Route, Prompt], Answer]
    """Streams the answer's text into the turn's progress."""
    note: Callable[[Route], object]
    """Stores what a route has turned out to be like."""
    limits: dict[Route, int]
    """The window sizes that routes have turned out to need. All turns share it."""
    refused: set[tuple[str, str]]
    """The identity of a route, and the path of an image that it would not take. All turns share it."""


@dataclass
class Thinker:
    """Thinks through one turn. `tools` shrinks to those that the answering route can be shown."""

    model: Model
    heard: Heard
    tools: Sequence[Tool]
    occasion: Occasion
    journal: Journal
    transcript: Transcript
    _window: Window | None = None
    _tools_withheld: bool = False
    _failures: list[RouteFailed | DownloadFailed] = field(default_factory=list[RouteFailed | DownloadFailed])
    """One for each route that has failed in this turn. The next in the chain answers the rest of it."""

    def __post_init__(self) -> None:
        outside, turns = self.occasion.outside, (turn for each in self.heard.past for turn in each.turns)
        outside.bring(self.heard.cue.sources)
        outside.links.update(link for turn in turns for link in stored(turn.payload, "links"))

    def think(self, number: int) -> Round:
        """Returns the model's answer for this round, whose text has been streamed by then."""
        step, progress = thought(number), self.transcript.progress
        if recorded := self.journal.recorded(step):
            if recorded["text"]:
                self.transcript.say(recorded["text"])
            calls = [ToolCall(**call) for call in recorded["calls"]]
            # No window is built for a recorded answer, so the step says what the model had read.
            self.occasion.outside.see(recorded.get("sources", ()))
            if not (approval := recorded.get("approval")):
                self.tools = offered(self.tools, self.occasion, self.heard.cue.text)
            return Round(recorded["text"], calls, recorded["carry"], approval=approval)
        answer = self._ask()
        progress.settle()
        calls = answer.calls[:MAX_CALLS]
        # A last answer needs no step of its own: it is committed as the reply.
        if calls:
            said = {"text": answer.text, "calls": [*map(vars, calls)], "carry": answer.carry}
            self.journal.record(step, {**said, "sources": self.occasion.outside.sources})
        elif answer.truncated:
            self.transcript.outcome["truncated"] = True
            self.transcript.say(CUT_OFF)
        return Round(answer.text, calls, answer.carry)

    def _ask(self) -> Answer:
        """Asks the route, and its fallbacks in order if it fails."""
        progress = self.transcript.progress
        for route in self.model.routes[len(self._failures) :]:
            if self._failures:
                self.transcript.outcome["fallback"] = route.model
                progress.tell("progress", label=f"Falling back to {route.model}", done=0, total=None)
            try:
                return self._ask_route(route)
            except (RouteFailed, DownloadFailed) as error:
                self._failures.append(error)
                self._window = None
                progress.reset()
        first, *others = self._failures
        raise type(first)(" Then its fallback failed: ".join(e.cause for e in (first, *others)), first.fix)

    def _ask_route(self, stored: Route) -> Answer:
        """Keeps what the server reveals about its context and its support for tools."""
        route = self.model.fit(stored)
        if route != stored:
            self.model.note(route)
        # Tools are built for the first route, and a small model's have guards that these would lack.
        unguarded = route.is_local and not self.occasion.small_model
        if self.transcript.stuck or unguarded or not route.takes_tools:
            self.tools, self._tools_withheld = (), True
        self.tools = fitting(self.tools, self.occasion, self.heard.cue, route)
        try:
            return self._ask_within_context(route)
        except ToolsUnsupported as refusal:
            if not self.tools:
                raise
            self.tools, self._tools_withheld = (), True
            answer = self._ask_within_context(route)
            self.model.note(replace(route, takes_tools=False))
            self.transcript.say(TOOLS_DROPPED.format(refusal.cause))
            return answer

    def _ask_within_context(self, route: Route) -> Answer:
        """Halves the window for as long as the route finds it too long."""
        limit = self.model.limits.get(route, capacity(route))
        refused, why = None, ""
        while True:
            prompt = self._prompt(route, limit)
            if refused is not None and prompt_tokens(prompt) >= refused:
                raise RouteFailed(
                    f"{route.label} cannot take this message and the standing instructions together. {why}",
                    "Send less at once, or choose a model with a longer context with `bide route set`.",
                )
            try:
                answer = self._ask_with_images(route, prompt)
            except ContextOverflow as overflow:
                refused, why, self._window = prompt_tokens(prompt), overflow.cause, None
                limit = min(limit, refused // 2)
                continue
            # Our count is an estimate. Where the route counts more, later windows make up for it.
            is_text = not any(message.images for message in prompt.messages)
            if is_text and answer.input_tokens > (size := prompt_tokens(prompt)) > limit // 4:
                limit = min(limit, capacity(route) * size // answer.input_tokens)
            self.model.limits[route] = limit
            return answer

    def _ask_with_images(self, route: Route, prompt: Prompt) -> Answer:
        """A prompt that is refused is sent without its earlier images, then its new ones, then all."""
        shown = {image.path for message in prompt.messages for image in message.images}
        if not shown or self._window is None:
            return self.model.ask(route, prompt)
        known = {path for path in shown if (route.identity, path) in self.model.refused}
        rest = frozenset(shown - known)
        new = rest & {image.path for image in self._window.images}
        failures: list[RouteFailed] = []
        for dropped in dict.fromkeys([frozenset[str](), rest - new, new, rest]):
            try:
                answer = self.model.ask(route, with_images(prompt, self.heard.cue.read, known | dropped))
            except ToolsUnsupported:
                raise
            except (Rejected, Declined, ContextOverflow) as failure:
                failures.append(failure)
                self.transcript.progress.reset()
                continue
            self.model.refused.update((route.identity, path) for path in dropped)
            if dropped & new:
                self.transcript.say(IMAGES_DROPPED.format(failures[0].cause))
            return answer
        raise failures[-1]

    def _prompt(self, route: Route, limit: int) -> Prompt:
        """All rounds use one window while it fits, so that the provider's cache hits."""
        if self._window is None:
            specs = [tool.spec for tool in self.tools]
            self._window, self.transcript.recalled = self.heard.window(specs, limit, brief=route.is_local)
            outside = self.occasion.outside
            outside.see(
                sources_of((turn for each in self._window.past for turn in each.turns), outside.asker)
            )
            outside.see(outside.marks_in(self._window.message))
        window = self._window
        if self._tools_withheld:
            window = replace(window, system=f"{window.system}\n\n{NO_TOOLS}", tools=())
        return window.prompt(self.transcript.rounds)
