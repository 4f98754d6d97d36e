"""Act: runs the model's tool calls, each at most once unless its tool is safe to repeat."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import ValidationError

from bide.errors import BideError, StorageFailed
from bide.loop.remember import Round, Transcript
from bide.loop.tools import Occasion, Output, Tool
from bide.loop.window import clip
from bide.memory import mask
from bide.routes.messages import ToolCall, encodable
from bide.shapes import RecalledRef
from bide.work.journal import Journal

RESULT_TOKENS = 8_000
NOT_RUN = "Not run: an earlier call ended the turn."
REPEATED = "Not run: you have made this same call twice already. Answer now, from the results that you have."
UNKNOWN = (
    "The daemon stopped while this call was running, so its outcome is unknown: it may or may not have "
    "taken effect. Check before you repeat it, or tell the owner."
)


def react(reflex: Callable[[], Output | None], journal: Journal, transcript: Transcript) -> Output | None:
    """Runs the reflex, which must be safe to repeat, since only its result is recorded."""
    recorded = journal.recorded("reflex")
    output = Output(**recorded) if recorded else reflex()
    if output is None:
        return None
    if not recorded:
        journal.record("reflex", vars(output))
    if output.reply is None:
        # A yes to a held call has written that call into the journal.
        journal.load()
    transcript.take(output)
    return output


def act(
    round: Round,
    number: int,
    tools: Sequence[Tool],
    occasion: Occasion,
    journal: Journal,
    transcript: Transcript,
) -> None:
    """Gives each of the round's calls its result, in order."""
    made = [call for earlier in transcript.rounds for call in earlier.calls]
    transcript.rounds.append(round)
    if round.approval:
        occasion = replace(occasion, id=round.approval["asked_in"], approved=round.approval["choices"])
    for index, call in enumerate(round.calls):
        if transcript.ended:
            round.results.append(NOT_RUN)
            continue
        transcript.progress.check()
        made.append(call)
        if stuck(made):
            transcript.stuck = True
            round.results.append(REPEATED)
            continue
        transcript.progress.tell("tool", name=call.name, args=call.args)
        output = _result(call, tools, occasion, journal, f"act {number}.{index}")
        transcript.recalled += [
            RecalledRef(id=key, key=key, reason=f"{call.name} tool") for key in output.touched
        ]
        transcript.take(output)
        round.results.append(output.text)


def stuck(calls: Sequence[ToolCall]) -> bool:
    """Returns whether the last call has now been made three times, with no new kind of call in between."""
    made = [(call.name, call.args) for call in calls]
    latest_new = max(index for index, call in enumerate(made) if call not in made[:index])
    return made[latest_new:].count(made[-1]) >= 3


def _result(call: ToolCall, tools: Sequence[Tool], occasion: Occasion, journal: Journal, step: str) -> Output:
    """Runs one call. Whatever is wrong with it is told to the model, as its result."""
    if recorded := journal.recorded(step):
        return Output(**recorded)
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        names = ", ".join(tool.name for tool in tools) or "none"
        output = Output(f"Error: no tool of that name is available. Your tools: {names}.")
    elif journal.recorded(f"{step} begun"):
        output = Output(UNKNOWN)
    else:
        if not tool.repeatable:
            journal.record(f"{step} begun", True)
        output = _run(tool, call, occasion)
    output = replace(output, text=encodable(clip(_masked(output.text, call), RESULT_TOKENS)))
    journal.record(step, vars(output))
    return output


def _masked(result: str, call: ToolCall) -> str:
    """A file may hold a key. The lines that sha256sum prints are hashes, though they do not say so."""
    summed = re.findall(r"(?m)^([0-9a-f]{64}) [ *]\S", result) if "256" in str(call.args) else []
    return mask(result, summed.__contains__).text


def _run(tool: Tool, call: ToolCall, occasion: Occasion) -> Output:
    if call.malformed is not None:
        return Output("Error: the arguments were not a JSON object.")
    try:
        arguments = tool.arguments.model_validate(call.args)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        return Output(f"Error in the arguments. {'; '.join(faults)}.")
    try:
        return tool.run(arguments, occasion)
    except StorageFailed:
        raise
    except BideError as error:
        return Output(f"Error: {error}")
