"""Act: runs one tool call, at most once unless the tool is safe to repeat."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic import ValidationError

from bide.errors import BideError, StorageFailed
from bide.loop.tools import Occasion, Output, Tool
from bide.loop.window import clip
from bide.memory import mask
from bide.routes.history import encodable
from bide.routes.messages import ToolCall
from bide.work.journal import Journal

RESULT_TOKENS = 8_000
UNKNOWN = (
    "The daemon stopped while this call was running, so its outcome is unknown: it may or may not have "
    "taken effect. Check before you repeat it, or tell the owner."
)


def act(call: ToolCall, tools: Sequence[Tool], occasion: Occasion, journal: Journal, step: str) -> Output:
    """Whatever is wrong with the call is told to the model, as its result."""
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
