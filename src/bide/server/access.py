"""What a route asks for in its signature: the daemon's parts, a presence, and the caller's `If-Match`."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, TypeVar
from urllib.parse import unquote

from fastapi import Depends, Header, Request, Response, Security
from fastapi.dependencies.models import Dependant
from fastapi.security import HTTPBearer, SecurityScopes

from bide.errors import InvalidRequest, NotFound, ScopeMissing, Stale
from bide.presence import Presence
from bide.runtime import Runtime
from bide.server.idempotency import HEADER, Results, Ticket
from bide.server.keys import OPERATOR, Caller, Keys
from bide.shapes import etag

# It only describes the scheme in the OpenAPI document. The gate has checked the key by now.
_BEARER = HTTPBearer(auto_error=False)


@dataclass
class Services:
    runtime: Runtime
    keys: Keys
    url: str
    stop: Callable[[], None]
    metrics_key: str
    results: Results = field(init=False)

    def __post_init__(self) -> None:
        self.results = Results(self.runtime)


async def _services(request: Request) -> Services:
    return request.state.services


async def _caller(
    needed: SecurityScopes, request: Request, _: Annotated[object, Security(_BEARER)]
) -> Caller:
    """Every key's scopes are checked here. `needed` has those of each `Security` that leads to this."""
    caller: Caller = request.state.caller
    for scope in needed.scopes:
        if scope == OPERATOR and caller.presence_id is not None:
            raise ScopeMissing(
                "Only the operator's key may do this.", "It is in secrets/operator.key in BIDE_HOME."
            )
        caller.require(scope)
    return caller


Daemon = Annotated[Services, Depends(_services)]
Who = Annotated[Caller, Depends(_caller)]


async def _operator(daemon: Daemon, _: Who) -> Services:
    return daemon


def _presence(
    daemon: Daemon,
    caller: Who,
    bide_presence: Annotated[
        str | None,
        Header(description="With the operator's key: the presence's id, or its name percent-encoded"),
    ] = None,
) -> Presence:
    return chosen(daemon.runtime, caller, bide_presence)


def chosen(runtime: Runtime, caller: Caller, header: str | None) -> Presence:
    """The key's own presence, or the one that the operator means."""
    name = header and unquote(header)
    if caller.presence_id:
        presence = runtime.presence(caller.presence_id)
        if name and name.casefold() not in (presence.profile.name.casefold(), presence.id):
            raise ScopeMissing(
                "This key belongs to another presence.", "Use that presence's key.", value=name
            )
        return presence
    profiles = runtime.profiles
    candidates = [profiles.named(name)] if name else profiles.all(limit=20)
    if not candidates:
        raise NotFound("There is no presence yet.", "Run `bide` to raise one.")
    if len(candidates) > 1:
        names = [profile.name for profile in candidates]
        fix = "Choose one with --presence NAME or BIDE_PRESENCE (over HTTP, the Bide-Presence header)."
        raise InvalidRequest(f"There are several presences: {', '.join(names)}.", fix, value=names)
    return runtime.presence_of(candidates[0])


async def _ticket(request: Request, daemon: Daemon, caller: Who) -> Ticket | None:
    key = request.headers.get(HEADER)
    return None if key is None else daemon.results.ticket(caller.id, key)


def takes_presence(route: Dependant) -> bool:
    return _takes(route, _presence)


def takes_ticket(route: Dependant) -> bool:
    return _takes(route, _ticket)


def _takes(dependant: Dependant, call: object) -> bool:
    return dependant.call is call or any(_takes(inner, call) for inner in dependant.dependencies)


Once = Annotated[Ticket | None, Depends(_ticket)]
"""The request's idempotency key. A route that takes it is called for each repeat, and sees to that itself."""
Operator = Annotated[Services, Security(_operator, scopes=[OPERATOR])]
Talker = Annotated[Caller, Security(_caller, scopes=["talk"])]
AnyScope = Annotated[Presence, Security(_presence)]
Talk = Annotated[Presence, Security(_presence, scopes=["talk"])]
ReadMemory = Annotated[Presence, Security(_presence, scopes=["memory:read"])]
WriteMemory = Annotated[Presence, Security(_presence, scopes=["memory:write"])]
ReadWallet = Annotated[Presence, Security(_presence, scopes=["wallet:read"])]
UseSpace = Annotated[Presence, Security(_presence, scopes=["space"])]
Admin = Annotated[Presence, Security(_presence, scopes=["admin"])]


T = TypeVar("T")


@dataclass(frozen=True)
class Condition:
    """Keeps a form that was opened earlier from undoing a later change."""

    expected: str | None

    @contextmanager
    def unchanged(self, presence: Presence, what: str, read: Callable[[], object]) -> Generator[None]:
        """Opens a write, if `read` still gives what the caller saw. Such writes take turns."""
        with presence.locked():
            if self.expected is not None:
                presence.profile = presence.profiles.get(presence.id)
                # A proxy that compresses marks the tag as weak.
                tags = {tag.strip().removeprefix("W/") for tag in self.expected.split(",")}
                if tags.isdisjoint(("*", etag(read()))):
                    raise Stale(
                        f"Nothing was saved, since {what} changed after you looked.",
                        "Load the present version, and make your change again.",
                    )
            yield


async def _condition(
    if_match: Annotated[str | None, Header(description="The `ETag` of what the change is based on")] = None,
) -> Condition:
    return Condition(if_match)


IfMatch = Annotated[Condition, Depends(_condition)]


def tagged(response: Response, value: T) -> T:
    response.headers["ETag"] = etag(value)
    return value
