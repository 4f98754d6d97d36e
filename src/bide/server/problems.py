"""Every failure leaves as problem details."""

import json
import math
from collections.abc import Collection, Mapping
from typing import Any, cast

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from bide.errors import BideError, InvalidRequest, NotFound, RateLimited, TooLarge, problem_from_error
from bide.shapes import MOST_BYTES

MAX_BODY_BYTES = 2 * 1024 * 1024
MAX_UPLOAD_BYTES = 4 * 2**30
LONGEST_VALUE = 200
RETRY_SECONDS = 5
_OPENAI_PATHS = ("/v1/models", "/v1/chat/")
_NOT_ECHOED = (
    "api_key",
    "secret",
    "server",
    "passphrase",
    "url",
    "base_url",
    "rpc_url",
    "text",
    "note",
    "command",
    "script",
    "content",
)


class _ProblemResponse(Response):
    """On the paths of OpenAI's protocol it also has that protocol's `error`, wherever it was raised."""

    media_type = "application/problem+json"

    def __init__(self, error: BideError, problem: dict[str, Any], headers: Mapping[str, str]) -> None:
        super().__init__(json.dumps(problem), problem["status"], headers)
        self._error, self._problem = error, problem

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].startswith(_OPENAI_PATHS):
            self.body = json.dumps({**self._problem, "error": openai_error(self._error)}).encode()
            self.headers["Content-Length"] = str(len(self.body))
            # OpenAI's clients would send a message again that the daemon has already accepted.
            self.headers["X-Should-Retry"] = "true" if self.status_code == 429 else "false"
        await super().__call__(scope, receive, send)


class Throttled(RateLimited):
    def __init__(self, cause: str, seconds: int, fix: str = "") -> None:
        super().__init__(cause, fix or f"Try again in {seconds} s.")
        self.seconds = seconds


def problem_response(
    error: BideError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    problem = {**as_problem(error), "status": status or error.status}
    wait = error.seconds if isinstance(error, Throttled) else RETRY_SECONDS
    extra = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": str(wait)}}.get(error.status, {})
    return _ProblemResponse(error, problem, {**extra, **(headers or {})})


def openai_error(error: BideError) -> dict[str, Any]:
    kind = "server_error" if error.status >= 500 else "invalid_request_error"
    return {"message": str(error), "type": kind, "param": None, "code": error.type}


def as_problem(error: BideError) -> dict[str, Any]:
    problem = problem_from_error(error)
    if "value" in problem:
        problem["value"] = _plain(problem["value"])
    return problem


def body_too_large() -> TooLarge:
    limits = (
        f"The limit is {MAX_BODY_BYTES // 2**20} MiB, {MOST_BYTES // 2**20} MiB for the files of an owner's "
        f"message, and {MAX_UPLOAD_BYTES // 2**30} GiB for an import."
    )
    return TooLarge("The request's body is too large.", limits)


def wrong_method(method: str, allowed: Collection[str]) -> Response:
    listed = ", ".join(sorted(allowed))
    error = InvalidRequest(f"This route does not take {method}.", f"It takes {listed}.")
    return problem_response(error, 405, {"Allow": listed})


def explain_failures(app: FastAPI) -> None:
    for kind in (BideError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    match error:
        case BideError():
            return problem_response(error)
        case RequestValidationError():
            return problem_response(_invalid(error.errors()[0]))
        case HTTPException(status_code=404):
            return problem_response(NotFound("There is no such route.", "/openapi.json lists them."))
        case HTTPException(status_code=405):
            return wrong_method(request.method, (error.headers or {}).get("Allow", "GET").split(", "))
        case HTTPException(status_code=413):
            return problem_response(body_too_large())
        case HTTPException():
            return problem_response(
                InvalidRequest("The body cannot be read as JSON in UTF-8.", "Send plain JSON in UTF-8.")
            )
        case _:
            return problem_response(
                BideError("bide hit a fault of its own.", "The daemon's log has the details.")
            )


def _invalid(fault: Mapping[str, Any]) -> InvalidRequest:
    field = ".".join(str(part) for part in fault["loc"][1:])
    if fault["type"] == "json_invalid":
        cause = f"The body is not valid JSON, at character {field}."
        return InvalidRequest(cause, "Send a JSON object in UTF-8.")
    if not field:
        return InvalidRequest(
            "The body is not a JSON object.", "Send one, with Content-Type: application/json."
        )
    if fault["type"] == "string_unicode":
        return InvalidRequest(f"{field} is not valid UTF-8 text.", "Convert it to UTF-8 and send it again.")
    if fault["type"] == "extra_forbidden":
        return InvalidRequest(
            f"There is no field {field[:LONGEST_VALUE]!r}.", "/openapi.json lists the fields."
        )
    private = not {*fault["loc"]}.isdisjoint((*_NOT_ECHOED, "env", "headers"))
    value = fault["input"] if isinstance(fault["input"], str | int | float) and not private else None
    return InvalidRequest(f"`{field}`: {fault['msg']}.", "Correct it and try again.", value=value)


def _plain(value: object) -> object:
    """An offending value as JSON of a modest size."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in cast(list[object], value)[:LONGEST_VALUE]]
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)[:LONGEST_VALUE]
