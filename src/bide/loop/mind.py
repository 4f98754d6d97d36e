"""What the loop needs of a presence."""

from collections.abc import Sequence
from typing import Any, Protocol

from bide.loop.inbox import Stimulus
from bide.loop.listen import Cue
from bide.loop.profiles import Profile
from bide.loop.usage import Meter
from bide.memory import Memory
from bide.tools.tool import Occasion, Output, Tool


class Mind(Protocol):
    @property
    def profile(self) -> Profile: ...
    @property
    def memory(self) -> Memory: ...

    def meter(self) -> Meter: ...

    def perceive(self, stimulus: Stimulus) -> tuple[Occasion, Cue]: ...

    def reflex(self, occasion: Occasion) -> Output | None:
        """What code does about a stimulus before any model sees it. It must be safe to repeat."""
        ...

    def tools(self, occasion: Occasion) -> Sequence[Tool]: ...

    def conclude(self, stimulus: Stimulus, reply: str | None, payload: Any) -> None:
        """Stores how it ended, within the write that closes it."""
        ...
