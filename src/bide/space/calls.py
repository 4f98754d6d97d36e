"""The socket through which code in a space reaches its presence: one line of JSON each way."""

import json
import socket
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints, ValidationError

from bide.errors import BideError, InvalidRequest, RateLimited, ScopeMissing, TooLarge
from bide.space.connections import Connections

Calls = Mapping[str, Callable[..., Any]]
"""Handlers by name. Each takes the checked fields of its model below as keywords, and returns JSON."""

MOST_CALLS = 200
MOST_OF = {"notify": 5, "think": 5, "spend": 5, "remember": 20}
LARGEST_STATE = 65_536
_LONGEST_LINE = 4 * LARGEST_STATE

_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000, pattern=r"^[^\x00]*$")
]
_Name = Annotated[_Text, StringConstraints(max_length=150)]


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Words(_Fields):
    text: _Text


class _Recall(_Fields):
    query: _Text


class _Note(_Fields):
    key: _Text


class _Remember(_Words):
    keyword: _Name | None = None


class _Chain(_Fields):
    view: _Name
    params: dict[_Name, _Text] = Field(default={}, max_length=20)


class _Request(_Fields):
    call: _Name | None = None
    arguments: dict[str, JsonValue] = {}
    state: dict[str, JsonValue] | None = None


_ARGUMENTS: dict[str, type[_Fields]] = {
    **dict.fromkeys(("notify", "think", "spend"), _Words),
    "recall": _Recall,
    "note": _Note,
    "remember": _Remember,
    "chain": _Chain,
}


class CallServer:
    """For one command. Its calls are handled one at a time."""

    def __init__(self, calls: Calls, state: Mapping[str, Any]) -> None:
        self.state = state
        self.connections = Connections(self._serve)
        self._calls = calls
        self._made: Counter[str] = Counter()
        self._handling = threading.Lock()
        self._closed = False

    def close(self) -> None:
        """Waits for the call that is being handled. No other is handled after it."""
        self._closed = True
        self.connections.close()
        with self._handling:
            pass

    def _serve(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as stream:
            line = stream.readline(_LONGEST_LINE)
        try:
            with self._handling:
                answer = {"result": None if self._closed else self._handle(line)}
        except ValidationError as error:
            fault = error.errors()[0]
            answer = {"error": f"{'.'.join(map(str, fault['loc'])) or 'The call'}: {fault['msg']}."}
        except BideError as error:
            answer = {"error": str(error)}
        connection.sendall(json.dumps(answer).encode() + b"\n")

    def _handle(self, line: bytes) -> Any:
        if not line.endswith(b"\n"):
            raise TooLarge(f"A call has at most {_LONGEST_LINE:,} bytes.", "Keep large data in files.")
        request = _Request.model_validate_json(line)
        if request.state is not None:
            self._keep(request.state)
        if (name := request.call) is None:
            return None
        if name not in _ARGUMENTS or name not in self._calls:
            allowed = ", ".join(sorted(self._calls)) or "nothing"
            raise ScopeMissing(f"This command may not call {name}.", f"It may call {allowed}.")
        self._made[name] += 1
        if self._made[name] > MOST_OF.get(name, MOST_CALLS):
            raise RateLimited(f"One run may call {name} {MOST_OF.get(name, MOST_CALLS)} times.")
        if self._made.total() > MOST_CALLS:
            raise RateLimited(f"One run may make {MOST_CALLS} calls.")
        return self._calls[name](**_ARGUMENTS[name].model_validate(request.arguments).model_dump())

    def _keep(self, state: Mapping[str, Any]) -> None:
        try:
            size = len(json.dumps(state, allow_nan=False))
        except ValueError:
            raise InvalidRequest("The state cannot hold NaN or infinity.") from None
        if size > LARGEST_STATE:
            raise TooLarge(
                f"The state has {size:,} bytes as JSON, and the limit is {LARGEST_STATE:,}.",
                "Keep large data in files.",
            )
        self.state = state
