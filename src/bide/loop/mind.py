"""What the loop needs of a presence."""

from collections.abc import Sequence
from typing import Any, Protocol

from bide.loop.listen import Cue
from bide.loop.tools import Occasion, Output, Tool
from bide.memory import Memory
from bide.presence.profiles import Profile
from bide.presence.usage import Meter
from bide.routes import Route
from bide.work.inbox import Stimulus


class Mind(Protocol):
    @property
    def profile(self) -> Profile: ...
    @property
    def memory(self) -> Memory: ...

    def meter(self) -> Meter: ...

    def note_route(self, route: Route) -> None: ...

    def perceive(self, stimulus: Stimulus) -> tuple[Occasion, Cue]: ...

    def reflex(self, occasion: Occasion) -> Output | None:
        """What code does about a stimulus before any model sees it. It must be safe to repeat."""
        ...

    def tools(self, occasion: Occasion) -> Sequence[Tool]: ...

    def conclude(self, stimulus: Stimulus, reply: str | None, payload: Any) -> None:
        """Stores how it ended, within the write that closes it."""
        ...
