"""A presence's settings: its preferences, its standing instructions, and the models that it thinks with."""

from dataclasses import replace
from typing import Annotated, Any, Literal, cast

from fastapi import Query, Response
from pydantic import Field

from bide.errors import Conflict, NotFound, problem_from_error
from bide.loop.window import tokens_used
from bide.memory import Note, Tier
from bide.presence import Presence
from bide.routes import Prompt, Route
from bide.server import streams
from bide.server.access import Admin, IfMatch, ReadMemory, Talk, tagged
from bide.server.api import ApiKey, Body, Line, subject
from bide.server.idempotency import atomic
from bide.server.views import all_shown, loss_info, route_info, shown, usage_info
from bide.shapes import (
    LossInfo,
    NoteInfo,
    PreferenceValues,
    Problem,
    Purpose,
    RouteCheck,
    RouteChoices,
    SavedKey,
    StandingInfo,
    UsageInfo,
)
from bide.wallet.standing import rules_in

router = subject("settings")


class RouteRequest(Body):
    model: str = Field(
        description="`provider:name` or `local`; with a base URL, the name that is served there"
    )
    base_url: str | None = None
    effort: str | None = None
    context: int | None = Field(default=None, description="In tokens, for a model whose context is not known")
    api_key: ApiKey | None = None

    def route(self, old: Route | None = None) -> Route:
        """If it names the same model as `old`, what the request leaves out stays."""
        new = Route(self.model, self.base_url, self.effort, self.context)
        if old is None or (old.model, old.base_url) != (new.model, new.base_url):
            return new
        return replace(
            old, takes_tools=True, **self.model_dump(include={"effort", "context"}, exclude_unset=True)
        )


class PreferenceChanges(Body):
    """Only the fields that are given change."""

    call_me: Line | None = None
    tone: Line | None = None
    language: Line | None = None
    timezone: str = "UTC"
    initiative: Literal["silent", "normal", "forward"] = "normal"
    daily_tokens: int | None = Field(default=None, ge=0, le=10**12)
    daily_usd: float | None = Field(default=None, ge=0, le=10**6)
    memory: dict[str, Any] = Field(default={})

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}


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


class RouteSetting(RouteRequest):
    fallbacks: list[RouteRequest] | None = Field(
        default=None, description="Asked in order when the model fails"
    )


@router.get("/routes")
def get_routes(presence: Admin, response: Response) -> RouteChoices:
    """The model for each purpose."""
    return tagged(response, _routes(presence))


@router.put("/routes/{purpose}")
@atomic
def set_route(purpose: Purpose, body: RouteSetting, presence: Admin, condition: IfMatch) -> RouteChoices:
    """With the same model and base URL, an option that is left out stays, and null clears it.

    A key is kept for its provider or base URL, and is never shown again.
    """
    with condition.unchanged(presence, "a route", lambda: _routes(presence)):
        route = body.route(presence.profiles.get(presence.id).routes.get(purpose))
        fallbacks = body.fallbacks or []
        if "fallbacks" in body.model_fields_set:
            route = replace(route, fallbacks=tuple(each.route() for each in fallbacks))
        presence.set_route(purpose, route, body.api_key, *(each.api_key for each in fallbacks))
    return _routes(presence)


@router.delete("/routes/{purpose}")
@atomic
def unset_route(purpose: Purpose, presence: Admin) -> RouteChoices:
    """Automations go back to the chat's route, the compactor to the embedded one, and speech to none."""
    presence.set_route(purpose, None)
    return _routes(presence)


@router.post("/routes/{purpose}/check")
def check_route(purpose: Purpose, presence: Admin) -> list[RouteCheck]:
    """Sends the route and each fallback, unless it is local, a tiny request that asks for a tool call.

    The route for speech is sent a second of silence.
    """
    route = presence.profile.routes.get(purpose)
    return [_check(presence, purpose, each) for each in (route.chain if route else ()) if not each.is_local]


@router.post("/routes/chat/prepare", response_class=Response, responses=streams.EVENT_STREAM)
def prepare_route(presence: Talk) -> Response:
    """Downloads and starts a local model ahead of the first message: `progress` events, then `done`."""
    route = presence.profile.routes["chat"]
    return streams.progress_stream(lambda report: presence.models.prepare(presence.id, route, report))


@router.get("/route-keys")
def list_route_keys(presence: Admin) -> list[SavedKey]:
    """The providers and base URLs that have a saved API key."""
    used = {each.destination for route in presence.profile.routes.values() for each in route.chain}
    saved = presence.models.keys.destinations(presence.id)
    return [{"destination": destination, "in_use": destination in used} for destination in saved]


@router.delete("/route-keys", status_code=204)
def remove_route_key(destination: str, presence: Admin) -> None:
    """Erases a saved API key. A route that needs it fails until it is given another."""
    presence.models.keys.delete(presence.id, destination)


def _routes(presence: Presence) -> RouteChoices:
    infos = {purpose: route_info(presence, route) for purpose, route in presence.profile.routes.items()}
    choices: RouteChoices = {
        "chat": infos["chat"],
        "automations": infos.get("automations"),
        "compactor": infos.get("compactor"),
    }
    return {**choices, "speech": infos["speech"]} if "speech" in infos else choices


def _check(presence: Presence, purpose: Purpose, route: Route) -> RouteCheck:
    trial = presence.models.try_out(presence.id, route, speech=purpose == "speech")
    answer = trial.answer
    if answer and purpose != "speech":
        presence.meter().record(purpose, tokens_used(Prompt("", []), answer))
        route = replace(presence.models.fitted(presence.id, route), takes_tools=not trial.refused_tools)
        presence.note_route(route)
    return {
        "model": route.model,
        "base_url": route.base_url,
        "error": trial.failure and cast(Problem, problem_from_error(trial.failure)),
        "tools": answer and ("refused" if trial.refused_tools else "called" if answer.calls else "ignored"),
        "context": route.context_tokens,
        "context_source": route.context_source,
        "cost_usd": answer and answer.cost,
    }
