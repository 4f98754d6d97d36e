from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, StringConstraints

from bide.server.access import Admin, Daemon, Who
from bide.server.bodies import Body, Line
from bide.shapes.space import PushTarget, PushTrial

router = APIRouter(tags=["push"])


class NewTarget(Body):
    url: Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)] = Field(
        description="An Apprise URL. It is a secret, and is never shown again"
    )
    name: Line | None = None
    brief: bool = Field(default=False, description="Send only that there is a message, not its words")


@router.get("/push")
def list_targets(presence: Admin, daemon: Daemon) -> list[PushTarget]:
    """The services that messages and holds are sent to."""
    return daemon.runtime.pushes.all(presence)


@router.post("/push", status_code=201)
def add_target(body: NewTarget, presence: Admin, daemon: Daemon, caller: Who) -> PushTarget:
    """Sends nothing yet."""
    operator = caller.presence_id is None
    return daemon.runtime.pushes.add(presence, body.url, name=body.name, brief=body.brief, operator=operator)


@router.post("/push/{id}/test")
def test_target(id: str, presence: Admin, daemon: Daemon) -> PushTrial:
    """Sends a trial message, and waits for the service's answer."""
    error = daemon.runtime.pushes.try_out(presence, id)
    return {"delivered": error is None, "error": error}


@router.delete("/push/{id}", status_code=204)
def remove_target(id: str, presence: Admin, daemon: Daemon) -> None:
    """What was waiting for it is dropped."""
    daemon.runtime.pushes.remove(presence, id)
