"""`bide route`, and the options that name a route. A key in the environment is only ever offered."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Literal

from bide import shapes
from bide.cli.connection import Connection
from bide.cli.questions import agree, ask_secret, can_ask, confirm, read_secret
from bide.cli.run import Run, Yes, argument, flag, group, option
from bide.cli.terminal import Cell, Page, remark
from bide.errors import InvalidRequest
from bide.providers import EFFORTS, PROVIDERS, Provider

MODEL_HELP = f"`local`, or provider:name with one of {', '.join(PROVIDERS)}."

BaseUrl = Annotated[str | None, option("URL", "MODEL is served here, by OpenAI's Chat Completions protocol.")]
Effort = Annotated[str | None, option("E", f"How hard it thinks: {', '.join(EFFORTS)}.")]
ContextSize = Annotated[int | None, option("TOKENS", "Its context, if bide cannot tell.", "--context")]
KeyEnv = Annotated[str | None, option("VARIABLE", "Use the API key in this variable.")]
KeyStdin = Annotated[bool, flag("Read the API key from standard input.", "--key-stdin")]
Choice = dict[str, str | None]


def show(run: Run) -> None:
    """Show the models for chat, automations, the compactor and speech."""
    run.show(run.client.routes(), _write)


commands = group("The model that it thinks with.", alone=show)


@commands.command("set")
def set_(
    run: Run,
    model: Annotated[str, argument("MODEL", MODEL_HELP)],
    base_url: BaseUrl = None,
    effort: Effort = None,
    purpose: Annotated[
        shapes.Purpose, option("USE", "chat, automations, compactor or speech.", "--for")
    ] = "chat",
    context: ContextSize = None,
    key_env: KeyEnv = None,
    key_stdin: KeyStdin = False,
    fallback: Annotated[
        list[str] | None, option("MODEL", "Ask this one when the model fails. It can be repeated.")
    ] = None,
    fallback_key_env: Annotated[
        str | None, option("VARIABLE", "Use the API key in this variable for the fallback.")
    ] = None,
    reset: Annotated[bool, flag("Drop the effort, context and fallbacks that it had.", "--reset")] = False,
    no_check: Annotated[bool, flag("Do not try it with a tiny request.", "--no-check")] = False,
) -> None:
    """Change a model, and try it. Memory and the thread stay as they are.

    The same model keeps its effort, context and fallbacks. A key is kept for its provider or URL.
    """
    model = full_name(model, base_url)
    fallbacks = [_fallback(name, base_url) for name in fallback or ()]
    main = {"model": model, "base_url": base_url, "api_key": given_key(key_env, key_stdin)}
    _add_fallback_key(fallbacks, main, given_key(fallback_key_env, False))
    while True:
        try:
            routes = run.client.set_route(
                model,
                purpose=purpose,
                base_url=base_url,
                effort=effort,
                context=context,
                api_key=main["api_key"],
                fallbacks=fallbacks or None,
                reset=reset,
            )
            break
        except InvalidRequest as error:
            _add_missing_key([main, *fallbacks], error)
    if not no_check:
        for status, detail, fix in map(verdict, run.client.check_route(purpose)):
            saved = "The route is saved all the same." if status == "broken" else ""
            remark(" ".join(filter(None, (detail, fix, saved))), "dim" if status == "ok" else "yellow")
    if purpose == "chat" and routes["compactor"] is None:
        offer_compactor(run.connection, routes["chat"], may_ask=not run.json)
    run.show(run.client.routes(), _write)


@commands.command()
def unset(
    run: Run,
    purpose: Annotated[
        Literal["automations", "compactor", "speech"], argument("USE", "automations, compactor or speech.")
    ],
) -> None:
    """Return automations, the compactor or speech to the default.

    Automations then use the chat's route, the compactor is the embedded one, and voice notes are refused.
    """
    run.show(run.client.unset_route(purpose), _write)


@commands.command()
def keys(run: Run) -> None:
    """List the providers and base URLs that have a saved API key."""
    saved = run.client.route_keys()
    lines = [key["destination"] + ("" if key["in_use"] else " (no route uses it)") for key in saved]
    run.show(saved, "\n".join(lines) or "No key is saved.")


@commands.command("remove-key")
def remove_key(
    run: Run,
    destination: Annotated[str, argument("WHOSE", "A provider's name, or a base URL.")],
    yes: Yes = False,
) -> None:
    """Erase a saved API key."""
    confirm("A route that needs this key fails until you give it another.", "Remove it?", yes=yes)
    run.client.remove_route_key(destination)
    run.show({"removed": destination}, f"Removed the key for {destination}.")


def full_name(model: str, base_url: str | None) -> str:
    """A provider alone means its default model. A path is made absolute, for a daemon that is elsewhere."""
    kind, _, source = model.partition(":")
    if base_url:
        return model
    if kind.lower() == "local" and (source.startswith(".") or source.lower().endswith(".gguf")):
        return model if source.startswith("~") else f"local:{Path(source).absolute()}"
    return PROVIDERS[model.lower()].default_model if model.lower() in PROVIDERS else model


def keyed_provider(model: str, base_url: str | None) -> Provider | None:
    """The route's provider, if it needs a key."""
    provider = None if base_url else PROVIDERS.get(model.partition(":")[0].strip().lower())
    return provider if provider and provider.key_variables else None


def variable_with_key(provider: Provider) -> str | None:
    return next((name for name in provider.key_variables if os.environ.get(name, "").strip()), None)


def given_key(variable: str | None, from_stdin: bool) -> str | None:
    if variable is not None and from_stdin:
        raise InvalidRequest("--key-env and --key-stdin each give a key.", "Use one of them.")
    if variable is not None:
        if key := os.environ.get(variable, "").strip():
            return key
        # It goes unnamed, since a key given here by mistake would be printed.
        raise InvalidRequest(
            "The variable named by --key-env is empty or not set.",
            "Export it, and give its name without a $.",
        )
    if not from_stdin:
        return None
    if not (key := read_secret("Paste the key (it stays hidden):").strip()):
        raise InvalidRequest("Standard input holds no key.", "Pipe the key in, or use --key-env VARIABLE.")
    return key


def ask_for_key(provider: Provider) -> str | None:
    found = variable_with_key(provider)
    remark("The daemon keeps the key in a file that only you can read.")
    if found and agree(f"{found} is set. Use it?"):
        return os.environ[found].strip()
    return ask_secret(f"Paste your {provider.label} key (hidden):") or None


def missing_key(provider: Provider, *, for_fallback: bool = False) -> str:
    """Asks for the key, or says how to give it."""
    if can_ask() and (key := ask_for_key(provider)):
        return key
    found = variable_with_key(provider)
    offer = f"{found} is set, but is never used unasked. " if found else ""
    variable = found or provider.key_variables[0]
    how = (
        f"--fallback-key-env {variable}"
        if for_fallback
        else f"--key-env {variable}, or pipe the key to --key-stdin"
    )
    raise InvalidRequest(
        f"{provider.label} needs an API key.", f"{offer}Add {how}. The route `local` needs none."
    )


def _fallback(model: str, base_url: str | None) -> dict[str, str | None]:
    """A name that starts with no provider is another model at the route's own base URL."""
    if model.partition(":")[0].strip().lower() in ("local", *PROVIDERS):
        base_url = None
    return {"model": full_name(model, base_url), "base_url": base_url}


def offer_compactor(connection: Connection, chat: shapes.RouteInfo, *, may_ask: bool = True) -> None:
    """For a presence with no model compactor: offers the small model of its chat's hosted provider."""
    if (provider := keyed_provider(chat["model"], chat["base_url"])) is None:
        return
    client = connection.client()
    [about] = (each for each in client.providers()["providers"] if each["name"] == provider.name)
    model, offer = about["small_model"], about["compactor_offer"]
    whose = ["--presence", connection.presence] if connection.presence else []
    command = shlex.join(["bide", "route", "set", model, "--for", "compactor", *whose])
    if not (may_ask and can_ask()):
        remark(f"{offer} To switch it on: {command}")
        return
    remark(f"\n{offer}", "")
    if agree("Use it as the compactor?"):
        client.set_route(model, purpose="compactor")
        remark("`bide route unset compactor` switches it off again.")
    else:
        remark(f"The reader on this machine takes the notes. To switch later: {command}")


def verdict(check: shapes.RouteCheck) -> tuple[Literal["ok", "warning", "broken"], str, str]:
    """Puts the outcome of trying a route into a status, words and a fix."""
    name = located(check)
    if error := check["error"]:
        return "broken", f"{name} does not answer. {error['detail']}", error.get("fix") or ""
    if check["tools"] is None:
        return "ok", f"{name} transcribes.", ""
    facts = f"Its context is {check['context']:,} tokens ({check['context_source']})."
    if check["cost_usd"] is None:
        facts += " Its price is not known, so `daily_usd` does not count it."
    if check["tools"] == "called":
        return "ok", f"{name} answers and calls tools. {facts}", ""
    if check["tools"] == "refused":
        return "warning", f"{name} answers, but takes no tools, so it can talk but not act. {facts}", ""
    return "warning", f"{name} answers, but did not call the test's tool. {facts}", ""


def located(route: shapes.ModelInfo | shapes.RouteCheck) -> str:
    return route["model"] + (f" at {route['base_url']}" if route["base_url"] else "")


def _provider(choice: Choice) -> Provider | None:
    return keyed_provider(choice["model"] or "", choice["base_url"])


def _add_fallback_key(fallbacks: list[Choice], main: Choice, key: str | None) -> None:
    """Refuses to guess, since the key would otherwise be sent to the wrong provider."""
    if key is None:
        return
    others = {_provider(choice) for choice in fallbacks} - {None, _provider(main)}
    if len(others) != 1:
        raise InvalidRequest(
            "--fallback-key-env needs the fallbacks to name exactly one further provider that takes a key.",
            "Add one provider at a time. Its key is kept.",
        )
    next(choice for choice in fallbacks if _provider(choice) in others)["api_key"] = key


def _add_missing_key(choices: list[Choice], error: InvalidRequest) -> None:
    """Asks for the key that the daemon has missed. Any other error is raised again."""
    for choice in choices:
        provider = _provider(choice)
        if provider and not choice.get("api_key") and error.cause == f"{provider.label} needs an API key.":
            choice["api_key"] = missing_key(provider, for_fallback=choice is not choices[0])
            return
    raise error


def _write(page: Page, routes: shapes.RouteChoices) -> None:
    page.rows(
        [
            *_rows("chat", routes["chat"], ""),
            *_rows("automations", routes["automations"], "the same as chat"),
            *_rows("compactor", routes["compactor"], "embedded: on this machine, with no key"),
            *_rows("speech", routes.get("speech"), "none: voice notes are refused"),
        ]
    )


def _rows(purpose: str, route: shapes.RouteInfo | None, default: str) -> list[tuple[Cell, ...]]:
    if route is None:
        return [((purpose, "cyan"), (default, "dim"))]
    return [_row(purpose, route), *(_row("  fallback", each) for each in route.get("fallbacks", ()))]


def _row(label: str, route: shapes.ModelInfo) -> tuple[Cell, ...]:
    details = [
        route["effort"] and f"{route['effort']} effort",
        None if label == "speech" else f"context {route['context']:,}",
        None if route.get("takes_tools", True) else "no tools",
        "key kept" if route["has_key"] else None,
    ]
    about = ", ".join(filter(None, details))
    return (label, "cyan"), located(route), (about, "dim"), (route["notice"] or "", "yellow")
