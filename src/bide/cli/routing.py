"""The options that name a route, and getting its key. A key in the environment is only ever offered."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from bide import shapes
from bide.cli.connection import Connection
from bide.cli.questions import agree, ask_secret, can_ask
from bide.cli.terminal import remark
from bide.errors import InvalidRequest
from bide.providers import EFFORTS, PROVIDERS, Provider
from bide.text.decode import decode

MODEL_HELP = f"`local`, or provider:name with one of {', '.join(PROVIDERS)}."
_LONGEST_KEY = 8192

BaseUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="MODEL is served here, by OpenAI's Chat Completions protocol."),
]
Effort = Annotated[str | None, typer.Option(metavar="E", help=f"How hard it thinks: {', '.join(EFFORTS)}.")]
ContextSize = Annotated[
    int | None,
    typer.Option("--context", metavar="TOKENS", help="Its context, if bide cannot tell."),
]
KeyEnv = Annotated[str | None, typer.Option(metavar="VARIABLE", help="Use the API key in this variable.")]
KeyStdin = Annotated[bool, typer.Option("--key-stdin", help="Read the API key from standard input.")]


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
    if can_ask():
        key = ask_secret("Paste the key (it stays hidden):")
    else:
        key = decode(sys.stdin.buffer.read(_LONGEST_KEY)).strip()
    if not key:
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


def fallback(model: str, base_url: str | None) -> dict[str, str | None]:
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
