"""The ways in: a presence's keys, and signing a browser in and out."""

from datetime import timedelta
from typing import Annotated

from fastapi import Query, Request
from pydantic import Field

from bide.clock import stamp
from bide.providers import EFFORTS, PROVIDERS, compactor_offer
from bide.server.access import Admin, Daemon, Who
from bide.server.api import Body, Line, subject
from bide.server.gate import bearer
from bide.server.idempotency import atomic
from bide.server.keys import CODE_LIFE
from bide.shapes import KeyInfo, NewKey, Scope
from bide.shapes.page import RouteOptions, SignedIn, SignInLink

router = subject("keys")


class KeyRequest(Body):
    scopes: list[Scope] = Field(min_length=1, max_length=100)
    name: Line | None = None
    expires_in_days: float | None = Field(default=None, gt=0, le=36_500)


@router.get("/keys")
def list_keys(presence: Admin, daemon: Daemon) -> list[KeyInfo]:
    """Oldest first, without their secrets."""
    return daemon.keys.all(presence.id)


@router.post("/keys", status_code=201)
@atomic
def create_key(body: KeyRequest, presence: Admin, daemon: Daemon) -> NewKey:
    """The secret is shown this once."""
    life = None if body.expires_in_days is None else timedelta(days=body.expires_in_days)
    return daemon.keys.create(presence.id, body.scopes, body.name, life)


@router.post("/keys/{id}/rotate")
@atomic
def rotate_key(id: str, presence: Admin, daemon: Daemon) -> NewKey:
    """Gives the key a new secret. The old one works for five more minutes."""
    return daemon.keys.rotate(presence.id, id)


@router.delete("/keys/{id}", status_code=204)
@atomic
def revoke_key(id: str, presence: Admin, daemon: Daemon) -> None:
    """It stops working at once, its event streams end, and the intents that it set up or edited pause."""
    with presence.locked():
        key = daemon.keys.revoke(presence.id, id)
        daemon.runtime.automations.key_revoked(presence, id, key["name"] or id)


page = subject("web page")


@page.post("/sign-ins", status_code=201)
def invite_browser(request: Request, daemon: Daemon, _: Who) -> SignInLink:
    """A link that signs one browser in with this key's rights, if it is opened within five minutes."""
    code = daemon.keys.sign_ins.invite(bearer(request.headers))
    return {"path": f"/#code={code}", "expires_at": stamp(daemon.runtime.clock() + CODE_LIFE)}


@page.get("/sign-ins/current")
def get_sign_in(daemon: Daemon, caller: Who) -> SignedIn:
    """What the caller may do."""
    now = stamp(daemon.runtime.clock())
    return {"operator": caller.presence_id is None, "scopes": [*caller.scopes], "now": now}


@page.delete("/sign-ins", status_code=204)
def sign_out(
    request: Request,
    daemon: Daemon,
    _: Who,
    everywhere: Annotated[bool, Query(description="Every browser that the same key signed in")] = False,
) -> None:
    """Signs out the browser that asks."""
    sign_ins = daemon.keys.sign_ins
    (sign_ins.end_all if everywhere else sign_ins.end)(bearer(request.headers))


@page.get("/providers")
def list_providers(_: Who) -> RouteOptions:
    """The providers that a route can name, besides `local` and a base URL."""
    return {
        "providers": [
            {
                "name": provider.name,
                "label": provider.label,
                "needs_key": bool(provider.key_variables),
                "default_model": provider.default_model,
                "small_model": provider.small_model,
                "compactor_offer": compactor_offer(provider),
            }
            for provider in PROVIDERS.values()
        ],
        "efforts": [*EFFORTS],
    }
