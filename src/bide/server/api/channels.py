"""The ways to reach the owner's phone: chat apps and push services."""

from typing import Annotated

from pydantic import Field, StringConstraints

from bide.server.access import Admin, Daemon, Who
from bide.server.api import Body, Line, subject
from bide.shapes.channels import App, ChannelInfo, NewChannel
from bide.shapes.space import PushTarget, PushTrial

router = subject("channels")


class ChannelRequest(Body):
    app: App
    secret: Annotated[str, StringConstraints(min_length=1, max_length=1000)] = Field(
        description="The Telegram bot's token, or the password of the bot's Matrix user. It is never shown"
    )
    server: Line | None = Field(
        default=None, description="The homeserver, or another Telegram Bot API server"
    )
    user: Line | None = Field(default=None, description="The bot's Matrix user")
    may_act: bool = Field(default=False, description="Its messages may pay, within the policy")
    may_confirm: bool = Field(default=False, description="It may answer the holds of payments")


@router.get("/channels")
def list_channels(presence: Admin, daemon: Daemon) -> list[ChannelInfo]:
    """The chat apps through which the owner talks to the presence."""
    return daemon.runtime.channels.all(presence)


@router.post("/channels", status_code=201)
def add_channel(body: ChannelRequest, presence: Admin, daemon: Daemon) -> NewChannel:
    """Signs a bot in, and gives the code that pairs it.

    A bot that is there already gets the new secret and rights, and stays paired.
    """
    return daemon.runtime.channels.add(presence, **body.model_dump())


@router.post("/channels/{id}/resume")
def resume_channel(id: str, presence: Admin, daemon: Daemon) -> ChannelInfo:
    """Starts one that was restored from a backup. Stop the original first."""
    return daemon.runtime.channels.resume(presence, id)


@router.delete("/channels/{id}", status_code=204)
def remove_channel(id: str, presence: Admin, daemon: Daemon) -> None:
    """Erases its token and keys, and signs a Matrix bot out."""
    daemon.runtime.channels.remove(presence, id)


push = subject("push")


class NewTarget(Body):
    url: Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)] = Field(
        description="An Apprise URL. It is a secret, and is never shown again"
    )
    name: Line | None = None
    brief: bool = Field(default=False, description="Send only that there is a message, not its words")


@push.get("/push")
def list_targets(presence: Admin, daemon: Daemon) -> list[PushTarget]:
    """The services that messages and holds are sent to."""
    return daemon.runtime.pushes.all(presence)


@push.post("/push", status_code=201)
def add_target(body: NewTarget, presence: Admin, daemon: Daemon, caller: Who) -> PushTarget:
    """Sends nothing yet."""
    operator = caller.presence_id is None
    return daemon.runtime.pushes.add(presence, body.url, name=body.name, brief=body.brief, operator=operator)


@push.post("/push/{id}/test")
def test_target(id: str, presence: Admin, daemon: Daemon) -> PushTrial:
    """Sends a trial message, and waits for the service's answer."""
    error = daemon.runtime.pushes.try_out(presence, id)
    return {"delivered": error is None, "error": error}


@push.delete("/push/{id}", status_code=204)
def remove_target(id: str, presence: Admin, daemon: Daemon) -> None:
    """What was waiting for it is dropped."""
    daemon.runtime.pushes.remove(presence, id)
