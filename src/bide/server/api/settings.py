from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from bide.errors import Conflict, NotFound
from bide.memory import Note, Tier
from bide.presence import Presence
from bide.server.access import Admin, IfMatch, ReadMemory, tagged
from bide.server.bodies import Body, PreferenceChanges
from bide.server.idempotency import atomic
from bide.server.views import all_shown, loss_info, shown, usage_info
from bide.shapes import LossInfo, NoteInfo, PreferenceValues, StandingInfo, UsageInfo
from bide.wallet.standing import rules_in

router = APIRouter(tags=["settings"])


class Instruction(Body):
    text: str = Field(description="It stands verbatim in every window")


@router.get("/preferences")
def get_preferences(presence: Admin, response: Response) -> PreferenceValues:
    """How it speaks, its daily budget, and the settings of its memory."""
    return tagged(response, _preferences(presence))


@router.patch("/preferences")
@atomic
def change_preferences(
    body: PreferenceChanges, presence: Admin, condition: IfMatch, response: Response
) -> PreferenceValues:
    """What is left out stays, also within `memory` and its `policy`."""
    with condition.unchanged(presence, "the preferences", lambda: _preferences(presence)):
        presence.set_preferences(body.given())
        return get_preferences(presence, response)


@router.post("/preferences/preview")
def preview_preferences(body: PreferenceChanges, presence: Admin) -> LossInfo:
    """What these changes would at once move to the bin or erase. It changes nothing."""
    return loss_info(presence.memory.preview_settings(presence.settings_after(body.given())))


@router.get("/usage")
def get_usage(presence: Admin, days: Annotated[int, Query(ge=1, le=400)] = 30) -> UsageInfo:
    """Model calls with their tokens and cost, by day and purpose."""
    return usage_info(presence, days=days)


@router.get("/standing")
def list_standing(presence: ReadMemory) -> list[NoteInfo]:
    """The founding instruction and those added since."""
    return all_shown(presence, presence.memory.notes(Tier.STANDING))


@router.post("/standing", status_code=201)
@atomic
def add_standing(body: Instruction, presence: Admin) -> StandingInfo:
    """Adds an instruction that stands in every window. A spending limit in it becomes a wallet rule.

    If one has these words already, that one is returned and nothing is added.
    """
    with presence.locked():
        return _with_rules(presence, _twin(presence, body.text) or presence.memory.add_standing(body.text))


@router.put("/standing/{key}")
@atomic
def edit_standing(key: str, body: Instruction, presence: Admin, condition: IfMatch) -> StandingInfo:
    """Rewords an instruction."""
    with condition.unchanged(presence, "the instruction", lambda: _standing(presence, key).content):
        note = _standing(presence, key)
        if _twin(presence, body.text, but=note.id):
            raise Conflict("Another instruction says that already.", "Remove one of the two instead.")
        return _with_rules(presence, presence.memory.edit(note.id, body.text))


@router.delete("/standing/{key}", status_code=204)
@atomic
def remove_standing(key: str, presence: Admin) -> None:
    """Moves it to the bin. The founding instruction can only be edited."""
    presence.memory.remove_standing(_standing(presence, key).id)


def _preferences(presence: Presence) -> PreferenceValues:
    memory = presence.memory.settings.to_json()
    return PreferenceValues(
        **vars(presence.profile.preferences), timezone=memory.pop("timezone"), memory=memory
    )


def _with_rules(presence: Presence, note: Note) -> StandingInfo:
    return {**shown(presence, note), "rules": [str(rule) for rule in rules_in(note.content)]}


def _twin(presence: Presence, text: str, but: str | None = None) -> Note | None:
    """Finds a standing instruction that differs at most in case, spacing and a last full stop."""

    def words(text: str) -> list[str]:
        return text.casefold().strip().removesuffix(".").split()

    others = (note for note in presence.memory.notes(Tier.STANDING) if note.id != but)
    return next((note for note in others if words(note.content) == words(text)), None)


def _standing(presence: Presence, key: str) -> Note:
    for note in presence.memory.notes(Tier.STANDING):
        if key in (note.key, note.id):
            return note
    raise NotFound(
        f"No standing instruction has the key {key!r}.", "`bide standing ls` lists them.", value=key
    )
