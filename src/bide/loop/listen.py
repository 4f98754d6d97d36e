"""Listen: builds the window for a stimulus. Stable parts come first, so that prompt caches hit."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bide.clock import zone
from bide.loop.prompt import always_given, instructions, with_background, with_context
from bide.loop.tools import Occasion, Tool, offered
from bide.loop.window import Window, attributed, exchanges, newest, prompt_tokens
from bide.memory import Memory
from bide.memory.notes import OWNER
from bide.presence.profiles import Profile
from bide.routes import Route
from bide.routes.messages import Prompt, ToolSpec
from bide.shapes import RecalledRef
from bide.tokens import count_tokens

WINDOW_TOKENS = 128_000
RECALL_TOKENS = 2_000
# A small model on a CPU reads a few dozen tokens a second.
LOCAL_WINDOW_TOKENS = 2_000
LOCAL_RECALL_TOKENS = 250
UNATTENDED_PAST_TOKENS = 4_000
"""A wake-up may come every few minutes, and is paid for from the daily budget."""


@dataclass(frozen=True, kw_only=True)
class Cue:
    """What a stimulus puts before the model."""

    text: str
    turn_id: str | None = None
    """Where the thread holds the text, if it does."""
    briefing: Sequence[str] = ()
    """Lines that code vouches for, on what has happened since the owner last wrote."""
    unattended: bool = False
    origin: str = OWNER
    stopped: Collection[str] = ()
    """The turns of earlier messages whose replies were stopped."""
    private: bool = False
    """Only a private message's window holds the private ones before it, so no other reply repeats them."""


def capacity(route: Route) -> int:
    """The most that a window on this route can hold, with room left for the reply."""
    return min(WINDOW_TOKENS, route.context_tokens - min(route.context_tokens // 4, 16_000))


def fitting(tools: Sequence[Tool], occasion: Occasion, cue: Cue, route: Route) -> Sequence[Tool]:
    """Where all of them would crowd out the conversation, only those that the text calls for."""
    shown = offered(tools, occasion, cue.text)
    if prompt_tokens(Prompt("", [], [tool.spec for tool in shown])) <= capacity(route) // 2:
        return shown
    return offered(tools, replace(occasion, small_model=True), cue.text)


def listen(
    profile: Profile,
    memory: Memory,
    cue: Cue,
    tools: Sequence[ToolSpec],
    *,
    brief: bool,
    limit: int,
    now: datetime,
) -> tuple[Window, list[RecalledRef]]:
    """The window, and what was recalled into it. A `brief` one is for the local route."""
    settings = memory.settings
    budget = LOCAL_RECALL_TOKENS if brief else RECALL_TOKENS
    always = memory.always_remembered()
    local_time = now.astimezone(zone(settings.timezone))
    system = instructions(profile, memory, always_given(always, local_time.tzinfo), brief=brief)

    def message(notes: str) -> str:
        text = attributed(cue.text, cue.origin)
        return (with_background if brief else with_context)(text, local_time, cue.briefing, notes)

    if brief:
        limit = min(limit, max(LOCAL_WINDOW_TOKENS, count_tokens(system + message("")) + 2 * budget))
    window = Window(system, [], message(" " * 40), tools, limit)

    budget = min(budget, max(window.room // 2, 0))
    most = min(limit, UNATTENDED_PAST_TOKENS) if cue.unattended else limit
    # A message that is sent again stays in the past only with what its first attempt did.
    recent = memory.thread.recent(private=cue.private)
    past = [each for each in exchanges(recent, cue.stopped) if each.turns[-1].id != cue.turn_id]
    # Turns that wait for the compactor stay recallable, and need not all be shown as well.
    if settings.recent_tokens is not None:
        most = min(most, max(settings.recent_tokens * 5 // 4, sum(each.tokens for each in past[-2:])))
    # `most` does not depend on the message, so the past starts at the same exchange from turn to turn.
    past = newest(past, min(most, window.room - budget), most)
    shown = {*(note.id for note in always), *(turn.id for each in past for turn in each.turns)}
    shown.update(filter(None, [cue.turn_id]))
    found = memory.context(cue.text, budget=budget, exclude=shown) if budget else None

    window = replace(window, past=past, message=message(found.text if found else ""))
    items = found.items if found else ()
    return window, [{"id": item.id, "key": item.key, "reason": item.reason} for item in items]
