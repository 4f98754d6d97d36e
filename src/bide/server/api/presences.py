import os
from importlib.metadata import version

from bide.clock import stamp
from bide.server.access import Admin, AnyScope, Daemon, Operator
from bide.server.api import Body, subject
from bide.server.api.settings import PreferenceChanges, RouteRequest
from bide.server.idempotency import atomic
from bide.server.views import presence_info
from bide.shapes import DaemonStatus, PresenceInfo, PresenceName

router = subject("presences")


class Raising(Body):
    name: str
    instruction: str
    route: RouteRequest = RouteRequest(model="local")
    preferences: PreferenceChanges = PreferenceChanges()


class RouteChanges(RouteRequest):
    """With no `model`, the present route changes only in the fields that are given."""

    model: str = ""


class PresenceChanges(Body):
    name: str | None = None
    route: RouteChanges | None = None
    preferences: PreferenceChanges | None = None


@router.get("/daemon")
def get_daemon(daemon: Operator) -> DaemonStatus:
    """Where it runs, and on what."""
    runtime = daemon.runtime
    return {
        "url": daemon.url,
        "pid": os.getpid(),
        "version": version("bide"),
        "home": str(runtime.home.path),
        "database": "sqlite" if runtime.database.is_sqlite else "postgresql",
        "presences": [profile.name for profile in runtime.profiles.all()],
        "workers": runtime.cluster.members() if runtime.cluster else [],
    }


@router.post("/daemon/stop", status_code=204)
def stop_daemon(daemon: Operator) -> None:
    """Answers, and then stops. Unfinished work is taken up at the next start."""
    daemon.stop()


@router.get("/presences")
def list_presences(daemon: Operator) -> list[PresenceName]:
    """All that this daemon has."""
    return [
        {"id": p.id, "name": p.name, "created_at": stamp(p.created_at)} for p in daemon.runtime.profiles.all()
    ]


@router.post("/presences", status_code=201)
@atomic
def raise_presence(body: Raising, daemon: Operator) -> PresenceInfo:
    """Makes a presence with its founding instruction. The route is `local` unless one is given."""
    presence = daemon.runtime.raise_presence(
        body.name, body.instruction, body.route.route(), body.route.api_key, body.preferences.given()
    )
    return presence_info(daemon.runtime, presence)


@router.delete("/presences/{name}", status_code=204)
def delete_presence(name: str, daemon: Operator, force: bool = False) -> None:
    """Erases its thread, memory, space and keys, with no undo. One that may hold funds needs `force`."""
    daemon.runtime.delete(daemon.runtime.named(name), force=force)


@router.get("/presence/me")
def get_presence(presence: AnyScope, daemon: Daemon) -> PresenceInfo:
    """Its route, and the state of each of its parts."""
    return presence_info(daemon.runtime, presence)


@router.patch("/presence/me")
@atomic
def change_presence(body: PresenceChanges, presence: Admin, daemon: Daemon) -> PresenceInfo:
    """Changes the fields that are given: all of them, or none."""
    with presence.database.write():
        if body.preferences:
            presence.set_preferences(body.preferences.given())
        if body.name is not None:
            presence.rename(body.name)
        if body.route:
            old = presence.profile.routes["chat"]
            kept = () if body.route.model else ("model", "base_url", "effort", "context")
            present = {name: getattr(old, name) for name in kept}
            request = RouteRequest(**{**present, **body.route.model_dump(exclude_unset=True)})
            presence.set_route("chat", request.route(old), request.api_key)
    return presence_info(daemon.runtime, presence)
