"""A round is one answer of the model, with the results of the tools that it called."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bide.memory import Turn
from bide.routes.messages import Message, ToolCall, ToolResult, lasting
from bide.shapes import ToolUse


@dataclass(frozen=True)
class Round:
    text: str
    calls: Sequence[ToolCall] = ()
    carry: Mapping[str, Any] | None = None
    results: list[str] = field(default_factory=list[str])
    """One for each call, in order."""

    def messages(self) -> list[Message]:
        results = [
            ToolResult(c.id, c.name, result) for c, result in zip(self.calls, self.results, strict=True)
        ]
        return [
            Message("assistant", self.text, self.calls, carry=self.carry),
            Message("tool", results=results),
        ]


def to_payload(rounds: Sequence[Round]) -> Any:
    """Returns the tool calls of a finished turn, as they are kept with its reply."""
    kept: list[list[dict[str, Any]]] = []
    for round in (round for round in rounds if round.results):
        kept.append(
            [{**vars(c), "result": result} for c, result in zip(round.calls, round.results, strict=False)]
        )
        if carry := lasting(round.carry):
            kept[-1][0]["carry"] = carry
    return {"rounds": kept} if kept else None


def rounds_of(turn: Turn) -> list[Round]:
    return [
        Round(
            "",
            [ToolCall(c["id"], c["name"], c["args"]) for c in calls],
            calls[0].get("carry"),
            [c["result"] for c in calls],
        )
        for calls in (turn.payload["rounds"] if turn.payload else ())
    ]


def stuck(calls: Sequence[ToolCall]) -> bool:
    """Returns whether the last call has now been made three times, with no new kind of call in between."""
    made = [(call.name, call.args) for call in calls]
    latest_new = max(index for index, call in enumerate(made) if call not in made[:index])
    return made[latest_new:].count(made[-1]) >= 3


def tools_used(turn: Turn) -> list[ToolUse]:
    return [{"tool": call.name, "args": call.args} for round in rounds_of(turn) for call in round.calls]
