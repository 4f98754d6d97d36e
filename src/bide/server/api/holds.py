"""Whatever waits for the owner's answer. Each kind of hold has its own scopes."""

from typing import Annotated

from fastapi import Depends, Response
from pydantic import Field

from bide.presence import Presence
from bide.presence.holds.kinds import Answer
from bide.server.access import AnyScope, Daemon, Once, Who
from bide.server.api import Body, subject
from bide.server.api.wallet import NOT_YET, reported
from bide.shapes.holds import AnyHold
from bide.shapes.wallet import Outcome

router = subject("holds")


class HoldAnswer(Body):
    approve: bool
    also: list[int] = Field(default=[], description="The numbers of the `choices` to take in, from 1")


def _seeing(presence: AnyScope, daemon: Daemon, caller: Who) -> Presence:
    caller.require_any([kind.seen_with for kind in daemon.runtime.holds.kinds])
    return presence


def _answering(presence: AnyScope, daemon: Daemon, caller: Who) -> Presence:
    caller.require_any([kind.answered_with for kind in daemon.runtime.holds.kinds])
    return presence


@router.get("/confirm")
def list_holds(presence: Annotated[Presence, Depends(_seeing)], daemon: Daemon, caller: Who) -> list[AnyHold]:
    """The open holds, oldest first: the wallet's with `wallet:read`, and forgetting's with `memory:read`."""
    return [hold.info for hold in daemon.runtime.holds.open(presence, caller.may)]


@router.post("/confirm/{confirm_id}", responses=NOT_YET)
def answer_hold(
    confirm_id: str,
    body: HoldAnswer,
    presence: Annotated[Presence, Depends(_answering)],
    daemon: Daemon,
    caller: Who,
    ticket: Once,
    response: Response,
) -> Outcome:
    """A hold is answered once: the wallet's with `wallet:confirm`, and forgetting's with `memory:write`.

    After a yes to a payment, the policy is checked again.
    """
    answer = Answer(approve=body.approve, also=body.also, ref=ticket and ticket.id)
    return reported(daemon.runtime.holds.answer(presence, confirm_id, answer, caller.may), response)
