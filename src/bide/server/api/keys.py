from datetime import timedelta

from fastapi import APIRouter
from pydantic import Field

from bide.server.access import Admin, Daemon
from bide.server.bodies import Body, Line
from bide.server.idempotency import atomic
from bide.shapes import KeyInfo, NewKey, Scope

router = APIRouter(tags=["keys"])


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
