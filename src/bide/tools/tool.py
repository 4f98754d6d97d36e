"""What a tool is, and which tools a turn is given."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict

from bide.routes.messages import ToolSpec
from bide.shapes import Scope


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Occasion:
    """The stimulus that a tool is called for."""

    stimulus_id: str
    message: str
    """The owner's own words. Unlike a tool's arguments, the model cannot choose them."""


@dataclass(frozen=True)
class Output:
    text: str
    touched: Sequence[str] = ()
    """Keys of the notes that it read or changed."""


@dataclass(frozen=True, kw_only=True)
class Tool:
    """`run` takes an instance of `arguments`. A `BideError` from it is reported to the model."""

    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Any, Occasion], Output]
    scope: Scope
    repeatable: bool = False
    """Safe to run again when the daemon died before its result was stored."""
    called_for: Callable[[str], object] = lambda _message: False
    """Whether a message asks for it. A small model calls whatever it is shown, so it is shown only these."""

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, _schema(self.arguments))


def offered(
    tools: Iterable[Tool], scopes: Collection[Scope], message: str, *, small_model: bool
) -> list[Tool]:
    allowed = [tool for tool in tools if "admin" in scopes or tool.scope in scopes]
    return [tool for tool in allowed if not small_model or tool.called_for(message)]


@cache
def _schema(arguments: type[Arguments]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    for described in (schema, *schema["properties"].values()):
        described.pop("title", None)
    return schema
