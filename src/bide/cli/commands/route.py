"""`bide route`."""

from functools import partial
from typing import Annotated, Literal

import typer

from bide import shapes
from bide.cli import routing
from bide.cli.run import Run, group
from bide.cli.terminal import Cell, Page
from bide.errors import InvalidRequest


def show(run: Run) -> None:
    """Show the models for chat, automations and the compactor."""
    run.show(run.client.routes(), _write)


commands = group("The model that it thinks with.", alone=show)
commands.command()(show)


@commands.command("set")
def set_(
    run: Run,
    model: Annotated[str, typer.Argument(metavar="MODEL", help=routing.MODEL_HELP)],
    base_url: routing.BaseUrl = None,
    effort: routing.Effort = None,
    purpose: Annotated[
        shapes.Purpose, typer.Option("--for", metavar="USE", help="chat, automations or compactor.")
    ] = "chat",
    context: routing.ContextSize = None,
    key_env: routing.KeyEnv = None,
    key_stdin: routing.KeyStdin = False,
    reset: Annotated[bool, typer.Option("--reset", help="Drop the effort and context that it had.")] = False,
) -> None:
    """Change a model. Memory and the thread stay as they are.

    The same model keeps its effort and context. A key is kept for its provider or URL.
    """
    model = routing.full_name(model, base_url)
    key = routing.given_key(key_env, key_stdin)

    def attempt(key: str | None) -> shapes.RouteChoices:
        change = partial(run.client.set_route, purpose=purpose, base_url=base_url, effort=effort)
        return change(model, context=context, api_key=key, reset=reset)

    try:
        routes = attempt(key)
    except InvalidRequest as error:
        provider = routing.keyed_provider(model, base_url)
        if key or not provider or "needs an API key" not in error.cause:
            raise
        routes = attempt(routing.missing_key(provider))
    if purpose == "chat" and routes["compactor"] is None:
        routing.offer_compactor(run.connection, routes["chat"], may_ask=not run.json)
        routes = run.client.routes()
    run.show(routes, _write)


@commands.command()
def unset(
    run: Run,
    purpose: Annotated[
        Literal["automations", "compactor"], typer.Argument(metavar="USE", help="automations or compactor.")
    ],
) -> None:
    """Return automations or the compactor to the default.

    Automations then use the chat's route, and the compactor is the embedded one.
    """
    run.show(run.client.unset_route(purpose), _write)


def _write(page: Page, routes: shapes.RouteChoices) -> None:
    page.rows(
        [
            _row("chat", routes["chat"], ""),
            _row("automations", routes["automations"], "the same as chat"),
            _row("compactor", routes["compactor"], "embedded: on this machine, with no key"),
        ]
    )


def _row(purpose: str, route: shapes.RouteInfo | None, default: str) -> tuple[Cell, ...]:
    if route is None:
        return (purpose, "cyan"), (default, "dim")
    details = [
        route["effort"] and f"{route['effort']} effort",
        f"context {route['context']:,}",
        "key kept" if route["has_key"] else None,
    ]
    place = f" at {route['base_url']}" if route["base_url"] else ""
    about = ", ".join(filter(None, details))
    return (purpose, "cyan"), route["model"] + place, (about, "dim"), (route["notice"] or "", "yellow")
