"""The compactor that reads a presence's messages with a model of its own."""

from dataclasses import replace
from typing import Any

from bide.errors import RouteFailed
from bide.loop.window import prompt_tokens, tokens_used
from bide.memory.proposals import Misread
from bide.presence.models import Models, Stopping
from bide.presence.usage import Meter
from bide.routes import Route
from bide.routes.failures import ContextOverflow, CutOff
from bide.routes.messages import Message, Prompt

LONGEST_ANSWER = 8192
"""Tokens. The answer quotes and rewords each statement, so it can be three times as long as the message."""
_LEAST_ROOM = 300
_FALLS_BACK = "The embedded compactor read that message instead. If this goes on, choose a larger model."


def complete(
    models: Models,
    meter: Meter,
    presence_id: str,
    route: Route,
    system: str,
    text: str,
    schema: dict[str, Any],
) -> str:
    """Asks the route, and its fallbacks in order if it fails."""
    failures: list[RouteFailed] = []
    for each in route.chain:
        try:
            return _complete(
                models, meter, presence_id, each, Prompt(system, [Message("user", text)]), schema
            )
        except Stopping:
            raise
        except RouteFailed as error:
            failures.append(error)
    raise failures[0]


def _complete(
    models: Models, meter: Meter, presence_id: str, route: Route, prompt: Prompt, schema: dict[str, Any]
) -> str:
    """What is too long now would be too long again, so it goes to the embedded compactor without a retry."""
    route = models.fitted(presence_id, route)
    too_long = Misread("A message with its notes was too long for the compactor's model.", _FALLS_BACK)
    room = route.context_tokens - prompt_tokens(prompt)
    # Ollama would cut the prompt without a word.
    if room < _LEAST_ROOM:
        raise too_long
    # The owner's own server keeps its own limit, since its context is only assumed.
    if route.is_local or route.needs_key:
        prompt = replace(prompt, max_tokens=min(room, LONGEST_ANSWER))
    meter.check("compactor")
    try:
        answer = models.ask_json(presence_id, route, prompt, schema)
    except ContextOverflow:
        raise too_long from None
    except CutOff as error:
        meter.record("compactor", tokens_used(prompt, error.answer))
        raise Misread(error.cause, _FALLS_BACK) from None
    meter.record("compactor", tokens_used(prompt, answer))
    return answer.text
