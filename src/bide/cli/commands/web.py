"""`bide web`."""

from typing import Annotated

from bide.cli.commands.route import KeyEnv, KeyStdin, given_key
from bide.cli.run import Run, argument, group, option
from bide.cli.terminal import Page
from bide.shapes.tools import SearchProvider, WebInfo

HostName = Annotated[str, argument("HOST", "Such as en.wikipedia.org, *.example.com or 192.168.1.5:8080.")]


def status(run: Run) -> None:
    """Show whether the web is on, how it is searched, and the allowed hosts."""
    run.show(run.client.web.status(), _write)


commands = group("Let the presence search the web and read its pages.", alone=status)


@commands.command()
def on(run: Run) -> None:
    """Turn the web on. The search service sees what the presence searches for."""
    run.show(run.client.web.switch(on=True), _write)


@commands.command()
def off(run: Run) -> None:
    """Turn the web off. Watches on pages fail until it is on again."""
    run.show(run.client.web.switch(on=False), _write)


@commands.command()
def provider(
    run: Run,
    name: Annotated[SearchProvider, argument("NAME", "ddgs, searxng or brave.")],
    url: Annotated[str | None, option("URL", "Where your SearXNG is.", "--url")] = None,
    key_env: KeyEnv = None,
    key_stdin: KeyStdin = False,
) -> None:
    """Choose the search service. ddgs needs nothing, SearXNG its address, and Brave a key."""
    key = given_key(key_env, key_stdin)
    run.show(run.client.web.set_provider(name, url=url, api_key=key), _write)


@commands.command()
def search(run: Run, query: Annotated[str, argument("QUERY", "What to look for.")]) -> None:
    """Try the search service. The presence sees nothing of it."""
    results = run.client.web.search(query)
    if page := run.page(results, empty="No results."):
        page.rows(((each["title"], "bold"), (each["url"], "cyan"), each["snippet"]) for each in results)


@commands.command()
def allow(run: Run, host: HostName) -> None:
    """Let the presence fetch any address on a host, or reach a private address of yours.

    It can then send that host whatever it knows.
    """
    run.show(run.client.web.allow(host), _write)


@commands.command()
def deny(run: Run, host: HostName) -> None:
    """Take a host off the list."""
    run.show(run.client.web.deny(host), _write)


def searching(info: WebInfo) -> str:
    return info["search"] + (f" at {info['search_url']}" if info["search_url"] else "")


def _write(page: Page, info: WebInfo) -> None:
    state = "on" if info["on"] else "off; `bide web on` turns it on"
    page.facts({"web": state, "search": searching(info), "allowed hosts": ", ".join(info["hosts"]) or "none"})
