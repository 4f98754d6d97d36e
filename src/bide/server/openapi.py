"""The OpenAPI document: what the framework reads from the routes, and what the gate adds to them all."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any

from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from pydantic import ConfigDict, TypeAdapter
from starlette.routing import BaseRoute

from bide.errors import Stale, error_kinds
from bide.server import gate, idempotency
from bide.server.keys import OPERATOR
from bide.server.problems import MAX_BODY_BYTES
from bide.server.replay import REPLAYED
from bide.server.request_body import DEEPEST
from bide.server.streams import EVENTS_OF
from bide.shapes import Problem, streams

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_EVENTS = {"reply": streams.REPLY, "job": streams.JOB, "log": streams.LOG}
_ABOUT = f"""\
Times are RFC 3339 in UTC, and amounts are strings with a unit.
An operation's security requirement lists the scopes that it needs.
`admin` includes all but `{OPERATOR}`, which stands for the operator's key.
A body may have {MAX_BODY_BYTES // 2**20} MiB and {DEEPEST} levels.
A key may make {gate.REQUESTS.a_second} requests a second, in bursts of {gate.REQUESTS.burst:,},
and have {gate.MOST_OPEN} open. Later versions may add fields, events and types of problem."""
_IDEMPOTENCY: Json = {
    "name": idempotency.HEADER,
    "in": "header",
    "description": f"Makes the write happen once. For {idempotency.KEPT.total_seconds() / 3600:g} hours a "
    "repeat gets the first result, and another request with the same key is refused. "
    f"See also `{REPLAYED}`.",
    "schema": {"type": "string", "minLength": 1, "maxLength": idempotency.LONGEST_KEY},
}
_RETRY_AFTER: Json = {"description": "In seconds", "required": True, "schema": {"type": "integer"}}


def describe(routes: Sequence[BaseRoute]) -> Json:
    document = get_openapi(title="bide", version=version("bide"), description=_ABOUT, routes=routes)
    components = document["components"]
    problems = _problems()
    components["responses"] = problems
    components["parameters"] = {"IdempotencyKey": _IDEMPOTENCY}
    schemas = components["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    answers = [route.response_model for route in routes if isinstance(route, APIRoute)]
    events = _add_shapes(schemas, filter(None, answers))
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            _complete(operation, problems, events, is_write=method != "get" and path.startswith("/v1"))
    return document


def _complete(operation: Json, problems: Iterable[str], events: Json, *, is_write: bool) -> None:
    operation["summary"] = operation["summary"].capitalize()
    responses = operation["responses"]
    responses.pop("422", None)
    for response in responses.values():
        if EVENTS_OF in (stream := response.get("content", {}).get("text/event-stream", {})):
            stream["schema"] = events[stream.pop(EVENTS_OF)]
    responses |= {status: {"$ref": f"#/components/responses/{status}"} for status in problems}
    if all(parameter["name"] != "if-match" for parameter in operation.get("parameters", ())):
        del responses[str(Stale.status)]
    if is_write:
        own = [p for p in operation.get("parameters", ()) if p["name"].lower() != idempotency.HEADER.lower()]
        operation["parameters"] = [*own, {"$ref": "#/components/parameters/IdempotencyKey"}]
    for parameter in operation.get("parameters", ()):
        _never_null(parameter.get("schema", {}))


def _never_null(schema: Json) -> None:
    """A URL or a header has no way to say null. Such a parameter is left out instead."""
    kinds = [kind for kind in schema.get("anyOf", ()) if kind != {"type": "null"}]
    if len(kinds) == 1:
        del schema["anyOf"]
        schema |= kinds[0]


def _problems() -> Json:
    """A response for each status, which names the types of problem that have it."""
    kinds = error_kinds().values()
    responses: Json = {}
    for status in sorted({kind.status for kind in kinds}):
        types = sorted({kind.type for kind in kinds if kind.status == status})
        narrowed = {"properties": {"type": {"enum": types}, "status": {"const": status}}}
        responses[str(status)] = {
            "description": " or ".join(f"`{type}`" for type in types),
            "content": {"application/problem+json": {"schema": {"allOf": [_shape("Problem"), narrowed]}}},
            **({"headers": {"Retry-After": _RETRY_AFTER}} if status == 429 else {}),
        }
    return responses


def _add_shapes(schemas: Json, answers: Iterable[Any]) -> Json:
    """Adds the events' data and the fields' docstrings. Gives an event's schema for each kind of stream."""
    named = [(kind, name, shape) for kind, shapes in _EVENTS.items() for name, shape in shapes.items()]
    together: Any = tuple[*(shape for *_, shape in named), Problem, *answers]
    whole = TypeAdapter[Any](together, config=ConfigDict(use_attribute_docstrings=True)).json_schema(
        ref_template=_SCHEMAS + "{model}", mode="serialization"
    )
    schemas |= whole["$defs"]
    events: Json = {kind: {"oneOf": []} for kind in _EVENTS}
    for (kind, name, _), data in zip(named, whole["prefixItems"], strict=False):
        fields = {
            "event": {"const": name},
            "data": {"type": "string", "contentMediaType": "application/json", "contentSchema": data},
            "id": {"type": "string"},
        }
        events[kind]["oneOf"].append({"type": "object", "properties": fields, "required": ["event", "data"]})
    schemas |= {f"{kind.capitalize()}StreamEvent": event for kind, event in events.items()}
    return {kind: _shape(f"{kind.capitalize()}StreamEvent") for kind in events}


def _shape(name: str) -> Json:
    return {"$ref": _SCHEMAS + name}
