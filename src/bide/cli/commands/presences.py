"""`bide presences`, and raising one: by `bide raise`, or by the few questions of a first run."""

import warnings
from typing import Annotated, Any, cast, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bide import shapes
from bide.cli.commands import channels
from bide.cli.commands import route as routing
from bide.cli.connection import Connection
from bide.cli.questions import agree, ask, ask_secret, choose, chosen, confirm, list_choices, was_typed
from bide.cli.run import Run, Yes, argument, flag, group, option
from bide.cli.terminal import Page, complain, local_time, remark
from bide.errors import ChatAppFailed, Conflict, InvalidRequest
from bide.providers import PROVIDERS
from bide.shapes.channels import App

NAME = "Bide"
INSTRUCTION = "Be a helpful, honest companion, and keep your answers brief."
_OTHER = "other"
_NONE = "none"

Name = Annotated[str, argument("NAME", "The presence's name.")]


def raise_presence(
    run: Run,
    name: Name,
    instruction: Annotated[
        str, option("TEXT", "The founding instruction, which holds in every conversation.")
    ] = INSTRUCTION,
    route: Annotated[str, option("MODEL", routing.MODEL_HELP)] = "local",
    base_url: routing.BaseUrl = None,
    effort: routing.Effort = None,
    context: routing.ContextSize = None,
    key_env: routing.KeyEnv = None,
    key_stdin: routing.KeyStdin = False,
) -> None:
    """Raise a new presence."""
    model = routing.full_name(route, base_url)
    key = routing.given_key(key_env, key_stdin)
    if not key and (provider := routing.keyed_provider(model, base_url)):
        key = routing.missing_key(provider)
    choice = {"model": model, "base_url": base_url, "effort": effort, "context": context, "api_key": key}
    presence = raise_named(run.connection, name, instruction, choice)
    run.connection.presence = presence["name"]
    routing.offer_compactor(run.connection, presence["route"], may_ask=not run.json)
    run.show(presence, f"Raised {presence['name']}, on {presence['route']['model']}. `bide` opens the chat.")
    if was_typed() and not run.json:
        offer_web_and_chat_app(run.connection)


def ls(run: Run) -> None:
    """List the presences."""
    presences = run.client.presences()
    if page := run.page(presences, empty="No presence yet. `bide` raises one."):
        page.rows(
            ((presence["name"], "cyan"), (local_time(presence["created_at"], "since %Y-%m-%d"), "dim"))
            for presence in presences
        )


commands = group("List, rename and delete presences.", alone=ls)


@commands.command()
def rename(run: Run, name: Name, new_name: Annotated[str, argument("NEW_NAME", "Its next.")]) -> None:
    """Give a presence another name."""
    run.connection.presence = name
    presence = run.client.rename(new_name)
    run.show(presence, f"{name} is now {presence['name']}.")


@commands.command()
def rm(
    run: Run,
    name: Name,
    force: Annotated[bool, flag("Even if its wallet holds funds, which are lost.", "--force")] = False,
    yes: Yes = False,
) -> None:
    """Delete a presence with its thread, memory, space, wallet and keys."""
    run.connection.presence = name
    name = run.client.me()["name"]
    warning = f"This deletes {name} with its thread, memory, space, wallet and keys, and cannot be undone."
    confirm(warning, f"Delete {name}?", yes=yes)
    run.client.delete_presence(name, force=force)
    run.show({"deleted": name}, f"Deleted {name}.")


def raise_named(
    connection: Connection, name: str, instruction: str, route: dict[str, Any]
) -> shapes.PresenceInfo:
    route = {field: value for field, value in route.items() if value is not None}
    preferences = {"timezone": _timezone()}
    return connection.client().raise_presence(name, instruction, route=route, preferences=preferences)


def raise_by_default(connection: Connection) -> shapes.PresenceInfo:
    presence = raise_named(connection, connection.presence or NAME, INSTRUCTION, {"model": "local"})
    remark(f"Raised {presence['name']}, on the local model. `bide route set` picks another.")
    return presence


def raise_by_asking(connection: Connection) -> shapes.PresenceInfo:
    remark("Welcome to bide.", "bold")
    remark("A few questions raise your presence: an agent that lives here, and remembers.", "")
    remark("Enter takes the default. You can change it all later.\n")
    name = ask("Name:", connection.presence or NAME)
    remark(f"\nA founding instruction holds in every conversation. The default:\n“{INSTRUCTION}”")
    instruction = ask("Instruction:") or INSTRUCTION
    route = None
    while True:
        try:
            route = route or _route()
            presence = raise_named(connection, name, instruction, route)
        except InvalidRequest as error:
            complain(error)
            if "presence's name" in error.cause:
                name = ask("Name:", NAME)
            elif "instruction" in error.cause.lower():
                instruction = ask("Instruction:") or INSTRUCTION
            else:
                route = None
        else:
            connection.presence = presence["name"]
            routing.offer_compactor(connection, presence["route"])
            offer_web_and_chat_app(connection)
            remark()
            return presence


def offer_web_and_chat_app(connection: Connection) -> None:
    """Enter declines each."""
    remark("\nOn the web, the search service sees what it searches for, and each site sees your address.", "")
    if agree("Let it search and read the web?"):
        connection.client().web.switch(on=True)
    remark("\nTelegram can read all that is said there. So can a Matrix server, unless you encrypt.", "")
    while (app := choose("Talk to it in a chat app too?", [_NONE, *get_args(App)], default=_NONE)) != _NONE:
        try:
            added = channels.add_bot(connection.client(), cast(App, app))
        except (InvalidRequest, ChatAppFailed, Conflict) as error:
            complain(error)
        else:
            channels.write_added(Page(), added)
            break
    remark("`bide web` and `bide channels` change these later.")


def _route() -> dict[str, Any]:
    remarks = {"local": "no key; a 2 to 4 GB download"}
    for name, provider in PROVIDERS.items():
        variable = routing.variable_with_key(provider)
        needs = "needs an API key" if provider.key_variables else "if you run Ollama"
        remarks[name] = f"found {variable}" if variable else needs
    remarks[_OTHER] = "any OpenAI-compatible server"
    remark("\nThe route is the model that it thinks with.")
    list_choices(list(remarks), list(remarks.values()))
    model = chosen(ask("Route:", "local"), list(remarks))
    if model == _OTHER:
        url, model = ask("Base URL:", "http://localhost:8000/v1"), ask("Model:")
        return {"model": model, "base_url": url, "api_key": ask_secret("API key, if any (hidden):") or None}
    if model in PROVIDERS:
        name = ask("Model:", PROVIDERS[model].default_model.partition(":")[2])
        model = f"{model}:{name.removeprefix(f'{model}:')}"
    key = None
    if (provider := routing.keyed_provider(model, None)) and not (key := routing.ask_for_key(provider)):
        raise InvalidRequest(f"{provider.label} needs an API key.", "The route `local` needs none.")
    return {"model": routing.full_name(model, None), "api_key": key}


def _timezone() -> str:
    import tzlocal

    try:
        with warnings.catch_warnings(action="ignore"):
            return ZoneInfo(tzlocal.get_localzone_name() or "UTC").key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        remark("This machine's time zone has no known name, so UTC is used: `bide prefs set timezone ZONE`.")
        return "UTC"
